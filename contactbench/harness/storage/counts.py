"""The counts.npz format (docs/formats.md): the contacts behind a store's maps.

Windows overlap and most pixels are empty, so each sample's pixels are kept once, as sparse tiles
of consecutive rows.
"""

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.harness.storage.files import atomic, require_readable_version
from contactbench.harness.storage.store import open_pairs
from contactbench.models.hic.band import Matrix, dense
from contactbench.models.hic.contacts import BinRange, Pixels, Vector, join_pixels
from contactbench.models.hic.reads import exact_reads
from contactbench.models.hic.windows import SampleWindow

FORMAT = "contactbench-counts"
FORMAT_VERSION = 1
TILE_ROWS = 256

Tile = dict[str, NDArray[Any]]
"""The `row_sizes`, `distances` and `values` of some rows' pixels."""


def counts_file(store: Path) -> Path:
    """Where the counts behind a maps.h5 are kept."""
    return store.with_name("counts.npz")


def pack_tile(pixels: Pixels, first_row: int) -> Tile:
    """The pixels of TILE_ROWS rows, in the smallest types that hold them exactly."""
    values: NDArray[Any] = pixels.values
    if values.min(initial=0) >= 0 and values.max(initial=0) < 2**32:
        whole = values.astype(np.min_scalar_type(int(values.max(initial=0))))
        values = whole if np.array_equal(whole, values) else values
    distances = pixels.columns - pixels.rows
    return {
        "row_sizes": np.bincount(pixels.rows - first_row, minlength=TILE_ROWS).astype(np.uint16),
        "distances": distances.astype(np.min_scalar_type(distances.max(initial=0))),
        "values": values,
    }


def write_counts(
    store: Path,
    maps: Sequence[SampleWindow],
    weights: Mapping[tuple[int, str], Vector],
    tiles: Iterable[tuple[SampleWindow, Tile]],
) -> None:
    """Write the counts of a finished store, a tile at a time. The file appears only when whole.

    `maps` has the bins of each map of the store, and `weights` those of each (sample, chromosome).
    Each tile comes with the rows that it holds.
    """
    with open_pairs(store) as pairs:
        about = {"format": FORMAT, "version": FORMAT_VERSION, "maps_sha256": pairs.digest}
    numbers = {key: number for number, key in enumerate(weights)}
    places = [(numbers[sample, bins.chrom], bins.first, bins.stop) for sample, bins in maps]

    def arrays() -> Iterator[tuple[str, NDArray[Any]]]:
        yield "about", np.array(json.dumps(about | {"chromosomes": list(weights)}))
        yield "maps", np.array(places, np.int64)
        for key, number in numbers.items():
            yield f"{number}/weights", weights[key]
        for (sample, rows), tile in tiles:
            for name, values in tile.items():
                yield f"{numbers[sample, rows.chrom]}/{rows.first}/{name}", values

    with atomic(counts_file(store)) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, values in arrays():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)


class StoredCounts:
    """An open counts.npz. Its matrices are square, symmetric and on the bins of a stored map."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tile = lru_cache(maxsize=8)(self._read_tile)
        self._weights = lru_cache(maxsize=4)(lambda number: self._read(f"{number}/weights"))
        try:
            self._archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile as error:
            raise self._damaged(error) from error
        try:
            about = json.loads(self._read("about").item())
            require_readable_version(path, about["version"], FORMAT_VERSION)
            self.maps_digest: str = about["maps_sha256"]
            self._chromosomes = [(sample, chrom) for sample, chrom in about["chromosomes"]]
            self._places = self._read("maps")
        except InputError:
            self.close()
            raise

    def counts(self, map_id: int) -> Matrix | None:
        """The reads in each pixel, on missing bins too; None if the file held no read counts."""
        return exact_reads(self._values(map_id))

    def balanced(self, map_id: int) -> Matrix:
        """Each pixel's value times its two bins' weights, NaN on missing bins."""
        number, first, stop = self._places[map_id].tolist()
        weights = self._weights(number)[first:stop]
        return self._values(map_id) * np.outer(weights, weights)

    def window(self, map_id: int) -> SampleWindow:
        """The sample and the bins that a map shows."""
        number, first, stop = self._places[map_id].tolist()
        sample, chrom = self._chromosomes[number]
        return SampleWindow(sample, BinRange(chrom, first, stop))

    def weights(self, sample: int, chrom: str) -> Vector | None:
        """A whole chromosome's weights, NaN on missing bins; None if no map lies on it."""
        if (sample, chrom) not in self._chromosomes:
            return None
        return self._read(f"{self._chromosomes.index((sample, chrom))}/weights")

    def _values(self, map_id: int) -> Matrix:
        number, first, stop = self._places[map_id].tolist()
        tops = range(first - first % TILE_ROWS, stop, TILE_ROWS)
        parts = [self._tile(number, top).between(first, stop) for top in tops]
        rows, columns, values = join_pixels([part.where(part.columns < stop) for part in parts])
        return dense(Pixels(rows - first, columns - first, values), stop - first)

    def _read_tile(self, number: int, first_row: int) -> Pixels:
        row_sizes, distances, values = (
            self._read(f"{number}/{first_row}/{name}")
            for name in ("row_sizes", "distances", "values")
        )
        rows = np.arange(first_row, first_row + len(row_sizes), dtype=np.int32).repeat(row_sizes)
        return Pixels(rows, rows + distances, values)

    def _read(self, name: str) -> NDArray[Any]:
        try:
            with self._archive.open(f"{name}.npy") as member:
                return np.lib.format.read_array(member, allow_pickle=False)
        except (KeyError, ValueError, zipfile.BadZipFile) as error:
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> InputError:
        return InputError(f"{self.path} is damaged ({error}); delete it and repeat `compare`.")

    def close(self) -> None:
        """Close the file."""
        self._archive.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_counts(store: Path) -> StoredCounts | None:
    """The counts behind a maps.h5, or None if none were kept for those maps."""
    if not counts_file(store).is_file():
        return None
    with open_pairs(store) as pairs:
        counts = StoredCounts(counts_file(store))
        if counts.maps_digest == pairs.digest:
            return counts
    counts.close()
    return None
