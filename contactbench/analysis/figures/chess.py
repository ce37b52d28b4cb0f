"""CHESS's similarity against its signal-to-noise ratio, and against the background."""

from functools import partial

import pandas as pd

from contactbench.analysis.figures.labels import shorten
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.scatter import draw_points, spans_decades
from contactbench.analysis.report.results import Results, count, pair_rows
from contactbench.analysis.report.sections import Plot, Section

SCORE = "chess_ssim"
_AGAINST = {
    "chess_sn": "signal-to-noise ratio (SN)",
    "chess_z_bg": "z against the background",
    "chess_p_bg": "p against the background",
}
_SIDE, _STEP = 2.3, 3.3


def _draw(
    rows: list[tuple[str, pd.DataFrame]], against: list[str], colours: dict[str, str]
) -> Page:
    page = Page(len(against) * _STEP + 0.3, len(rows) * (_SIDE + 0.8) + 0.25, "CHESS")
    for r, (name, table) in enumerate(rows):
        for k, column in enumerate(against):
            left, top = 1.05 + k * _STEP, 0.25 + r * (_SIDE + 0.8)
            ax = page.axes(left, top, _SIDE, _SIDE)
            # Predicted pairs crowd against 1, so the axis is that of 1 - ssim, turned over.
            x, y = table[column], 1 - table["ssim"]
            log = ["y"] if spans_decades(y) else []
            if column == "chess_sn" and spans_decades(x):
                log.append("x")
            points = draw_points(ax, x, y, table["kind"], colours, log)
            ax.invert_yaxis()
            ax.yaxis.set_major_formatter(lambda distance, _: f"{1 - distance:.14g}")
            ax.set(xlabel=_AGAINST[column], ylabel="ssim")
            page.text(left, top - 0.13, f"{name}, {count(len(points), 'pair')}")
    page.legend(1.05, page.height - 0.3, colours)
    return page


def chess_section(results: Results) -> Section | None:
    """The section on CHESS, or None unless the run has its score and a statistic."""
    scores = results.scores
    statistics = scores.statistics.filter(list(_AGAINST)).dropna(axis=1, how="all")
    if SCORE not in scores.methods or not len(statistics.columns):
        return None
    table = statistics.assign(ssim=1 - scores.values[SCORE])
    rows = [
        (shorten(s.name, 24), table.loc[s.values.index].assign(kind=results.drawn_kind(s)))
        for s in results.strata
    ]
    plot = Plot(
        "chess",
        partial(_draw, rows, list(statistics.columns), results.kind_colours),
        pair_rows(scores, table.index, table),
        "A point for each pair. Low ssim with high SN is a change that noise does not explain; on "
        "predicted maps, which have no noise, SN is huge and says little.",
    )
    return Section(
        "CHESS",
        "The background is the reference map against the perturbed maps of other windows. A small "
        "p means that a pair is more alike than chance: it is never evidence of disruption.",
        [plot],
    )
