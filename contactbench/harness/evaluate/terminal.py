"""The leaderboard as text, within 100 columns."""

import textwrap
from typing import Any

import numpy as np

from contactbench.suite.catalogue import FAMILIES
from contactbench.suite.verdict import BLIND, TOLD, WHOLE_CHROMOSOME, Verdict

WIDTH = 100

_TRACK_TITLES = {
    BLIND: "",
    TOLD: "Told where the change is, on the tasks that have a place:",
    WHOLE_CHROMOSOME: "Scorers of a whole chromosome, on the measured tasks only:",
}
_LEGEND = (
    "Skill is 0 at chance and 1 if perfect. reads: how many are needed for an AUROC of 0.8. "
    "ms: CPU time for a pair."
)
_NAME_WIDTH = 23


def leaderboard_text(verdict: Verdict) -> str:
    """A table with a part for each track, then a sentence for each plug-in."""
    board = verdict.leaderboard
    families = [name for name in FAMILIES if board[name].notna().any()]
    headings = [name if len(name) <= 5 else f"{name[:4]}." for name in families]
    lines = textwrap.wrap(f"Suite: {verdict.suite}; {verdict.split} split.", WIDTH)
    lines += [*textwrap.wrap(_LEGEND, WIDTH), ""]
    lines += _lines("#", "scorer", "overall (95%)", [*headings, "reads", "ms"])
    for track, title in _TRACK_TITLES.items():
        rows = board[board["track"] == track].to_dict("records")
        if rows and title:
            lines += ["", title]
        for row in rows:
            cells = [_skill(row[name]) for name in families]
            cells += [_reads(row["reads_needed"]), _time(row["cpu_ms"])]
            lines += _lines(str(row["rank"]), row["scorer"], _overall(row), cells)
    if best := verdict.best_published[BLIND]:
        lines += ["", f"The best published scorer, picked on the development split, is {best}."]
    for sentence in verdict.comparisons["sentence"]:
        lines += ["", sentence]
    return "\n".join(lines)


def _lines(rank: str, name: str, overall: str, cells: list[str]) -> list[str]:
    """A name that is too long for its column gets a line to itself."""
    numbers = f"{overall:>19}" + "".join(f"{cell:>6}" for cell in cells)
    if len(name) > _NAME_WIDTH:
        return [f"{rank:>2} {name}", f"   {'':{_NAME_WIDTH}} {numbers}".rstrip()]
    return [f"{rank:>2} {name:{_NAME_WIDTH}} {numbers}".rstrip()]


def _skill(value: float) -> str:
    return "" if np.isnan(value) else f"{value:z.2f}"


def _overall(row: dict[Any, Any]) -> str:
    if np.isnan(row["overall_low"]):
        return _skill(row["overall"])
    low, high = _skill(row["overall_low"]), _skill(row["overall_high"])
    return f"{_skill(row['overall'])} ({low:>5},{high:>5})"


def _reads(reads: float) -> str:
    if not np.isfinite(reads):
        return "" if np.isnan(reads) else ">3M"
    return f"{reads / 1e6:.1f}M" if reads >= 999_500 else f"{reads / 1e3:.0f}k"


def _time(cpu_ms: float) -> str:
    if np.isnan(cpu_ms):
        return ""
    return f"{cpu_ms:.2f}" if cpu_ms < 10 else f"{cpu_ms:.0f}"
