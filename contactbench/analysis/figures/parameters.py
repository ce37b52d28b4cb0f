"""How calls and tracks depend on their parameters, in one pair."""

from functools import partial

import numpy as np
import pandas as pd

from contactbench.analysis.figures import pair as pairs
from contactbench.analysis.figures import style
from contactbench.analysis.figures.style import Page, Span, shorten
from contactbench.analysis.report.results import Results, span_of
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.statistics.tables import labelled
from contactbench.analysis.views import CALL_METHODS, SWEEPS, Detail, View

_SIDE, _STEP, _LEFT = 1.35, 1.85, 0.65
_HEADINGS = {
    "tads": "Boundaries",
    "loops": "Loops",
    "insulation_corr": "Insulation",
    "directionality_corr": "Directionality",
}


def _heading(detail: Detail) -> str:
    varied = ", ".join(f"{k.removesuffix('_bins')} {v}" for k, v in detail.varied.items())
    return f"{varied}\nscore " + (
        "undefined" if np.isnan(detail.score) else style.number(detail.score, 2)
    )


def _draw(title: str, view: View, span: Span) -> Page:
    row_height, tracks_top = _SIDE + 0.38, 3 * (_SIDE + 0.38) + 0.65
    page = Page(_LEFT + 6 * _STEP - 0.3, tracks_top + 3.2, title)
    halves = np.where(np.tri(len(view.reference), dtype=bool), view.perturbed, view.reference)
    limit = style.colour_limit(halves)
    pixels = style.paint(halves, limit)
    for m, method in enumerate(SWEEPS):
        details = [each for each in view.details if each.method == method and each.varied]
        is_call = method in CALL_METHODS
        start, top = (_LEFT + 3 * m * _STEP, 0) if is_call else (_LEFT, tracks_top + (m - 2) * 1.35)
        page.text(start, top + 0.08, _HEADINGS[method], size=9)
        for k, detail in enumerate(details):
            left = start + (k % 3 if is_call else k) * _STEP
            y = top + 0.5 + is_call * (k // 3) * row_height
            page.text(left, y - 0.03, _heading(detail), size=7, va="bottom")
            if not is_call:
                pairs.draw_tracks(page, left, y, _SIDE, detail.values)
                page.genomic_axis(left, y + 0.5, _SIDE, span)
                continue
            page.map(left, y, _SIDE, pixels, span, "x" * (k >= 6) + "y" * (k % 3 == 0))
            # Each map's calls go in its own half; boundaries step off the diagonal to get there.
            calls = detail.values.astype(float)
            calls[:, 1:3] += (method == "tads") * span.n_bins * np.array([-0.025, 0.025])
            below = calls[:, 0] == 1
            calls[below, 1:3] = calls[below, 2:0:-1]
            pairs.draw_calls(page, left, y, _SIDE, span.n_bins, calls, method)
    top = page.height - 0.42
    page.contact_bar(_LEFT, top, limit)
    page.text(_LEFT + 2, top + 0.08, "Reference above the diagonal, perturbed below. Calls:")
    page.legend(_LEFT + 5.2, top, pairs.CALL_COLOURS)
    page.text(_LEFT + 2, top + 0.3, "Windows and peaks are in bins. Tracks:")
    page.legend(_LEFT + 5.2, top + 0.22, pairs.TRACK_COLOURS)
    return page


def parameter_section(results: Results) -> Section | None:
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
        "The boundary and loop callers, and the insulation and directionality tracks, on one pair "
        "across their parameters. A score that moves with them should be read with care.",
        figures,
        [Table("parameter_sweeps", pd.concat(tables), shown=False)],
    )
