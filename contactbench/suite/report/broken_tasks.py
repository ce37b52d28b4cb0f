"""Tasks that a control passes, although it knows nothing of the change."""

import numpy as np
import pandas as pd
from scipy import special

from contactbench.analysis.report.results import listed
from contactbench.suite.controls import AT_CHANCE
from contactbench.suite.splits import PREDICTED
from contactbench.suite.verdict import Verdict

_RANDOM = "control: random"
_FALSE_ALARMS = 0.01


def passed_by_controls(verdict: Verdict, pairs: pd.DataFrame) -> pd.DataFrame:
    """The rows of `verdict.tasks` in which a control that should be at chance is clear of it.

    Among twenty tasks the random control's 95% interval would often exclude 0, so each interval is
    widened until that happens in one suite of a hundred (Bonferroni). The other controls score
    exactly 0 by design, so where a task has no interval, any other skill of theirs counts.
    """
    tasks = verdict.tasks[verdict.tasks["scorer"].isin(AT_CHANCE)]
    split = pairs[pairs["split"] == verdict.split]
    genome_blocks = split.loc[split["source"] == PREDICTED, "block"].nunique()
    blocks = split.groupby(["family", "task"])["block"].nunique().clip(upper=genome_blocks)
    freedom = tasks.join(blocks, on=["family", "task"])["block"].to_numpy(float) - 1
    tail = _FALSE_ALARMS / 2 / len(blocks)
    widening = special.stdtrit(freedom, 1 - tail) / special.stdtrit(freedom, 0.975)
    # An interval is cut off at -1 and 1, so its longer arm is the true one.
    arm = np.maximum(tasks["skill"] - tasks["low"], tasks["high"] - tasks["skill"])
    reach = arm * widening
    # A few pairs can all fall the right way by luck, and then have an interval of no width.
    luck = special.ndtri(1 - tail) * 2 / np.sqrt(3 * tasks["pairs"])  # from Mann and Whitney's sd
    reach = np.where(tasks["scorer"] == _RANDOM, np.maximum(reach, luck), reach.fillna(0))
    return tasks[tasks["skill"].abs() > reach]


def control_findings(verdict: Verdict, pairs: pd.DataFrame) -> list[str]:
    """A warning for each control that passes a task."""
    findings = []
    for control, passed in passed_by_controls(verdict, pairs).groupby("scorer"):
        tasks = [f"{row.family} ({row.task}; skill {row.skill:.2f})" for row in passed.itertuples()]
        findings.append(f"Do not trust {listed(tasks)}: {control} is not at chance there.")
    return findings
