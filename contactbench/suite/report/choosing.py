"""Which method to use for what."""

import numpy as np
import pandas as pd

from contactbench.analysis.report.results import listed, with_interval
from contactbench.analysis.report.sections import Section, Table
from contactbench.suite.catalogue import FAMILIES
from contactbench.suite.report import rows
from contactbench.suite.verdict import BLIND, Verdict

_COLUMNS = ["purpose", "question", "best", "result", "close_behind"]
_MOST_NAMED = 4
_CHEAP_SHARE = 0.5


def _names(scorers: pd.Series) -> str:
    names = list(scorers)
    if len(names) > _MOST_NAMED + 1:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} more"]
    return listed(names)


def _most_skilled(skills: pd.DataFrame) -> list[str]:
    """The leaders, their skill, and those inside its interval. Columns are scorer, skill, ..."""
    ranked = skills.sort_values(["skill", "scorer"], ascending=[False, True])
    first = ranked.iloc[0]
    leads = ranked["skill"] == first["skill"]
    close = ranked[~leads & (ranked["skill"] >= first["skill_low"])]
    result = f"skill {with_interval(first, 'skill', 'z.2f')}"
    return [_names(ranked.loc[leads, "scorer"]), result, _names(close["scorer"])]


def method_choice(verdict: Verdict) -> pd.DataFrame:
    """A row for each purpose, with the best of the scorers that are not told the change's place."""
    board = rows.entries(verdict)
    board = board[(board["track"] == BLIND) & (board["role"] != "control")].dropna(subset="overall")
    if board.empty:
        return pd.DataFrame(columns=_COLUMNS)
    overall = board.rename(columns=lambda name: name.replace("overall", "skill"))
    choices = [["overall", "Does it do well at everything?", *_most_skilled(overall)]]
    families = verdict.families.rename(columns={"low": "skill_low", "high": "skill_high"})
    families = families[families["scorer"].isin(board["scorer"])]
    for name, family in FAMILIES.items():
        if len(skills := families[families["family"] == name]):
            choices.append([name, family.question, *_most_skilled(skills)])
    if np.isfinite(fewest := board["reads_needed"].min()):
        best = _names(board.loc[board["reads_needed"] == fewest, "scorer"])
        question = "Which needs the fewest reads to find a strong CTCF site?"
        choices.append(["few reads", question, best, f"{rows.reads_text(fewest)} reads", ""])
    able = board[board["overall"] >= _CHEAP_SHARE * board["overall"].max()]
    if able["cpu_ms"].notna().any():
        cheapest = able.loc[able["cpu_ms"].idxmin()]
        question = "Which is the quickest of those with at least half the best overall skill?"
        result = f"{rows.cost_text(cheapest['cpu_ms'])} CPU ms a pair"
        choices.append(["many pairs", question, cheapest["scorer"], result, ""])
    return pd.DataFrame(choices, columns=_COLUMNS)


def choice_section(verdict: Verdict) -> Section | None:
    """The table of `method_choice`, or None if there is no scorer to choose."""
    table = method_choice(verdict)
    if table.empty:
        return None
    return Section(
        "Which method for what",
        "If your data resemble one family of tasks, read its row. A scorer is close behind if its "
        "skill lies within the best one's 95% interval. These picks describe the test split, and "
        "are not tests. Scorers that are ranked apart take no part.",
        tables=[Table("method_choice", table)],
        opens_report=True,
    )
