"""The paper's Figure 5 and Supplemental 8: scores as one map is distorted in one way at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width, log_scale
from contactbench.analysis.figures.page import Page, Span
from contactbench.analysis.report.results import listed
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.scores import ScoreTable
from contactbench.analysis.statistics.normalisation import baselines
from contactbench.analysis.tasks.evaluation import Evaluation
from contactbench.maps import Map

SHOWN_STEPS = (20, 40, 60, 80, 99)
PICTURE_BINS = 224

_LEVELS = {
    "noise": "sd of the noise",
    "resolution": "bin size (bp)",
    "contrast": "values times",
    "intensity": "values plus",
    "size": "times enlarged",
    "substructure": "share of the new boundary",
}
_LOWEST = 1e-3
_MOVED = 0.01  # of a method's largest response
_FEW_VALUES = 20


@dataclass(frozen=True, eq=False)
class Pictures:
    """The template, and each distortion of it at SHOWN_STEPS, no finer than they are drawn."""

    template: Map
    distorted: Mapping[tuple[str, int], Map]
    span: Span


def capped_mean(values: pd.DataFrame) -> pd.Series:
    """Each column's mean with its top tenth lowered to the rest's highest value.

    A few pairs can carry a plain mean, and the median of a score that counts calls is often 0.
    """
    return values.clip(upper=values.quantile(0.9, interpolation="lower"), axis=1).mean()


def curves(evaluation: Evaluation, scores: ScoreTable | None = None) -> pd.DataFrame:
    """A row for each method and step: its `score`, and that on three scales.

    `relative` is in units of the method's capped mean over the strong sites' edits, `of_largest`
    of its largest response to any distortion, and `normalised`, as in the paper, of its mean over
    the run's random deletions in the shifted frame.
    """
    steps = evaluation.pairs[evaluation.pairs["task"] == "distortion"]
    values = evaluation.values.loc[steps.index, evaluation.methods]
    edits = evaluation.rows(task="detection", role="edit", frame=evaluation.frames[0])
    shifted = [s for s in (scores.strata if scores else ()) if s.stratum["frame"] == "shifted"]
    units = {
        "score": pd.Series(1.0, values.columns),
        "relative": capped_mean(evaluation.values.loc[edits.index]),
        "of_largest": values.abs().max(),
        "normalised": baselines(shifted[0])["mean"] if shifted else pd.Series(dtype=float),
    }
    labels = steps[["change", "case", "level"]].set_axis(["distortion", "step", "level"], axis=1)
    table = labels.loc[labels.index.repeat(values.shape[1])].reset_index(drop=True)
    table["method"] = np.tile(values.columns, len(steps))
    for name, unit in units.items():
        table[name] = (values / unit.where(unit > 0).reindex(values.columns)).to_numpy().ravel()
    return table


def strongest(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Method by distortion: the rise from no distortion to the last tenth of the steps.

    Those are averaged because calls come and go. A plug-in's score need not start at 0.
    """
    start = table[table["step"] == 0].set_index(["method", "distortion"])[column].fillna(0)
    late = table[table["step"] >= 0.9 * table["step"].max()]
    means = (late.groupby(["method", "distortion"])[column].mean() - start).unstack()
    return means.reindex(index=table["method"].unique(), columns=table["distortion"].unique())


def _draw_lines(ax: Axes, rows: pd.DataFrame, column: str, colours: Mapping[str, str]) -> None:
    lines = {name: own[["level", column]].to_numpy() for name, own in rows.groupby("method")}
    # Scores that count calls jump between a few values, and would hide the rest if drawn as boldly.
    jumpy = {name: len(np.unique(line[:, 1])) < _FEW_VALUES for name, line in lines.items()}
    order = sorted(lines, key=jumpy.__getitem__, reverse=True)
    inks, widths = [colours[name] for name in order], [0.6 if jumpy[n] else 1.1 for n in order]
    ax.add_collection(LineCollection([lines[n] for n in order], colors=inks, linewidths=widths))
    ax.set(xlim=(rows["level"].min(), rows["level"].max()))
    ax.set_xlabel(_LEVELS[rows["distortion"].iloc[0]], labelpad=2)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    ax.xaxis.set_major_formatter("{x:,g}")


