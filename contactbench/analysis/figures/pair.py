"""One pair in full: its maps, the tracks and calls that methods compare, and its scores."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.analysis.figures import style
from contactbench.analysis.figures.galleries import common_limit
from contactbench.analysis.figures.labels import label_width, short_number, shorten
from contactbench.analysis.figures.matrices import draw_method_rows
from contactbench.analysis.figures.page import Page, Span
from contactbench.analysis.figures.style import SMALL_PT
from contactbench.analysis.report.results import Results, span_of
from contactbench.analysis.report.sections import Plot, Section
from contactbench.analysis.scores import ScoreTable
from contactbench.analysis.views import CALL_CHANGES, Detail, View, call_changes
from contactbench.maps import Map

CALL_COLOURS = {"in both maps": "#000000", "lost": "#e69f00", "gained": "#009e73"}
TRACK_COLOURS = {"reference": style.REFERENCE_COLOUR, "perturbed": style.PERTURBED_COLOUR}
# Lengths are in inches.
TRACK_HEIGHT = 0.5
_SIDE, _STEP, _LEFT, _TRACK_ROW, _SCORE_ROW = 2.2, 2.75, 0.65, 0.72, 0.15
_TRACKS_ACROSS = 3


@dataclass(frozen=True, eq=False)
class ShownPair:
    """A pair to draw. `scores` has each method's `score`, and its `percentile` in `ranked_in`.

    `true_change` is what was done to the perturbed map, free of noise, if that is known.
    """

    heading: str
    key: tuple[str, str, str]
    view: View
    span: Span
    scores: pd.DataFrame
    ranked_in: str = "run"
    true_change: Map | None = None


def shown_pair(stratum: ScoreTable, row: Any, view: View, heading: str) -> ShownPair:
    """Gather what the figure says of one row of a frame's scores."""
    pair = stratum.labels.loc[row]
    scores = {"score": stratum.values.loc[row], "percentile": stratum.percentiles.loc[row]}
    about = ", ".join(shorten(text, 44) for text in (pair["id"], pair["kind"]) if text)
    span = span_of(stratum, row, view)
    return ShownPair(f"{heading}: {about}", stratum.key(row), view, span, pd.DataFrame(scores))


def draw_tracks(page: Page, left: float, top: float, width: float, tracks: NDArray[Any]) -> None:
    """Draw two tracks, of shape (2, length), on one scale whose ends are written to the left."""
    page.rule((left, top), (left, top + TRACK_HEIGHT), (left + width, top + TRACK_HEIGHT))
    finite = np.isfinite(tracks)
    if not finite.any():
        page.text(left + 0.1, top + TRACK_HEIGHT / 2, "no values", size=SMALL_PT, color=style.GREY)
        return
    low, high = tracks[finite].min(), tracks[finite].max()
    # Directionality divides by a sum that can pass through 0, and one spike would flatten the rest.
    inner_low, inner_high = np.percentile(tracks[finite], [4, 96])
    if 0 < 4 * (inner_high - inner_low) < high - low:
        low, high = inner_low, inner_high
        page.text(left + width, top - 0.07, "clipped", size=SMALL_PT, color=style.GREY, ha="right")
    shares = np.where(finite, tracks.clip(low, high) - low, np.nan) / (high - low or 1)
    xs = left + width * (np.arange(tracks.shape[1]) + 0.5) / tracks.shape[1]
    for share, colour, line in zip(shares, TRACK_COLOURS.values(), (1.7, 0.8), strict=True):
        page.canvas.plot(
            xs, top + (TRACK_HEIGHT - 0.03) * (1 - share), color=colour, linewidth=line
        )
    for y, value in ((top + 0.03, high), (top + TRACK_HEIGHT - 0.05, low)):
        page.text(left - 0.03, y, short_number(value, 2), size=SMALL_PT, ha="right")


