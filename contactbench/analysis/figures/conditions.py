"""Conditions against their replicates: the report's findings, tables and figures."""

from functools import partial

import numpy as np
import pandas as pd

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width, short_number, shorten
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.samples import lead_score
from contactbench.analysis.report.results import count, listed, with_interval
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.statistics.bootstrap import AMPLE_BLOCKS, FEWEST_BLOCKS
from contactbench.analysis.statistics.conditions import CONTRAST, compare_conditions
from contactbench.analysis.statistics.samples import SampleScores

WITHOUT_REPLICATES = (
    "Two libraries of the same cells differ too, so without replicates the scores can rank "
    "windows and samples, but cannot show that any difference is more than noise."
)

_TITLE = "Conditions against replicates"
_MOST_DESCRIBED = 6
_CAPTION = (
    "In each window, between is the mean score of the pairs with a sample of each condition, and "
    "within is that of the replicates, with both conditions counting equally. Excess is between "
    "less within, and ratio is between over within. AUROC is the chance that a pair of conditions "
    "outscores a pair of replicates in the same window: 0.5 is chance. A window is apart if they "
    "always do. Intervals are 95%, from resampling blocks of windows, so they speak of these "
    "libraries and not of new ones. For that, p_samples is the share of the ways to label the "
    "samples that give as great an excess. Nothing is corrected for multiple testing."
)


def conditions_section(scores: SampleScores) -> Section:
    """Whether, and where, each two conditions differ by more than their replicates do."""
    contrasts = compare_conditions(scores)
    if contrasts is None:
        reason = f"No conditions were given. {WITHOUT_REPLICATES} Name them with --samples."
        if any(scores.conditions.values()):
            reason = "All samples are of one condition, so the scores show how replicates differ."
        return Section(_TITLE, reason, findings=[reason])

    summary, top, lead = contrasts.summary, contrasts.top_windows, lead_score(scores.names)
    each_two = [rows for _, rows in summary.groupby(CONTRAST, sort=False)]
    replicated = [rows for rows in each_two if rows["lowest_p"].notna().any()]
    findings, plots = [], []
    for number, rows in enumerate(replicated[:_MOST_DESCRIBED], 1):
        row = rows[rows["score"] == lead].iloc[0]
        own_top = top[(top[[*CONTRAST, "score"]] == row[[*CONTRAST, "score"]]).all(axis=1)]
        findings.append(" ".join([*_result(row, rows, own_top), *_limits(row)]))
        title = " against ".join(shorten(name) for name in row[CONTRAST])
        plots.append(Plot(f"conditions.{number}", partial(_draw, title, rows), rows, f"{title}."))
    if len(replicated) > _MOST_DESCRIBED:
        findings.append(f"The table has {len(replicated) - _MOST_DESCRIBED:,} more comparisons.")
    if len(replicated) < len(each_two):
        sizes = pd.Series(scores.conditions).value_counts(sort=False)
        findings.append(
            f"{listed(list(sizes.index[sizes == 1]))} have one sample each, so nothing is "
            f"concluded between them. {WITHOUT_REPLICATES}"
        )
    tables = [
        Table("conditions", summary, "Each score, between conditions and within them."),
        Table(
            "top_windows_by_condition",
            top.sort_values("score", key=lambda names: names != lead, kind="stable"),
            "Each score's windows of greatest excess or, without replicates, of greatest score.",
        ),
    ]
    return Section(_TITLE, _CAPTION, plots, tables, findings)


def _result(row: pd.Series, every_score: pd.DataFrame, top: pd.DataFrame) -> list[str]:
    """What one score, and then all of them, found between two conditions."""
    both, name = " and ".join(row[CONTRAST]), row["score"]
    if not row["n_windows"]:
        return [f"{both}: no window has {name} for all their pairs; see the table for the others."]
    verdict = "are not clearly further apart than their replicates"
    if row["excess_low"] > 0:
        verdict = "differ more than their replicates do"
    elif np.isnan(row["excess_low"]):
        verdict = "share too few windows for a verdict"
    effect = f"an excess of {with_interval(row, 'excess', '.3g')}"
    if not np.isnan(row["ratio"]):
        effect = f"a ratio of {with_interval(row, 'ratio')}"
    sentences = [
        f"By {name}, {both} {verdict}: {short_number(row['between'])} between them against "
        f"{short_number(row['within'])} within, {effect}.",
        f"Every pair of conditions outscores every pair of replicates in "
        f"{row['n_windows_apart']:,.0f} of {count(row['n_windows'], 'window')}.",
    ]
    if places := top.loc[top["excess"] > 0, "window_id"].tolist()[:3]:
        sentences.append(f"They differ most in {listed(places)}.")
    if (n_judged := every_score["excess_low"].count()) > 1:
        n_above = (every_score["excess_low"] > 0).sum()
        sentences.append(
            f"{n_above} of {n_judged} scores put them clearly further apart than replicates."
        )
    return sentences


def _limits(row: pd.Series) -> list[str]:
    """What the numbers of samples and windows do not allow one to conclude."""
    sentences = []
    sizes = dict(zip(row[CONTRAST], row[["n_reference", "n_perturbed"]], strict=True))
    for condition in (name for name, size in sizes.items() if size == 1):
        sentences.append(
            f"{condition} has no replicate, so a quirk of its one library cannot be told from "
            "the condition."
        )
    if not row["n_windows"]:
        return sentences
    if row["n_blocks"] < FEWEST_BLOCKS:
        sentences.append(f"An interval needs {FEWEST_BLOCKS} windows that do not overlap.")
    elif row["n_blocks"] < AMPLE_BLOCKS:
        sentences.append(f"From {row['n_blocks']} blocks of windows, intervals are rough.")
    relabelled = f"Relabelling the samples gives p = {row['p_samples']:.2g}"
    if row["p_samples"] > max(row["lowest_p"], 0.05):
        relabelled += ": other groupings differ as much, so the conditions may not be the cause"
    elif row["lowest_p"] >= 0.05:
        relabelled += (
            f"; {sum(sizes.values())} samples cannot give under {row['lowest_p']:.2g}, so the "
            "result is of these libraries"
        )
    return [*sentences, f"{relabelled}."]


def _draw(title: str, rows: pd.DataFrame) -> Page:
    """Each score's ratio and AUROC, with their intervals, beside the value that chance gives."""
    left, height = label_width(rows["score"]) + 0.3, max(0.6, 0.19 * len(rows))
    page = Page(left + 5.3, height + 0.5, title)
    places = np.arange(len(rows))
    panels = ("ratio", 1, "between / within"), ("auroc", 0.5, "AUROC within a window")
    for number, (effect, chance, label) in enumerate(panels):
        ax = page.axes(left + 2.7 * number, 0.05, 2.4, height)
        ax.axvline(chance, color=style.GREY, linestyle=":")
        colour = style.PERTURBED_COLOUR
        ax.hlines(places, rows[f"{effect}_low"], rows[f"{effect}_high"], color=colour)
        ax.plot(rows[effect], places, "o", color=colour, markersize=4)
        names = [shorten(name) if number == 0 else "" for name in rows["score"]]
        ax.set_yticks(places, names)
        ax.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
        ax.set_xlim(0, 1.03 if effect == "auroc" else None)
    return page
