"""Running scorers in batches, on workers, keeping every finished batch."""

import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contactbench.digests import digest
from contactbench.harness.running.console import progress, say
from contactbench.harness.running.workers import WorkerCrash, Workers
from contactbench.harness.score import sources
from contactbench.harness.score.genome_tracks import tracks_key
from contactbench.harness.score.sources import PairSource
from contactbench.harness.storage.batches import Watcher
from contactbench.harness.storage.score_cache import ScoreCache, open_cache
from contactbench.harness.storage.store import Pairs
from contactbench.own_code.watch import Dependencies, first_changed
from contactbench.scoring.batch import Batch, BatchResult, Scored, score_batch
from contactbench.scoring.columns import Column
from contactbench.scoring.contract import NOT_AT_HAND
from contactbench.scoring.outcomes import UNDEFINED
from contactbench.scoring.plugins.portable import PortableScorer, library_versions
from contactbench.scoring.signatures import CHROMOSOME, PAIR, RUN

_PATIENCE_S = 20


@dataclass
class ScoredColumns:
    """The columns of the scorers that worked, and what went wrong with the rest, by name."""

    columns: dict[str, Column] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def run_scorers(
    source: PairSource,
    scorers: Sequence[PortableScorer],
    cache: ScoreCache,
    workers: Workers,
    strict: bool,
) -> ScoredColumns:
    """Compute what the cache lacks. With `strict`, a scorer's first exception ends the run.

    Scorers of the whole run come last, since they may need the others' values.
    """
    scorers = sorted(scorers, key=lambda scorer: scorer.whole == RUN)
    if any(scorer.has_pair_form for scorer in scorers) and sources.chromosomes_of(source) is None:
        scorers = [replace(each, whole=PAIR) if each.has_pair_form else each for each in scorers]
    # A file's plug-ins run apart from the rest, so that it is known who stalls and who read what.
    groups = defaultdict(list)
    for scorer in sorted(scorers, key=lambda scorer: (scorer.whole == RUN, scorer.is_plug_in)):
        owner = (scorer.file or scorer.name) if scorer.is_plug_in else None
        groups[owner, scorer.whole, scorer.needs, scorer.in_blocks, scorer.asks_for_genome].append(
            scorer
        )

    results = ScoredColumns()
    for (owner, whole, needs, in_blocks, asks_for_genome), group in groups.items():
        if needs and needs not in results.columns and source.store is not None:
            continue  # what it needs has failed, which is reported, or is still to come
        needed = results.columns.get(needs, Column(np.zeros(len(source.ids))))
        batched: PairSource | None = source
        if whole == CHROMOSOME:
            batched = sources.chromosomes_of(source)
        elif whole == RUN:
            batched = sources.run_of(source, needed.values, in_blocks)
        if batched is None:
            results.columns |= {each.name: _undefined(source, NOT_AT_HAND[whole]) for each in group}
            continue
        genome_key = tracks_key(source.store.path) if asks_for_genome and source.store else ""
        batched = batched._replace(key=genome_key + batched.key)
        is_brief = whole == RUN and not owner and len(source.batches) == 1  # not worth a process
        scored = _Scoring(batched, group, cache, Workers(1) if is_brief else workers, strict).run()
        for column in scored.columns.values():
            column.problems |= needed.problems
        for each in (each for each in group if genome_key and each.name in scored.columns):
            about = scored.columns[each.name].about
            about["key"] = digest([about.get("key", each.key), genome_key])
        results.columns |= scored.columns
        results.failures |= scored.failures
    names = [scorer.name for scorer in scorers if scorer.name in results.columns]
    return ScoredColumns({name: results.columns[name] for name in names}, results.failures)


def _undefined(source: PairSource, reason: str) -> Column:
    problems = {row: (UNDEFINED, reason) for rows in source.batches for row in rows.tolist()}
    return Column(np.full(len(source.ids), np.nan), problems)


