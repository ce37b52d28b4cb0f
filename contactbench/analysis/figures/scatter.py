"""A point for each pair, which several figures draw."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from contactbench.analysis.figures.labels import log_scale, round_ticks, tick_label

_ROUNDING = 1e-14  # 1 - r of two maps that differ only by rounding


def spans_decades(values: pd.Series, ratio: float = 30) -> bool:
    """Whether a logarithmic axis shows these scores better; it cannot show their zeros."""
    positive = values[values > _ROUNDING]
    if len(positive) < 3 or (values < -_ROUNDING).any():
        return False
    return bool(positive.max() > ratio * positive.quantile(0.25))


def draw_points(
    ax: Axes,
    x: pd.Series,
    y: pd.Series,
    kinds: pd.Series,
    colours: dict[str, str],
    log_axes: Sequence[str],
) -> pd.DataFrame:
    """Draw a point for each pair, coloured by kind, and return each one's `x` and `y` as drawn.

    `log_axes` names those of "x" and "y" that may be logarithmic. There, zeros sit at the low end.
    """
    points = pd.DataFrame({"x": x, "y": y, "kind": kinds}).replace([np.inf, -np.inf], np.nan)
    points = points.dropna().sample(frac=1, random_state=0)  # or the last kind would hide the rest
    logarithmic = [axis for axis in log_axes if spans_decades(points[axis], ratio=1)]
    for axis in logarithmic:
        points[axis] = points[axis].clip(lower=points[axis][points[axis] > _ROUNDING].min())
    n = len(points)
    if n:
        kind_of_point, names = pd.factorize(points["kind"])
        inks = to_rgba_array([colours[name] for name in names])
        ax.scatter(
            points["x"],
            points["y"],
            color=inks[kind_of_point] if len(names) > 1 else inks[0],  # one colour draws faster
            s=np.clip(300 / n**0.5, 3, 22),
            alpha=np.clip(30 / n**0.5, 0.35, 0.9),
            linewidth=0,
            rasterized=n > 500,
        )
    for axis in "xy":
        if axis in logarithmic:
            log_scale(ax, axis)
        else:
            getattr(ax, f"{axis}axis").set(
                major_locator=round_ticks(4 if axis == "x" else 6),
                major_formatter=tick_label,
            )
    return points
