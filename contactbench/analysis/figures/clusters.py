"""The clustered heatmap of normalised scores, with a typical pair from each cluster."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array

from contactbench.analysis.figures import galleries, style
from contactbench.analysis.figures.galleries import TILE_HEIGHT, TILE_WIDTH, Tile
from contactbench.analysis.figures.labels import label_width, shorten
from contactbench.analysis.figures.matrices import Scale, draw_method_rows, method_order
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.style import SMALL_PT
from contactbench.analysis.report.results import Results, count, pair_rows
from contactbench.analysis.report.sections import Plot, Section
from contactbench.analysis.selection import Selection

_ROW, _NARROWEST, _GAP = 0.16, 0.4, 0.06


def _draw(
    title: str,
    profiles: pd.DataFrame,
    pairs: pd.DataFrame,
    tiles: list[Tile],
    label: str,
    colours: dict[str, str],
    kind_colours: dict[str, str],
) -> Page:
    """Draw the clustered heatmap of one frame.

    `pairs` holds each pair's `cluster` and `kind`, in the order in which they are drawn.
    """
    names, height = label_width(colours) + 0.35, _ROW * len(colours)
    gallery_top = height + 1.25
    gallery = math.ceil(len(tiles) / 3) * TILE_HEIGHT + 0.45 if tiles else 0
    page = Page(names + 3 * TILE_WIDTH, gallery_top + gallery, title)
    highest = float(np.nan_to_num(profiles.stack().quantile(0.995)))
    scale = Scale(style.AMOUNT_COLOURS, 0, max(2, 2 * np.ceil(highest / 2)), label)
    draw_method_rows(page, names, 0.5, _ROW, list(profiles.columns), colours)
    page.text(names - 0.17, 0.38, "kind", ha="right")
    clusters = list(pairs.groupby("cluster"))
    # A cluster of a few outliers among thousands of pairs would otherwise be too thin to see.
    shared_width = 3 * TILE_WIDTH - 0.2 - len(clusters) * (_NARROWEST + _GAP)
    left = names
    for number, members in clusters:
        width = _NARROWEST + shared_width * len(members) / len(pairs)
        n_px = int(width * style.DPI)
        drawn = members.iloc[np.arange(n_px) * len(members) // n_px]
        key = to_rgba_array(list(drawn["kind"].map(kind_colours)))[None, :, :3]
        page.image(left, 0.3, width, _ROW, (255 * key).astype(np.uint8))
        pixels = scale.paint(profiles.loc[drawn.index].to_numpy().T).repeat(8, axis=0)
        page.image(left, 0.5, width, height, pixels)
        page.text(left + width / 2, 0.06, str(number), ha="center")
        page.text(left + width / 2, 0.2, f"{len(members):,}", size=SMALL_PT, ha="center")
        left += width + _GAP
    page.text(names - 0.17, 0.06, "cluster", ha="right")
    page.text(names - 0.17, 0.2, "pairs", size=SMALL_PT, ha="right")
    ticks = [f"{2**power - 1:,.0f}" for power in (0, scale.high / 2, scale.high)]
    page.colour_bar(names, height + 0.62, scale.colours, ticks, label)
    page.legend(names + 2.2, height + 0.68, kind_colours)
    limit = galleries.common_limit(pair.view for pair in tiles)
    for k, pair in enumerate(tiles):
        left, top = names + k % 3 * TILE_WIDTH, gallery_top + k // 3 * TILE_HEIGHT
        galleries.draw_tile(page, left, top, pair, limit)
    if tiles:
        galleries.draw_tile_key(page, names, page.height - 0.42, limit)
    return page


def _plot(results: Results, selection: Selection) -> Plot:
    stratum, clusters = selection.stratum, selection.clusters
    profiles = clusters.profiles[method_order(results, stratum)[0]]
    columns = {"cluster": clusters.of_pair, "kind": results.drawn_kind(stratum)}
    pairs = pd.DataFrame(columns | {"mean": profiles.mean(axis=1)})
    pairs = pairs.sort_values(["cluster", "kind", "mean"], ascending=[True, True, False])
    tiles = [
        galleries.tile(results, stratum, row, f"typical of {name}")
        for name, row in clusters.typical.items()
    ]
    label = "score / mean of " + ("random deletions" if clusters.by_deletions else "all pairs")
    title = f"Clusters of scores: {shorten(stratum.name)}, {count(len(stratum), 'pair')}"
    drawn = (profiles, pairs, list(filter(None, tiles)), label)
    is_typical = pd.Series(pairs.index.isin(clusters.typical.values()), pairs.index, name="typical")
    return Plot(
        results.file_name("score_clusters", stratum),
        partial(_draw, title, *drawn, results.colours, results.kind_colours),
        pair_rows(stratum, pairs.index, clusters.of_pair, is_typical, profiles.round(4)),
        f"A column for each pair, {stratum.name}. Colour is log2(1 + {label}), and grey where that "
        "is undefined. Small clusters are widened."
        + (" Below, the pair nearest to each cluster's centre." if any(tiles) else ""),
    )


def cluster_section(results: Results) -> Section:
    """The section with a clustered heatmap for each frame."""
    return Section(
        "Clusters of pairs",
        "Pairs grouped by which methods respond to them.",
        [_plot(results, selection) for selection in results.selections],
    )
