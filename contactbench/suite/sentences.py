"""A plug-in's verdict, in one plain sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from contactbench.suite.skill import TOLD, WHOLE_CHROMOSOME
from contactbench.suite.splits import TEST


class Comparison(NamedTuple):
    """A plug-in's overall skill, less that of the best published scorer, with its 95% interval.

    `verdict` is better, worse, not told apart or untested. `gains` and `loses` are the families
    whose own interval excludes 0: they describe, and are not corrected for being several.
    """

    overall: float
    against: str = ""
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan
    verdict: str = "untested"
    gains: tuple[str, ...] = ()
    loses: tuple[str, ...] = ()


_RELATIONS = {"better": "better than", "worse": "worse than"}
_ON_TRACK = {
    TOLD: ", which is told where the change is,",
    WHOLE_CHROMOSOME: ", on the measured tasks alone,",
}


def sentence(name: str, found: Comparison, *, track: str, split: str) -> str:
    """Say how the plug-in `name` compares with the best published scorer, and in which families."""
    subject = name + _ON_TRACK.get(track, "")
    if split != TEST:
        subject = f"On the {split} split, which is for tuning and gives no verdict, {subject}"
    if not found.against:
        return (
            f"{subject} scores {found.overall:.2f} overall, and is not compared, since no best "
            "published method could be picked on a development split."
        )
    rival = f"{found.against}, the best published method"
    both = f"{found.overall:.2f} against {found.overall - found.difference:.2f} overall"
    if found.verdict == "untested":
        return f"{subject} cannot be tested against {rival} ({both}): the genome is too small."
    relation = _RELATIONS.get(found.verdict, "not told apart from")
    p = "p < 0.001" if found.p < 0.001 else f"p = {found.p:.2g}"
    interval = f"95% interval of the difference {found.low:+.3f} to {found.high:+.3f}"
    where = f"it gains in {_listed(found.gains)}, and loses in {_listed(found.loses)}"
    if not found.gains and not found.loses:
        where = "no family sets them apart"
    return f"{subject} is {relation} {rival} ({both}; {interval}; {p}); {where}."


def _listed(families: Sequence[str]) -> str:
    if len(families) < 2:
        return families[0] if families else "no family"
    return f"{', '.join(families[:-1])} and {families[-1]}"
