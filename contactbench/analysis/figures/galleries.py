"""Small pictures of many pairs: each method's top three, and the report's table of top pairs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width, short_number, shorten
from contactbench.analysis.figures.page import Page, Span
from contactbench.analysis.figures.rendering import as_webp
from contactbench.analysis.figures.style import SMALL_PT
from contactbench.analysis.report.results import Results, finding, listed, pair_rows, span_of
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.scores import IDENTITY, ScoreTable
from contactbench.analysis.selection import Selection, mean_percentile
from contactbench.analysis.views import View

SIDE = 0.85
TILE_WIDTH, TILE_HEIGHT = 3 * SIDE + 0.35, SIDE + 0.62
NO_MAPS = "No maps were kept for these pairs."
_TILE_PX, _GAP_PX = 128, 6  # SIDE at the figures' resolution
_PLACE_COLUMNS = ["chrom", "position", "start", "end", "deleted_length"]


@dataclass(frozen=True, eq=False)
class Tile:
    """A pair in a gallery: a heading, its id, and its maps as a thumbnail."""

    heading: str
    name: str
    view: View
    span: Span


def tile(results: Results, stratum: ScoreTable, row: Any, heading: str) -> Tile | None:
    """The tile of one row of a frame's scores, or None if its maps were not kept."""
    view = results.views.get(stratum.key(row))
    if view is None:
        return None
    name = stratum.labels.at[row, "id"]
    return Tile(heading, name, view.thumbnail(), span_of(stratum, row, view))


def common_limit(views: Iterable[View]) -> float:
    """One colour scale for all of a figure's maps, so that their contrast can be compared."""
    maps = [each[::2, ::2] for view in views for each in (view.reference, view.perturbed)]
    return style.colour_limit(*maps) if maps else 1.0


def _strip(view: View, limit: float) -> tuple[NDArray[np.uint8], float]:
    """Reference, perturbed and difference side by side, and the difference's colour limit."""
    change = style.colour_limit(view.difference)
    bins = ((np.arange(_TILE_PX) + 0.5) * len(view.reference) / _TILE_PX).astype(int)
    pixels = np.full((_TILE_PX, 3 * _TILE_PX + 2 * _GAP_PX, 3), 255, np.uint8)
    scales = [(limit, style.CONTACT_COLOURS)] * 2 + [(change, style.DIFFERENCE_COLOURS)]
    for k, contacts in enumerate((view.reference, view.perturbed, view.difference)):
        left = k * (_TILE_PX + _GAP_PX)
        pixels[:, left : left + _TILE_PX] = style.paint(contacts[bins][:, bins], *scales[k])
    return pixels, change


def draw_tile(page: Page, left: float, top: float, pair: Tile, limit: float) -> None:
    """Draw a pair's three small maps, in TILE_WIDTH by TILE_HEIGHT inches."""
    step, maps_top = SIDE * (1 + _GAP_PX / _TILE_PX), top + 0.27
    page.text(left, top + 0.06, pair.heading, size=7)
    page.text(left, top + 0.18, shorten(pair.name, 44), size=SMALL_PT, color=style.GREY)
    pixels, change = _strip(pair.view, limit)
    page.image(left, maps_top, 2 * step + SIDE, SIDE, pixels)
    for k in range(3):
        page.frame(left + k * step, maps_top, SIDE, SIDE)
    page.genomic_axis(left, maps_top + SIDE, SIDE, pair.span)
    label = (
        f"d = {short_number(change)}"
        if np.nan_to_num(pair.view.difference).any()
        else "no difference"
    )
    page.text(left + 2 * step + SIDE / 2, maps_top + SIDE + 0.1, label, size=SMALL_PT, ha="center")


def draw_tile_key(page: Page, left: float, top: float, limit: float) -> None:
    """Draw a gallery's two colour bars, 0.45 inches high."""
    page.contact_bar(left, top, limit)
    ticks = ("-d", "0", "d")
    page.colour_bar(left + 2, top, style.DIFFERENCE_COLOURS, ticks, "perturbed - reference")
    page.text(left + 3.85, top + 0.2, "Each pair: reference,\nperturbed, difference.", size=7)


