"""MSE against correlation, the two usual scores, with the pairs on which they differ most."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from contactbench.analysis.figures import galleries, style
from contactbench.analysis.figures.galleries import TILE_HEIGHT, TILE_WIDTH, Tile
from contactbench.analysis.figures.labels import shorten
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.scatter import draw_points, spans_decades
from contactbench.analysis.report.results import Results, count, finding, pair_rows, with_interval
from contactbench.analysis.report.sections import Plot, Section
from contactbench.analysis.scores import POOLED, ScoreTable
from contactbench.analysis.selection import Selection, correlation_methods
from contactbench.analysis.statistics.tables import part

_SIDE, _STEP = 2.15, 3.05
_AXIS_NAMES = {"spearman": "1 - Spearman's correlation", "pearson": "1 - Pearson's correlation"}


def _with_mse(results: Results, stratum: ScoreTable, kind: str, method: str) -> pd.Series:
    """The concordance table's row for MSE and this method."""
    rows = part(results.statistics.concordance, stratum, kind)
    return rows[(rows["method"] == "mse") & (rows["other"] == method)].iloc[0]


def r_squared(results: Results, stratum: ScoreTable, kind: str, method: str) -> dict[str, Any]:
    """The square of a method's Pearson correlation with MSE, with its interval."""
    row = _with_mse(results, stratum, kind, method)
    low, high = sorted([row["pearson_low"] ** 2, row["pearson_high"] ** 2])
    return {
        "value": row["pearson"] ** 2,
        "value_low": 0.0 if row["pearson_low"] < 0 < row["pearson_high"] else low,
        "value_high": high,
        "by_rank": row["spearman"] ** 2,
        "n_pairs": row["n_pairs"],
    }


@dataclass(frozen=True, eq=False)
class _Row:
    """One kind's row of the figure: its scores, fits by method, and lettered pairs."""

    name: str
    values: pd.DataFrame
    kinds: pd.Series
    fits: dict[str, dict[str, float]]
    marked: dict[str, object]
    tiles: list[Tile]


def _draw(title: str, rows: list[_Row], colours: dict[str, str]) -> Page:
    has_maps = any(row.tiles for row in rows)
    plots = _STEP * len(rows[0].fits)
    gallery_width, key_height = (2 * TILE_WIDTH + 0.15, 0.4) if has_maps else (0, 0)
    block = plots + gallery_width
    across = 1 if has_maps else min(len(rows), 4 // len(rows[0].fits))
    height = 2 * TILE_HEIGHT + 0.2
    page = Page(across * block + 0.2, math.ceil(len(rows) / across) * height + key_height, title)
    limit = galleries.common_limit(pair.view for row in rows for pair in row.tiles)
    is_wide = any(spans_decades(each) for row in rows for _, each in row.values.items())
    log = ["x", "y"] if is_wide else []
    for r, row in enumerate(rows):
        start, top = r % across * block, r // across * height
        for k, (method, fit) in enumerate(row.fits.items()):
            left = start + 0.8 + k * _STEP
            ax = page.axes(left, top + 0.35, _SIDE, _SIDE)
            points = draw_points(ax, row.values["mse"], row.values[method], row.kinds, colours, log)
            ax.set(xlabel="MSE", ylabel=_AXIS_NAMES.get(method, method))
            fitted = "is undefined" if pd.isna(fit["value"]) else f"= {with_interval(fit, 'value')}"
            ranks = "" if pd.isna(fit["by_rank"]) else f"; of ranks, {fit['by_rank']:.2f}"
            heading = f"{row.name}, {count(int(fit['n_pairs']), 'pair')}\nr² {fitted}{ranks}"
            page.text(left, top + 0.27, heading, va="bottom")
            for letter, pair in row.marked.items() if row.tiles and k == 0 else ():
                place = points.at[pair, "x"], points.at[pair, "y"]
                ax.scatter(*place, s=40, facecolors="none", edgecolors=style.INK, linewidths=0.8)
                ax.annotate(letter, place, (4, 3), textcoords="offset points")
        for k, pair in enumerate(row.tiles):
            left = plots + 0.35 + k % 2 * TILE_WIDTH
            galleries.draw_tile(page, left, top + k // 2 * TILE_HEIGHT, pair, limit)
    if has_maps:
        galleries.draw_tile_key(page, plots + 0.35, page.height - 0.5, limit)
    return page


def _plot(results: Results, selection: Selection) -> Plot:
    stratum, rows = selection.stratum, []
    methods = correlation_methods(stratum)[:2]
    values, kinds = stratum.values[["mse", *methods]], results.drawn_kind(stratum)
    shown_as = pd.Series("", values.index, name="shown_as")
    for kind, picks in selection.extremes.items():
        marked, tiles = {}, []
        for letter, (corner, row) in zip("ABCD", picks.items(), strict=False):
            shown_as[row] = corner
            if pair := galleries.tile(results, stratum, row, f"{letter}. {corner}"):
                marked[letter] = row
                tiles.append(pair)
        fits = {method: r_squared(results, stratum, kind, method) for method in methods}
        name, of_kind = "all" if kind == POOLED else shorten(kind, 22), stratum.rows_of(kind)
        rows.append(_Row(name, values[of_kind], kinds[of_kind], fits, marked, tiles))
    title = f"MSE against correlation: {shorten(stratum.name)}"
    return Plot(
        results.file_name("mse_vs_correlation", stratum),
        partial(_draw, title, rows, results.kind_colours),
        pair_rows(stratum, values.index, values, shown_as),
        f"A point for each pair, {stratum.name}. r² is of the raw scores, whatever the axes, so "
        "a few high pairs can set it; that of ranks is beside it."
        + (" Letters mark the corners, by rank." if any(row.tiles for row in rows) else ""),
    )


def basic_section(results: Results) -> Section | None:
    """The section on MSE against correlation, or None if the run lacks either."""
    figures = [_plot(results, selection) for selection in results.selections if selection.extremes]
    findings = []
    for stratum in results.headline_strata:
        for method in correlation_methods(stratum)[:1]:
            # By ranks, since r² of such long-tailed scores can be the work of one pair.
            if pd.notna((row := _with_mse(results, stratum, POOLED, method))["spearman"]):
                sentence = (
                    f"the rankings by mse and by {method} correlate "
                    f"{with_interval(row, 'spearman')}."
                )
                findings.append(finding(stratum, sentence))
    caption = (
        "MSE responds to the size of a change, so it favours maps of high contrast. Correlation "
        "ignores scale, so it can rank highly a faint change in a flat map."
    )
    return (
        Section("MSE against correlation", caption, figures, findings=findings) if figures else None
    )
