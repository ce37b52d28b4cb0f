"""Scoring the tasks' pairs with a run's scorers, keeping every finished batch."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contactbench.analysis.tasks import controls
from contactbench.harness.console import progress, say
from contactbench.harness.evaluate_folder import FORMAT_VERSION, EvaluationFolder
from contactbench.harness.evaluate_pairs import Pair, TaskMaps, describe_pairs
from contactbench.harness.files import checksum, digest, write_json, write_table
from contactbench.harness.folder import RunFolder
from contactbench.harness.score_cache import ScoreCache, open_cache
from contactbench.harness.score_choice import Choice
from contactbench.harness.score_columns import read_manifest
from contactbench.harness.score_recipes import Recipe, cook, package_digest
from contactbench.harness.store import open_pairs
from contactbench.harness.workers import WorkerCrash, Workers
from contactbench.models import read_sampling
from contactbench.models.hic import preparation
from contactbench.perturbations import distortions
from contactbench.scoring.contract import Scorer
from contactbench.scoring.pair import ERROR, Outcome, attempt

_BATCH_ROWS, _BATCH_PIXELS = 64, 64 * 448**2
_MISSING_COLUMNS = ["id", "score", "status", "reason"]
_CRASHED = Outcome(np.nan, ERROR, "it crashed its worker on the task maps")


def score_tasks(run: RunFolder, choice: Choice, workers: Workers, strict: bool = False) -> None:
    """Bring evaluation/'s scores level with the run's scorers, if the run has been evaluated.

    Only what is new or changed is computed, and the model is never needed. The caller holds the
    folder's lock.
    """
    folder = EvaluationFolder(run)
    if not folder.has_maps:
        if folder.has_scores:
            say(
                f"{folder.path} has no maps, so new scorers stay out of the scorecard; "
                "`contactbench evaluate` predicts them again."
            )
        return
    pairs, listed = folder.read_pairs(), read_manifest(run)["columns"]
    # A scorer that is not listed failed on the run's own maps, and has been reported already.
    recipes = [
        recipe
        for name, recipe in choice.recipes.items()
        if choice.entries[name]["role"] == "score" and (name in listed or not run.maps.exists())
    ]
    outcomes = _outcomes(folder, pairs, recipes, workers, strict)

    values = {name: [each.value for each in own] for name, own in outcomes.items()}
    problems = [
        (pair_id, name, each.status, each.reason)
        for name, own in outcomes.items()
        for pair_id, each in zip(pairs["id"].tolist(), own, strict=True)
        if each.status
    ]
    missing = pd.DataFrame(problems, columns=_MISSING_COLUMNS)
    for name, reasons in missing[missing["status"] == ERROR].groupby("score")["reason"]:
        say(
            f"warning: {name} failed on {len(reasons):,} of {len(pairs):,} task pairs, most often "
            f"{reasons.mode().iloc[0]}; such pairs earn it nothing."
        )
    about: dict[str, Any] = {name: {"family": "control", "new": False} for name in outcomes}
    for recipe in recipes:
        in_run = listed.get(recipe.name, {})
        about[recipe.name] = {
            "family": choice.entries[recipe.name]["family"],
            "new": recipe.is_plug_in or "[" in recipe.name,
            "cpu_ms_per_pair": in_run.get("cpu_ms_per_pair"),
            "key_in_run": in_run.get("key"),
        }
    # The run keeps the scores of a plug-in whose file has gone, and so do the tasks.
    if folder.has_scores and (out_of_reach := [n for n in listed if n not in choice.recipes]):
        earlier, described = _earlier(
            folder, pairs, {n: listed[n].get("key") for n in out_of_reach}
        )
        values, about = values | dict(earlier.items()), about | described
        reasons = folder.read_missing()
        missing = pd.concat([missing, reasons[reasons["score"].isin(described)]])
    write_table(folder.missing, missing)
    write_table(folder.scores, pd.DataFrame({"id": pairs["id"], **values}))
    write_json(folder.manifest, {"version": FORMAT_VERSION, "columns": about})


def _earlier(
    folder: EvaluationFolder, pairs: pd.DataFrame, keys: dict[str, str | None]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The stored columns that the code with these keys made."""
    wanted = {name: key for name, key in keys.items() if key}
    if not wanted:
        return pd.DataFrame(), {}
    values, about = folder.read_scores(pairs)
    same = [name for name, key in wanted.items() if about.get(name, {}).get("key_in_run") == key]
    return values[same], {name: about[name] for name in same}


@cache
def _deriving_code() -> str:
    parts = (distortions, read_sampling, preparation, controls, TaskMaps)
    return digest([package_digest(), *(checksum(Path(inspect.getfile(each))) for each in parts)])


