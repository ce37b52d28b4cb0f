"""Sample against sample: a clustered heatmap of each score, overall and on each chromosome."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width, short_number, shorten
from contactbench.analysis.figures.matrices import Scale, draw_cells, draw_method_rows, draw_tree
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.palette import kind_colours
from contactbench.analysis.report.results import listed
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.statistics.samples import (
    OVERALL,
    SampleScores,
    cluster_samples,
    nearest_to_a_replicate,
    pair_means,
    sample_matrix,
)

_MOST_CHROMOSOMES = 30
_MOST_ANNOTATED = 12
_MOST_NAMED_ON_A_CHROMOSOME = 16
_TREE_WIDTH, _PANELS_IN_A_ROW = 0.6, 5


def lead_score(names: Sequence[str]) -> str:
    """The score that findings quote. It is fixed, since the one that did best would flatter."""
    return "mse" if "mse" in names else names[0]


def samples_section(scores: SampleScores) -> Section:
    """The heatmaps of every score, and whether replicates cluster together."""
    means = pair_means(scores)
    by_condition = kind_colours(dict.fromkeys(filter(None, scores.conditions.values())))
    colours = {name: by_condition.get(of, style.GREY) for name, of in scores.conditions.items()}
    chroms = scores.windows["chrom"].value_counts(sort=False)
    drawn = chroms.index[chroms.index.isin(chroms.nlargest(_MOST_CHROMOSOMES).index)]
    plots, empty = [], []
    for name, stem in _stems(scores.names).items():
        overall = sample_matrix(scores, name)
        if overall.isna().all(axis=None):
            empty.append(name)
            continue
        own = means[means["score"] == name]
        n_windows = own.loc[own["chrom"] == OVERALL, "n_windows"].max()
        title = f"Mean {name} in {n_windows:,} of {len(scores.windows):,} windows"
        draw = partial(_draw, shorten(title, 80), overall, colours)
        plots.append(Plot(f"samples.{stem}", draw, own[own["chrom"] == OVERALL], f"{title}."))
        panels = {chrom: sample_matrix(scores, name, chrom) for chrom in drawn if len(chroms) > 1}
        if panels := {c: m for c, m in panels.items() if m.notna().any(axis=None)}:
            title = f"Mean {name} on each chromosome"
            draw = partial(_draw_chromosomes, shorten(title, 80), panels, colours)
            source = own[own["chrom"].isin(panels)]
            plots.append(Plot(f"samples_by_chromosome.{stem}", draw, source, f"{title}."))
    caption = (
        "Each cell is a pair's mean score over the windows that every pair has; darker is more "
        "different. Samples are clustered by average linkage, and coloured by condition."
    )
    if len(chroms) > _MOST_CHROMOSOMES:
        caption += f" The {_MOST_CHROMOSOMES} largest chromosomes are drawn; the table has all."
    if empty:
        caption += f" No window has a value for every pair in {listed(empty)}."
    table = Table("sample_pairs", means, shown=False)
    return Section("Samples", caption, plots, [table], _findings(scores, means))


def _stems(names: Sequence[str]) -> dict[str, str]:
    """A part of a file name for each score: its own name if that is safe, or else its number."""
    lowered = [name.lower() for name in names]
    return {
        name: name
        if name.isascii() and name.isidentifier() and lowered.count(name.lower()) == 1
        else str(number)
        for number, name in enumerate(names, 1)
    }


def _findings(scores: SampleScores, means: pd.DataFrame) -> list[str]:
    name = lead_score(scores.names)
    own = means[(means["score"] == name) & (means["chrom"] == OVERALL)].dropna(subset="mean")
    if len(own) < 2:
        return []
    closest, furthest = (
        f"{row.sample_reference} and {row.sample_perturbed} ({short_number(row['mean'])})"
        for row in (own.loc[own["mean"].idxmin()], own.loc[own["mean"].idxmax()])
    )
    findings = [f"By {name}, the most alike are {closest}, and the least {furthest}."]
    if nearest := nearest_to_a_replicate(sample_matrix(scores, name), scores.conditions):
        strays = [sample for sample, is_near in nearest.items() if not is_near]
        sentence = (
            f"Of the {len(nearest)} samples that have a replicate, {len(nearest) - len(strays)} "
            "are nearer to one than to any other condition."
        )
        findings.append(f"{sentence} Not so: {listed(strays)}." if strays else sentence)
    return findings


def _scale(matrices: Sequence[pd.DataFrame]) -> Scale:
    low, high = np.nanmin(matrices), np.nanmax(matrices)
    return Scale(style.AMOUNT_COLOURS, min(low, 0), high if high > min(low, 0) else high + 1, "")


def _colour_bar(page: Page, left: float, top: float, scale: Scale) -> None:
    ticks = [short_number(tick, 2) for tick in np.linspace(scale.low, scale.high, 3)]
    page.colour_bar(left, top, scale.colours, ticks, "mean score")


def _draw(title: str, matrix: pd.DataFrame, colours: dict[str, str]) -> Page:
    matrix, tree = cluster_samples(matrix)
    samples, values, scale = list(matrix.index), matrix.to_numpy(), _scale([matrix])
    is_annotated = len(samples) <= _MOST_ANNOTATED
    cell = 0.42 if is_annotated else max(0.125, 4 / len(samples))
    size_pt = style.FONT_PT if is_annotated else style.SMALL_PT
    side, names = cell * len(samples), label_width(samples, size_pt)
    left, top = names + 0.35, 0.1
    page = Page(left + max(side + _TREE_WIDTH, 1.8), top + side + names + 0.6, title)
    draw_cells(page, left, top, cell, values, scale, annotate=False)
    draw_method_rows(page, left, top, cell, samples, colours, size_pt)
    draw_tree(page, left + side + 0.03, top, cell, tree)
    centres = cell * (np.arange(len(samples)) + 0.5)
    for x, sample in zip(left + centres, samples, strict=True):
        y = top + side + 0.05
        page.text(x, y, shorten(sample), size=size_pt, rotation=90, ha="center", va="top")
    for row, column in np.argwhere(~np.isnan(values) & is_annotated):
        value = values[row, column]
        colour = "white" if value - scale.low > 0.4 * (scale.high - scale.low) else style.INK
        x, y = left + centres[column], top + centres[row]
        page.text(x, y, short_number(value, 2), size=6, ha="center", color=colour)
    _colour_bar(page, left, top + side + names + 0.15, scale)
    return page


def _draw_chromosomes(title: str, panels: dict[str, pd.DataFrame], colours: dict[str, str]) -> Page:
    """Small heatmaps, each clustered by itself. Many samples show only their colours."""
    is_named = len(colours) <= _MOST_NAMED_ON_A_CHROMOSOME
    cell = max(0.11, 1.1 / len(colours)) if is_named else 1.8 / len(colours)
    side, scale = cell * len(colours), _scale(list(panels.values()))
    names = 0.25 + (label_width(colours, style.SMALL_PT) if is_named else 0)
    across, down = names + side + _TREE_WIDTH, side + 0.4
    height = down * math.ceil(len(panels) / _PANELS_IN_A_ROW)
    page = Page(across * min(len(panels), _PANELS_IN_A_ROW) + 0.1, height + 0.5, title)
    for number, (chrom, unordered) in enumerate(panels.items()):
        row, column = divmod(number, _PANELS_IN_A_ROW)
        left, top = 0.1 + names + column * across, 0.25 + row * down
        matrix, tree = cluster_samples(unordered)
        samples = list(matrix.index)
        page.text(left, top - 0.05, shorten(chrom, 20), va="bottom")
        draw_cells(page, left, top, cell, matrix.to_numpy(), scale, annotate=False)
        draw_tree(page, left + side + 0.03, top, cell, tree)
        if is_named:
            draw_method_rows(page, left, top, cell, samples, colours, style.SMALL_PT)
        else:
            ys = top + cell * (np.arange(len(samples)) + 0.5)
            page.dots(np.full(len(ys), left - 0.08), ys, [colours[s] for s in samples], 8)
    _colour_bar(page, 0.1 + names, height, scale)
    return page
