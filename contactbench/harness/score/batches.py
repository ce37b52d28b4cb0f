"""Running scorers over pairs of maps in batches, on workers, keeping every finished batch."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.harness.running.console import progress, say
from contactbench.harness.running.workers import WorkerCrash, Workers
from contactbench.harness.score.portable import PortableScorer, library_versions, load_in_worker
from contactbench.harness.storage.batches import Watcher
from contactbench.harness.storage.files import digest
from contactbench.harness.storage.score_cache import ScoreCache, open_cache
from contactbench.harness.storage.score_columns import Column
from contactbench.harness.storage.store import NO_MAP, Pairs
from contactbench.maps import Map
from contactbench.own_code.watch import Dependencies, first_changed
from contactbench.scoring.pair import ERROR, Outcome, attempt
from contactbench.scoring.sharing import forget
from contactbench.scoring.unpacking import frozen_pairs

# Stored batches are known by their number, so these are part of the cache's key.
_BATCH_ROWS, _BATCH_PIXELS = 64, 64 * 448**2
_PATIENCE_S = 20


class PairSource(NamedTuple):
    """Pairs to score. `read(rows)` is a picklable job that yields those rows' frozen maps.

    `key` tells apart different pairs that are made from one store.
    """

    ids: Sequence[str]
    batches: list[NDArray[np.intp]]
    read: Callable[[NDArray[np.intp]], Callable[[], Iterator[tuple[Map, Map]]]]
    key: str = ""
    label: str = "Scoring"


@dataclass(frozen=True)
class _Batch:
    number: int
    size: int
    pairs: Callable[[], Iterator[tuple[Map, Map]]]
    recipes: tuple[PortableScorer, ...]
    strict: bool
    token: str  # tells a worker to load the plug-ins, and so their data, afresh


@dataclass
class ScoredColumns:
    """The columns of the scorers that worked, and what went wrong with the rest, by name."""

    columns: dict[str, Column] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def split_rows(rows: NDArray[np.intp], n_bins: NDArray[np.int64]) -> list[NDArray[np.intp]]:
    """Batches of these rows, in order, whose maps have these sides."""
    work = np.maximum(n_bins**2, _BATCH_PIXELS // _BATCH_ROWS)
    numbers = (work.cumsum() - work) // _BATCH_PIXELS
    return np.split(rows, np.flatnonzero(np.diff(numbers)) + 1) if len(rows) else []


def stored(pairs: Pairs) -> PairSource:
    """A store's rows that have maps, with those of one reference side by side."""
    described = np.column_stack([pairs.map_ids, pairs.table["n_bins"]])
    rows = np.argsort(pairs.map_ids[:, 0], kind="stable")
    rows = rows[pairs.map_ids[rows, 0] != NO_MAP]
    read = partial(_read_stored, pairs.path.absolute(), pairs.finished)
    batches = split_rows(rows, described[rows, 2])
    return PairSource(
        pairs.table["id"].tolist(), batches, lambda some: partial(read, described[some].tolist())
    )


def _read_stored(
    path: Path, finished: bool, described: list[tuple[int, int, int]]
) -> Iterator[tuple[Map, Map]]:
    with Pairs(path, finished=finished) as pairs:
        yield from frozen_pairs(pairs.packed, described, pairs.first_diagonal)


def run_scorers(
    source: PairSource,
    recipes: Sequence[PortableScorer],
    cache: ScoreCache,
    workers: Workers,
    strict: bool,
) -> ScoredColumns:
    """Compute what the cache lacks. With `strict`, a scorer's first exception ends the run."""
    run = _Run(source, recipes, cache, workers, strict)
    # A file's plug-ins run apart from the rest, so that it is known who stalls and who read what.
    groups: dict[object, list[PortableScorer]] = {}
    for recipe in sorted(recipes, key=lambda recipe: recipe.is_plug_in):
        groups.setdefault(recipe.is_plug_in and (recipe.file or recipe.name), []).append(recipe)
    for group in groups.values():
        run.finish(group)
    results = ScoredColumns(failures=run.crashes)
    for recipe in recipes:
        if recipe.name in run.crashes:
            continue
        column, traceback = run.column(recipe)
        if traceback and np.isnan(column.values).all():
            results.failures[recipe.name] = f"{recipe.name} failed on every pair:\n{traceback}"
            _forget(source, recipe, cache)  # the cure may lie outside its files
        else:
            results.columns[recipe.name] = column
    return results


