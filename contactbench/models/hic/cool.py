"""Cooler files (.cool, .mcool), read through h5py as the cooler schema lays them out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.hdf5 import open_hdf5
from contactbench.models.hic.contacts import (
    UNBALANCED,
    BinRange,
    Pixels,
    Positions,
    Vector,
    choose_normalization,
    choose_resolution,
    is_juicer_method,
    join_pixels,
)
from contactbench.models.hic.weights import WeightedFile

_PREFERRED = ("weight", "ICE", "KR", "SCALE", "GW_KR", "GW_SCALE", "VC", "VC_SQRT")
_PIXELS_AT_ONCE = 2**20


class CoolFile(WeightedFile):
    """One cooler: a .cool file, or a group of an .mcool."""

    def __init__(
        self, path: Path, group: str | None, resolution_bp: int | None, normalization: str | None
    ) -> None:
        self.path = path
        with self._open() as file:
            cooler = _find_cooler(file, group, resolution_bp)
            self._group, size = cooler.name.rstrip("/"), cooler.attrs.get("bin-size")
            self._is_square = cooler.attrs.get("storage-mode") in ("square", b"square")
            names = cooler["chroms/name"].asstr("utf-8")[:].tolist()
            lengths = cooler["chroms/length"][:].tolist()
            offsets = cooler["indexes/chrom_offset"][:].tolist()
            self._divides = {
                name: bool(column.attrs.get("divisive_weights", is_juicer_method(name)))
                for name, column in cooler["bins"].items()
                if name not in ("chrom", "start", "end")
            }
        self._bins = {name: slice(*offsets[k : k + 2]) for k, name in enumerate(names)}
        if bin_bp := int(size) if str(size).isdigit() else 0:
            choose_resolution(path, resolution_bp, [bin_bp])
        chosen = choose_normalization(path, normalization, list(self._divides), _PREFERRED)
        known = [name for name in _PREFERRED if name in self._divides]
        super().__init__(path, dict(zip(names, lengths, strict=True)), bin_bp, chosen, known)

    def pixels(self, rows: BinRange, n_diagonals: int) -> Pixels:
        upper, lower = self._triangles(rows, n_diagonals)
        if self._is_square or len(lower.rows):
            self._require_symmetry(upper, rows, n_diagonals)
        return upper

    def _all_pixels(self) -> Iterator[Pixels]:
        n_bins = sum(bins.stop - bins.start for bins in self._bins.values())
        offsets = self._row_offsets(slice(0, n_bins))
        for begin in range(0, offsets[-1], _PIXELS_AT_ONCE):
            span = slice(begin, min(begin + _PIXELS_AT_ONCE, offsets[-1]))
            rows = np.arange(n_bins).repeat(np.diff(offsets.clip(span.start, span.stop)))
            columns, values = self._read("pixels/bin2_id", span), self._read("pixels/count", span)
            if columns.min() < 0 or columns.max() >= n_bins:
                raise InputError(f"{self.path} has pixels outside its bins; make it again.")
            yield join_pixels([(rows, columns, values)]).where(rows <= columns)

    def _triangles(self, rows: BinRange, n_diagonals: int) -> tuple[Pixels, Pixels]:
        """The band's pixels in these rows: on and above the diagonal, and below it."""
        bins = self._bins[rows.chrom]
        offsets = self._row_offsets(slice(bins.start + rows.first, bins.start + rows.stop))
        upper, lower = [], []
        for begin in range(offsets[0], offsets[-1], _PIXELS_AT_ONCE):
            span = slice(begin, min(begin + _PIXELS_AT_ONCE, offsets[-1]))
            row_sizes = np.diff(offsets.clip(span.start, span.stop))
            i = np.arange(rows.first, rows.stop).repeat(row_sizes)
            j = self._read("pixels/bin2_id", span).astype(np.int64, copy=False) - bins.start
            values, distance = self._read("pixels/count", span), j - i
            wanted = (distance >= 0) & (distance < n_diagonals) & (j < bins.stop - bins.start)
            upper.append((i[wanted], j[wanted], values[wanted]))
            if distance.min() < 0:
                wanted = (distance < 0) & (distance > -n_diagonals) & (j >= 0)
                lower.append((i[wanted], j[wanted], values[wanted]))
        return join_pixels(upper), join_pixels(lower)

    def _require_symmetry(self, upper: Pixels, rows: BinRange, n_diagonals: int) -> None:
        """Stop if a file that stores both triangles holds different contacts in each."""
        n_bins = len(self.edges(rows.chrom)[0])
        reach = rows._replace(stop=min(rows.stop + n_diagonals, n_bins))
        lower = self._triangles(reach, n_diagonals)[1]
        mirrored = Pixels(lower.columns, lower.rows, lower.values)
        sides = (
            upper.where(upper.rows < upper.columns),
            mirrored.where((mirrored.rows >= rows.first) & (mirrored.rows < rows.stop)),
        )
        keys = [side.rows.astype(np.int64) * n_bins + side.columns for side in sides]
        places = np.union1d(*keys)
        above, below = (
            np.bincount(places.searchsorted(key), np.nan_to_num(side.values), len(places))
            for key, side in zip(keys, sides, strict=True)
        )
        if (differs := ~np.isclose(above, below, rtol=1e-5, atol=0)).any():
            k = int(differs.argmax())
            i, j = self.edges(rows.chrom)[0][list(divmod(places[k], n_bins))]
            raise InputError(
                f"{self.path} is not symmetric: {rows.chrom}:{i} with {rows.chrom}:{j} is "
                f"{above[k]:g} one way and {below[k]:g} the other, but a contact has no direction; "
                "make the cooler again from its read pairs, in the default symmetric-upper mode."
            )

    def _row_offsets(self, bins: slice) -> Positions:
        """Where each bin's pixels start, and where the last one's end."""
        return self._read("indexes/bin1_offset", slice(bins.start, bins.stop + 1)).astype(np.int64)

    def _edges(self, chrom: str) -> tuple[Positions, Positions]:
        if self.bin_bp:
            return super()._edges(chrom)
        starts, ends = (self._read(f"bins/{name}", self._bins[chrom]) for name in ("start", "end"))
        return starts.astype(np.int64), ends.astype(np.int64)

    def _stored_weights(self, normalization: str, chrom: str) -> Vector:
        return self._read(f"bins/{normalization}", self._bins[chrom]).astype(np.float64)

    def _said_to_divide(self) -> bool:
        return self._divides[str(self.normalization)]

    def _weights(self, chrom: str) -> Vector:
        bins = self._bins[chrom]
        is_raw = self.normalization == UNBALANCED
        weights = np.ones(bins.stop - bins.start) if is_raw else self._factors(chrom)
        weights[self._without_reads(bins, np.isfinite(weights))] = np.nan
        return weights

    def given_weights(self, chrom: str) -> Vector:
        is_stored = self.normalization in self._divides
        return self._factors(chrom) if is_stored else super().given_weights(chrom)

    def _without_reads(self, bins: slice, candidates: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Those of the candidate bins that have no stored pixel, cis or trans."""
        offsets = self._row_offsets(bins)
        unseen = np.flatnonzero(candidates & (np.diff(offsets) == 0))
        # A bin with an empty row can only appear in earlier rows, most likely the nearest.
        end = offsets[unseen[-1]] if unseen.size else 0
        while unseen.size and end > 0:
            partners = self._read("pixels/bin2_id", slice(max(0, end - _PIXELS_AT_ONCE), end))
            unseen = unseen[~np.isin(unseen + bins.start, partners)]
            end -= _PIXELS_AT_ONCE
        return unseen

    def _read(self, dataset: str, span: slice) -> NDArray[Any]:
        with self._open() as file:
            return file[f"{self._group}/{dataset}"][span]

    @contextmanager
    def _open(self) -> Iterator[h5py.File]:
        """Open the file for one read, so that a notebook can go on to balance or rewrite it."""
        try:
            with open_hdf5(self.path) as file:
                yield file
        except (OSError, KeyError) as error:
            raise InputError(
                f"{self.path} cannot be read ({error}); if it is damaged or cut short, fetch or "
                "make it again."
            ) from error


def _zoom_levels(file: h5py.File) -> dict[int, h5py.Group]:
    """An .mcool's coolers by bin size. Older files number them from 0, at the top level."""
    if "resolutions" in file:
        return {int(name): level for name, level in file["resolutions"].items() if name.isdigit()}
    numbered = [file[name] for name in file if name.isdigit()]
    sizes = {str(level.attrs.get("bin-size")): level for level in numbered}
    are_levels = "pixels" not in file and len(sizes) == len(numbered)
    return {int(size): level for size, level in sizes.items() if are_levels and size.isdigit()}


def _find_cooler(file: h5py.File, group: str | None, resolution_bp: int | None) -> h5py.Group:
    path = Path(file.filename)
    named_bp = (group or "").strip("/").removeprefix("resolutions/")
    if named_bp.isdigit() and group not in file:
        group, resolution_bp = None, int(named_bp)  # so that the error lists those it has
    if group:
        cooler = file.get(group)
    elif levels := _zoom_levels(file):
        cooler = levels[choose_resolution(path, resolution_bp, levels)]
    else:
        cooler = file
    if not isinstance(cooler, h5py.Group) or "pixels" not in cooler or "bins" not in cooler:
        raise InputError(
            f"{path} is HDF5, but holds no cooler at {group or '/'} (its top level has "
            f"{', '.join(list(file)[:8])}); name the group after ::, or convert the file to .cool."
        )
    return cooler
