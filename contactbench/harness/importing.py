"""`contactbench import`: a maps.h5 from maps that were predicted elsewhere."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.harness.running.console import progress
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.command import check_scorers
from contactbench.harness.storage.batches import Batch, fill_store
from contactbench.harness.storage.files import checksum
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.store import StoreLayout
from contactbench.maps import MAX_PAIRS, Packed, pack
from contactbench.models.imported import StoredMap, find_pairs, split_location
from contactbench.text.cells import refuse_rows, whole_numbers
from contactbench.text.tables import read_table

_BATCH_VALUES = 30_000_000


def import_maps(
    reference: str | PathLike[str],
    perturbed: str | PathLike[str] | None = None,
    *,
    out: str | PathLike[str],
    table: str | PathLike[str] | None = None,
    first_diagonal: int | None = None,
    model: str = "imported maps",
    genome: str = "",
) -> Path:
    """Check maps and store them as OUT/maps.h5, and return that path.

    The parameters are those of `contactbench import`.
    """
    if first_diagonal is not None and first_diagonal < 0:
        raise InputError(f"--first-diagonal is {first_diagonal}; it must be 0 or more.")
    locations = [fspath(each) for each in (reference, perturbed) if each is not None]
    inputs = [(checksum(file), inside) for file, inside in map(split_location, locations)]
    folder = RunFolder(out)
    with folder.lock(), ExitStack() as files:
        scratch = files.enter_context(TemporaryDirectory(prefix=".unfinished-", dir=folder.path))
        names, *sides = zip(
            *find_pairs(locations, first_diagonal, files, Path(scratch)), strict=True
        )
        is_one_array = len({stored.name for stored in sides[1]}) == 1 and names[0] == "0"
        labels = _labels(names, is_one_array, Path(table) if table else None)
        maps = list(dict.fromkeys(each for pair in zip(*sides, strict=True) for each in pair))
        numbers = {stored: number for number, stored in enumerate(maps)}
        map_ids = np.array([[numbers[stored] for stored in side] for side in sides]).T

        sizes = _checked_sizes(maps)[map_ids]
        if len(unequal := np.flatnonzero(sizes[:, 0] != sizes[:, 1])):
            raise InputError(
                f"pair {names[unequal[0]]!r} has maps of {sizes[unequal[0], 0]} and "
                f"{sizes[unequal[0], 1]} bins; a pair must cover the same bins."
            )
        provenance = {"source": "import", "model": model, "genome": genome, "seed": 0}
        labels = labels.assign(n_bins=sizes[:, 0], reason="")
        layout = StoreLayout(labels, map_ids, min(first_diagonal or 0, sizes.min()), provenance)
        identity = {"command": "import", "maps": inputs, "first_diagonal": first_diagonal}
        identity |= {"table": layout.table_digest, "model": model, "genome": genome}
        folder.claim(identity, provenance=provenance)
        fill_store(folder.maps, layout, partial(_plan, maps, layout), Workers(1), "Storing maps")
    return folder.maps


def _labels(names: tuple[str, ...], is_one_array: bool, path: Path | None) -> pd.DataFrame:
    labels = pd.DataFrame({"id": names})
    if path:
        given = read_table(path, ["id"], most_rows=MAX_PAIRS)
        if len(given) != len(names):
            raise InputError(
                f"{path} has {len(given):,} rows for {len(names):,} pairs; give one each."
            )
        refuse_rows(given, given["id"] == "", "id", path, "is empty; name every pair")
        for column in {"window_start", "map_start", "bin_bp"} & set(given):
            given[column] = whole_numbers(given, column, path)
        if taken := {"n_bins", "reason"} & set(given):
            raise InputError(f"{path} has a column {taken.pop()!r}, which results use; rename it.")
        check_scorers(labels=given.columns)
        rows = _rows_of_pairs(given, names, is_one_array, path)
        labels = given.iloc[rows].reset_index(drop=True)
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
    return _without_leading_zeros("".join(re.findall(r"\d+", name)[-1:]))


def _checked_sizes(maps: list[StoredMap]) -> NDArray[np.int64]:
    sizes = []
    with progress("Checking maps", len(maps)) as advance:
        for stored in maps:
            sizes.append(len(stored.read()))
            advance(1)
    return np.array(sizes)


def _plan(maps: list[StoredMap], layout: StoreLayout, map_ids: NDArray[np.intp]) -> list[Batch]:
    def read(some: NDArray[np.intp]) -> Iterator[tuple[int, Packed]]:
        return ((k, pack(maps[k].read(), layout.first_diagonal)) for k in some.tolist())

    cuts = np.flatnonzero(np.diff(layout.offsets[map_ids] // _BATCH_VALUES)) + 1
    return [partial(read, some) for some in np.split(map_ids, cuts)]