def unfinished(
    source: PairSource, recipes: Sequence[PortableScorer], cache: ScoreCache, workers: Workers
) -> list[PortableScorer]:
    """The scorers that have pairs left to score. Results that no longer hold are dropped first."""
    for recipe in (recipe for recipe in recipes if recipe.is_plug_in):
        changed = next(filter(None, map(first_changed, _used(source, recipe, cache))), None)
        if changed:
            say(f"{changed} has changed, so {recipe.name} is computed again.")
            workers.restart()  # one that is running may hold the old library
        if changed or recipe.recompute:
            _forget(source, recipe, cache)
    return [r for r in recipes if len(cache.batches(_key(source, r))) < len(source.batches)]


def _key(source: PairSource, recipe: PortableScorer) -> str:
    return f"{source.key}{recipe.key}-{_BATCH_ROWS}-{_BATCH_PIXELS}-{library_versions()}"


def _used(source: PairSource, recipe: PortableScorer, cache: ScoreCache) -> list[Dependencies]:
    """What each of a plug-in's stored batches was the first to use."""
    return list(cache.get(f"{_key(source, recipe)} used").values())


def _forget(source: PairSource, recipe: PortableScorer, cache: ScoreCache) -> None:
    cache.discard(_key(source, recipe))
    cache.discard(f"{_key(source, recipe)} used")


@contextmanager
def scoring_ahead(recipes: Sequence[PortableScorer], workers: Workers) -> Iterator[Watcher]:
    """A watcher that fills a store's cache of scores while its maps are still arriving."""
    with ExitStack() as stack:

        @cache
        def begin(unfinished: Path) -> tuple[Pairs, _Run]:
            pairs = stack.enter_context(Pairs(unfinished, finished=False))
            scores = stack.enter_context(open_cache(pairs))
            return pairs, _Run(stored(pairs), recipes, scores, workers, strict=False)

        def score_written(unfinished: Path, written: NDArray[np.bool_]) -> None:
            pairs, run = begin(unfinished)
            whole = written[pairs.map_ids[:, 0]] & written[pairs.map_ids[:, 1]]
            ready = [b for b in run.to_do(recipes) if whole[run.source.batches[b.number]].all()]
            for batch, results in workers.map(_score_batch, ready, isolate=True):
                run.keep(batch, results)

        yield score_written


