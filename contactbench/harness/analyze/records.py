"""A run's records as `analyze` and `show` rely on them. The folder may be anyone's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.storage.files import read_written_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest

_COLUMN_TYPES: dict[str, Any] = {
    "role": str,
    "family": str,
    "label": str,
    "citation": str,
    "description": str,
    "parameters": dict,
    "cpu_ms_per_pair": int | float | None,
}


def damaged(path: Path, sign: str) -> InputError:
    """The error for a file of ours that cannot be read; `sign` is what shows it."""
    return InputError(
        f"{path} is damaged ({sign}); restore it, or repeat the command that made it."
    )


def is_evaluation(folder: RunFolder) -> bool:
    """Whether this is a run's suite or evaluation/, whose scores are laid out otherwise."""
    return (folder.path / "design.json").exists() and not folder.has_record


def checked_manifest(run: RunFolder) -> dict[str, Any]:
    """Read scores.json, and check the types of the entries that a report prints."""
    if is_evaluation(run):
        raise InputError(f"{run.path} is a run's evaluation; give the run's own folder instead.")
    manifest = read_manifest(run)
    if not isinstance(manifest["score_settings"], str | int | None):
        raise damaged(run.manifest, "its score_settings is not a name")
    for name, entry in manifest["columns"].items():
        for key, expected in _COLUMN_TYPES.items():
            if key in entry and not isinstance(entry[key], expected):
                raise damaged(run.manifest, f"the {key} of {name} is {entry[key]!r:.40}")
    return manifest


def checked_table(path: Path, text_columns: Sequence[str], needed: Sequence[str]) -> pd.DataFrame:
    """A table that contactbench wrote, which must have the `needed` columns."""
    try:
        table = read_written_table(path, text_columns)
    except (pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeError) as error:
        raise damaged(path, str(error).strip()) from error
    if lacking := [name for name in needed if name not in table]:
        raise damaged(path, f"it has no column {lacking[0]}")
    return table
