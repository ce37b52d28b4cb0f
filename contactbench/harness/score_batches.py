"""Running scorers over a store in batches, on workers, keeping every finished batch."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contactbench.harness.batches import Watcher
from contactbench.harness.console import progress
from contactbench.harness.score_cache import ScoreCache, open_cache
from contactbench.harness.score_columns import Column
from contactbench.harness.score_recipes import Recipe, cook
from contactbench.harness.store import NO_MAP, Pairs
from contactbench.harness.workers import WorkerCrash, Workers
from contactbench.scoring.pair import ERROR, Outcome, attempt
from contactbench.scoring.sharing import forget
from contactbench.scoring.unpacking import frozen_pairs

# Stored batches are known by their number, so these are part of the cache's key.
_BATCH_ROWS, _BATCH_PIXELS = 64, 64 * 448**2


@dataclass(frozen=True)
class _Batch:
    store: Path
    finished: bool
    number: int
    pairs: list[tuple[int, int, int]]
    recipes: tuple[Recipe, ...]
    strict: bool


@dataclass
class Results:
    """The columns of the scorers that worked, and what went wrong with the rest, by name."""

    columns: dict[str, Column] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def run_scorers(
    pairs: Pairs, recipes: Sequence[Recipe], cache: ScoreCache, workers: Workers, strict: bool
) -> Results:
    """Compute what the cache lacks. With `strict`, a scorer's first exception ends the run."""
    run = _Run(pairs, recipes, cache, workers, strict)
    run.finish(recipes)
    results = Results(failures=run.crashes)
    for recipe in recipes:
        if recipe.name in run.crashes:
            continue
        column, traceback = run.column(recipe)
        if traceback and np.isnan(column.values).all():
            results.failures[recipe.name] = f"{recipe.name} failed on every pair:\n{traceback}"
            cache.discard(_cache_key(recipe))  # the cure may lie outside its files
        else:
            results.columns[recipe.name] = column
    return results


@contextmanager
def scoring_ahead(recipes: Sequence[Recipe], workers: Workers) -> Iterator[Watcher]:
    """A watcher that fills a store's cache of scores while its maps are still arriving."""
    with ExitStack() as stack:

        @cache
        def begin(unfinished: Path) -> _Run:
            pairs = stack.enter_context(Pairs(unfinished, finished=False))
            return _Run(pairs, recipes, stack.enter_context(open_cache(pairs)), workers, False)

        yield lambda unfinished, written: begin(unfinished).score_written(written)


def _cache_key(recipe: Recipe) -> str:
    return f"{recipe.key}-{_BATCH_ROWS}-{_BATCH_PIXELS}"


