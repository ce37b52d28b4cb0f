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
    ContactFile,
    Pixels,
    Positions,
    Vector,
    Window,
    choose_normalization,
    choose_resolution,
    is_juicer_method,
    join_pixels,
)

_PREFERRED = ("weight", "ICE", "KR", "SCALE", "GW_KR", "GW_SCALE", "VC", "VC_SQRT")
_PIXELS_AT_ONCE = 2**20


class CoolFile(ContactFile):
    def __init__(
        self, path: Path, group: str | None, resolution_bp: int | None, normalization: str | None
    ) -> None:
        self.path = path
        with self._open() as file:
            cooler = _find_cooler(file, group, resolution_bp)
            self._group, size = cooler.name.rstrip("/"), cooler.attrs.get("bin-size")
            names = cooler["chroms/name"].asstr("utf-8")[:].tolist()
            lengths = cooler["chroms/length"][:].tolist()
            offsets = cooler["indexes/chrom_offset"][:].tolist()
            self._divides = {
                name: column.attrs.get("divisive_weights", is_juicer_method(name))
                for name, column in cooler["bins"].items()
                if name not in ("chrom", "start", "end")
            }
        self._bins = {name: slice(*offsets[k : k + 2]) for k, name in enumerate(names)}
        if bin_bp := int(size) if str(size).isdigit() else 0:
            choose_resolution(path, resolution_bp, [bin_bp])
        chosen = choose_normalization(path, normalization, list(self._divides), _PREFERRED)
        super().__init__(path, dict(zip(names, lengths, strict=True)), bin_bp, chosen)

    def pixels(self, rows: Window, n_diagonals: int) -> Pixels:
        bins = self._bins[rows.chrom]
        offsets = self._read(
            "indexes/bin1_offset", slice(bins.start + rows.first, bins.start + rows.stop + 1)
        )
        parts = []
        for begin in range(offsets[0], offsets[-1], _PIXELS_AT_ONCE):
            span = slice(begin, min(begin + _PIXELS_AT_ONCE, offsets[-1]))
            row_sizes = np.diff(offsets.clip(span.start, span.stop))
            i = np.arange(rows.first, rows.stop).repeat(row_sizes)
            j = self._read("pixels/bin2_id", span).astype(np.int64, copy=False) - bins.start
            wanted = (j >= i) & (j - i < n_diagonals) & (j < bins.stop - bins.start)
            parts.append((i[wanted], j[wanted], self._read("pixels/count", span)[wanted]))
        return join_pixels(parts)

    def _edges(self, chrom: str) -> tuple[Positions, Positions]:
        if self.bin_bp:
            return super()._edges(chrom)
        starts, ends = (self._read(f"bins/{name}", self._bins[chrom]) for name in ("start", "end"))
        return starts.astype(np.int64), ends.astype(np.int64)

    def _weights(self, chrom: str) -> Vector:
        bins, name = self._bins[chrom], str(self.normalization)
        if name == UNBALANCED:
            weights = np.ones(bins.stop - bins.start)
        else:
            weights = self._read(f"bins/{name}", bins).astype(np.float64)
            if self._divides[name]:
                with np.errstate(divide="ignore"):
                    weights = 1 / weights
        weights[self._without_reads(bins, np.isfinite(weights))] = np.nan
        return weights

    def _without_reads(self, bins: slice, candidates: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Those of the candidate bins that have no stored pixel, cis or trans."""
        offsets = self._read("indexes/bin1_offset", slice(bins.start, bins.stop + 1))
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
        """For one read at a time, so that a notebook can go on to balance or rewrite the file."""
        try:
            with open_hdf5(self.path) as file:
                yield file
        except (OSError, KeyError) as error:
            raise InputError(
                f"{self.path} cannot be read ({error}); if it is damaged or cut short, fetch or "
                "make it again."
            ) from error


def _find_cooler(file: h5py.File, group: str | None, resolution_bp: int | None) -> h5py.Group:
    path = Path(file.filename)
    named_bp = (group or "").strip("/").removeprefix("resolutions/")
    if named_bp.isdigit() and group not in file:
        group, resolution_bp = None, int(named_bp)  # so that the error lists those it has
    if group:
        cooler = file.get(group)
    elif "resolutions" in file:
        available = map(int, file["resolutions"])
        cooler = file[f"resolutions/{choose_resolution(path, resolution_bp, available)}"]
    else:
        cooler = file
    if not isinstance(cooler, h5py.Group) or "pixels" not in cooler or "bins" not in cooler:
        raise InputError(
            f"{path} is HDF5, but holds no cooler at {group or '/'} (its top level has "
            f"{', '.join(list(file)[:8])}); name the group after ::, or convert the file to .cool."
        )
    return cooler
