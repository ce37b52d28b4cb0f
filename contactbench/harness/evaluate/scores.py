"""Scoring the tasks' pairs with a run's scorers, keeping every finished batch."""

import inspect
import pickle
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contactbench.analysis.tasks import controls
from contactbench.harness.evaluate.folder import FORMAT_VERSION, EvaluationFolder
from contactbench.harness.evaluate.pairs import TaskMaps, describe_pairs
from contactbench.harness.running.console import say
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.batches import run_scorers
from contactbench.harness.score.sources import PairSource, split_rows
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import checksum, digest, write_json, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_cache import open_cache
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.harness.storage.store import open_pairs
from contactbench.models import read_sampling
from contactbench.models.hic import preparation
from contactbench.perturbations import distortions
from contactbench.scoring.columns import Column
from contactbench.scoring.contract import Scorer
from contactbench.scoring.outcomes import ERROR
from contactbench.scoring.places import locate_pairs
from contactbench.scoring.plugins.choice import Choice
from contactbench.scoring.plugins.portable import PortableScorer, package_digest

_MISSING_COLUMNS = ["id", "score", "status", "reason"]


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
    ownership.reserve(run, [folder.missing, folder.scores, folder.manifest])
    pairs, listed = folder.read_pairs(), read_manifest(run)["columns"]
    # A scorer that is not listed failed on the run's own maps, and has been reported already.
    recipes = [
        recipe
        for name, recipe in choice.scorers.items()
        if choice.entries[name]["role"] == "score" and (name in listed or not run.maps.exists())
    ]
    columns = _columns(folder, pairs, recipes, workers, strict)

    ids = pairs["id"].tolist()
    values = {name: column.values for name, column in columns.items()}
    problems = [
        (ids[row], name, *problem)
        for name, column in columns.items()
        for row, problem in sorted(column.problems.items())
    ]
    missing = pd.DataFrame(problems, columns=_MISSING_COLUMNS)
    for name, reasons in missing[missing["status"] == ERROR].groupby("score")["reason"]:
        say(
            f"warning: {name} failed on {len(reasons):,} of {len(pairs):,} task pairs, most often "
            f"{reasons.mode().iloc[0]}; such pairs earn it nothing."
        )
    about: dict[str, Any] = {name: {"family": "control", "new": False} for name in columns}
    for recipe in recipes:
        in_run = listed.get(recipe.name, {})
        about[recipe.name] = {
            "family": choice.entries[recipe.name]["family"],
            "new": recipe.is_plug_in or "[" in recipe.name,
            "cpu_ms_per_pair": in_run.get("cpu_ms_per_pair"),
            "key_in_run": in_run.get("key"),
        }
    # The run keeps the scores of a plug-in whose file has gone, and so do the tasks.
    if folder.has_scores and (out_of_reach := [n for n in listed if n not in choice.scorers]):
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


def _columns(
    folder: EvaluationFolder,
    pairs: pd.DataFrame,
    recipes: Sequence[PortableScorer],
    workers: Workers,
    strict: bool,
) -> dict[str, Column]:
    """Each scorer's and control's column, with a value for every row of pairs.tsv."""
    seed = folder.design()["identity"]["seed"]
    maps = TaskMaps(folder.maps, folder.read_template(), folder.geometry(), seed)
    recipes = [
        *recipes,
        *(
            PortableScorer(name, name, False, None, pickle.dumps(Scorer(control, name)))
            for name, control in controls.CONTROLS.items()
        ),
    ]
    with open_pairs(folder.maps) as stored, open_cache(stored) as cached:
        described = describe_pairs(pairs, stored)
        # A distortion of the template lies nowhere, and has only a bin size.
        sources = stored.table.set_index("id").reindex(pairs["source"])
        places = locate_pairs(sources.assign(bin_bp=maps.geometry.bin_bp))
        order = np.array(sorted(range(len(described)), key=described.__getitem__))
        source = PairSource(
            pairs["id"].tolist(),
            split_rows(order, np.full(len(order), maps.geometry.n_bins)),
            lambda rows: partial(maps.frozen, [described[row] for row in rows], places[rows]),
            digest([_deriving_code(), checksum(folder.template), seed, described]),
            "Scoring the tasks",
        )
        results = run_scorers(source, recipes, cached, workers, strict)
    for name, failure in results.failures.items():
        problems = dict.fromkeys(range(len(pairs)), (ERROR, failure.strip().splitlines()[-1]))
        results.columns[name] = Column(np.full(len(pairs), np.nan), problems)
    return {recipe.name: results.columns[recipe.name] for recipe in recipes}