def _draw_top(title: str, rows: dict[str, list[Tile]], colours: dict[str, str]) -> Page:
    # Two methods to a row, so that thirty do not make a page too tall to read.
    across = 2 if len(rows) > 20 else 1
    down, names = math.ceil(len(rows) / across), label_width(rows) + 0.55
    block = names + max(map(len, rows.values())) * TILE_WIDTH
    page = Page(max(across * block, names + 5.4), down * TILE_HEIGHT + 0.55, title)
    limit = common_limit(pair.view for tiles in rows.values() for pair in tiles)
    draw_tile_key(page, names, 0, limit)
    for k, (method, tiles) in enumerate(rows.items()):
        left, top = k // down * block + names, k % down * TILE_HEIGHT + 0.55
        page.text(left - 0.35, top + 0.27 + SIDE / 2, shorten(method), ha="right")
        page.dots(left - 0.25, top + 0.27 + SIDE / 2, colours[method])
        for rank, pair in enumerate(tiles):
            draw_tile(page, left + rank * TILE_WIDTH, top, pair, limit)
    return page


def _top_by_method(selection: Selection) -> pd.DataFrame:
    """A table with a row for each of each method's top pairs."""
    stratum = selection.stratum
    picks = [
        (row, method, rank + 1, stratum.values.at[row, method])
        for method, rows in selection.top_by_method.items()
        for rank, row in enumerate(rows)
    ]
    table = pd.DataFrame(picks, columns=["row", "method", "rank", "score"])
    return pd.concat([pair_rows(stratum, table["row"]), table], axis=1)


def top_by_method_section(results: Results) -> Section:
    """The report's gallery of the three pairs that each method scores highest."""
    figures, tables = [], []
    for selection in results.selections:
        stratum, table = selection.stratum, _top_by_method(selection)
        rows: dict[str, list[Tile]] = {}
        for pick in table.itertuples():
            heading = f"{pick.rank}. score {short_number(pick.score)}"
            if pick.kind:
                heading += f", {shorten(pick.kind, 24)}"
            if pair := tile(results, stratum, pick.row, heading):
                rows.setdefault(pick.method, []).append(pair)
        tables.append(table.drop(columns="row"))
        if rows:
            title = f"Each method's most disrupted pairs: {shorten(stratum.name)}"
            draw = partial(_draw_top, title, rows, results.colours)
            caption = f"The three highest scores of each method, {stratum.name}."
            figures.append(Plot(results.file_name("top_three", stratum), draw, tables[-1], caption))
    return Section(
        "Each method's top three",
        "What each method calls most disrupted. Ties go to the pair that the other methods rank "
        "highest." + ("" if figures else f" {NO_MAPS}"),
        figures,
        [Table("top_three", pd.concat(tables), shown=not figures)],
    )


def top_pairs_section(results: Results) -> Section:
    """The report's table of the pairs that the methods together rank highest, with pictures."""
    tables, views, findings = [], [], []
    for selection in results.selections:
        stratum = selection.stratum
        labels = stratum.labels.drop(columns=IDENTITY)
        consensus = mean_percentile(stratum).rename("mean_percentile")
        columns = (consensus, stratum.values, stratum.statistics, labels.filter(_PLACE_COLUMNS))
        tables.append(pair_rows(stratum, selection.top, *columns))
        stand_out = len(selection.top) > 3 and consensus[selection.top[2:4]].nunique() == 2
        if stratum in results.headline_strata and stand_out:
            names = [shorten(name, 60) for name in tables[-1]["id"][:3]]
            findings.append(finding(stratum, f"the most disrupted pairs are {listed(names)}."))
        views += [results.views.get(stratum.key(row)) for row in selection.top]
    small = [view.thumbnail() if view else None for view in views]
    limit = common_limit(filter(None, small))
    pictures = [as_webp(Image.fromarray(_strip(v, limit)[0])) if v else None for v in small]
    caption = (
        f"Pictures are the reference and perturbed maps, from -{limit:g} (blue) to {limit:g} "
        "(red), and their difference on its own scale. The show command draws any pair in full."
    )
    if not any(pictures):
        caption = ""
    return Section(
        "Top pairs",
        "The pairs that the methods together rank highest, by the mean of their percentiles.",
        tables=[Table("top_pairs", pd.concat(tables), caption, pictures=pictures)],
        findings=findings,
    )
