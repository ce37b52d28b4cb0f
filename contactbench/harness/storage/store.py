"""The maps.h5 format (docs/formats.md): its layout, creating it empty, and reading it."""

import difflib
import hashlib
import json
import operator
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Self, overload

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench import __version__
from contactbench.errors import InputError
from contactbench.harness.storage.files import atomic_hdf5, require_readable_version
from contactbench.hdf5 import open_hdf5
from contactbench.maps import MAX_BINS, MAX_PAIRS, Map, Packed, packed_size, unpack

FORMAT = "contactbench-maps"
FORMAT_VERSION = 1
ROW_KEY = ["id", "frame", "cell_type"]
NO_MAP = -1


@dataclass(frozen=True, eq=False)
class StoreLayout:
    """Everything in a store but the pixels.

    `table` has a row per pair, with at least ROW_KEY, `n_bins` and `reason`. `map_ids[row]`
    numbers its (reference, perturbed) maps from 0, without gaps. Rows may share a map, and a row
    with a reason has NO_MAP twice.
    """

    table: pd.DataFrame
    map_ids: NDArray[np.int64]
    first_diagonal: int
    provenance: dict[str, Any]

    def __post_init__(self) -> None:
        if len(self.table) > MAX_PAIRS:
            raise InputError(f"{len(self.table):,} pairs is over the limit of {MAX_PAIRS:,}.")
        if self.n_bins.max(initial=0) > MAX_BINS:
            raise InputError(
                f"a map has {self.n_bins.max():,} bins and the limit is {MAX_BINS:,}; use coarser "
                "bins or smaller windows."
            )
        if (twice := self.table.duplicated(ROW_KEY)).any():
            raise InputError(
                f"two pairs are called {self.table['id'][twice].iloc[0]!r}; rename one."
            )

    @cached_property
    def n_bins(self) -> NDArray[np.int64]:
        """The side of each map."""
        has_maps = self.map_ids[:, 0] != NO_MAP
        sides = np.zeros(self.map_ids.max(initial=NO_MAP) + 1, np.int64)
        sides[self.map_ids[has_maps]] = self.table["n_bins"].to_numpy()[has_maps, None]
        return sides

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """Where each map starts among the stored values: map k is values[offsets[k] : offsets[k +
        1]].
        """
        return np.concatenate([[0], np.cumsum(packed_size(self.n_bins, self.first_diagonal))])

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        """The table as it is stored: little-endian numbers, booleans or text."""
        stored = {}
        for name, column in self.table.items():
            if column.dtype.kind in "biuf":
                kind = "f" if column.isna().any() else column.dtype.kind
                stored[str(name)] = column.to_numpy({"b": "?", "f": "<f8"}.get(kind, "<i8"))
            else:
                stored[str(name)] = column.astype(object).fillna("").astype(str).to_numpy(object)
        return stored

    @cached_property
    def table_digest(self) -> str:
        """The SHA-256 of the table and of each row's map ids."""
        sha256 = hashlib.sha256(self.map_ids.astype("<i8").tobytes())
        for name, values in self.columns.items():
            sha256.update(name.encode())
            sha256.update(
                "\0".join(values).encode() if values.dtype == object else values.tobytes()
            )
        return sha256.hexdigest()

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the whole layout, by which an unfinished store is recognised."""
        parts = [self.table_digest, self.first_diagonal, self.provenance]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def unfinished_store(path: Path) -> Path:
    """What the store at `path` is called while its maps are still being written."""
    return path.with_name(f"{path.name}.partial")


def create_empty(path: Path, layout: StoreLayout) -> None:
    """Write the table and reserve the maps' place, which takes no disk until it is filled.

    The file's structure is then final, so a kill while filling it cannot break it.
    """
    with atomic_hdf5(path) as file:
        file.attrs.update(
            format=FORMAT,
            version=FORMAT_VERSION,
            contactbench=__version__,
            provenance=json.dumps(layout.provenance),
            layout_sha256=layout.digest,
        )
        file["pairs/names"] = np.array(list(layout.columns), h5py.string_dtype())
        for number, (name, values) in enumerate(layout.columns.items()):
            dtype = h5py.string_dtype() if values.dtype == object else values.dtype
            file.create_dataset(_column_path(number, name), data=values, dtype=dtype)
        file["pairs/map_ids"] = layout.map_ids.astype("<i8")
        file["maps/n_bins"] = layout.n_bins
        file["maps/offsets"] = layout.offsets
        file["maps/crc32"] = np.zeros(len(layout.n_bins), "<u4")
        file["maps/written"] = np.zeros(len(layout.n_bins), "u1")
        reserve = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        reserve.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        values = file.create_dataset(
            "maps/values", (layout.offsets[-1],), "<f4", dcpl=reserve, fill_time="never"
        )
        values.attrs["first_diagonal"] = layout.first_diagonal


def _column_path(number: int, name: str) -> str:
    return f"pairs/columns/{name if name.isidentifier() else number}"


class Pairs:
    """An open maps.h5. `pairs[row]` is (reference, perturbed); `pairs.table` describes the rows."""

    def __init__(self, path: Path, *, finished: bool = True) -> None:
        self.path, self.finished = path, finished
        if not path.is_file():
            if unfinished_store(path).exists():
                raise InputError(f"{path} is unfinished; repeat the command that began it.")
            raise InputError(f"{path} does not exist; predict, compare or import maps first.")
        try:
            self._file = open_hdf5(path)
        except OSError as error:
            raise self._damaged("it is cut short, or is not HDF5") from error
        try:
            self._read_index()
        except (KeyError, OSError, RuntimeError, json.JSONDecodeError, UnicodeError) as error:
            self.close()
            raise self._damaged(str(error)) from error
        except InputError:
            self.close()
            raise

    def _read_index(self) -> None:
        file = self._file
        if file.attrs.get("format") != FORMAT:
            raise InputError(
                f"{self.path} is not a contactbench map store; convert it with "
                "`contactbench import`."
            )
        require_readable_version(self.path, file.attrs["version"], FORMAT_VERSION)
        if self.finished and not file["maps/written"][:].all():
            raise InputError(f"{self.path} is unfinished; repeat the command that began it.")
        self.provenance: dict[str, Any] = json.loads(file.attrs["provenance"])
        self.first_diagonal = int(file["maps/values"].attrs["first_diagonal"])
        self.map_ids: NDArray[np.int64] = file["pairs/map_ids"][:]
        self.checksums: NDArray[np.uint32] = file["maps/crc32"][:]
        self.layout_digest = str(file.attrs["layout_sha256"])
        self._n_bins = file["maps/n_bins"][:]
        self._offsets = file["maps/offsets"][:]
        self._values = file["maps/values"]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per pair. It is read when first wanted, so that workers need not pay for it."""
        try:
            columns = {}
            for number, name in enumerate(self._file["pairs/names"].asstr()[:]):
                stored = self._file[_column_path(number, name)]
                columns[name] = (stored.asstr() if stored.dtype == object else stored)[:]
            table = pd.DataFrame(columns)
            layout = StoreLayout(table, self.map_ids, self.first_diagonal, self.provenance)
        except (KeyError, OSError, RuntimeError, ValueError, IndexError) as error:
            raise self._damaged("its table cannot be read") from error
        if layout.digest != self.layout_digest:
            raise self._damaged("its table does not match its checksum")
        return table

    @cached_property
    def digest(self) -> str:
        """A digest of the store, which changes whenever the table or any map does."""
        return hashlib.sha256(self.layout_digest.encode() + self.checksums.tobytes()).hexdigest()

    def packed(self, map_id: int) -> Packed:
        """One stored map's upper triangle, checked against its checksum."""
        values: Packed = self._values[self._offsets[map_id] : self._offsets[map_id + 1]]
        if zlib.crc32(values.data) != self.checksums[map_id]:
            raise self._damaged(f"map {map_id} does not match its checksum")
        return values

    def map(self, map_id: int) -> Map:
        """One stored map as a square float32 array."""
        return unpack(self.packed(map_id), int(self._n_bins[map_id]), self.first_diagonal)

    @overload
    def __getitem__(self, which: int | str | tuple[str, ...]) -> tuple[Map, Map]: ...

    @overload
    def __getitem__(self, which: slice) -> list[tuple[Map, Map]]: ...

    def __getitem__(self, which: Any) -> Any:
        """The (reference, perturbed) maps of a row number or an id, or a list of them for a slice.

        An id that is in several frames or cell types takes their names too: `pairs[id, "aligned"]`.
        """
        if isinstance(which, slice):
            return [self._maps_or_blanks(row) for row in range(len(self))[which]]
        row = self._find(which) if isinstance(which, str | tuple) else operator.index(which)
        if not -len(self) <= row < len(self):
            raise IndexError(f"there is no row {row}; {self.path} has {len(self):,} pairs.")
        reference, perturbed = self.map_ids[row]
        if reference == NO_MAP:
            pair = self.table.iloc[row]
            raise InputError(f"pair {pair['id']!r} has no maps: {pair['reason']}.")
        return self.map(reference), self.map(perturbed)

    def _find(self, which: str | tuple[str, ...]) -> int:
        pair_id, *names = [which] if isinstance(which, str) else which
        if pair_id not in self._rows_by_id:
            known = list(islice(self._rows_by_id, 20_000))
            nearest = difflib.get_close_matches(str(pair_id), known) or known[:3]
            raise InputError(
                f"{self.path} has no pair {pair_id!r}; try {' or '.join(map(repr, nearest))}."
            )
        rows = self.table.iloc[self._rows_by_id[pair_id]][ROW_KEY]
        keys = {row: tuple(filter(None, key)) for row, *key in rows.itertuples()}
        matches = [row for row, key in keys.items() if set(names) <= set(key[1:])]
        choices = ", ".join(f"pairs[{', '.join(map(repr, key))}]" for key in keys.values())
        if not matches:
            raise InputError(f"pair {pair_id!r} has no {' '.join(names)}; choose from {choices}.")
        if len(matches) > 1:
            warnings.warn(
                f"this is the first of {len(matches)} pairs called {pair_id!r}, "
                f"{' '.join(keys[matches[0]][1:])}; choose from {choices}.",
                stacklevel=3,
            )
        return int(matches[0])

    @cached_property
    def _rows_by_id(self) -> dict[Any, NDArray[np.intp]]:
        return dict(self.table.groupby("id", sort=False).indices)

    def _maps_or_blanks(self, row: int) -> tuple[Map, Map]:
        if self.map_ids[row, 0] != NO_MAP:
            return self[row]
        side = min(max(1, self.table["n_bins"].iloc[row]), MAX_BINS)
        blank = np.full((side, side), np.nan, np.float32)
        return blank, blank.copy()

    def __iter__(self) -> Iterator[tuple[Map, Map]]:
        """Every row's maps, in order; all NaN for a row that has a reason instead."""
        return map(self._maps_or_blanks, range(len(self)))

    def __len__(self) -> int:
        return len(self.map_ids)

    def close(self) -> None:
        """Close the file; no map can be read afterwards."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _damaged(self, sign: str) -> InputError:
        return InputError(
            f"{self.path} is damaged ({sign}); restore it, or delete it and make it again."
        )


def open_pairs(path: str | PathLike[str]) -> Pairs:
    """Open a maps.h5, or the one in a run folder. Unfinished and damaged files are refused."""
    file = Path(path)
    return Pairs(file / "maps.h5" if file.is_dir() else file)
