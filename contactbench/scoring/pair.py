"""Scoring one pair of maps with many scorers, none of which can spoil another."""

import math
import numbers
import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from contactbench.maps import Map
from contactbench.scoring.catalogue import built_in_scorers, settings_name
from contactbench.scoring.contract import Scorer, Undefined, given_pair
from contactbench.scoring.plugins.specs import ScorerLike, load_scorers, user_traceback

UNDEFINED, ERROR = "undefined", "error"

_LONGEST_REASON = 300


class Outcome(NamedTuple):
    """A score, or NaN with a status (UNDEFINED or ERROR), a reason and any traceback."""

    value: float
    status: str = ""
    reason: str = ""
    traceback: str = ""


class PairScores(dict[str, float]):
    """Scores by name. `reasons` says why each NaN is one."""

    def __init__(self, outcomes: dict[str, Outcome]) -> None:
        super().__init__({name: outcome.value for name, outcome in outcomes.items()})
        self.reasons = {name: each.reason for name, each in outcomes.items() if each.status}


def score_pair(
    reference: ArrayLike,
    perturbed: ArrayLike,
    scorers: ScorerLike | Iterable[ScorerLike] | None = None,
    settings: str | int | None = None,
    *,
    strict: bool = False,
) -> PairScores:
    """Every score of two maps of ln(observed/expected): 0 if they are identical.

    Parameters
    ----------
    scorers
        Names, `name[parameter=value]`, plug-in files or `Scorer`s; by default all built-in ones.
    settings
        "2023" selects the parameters behind the paper's figures.
    strict
        Let a scorer's exception through. Otherwise it gives NaN and a warning.
    """
    chosen = (
        list(built_in_scorers(settings).values())
        if scorers is None
        else load_scorers(scorers, settings_name(settings))
    )
    pair = given_pair(reference, perturbed)
    outcomes = {scorer.name: attempt(scorer, *pair, strict=strict) for scorer in chosen}
    for name, outcome in outcomes.items():
        if outcome.status == ERROR:
            warnings.warn(f"{name} failed:\n{outcome.traceback}", RuntimeWarning, stacklevel=2)
    return PairScores(outcomes)


def attempt(scorer: Scorer, reference: Map, perturbed: Map, *, strict: bool = False) -> Outcome:
    """One scorer's disruption score for a frozen pair, or why there is none."""
    try:
        value = _number(scorer(reference, perturbed))
    except Undefined as undefined:
        return Outcome(math.nan, UNDEFINED, _one_line(str(undefined)) or "no reason given")
    except (Exception, SystemExit) as error:
        if strict:
            raise
        reason = _one_line(f"{type(error).__name__}: {error}")
        return Outcome(math.nan, ERROR, reason, user_traceback(error))
    if not math.isfinite(value):
        return Outcome(math.nan, UNDEFINED, f"the scorer returned {value}")
    return Outcome(1 - value if scorer.similarity else value)


def _number(result: object) -> float:
    if result is np.ma.masked:
        return math.nan
    if isinstance(result, np.ndarray | np.generic) and result.ndim == 0:
        result = result.item()
    if not isinstance(result, numbers.Real):
        raise TypeError(f"a scorer must return one real number, not {type(result).__name__}")
    return float(result)


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_REASON]
