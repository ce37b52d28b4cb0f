"""Trying out scorers before a run, each in a worker as it would be in one."""

import uuid
from collections.abc import Iterable

from contactbench.errors import InputError
from contactbench.harness.running.workers import WorkerCrash, Workers
from contactbench.harness.score.choice import Choice
from contactbench.harness.score.portable import PortableScorer, load_in_worker
from contactbench.scoring.plugins.checks import FAILED, CheckReport, Finding, check_scorer
from contactbench.scoring.plugins.specs import ScorerLike, listed


def check(scorers: ScorerLike | Iterable[ScorerLike]) -> list[CheckReport]:
    """A report on each scorer that the specs pick. It needs no model and no run."""
    given = listed(scorers)
    if not given:
        raise InputError("there is nothing to check; name a .py file or a scorer.")
    choice = Choice(settings=None)
    for item in given:
        choice.add(item)
    return [_in_worker(recipe) for recipe in choice.recipes.values()]


def _in_worker(recipe: PortableScorer) -> CheckReport:
    try:
        ((_, report),) = Workers(1).map(_check, [recipe], isolate=recipe.is_plug_in)
    except WorkerCrash:
        detail = "it crashed its process: a fault in compiled code, an exit, or too much memory"
        return CheckReport(recipe.name, [Finding("runs", FAILED, detail)])
    return report


def _check(recipe: PortableScorer) -> CheckReport:
    (scorer,), _ = load_in_worker((recipe,), uuid.uuid4().hex)
    return check_scorer(scorer)
