"""Observed/expected as CHESS has it: against the whole chromosome, unsmoothed, and not logged."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from contactbench.models.hic.band import Band, Matrix, dense
from contactbench.models.hic.contacts import (
    BinRange,
    ContactFile,
    Pixels,
    Vector,
    require_contact_values,
)

# At 16 bytes each. A chromosome that fits is read once, for its expected values and its windows.
_CACHED_PIXELS = 22_000_000


def mean_by_distance(
    parts: Iterable[Pixels], covered: NDArray[np.bool_], n_diagonals: int
) -> Vector:
    """E(d): a diagonal's balanced sum over the number of its pixels between covered bins."""
    totals = np.zeros(n_diagonals)
    for rows, columns, values in parts:
        totals += np.bincount(columns - rows, np.nan_to_num(values), n_diagonals)
    pairs = [np.count_nonzero(covered[d:] & covered[: -d or None]) for d in range(n_diagonals)]
    return totals / np.maximum(pairs, 1)


class ObservedOverExpected:
    """O/E windows of up to `n_diagonals` bins, with `fill` wherever nothing is stored.

    If the file is `already_divided`, its balanced values are taken to be O/E.
    """

    def __init__(
        self, file: ContactFile, n_diagonals: int, already_divided: bool = False, fill: float = 1.0
    ) -> None:
        self._band = Band(file, n_diagonals, cached_pixels=_CACHED_PIXELS)
        self._already_divided, self._fill = already_divided, fill
        self._expected = cache(self._expected_by_distance)

    def __getitem__(self, window: BinRange) -> Matrix:
        weights = self._band.file.weights(window.chrom)[window.first : window.stop]
        expected = self._expected(window.chrom)
        rows, columns, values = _balance(self._band.pixels(window), weights)
        with np.errstate(divide="ignore", invalid="ignore"):
            values /= expected.take(columns - rows)
        values[~np.isfinite(values)] = self._fill
        return dense(Pixels(rows, columns, values), window.n_bins, self._fill)

    def _expected_by_distance(self, chrom: str) -> Vector:
        file, n_diagonals = self._band.file, self._band.n_diagonals
        if self._already_divided:
            return np.ones(n_diagonals)
        if (stored := file.stored_expected(chrom)) is not None:
            return stored.take(np.arange(n_diagonals), mode="clip")
        weights = file.weights(chrom)
        parts = (
            _balance(require_contact_values(part, file.path), weights)
            for part in self._band.blocks(chrom)
        )
        return mean_by_distance(parts, ~np.isnan(weights), n_diagonals)


def _balance(pixels: Pixels, weights: Vector) -> Pixels:
    rows, columns, counts = pixels
    return Pixels(rows, columns, counts * weights.take(rows) * weights.take(columns))


def divide_genome(
    entries: Pixels, chrom_numbers: NDArray[np.intp], covered: NDArray[np.bool_]
) -> Vector:
    """O/E of distinct upper-triangle entries; all trans pixels share one expected value."""
    chroms = chrom_numbers[entries.rows]
    cis = chroms == chrom_numbers[entries.columns]
    per_chrom = np.bincount(chrom_numbers, covered)
    trans_pairs = (per_chrom.sum() ** 2 - (per_chrom**2).sum()) / 2
    expected = np.full(len(cis), entries.values[~cis].sum() / max(trans_pairs, 1))
    for number in np.unique(chroms[cis]):
        here = cis & (chroms == number)
        pixels, bins = entries.where(here), covered[chrom_numbers == number]
        expected[here] = mean_by_distance([pixels], bins, len(bins))[pixels.columns - pixels.rows]
    return np.divide(entries.values, expected, out=np.zeros(len(cis)), where=expected > 0)
