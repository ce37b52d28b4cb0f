"""A point for each pair, which several figures draw."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from contactbench.analysis.figures import style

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
    log_axes: str,
) -> pd.DataFrame:
    """Returns where each pair was drawn: on a logarithmic axis, zeros sit at the low end."""
    points = pd.DataFrame({"x": x, "y": y, "kind": kinds}).replace([np.inf, -np.inf], np.nan)
    points = points.dropna().sample(frac=1, random_state=0)  # or the last kind would hide the rest
    logarithmic = [axis for axis in log_axes if spans_decades(points[axis], ratio=1)]
    for axis in logarithmic:
        points[axis] = points[axis].clip(lower=points[axis][points[axis] > _ROUNDING].min())
    n = len(points)
    if n:
        several = points["kind"].nunique() > 1
        paint = {"hue": "kind", "palette": colours} if several else {}
        sns.scatterplot(
            points,
            x="x",
            y="y",
            color=colours[points["kind"].iloc[0]],
            s=np.clip(300 / n**0.5, 3, 22),
            alpha=np.clip(30 / n**0.5, 0.35, 0.9),
            linewidth=0,
            rasterized=n > 500,
            legend=False,
            ax=ax,
            **paint,
        )
    for axis in "xy":
        if axis in logarithmic:
            style.log_scale(ax, axis)
        else:
            getattr(ax, f"{axis}axis").set(
                major_locator=style.round_ticks(4 if axis == "x" else 6),
                major_formatter=style.tick_label,
            )
    return points
