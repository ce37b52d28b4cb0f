"""The paper's Table 1, strengths and weaknesses, graded from this run's measurements."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width
from contactbench.analysis.figures.matrices import draw_method_rows
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.style import SMALL_PT
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.tasks.distortions import strongest
from contactbench.analysis.tasks.evaluation import Evaluation

_ROW, _COLUMN, _HEAD = 0.2, 0.92, 0.55
_MARKS = {-2: "✗✗", -1: "✗", 0: "", 1: "✓", 2: "✓✓"}
_WORDS = {-2: "very weak", -1: "weak", 0: "middling", 1: "strong", 2: "very strong"}
_FILLS = np.array(
    [(241, 163, 84), (254, 224, 182), (247, 247, 247), (206, 227, 242), (134, 186, 221)], np.uint8
)


class Quality(NamedTuple):
    """`limits` part the five grades, from very weak to very strong. They fall if less is more."""

    name: str
    unit: str
    limits: tuple[float, float, float, float]

    def grades(self, values: pd.Series) -> pd.Series:
        return pd.Series(np.digitize(values, self.limits) - 2.0, values.index).where(values.notna())


_SEES, _IGNORES = (0.1, 0.5, 1, 10), (10, 3, 1, 0.01)
_TIMES = "times a site"
QUALITIES = {
    "detection": Quality("detects a site", "AUROC", (0.6, 0.7, 0.8, 0.9)),
    "dose_response": Quality("follows the dose", "correlation", (0.2, 0.4, 0.6, 0.8)),
    "reads": Quality("detects in sampled reads", "mean AUROC", (0.55, 0.6, 0.7, 0.8)),
    "size": Quality("sees domain size", _TIMES, _SEES),
    "substructure": Quality("sees a new boundary", _TIMES, _SEES),
    "noise": Quality("ignores noise", _TIMES, _IGNORES),
    "resolution": Quality("ignores resolution", _TIMES, _IGNORES),
    "contrast": Quality("ignores contrast", _TIMES, _IGNORES),
    "intensity": Quality("ignores intensity", _TIMES, _IGNORES),
    "cpu_ms_per_pair": Quality("is fast", "CPU ms a pair", (100, 10, 1, 0.2)),
}


def strengths(evaluation: Evaluation, curves: pd.DataFrame) -> pd.DataFrame:
    """A row for each method and quality: the measurement, its grade and the grades' limits."""
    card = evaluation.scorecard.set_index("scorer").loc[evaluation.methods]
    sampled = [each.name for each in evaluation.card_measures if each.name.startswith("reads_")]
    measured = card.join(strongest(curves, "relative").abs()).assign(
        detection=card[f"detection_{evaluation.frames[0]}"], reads=card[sampled].mean(axis=1)
    )
    measured = measured.reindex(columns=list(QUALITIES))
    tables = [
        pd.DataFrame(
            {"method": card.index, "family": card["family"], "quality": quality.name}
            | {"value": measured[key], "unit": quality.unit, "grade": quality.grades(measured[key])}
            | {"limits": ", ".join(f"{limit:g}" for limit in quality.limits)}
        )
        for key, quality in QUALITIES.items()
    ]
    table = pd.concat(tables, ignore_index=True)
    return table.assign(verdict=table["grade"].map(_WORDS).fillna("not measured"))


def _number(value: float) -> str:
    return "<0.01" if abs(value) < 0.005 else f"{value:,.0f}" if value >= 10 else f"{value:.2f}"


def _draw(table: pd.DataFrame, colours: dict[str, str]) -> Page:
    methods = list(table["method"].unique())
    left, bottom = label_width(methods) + 0.35, _HEAD + _ROW * len(methods)
    page = Page(left + _COLUMN * len(QUALITIES) + 0.2, bottom + 0.1, "Strengths and weaknesses")
    draw_method_rows(page, left, _HEAD, _ROW, methods, colours)
    for k, quality in enumerate(QUALITIES.values()):
        words, x = quality.name.split(), left + _COLUMN * (k + 0.5)
        half = len(words) // 2
        page.text(
            x, 0.16, f"{' '.join(words[:half])}\n{' '.join(words[half:])}", ha="center", size=7.5
        )
        page.text(x, 0.43, quality.unit, ha="center", size=SMALL_PT, color=style.GREY)
    values, grades = (
        table[name].to_numpy().reshape(len(QUALITIES), -1).T for name in ("value", "grade")
    )
    pixels = _FILLS[np.nan_to_num(grades).astype(int) + 2].repeat(12, axis=0).repeat(48, axis=1)
    pixels[::12] = pixels[:, ::48] = 255
    page.image(left, _HEAD, _COLUMN * len(QUALITIES), _ROW * len(methods), pixels)
    for (row, column), value in np.ndenumerate(values):
        mark = _MARKS.get(grades[row, column], "")
        text = "not measured" if np.isnan(value) else f"{mark} {_number(value)}".strip()
        x, y = left + _COLUMN * (column + 0.5), _HEAD + _ROW * (row + 0.55)
        page.text(x, y, text, ha="center", size=7)
    return page


def strengths_section(
    evaluation: Evaluation, curves: pd.DataFrame, colours: dict[str, str]
) -> Section:
    table = strengths(evaluation, curves)
    caption = (
        "Ticks are strengths and crosses weaknesses, two for a marked one. Times a site: the score "
        "of the full distortion, over the mean score of the strong sites' edits, with their top "
        "tenth capped."
    )
    return Section(
        "Strengths and weaknesses",
        "Every mark comes from a measurement of this run, graded by fixed limits that the table "
        "lists. Ignoring contrast or intensity is a strength only where they are artefacts.",
        [Plot("strengths", partial(_draw, table, colours), table, caption)],
        [Table("strengths", table, shown=False)],
    )
