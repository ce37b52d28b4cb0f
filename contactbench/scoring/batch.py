"""One worker's job: a batch of pairs, a chromosome or a block of a run, and some scorers."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypedDict

from contactbench.maps import Map
from contactbench.own_code.watch import Dependencies
from contactbench.scoring.contract import Scorer, Undefined
from contactbench.scoring.facts import CONTACTS, PairFacts
from contactbench.scoring.outcomes import ERROR, Outcome, attempt, failure
from contactbench.scoring.plugins.portable import PortableScorer, load_in_worker
from contactbench.scoring.sharing import forget, keep_freed_memory
from contactbench.scoring.wholes import attempt_whole

Watching = Callable[[], AbstractContextManager[None]]
Timed = tuple[list[list[Outcome]], list[float]]
"""For each scorer, its outcome for each row, and its CPU time for one row in ms."""


@dataclass(frozen=True)
class Batch:
    """One job: `size` rows to be scored by some scorers, which are all of one kind."""

    number: int
    size: int
    read: Callable[[], Any]
    """For scorers of a pair, yields each row's (reference, perturbed, `PairFacts`), the maps
    frozen. For the others, returns a context manager of the `ChromosomePair` or the `Run`."""
    scorers: tuple[PortableScorer, ...]
    strict: bool
    token: str
    """A new one tells a worker to load the plug-ins, and so their data, afresh."""


class Scored(TypedDict):
    """What one scorer gave for a batch, as JSON can hold it."""

    values: list[float]
    problems: list[tuple[int, str, str]]
    """(place in the batch, status, reason) for each value that is NaN."""
    traceback: str
    cpu_ms: float


@dataclass(frozen=True)
class BatchResult:
    """Each scorer's results, and what the plug-ins among them have read."""

    scored: list[Scored]
    used: Dependencies
    lasting: bool = True
    """False if the input was out of reach, so that the batch is worth trying again later."""


def score_batch(batch: Batch) -> BatchResult:
    """Load a batch's scorers and run them."""
    keep_freed_memory()
    scorers, watch = load_in_worker(batch.scorers, batch.token)
    watching: Watching = watch.active if watch else nullcontext
    score = _score_whole if batch.scorers[0].whole else _score_pairs
    try:
        with batch.scorers[0].own_modules_first():
            outcomes, cpu_ms = score(scorers, batch, watching)
    except Undefined as no_input:
        nothing = _summary([failure(no_input, strict=False)] * batch.size, 0.0)
        return BatchResult([nothing] * len(scorers), {}, lasting=False)
    return BatchResult(list(map(_summary, outcomes, cpu_ms)), watch.found() if watch else {})


def _score_pairs(scorers: Sequence[Scorer], batch: Batch, watching: Watching) -> Timed:
    """Run each scorer on each pair of a batch; returns the outcomes and each one's CPU ms.

    The time is that of the last pair, on which each scorer runs with nothing shared.

    Otherwise the first scorer to want a track would pay for all.
    """
    outcomes: list[list[Outcome]] = [[] for _ in scorers]
    cpu_ms = [math.nan] * len(scorers)
    wanted = [name for name in CONTACTS if any(name in scorer.for_pairs.asks for scorer in scorers)]
    pairs: Iterable[tuple[Map, Map, PairFacts]] = batch.read()
    for reference, perturbed, facts in pairs:
        for name in wanted:  # reading them is no scorer's time, and no plug-in's use of a file
            if read := getattr(facts, name):
                read()
        is_last = len(outcomes[0]) == batch.size - 1
        for k, scorer in enumerate(scorers):
            if is_last:
                forget(reference, perturbed)
            began = time.thread_time()
            with watching():
                outcome = attempt(scorer, reference, perturbed, facts, strict=batch.strict)
            cpu_ms[k] = 1000 * (time.thread_time() - began)
            outcomes[k].append(outcome)
        del reference, perturbed, facts  # or two pairs of large maps would be held at once
    return outcomes, cpu_ms


def _score_whole(scorers: Sequence[Scorer], batch: Batch, watching: Watching) -> Timed:
    """Run each scorer on a whole chromosome or run; returns the outcomes and CPU ms per row.

    A scorer's time is divided among the rows, and averaged with those that share its `on`.
    """
    outcomes, cpu_ms = [], []
    with batch.read() as whole, watching():
        began = time.thread_time()
        for of_scorer in attempt_whole(scorers, whole, strict=batch.strict):
            outcomes.append(of_scorer)
            cpu_ms.append(1000 * (time.thread_time() - began) / batch.size)
            began = time.thread_time()
    steps = [(scorer.on or scorer, repr(scorer.on_arguments)) for scorer in scorers]
    timed = list(zip(steps, cpu_ms, strict=True))
    return outcomes, [fmean(ms for other, ms in timed if other == step) for step in steps]


def _summary(outcomes: Sequence[Outcome], cpu_ms: float) -> Scored:
    return Scored(
        values=[outcome.value for outcome in outcomes],
        problems=[(k, each.status, each.reason) for k, each in enumerate(outcomes) if each.status],
        traceback=next((each.traceback for each in outcomes if each.status == ERROR), ""),
        cpu_ms=cpu_ms,
    )
