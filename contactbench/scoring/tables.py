"""Scores made elsewhere: a table joined to a run's pairs by `id`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from textwrap import shorten

import numpy as np
import pandas as pd

from contactbench.errors import InputError
from contactbench.maps import MAX_PAIRS
from contactbench.scoring.columns import Column, about
from contactbench.scoring.outcomes import UNDEFINED
from contactbench.text.cells import numbers, refuse_rows
from contactbench.text.tables import read_table

_COORDINATES = ("chr", "chromosome", "start", "end", "pos")


def external_columns(
    path: Path, labels: pd.DataFrame, row_key: Sequence[str], say: Callable[[str], None]
) -> dict[str, Column]:
    """Every column of numbers that is not a label, in the order of the run's rows.

    `row_key` names the labels that tell rows apart, `id` first. `say` hears what is left out.
    """
    table = read_table(path, ["id"], MAX_PAIRS)
    table = table.rename(columns=lambda name: name.lower() if name.lower() in row_key else name)
    if table.columns.has_duplicates:
        raise InputError(f"{path} names one of {', '.join(row_key)} twice; remove one.")
    lines = _matching_lines(table, labels, path, row_key, say)
    not_scores = {*map(str.lower, labels.columns), *_COORDINATES}
    columns = {}
    for name in table.columns:
        if name.lower() in not_scores or _is_row_number(table[name]):
            continue
        if not table[name].str.match(r"\W*\d").any():
            say(f"{path.name}: column {name!r} holds no numbers, so it is left out.")
            continue
        values = numbers(table, name, path).reindex(lines).to_numpy(np.float64, copy=True)
        values[~np.isfinite(values) | (labels["reason"] != "").to_numpy()] = np.nan
        problems = {
            row: (UNDEFINED, f"no {'value' if lines[row] else 'row'} in {path.name}")
            for row in np.flatnonzero(np.isnan(values)).tolist()
        }
        described = about("score", "higher", "external", f"From {path.name}.", source=str(path))
        columns[name] = Column(values, problems, described)
    if not columns:
        raise InputError(
            f"{path} has no column of scores among {shorten(', '.join(table.columns), 120)}; "
            "it needs id and at least one column of numbers under a name of its own."
        )
    return columns


def _is_row_number(column: pd.Series) -> bool:
    """R and pandas name the row numbers so when they read a table that they wrote."""
    named = column.name in ("X", "...1", "Unnamed: 0", "index")
    return named and column.is_unique and bool(column.str.fullmatch(r"\d+").all())


def _matching_lines(
    table: pd.DataFrame,
    labels: pd.DataFrame,
    path: Path,
    row_key: Sequence[str],
    say: Callable[[str], None],
) -> list[int]:
    """The file's line for each of the run's rows, or 0."""
    if "cell_type" in table:  # R writes an empty column back as NA
        table["cell_type"] = table["cell_type"].mask(table["cell_type"] == "NA", "")
    keys = [name for name in row_key if name in table]
    for name in keys[1:]:
        spelled = {value.lower(): value for value in labels[name].unique()}
        table[name] = table[name].str.lower().map(spelled).fillna(table[name])
    refuse_rows(table, table["id"] == "", "id", path, "is blank; every row needs its pair's id")
    rule = "appears twice; keep one row a pair, or add a frame or cell_type column"
    refuse_rows(table, table.duplicated(keys), "id", path, rule)
    theirs, ours = (pd.MultiIndex.from_frame(each[keys]) for each in (table, labels))
    found = theirs.get_indexer(ours)
    if (found < 0).all():
        raise InputError(
            f"no row of {path} matches a pair of this run by {', '.join(keys)}; write them as in "
            f"scores.tsv, such as {', '.join(ours[0])}."
        )
    if len(strangers := table["id"][~theirs.isin(ours)]):
        say(
            f"{path.name}: {len(strangers):,} of {len(table):,} rows match no pair of this run, "
            f"such as {strangers.iloc[0]!r} on line {strangers.index[0]}."
        )
    for name in row_key:
        if name not in keys and labels[name].nunique() > 1:
            say(f"{path.name} has no {name} column, so each {name} gets the same values.")
    return [int(line) for line in np.where(found < 0, 0, table.index[found])]
