"""Concordance and top-5% overlap: heatmaps of method against method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.colors import Colormap
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width, shorten
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.style import SMALL_PT
from contactbench.analysis.report.results import Results, count, finding, listed, with_interval
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.scores import POOLED, ScoreTable
from contactbench.analysis.selection import drawn_kinds
from contactbench.analysis.statistics.agreement import cluster_methods, square
from contactbench.analysis.statistics.bootstrap import Floats
from contactbench.analysis.statistics.tables import part

_TREE_WIDTH = 0.5
_MOST_ANNOTATED = 32


@dataclass(frozen=True)
class Scale:
    """A colour scale from `low` to `high`."""

    colours: Colormap
    low: float
    high: float
    label: str

    def paint(self, values: Floats) -> NDArray[np.uint8]:
        """The RGB pixels of these values, with one more axis of length 3."""
        return self.colours((values - self.low) / (self.high - self.low), bytes=True)[..., :3]

    def bar(self, page: Page, left: float, top: float) -> None:
        """Draw the scale's colour bar."""
        ticks = [f"{tick:g}" for tick in np.linspace(self.low, self.high, 3)]
        page.colour_bar(left, top, self.colours, ticks, self.label)


@dataclass(frozen=True, eq=False)
class Panel:
    """One heatmap, with either a dendrogram or a note beside each row."""

    title: str
    matrix: pd.DataFrame
    tree: Floats | None = None
    row_notes: Sequence[str] = ()


