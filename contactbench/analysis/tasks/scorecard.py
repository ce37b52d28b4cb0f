"""The scorecard, a new scorer against the built-in ones, and where scorers disagree."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width, shorten
from contactbench.analysis.figures.matrices import Scale, draw_method_rows
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.style import SMALL_PT
from contactbench.analysis.report.results import count, listed, with_interval
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.scores import IDENTITY, ScoreTable
from contactbench.analysis.statistics.bootstrap import FEWEST_BLOCKS
from contactbench.analysis.tasks.evaluation import (
    AUROC,
    CORRELATION,
    RESAMPLES,
    SHARE,
    Evaluation,
)

_ROW, _COLUMN, _HEAD = 0.2, 0.92, 0.62
_AXIS = 0.46
_RANGES = {AUROC: (0.3, 1.0), CORRELATION: (-0.4, 1.0), SHARE: (-0.05, 1.0)}
_DIFFERENCE = Scale(style.DIFFERENCE_COLOURS.reversed(), -0.5, 0.5, "new scorer less built-in")
_MOST_NEW_DRAWN = 6
_DISAGREEMENTS = 5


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
    page = Page(width, bottom + 0.5, "Scorecard: tasks with known answers")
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
    key += " A blank has no scores." * bool(results["value"].isna().any())
    page.text(left, bottom + 0.38, key, size=7)
    return page


def _draw_comparison(rows: pd.DataFrame, measures: pd.DataFrame, colours: dict[str, str]) -> Page:
    others = list(rows["built_in"].unique())
    left, bottom = label_width(others) + 0.35, _HEAD + _ROW * len(others)
    title = f"{shorten(rows['scorer'].iloc[0])} against each built-in scorer"
    page = Page(left + _COLUMN * len(measures) + 0.2, bottom + 0.55, title)
    draw_method_rows(page, left, _HEAD, _ROW, others, colours)
    _draw_headings(page, left, _COLUMN, measures)
    differences, verdicts = (
        rows[name].to_numpy().reshape(len(measures), -1).T for name in ("difference", "verdict")
    )
    pixels = _DIFFERENCE.paint(differences).repeat(8, axis=0).repeat(32, axis=1)
    page.image(left, _HEAD, _COLUMN * len(measures), _ROW * len(others), pixels)
    for row, column in np.argwhere(~np.isnan(differences)):
        value, verdict = differences[row, column], verdicts[row, column]
        clear = verdict in ("better", "worse")
        page.text(
            left + _COLUMN * (column + 0.5),
            _HEAD + _ROW * (row + 0.5),
            f"{round(value, 2) + 0:+.2f}" + f" {verdict}" * clear,
            ha="center",
            size=SMALL_PT,
            weight="bold" if clear else "normal",
            color="white" if abs(value) > 0.27 else style.INK,
        )
    _DIFFERENCE.bar(page, left + 0.1, bottom + 0.1)
    page.text(
        left + 2.1,
        bottom + 0.3,
        "A word marks a difference that survives correction. Grey has no scores.",
        size=7,
    )
    return page


def disagreements(scores: ScoreTable) -> pd.DataFrame:
    """For each method, the run's pairs whose percentile is furthest from the other methods'."""
    tables = []
    for stratum in scores.strata:
        own = stratum.percentiles.to_numpy()
        present = ~np.isnan(own)
        others = present.sum(axis=1, keepdims=True) - present
        rest = (np.nansum(own, axis=1, keepdims=True) - own) / np.where(others, others, np.nan)
        furthest = np.argsort(-abs(own - rest), axis=0, kind="stable")[:_DISAGREEMENTS]
        at = furthest.T.ravel(), np.arange(own.shape[1]).repeat(len(furthest))
        table = (
            stratum.labels[IDENTITY]
            .iloc[at[0]]
            .assign(
                score=stratum.values.to_numpy()[at],
                percentile=own[at],
                mean_percentile_of_others=rest[at],
                gap=(own - rest)[at],
            )
        )
        table.insert(0, "scorer", stratum.values.columns[at[1]])
        tables.append(table.dropna(subset="gap"))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _findings(evaluation: Evaluation) -> list[str]:
    results, findings = evaluation.results, []
    for frame in evaluation.frames:
        rows = results[results["measure"] == f"detection_{frame}"].set_index("scorer")
        rows = rows.loc[evaluation.methods].dropna(subset="value")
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


def _on_card(evaluation: Evaluation) -> pd.DataFrame:
    results = evaluation.results
    return results[results["measure"].isin([each.name for each in evaluation.card_measures])]


def scorecard_section(
    evaluation: Evaluation, colours: dict[str, str], notes: Sequence[str]
) -> Section:
    card, results = evaluation.scorecard, _on_card(evaluation)
    inks = colours | dict.fromkeys(evaluation.controls, style.GREY)
    n_cases = results.groupby("task", sort=False)["n_cases"].max()
    caption = (
        "Agreement between methods does not show which is right. Here each strong CTCF site's "
        "insertion or deletion is set against a control in the same window, against the number of "
        "copies, and against changes that mean nothing. An edit's class is only a proxy for the "
        "truth: some strong sites do nothing, and the maps are one model's. The controls know "
        "nothing of the edit, so a task that one of them passes is broken."
    )
    plot = Plot(
        "scorecard",
        partial(_draw_card, card, results, inks),
        results.merge(card[["scorer", "cpu_ms_per_pair", "nearest", "nearest_spearman"]]),
        f"Windows: {listed([f'{n} for {task}' for task, n in n_cases.items()])}. Unless a column "
        f"says otherwise, edits are in the {evaluation.frames[0]} frame. "
        + _about_intervals(evaluation),
    )
    tables = [
        Table("scorecard", card, "Each scorer on each task, with its cost and nearest built-in."),
        Table("task_results", evaluation.results, shown=False),
    ]
    return Section("Scorecard", " ".join([caption, *notes]), [plot], tables, _findings(evaluation))


def _verdict(name: str, rows: pd.DataFrame, evaluation: Evaluation) -> str:
    counts, near = rows["verdict"].value_counts(), evaluation.nearest.loc[name]
    tested = len(rows) - counts.get("untested", 0)
    likeness = f" It is nearest to {near['nearest']} (Spearman {near['nearest_spearman']:.2f})."
    outcome = (
        f"{name} is better than a built-in in {counts.get('better', 0)} of {tested} comparisons, "
        f"and worse in {counts.get('worse', 0)}."
    )
    return (outcome if tested else f"{name} could not be tested.") + likeness * bool(
        near["nearest"]
    )


def comparison_section(evaluation: Evaluation, colours: dict[str, str]) -> Section | None:
    table = evaluation.comparisons
    if table.empty:
        return None
    measures = _on_card(evaluation).drop_duplicates("measure")
    by_scorer = list(table.groupby("scorer", sort=False))
    figures = [
        Plot(
            "scorer_comparison" + f".{number}" * (len(by_scorer) > 1),
            partial(_draw_comparison, rows, measures, colours),
            rows,
            f"{name}: its result less that of each built-in scorer.",
        )
        for number, (name, rows) in enumerate(by_scorer[:_MOST_NEW_DRAWN], 1)
    ]
    return Section(
        "New scorers against the built-in ones",
        "Both scorers are measured on the same pairs and the same resamples. A verdict needs "
        "p < 0.05 after Holm's correction over all of the new scorer's comparisons; unclear does "
        "not mean equal."
        + f" The first {_MOST_NEW_DRAWN} are drawn."
        * (len(by_scorer) > _MOST_NEW_DRAWN),
        figures,
        [Table("scorer_comparison", table, "Intervals are 95%, each on its own, uncorrected.")],
        [_verdict(name, rows, evaluation) for name, rows in by_scorer[:_MOST_NEW_DRAWN]],
    )


def disagreement_section(scores: ScoreTable, new: Sequence[str]) -> Section | None:
    table = disagreements(scores)
    if table.empty:
        return None
    table = table.iloc[np.argsort(~table["scorer"].isin(new).to_numpy(), kind="stable")]
    return Section(
        "Where a scorer disagrees with the rest",
        f"For each scorer and frame, the {_DISAGREEMENTS} pairs of this run whose percentile is "
        "furthest from the mean of the other scorers'. A positive gap is a change that it alone "
        "rates highly. `contactbench show DIR ID` draws a pair.",
        tables=[Table("disagreements", table)],
    )
