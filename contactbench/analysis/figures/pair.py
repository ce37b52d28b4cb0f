"""One pair in full: its maps, the tracks and calls that methods compare, and its scores."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.analysis.figures import style
from contactbench.analysis.figures.galleries import common_limit
from contactbench.analysis.figures.matrices import draw_method_rows
from contactbench.analysis.figures.style import SMALL_PT, Page, Span, shorten
from contactbench.analysis.report.results import Results, span_of
from contactbench.analysis.report.sections import Plot, Section
from contactbench.analysis.scores import ScoreTable
from contactbench.analysis.views import CALL_METHODS, Detail, View

CALL_COLOURS = {"in both maps": "#000000", "lost": "#e69f00", "gained": "#009e73"}
TRACK_COLOURS = {"reference": style.REFERENCE_COLOUR, "perturbed": style.PERTURBED_COLOUR}
_TRACK_NAMES = {
    "insulation_corr": "insulation",
    "directionality_corr": "directionality",
    "dixon_corr": "Dixon's directionality index",
    "eigenvector_corr": "eigenvector",
    "triangle_corr": "triangles an eighth of the map wide",
    "decay_corr": "contact decay",
}
_SIDE, _STEP, _LEFT, _TRACK, _SCORE_ROW = 2.2, 2.75, 0.65, 0.5, 0.15


@dataclass(frozen=True, eq=False)
class Shown:
    """`scores` has each method's `score` and its `percentile` within the frame."""

    heading: str
    key: tuple[str, str, str]
    view: View
    span: Span
    scores: pd.DataFrame


def shown(stratum: ScoreTable, row: Any, view: View, heading: str) -> Shown:
    pair = stratum.labels.loc[row]
    scores = {"score": stratum.values.loc[row], "percentile": stratum.percentiles.loc[row]}
    about = ", ".join(shorten(text, 44) for text in (pair["id"], pair["kind"]) if text)
    span = span_of(stratum, row, view)
    return Shown(f"{heading}: {about}", stratum.key(row), view, span, pd.DataFrame(scores))


def draw_tracks(page: Page, left: float, top: float, width: float, tracks: NDArray[Any]) -> None:
    """The two maps' tracks on one scale, 0.5 inches high, with its ends written to the left."""
    page.rule((left, top), (left, top + _TRACK), (left + width, top + _TRACK))
    finite = np.isfinite(tracks)
    if not finite.any():
        page.text(left + 0.1, top + _TRACK / 2, "no values", size=SMALL_PT, color=style.GREY)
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
        page.canvas.plot(xs, top + (_TRACK - 0.03) * (1 - share), color=colour, linewidth=line)
    for y, value in ((top + 0.03, high), (top + _TRACK - 0.05, low)):
        page.text(left - 0.03, y, style.number(value, 2), size=SMALL_PT, ha="right")


def draw_calls(
    page: Page, left: float, top: float, side: float, n_bins: int, calls: NDArray[Any], method: str
) -> None:
    """Rows of `Detail.values`: boundaries as diamonds, loops as circles."""
    if not len(calls):
        return
    which, rows, columns, changed = calls.T
    page.canvas.scatter(
        left + side * (columns + 0.5) / n_bins,
        top + side * (rows + 0.5) / n_bins,
        s=side * (6 if method == "tads" else 14 if len(calls) < 100 else 4),
        marker="D" if method == "tads" else "o",
        facecolors="white" if method == "tads" else "none",
        edgecolors=np.array(list(CALL_COLOURS.values()))[(changed * (1 + which)).astype(int)],
        linewidths=np.where(changed, 1.3, 0.7).tolist(),
    )


