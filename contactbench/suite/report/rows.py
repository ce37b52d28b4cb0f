"""The rows that the figures share: every entry in the leaderboard's order, track by track."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import shorten, text_width
from contactbench.analysis.figures.matrices import Scale
from contactbench.analysis.figures.page import Page
from contactbench.suite.controls import CONTROLS
from contactbench.suite.verdict import BLIND, TOLD, WHOLE_CHROMOSOME, Verdict

ROW_INCHES = 0.2
SKILL = Scale(style.AMOUNT_COLOURS, 0, 1, "skill: 0 is chance, 1 is perfect")
TRACK_HEADINGS = {
    TOLD: "Told where the change is, and ranked apart",
    WHOLE_CHROMOSOME: "Scorers of a whole chromosome, ranked apart",
}

_NAME_LENGTH = 40
_DARK_SKILL = 0.36


def without(verdict: Verdict, hidden: Collection[str]) -> Verdict:
    """The verdict less some entries' rows. The others keep every number, their rank included."""

    def shown(table: pd.DataFrame) -> pd.DataFrame:
        return table[~table["scorer"].isin(hidden)].reset_index(drop=True)

    return replace(
        verdict,
        leaderboard=shown(verdict.leaderboard),
        families=shown(verdict.families),
        tasks=shown(verdict.tasks),
        depths=shown(verdict.depths),
        comparisons=shown(verdict.comparisons),
    )


def entries(verdict: Verdict) -> pd.DataFrame:
    """The leaderboard, with each entry's `role`: control, plug-in, best published or published."""
    roles = {
        **{name: "best published" for name in verdict.best_published.values() if name},
        **dict.fromkeys(verdict.comparisons["scorer"], "plug-in"),
        **dict.fromkeys(CONTROLS, "control"),
    }
    board = verdict.leaderboard
    return board.assign(role=[roles.get(name, "published") for name in board["scorer"]])


def name_style(role: str) -> Mapping[str, str]:
    """How an entry's name is written, as keywords of `Page.text`."""
    if role == "control":
        return {"color": style.GREY, "style": "italic"}
    return {"weight": "bold"} if role == "plug-in" else {}


def names_width(board: pd.DataFrame) -> float:
    """The inches that `draw_names` needs at the left of a page."""
    widest = max(text_width(shorten(name, _NAME_LENGTH)) for name in board["scorer"])
    return 0.6 + 1.15 * widest  # bold type is wider


def row_middles(board: pd.DataFrame, top: float) -> pd.Series:
    """How far down the page each entry's row is. Each further track leaves room for a heading."""
    starts_track = (board["track"] != BLIND) & ~board["track"].duplicated()
    rows = np.arange(len(board)) + 0.5 + 1.5 * starts_track.cumsum().to_numpy()
    return pd.Series(top + ROW_INCHES * rows, board["scorer"])


def draw_names(page: Page, board: pd.DataFrame, middles: pd.Series) -> None:
    """Each entry's rank and name, with a band across the page behind every other row."""
    page.canvas.hlines(
        middles[::2], 0.1, page.width - 0.1, "#eef0f3", linewidth=72 * ROW_INCHES, zorder=-1
    )
    for entry, y in zip(board.itertuples(), middles, strict=True):
        if not np.isnan(entry.overall):
            page.text(0.38, y, str(entry.rank), ha="right", color=style.GREY)
        page.text(0.48, y, shorten(entry.scorer, _NAME_LENGTH), **name_style(entry.role))
    for first in board[board["track"] != BLIND].drop_duplicates("track").itertuples():
        y = middles[first.scorer] - ROW_INCHES
        page.text(0.15, y, TRACK_HEADINGS[first.track], color=style.GREY, weight="bold")


def draw_skills(
    page: Page, left: float, column_inches: float, middles: pd.Series, skills: pd.DataFrame
) -> None:
    """A shaded cell with its value for each of `skills`, which has a row for each entry."""
    values = skills.reindex(middles.index).to_numpy(float)
    rows, columns = np.nonzero(~np.isnan(values))
    found = values[rows, columns]
    xs, ys = left + column_inches * (columns + 0.5), middles.to_numpy()[rows]
    page.canvas.hlines(
        ys,
        xs - 0.47 * column_inches,
        xs + 0.47 * column_inches,
        (SKILL.paint(found) / 255).tolist(),
        linewidth=66 * ROW_INCHES,
        zorder=0,
    )
    for x, y, value in zip(xs, ys, found, strict=True):
        colour = "white" if value > _DARK_SKILL else style.INK
        page.text(x, y, two_decimals(value), ha="center", size=7, color=colour)


def two_decimals(value: float) -> str:
    """A skill as text, never "-0.00"."""
    return f"{value:z.2f}"


def reads_text(reads: float) -> str:
    """Reads needed, to the two digits that it deserves."""
    if np.isnan(reads):
        return ""
    return "not reached" if np.isinf(reads) else f"{float(f'{reads:.2g}'):,.0f}"


def cost_text(cpu_ms: float) -> str:
    """CPU milliseconds, or nothing if they are not known."""
    if np.isnan(cpu_ms):
        return ""
    return f"{cpu_ms:,.0f}" if cpu_ms >= 10 else f"{cpu_ms:.2g}"