def draw_calls(
    page: Page, left: float, top: float, side: float, n_bins: int, calls: NDArray[Any], shows: str
) -> None:
    """Draw rows of `Detail.values` over a map: boundaries as diamonds, loops as circles."""
    if not len(calls):
        return
    _, rows, columns, is_unmatched = calls.T
    if shows == "boundaries":
        marker, fill, size = "D", "white", 6
    else:
        marker, fill, size = "o", "none", 14 if len(calls) < 100 else 4
    page.canvas.scatter(
        left + side * (columns + 0.5) / n_bins,
        top + side * (rows + 0.5) / n_bins,
        s=side * size,
        marker=marker,
        facecolors=fill,
        edgecolors=np.array(list(CALL_COLOURS.values()))[call_changes(calls)].tolist(),
        linewidths=np.where(is_unmatched, 1.3, 0.7).tolist(),
    )


def track_axis(detail: Detail, span: Span) -> Span:
    """What a track runs along: the map's span of the genome, or distances from 0."""
    if detail.shows == "track by distance":
        return Span(span.n_bins, "distance", 0, span.bin_bp)
    return span


def _tracks(view: View) -> list[Detail]:
    return [detail for detail in view.details if not detail.varied and not detail.has_calls]


def _draw_pair(
    page: Page, top: float, pair: ShownPair, limit: float, colours: dict[str, str]
) -> None:
    """Draw one pair's maps with their calls, its tracks below and its scores beside them."""
    view, span = pair.view, pair.span
    page.text(_LEFT, top + 0.08, pair.heading, size=9)
    change, maps_top = style.colour_limit(view.difference), top + 0.4
    pictures = {
        "reference": style.paint(view.reference, limit),
        "perturbed": style.paint(view.perturbed, limit),
        f"difference, d = {short_number(change)}": style.paint(
            view.difference, change, style.DIFFERENCE_COLOURS
        ),
    }
    if pair.true_change is not None:
        size = style.colour_limit(pair.true_change)
        has_change = np.nan_to_num(pair.true_change).any()
        name = f"true change, d = {short_number(size)}" if has_change else "true change: none"
        pictures[name] = style.paint(pair.true_change, size, style.DIFFERENCE_COLOURS)
    callers = [detail for detail in view.details if detail.has_calls and not detail.varied]
    for k, (name, pixels) in enumerate(pictures.items()):
        left = _LEFT + k * _STEP
        page.text(left, maps_top - 0.1, name)
        page.map(left, maps_top, _SIDE, pixels, span, "x" if k else "xy")
        for detail in callers:
            calls = detail.values[detail.values[:, 0] == k]
            draw_calls(page, left, maps_top, _SIDE, span.n_bins, calls, detail.shows)
    tracks = _tracks(view)
    for k, detail in enumerate(tracks):
        row, column = divmod(k, _TRACKS_ACROSS)
        left, y = _LEFT + column * _STEP, maps_top + _SIDE + 0.5 + row * _TRACK_ROW
        page.text(left, y - 0.08, detail.label, size=7)
        draw_tracks(page, left, y, _SIDE, detail.values)
        is_lowest = k + _TRACKS_ACROSS >= len(tracks)
        if is_lowest or detail.shows == "track by distance":
            page.genomic_axis(left, y + TRACK_HEIGHT, _SIDE, track_axis(detail, span))
    if not pair.scores.empty:
        _draw_scores(page, maps_top, pair, colours)


def _draw_scores(page: Page, top: float, pair: ShownPair, colours: dict[str, str]) -> None:
    """At the right of the page, each method's score, and a bar as long as its percentile."""
    scores, bars = pair.scores, page.width - 1.55
    draw_method_rows(page, bars, top, _SCORE_ROW, list(scores.index), colours, 7)
    page.text(bars, top - 0.1, f"rank in {pair.ranked_in}", size=7)
    page.text(bars + 0.85, top - 0.1, "score", size=7)
    page.frame(bars, top, 0.8, _SCORE_ROW * len(scores))
    ys = top + _SCORE_ROW * (np.arange(len(scores)) + 0.5)
    ends = bars + 0.008 * scores["percentile"].fillna(0)
    page.canvas.hlines(ys, bars, ends, [colours[m] for m in scores.index], linewidth=7)
    for y, score in zip(ys, scores["score"], strict=True):
        page.text(bars + 0.85, y, "missing" if np.isnan(score) else short_number(score), size=7)


