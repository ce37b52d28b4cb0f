"""The section that opens a report: the leaderboard, and each plug-in's verdict."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from contactbench.analysis.figures import style
from contactbench.analysis.figures.page import Page
from contactbench.analysis.report.results import listed, with_interval
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.suite.catalogue import FAMILIES
from contactbench.suite.report import rows
from contactbench.suite.report.broken_tasks import control_findings
from contactbench.suite.table import Identity
from contactbench.suite.verdict import BLIND, TOLD, WANTED_AUROC, Verdict

_HEAD, _AXIS, _NUMBERS, _FAMILY = 0.4, 2.0, 1.4, 0.66
_INKS = {
    "plug-in": "#d55e00",
    "best published": "#0072b2",
    "published": style.INK,
    "control": "#999999",
}


def _draw_overall(page: Page, left: float, board: pd.DataFrame, middles: pd.Series) -> None:
    """Each entry's overall skill as a dot on its interval, and then in figures."""
    lowest = min(board[["overall", "overall_low"]].min().min(), 0) - 0.03
    along = partial(np.interp, xp=(lowest, 1), fp=(left, left + _AXIS))
    bottom = middles.max() + rows.ROW_INCHES / 2
    page.text(left + (_AXIS + _NUMBERS) / 2, 0.25, "overall, with its 95% interval", ha="center")
    page.rule((along(0), _HEAD), (along(0), bottom))
    page.rule((left, bottom), (left + _AXIS, bottom))
    for tick in (-1, -0.5, 0, 0.5, 1):
        if tick >= lowest:
            page.tick(along(tick), bottom, f"{tick:g}")
    inks = board["role"].map(_INKS).tolist()
    ends = along(board["overall_low"]), along(board["overall_high"])
    page.canvas.hlines(middles, *ends, inks, linewidth=1.3)
    page.dots(along(board["overall"]), middles, inks, 16)
    for entry, y in zip(board.to_dict("records"), middles, strict=True):
        text = with_interval(entry, "overall", "z.2f")
        if np.isnan(entry["overall"]):
            text = "no task for it"
        page.text(left + _AXIS + _NUMBERS - 0.1, y, text, size=7, ha="right")


def _draw(board: pd.DataFrame, suite: Identity) -> Page:
    skills = board.set_index("scorer")[list(FAMILIES)].dropna(axis=1, how="all")
    left, middles = rows.names_width(board), rows.row_middles(board, _HEAD)
    cells = left + _AXIS + _NUMBERS
    right, bottom = cells + _FAMILY * skills.shape[1], middles.max() + rows.ROW_INCHES / 2
    page = Page(right + 1.65, bottom + 0.75, "Leaderboard")
    rows.draw_names(page, board, middles)
    _draw_overall(page, left, board, middles)
    rows.draw_skills(page, cells, _FAMILY, middles, skills)
    for k, family in enumerate(skills):
        page.text(cells + _FAMILY * (k + 0.5), 0.25, family, ha="center", size=7.5)
    for x, heading, texts in (
        (right + 0.8, "reads\nneeded", map(rows.reads_text, board["reads_needed"])),
        (right + 1.45, "CPU ms\na pair", map(rows.cost_text, board["cpu_ms"])),
    ):
        page.text(x, 0.19, heading, ha="right", size=7.5)
        for y, text in zip(middles, texts, strict=True):
            page.text(x, y, text, ha="right", size=7)
    roles = set(board["role"])
    page.legend(0.15, bottom + 0.25, {role: ink for role, ink in _INKS.items() if role in roles})
    rows.SKILL.bar(page, right - 1.7, bottom + 0.1)
    page.text(0.15, bottom + 0.65, f"Suite: {suite}.", size=7, color=style.GREY)
    return page


def _leaders(board: pd.DataFrame, verdict: Verdict) -> list[str]:
    """A sentence on who leads each track, and one on the rival that plug-ins are tested against."""
    sentences = []
    for track, who in ((BLIND, "scorers shown"), (TOLD, "scorers told where the change is")):
        own = board[(board["track"] == track) & (board["role"] != "control")]
        own = own.dropna(subset="overall")
        if len(own):
            first = own[own["rank"] == own["rank"].min()]
            sentences.append(
                f"Of the {who}, the highest overall skill is that of "
                f"{listed(list(first['scorer']))}: {with_interval(first.iloc[0], 'overall')}."
            )
    if best := verdict.best_published[BLIND]:
        sentences.append(f"The best published method, picked on the development split, is {best}.")
    return sentences


def leaderboard_section(verdict: Verdict, pairs: pd.DataFrame, notes: Sequence[str]) -> Section:
    """The leaderboard of a verdict on these pairs. `notes` are added to its caption."""
    board, broken = rows.entries(verdict), control_findings(verdict, pairs)
    caption = (
        "Every scorer was given pairs of maps whose answer is known. Skill is 0 at chance and 1 "
        "when perfect, and overall is its mean over the families of tasks, on the test split. "
        f"Suite: {verdict.suite}. Results of suites with different digests cannot be compared."
    )
    plot = Plot(
        "leaderboard",
        partial(_draw, board, verdict.suite),
        board.assign(suite=str(verdict.suite)),
        f"Reads needed is the depth at which AUROC reaches {WANTED_AUROC}. The controls check the "
        "tasks: the two local ones should score alike, and the others at chance. A scorer that is "
        "told where the change is meets only the tasks that have a place to tell.",
    )
    tables = [
        Table("leaderboard", verdict.leaderboard, shown=False),
        Table("skill_by_family", verdict.families, shown=False),
    ]
    if len(verdict.comparisons):
        tables.append(Table("verdicts", verdict.comparisons, shown=False))
    return Section(
        "Leaderboard",
        " ".join([caption, *notes]),
        [plot],
        tables,
        findings=[*broken, *_leaders(board, verdict)],
        statements=[*broken, *verdict.comparisons["sentence"]],
        opens_report=True,
    )
