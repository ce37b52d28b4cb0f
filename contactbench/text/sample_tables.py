"""The table of samples: a row for each Hi-C library, with its file, condition and replicate."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from contactbench.errors import InputError
from contactbench.text.cells import refuse_rows
from contactbench.text.tables import read_table


def read_samples(path: Path, required: Sequence[str] = ()) -> pd.DataFrame:
    """The table as text, indexed by line number, with its columns' names in lower case.

    `file`, `condition` and the `required` columns must be filled in. `file` becomes absolute,
    starting from the table's folder. `set`, `replicate` and `name` are empty if not given.
    """
    needed = list(dict.fromkeys(["file", "condition", *required]))
    table = read_table(path, needed).rename(columns=str.lower)
    if len(twice := table.columns[table.columns.duplicated()]):
        raise InputError(f"{path} has two columns called {twice[0]!r}; rename one.")
    if table.empty:
        raise InputError(f"{path} has no rows; list a sample on each line below its header.")
    for column in needed:
        refuse_rows(table, table[column] == "", column, path, "is empty; fill it in")
    table["file"] = [
        str(path.absolute().parent / Path(cell).expanduser()) for cell in table["file"]
    ]
    return table.assign(**{name: "" for name in ("set", "replicate", "name") if name not in table})


def one_set(table: pd.DataFrame, path: Path, name: str | None, bin_bp: int | None) -> pd.DataFrame:
    """The rows of one set and, if its `bin_bp` column lists several bin sizes, of one of those."""
    sets = table["set"].unique().tolist()
    if name is not None and sets == [""]:
        raise InputError(f"{path} names no sets, so leave out --set, or add a column called set.")
    if name is None and len(sets) > 1:
        raise InputError(f"{path} holds the sets {_quoted(sets)}; choose one with --set.")
    if name is not None:
        if name not in sets:
            raise InputError(f"{path} has no set {name!r}; choose from {_quoted(sets)}.")
        table = table[table["set"] == name]
    sizes = table["bin_bp"].unique().tolist() if "bin_bp" in table else []
    if len(sizes) > 1 and all(map(str.isdecimal, sizes)):
        if str(bin_bp) not in sizes:
            raise InputError(
                f"{path} lists these samples with bins of {' and '.join(sizes)} bp; choose one of "
                "those with --resolution."
            )
        table = table[table["bin_bp"] == str(bin_bp)]
    return table


def named_samples(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """One set's rows, each with its own replicate and name: by default CONDITION_REPLICATE."""
    spellings = table.groupby(table["condition"].str.lower())["condition"].transform("first")
    rule = "differs from an earlier condition only in its capitals; spell them alike, or rename one"
    refuse_rows(table, table["condition"] != spellings, "condition", path, rule)

    in_order = (table.groupby("condition").cumcount() + 1).astype(str)
    table = table.assign(replicate=table["replicate"].mask(table["replicate"] == "", in_order))
    rule = "is used twice in one condition; number each library, or merge the lanes of one"
    refuse_rows(table, table.duplicated(["condition", "replicate"]), "replicate", path, rule)

    usual = table["condition"] + "_" + table["replicate"]
    table = table.assign(name=table["name"].mask(table["name"] == "", usual))
    refuse_rows(table, table.duplicated("name"), "name", path, "is used twice; rename one sample")
    return table


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
