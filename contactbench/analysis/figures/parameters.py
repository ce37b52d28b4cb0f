"""How calls and tracks depend on their parameters, in one pair."""

import math
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.analysis.figures import pair as pairs
from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import short_number, shorten
from contactbench.analysis.figures.page import Page, Span
from contactbench.analysis.report.results import Results, span_of
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.statistics.tables import labelled
from contactbench.analysis.views import Detail, View

# Lengths are in inches. A page is six panels wide, and a caller's sweep takes half of that.
_SIDE, _STEP, _LEFT, _MAP_ROW, _TRACK_ROW = 1.35, 1.85, 0.65, 1.73, 1.35
_MAPS_ACROSS, _TRACKS_ACROSS = 3, 6


def _draw_heading(page: Page, left: float, top: float, detail: Detail) -> None:
    """Above a panel, write its parameters and the score that they give."""
    varied = ", ".join(f"{k.removesuffix('_bins')} {v}" for k, v in detail.varied.items())
    score = "undefined" if np.isnan(detail.score) else short_number(detail.score, 2)
    page.text(left, top - 0.03, f"{varied}\nscore {score}", size=7, va="bottom")


def _draw_label(page: Page, left: float, top: float, label: str) -> None:
    page.text(left, top + 0.08, label[:1].upper() + label[1:], size=9)


def _draw_call_sweep(
    page: Page, start: float, top: float, sweep: list[Detail], pixels: NDArray[np.uint8], span: Span
) -> None:
    """Draw a grid of the same map, each with one set of parameters' calls."""
    _draw_label(page, start, top, sweep[0].label)
    for k, detail in enumerate(sweep):
        row, column = divmod(k, _MAPS_ACROSS)
        left, y = start + column * _STEP, top + 0.5 + row * _MAP_ROW
        _draw_heading(page, left, y, detail)
        axes = "x" if k + _MAPS_ACROSS >= len(sweep) else ""
        if column == 0:
            axes += "y"
        page.map(left, y, _SIDE, pixels, span, axes)
        # Each map's calls go in its own half; boundaries step off the diagonal to get there.
        calls = detail.values.astype(float)
        if detail.shows == "boundaries":
            calls[:, [1, 2]] += span.n_bins * np.array([-0.025, 0.025])
        is_perturbed = calls[:, 0] == 1
        calls[is_perturbed] = calls[is_perturbed][:, [0, 2, 1, 3]]
        pairs.draw_calls(page, left, y, _SIDE, span.n_bins, calls, detail.shows)


def _draw_track_sweep(page: Page, top: float, sweep: list[Detail], span: Span) -> None:
    """Draw a panel with the two tracks for each set of parameters."""
    _draw_label(page, _LEFT, top, sweep[0].label)
    for k, detail in enumerate(sweep):
        row, column = divmod(k, _TRACKS_ACROSS)
        left, y = _LEFT + column * _STEP, top + 0.5 + row * _TRACK_ROW
        _draw_heading(page, left, y, detail)
        pairs.draw_tracks(page, left, y, _SIDE, detail.values)
        page.genomic_axis(left, y + pairs.TRACK_HEIGHT, _SIDE, pairs.track_axis(detail, span))


def _draw(title: str, view: View, span: Span) -> Page:
    sweeps: dict[str, list[Detail]] = {}
    for detail in view.details:
        if detail.varied:
            sweeps.setdefault(detail.method, []).append(detail)
    of_calls = [sweep for sweep in sweeps.values() if sweep[0].has_calls]
    of_tracks = [sweep for sweep in sweeps.values() if not sweep[0].has_calls]
    grid_height = math.ceil(max(map(len, of_calls), default=0) / _MAPS_ACROSS) * _MAP_ROW + 0.65
    tracks_top = math.ceil(len(of_calls) / 2) * grid_height
    track_heights = [math.ceil(len(sweep) / _TRACKS_ACROSS) * _TRACK_ROW for sweep in of_tracks]
    page = Page(_LEFT + _TRACKS_ACROSS * _STEP - 0.3, tracks_top + sum(track_heights) + 0.5, title)

    halves = np.where(np.tri(len(view.reference), dtype=bool), view.perturbed, view.reference)
    limit = style.colour_limit(halves)
    pixels = style.paint(halves, limit)
    for k, sweep in enumerate(of_calls):
        row, column = divmod(k, 2)
        left = _LEFT + column * _MAPS_ACROSS * _STEP
        _draw_call_sweep(page, left, row * grid_height, sweep, pixels, span)
    for k, sweep in enumerate(of_tracks):
        _draw_track_sweep(page, tracks_top + sum(track_heights[:k]), sweep, span)
    top = page.height - 0.42
    page.contact_bar(_LEFT, top, limit)
    page.text(_LEFT + 2, top + 0.08, "Reference above the diagonal, perturbed below. Calls:")
    page.legend(_LEFT + 5.2, top, pairs.CALL_COLOURS)
    page.text(_LEFT + 2, top + 0.3, "Windows and peaks are in bins. Tracks:")
    page.legend(_LEFT + 5.2, top + 0.22, pairs.TRACK_COLOURS)
    return page


def parameter_section(results: Results) -> Section | None:
    """The report's sweeps of each frame's most disrupted pair, or None if none was kept."""
    figures, tables = [], []
    for selection in results.selections:
        stratum = selection.stratum
        for row in selection.top[:1]:
            view = results.views.get(stratum.key(row))
            if view is None or not (swept := [each for each in view.details if each.varied]):
                continue
            pair_id = stratum.labels.at[row, "id"]
            scores = [{"method": each.method, "score": each.score, **each.varied} for each in swept]
            tables.append(labelled(pd.DataFrame(scores), stratum, id=pair_id))
            source = pd.concat(map(pairs.detail_rows, swept), ignore_index=True)
            title = f"Sensitivity to parameters: {shorten(stratum.name)}, {shorten(pair_id, 44)}"
            plot = Plot(
                results.file_name("parameters", stratum),
                partial(_draw, title, view.coarsened(200), span_of(stratum, row, view)),
                labelled(source, stratum, id=pair_id),
                f"The most disrupted pair, {stratum.name}.",
            )
            figures.append(plot)
    if not figures:
        return None
    return Section(
        "Sensitivity to parameters",
        "The methods' calls and tracks on one pair, across their parameters."
        " A score that moves with them should be read with care.",
        figures,
        [Table("parameter_sweeps", pd.concat(tables), shown=False)],
    )