def _split_rows(pairs: Pairs) -> list[NDArray[np.intp]]:
    """The rows that have maps, with those of one reference side by side."""
    rows = np.argsort(pairs.map_ids[:, 0], kind="stable")
    rows = rows[pairs.map_ids[rows, 0] != NO_MAP]
    work = np.maximum(pairs.table["n_bins"].to_numpy()[rows] ** 2, _BATCH_PIXELS // _BATCH_ROWS)
    numbers = (work.cumsum() - work) // _BATCH_PIXELS
    return np.split(rows, np.flatnonzero(np.diff(numbers)) + 1) if len(rows) else []


class _Run:
    def __init__(
        self,
        pairs: Pairs,
        recipes: Sequence[Recipe],
        cache: ScoreCache,
        workers: Workers,
        strict: bool,
    ) -> None:
        self.pairs, self.cache, self.workers, self.strict = pairs, cache, workers, strict
        self.rows = _split_rows(pairs)
        self.crashes: dict[str, str] = {}
        self.done = {
            recipe: {
                number: result
                for number, result in cache.get(_cache_key(recipe)).items()
                if not (strict and result["traceback"])
            }
            for recipe in recipes
        }

    def finish(self, recipes: Sequence[Recipe]) -> None:
        """All together, to share their tracks; after a crash, apart, to find whose it was."""
        try:
            self._compute(recipes)
        except WorkerCrash as crash:
            suspects = crash.item.recipes
            if not any(recipe.is_plug_in for recipe in suspects):
                raise
            if len(suspects) == 1:
                ids = self.pairs.table["id"].iloc[self.rows[crash.item.number]]
                self.crashes[suspects[0].name] = (
                    f"{suspects[0].name} crashed its worker (a fault in compiled code, an exit, or "
                    f"too much memory) in the batch of pairs that starts with {ids.iloc[0]!r}."
                )
            rest = [recipe for recipe in recipes if recipe.name not in self.crashes]
            self.finish([recipe for recipe in rest if not recipe.is_plug_in])
            for recipe in rest:
                if recipe.is_plug_in:
                    self.finish([recipe])

    def score_written(self, written: NDArray[np.bool_]) -> None:
        """Of a store that is being filled, the batches whose maps are all there."""
        batches = self._batches(list(self.done), written)
        for batch, results in self.workers.map(_score_batch, batches, isolate=True):
            self._keep(batch, results)

    def _compute(self, recipes: Sequence[Recipe]) -> None:
        if not (batches := self._batches(recipes)):
            return
        names = {recipe.name for batch in batches for recipe in batch.recipes}
        label = "Scoring" if len(names) > 3 else f"Scoring with {', '.join(sorted(names))}"
        isolate = any(recipe.is_plug_in for batch in batches for recipe in batch.recipes)
        total, left = sum(map(len, self.rows)), sum(len(batch.pairs) for batch in batches)
        with progress(label, total, total - left) as advance:
            for batch, results in self.workers.map(_score_batch, batches, isolate=isolate):
                self._keep(batch, results)
                advance(len(batch.pairs))

    def _batches(
        self, recipes: Sequence[Recipe], written: NDArray[np.bool_] | None = None
    ) -> list[_Batch]:
        described = np.column_stack([self.pairs.map_ids, self.pairs.table["n_bins"]])
        store, finished = self.pairs.path.absolute(), self.pairs.finished
        return [
            _Batch(store, finished, number, described[rows].tolist(), wanted, self.strict)
            for number, rows in enumerate(self.rows)
            if (wanted := tuple(recipe for recipe in recipes if number not in self.done[recipe]))
            and (written is None or written[self.pairs.map_ids[rows]].all())
        ]

    def _keep(self, batch: _Batch, results: list[dict[str, Any]]) -> None:
        by_recipe = dict(zip(batch.recipes, results, strict=True))
        self.cache.put(batch.number, {_cache_key(r): v for r, v in by_recipe.items()})
        for recipe, result in by_recipe.items():
            self.done[recipe][batch.number] = result

    def column(self, recipe: Recipe) -> tuple[Column, str]:
        """A finished scorer's column, and its first traceback if it has one."""
        column = Column(np.full(len(self.pairs), np.nan))
        results = [self.done[recipe][number] for number in range(len(self.rows))]
        for rows, result in zip(self.rows, results, strict=True):
            column.values[rows] = result["values"]
            column.problems |= {
                int(rows[k]): (status, why) for k, status, why in result["problems"]
            }
        if costs := [result["cpu_ms"] for result in results]:
            column.about["cpu_ms_per_pair"] = round(float(np.median(costs)), 4)
        return column, next((each["traceback"] for each in results if each["traceback"]), "")


def _score_batch(batch: _Batch) -> list[dict[str, Any]]:
    """Each scorer's values, problems and cost.

    The cost is that of the last pair, on which each scorer runs with nothing shared: otherwise
    the first scorer to want a track would pay for all.
    """
    scorers = cook(batch.recipes)
    outcomes: list[list[Outcome]] = [[] for _ in scorers]
    cpu_ms = [0.0] * len(scorers)
    with Pairs(batch.store, finished=batch.finished) as pairs:
        for count, pair in enumerate(
            frozen_pairs(pairs.packed, batch.pairs, pairs.first_diagonal), 1
        ):
            for k, scorer in enumerate(scorers):
                if count == len(batch.pairs):
                    forget(*pair)
                began = time.thread_time()
                outcomes[k].append(attempt(scorer, *pair, strict=batch.strict))
                cpu_ms[k] = 1000 * (time.thread_time() - began)
            del pair  # or two pairs of large maps would be held at once
    return [
        {
            "values": [outcome.value for outcome in own],
            "problems": [
                (k, each.status, each.reason) for k, each in enumerate(own) if each.status
            ],
            "traceback": next((each.traceback for each in own if each.status == ERROR), ""),
            "cpu_ms": cost,
        }
        for own, cost in zip(outcomes, cpu_ms, strict=True)
    ]
