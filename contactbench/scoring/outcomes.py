"""A scorer's value, or why there is none. Nothing that a scorer does can spoil another."""

import math
import numbers
import os
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from contactbench.maps import Map
from contactbench.scoring.contract import Scorer, Undefined
from contactbench.scoring.facts import NO_FACTS, PairFacts
from contactbench.scoring.given_maps import Scoring

UNDEFINED, ERROR = "undefined", "error"

_LONGEST_REASON = 300


class Outcome(NamedTuple):
    """A score, or NaN with a status (UNDEFINED or ERROR), a reason and any traceback."""

    value: float
    status: str = ""
    reason: str = ""
    traceback: str = ""


def attempt(
    scorer: Scorer,
    reference: Map,
    perturbed: Map,
    facts: PairFacts = NO_FACTS,
    *,
    strict: bool = False,
) -> Outcome:
    """One scorer's disruption score for a frozen pair of maps, or why there is none."""
    return outcome_of(scorer, lambda: scorer.evaluate(reference, perturbed, facts), strict)


def outcome_of(scorer: Scorer, compute: Callable[[], object], strict: bool) -> Outcome:
    """The disruption score that follows from `compute()`, which calls the scorer."""
    try:
        with Scoring():
            value = _number(compute())
    except (Exception, SystemExit) as error:
        return failure(error, strict)
    if not math.isfinite(value):
        return Outcome(math.nan, UNDEFINED, f"the scorer returned {value}")
    return Outcome(1 - value if scorer.similarity else value)


def failure(error: BaseException, strict: bool) -> Outcome:
    """The outcome of a scorer that raised. With `strict`, all but `Undefined` is raised again."""
    if isinstance(error, Undefined):
        return Outcome(math.nan, UNDEFINED, _one_line(str(error)) or "no reason given")
    if strict:
        raise error
    reason = _one_line(f"{type(error).__name__}: {error}")
    return Outcome(math.nan, ERROR, reason, user_traceback(error))


def user_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not ours."""
    frames, ours = error.__traceback__, f"{Path(__file__).parents[1]}{os.sep}"
    while frames and frames.tb_next and frames.tb_frame.f_code.co_filename.startswith(ours):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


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
