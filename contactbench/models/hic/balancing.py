"""Balancing a whole genome's counts by iterative correction (ICE), as `cooler balance` does.

The aim is weights w such that every usable bin i has sum_j count(i, j) * w_i * w_j = 1. The pixels
are read once and then wait in a temporary file, so memory grows only with the number of bins.
"""

from collections.abc import Iterable
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.compiled import compiled
from contactbench.models.hic.contacts import Pixels, Vector

# The defaults of cooler.balance_cooler, but for its limit of 200 rounds.
MOST_ROUNDS = 1000
_IGNORED_DIAGONALS = 2
_FEWEST_PARTNERS = 10
_MOST_DEVIATIONS = 5
_TOLERANCE = 1e-5

_PIXEL = np.dtype([("row", np.int32), ("column", np.int32), ("count", np.float64)])
_PIXELS_AT_ONCE = 2**15  # few enough to stay in the processor's cache


class Balancing(NamedTuple):
    """A weight for each bin of the genome, NaN where it has too few reads."""

    weights: Vector
    converged: bool


def balance(parts: Iterable[Pixels], chromosome_bins: list[int]) -> Balancing:
    """Balance upper-triangle pixels, each listed once, whose bins are numbered along the genome.

    `chromosome_bins` is the number of bins in each chromosome.
    """
    n_bins = sum(chromosome_bins)
    reads, partners = np.zeros(n_bins), np.zeros(n_bins)
    with TemporaryFile() as spool:
        for part in parts:
            used = part.where((part.columns - part.rows >= _IGNORED_DIAGONALS) & (part.values > 0))
            pixels = np.empty(len(used.rows), _PIXEL)
            pixels["row"], pixels["column"], pixels["count"] = used
            spool.write(pixels.data)
            for bins in (used.rows, used.columns):
                np.add.at(reads, bins, used.values)
                np.add.at(partners, bins, 1.0)
        usable = (partners >= _FEWEST_PARTNERS) & ~_is_faint(reads, chromosome_bins)
        return _correct(spool, usable.astype(np.float64))


def _is_faint(reads: Vector, chromosome_bins: list[int]) -> NDArray[np.bool_]:
    """The bins whose log coverage, relative to their chromosome's, is far below the median."""
    relative = reads.copy()
    for chromosome in np.split(relative, np.cumsum(chromosome_bins)[:-1]):
        if chromosome.any():
            chromosome /= np.median(chromosome[chromosome > 0])
    logs = np.log(relative[relative > 0])
    if not logs.size:
        return np.ones(len(reads), bool)
    median = np.median(logs)
    return relative < np.exp(median - _MOST_DEVIATIONS * np.median(abs(logs - median)))


def _correct(spool: Any, weights: Vector) -> Balancing:
    """Divide each weight by its bin's relative sum, until the sums are equal. 0 marks unusable."""
    buffer = np.empty(_PIXELS_AT_ONCE, _PIXEL)
    for _ in range(MOST_ROUNDS):
        sums = np.zeros(len(weights))
        spool.seek(0)
        while n_bytes := spool.readinto(buffer.data):
            _add_weighted_counts(buffer[: n_bytes // _PIXEL.itemsize], weights, sums)
        sums *= weights
        has_reads = sums != 0
        if not has_reads.any():
            return Balancing(np.full(len(weights), np.nan), True)
        mean, variance = sums[has_reads].mean(), sums[has_reads].var()
        weights[has_reads] /= sums[has_reads] / mean
        if variance < _TOLERANCE:
            break
    weights[weights == 0] = np.nan
    return Balancing(weights / np.sqrt(mean), bool(variance < _TOLERANCE))


@compiled()
def _add_weighted_counts(pixels: NDArray[np.void], weights: Vector, sums: Vector) -> None:
    """sums += matrix @ weights, for the symmetric matrix whose upper pixels these are."""
    for pixel in pixels:
        row, column = np.uint32(pixel["row"]), np.uint32(pixel["column"])
        sums[row] += pixel["count"] * weights[column]
        sums[column] += pixel["count"] * weights[row]
