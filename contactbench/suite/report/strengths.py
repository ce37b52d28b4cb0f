"""The paper's Table 1: what each method sees and ignores, graded by ranks alone."""

from functools import partial

import numpy as np
import pandas as pd

from contactbench.analysis.figures.labels import label_width
from contactbench.analysis.figures.matrices import draw_method_rows
from contactbench.analysis.figures.page import Page
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.suite.report.responses import Responses

_ROW, _COLUMN, _HEAD = 0.2, 0.92, 0.4
_MARKS = {-2: "✗✗", -1: "✗", 0: "", 1: "✓", 2: "✓✓"}
_WORDS = {-2: "very weak", -1: "weak", 0: "middling", 1: "strong", 2: "very strong"}
_FILLS = np.array(
    [(241, 163, 84), (254, 224, 182), (247, 247, 247), (206, 227, 242), (134, 186, 221)], np.uint8
)
# Each quality's distortion, and the shares that part its five grades, weakest first.
_SEES, _IGNORES = (0.2, 0.4, 0.6, 0.8), (0.8, 0.6, 0.4, 0.2)
QUALITIES = {
    "sees domain size": ("size", _SEES),
    "sees a new boundary": ("substructure", _SEES),
    "ignores noise": ("noise", _IGNORES),
    "ignores resolution": ("resolution", _IGNORES),
    "ignores contrast": ("contrast", _IGNORES),
    "ignores intensity": ("intensity", _IGNORES),
}


def _share_outscored(distorted: pd.Series, sites: pd.Series) -> float:
    """The share of the comparisons that a distorted map wins; NaN if either has no scores."""
    wins = np.greater.outer(distorted.dropna().to_numpy(), sites.dropna().to_numpy())
    return float(wins.mean()) if wins.size else np.nan


def strengths(responses: Responses) -> pd.DataFrame:
    """A row for each quality and method, with its grade from -2 to 2.

    `value` is the share of the strong sites' edits that the distortion outscores, averaged over its
    steps. It is the same for any two methods that put pairs in the same order.
    """
    steps, rows = responses.steps, []
    for quality, (distortion, limits) in QUALITIES.items():
        distorted = responses.values[(steps["step"] > 0) & (steps["distortion"] == distortion)]
        for method in distorted:
            share = _share_outscored(distorted[method], responses.sites[method])
            grade = np.nan if np.isnan(share) else np.digitize(share, limits) - 2.0
            rows.append([method, quality, share, grade, ", ".join(map(str, limits))])
    table = pd.DataFrame(rows, columns=["method", "quality", "value", "grade", "limits"])
    return table.assign(verdict=table["grade"].map(_WORDS).fillna("not measured"))


def _draw(table: pd.DataFrame, colours: dict[str, str]) -> Page:
    methods = list(table["method"].unique())
    left, bottom = label_width(methods) + 0.35, _HEAD + _ROW * len(methods)
    page = Page(left + _COLUMN * len(QUALITIES) + 0.2, bottom + 0.3, "Strengths and weaknesses")
    draw_method_rows(page, left, _HEAD, _ROW, methods, colours)
    for k, quality in enumerate(QUALITIES):
        words, x = quality.split(), left + _COLUMN * (k + 0.5)
        half = len(words) // 2
        page.text(
            x, 0.16, f"{' '.join(words[:half])}\n{' '.join(words[half:])}", ha="center", size=7.5
        )
    values, grades = (
        table[name].to_numpy().reshape(len(QUALITIES), -1).T for name in ("value", "grade")
    )
    pixels = _FILLS[np.nan_to_num(grades).astype(int) + 2].repeat(12, axis=0).repeat(48, axis=1)
    pixels[::12] = pixels[:, ::48] = 255
    page.image(left, _HEAD, _COLUMN * len(QUALITIES), _ROW * len(methods), pixels)
    for (row, column), value in np.ndenumerate(values):
        mark = _MARKS.get(grades[row, column], "")
        text = "not measured" if np.isnan(value) else f"{mark} {value:.0%}".strip()
        x, y = left + _COLUMN * (column + 0.5), _HEAD + _ROW * (row + 0.55)
        page.text(x, y, text, ha="center", size=7)
    page.text(left, bottom + 0.17, "Share of strong sites that the distortion outscores", size=7)
    return page


def strengths_section(responses: Responses, colours: dict[str, str]) -> Section:
    """The grades of the methods in `colours`."""
    table = strengths(responses)
    table = table[table["method"].isin(colours)]
    caption = (
        "The share of strong CTCF sites' edits that a distortion outscores, averaged over its "
        "steps. Ticks are strengths and crosses weaknesses, two for a marked one."
    )
    return Section(
        "Strengths and weaknesses",
        "Grades use only the order in which a scorer puts pairs, with fixed limits that the table "
        "lists. Ignoring contrast or intensity is a strength only where they are artefacts.",
        [Plot("strengths", partial(_draw, table, colours), table, caption)],
        [Table("strengths", table, shown=False)],
    )
