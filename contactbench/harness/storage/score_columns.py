"""The three files that hold a run's scores: scores.tsv, missing.tsv and scores.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.storage.files import (
    read_record,
    read_written_table,
    require_readable_version,
    write_json,
    write_table,
)
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.store import ROW_KEY
from contactbench.scoring.columns import Column

MANIFEST_VERSION = 1
_MANIFEST_TYPES = {"version": int, "scorers": list, "tables": list, "columns": dict}
NO_MAPS = "no maps"


def read_manifest(folder: RunFolder | None) -> dict[str, Any]:
    """Read a folder's scores.json, or give an empty one if the folder has not been scored."""
    empty: dict[str, Any] = {
        "score_settings": None,
        "built_ins": True,
        "scorers": [],
        "tables": [],
        "columns": {},
    }
    if folder is None:
        return empty
    if not folder.manifest.exists():  # but `generate` may have recorded what to score with
        settings = folder.record().get("settings", {}) if folder.has_record else {}
        scorers, score_settings = settings.get("scorer", []), settings.get("score_settings")
        return empty | {"scorers": scorers, "score_settings": score_settings}
    manifest = read_record(folder.manifest, _MANIFEST_TYPES)
    entries = manifest.get("columns", {}).values()
    if not all(isinstance(entry, dict) and "role" in entry for entry in entries) or not all(
        isinstance(text, str) for name in ("scorers", "tables") for text in manifest.get(name, ())
    ):
        raise InputError(f"{folder.manifest} is damaged; restore it, or delete it and score again.")
    require_readable_version(folder.manifest, manifest.get("version", 0), MANIFEST_VERSION)
    return empty | manifest


def score_table(labels: pd.DataFrame, columns: Mapping[str, Column]) -> pd.DataFrame:
    """The pairs' labels, followed by each column's values."""
    values = pd.DataFrame({name: each.values for name, each in columns.items()}, labels.index)
    return pd.concat([labels, values], axis=1)


def write_scores(
    folder: RunFolder, labels: pd.DataFrame, columns: Mapping[str, Column], chosen: dict[str, Any]
) -> pd.DataFrame:
    """Write missing.tsv, scores.tsv and scores.json, and return the score table."""
    no_maps = {row: (NO_MAPS, why) for row, why in enumerate(labels["reason"]) if why}
    missing = pd.DataFrame(
        [
            (row, name, *problem)
            for name, column in columns.items()
            for row, problem in (column.problems | no_maps).items()
        ],
        columns=["row", "score", "status", "reason"],
    ).sort_values("row", kind="stable", ignore_index=True)
    keys = labels[ROW_KEY].iloc[missing.pop("row").to_numpy(int)].reset_index(drop=True)
    table = score_table(labels, columns)
    described = {name: {"role": "label"} for name in labels} | {
        name: column.about for name, column in columns.items()
    }
    write_table(folder.missing, pd.concat([keys, missing], axis=1))
    write_table(folder.scores, table)
    write_json(folder.manifest, {"version": MANIFEST_VERSION, **chosen, "columns": described})
    return table


def read_columns(
    folder: RunFolder, labels: pd.DataFrame, wanted: Mapping[str, dict[str, Any]]
) -> dict[str, Column]:
    """Those of the wanted columns that an earlier `write_scores` left whole."""
    if not (wanted and folder.scores.exists() and folder.missing.exists()):
        return {}
    table = read_written_table(folder.scores, ROW_KEY)
    missing = read_written_table(folder.missing, [*ROW_KEY, "score", "status", "reason"])
    keys = pd.MultiIndex.from_frame(labels[ROW_KEY])
    if not pd.MultiIndex.from_frame(table[ROW_KEY]).equals(keys):
        return {}
    missing["row"] = keys.get_indexer(pd.MultiIndex.from_frame(missing[ROW_KEY]))
    columns = {}
    for name in filter(table.columns.__contains__, wanted):
        own = missing.loc[missing["score"] == name, ["row", "status", "reason"]]
        problems = {row: (status, reason) for row, status, reason in own.itertuples(index=False)}
        columns[name] = Column(table[name].to_numpy(np.float64), problems, wanted[name])
    return columns
