"""A mutagenesis run: every score as a track along the tiled region."""

from functools import partial

import pandas as pd
from matplotlib.ticker import FuncFormatter

from contactbench.analysis.figures.labels import label_width, short_number, shorten
from contactbench.analysis.figures.page import Page, Span
from contactbench.analysis.report.results import Results, finding, pair_rows
from contactbench.analysis.report.sections import Plot, Section

_PLACE = ["chrom", "tile_start", "tile_end"]
_WIDTH, _ROW, _GAP = 7.0, 0.42, 0.1


def mutagenesis_section(results: Results) -> Section | None:
    """The section with a mutagenesis run's tracks, or None for any other run."""
    if results.provenance.get("source") != "mutagenesis":
        return None
    figures, findings = [], []
    for stratum in results.strata:
        tiles = pair_rows(stratum, stratum.labels.index, stratum.labels[_PLACE], stratum.values)
        title = f"Effect of a {tiles['kind'].iloc[0]} at each place: {stratum.name}"
        draw = partial(_draw, tiles, results.colours, title)
        figures.append(Plot(results.file_name("mutagenesis", stratum), draw, tiles))
        method = stratum.values.count().idxmax()
        top = tiles.loc[tiles[method].idxmax(), "id"]
        if (n_tied := (tiles[method] == tiles[method].max()).sum()) == 1:
            sentence = f"the tile with the highest {method} is {top}."
        else:
            sentence = f"no tile stands out by {method}: {n_tied:,} tie for the highest score."
        findings.append(finding(stratum, sentence))
    caption = "Each tile is edited alone, in one window, and scored against the same reference."
    return Section("Mutagenesis", caption, figures, findings=findings)


def _draw(tiles: pd.DataFrame, colours: dict[str, str], title: str) -> Page:
    left = label_width(colours) + 0.3
    bottom = len(colours) * (_ROW + _GAP) - _GAP
    page = Page(left + _WIDTH + 0.7, bottom + 0.35, title)
    start, end = tiles["tile_start"].min(), tiles["tile_end"].max()
    edges = tiles[["tile_start", "tile_end"]].to_numpy().repeat(2, axis=1).ravel()
    for row, (method, colour) in enumerate(colours.items()):
        top = row * (_ROW + _GAP)
        page.text(left - 0.1, top + _ROW / 2, shorten(method), ha="right")
        ax = page.axes(left, top, _WIDTH, _ROW)
        heights = (tiles[[method]].fillna(0).to_numpy() * [0, 1, 1, 0]).ravel()
        # The outline keeps a tile visible where it is narrower than a pixel.
        ax.fill_between(edges, heights, color=colour, linewidth=0.4)
        low, high = heights.min(), heights.max() or 1
        ax.set(xlim=(start, end), ylim=(low, high * 1.05), xticks=[], yticks=[high])
        ax.yaxis.tick_right()
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: short_number(value, 2)))
    page.genomic_axis(left, bottom, _WIDTH, Span(end - start, tiles["chrom"].iloc[0], start, 1))
    return page
