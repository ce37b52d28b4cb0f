"""Two samples against the null of their replicates: the report's findings, tables and figure."""

from functools import partial

import numpy as np
import pandas as pd

from contactbench.analysis.figures import style
from contactbench.analysis.figures.conditions import WITHOUT_REPLICATES
from contactbench.analysis.figures.labels import label_width, short_number, shorten
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.samples import lead_score
from contactbench.analysis.report.results import count, listed
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.scores import ScoreTable
from contactbench.analysis.statistics.replicates import against_null, percentile_table

_TITLE = "Against the replicates"
_TOP_WINDOWS = 20
_BINS_OF_PERCENTILES = np.linspace(0, 100, 21)


def null_section(scores: ScoreTable, null: pd.DataFrame | None) -> Section:
    """Where the windows' scores fall among `null`: each sample's scores with its replicates."""
    if null is None:
        advice = "Give them with --reference-replicate and --perturbed-replicate, or --samples."
        finding = f"No replicates were given. {WITHOUT_REPLICATES}"
        return Section(_TITLE, f"{finding} {advice}", findings=[finding])
    names = [
        n for n in scores.methods if n in null and null[n].count() and scores.values[n].count()
    ]
    if not names:
        return Section(_TITLE, "The replicates have none of these scores, so there is no null.")
    lead, summary = lead_score(names), against_null(scores.values[names], null)
    ranked = percentile_table(scores.labels.join(scores.values), null, names)
    top = ranked.loc[scores.values[lead].dropna().nlargest(_TOP_WINDOWS).index]
    shares = pd.DataFrame(
        [
            np.histogram(ranked[n].dropna(), _BINS_OF_PERCENTILES)[0] / ranked[n].count()
            for n in names
        ],
        names,
        [f"from_{edge:g}" for edge in _BINS_OF_PERCENTILES[:-1]],
    )
    caption = (
        "A score's null is that score between each sample and its replicates, pooled over the "
        "windows. A window above the 95th percentile differs more than 95% of replicate windows "
        "do; that is no p-value, since some places are noisier than others. AUROC is the chance "
        "that a window outscores one of the null: 0.5 is chance."
    )
    plot = Plot(
        "replicate_percentiles",
        partial(_draw, shares),
        shares.reset_index(names="score"),
        "If the samples differed only as replicates do, each row would be flat.",
    )
    tables = [
        Table("against_replicates", summary, "Each score beside its null."),
        Table(
            "top_percentiles",
            top.drop(columns="reason"),
            f"Percentiles in the null of the windows with the highest {lead}. The run's "
            "percentiles.tsv has every window.",
        ),
    ]
    row = summary[summary["score"] == lead].iloc[0]
    return Section(_TITLE, caption, [plot], tables, _findings(row, top, null))


def _findings(row: pd.Series, top: pd.DataFrame, null: pd.DataFrame) -> list[str]:
    findings = [
        f"By {row['score']}, {row['n_above_95th']:,} of {count(row['n_windows'], 'window')} lie "
        "above the 95th percentile of the replicates' null, where chance would put 5%. The median "
        f"is {short_number(row['median'])}, against {short_number(row['null_median'])} between "
        f"replicates (AUROC {row['auroc']:.2f}). It is highest in {listed(list(top['id'][:3]))}."
    ]
    if row["n_null"] < 100:
        findings.append(f"The null has {count(row['n_null'], 'value')}, so percentiles are rough.")
    for side in sorted({"reference", "perturbed"} - set(null["replicate_of"])):
        findings.append(
            f"The {side} sample has no replicate, so a quirk of that library cannot be told from "
            "its condition."
        )
    return findings


def _draw(shares: pd.DataFrame) -> Page:
    """A histogram of each score's percentiles, one above the other and on one scale."""
    left, height = label_width(shares.index) + 0.3, max(0.8, 0.3 * len(shares))
    page = Page(left + 4.3, height + 0.5, "Windows by their percentile among replicates")
    ax = page.axes(left, 0.05, 4, height)
    heights, floors = 0.9 * shares.to_numpy() / shares.max(axis=None), np.arange(len(shares))[::-1]
    for floor, row in zip(floors, heights, strict=True):
        colour = style.PERTURBED_COLOUR
        ax.stairs(floor + row, _BINS_OF_PERCENTILES, baseline=floor, fill=True, color=colour)
    ax.hlines(floors, 0, 100, color=style.MISSING, linewidth=0.5)
    ax.axvline(95, color=style.GREY, linestyle=":")
    ax.set_yticks(floors + 0.3, [shorten(name) for name in shares.index])
    ax.set(xlabel="percentile in the replicates' null", xlim=(0, 100), ylim=(0, len(shares)))
    return page
