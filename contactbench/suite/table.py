"""The table of pairs: a row holds a pair's answer, and all that is needed to make it again."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contactbench.digests import digest
from contactbench.errors import InputError
from contactbench.suite.splits import PREDICTED

VERSION = 1
"""Raise it whenever the same row would give other maps, or the same scores another verdict."""

NO_PLACE = -1

_DIGITS = 14


class Row(NamedTuple):
    """One pair of maps."""

    task: str
    split: str
    source: str  # PREDICTED, or the name of a measured set
    block: str  # the unit that intervals resample
    group: str  # only pairs of one task, split and group are compared
    case: str  # a change and its controls, which share their window and their reference
    answer: float  # 1 for a change and 0 for a control, or the dose
    chrom: str
    map_start: int
    bin_bp: int
    n_bins: int
    details: Mapping[str, Any]  # the family's own record of how to make the pair; JSON in a table
    edit_start: int = NO_PLACE  # with `edit_stop`, the bins that a told scorer is given
    edit_stop: int = NO_PLACE
    depth: int = 0  # the reads in each map, in a task that is run at several depths
    counted: bool = True  # False for a task that is shown, but is no part of any overall
    family: str = ""
    id: str = ""


_MIDDLE_COLUMNS = [name for name in Row._fields if name not in ("id", "family", "details")]
COLUMNS = ["id", "family", *_MIDDLE_COLUMNS, "details"]
TEXT_COLUMNS = [
    "id",
    "family",
    "task",
    "split",
    "source",
    "block",
    "group",
    "case",
    "chrom",
    "details",
]
_WHOLE_COLUMNS = ["map_start", "bin_bp", "n_bins", "edit_start", "edit_stop", "depth"]


class Identity(NamedTuple):
    """Which suite a table of pairs is. Results with different digests cannot be compared."""

    name: str
    version: int
    digest: str

    def __str__(self) -> str:
        return f"{self.name}, version {self.version}, digest {self.digest}"


def make_table(rows: Sequence[Row], made_from: str, rng: np.random.Generator) -> pd.DataFrame:
    """Make the table of pairs, whose ids and order say nothing of the rows' answers.

    A case's rows stay together, since they share a reference.
    """
    table = pd.DataFrame([row._replace(details=json.dumps(row.details)) for row in rows])  # type: ignore[arg-type]
    table = as_pairs(table.iloc[rng.permutation(len(table))])
    family_order = {name: k for k, name in enumerate(dict.fromkeys(row.family for row in rows))}
    keys = table.assign(family=table["family"].map(family_order))
    order = keys.sort_values(["family", "source", "block", "case"], kind="stable").index
    table = table.loc[order].reset_index(drop=True)
    salt = digest([made_from, identify(table).digest])
    return table.assign(id=[f"p{digest([salt, k])[:_DIGITS]}" for k in range(len(table))])


def as_pairs(table: pd.DataFrame) -> pd.DataFrame:
    """A table of pairs with its proper types, after it was read back with TEXT_COLUMNS as text."""
    if absent := [name for name in COLUMNS if name not in table]:
        raise InputError(
            f"the table of pairs has no column {', '.join(absent)}; evaluate again to rewrite it."
        )
    types = {**dict.fromkeys(TEXT_COLUMNS, str), **dict.fromkeys(_WHOLE_COLUMNS, "int64")}
    try:
        typed = table[COLUMNS].astype({**types, "answer": float})
    except ValueError as error:
        raise InputError(
            f"the table of pairs is damaged ({error}); evaluate again to rewrite it."
        ) from error
    counted = typed["counted"].astype(str).str.lower() == "true"
    return typed.assign(counted=counted).reset_index(drop=True)


def rows_of(pairs: pd.DataFrame) -> Iterator[Row]:
    """Yield each row of a table of pairs as a `Row`, with its details parsed from JSON."""
    for cells in zip(*(pairs[name].tolist() for name in Row._fields), strict=True):
        row = Row(*cells)
        yield row._replace(details=json.loads(str(row.details)))


def identify(pairs: pd.DataFrame) -> Identity:
    """Name a suite by its sources of maps, its version and a digest of its whole table."""
    sets = sorted(set(pairs["source"]) - {PREDICTED})
    name = f"predicted maps and {', '.join(sets)}" if sets else "predicted maps only"
    cells = [VERSION, *(pairs[column].tolist() for column in COLUMNS)]
    return Identity(name, VERSION, digest(cells)[:_DIGITS])