def _luminance(pixels: NDArray[np.uint8]) -> Floats:
    """The relative luminance, from 0 to 1, of (..., 3) sRGB pixels."""
    rgb = pixels / 255
    linear = np.where(rgb <= 0.03928, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return linear @ np.array([0.2126, 0.7152, 0.0722])


def draw_cells(
    page: Page, left: float, top: float, cell: float, values: Floats, scale: Scale, annotate: bool
) -> None:
    """Draw a matrix as squares of `cell` inches, each with its value if `annotate`."""
    pixels = scale.paint(values)
    # Enlarged, or PDF viewers would blur the cells into each other.
    enlarged = pixels.repeat(8, axis=0).repeat(8, axis=1)
    page.image(left, top, cell * values.shape[1], cell * len(values), enlarged)
    if not annotate:
        return
    dark = _luminance(pixels) < 0.25
    for row, column in np.argwhere(~np.isnan(values)):
        value = round(values[row, column], 2) + 0.0
        text = f"{value:.0f}" if scale.high > 1 or abs(value) == 1 else f"{value:.2f}"
        x, y = left + cell * (column + 0.5), top + cell * (row + 0.5)
        colour = "white" if dark[row, column] else style.INK
        page.text(x, y, text.replace("0.", "."), size=6, ha="center", color=colour)


def draw_method_rows(
    page: Page,
    right: float,
    top: float,
    step: float,
    methods: Sequence[str],
    colours: dict[str, str],
    size_pt: float = style.FONT_PT,
) -> None:
    """Names, each with its colour, that end at `right`. They take `label_width` + 0.2 inches."""
    ys = top + step * (np.arange(len(methods)) + 0.5)
    for y, method in zip(ys, methods, strict=True):
        page.text(right - 0.17, y, shorten(method), size=size_pt, ha="right")
    page.dots(np.full(len(ys), right - 0.08), ys, [colours[name] for name in methods], 3 * size_pt)


def draw_tree(page: Page, left: float, top: float, cell: float, tree: Floats) -> None:
    """A dendrogram whose leaves, at `left`, are the rows in order."""
    places = [(left, top + cell * (row + 0.5)) for row in np.argsort(leaves_list(tree))]
    for a, b, distance, _ in tree:
        x = left + (_TREE_WIDTH - 0.05) * distance / (tree[:, 2].max() or 1)
        first, second = places[int(a)], places[int(b)]
        page.rule(first, (x, first[1]), (x, second[1]), second)
        places.append((x, (first[1] + second[1]) / 2))


def _draw(
    title: str, rows: list[list[Panel]], scale: Scale, colours: dict[str, str], small: bool
) -> Page:
    n = len(colours)
    annotate = not small and n <= _MOST_ANNOTATED
    size_pt = style.FONT_PT if annotate else SMALL_PT
    cell = max(0.235, min(0.5, 2.4 / n)) if annotate else max(0.125, 2 / n)
    side, names = cell * n, label_width(colours, size_pt) + 0.25
    # Small panels of one row list the methods in the same order, so they are named once.
    step = side + (0.2 if small else names + _TREE_WIDTH + 0.3)
    height = 0.35 + side + names
    width = max(map(len, rows)) * step + (names + 0.3 if small else 0.1)
    page = Page(width, len(rows) * height + 0.45, title)
    for r, panels in enumerate(rows):
        for c, panel in enumerate(panels):
            left, top = 0.1 + names + c * step, r * height + 0.35
            methods = list(panel.matrix.index)
            page.text(left, top - 0.05, panel.title, va="bottom")
            draw_cells(page, left, top, cell, panel.matrix.to_numpy(), scale, annotate)
            if c == 0 or not small:
                draw_method_rows(page, left, top, cell, methods, colours, size_pt)
            for k, method in enumerate(methods):
                x, y = left + cell * (k + 0.5), top + side + 0.05
                page.text(x, y, shorten(method), size=size_pt, rotation=90, ha="center", va="top")
            for k, note in enumerate(panel.row_notes):
                page.text(left + side + 0.05, top + cell * (k + 0.5), note, size=SMALL_PT)
            if panel.tree is not None and len(panel.tree):
                draw_tree(page, left + side + 0.03, top, cell, panel.tree)
    scale.bar(page, 0.1 + names, len(rows) * height)
    return page


def _in_rows(panels: list[Panel], most: int) -> list[list[Panel]]:
    return [panels[start : start + most] for start in range(0, len(panels), most)]


def method_order(results: Results, stratum: ScoreTable) -> tuple[list[str], Floats]:
    """The methods in the order of their clustering by concordance, and its linkage matrix."""
    return cluster_methods(square(part(results.statistics.concordance, stratum), "spearman"))


def _title(stratum: ScoreTable, kind: str) -> str:
    name = shorten(stratum.name) if kind == POOLED else shorten(kind, 26)
    n_pairs = count(int(stratum.rows_of(kind).sum()), "pair")
    return (
        f"{name}, {n_pairs}"
        if kind == POOLED
        else f"{name}\n{shorten(stratum.name, 20)}, {n_pairs}"
    )


def _plots(
    results: Results, name: str, title: str, scale: Scale, column: str, captions: Sequence[str]
) -> list[Plot]:
    """The pooled figure and, if there are several kinds, the one that shows each."""
    table = getattr(results.statistics, name)
    pooled, by_kind = [], []
    for stratum in results.strata:
        order, tree = method_order(results, stratum)
        panels = []
        for kind in (POOLED, *drawn_kinds(stratum)):
            rows = part(table, stratum, kind)
            matrix = square(rows, column).loc[order, order] * scale.high
            if kind == POOLED and "n_top" in rows:
                sizes = square(rows, "n_top").loc[order].iloc[:, 0]
                notes = [f"n = {size:,.0f}" for size in sizes]
                pooled.append(Panel(_title(stratum, kind), matrix, row_notes=notes))
            elif kind == POOLED:
                pooled.append(Panel(_title(stratum, kind), matrix, tree))
            else:
                if "pearson" in rows:
                    pearson = square(rows, "pearson").loc[order, order]
                    matrix = matrix.where(np.tri(len(order), dtype=bool), pearson)
                panels.append(Panel(_title(stratum, kind), matrix))
        by_kind += _in_rows(panels, 4)
    is_pooled = table["kind"] == POOLED
    draw = partial(_draw, title, _in_rows(pooled, 2), scale, results.colours, False)
    plots = [Plot(name, draw, table[is_pooled], captions[0])]
    if by_kind:
        if "pearson" in table:
            scale = Scale(scale.colours, -1, 1, "Spearman's below, Pearson's above")
        draw = partial(_draw, f"{title}, by kind", by_kind, scale, results.colours, True)
        plots.append(Plot(f"{name}_by_kind", draw, table[~is_pooled], captions[1]))
    return plots


def _between_methods(table: pd.DataFrame, stratum: ScoreTable, column: str) -> pd.DataFrame:
    """The pooled rows for two different methods, in rising order of this column."""
    rows = part(table, stratum).dropna(subset=column)
    return rows[rows["method"] != rows["other"]].sort_values(column, kind="stable")


def concordance_section(results: Results) -> Section:
    """The section on how alike the methods' rankings are."""
    table, findings = results.statistics.concordance, []
    for stratum in results.headline_strata:
        rows = _between_methods(table, stratum, "spearman")
        if len(rows) > 6:
            best = rows.iloc[-1]
            apart = list(rows.groupby("method")["spearman"].mean().nsmallest(2).index)
            sentence = (
                f"two methods' rankings correlate {rows['spearman'].median():.2f} at the median. "
                f"{best['other']} and {best['method']} are the most alike, at "
                f"{with_interval(best, 'spearman')}; {listed(apart)} are the least like the rest."
            )
            findings.append(finding(stratum, sentence))
    captions = (
        "Spearman's correlation between every two methods, over the pairs that both scored. "
        "Methods are clustered by average linkage; grey cells are undefined.",
        "The same within each kind: Spearman's correlation below the diagonal, Pearson's above it.",
    )
    scale = Scale(style.CORRELATION_COLOURS, -1, 1, "Spearman's correlation")
    return Section(
        "Concordance",
        "Whether two methods put pairs in the same order. Agreement does not say which is right.",
        _plots(results, "concordance", "Concordance of methods", scale, "spearman", captions),
        [Table("concordance", table, shown=False)],
        findings,
    )


def overlap_section(results: Results) -> Section:
    """The section on how far the methods' top 5% of pairs overlap."""
    table, findings = results.statistics.top_overlap, []
    for stratum in results.headline_strata:
        rows = _between_methods(table, stratum, "overlap").query("n_top_other > 0")
        if len(rows) > 6 and len(stratum) >= 20:
            sentence = (
                f"at the median, {rows['overlap'].median():.0%} of one method's top 5% of pairs "
                f"are in another's (from {rows['overlap'].min():.0%} to "
                f"{rows['overlap'].max():.0%}), where chance gives {rows['chance'].median():.0%}."
            )
            findings.append(finding(stratum, sentence))
    captions = (
        "The percentage of the row's top set that is also in the column's. n is the size of the "
        "row's set; by chance, a column would hold its own n as a share of all pairs. A grey row "
        "has no top set, because its scores are 0 or missing.",
        "The same, with top sets taken within each kind.",
    )
    scale = Scale(style.AMOUNT_COLOURS, 0, 100, "% of the row's top set")
    return Section(
        "Top-5% overlap",
        "Whether two methods pick the same most disrupted pairs. A top set holds the pairs at or "
        "above a method's 95th percentile, ties included, but never a score of 0.",
        _plots(results, "top_overlap", "Overlap of the top 5%", scale, "overlap", captions),
        [Table("top_overlap", table, shown=False)],
        findings,
    )
