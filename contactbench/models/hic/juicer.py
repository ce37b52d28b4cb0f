"""Juicer files (.hic, versions 8 and 9), read through hictkpy."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

import hictkpy
import numpy as np

from contactbench.errors import InputError
from contactbench.models.hic.contacts import (
    UNBALANCED,
    BinRange,
    Pixels,
    Vector,
    choose_normalization,
    choose_resolution,
    is_juicer_method,
    join_pixels,
)
from contactbench.models.hic.weights import WeightedFile

_PREFERRED = ("KR", "SCALE", "ICE", "GW_KR", "GW_SCALE", "GW_ICE", "VC", "VC_SQRT")
_ROWS_AT_ONCE = 1024


class JuicerFile(WeightedFile):
    """One resolution of a .hic file."""

    def __init__(self, path: Path, resolution_bp: int | None, normalization: str | None) -> None:
        with _reading(path):
            available = hictkpy.MultiResFile(path).resolutions().tolist()
            bin_bp = choose_resolution(path, resolution_bp, available)
            self._file = hictkpy.File(path, bin_bp)
            methods = self._file.avail_normalizations()
        self._version = self._file.attributes()["format-version"]
        preferred = ("SCALE", *_PREFERRED) if self._version >= 9 else _PREFERRED
        chosen = choose_normalization(path, normalization, methods, preferred)
        known = [name for name in preferred if name in methods]
        super().__init__(path, self._file.chromosomes(), bin_bp, chosen, known)
        self._vector = cache(self._read_vector)

    def pixels(self, rows: BinRange, n_diagonals: int) -> Pixels:
        def bins(stop: int) -> str:
            end = min(stop * self.bin_bp, self.lengths[rows.chrom])
            return f"{rows.chrom}\t{rows.first * self.bin_bp}\t{end}"

        with _reading(self.path):
            stored = self._file.fetch(
                bins(rows.stop),
                bins(rows.stop + n_diagonals),
                count_type="float64",
                query_type="BED",
                diagonal_band_width=n_diagonals,
            ).to_coo()
        pixels = join_pixels([(stored.row + rows.first, stored.col + rows.first, stored.data)])
        return pixels.where(pixels.rows.argsort(kind="stable"))

    def _all_pixels(self) -> Iterator[Pixels]:
        chroms = list(self.lengths)
        for number, chrom in enumerate(chroms):
            bins = self._genome_bins[chrom]
            n_bins = bins.stop - bins.start
            for first in range(0, n_bins, _ROWS_AT_ONCE):
                rows = BinRange(chrom, first, min(first + _ROWS_AT_ONCE, n_bins))
                i, j, values = self.pixels(rows, n_bins)
                yield Pixels(i + bins.start, j + bins.start, values)
                for other in chroms[number + 1 :]:
                    yield self._trans_pixels(rows, other)

    def _trans_pixels(self, rows: BinRange, other: str) -> Pixels:
        """Some rows' pixels with a later chromosome, with bins numbered along the genome."""
        end_bp = min(rows.stop * self.bin_bp, self.lengths[rows.chrom])
        with _reading(self.path):
            stored = self._file.fetch(
                f"{rows.chrom}\t{rows.first * self.bin_bp}\t{end_bp}",
                f"{other}\t0\t{self.lengths[other]}",
                count_type="float64",
                query_type="BED",
            ).to_coo()
        top, left = self._genome_bins[rows.chrom].start + rows.first, self._genome_bins[other].start
        return join_pixels([(stored.row + top, stored.col + left, stored.data)])

    def _weights(self, chrom: str) -> Vector:
        if self.normalization != UNBALANCED:
            return self._factors(chrom)
        n_bins = len(self.edges(chrom)[0])
        weights = np.zeros(n_bins)
        for first in range(0, n_bins, _ROWS_AT_ONCE):
            stored = self.pixels(BinRange(chrom, first, first + _ROWS_AT_ONCE), n_bins)
            weights[stored.rows] = weights[stored.columns] = 1
        return weights

    def _stored_weights(self, normalization: str, chrom: str) -> Vector:
        return self._vector(normalization)[self._genome_bins[chrom]]

    def _said_to_divide(self) -> bool:
        return True

    def _read_vector(self, normalization: str) -> Vector:
        with _reading(self.path):
            return np.asarray(self._file.weights(normalization, divisive=True))

    def stored_expected(self, chrom: str) -> Vector | None:
        # A vector stored beside another tool's weights, such as ICE, can be far from their means.
        trusted = self.normalization == UNBALANCED or is_juicer_method(str(self.normalization))
        if not trusted or self.is_turned_over or self._expected is None:
            return None
        values, scale_factors = self._expected
        number = list(self._file.chromosomes(include_ALL=True)).index(chrom)
        return values / scale_factors.get(number, 1.0)

    @cached_property
    def _expected(self) -> tuple[Vector, dict[int, float]] | None:
        """The footer's expected vector, which hictkpy does not give out, and its scale factors."""
        with _reading(self.path), self.path.open("rb") as file:
            footer = _Cursor(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            size, real = ("q", "f") if self._version >= 9 else ("i", "d")
            footer.position = footer.take("4xiq")[1]
            for _ in range(footer.take(size + "i")[1]):  # the index of matrices
                footer.text()
                footer.take("qi")
            for normalised in (False, True):
                for _ in range(footer.take("i")[0] if footer.position < len(footer.data) else 0):
                    method = footer.text() if normalised else UNBALANCED
                    unit, (bin_bp, n_values) = footer.text(), footer.take("i" + size)
                    values = np.frombuffer(footer.data, f"<{real}", n_values, footer.position)
                    footer.position += values.nbytes
                    factors = dict(footer.take("i" + real) for _ in range(footer.take("i")[0]))
                    if n_values and (method, unit, bin_bp) == (
                        self.normalization,
                        "BP",
                        self.bin_bp,
                    ):
                        return values.astype(np.float64), factors
        return None


class _Cursor:
    """Reads the little-endian numbers and NUL-ended text of a .hic footer, one after another."""

    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.position = data, 0

    def take(self, layout: str) -> tuple:
        values = struct.unpack_from(f"<{layout}", self.data, self.position)
        self.position += struct.calcsize(f"<{layout}")
        return values

    def text(self) -> str:
        start, self.position = self.position, self.data.find(b"\0", self.position) + 1
        return self.data[start : self.position - 1].decode()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, IndexError, struct.error) as error:
        raise InputError(
            f"{path} is not a readable .hic ({error}); fetch it again, in case it is cut short."
        ) from error