@dataclass(frozen=True, eq=False)
class _Batch:
    number: int
    maps: TaskMaps
    pairs: list[Pair]
    recipes: tuple[Recipe, ...]
    controls: tuple[str, ...]
    strict: bool


def _score_batch(batch: _Batch) -> dict[str, list[Outcome]]:
    scorers = dict(zip((each.name for each in batch.recipes), cook(batch.recipes), strict=True))
    scorers |= {name: Scorer(controls.CONTROLS[name], name) for name in batch.controls}
    outcomes: dict[str, list[Outcome]] = {name: [] for name in scorers}
    for pair in batch.maps.frozen(batch.pairs):
        for name, scorer in scorers.items():
            outcome = attempt(scorer, *pair, strict=batch.strict)
            outcomes[name].append(outcome._replace(traceback=""))
    return outcomes


def _outcomes(
    folder: EvaluationFolder,
    pairs: pd.DataFrame,
    recipes: Sequence[Recipe],
    workers: Workers,
    strict: bool,
) -> dict[str, list[Outcome]]:
    """Each scorer's and control's outcome for every row of pairs.tsv."""
    seed = folder.design()["identity"]["seed"]
    maps = TaskMaps(folder.maps, folder.read_template(), folder.geometry(), seed)
    with open_pairs(folder.maps) as stored, open_cache(stored) as cached:
        described = describe_pairs(pairs, stored)
        order = sorted(range(len(described)), key=described.__getitem__)
        size = min(_BATCH_ROWS, max(_BATCH_PIXELS // maps.geometry.n_bins**2, 1))
        batches = [
            [described[row] for row in order[start : start + size]]
            for start in range(0, len(order), size)
        ]
        inputs = digest([_deriving_code(), checksum(folder.template), seed, batches])
        keys = {recipe.name: recipe.key for recipe in recipes} | {n: n for n in controls.CONTROLS}
        keys = {name: digest([inputs, key]) for name, key in keys.items()}
        scoring = _Scoring(maps, batches, keys, cached, workers, strict)
        scoring.finish(recipes)
    places = np.argsort(order)
    return {name: [own[k] for k in places] for name, own in scoring.in_order().items()}


@dataclass
class _Scoring:
    maps: TaskMaps
    batches: list[list[Pair]]
    keys: dict[str, str]
    cached: ScoreCache
    workers: Workers
    strict: bool

    def __post_init__(self) -> None:
        # A batch on which a scorer raised is tried again, since the cure may lie outside its files.
        self.done = {
            name: {
                number: [Outcome(*each) for each in outcomes]
                for number, outcomes in self.cached.get(key).items()
                if not all(status == ERROR for _, status, *_ in outcomes)
                and not (self.strict and any(status == ERROR for _, status, *_ in outcomes))
            }
            for name, key in self.keys.items()
        }

    def finish(self, recipes: Sequence[Recipe]) -> None:
        """All together, to share their maps and tracks; after a crash, each plug-in alone."""
        try:
            self._compute(recipes)
        except WorkerCrash:
            plug_ins = [recipe for recipe in recipes if recipe.is_plug_in]
            if not plug_ins:
                raise
            self._compute([recipe for recipe in recipes if not recipe.is_plug_in])
            for recipe in plug_ins:
                try:
                    self._compute([recipe])
                except WorkerCrash:
                    self.done[recipe.name] = {}

    def _compute(self, recipes: Sequence[Recipe]) -> None:
        jobs = []
        for number, pairs in enumerate(self.batches):
            wanted = tuple(each for each in recipes if number not in self.done[each.name])
            unchecked = tuple(name for name in controls.CONTROLS if number not in self.done[name])
            if wanted or unchecked:
                jobs.append(_Batch(number, self.maps, pairs, wanted, unchecked, self.strict))
        if not jobs:
            return
        isolate = any(recipe.is_plug_in for job in jobs for recipe in job.recipes)
        total, left = sum(map(len, self.batches)), sum(len(job.pairs) for job in jobs)
        with progress("Scoring the tasks", total, total - left) as advance:
            for job, outcomes in self.workers.map(_score_batch, jobs, isolate=isolate):
                self.cached.put(job.number, {self.keys[n]: own for n, own in outcomes.items()})
                for name, own in outcomes.items():
                    self.done[name][job.number] = own
                advance(len(job.pairs))

    def in_order(self) -> dict[str, list[Outcome]]:
        return {
            name: [
                outcome
                for number, pairs in enumerate(self.batches)
                for outcome in done.get(number, [_CRASHED] * len(pairs))
            ]
            for name, done in self.done.items()
        }
