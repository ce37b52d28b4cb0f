"""The labels of maps that were predicted elsewhere: which row of a table goes with which pair."""

import re
from pathlib import Path

import pandas as pd

from contactbench.errors import InputError
from contactbench.maps import MAX_PAIRS
from contactbench.text.cells import refuse_rows, whole_numbers
from contactbench.text.tables import read_table


def read_labels(path: Path, names: tuple[str, ...], is_one_array: bool) -> pd.DataFrame:
    """A user's table, with its rows in the order of the pairs, which have these `names`."""
    table = read_table(path, ["id"], most_rows=MAX_PAIRS)
    if len(table) != len(names):
        raise InputError(f"{path} has {len(table):,} rows for {len(names):,} pairs; give one each.")
    refuse_rows(table, table["id"] == "", "id", path, "is empty; name every pair")
    for column in {"window_start", "map_start", "bin_bp"} & set(table):
        table[column] = whole_numbers(table, column, path)
    if taken := {"n_bins", "reason"} & set(table):
        raise InputError(f"{path} has a column {taken.pop()!r}, which results use; rename it.")
    return table.iloc[_rows_of_pairs(table, names, is_one_array, path)].reset_index(drop=True)


def with_default_labels(labels: pd.DataFrame) -> pd.DataFrame:
    """The labels with every column that a table of pairs needs. A `bin_bp` of 0 is unknown."""
    start = labels.get("map_start", labels.get("window_start", 0))
    defaults = {"kind": "imported", "chrom": "", "window_start": start, "frame": "imported"}
    defaults |= {"cell_type": "", "map_start": start, "bin_bp": 0}
    return labels.assign(**{name: value for name, value in defaults.items() if name not in labels})


def _rows_of_pairs(
    table: pd.DataFrame, names: tuple[str, ...], is_one_array: bool, path: Path
) -> list[int]:
    """Each pair's row: by name if the ids are the pairs' names, or else in order if that is clear.

    The maps of a single array have no names, only their places from 0.
    """
    ids, in_order = table["id"].tolist(), list(range(len(names)))
    if is_one_array:
        if set(ids) == set(names) and ids != list(names):
            raise InputError(
                f"the ids in {path} are 0 to {len(ids) - 1:,} but not in that order, so a row "
                "could belong to the map at its place or to the map of its number; sort the "
                "table by id, or if it is in the maps' order, give other ids."
            )
        return in_order
    for spell in (str, _without_leading_zeros):  # which a spreadsheet drops
        rows = {spell(name): row for row, name in enumerate(ids)}
        if len(rows) == len(names) and set(rows) == set(map(spell, names)):
            return [rows[spell(name)] for name in names]

    patterns = {re.sub(r"(?<![^/])\d+(?![^/])", "0", name) for name in names}
    way_out = f"use the pairs' names as ids, such as {names[0]!r}"
    if len(patterns) > 1 or not names[0].rpartition("/")[2].isdecimal():
        unknown = ~table["id"].isin(names) | table["id"].duplicated()
        refuse_rows(table, unknown, "id", path, f"is not the name of a further pair; {way_out}")
    # Numbered pairs are taken in order, unless the ids hint at another match.
    hints = [_without_leading_zeros(name) for name in ids]
    own = [_without_leading_zeros(name) for name in names]
    if sorted(numbers := list(map(_last_number, ids))) == sorted(map(_last_number, names)):
        hints, own = numbers, list(map(_last_number, names))
    elsewhere = pd.Series(hints).isin(own) & (pd.Series(hints) != pd.Series(own))
    rule = f"suggests another pair than the one at its place in the table; {way_out}"
    refuse_rows(table, elsewhere, "id", path, rule)
    return in_order


def _without_leading_zeros(name: str) -> str:
    return str(int(name)) if name.isdecimal() else name


def _last_number(name: str) -> str:
    """The last run of digits in a name, or nothing if it has none."""
    numbers = re.findall(r"\d+", name)
    return _without_leading_zeros(numbers[-1]) if numbers else ""
