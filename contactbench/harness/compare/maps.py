"""The stores of a comparison: which windows have maps, and making them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.batches import Batch, fill_store
from contactbench.harness.storage.files import checksum
from contactbench.harness.storage.store import NO_MAP, Pairs, StoreLayout
from contactbench.maps import Map, Packed, as_map, pack, refuse_counts
from contactbench.models.hic.contacts import BinRange, ContactFile
from contactbench.models.hic.reader import open_contacts
from contactbench.models.hic.samples import (
    Sample,
    Treatment,
    coverage,
    holds_plain_counts,
    too_many_missing,
)
from contactbench.regions import Region

_BATCH_PIXELS = 2**23
_MISSING_COLUMNS = ["missing_reference", "missing_perturbed", "missing_either"]


@dataclass(frozen=True)
class Source:
    """A Hi-C file as any process can open it."""

    location: str
    bins: Path | None = None
    resolution: int | None = None
    normalization: str | None = None

    def open(self) -> ContactFile:
        file = open_contacts(
            self.location, self.bins, resolution=self.resolution, normalization=self.normalization
        )
        file.require_weights()
        return file

    def identity(self, file: ContactFile, window: BinRange) -> str:
        """The file's content and how it is read. `window` is one that has contacts."""
        # Release 0.1.0 misread such files, and these marks keep its maps from being reused.
        marks = "turned over " if file.is_turned_over else ""
        marks += "" if holds_plain_counts(file, window) else "scaled "
        group = self.location.partition("::")[2].replace(f"resolutions/{file.bin_bp}", "")
        bins = checksum(self.bins) if self.bins and file.is_text else ""
        content = f"{checksum(file.path)}{bins}{group.strip('/')}"
        return f"{marks}{content} {file.bin_bp} {file.normalization}"


class Wanted(NamedTuple):
    """One map: a window of the file with this number."""

    file: int
    window: BinRange


class Survey(NamedTuple):
    """A pair table, and the two maps of each row that has no reason."""

    table: pd.DataFrame
    maps: list[tuple[Wanted, ...]]


def survey(
    files: Sequence[ContactFile],
    couple: tuple[int, int],
    regions: dict[str, Region],
    max_missing: float,
    crop_bins: int,
) -> Survey:
    """What two of the files can give for each named region."""
    both, rows, maps = (files[couple[0]], files[couple[1]]), [], []
    bin_bp = both[0].bin_bp
    for name, region in regions.items():
        windows, missing, reason = coverage(both, region, max_missing, crop_bins)
        map_start, n_bins = region.start, 0
        if windows:
            map_start = int(both[0].edges(windows[0].chrom)[0][windows[0].first + crop_bins])
            n_bins = windows[0].n_bins - 2 * crop_bins
        rows.append((name, *region[:3], map_start, bin_bp, n_bins, *missing, reason))
        maps.append(() if reason else tuple(map(Wanted, couple, windows)))
    return Survey(_table(rows), maps)


def _table(rows: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
    names = ["id", "chrom", "window_start", "window_end", "map_start", "bin_bp", "n_bins"]
    table = pd.DataFrame(rows, columns=[*names, *_MISSING_COLUMNS, "reason"])
    table.insert(1, "kind", "window")
    table.insert(5, "frame", "measured")
    table.insert(6, "cell_type", "")
    return table


@dataclass(frozen=True)
class Samples:
    """Every file and its treatment. `token` keeps a worker from reusing another run's files."""

    sources: tuple[Source, ...]
    treatments: tuple[Treatment, ...]
    token: bytes = field(default_factory=lambda: os.urandom(8))


@lru_cache(maxsize=2)
def _sample(samples: Samples, file: int) -> Sample:
    return Sample(samples.sources[file].open(), samples.treatments[file])


def _prepare(samples: Samples, maps: Sequence[tuple[int, Wanted]]) -> Iterator[tuple[int, Packed]]:
    for map_id, (file, window) in maps:
        yield map_id, pack(_sample(samples, file)[window])


def write_measured(
    path: Path, found: Survey, samples: Samples, provenance: dict[str, Any], workers: Workers
) -> None:
    """Make or finish the store. Rows that need the same map share it."""
    numbers: dict[Wanted, int] = {}
    map_ids = [
        [numbers.setdefault(wanted, len(numbers)) for wanted in pair] or [NO_MAP, NO_MAP]
        for pair in found.maps
    ]
    wanted = list(numbers)

    def plan(to_make: NDArray[np.intp]) -> list[Batch]:
        batches: list[list[tuple[int, Wanted]]] = []
        n_pixels = _BATCH_PIXELS
        # Each file is read once through, in order, whatever the order of the windows.
        for map_id in sorted(to_make.tolist(), key=wanted.__getitem__):
            if n_pixels >= _BATCH_PIXELS:
                batches.append([])
                n_pixels = 0
            batches[-1].append((map_id, wanted[map_id]))
            n_pixels += wanted[map_id].window.n_bins ** 2
        return [partial(_prepare, samples, batch) for batch in batches]

    try:
        fill_store(
            path,
            StoreLayout(_worded_as_stored(found.table, path), np.array(map_ids), 0, provenance),
            plan,
            workers,
            "maps",
        )
    finally:
        _sample.cache_clear()


def _worded_as_stored(table: pd.DataFrame, store: Path) -> pd.DataFrame:
    """The table with a store's own reasons, so that one begun by another version can resume."""
    for path in filter(Path.exists, (store, store.with_name(f"{store.name}.partial"))):
        with Pairs(path, finished=False) as pairs:
            reasons = pairs.table["reason"].tolist()
        if list(map(bool, reasons)) == list(map(bool, table["reason"])):
            return table.assign(reason=reasons)
    return table


def read_arrays(paths: Sequence[Path], max_missing: float) -> tuple[pd.DataFrame, list[Map]]:
    """Two .npy maps of ln(observed/expected), and their one-row pair table."""
    maps = []
    for path in paths:
        try:
            values = np.load(path, mmap_mode="r", allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(
                f"{path} is not an array of numbers saved by numpy.save ({error}); check the file."
            ) from error
        maps.append(as_map(values, str(path)))
        refuse_counts(maps[-1], str(path))
    if len(maps[0]) != len(maps[1]):
        raise InputError(
            f"{paths[0]} has {len(maps[0])} bins and {paths[1]} has {len(maps[1])}; a pair must "
            "cover the same bins."
        )
    one, other = (np.isnan(contacts).all(axis=0) for contacts in maps)
    missing = one.mean(), other.mean(), (one | other).mean()
    reason = too_many_missing(missing[2], max_missing)
    name = f"{paths[0].stem} vs {paths[1].stem}"
    table = _table([(name, "", 0, 0, 0, 0, len(maps[0]), *missing, reason)])
    return table.assign(frame="imported"), maps


def write_arrays(
    path: Path, table: pd.DataFrame, maps: Sequence[Map], provenance: dict[str, Any]
) -> None:
    def plan(to_make: NDArray[np.intp]) -> list[Batch]:
        return [lambda: ((map_id, pack(maps[map_id])) for map_id in to_make.tolist())]

    fill_store(
        path, StoreLayout(table, np.array([[0, 1]]), 0, provenance), plan, Workers(1), "maps"
    )
