"""`contactbench check`: trying out scorers before a run, each in a worker as it would be in one."""

import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from contactbench.errors import InputError
from contactbench.harness.running import consent
from contactbench.harness.running.options import Option, Options, command
from contactbench.harness.running.shared_options import ScorerGiven
from contactbench.harness.running.workers import WorkerCrash, Workers
from contactbench.scoring.plugins.checks import FAILED, CheckReport, Finding, check_scorer
from contactbench.scoring.plugins.choice import Choice
from contactbench.scoring.plugins.portable import PortableScorer, load_in_worker
from contactbench.scoring.plugins.specs import listed


@dataclass(frozen=True)
class CheckOptions(Options):
    """The options of `check`."""

    scorers: Annotated[
        Sequence[ScorerGiven] | ScorerGiven,
        Option("A .py file, package.module:function, or a scorer's name with parameters."),
    ] = ()


def _print_reports(options: CheckOptions, reports: list[CheckReport]) -> None:
    print("\n\n".join(map(str, reports)))
    if not all(report.passed for report in reports):
        sys.exit(1)


@command(CheckOptions, then=_print_reports)
def check(options: CheckOptions) -> list[CheckReport]:
    """Try out scorers on small made-up maps; the exit status is 1 if any check fails.

    Returns a report on each scorer. It needs no model and no run.
    """
    if not options.scorers:
        raise InputError("there is nothing to check; name a .py file or a scorer.")
    choice = Choice(settings=None)
    for item in listed(options.scorers):
        choice.add(item, consent.allow)
    return [_in_worker(scorer) for scorer in choice.scorers.values()]


def _in_worker(scorer: PortableScorer) -> CheckReport:
    try:
        ((_, report),) = Workers(1).map(_check, [scorer], isolate=scorer.is_plug_in)
    except WorkerCrash:
        detail = "it crashed its process: a fault in compiled code, an exit, or too much memory"
        return CheckReport(scorer.name, [Finding("runs", FAILED, detail)])
    return report


def _check(portable: PortableScorer) -> CheckReport:
    (scorer,), _ = load_in_worker((portable,), uuid.uuid4().hex)
    return check_scorer(scorer)