def _legend_height(colours: Mapping[str, str], width: float) -> float:
    return 0.17 * (1 + sum(label_width([name]) + 0.32 for name in colours) // (width - 3))


def _draw_overview(table: pd.DataFrame, pictures: Pictures, colours: dict[str, str]) -> Page:
    left, side, step, width = 0.9, 1.35, 1.85, 13.7
    page = Page(width, 4.45 + _legend_height(colours, width), "Simulated distortions")
    limit = style.colour_limit(pictures.template, *pictures.distorted.values())
    page.text(0.55 + side / 2, 0.08, "Template", ha="center", size=9)
    page.map(0.55, 0.25, side, style.paint(pictures.template, limit), pictures.span, "xy")
    page.contact_bar(0.25, 2.1, limit)
    table = table.assign(relative=table["relative"].clip(lower=_LOWEST / 10))
    highest = 2 * np.fmax(table["relative"].max(), 1)
    for k, (name, rows) in enumerate(table.groupby("distortion", sort=False), 1):
        x = left + step * k
        page.text(x + 0.75, 0.08, name.capitalize(), ha="center", size=9)
        distorted = pictures.distorted[name, SHOWN_STEPS[-1]]
        page.map(x + 0.07, 0.25, side, style.paint(distorted, limit), pictures.span)
        ax = page.axes(x, 2.05, 1.5, 1.9)
        ax.set(ylim=(_LOWEST, highest))
        log_scale(ax, "y")
        ax.axhline(1, color=style.GREY, lw=0.6, ls=":")
        _draw_lines(ax, rows, "relative", colours)
        ax.tick_params(labelleft=k == 1)
        ax.set_ylabel("score / capped mean of strong sites" * (k == 1))
    page.legend(left, 4.45, colours)
    return page


def _draw_steps(table: pd.DataFrame, pictures: Pictures, colours: dict[str, str]) -> Page:
    side, gap, row, maps_left = 1.1, 0.12, 1.7, 3.75
    width = maps_left + (side + gap) * (len(SHOWN_STEPS) + 1) + 0.1
    bottom = row * len(_LEVELS)
    page = Page(width, bottom + 0.5 + _legend_height(colours, width), "Distortions, step by step")
    limit = style.colour_limit(pictures.template, *pictures.distorted.values())
    for k, (name, rows) in enumerate(table.groupby("distortion", sort=False)):
        top = row * k + 0.2
        page.text(0.65, top - 0.12, name.capitalize(), size=9)
        ax = page.axes(0.65, top, 2.5, side)
        ax.set(ylim=(min(table["of_largest"].min(), 0) - 0.02, 1.02), yticks=[0, 0.5, 1])
        ax.set_ylabel("score / largest")
        _draw_lines(ax, rows, "of_largest", colours)
        levels = rows.groupby("step")["level"].first()
        for column, number in enumerate((0, *SHOWN_STEPS)):
            x, level = maps_left + (side + gap) * column, levels[number]
            label = f"{level:,.0f} bp" if name == "resolution" else f"{level:.3g}"
            page.text(x + side / 2, top - 0.08, label, ha="center", size=7)
            pixels = style.paint(pictures.distorted.get((name, number), pictures.template), limit)
            axes = "x" * (k == len(_LEVELS) - 1) + "y" * (column == 0)
            page.map(x, top, side, pixels, pictures.span, axes)
    page.contact_bar(maps_left, bottom, limit)
    page.legend(0.65, bottom + 0.5, colours)
    return page


def paper_claims(table: pd.DataFrame, evaluation: Evaluation) -> pd.DataFrame:
    """What the paper says of the distortions, beside what these scores show."""
    rows = []
    moved = strongest(table, "of_largest").loc[evaluation.built_in].abs() > _MOVED
    by_mse = [name for name in moved.index if name.endswith("mse")]
    by_correlation = [
        name
        for name in moved.index
        if name.endswith("_corr") or name in ("spearman", "pearson", "scc")
    ]
    for name in ("contrast", "intensity") if by_mse and by_correlation else ():
        unmoved = [method for method in by_mse if not moved.at[method, name]]
        exceptions = unmoved + [method for method in by_correlation if moved.at[method, name]]
        claim = f"{name} moves MSE-based scores, not correlation-based ones"
        agrees = "yes" if not exceptions else "no" if len(unmoved) == len(by_mse) else "in part"
        rows.append((claim, agrees, f"except for {listed(exceptions)}" if exceptions else ""))

    papers_unit = table["normalised"].notna().any()
    sizes = strongest(table, "normalised" if papers_unit else "relative").loc[evaluation.built_in]
    medians = sizes.groupby(lambda method: evaluation.about[method]["family"]).median()
    medians = medians.reindex(["basic", "map-informed"]).dropna(axis=1)
    for name in medians.columns.intersection(["noise", "resolution"]):
        basic, informed = medians[name]
        note = (
            f"medians of {basic:.3g} and {informed:.3g} times the mean "
            f"{'random deletion' if papers_unit else 'strong site'}"
        )
        claim = f"{name} moves basic scores more than map-informed ones"
        rows.append((claim, "yes" if basic > informed else "no", note))
    return pd.DataFrame(rows, columns=["paper", "agrees", "note"])


def distortion_section(
    table: pd.DataFrame, evaluation: Evaluation, pictures: Pictures, colours: dict[str, str]
) -> Section:
    colours = {name: colours[name] for name in evaluation.methods}
    unscaled = [name for name, n in table.groupby("method")["relative"].count().items() if not n]
    labels = ["distortion", "step", "level", "method", "score"]
    overview = Plot(
        "distortions",
        partial(_draw_overview, table, pictures, colours),
        table[[*labels, "relative", "normalised"]],
        "Each distortion at its strongest, and every score on the way there. At the dotted line, "
        "a score is as large as its mean over the strong sites' edits, with their top tenth "
        f"capped; below {_LOWEST:g} of that, it is not drawn."
        + f" Without a positive mean, and so left out: {listed(unscaled)}."
        * bool(unscaled),
    )
    steps = Plot(
        "distortion_steps",
        partial(_draw_steps, table, pictures, colours),
        table[[*labels, "of_largest"]],
        "The maps along the way. Each method is scaled to its own largest response, which shows "
        "what it is most sensitive to.",
    )
    claims = paper_claims(table, evaluation)
    return Section(
        "Simulated distortions",
        "The template is the model's map of random DNA with convergent CTCF motifs at a quarter "
        "and three quarters of the window. Each distortion is applied in 100 steps and scored "
        "against it. Noise and resolution are technical; size and substructure are biological; "
        "contrast and intensity can be either.",
        [overview, steps],
        [Table("distortion_claims", claims, "The paper's findings, and whether they hold here.")],
    )
