"""The contract test for a scorer: what it does with ordinary and awkward pairs of maps."""

import math
import statistics
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contactbench.maps import Map
from contactbench.scoring.contract import Scorer
from contactbench.scoring.facts import PairFacts
from contactbench.scoring.given_maps import frozen_pair
from contactbench.scoring.outcomes import ERROR, UNDEFINED, Outcome, attempt
from contactbench.scoring.plugins.made_up import made_up_pair
from contactbench.scoring.plugins.made_up_wholes import made_up_chromosomes, made_up_run
from contactbench.scoring.signatures import CHROMOSOME
from contactbench.scoring.wholes import ChromosomePair, Run, attempt_whole

OK, NOTE, FAILED = "ok", "note", "FAILED"

_ROUNDING = 1e-9
_SLOW_S = 0.3  # a scorer this slow is timed once
_SCREEN_PAIRS = 22_500
_SEED_ADVICE = "seed any random numbers inside the function, and keep no state"


class Finding(NamedTuple):
    """What one check found. The verdict is OK, NOTE or FAILED."""

    check: str
    verdict: str
    detail: str


@dataclass(frozen=True)
class CheckReport:
    """Every finding about one scorer, and its first traceback if it raised."""

    name: str
    findings: list[Finding]
    traceback: str = ""

    @property
    def passed(self) -> bool:
        """Whether no check failed."""
        return all(finding.verdict != FAILED for finding in self.findings)

    def __str__(self) -> str:
        lines = [f"  {verdict:<7}{check:<24}{detail}" for check, verdict, detail in self.findings]
        title = f"{self.name}: {'passed' if self.passed else 'failed'}"
        return "\n".join([title, *lines, *self.traceback.splitlines()])


def check_scorer(scorer: Scorer) -> CheckReport:
    """Try a scorer on made-up pairs, or on a made-up chromosome or run if it needs one."""
    trial = _Trial(scorer)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # all-NaN slices are the point here
        findings = list(trial.findings_of_whole() if scorer.whole else trial.findings())
    return CheckReport(scorer.name, findings, trial.traceback)