def _draw_pair(page: Page, top: float, pair: Shown, limit: float, colours: dict[str, str]) -> None:
    view, span = pair.view, pair.span
    page.text(_LEFT, top + 0.08, pair.heading, size=9)
    change, maps_top = style.colour_limit(view.difference), top + 0.4
    pictures = {
        "reference": style.paint(view.reference, limit),
        "perturbed": style.paint(view.perturbed, limit),
        f"difference, d = {style.number(change)}": style.paint(
            view.difference, change, style.DIFFERENCE_COLOURS
        ),
    }
    details = [detail for detail in view.details if not detail.varied]
    for k, (name, pixels) in enumerate(pictures.items()):
        left = _LEFT + k * _STEP
        page.text(left, maps_top - 0.1, name)
        page.map(left, maps_top, _SIDE, pixels, span, "x" if k else "xy")
        for detail in (each for each in details if each.method in CALL_METHODS):
            calls = detail.values[detail.values[:, 0] == k]
            draw_calls(page, left, maps_top, _SIDE, span.n_bins, calls, detail.method)
    for k, detail in enumerate(each for each in details if each.method in _TRACK_NAMES):
        left, y = _LEFT + k % 3 * _STEP, maps_top + _SIDE + 0.5 + k // 3 * (_TRACK + 0.22)
        page.text(left, y - 0.08, _TRACK_NAMES[detail.method], size=7)
        draw_tracks(page, left, y, _SIDE, detail.values)
        if detail.method == "decay_corr":
            distances = Span(span.n_bins, "distance", 0, span.bin_bp)
            page.genomic_axis(left, y + _TRACK, _SIDE, distances)
        elif k >= 3:
            page.genomic_axis(left, y + _TRACK, _SIDE, span)
    if pair.scores.empty:
        return
    bars = page.width - 1.55
    draw_method_rows(page, bars, maps_top, _SCORE_ROW, list(pair.scores.index), colours, 7)
    page.text(bars, maps_top - 0.1, "rank in run", size=7)
    page.text(bars + 0.85, maps_top - 0.1, "score", size=7)
    page.frame(bars, maps_top, 0.8, _SCORE_ROW * len(pair.scores))
    ys = maps_top + _SCORE_ROW * (np.arange(len(pair.scores)) + 0.5)
    ends = bars + 0.008 * pair.scores["percentile"].fillna(0)
    page.canvas.hlines(ys, bars, ends, [colours[m] for m in pair.scores.index], linewidth=7)
    for y, score in zip(ys, pair.scores["score"], strict=True):
        page.text(bars + 0.85, y, "missing" if np.isnan(score) else style.number(score), size=7)


def _draw(title: str, pairs: list[Shown], colours: dict[str, str]) -> Page:
    tracks = 1.75 * any(pair.view.details for pair in pairs)
    height = max(_SIDE + 0.8 + tracks, _SCORE_ROW * len(colours) + 0.6)
    width = _LEFT + 3 * _STEP + (style.label_width(colours, 7) + 1.4 if colours else 0)
    page = Page(width, len(pairs) * height + 0.5, title)
    limit = common_limit(pair.view for pair in pairs)
    for k, pair in enumerate(pairs):
        _draw_pair(page, k * height, pair, limit, colours)
    top = page.height - 0.45
    page.contact_bar(_LEFT, top, limit)
    ticks = ("-d", "0", "d")
    page.colour_bar(_LEFT + 2, top, style.DIFFERENCE_COLOURS, ticks, "perturbed - reference")
    if tracks:
        page.text(_LEFT + 3.9, top + 0.08, "◇ boundary, ○ loop:")
        page.legend(_LEFT + 5.2, top, CALL_COLOURS)
        page.text(_LEFT + 3.9, top + 0.3, "tracks:")
        page.legend(_LEFT + 5.2, top + 0.22, TRACK_COLOURS)
    return page


def detail_rows(detail: Detail) -> pd.DataFrame:
    """A method's tracks or calls as a table. Bins are those of the map that the method used."""
    if detail.method in CALL_METHODS:
        which, rows, columns, changed = detail.values.T
        table = {
            "map": np.array(list(TRACK_COLOURS))[which],
            "bin": pd.array(rows, "Int64"),
            "other_bin": pd.array(columns, "Int64"),
            "call": np.array(["shared", "lost", "gained"])[changed * (1 + which)],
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
    name: str, title: str, pairs: list[Shown], colours: dict[str, str], caption: str = ""
) -> Plot:
    tables = []
    for pair in pairs:
        parts = [pair.scores.rename_axis("method").reset_index()]
        parts += [detail_rows(detail) for detail in pair.view.details if not detail.varied]
        table = pd.concat(parts, ignore_index=True)
        key = dict(zip(("id", "frame", "cell_type"), pair.key, strict=True))
        tables.append(pd.concat([pd.DataFrame(key, table.index), table], axis=1))
    return Plot(name, partial(_draw, title, pairs, colours), pd.concat(tables), caption)


def example_section(results: Results) -> Section | None:
    figures = []
    for selection in results.selections:
        stratum = selection.stratum
        pairs = [
            shown(stratum, row, view, name.capitalize() if len(stratum) > 1 else "The only pair")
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