def unfinished(
    source: PairSource, scorers: Sequence[PortableScorer], cache: ScoreCache, workers: Workers
) -> list[PortableScorer]:
    """The scorers that have batches left. Results that no longer hold are dropped first."""
    for scorer in (scorer for scorer in scorers if scorer.is_plug_in):
        changed = next(filter(None, map(first_changed, _used(source, scorer, cache))), None)
        if changed:
            say(f"{changed} has changed, so {scorer.name} is computed again.")
            workers.restart()  # one that is running may hold the old library
        if changed or scorer.recompute:
            _forget(source, scorer, cache)
    return [s for s in scorers if len(cache.batches(_key(source, s))) < len(source.batches)]


def _key(source: PairSource, scorer: PortableScorer) -> str:
    batching = f"{sources.BATCH_ROWS}-{sources.BATCH_PIXELS}"
    return f"{source.key}{scorer.key}-{batching}-{library_versions()}"


def _used(source: PairSource, scorer: PortableScorer, cache: ScoreCache) -> list[Dependencies]:
    """What each of a plug-in's stored batches was the first to use."""
    return list(cache.get(f"{_key(source, scorer)} used").values())


def _forget(source: PairSource, scorer: PortableScorer, cache: ScoreCache) -> None:
    cache.discard(_key(source, scorer))
    cache.discard(f"{_key(source, scorer)} used")


@contextmanager
def scoring_ahead(scorers: Iterable[PortableScorer], workers: Workers) -> Iterator[Watcher]:
    """A watcher that fills a store's cache of scores while its maps are still arriving."""
    of_pairs = [scorer for scorer in scorers if not scorer.whole]
    with ExitStack() as stack:

        @cache
        def begin(store: Path) -> tuple[Pairs, _Scoring]:
            pairs = stack.enter_context(Pairs(store, finished=False))
            scores = stack.enter_context(open_cache(pairs))
            return pairs, _Scoring(sources.stored(pairs), of_pairs, scores, workers, strict=False)

        def score_written(store: Path, written: NDArray[np.bool_]) -> None:
            pairs, scoring = begin(store)
            has_maps = written[pairs.map_ids[:, 0]] & written[pairs.map_ids[:, 1]]
            rows = scoring.source.batches
            ready = [each for each in scoring.to_do(of_pairs) if has_maps[rows[each.number]].all()]
            for batch, result in workers.map(score_batch, ready, isolate=True):
                scoring.keep(batch, result)

        yield score_written