def _draw(title: str, pairs: list[ShownPair], colours: dict[str, str]) -> Page:
    track_rows = math.ceil(max(len(_tracks(pair.view)) for pair in pairs) / _TRACKS_ACROSS)
    tracks_height = 0.31 + track_rows * _TRACK_ROW if track_rows else 0
    height = max(_SIDE + 0.8 + tracks_height, _SCORE_ROW * len(colours) + 0.6)
    n_maps = 3 if all(pair.true_change is None for pair in pairs) else 4
    width = _LEFT + n_maps * _STEP + (label_width(colours, 7) + 1.4 if colours else 0)
    page = Page(width, len(pairs) * height + 0.5, title)
    limit = common_limit(pair.view for pair in pairs)
    for k, pair in enumerate(pairs):
        _draw_pair(page, k * height, pair, limit, colours)
    top = page.height - 0.45
    page.contact_bar(_LEFT, top, limit)
    ticks = ("-d", "0", "d")
    page.colour_bar(_LEFT + 2, top, style.DIFFERENCE_COLOURS, ticks, "perturbed - reference")
    if any(pair.view.details for pair in pairs):
        page.text(_LEFT + 3.9, top + 0.08, "◇ boundary, ○ loop:")
        page.legend(_LEFT + 5.2, top, CALL_COLOURS)
        page.text(_LEFT + 3.9, top + 0.3, "tracks:")
        page.legend(_LEFT + 5.2, top + 0.22, TRACK_COLOURS)
    return page


def detail_rows(detail: Detail) -> pd.DataFrame:
    """A method's tracks or calls as a table. Bins are those of the map that the method used."""
    if detail.has_calls:
        map_numbers, rows, columns, _ = detail.values.T
        table = {
            "map": np.array(list(TRACK_COLOURS))[map_numbers],
            "bin": pd.array(rows, "Int64"),
            "other_bin": pd.array(columns, "Int64"),
            "call": np.array(CALL_CHANGES)[call_changes(detail.values)],
        }
    else:
        length = detail.values.shape[1]
        table = {
            "map": np.repeat(list(TRACK_COLOURS), length),
            "bin": pd.array(np.tile(np.arange(length), 2), "Int64"),
            "value": detail.values.ravel(),
        }
    return pd.DataFrame({"method": detail.method, **detail.varied, **table})


def pair_plot(
    name: str, title: str, pairs: list[ShownPair], colours: dict[str, str], caption: str = ""
) -> Plot:
    """A figure of these pairs, one below another, with their scores, tracks and calls as source."""
    tables = []
    for pair in pairs:
        parts = [pair.scores.rename_axis("method").reset_index()]
        parts += [detail_rows(detail) for detail in pair.view.details if not detail.varied]
        table = pd.concat(parts, ignore_index=True)
        key = dict(zip(("id", "frame", "cell_type"), pair.key, strict=True))
        tables.append(pd.concat([pd.DataFrame(key, table.index), table], axis=1))
    return Plot(name, partial(_draw, title, pairs, colours), pd.concat(tables), caption)


def example_section(results: Results) -> Section | None:
    """The report's examples of large, small and minimal changes, or None if no maps were kept."""
    figures = []
    for selection in results.selections:
        stratum = selection.stratum
        pairs = [
            shown_pair(
                stratum, row, view, name.capitalize() if len(stratum) > 1 else "The only pair"
            )
            for name, row in selection.examples.items()
            if (view := results.views.get(stratum.key(row)))
        ]
        if pairs:
            title = f"What the methods see: {shorten(stratum.name)}"
            caption = f"The highest pair, the 80th percentile and the lowest, {stratum.name}."
            name = results.file_name("examples", stratum)
            figures.append(pair_plot(name, title, pairs, results.colours, caption))
    caption = (
        "Pairs with a large, a small and a minimal change, by the methods' mean percentile, with "
        "the tracks, boundaries and loops that the scores compare. Each difference has its own "
        "scale."
    )
    return Section("Tracks, boundaries and loops", caption, figures) if figures else None
