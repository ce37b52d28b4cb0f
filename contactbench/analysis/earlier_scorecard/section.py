"""The report's section on the scorecard."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from contactbench.analysis.earlier_scorecard.evaluation import (
    AUROC,
    CORRELATION,
    RESAMPLES,
    SHARE,
    Evaluation,
)
from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width, shorten
from contactbench.analysis.figures.matrices import draw_method_rows
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.style import SMALL_PT
from contactbench.analysis.report.results import count, listed, with_interval
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.statistics.bootstrap import FEWEST_BLOCKS

TITLE = "Scorecard of the earlier release"

_ROW, _COLUMN, _HEAD = 0.2, 0.92, 0.62
_AXIS = 0.46
_RANGES = {AUROC: (0.3, 1.0), CORRELATION: (-0.4, 1.0), SHARE: (-0.05, 1.0)}


def _draw_headings(page: Page, left: float, width: float, measures: pd.DataFrame) -> None:
    """Each task's name and metric over its columns, and each column's setting."""
    for (task, metric), group in groupby(measures.itertuples(), lambda m: (m.task, m.metric)):
        settings = [each.setting for each in group]
        right = left + width * len(settings)
        page.text((left + right) / 2, 0.08, task.capitalize(), ha="center", weight="bold", size=7.5)
        page.text((left + right) / 2, 0.23, metric, ha="center", size=SMALL_PT, color=style.GREY)
        page.rule((left + 0.05, 0.34), (right - 0.05, 0.34))
        for k, setting in enumerate(settings):
            page.text(left + width * (k + 0.5), 0.47, setting, ha="center", size=SMALL_PT)
        left = right


def _draw_card(card: pd.DataFrame, results: pd.DataFrame, colours: dict[str, str]) -> Page:
    scorers, measures = list(card["scorer"]), results.drop_duplicates("measure")
    left = label_width(scorers) + 0.35
    right, bottom = left + _COLUMN * len(measures), _HEAD + _ROW * len(scorers)
    width = right + 1.25 + max(label_width(card["nearest"], 7), 0.8)
    page = Page(width, bottom + 0.5, f"{TITLE}, contactbench 0.1.0")
    ys = pd.Series(_HEAD + _ROW * (np.arange(len(scorers)) + 0.5), scorers)
    page.canvas.hlines(ys[::2], 0.1, width - 0.1, "#eef0f3", linewidth=72 * _ROW, zorder=0)
    gaps = left + _COLUMN * np.arange(len(measures) + 1)
    page.canvas.vlines(gaps, _HEAD, bottom, "white", linewidth=5, zorder=0.5)
    draw_method_rows(page, left, _HEAD, _ROW, scorers, colours)
    _draw_headings(page, left, _COLUMN, measures)

    for k, measure in enumerate(measures.itertuples()):
        start, (low, high) = left + _COLUMN * k + 0.36, _RANGES[measure.metric]
        along = partial(np.interp, xp=(low, high), fp=(start, start + _AXIS))
        rows = results[results["measure"] == measure.measure].dropna(subset="value")
        y, inks = ys[rows["scorer"]].to_numpy(), [colours[name] for name in rows["scorer"]]
        page.rule((along(measure.chance), _HEAD), (along(measure.chance), bottom))
        page.rule((start, bottom), (start + _AXIS, bottom))
        page.tick(along(measure.chance), bottom, f"{round(measure.chance, 2):g}")
        page.tick(start + _AXIS, bottom, "1")
        ends = [np.column_stack([along(rows[f"value_{end}"]), y]) for end in ("low", "high")]
        page.canvas.add_collection(LineCollection(list(np.stack(ends, 1)), colors=inks), False)
        passed = rows["beats_chance"].eq(True)
        fills = [ink if filled else "white" for ink, filled in zip(inks, passed, strict=True)]
        page.canvas.scatter(along(rows["value"]), y, 15, fills, edgecolors=inks, lw=0.8, zorder=3)
        for value, height in zip(rows["value"], y, strict=True):
            page.text(start - 0.04, height, f"{round(value, 2) + 0:.2f}", size=SMALL_PT, ha="right")

    page.text(right + 0.55, 0.4, "CPU ms\na pair", ha="right", size=SMALL_PT)
    page.text(right + 0.7, 0.4, "nearest built-in\n(Spearman)", size=SMALL_PT)
    for row, height in zip(card.itertuples(), ys, strict=True):
        if not np.isnan(ms := row.cpu_ms_per_pair):
            cost = f"{ms:,.0f}" if ms >= 10 else f"{ms:.2g}"
            page.text(right + 0.55, height, cost, ha="right", size=7)
        if row.nearest:
            near = f"{shorten(row.nearest)} ({row.nearest_spearman:.2f})"
            page.text(right + 0.7, height, near, size=7)
    key = "Higher is better. Bars are 95% intervals; the line is chance; a filled dot beats it."
    if results["value"].isna().any():
        key += " A blank has no scores."
    page.text(left, bottom + 0.38, key, size=7)
    return page


def _findings(evaluation: Evaluation, results: pd.DataFrame) -> list[str]:
    findings = []
    for frame in evaluation.frames:
        rows = results[results["measure"] == f"detection_{frame}"].set_index("scorer")
        rows = rows.drop(evaluation.controls).dropna(subset="value")
        if len(rows):
            best = rows["value"].idxmax()
            n_tied = int((rows["value"] > rows["value"].max() - 1e-9).sum())
            leaders = (
                f"{best} has" if n_tied == 1 else f"{n_tied} scorers, {best} among them, tie for"
            )
            tested = rows["beats_chance"].dropna()
            findings.append(
                f"In the {frame} frame, {leaders} the highest AUROC for strong sites against "
                f"their controls, {with_interval(rows.loc[best], 'value')}"
                + (f"; {tested.sum()} of {len(tested)} beat chance." if len(tested) else ".")
            )
    passed = results[results["scorer"].isin(evaluation.controls) & results["beats_chance"].eq(True)]
    for control, measures in passed.groupby("scorer")["measure"]:
        findings.append(f"Do not trust {listed(list(measures))}: {control} passes it.")
    return findings


def _about_intervals(evaluation: Evaluation) -> str:
    blocks = evaluation.blocks.occupied
    if blocks < FEWEST_BLOCKS:
        return f"With {count(blocks, 'block')} of the genome, there are no intervals or tests."
    return (
        f"Intervals are 95%, from {RESAMPLES:,} resamples of {count(blocks, 'block')} of the genome"
        + ("; with so few, they tend to be too narrow." if blocks < 30 else ".")
    )


def scorecard_section(
    evaluation: Evaluation, colours: dict[str, str], notes: Sequence[str], hidden: Collection[str]
) -> Section:
    """The scorecard as release 0.1.0 gave it, less the rows of the `hidden` scorers."""
    card, results, comparisons = (
        table[~table["scorer"].isin(hidden)] if len(table) else table
        for table in (evaluation.scorecard, evaluation.results, evaluation.comparisons)
    )
    on_card = results[results["measure"].isin([each.name for each in evaluation.card_measures])]
    inks = colours | dict.fromkeys(evaluation.controls, style.GREY)
    n_cases = on_card.groupby("task", sort=False)["n_cases"].max()
    caption = (
        "The earlier release, contactbench 0.1.0, evaluated this folder. These are its tasks and "
        "its scores, which scoring again does not change, and they cannot be compared with a "
        "leaderboard; `contactbench evaluate` makes one. Each strong CTCF site's insertion or "
        "deletion is set against a control in the same window, against the number of copies, and "
        "against changes that mean nothing. An edit's class is only a proxy for the truth: some "
        "strong sites do nothing, and the maps are one model's. The controls know nothing of the "
        "edit, so a task that one of them passes is broken."
    )
    plot = Plot(
        "scorecard",
        partial(_draw_card, card, on_card, inks),
        on_card.merge(card[["scorer", "cpu_ms_per_pair", "nearest", "nearest_spearman"]]),
        f"Windows: {listed([f'{n} for {task}' for task, n in n_cases.items()])}. Unless a column "
        f"says otherwise, edits are in the {evaluation.frames[0]} frame. "
        + _about_intervals(evaluation),
    )
    tables = [
        Table("scorecard", card, "Each scorer on each task, with its cost and nearest built-in."),
        Table("task_results", results, shown=False),
    ]
    if len(comparisons):
        about = "Each new scorer less each built-in. A verdict has survived Holm's correction."
        tables.append(Table("scorer_comparison", comparisons, about))
    findings = _findings(evaluation, results)
    return Section(TITLE, " ".join([caption, *notes]), [plot], tables, findings)