class _Scoring:
    """Some scorers that run together on one source, and the batches that each has finished."""

    def __init__(
        self,
        source: PairSource,
        scorers: Sequence[PortableScorer],
        cache: ScoreCache,
        workers: Workers,
        strict: bool,
    ) -> None:
        self.source, self.scorers, self.cache = source, scorers, cache
        self.workers, self.strict = workers, strict
        self.failures: dict[str, str] = {}
        self.token = uuid.uuid4().hex
        unfinished(source, scorers, cache, workers)
        self.used: dict[PortableScorer, Dependencies] = {scorer: {} for scorer in scorers}
        self.done: dict[PortableScorer, dict[int, Scored]] = {
            scorer: {
                number: scored
                for number, scored in cache.get(_key(source, scorer)).items()
                if not (strict and scored["traceback"])
            }
            for scorer in scorers
        }

    def run(self) -> ScoredColumns:
        """Finish every batch, and gather each scorer's column."""
        self._finish(self.scorers)
        results = ScoredColumns(failures=self.failures)
        for scorer in (each for each in self.scorers if each.name not in self.failures):
            column, traceback = self._column(scorer)
            if traceback and np.isnan(column.values).all():
                results.failures[scorer.name] = f"{scorer.name} failed on every pair:\n{traceback}"
                _forget(self.source, scorer, self.cache)  # the cure may lie outside its files
            else:
                results.columns[scorer.name] = column
        return results

    def _finish(self, scorers: Sequence[PortableScorer]) -> None:
        """Run these scorers' remaining batches together, so that they share their tracks.

        After a crash they are run apart, to find whose it was.
        """
        try:
            self._compute(scorers)
        except WorkerCrash as crash:
            suspects = crash.item.scorers
            if not any(scorer.is_plug_in for scorer in suspects):
                raise
            if len(suspects) == 1:
                first = self.source.ids[self.source.batches[crash.item.number][0]]
                self.failures[suspects[0].name] = (
                    f"{suspects[0].name} crashed its worker (a fault in compiled code, an exit, or "
                    f"too much memory) in the batch of pairs that starts with {first!r}."
                )
            for scorer in scorers:
                if scorer.name not in self.failures:
                    self._finish([scorer])

    def _compute(self, scorers: Sequence[PortableScorer]) -> None:
        if not (batches := self.to_do(scorers)):
            return
        names = sorted({scorer.name for batch in batches for scorer in batch.scorers})
        isolate = any(scorer.is_plug_in for scorer in scorers)
        label = self.source.label
        if isolate or len(names) < 4:
            label += f" with {', '.join(names)}"
        total, left = sum(map(len, self.source.batches)), sum(batch.size for batch in batches)
        finished = self.workers.map(score_batch, batches, isolate=isolate)
        if isolate:
            say(f"{label}: {left:,} pairs to go")
            finished = _naming_a_stall(finished, names, max(batch.size for batch in batches))
        with progress(label, total, total - left) as advance:
            for batch, result in finished:
                self.keep(batch, result)
                advance(batch.size)

    def to_do(self, scorers: Sequence[PortableScorer]) -> list[Batch]:
        """The batches that any of these scorers lacks, each with just those that do."""
        return [
            Batch(number, len(rows), self.source.read(rows), wanted, self.strict, self.token)
            for number, rows in enumerate(self.source.batches)
            if (wanted := tuple(scorer for scorer in scorers if number not in self.done[scorer]))
        ]

    def keep(self, batch: Batch, result: BatchResult) -> None:
        """Put a finished batch in the cache, with whatever it was the first to use."""
        entries: dict[str, Any] = {}
        for scorer, scored in zip(batch.scorers, result.scored, strict=True):
            key, known = _key(self.source, scorer), self.used[scorer]
            entries[key] = self.done[scorer][batch.number] = scored
            if new := dict(result.used.items() - known.items()):
                entries[f"{key} used"] = new
                known.update(new)
        if result.lasting:
            self.cache.put(batch.number, entries)

    def _column(self, scorer: PortableScorer) -> tuple[Column, str]:
        """A finished scorer's column, and its first traceback if it has one."""
        column = Column(np.full(len(self.source.ids), np.nan))
        batches = [self.done[scorer][number] for number in range(len(self.source.batches))]
        for rows, scored in zip(self.source.batches, batches, strict=True):
            column.values[rows] = scored["values"]
            for place, status, reason in scored["problems"]:
                column.problems[int(rows[place])] = status, reason
        if batches and scorer.whole != RUN:  # there, a pair's time depends on the run's size
            cpu_ms = np.median([scored["cpu_ms"] for scored in batches])
            column.about["cpu_ms_per_pair"] = round(float(cpu_ms), 4)
        used = _used(self.source, scorer, self.cache)
        states = {name: state for each in used for name, state in each.items()}
        if data := [state for name, state in states.items() if not name.startswith("module:")]:
            column.about["key"] = digest([scorer.key, sorted(data)])
        return column, next((each["traceback"] for each in batches if each["traceback"]), "")


def _naming_a_stall(finished: Iterator[Any], names: Sequence[str], n_pairs: int) -> Iterator[Any]:
    """The finished batches, with one message if any of them is long in coming."""
    message = (
        f"{' or '.join(names)} has spent over {_PATIENCE_S} s on {n_pairs:,} pairs or fewer. If "
        "it is stuck, Ctrl-C keeps the other scores; `contactbench check` times a scorer."
    )
    said = threading.Event()

    def say_once() -> None:
        if not said.is_set():
            said.set()
            say(message)

    while True:
        timer = threading.Timer(_PATIENCE_S, say_once)
        timer.start()
        try:
            batch = next(finished, None)
        finally:
            timer.cancel()
        if batch is None:
            return
        yield batch
