"""Reading a run's score table by the roles that its scores.json gives to the columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from contactbench.analysis.columns import named_columns
from contactbench.analysis.scores import ScoreTable, split_columns

_PLACES = ("n_bins", "bin_bp", "map_start", "tile_start", "tile_end")
_LONGEST_GENOME_BP = 10**12

About = Mapping[str, Mapping[str, Any]]


def split_by_roles(
    table: pd.DataFrame, about: About, scores: Sequence[str], group_by: Sequence[str]
) -> ScoreTable:
    """The table as a ScoreTable. If `scores` names some columns, the rest become statistics."""
    numeric = _numeric(about)
    methods = named_columns(scores, numeric, "--scores")
    methods = methods or [name for name in numeric if about[name]["role"] == "score"]
    statistics = [name for name in numeric if name not in methods]
    groups = named_columns(group_by, table.columns.drop(numeric), "--group-by")
    return split_columns(table, methods, statistics, about, groups)


def scores_without_numbers(table: pd.DataFrame, about: About) -> list[str]:
    """The scores and statistics that the table lacks, or holds as text."""
    return [name for name in _numeric(about) if name not in table or not _is_numeric(table[name])]


def impossible_places(table: pd.DataFrame) -> list[str]:
    """The columns that should place a map on a genome, and hold no numbers of a genome's size."""
    filled = {name: table[name].dropna() for name in _PLACES if name in table}
    return [
        name
        for name, values in filled.items()
        if len(values) and not (_is_numeric(values) and values.abs().max() <= _LONGEST_GENOME_BP)
    ]


def _numeric(about: About) -> list[str]:
    return [name for name, entry in about.items() if entry["role"] != "label"]


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu"