class _Trial:
    """The checks of one scorer. It notes the first traceback and the latest CPU time."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.traceback, self.cpu_s = scorer, "", 0.0

    def run(self, reference: Map, perturbed: Map) -> Outcome:
        pair = frozen_pair(reference, perturbed)
        middle = len(reference) // 2
        facts = PairFacts(2048, "chr1", 1_048_576, (middle, middle + 1), predicted=True)
        began = time.process_time()
        outcome = attempt(self.scorer, *pair, facts)
        self.cpu_s = time.process_time() - began
        self.traceback = self.traceback or outcome.traceback
        return outcome

    def findings(self) -> Iterator[Finding]:
        reference, perturbed = made_up_pair()
        first = self.run(reference, perturbed)
        if first.status:
            yield Finding("returns a number", FAILED, self._advice(first))
            return
        yield Finding("returns a number", OK, f"{first.value:.6g} for a map that loses a boundary")
        if not self.scorer.statistic:
            yield from self._direction(first, self.run(reference, reference))

        swapped, again = self.run(perturbed, reference), self.run(reference, perturbed)
        costs_s = [self.cpu_s]
        if again.value == first.value or math.isclose(again.value, first.value, rel_tol=1e-12):
            yield Finding("repeatable", OK, "the same pair gives the same score")
        else:
            detail = f"{first.value:.6g}, then {_show(again)}; {_SEED_ADVICE}"
            yield Finding("repeatable", FAILED, detail)
        if math.isclose(swapped.value, first.value, rel_tol=_ROUNDING):
            yield Finding("symmetric", OK, "yes")
        else:
            verdict = FAILED if swapped.status == ERROR else NOTE
            yield Finding("symmetric", verdict, f"no: {_show(swapped)} with the maps swapped")

        for check, pairs in _awkward_pairs(reference, perturbed).items():
            yield self._copes(check, pairs)

        while len(costs_s) < 5 and sum(costs_s) < _SLOW_S:
            self.run(reference, perturbed)
            costs_s.append(self.cpu_s)
        cost_s = statistics.median(costs_s)
        yield Finding(
            "time per pair",
            OK,
            f"{1000 * cost_s:,.2f} ms of CPU at {len(reference)} bins, or "
            f"{_SCREEN_PAIRS * cost_s:,.0f} s for {_SCREEN_PAIRS:,} pairs",
        )

    def run_whole(self, whole: Run | ChromosomePair) -> list[Outcome]:
        began = time.process_time()
        (outcomes,) = attempt_whole([self.scorer], whole)
        self.cpu_s = time.process_time() - began
        self.traceback = self.traceback or max(outcome.traceback for outcome in outcomes)
        return outcomes

    def findings_of_whole(self) -> Iterator[Finding]:
        reference, perturbed = made_up_pair()
        of_chromosome = self.scorer.whole == CHROMOSOME
        whole = made_up_chromosomes(reference, perturbed) if of_chromosome else made_up_run()
        first = self.run_whole(whole)
        values = [outcome.value for outcome in first if not outcome.status]
        errors = [outcome for outcome in first if outcome.status == ERROR]
        if errors or not values:
            yield Finding("returns a number", FAILED, _show((errors or first)[0]))
            return
        yield Finding("returns a number", OK, f"for {len(values)} of {len(first)} windows")
        if of_chromosome and not self.scorer.statistic:
            same = self.run_whole(made_up_chromosomes(reference, reference))
            scored = [outcome for outcome in same if not outcome.status] or same
            worst = max(scored, key=lambda outcome: abs(outcome.value))
            if worst.status == UNDEFINED:
                yield Finding("0 for identical maps", NOTE, f"it gives {_show(worst)}")
            else:
                yield from self._direction(Outcome(max(values)), worst)
        again = [outcome.value for outcome in self.run_whole(whole)]
        if np.allclose([each.value for each in first], again, 1e-12, 0, equal_nan=True):
            yield Finding("repeatable", OK, "the same input gives the same scores")
        else:
            yield Finding("repeatable", FAILED, f"no; {_SEED_ADVICE}")
        size = f"{len(reference)} bins" if of_chromosome else f"{len(first)} small pairs"
        yield Finding("time", OK, f"{1000 * self.cpu_s:,.2f} ms of CPU for {size}")

    def _advice(self, outcome: Outcome) -> str:
        if "read-only" in outcome.reason:
            return "it writes to its input, which other scorers share; work on a .copy()"
        if outcome.status != ERROR and not np.isnan(
            self.run(*made_up_pair(first_diagonal=0)).value
        ):
            return "NaN, because Akita's first two diagonals are NaN; use numpy.nanmean or the like"
        return _show(outcome)

    def _direction(self, different: Outcome, same: Outcome) -> Iterator[Finding]:
        if abs(same.value) <= _ROUNDING:
            yield Finding("0 for identical maps", OK, "yes")
        elif abs(same.value - 1) <= _ROUNDING:
            declared = "remove" if self.scorer.similarity else "declare"
            advice = f"it gives 1; {declared} similarity=True in @scorer(...)"
            yield Finding("0 for identical maps", FAILED, advice)
        else:
            yield Finding("0 for identical maps", FAILED, f"it gives {_show(same)}")
        if different.value > same.value:
            yield Finding("grows with a change", OK, "yes")
        elif not same.status:
            detail = "no: a lost boundary scores no higher than no change at all"
            yield Finding("grows with a change", NOTE, detail)

    def _copes(self, check: str, pairs: dict[str, tuple[Map, Map]]) -> Finding:
        """Check that the scorer raises no error on these pairs; a number or NaN will do."""
        outcomes = {case: self.run(*pair) for case, pair in pairs.items()}
        for case, outcome in outcomes.items():
            if outcome.status == ERROR:
                advice = "raise contactbench.Undefined(reason) if there is no score"
                return Finding(check, FAILED, f"{case}: {outcome.reason}; {advice}")
        shown = [
            f"{case}: {'undefined' if outcome.status else _show(outcome)}"
            for case, outcome in outcomes.items()
        ]
        return Finding(check, OK, "; ".join(shown))


def _show(outcome: Outcome) -> str:
    return f"NaN ({outcome.reason})" if outcome.status else f"{outcome.value:.6g}"


def _awkward_pairs(reference: Map, perturbed: Map) -> dict[str, dict[str, tuple[Map, Map]]]:
    gappy, gaps = perturbed.copy(), np.r_[0:3, 100, 225:245]
    gappy[gaps] = gappy[:, gaps] = np.nan
    blank, flat = np.full((64, 64), np.nan), np.zeros((64, 64))
    return {
        "missing pixels": {
            "none": made_up_pair(101, first_diagonal=0),
            f"{len(gaps)} bins": (reference, gappy),
            "all": (blank, blank),
        },
        "constant maps": {"both": (flat, flat), "one": (flat + 0.5, made_up_pair(64)[1])},
        "small maps": {f"{n} bins": made_up_pair(n) for n in (30, 8, 3)},
    }