class _Run:
    def __init__(
        self,
        source: PairSource,
        recipes: Sequence[PortableScorer],
        cache: ScoreCache,
        workers: Workers,
        strict: bool,
    ) -> None:
        self.source, self.cache, self.workers, self.strict = source, cache, workers, strict
        self.crashes: dict[str, str] = {}
        self.token = uuid.uuid4().hex
        unfinished(source, recipes, cache, workers)
        self.used: dict[PortableScorer, Dependencies] = {recipe: {} for recipe in recipes}
        self.done = {
            recipe: {
                number: result
                for number, result in cache.get(_key(source, recipe)).items()
                if not (strict and result["traceback"])
            }
            for recipe in recipes
        }

    def finish(self, recipes: Sequence[PortableScorer]) -> None:
        """All together, to share their tracks; after a crash, apart, to find whose it was."""
        try:
            self._compute(recipes)
        except WorkerCrash as crash:
            suspects = crash.item.recipes
            if not any(recipe.is_plug_in for recipe in suspects):
                raise
            if len(suspects) == 1:
                first = self.source.ids[self.source.batches[crash.item.number][0]]
                self.crashes[suspects[0].name] = (
                    f"{suspects[0].name} crashed its worker (a fault in compiled code, an exit, or "
                    f"too much memory) in the batch of pairs that starts with {first!r}."
                )
            for recipe in recipes:
                if recipe.name not in self.crashes:
                    self.finish([recipe])

    def _compute(self, recipes: Sequence[PortableScorer]) -> None:
        if not (batches := self.to_do(recipes)):
            return
        names = sorted({recipe.name for batch in batches for recipe in batch.recipes})
        isolate = any(recipe.is_plug_in for recipe in recipes)
        label = self.source.label
        if isolate or len(names) < 4:
            label += f" with {', '.join(names)}"
        total, left = sum(map(len, self.source.batches)), sum(batch.size for batch in batches)
        if isolate:
            say(f"{label}: {left:,} pairs to go")
        with progress(label, total, total - left) as advance:
            finished = self.workers.map(_score_batch, batches, isolate=isolate)
            for batch, results in _naming_a_stall(finished, names) if isolate else finished:
                self.keep(batch, results)
                advance(batch.size)

    def to_do(self, recipes: Sequence[PortableScorer]) -> list[_Batch]:
        return [
            _Batch(number, len(rows), self.source.read(rows), wanted, self.strict, self.token)
            for number, rows in enumerate(self.source.batches)
            if (wanted := tuple(recipe for recipe in recipes if number not in self.done[recipe]))
        ]

    def keep(self, batch: _Batch, results: list[dict[str, Any]]) -> None:
        by_recipe = dict(zip(batch.recipes, results, strict=True))
        entries = {}
        for recipe, result in by_recipe.items():
            key, known = _key(self.source, recipe), self.used[recipe]
            used = result.pop("used")
            entries[key] = result
            if new := {name: state for name, state in used.items() if known.get(name) != state}:
                entries[f"{key} used"] = new
                known.update(new)
        self.cache.put(batch.number, entries)
        for recipe, result in by_recipe.items():
            self.done[recipe][batch.number] = result

    def column(self, recipe: PortableScorer) -> tuple[Column, str]:
        """A finished scorer's column, and its first traceback if it has one."""
        column = Column(np.full(len(self.source.ids), np.nan))
        results = [self.done[recipe][number] for number in range(len(self.source.batches))]
        for rows, result in zip(self.source.batches, results, strict=True):
            column.values[rows] = result["values"]
            column.problems |= {
                int(rows[k]): (status, why) for k, status, why in result["problems"]
            }
        if costs := [result["cpu_ms"] for result in results]:
            column.about["cpu_ms_per_pair"] = round(float(np.median(costs)), 4)
        used = _used(self.source, recipe, self.cache)
        if data := {n: s for each in used for n, s in each.items() if not n.startswith("module:")}:
            column.about["key"] = digest([recipe.key, sorted(data.values())])
        return column, next((each["traceback"] for each in results if each["traceback"]), "")


def _naming_a_stall(finished: Iterator[Any], names: Sequence[str]) -> Iterator[Any]:
    """The finished batches, with one message if any of them is long in coming."""
    message = (
        f"{' or '.join(names)} has spent over {_PATIENCE_S} s on {_BATCH_ROWS} pairs or fewer. If "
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


def _score_batch(batch: _Batch) -> list[dict[str, Any]]:
    """Each scorer's values, problems and cost, and what plug-ins have used.

    The cost is that of the last pair, on which each scorer runs with nothing shared: otherwise
    the first scorer to want a track would pay for all.
    """
    scorers, watch = load_in_worker(batch.recipes, batch.token)
    outcomes: list[list[Outcome]] = [[] for _ in scorers]
    cpu_ms = [0.0] * len(scorers)
    with batch.recipes[0].own_modules_first():
        for count, pair in enumerate(batch.pairs(), 1):
            for k, scorer in enumerate(scorers):
                if count == batch.size:
                    forget(*pair)
                began = time.thread_time()
                with watch.active() if watch else nullcontext():
                    outcomes[k].append(attempt(scorer, *pair, strict=batch.strict))
                cpu_ms[k] = 1000 * (time.thread_time() - began)
            del pair  # or two pairs of large maps would be held at once
    used = watch.found() if watch else {}
    return [
        {
            "values": [outcome.value for outcome in own],
            "problems": [
                (k, each.status, each.reason) for k, each in enumerate(own) if each.status
            ],
            "traceback": next((each.traceback for each in own if each.status == ERROR), ""),
            "cpu_ms": cost,
            "used": used,
        }
        for own, cost in zip(outcomes, cpu_ms, strict=True)
    ]
