"""Selfish's scale space: the difference of two maps under ever wider Gaussian blurs.

Each map is turned into z-scores within its diagonals. E is perturbed less reference from the
third diagonal outwards, and 0 elsewhere, the whole lower triangle included. G[k] is E blurred by
the k-th Gaussian, mirrored at the map's edges, and the steps are G[k] - G[k - 1].
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.maps import Map, Track
from contactbench.scoring.kernels.bands import ROUNDING, DiagonalMoments, filter_band
from contactbench.scoring.kernels.compiled import kernel
from contactbench.scoring.kernels.contacts import Contacts

SIGMAS_BINS = 1.6 * 2 ** (np.arange(1, 13) / 10)

_FIRST_DIAGONAL = 3
_STRIP_BINS = 64


def _half_gaussian(sigma: float) -> Track:
    """The weights from the middle outwards, cut at 4 sd like `scipy.ndimage.gaussian_filter`."""
    weights = np.exp(-0.5 * (np.arange(int(4 * sigma + 0.5) + 1) / sigma) ** 2)
    return weights / (2 * weights.sum() - weights[0])


_GAUSSIANS = [_half_gaussian(sigma) for sigma in SIGMAS_BINS]
_MARGIN = len(_GAUSSIANS[-1]) - 1
_DIAGONALS_BELOW = 2 * _MARGIN  # no blur carries E farther into the lower triangle


class ScaleSteps(NamedTuple):
    """Some pixels that are non-zero in both maps, and their steps, of shape (11, pixels).

    The blank pixels are non-zero too, but so far below the diagonal that all their steps are 0.
    """

    rows: NDArray[np.int32]
    columns: NDArray[np.int32]
    steps: Map
    blank_rows: NDArray[np.int32]
    blank_columns: NDArray[np.int32]


def scale_steps(pair: tuple[Contacts, Contacts]) -> Iterator[ScaleSteps]:
    """Every pixel that is non-zero in both maps, in both triangles, a strip at a time."""
    moments = [_diagonal_means_and_sds(each) for each in pair]
    for strip in pair[0].strips(_STRIP_BINS):
        diagonals = range(-_DIAGONALS_BELOW, min(len(c.diagonals_in_use(strip)) for c in pair))
        first, second = (each.band(strip, diagonals) for each in pair)
        places = np.flatnonzero((first > 0) & (second > 0))
        steps, blurred = np.empty((len(_GAUSSIANS), len(places))), first
        if len(places):
            difference = _difference(pair, moments, strip, diagonals)
            for scale, weights in enumerate(_GAUSSIANS):
                filter_band(difference, _MARGIN, weights, blurred)
                blurred.take(places, out=steps[scale], mode="clip")
            for scale in range(len(steps) - 1, 0, -1):
                steps[scale] -= steps[scale - 1]
        row, place = np.divmod(places.astype(np.int32), len(diagonals))
        rows, distances = strip.start + row, diagonals.start + place
        columns, far = rows + distances, distances > _DIAGONALS_BELOW
        yield ScaleSteps(rows, columns, steps[1:], columns[far], rows[far])


def _diagonal_means_and_sds(contacts: Contacts) -> tuple[Track, Track]:
    """The mean and sd of each diagonal's non-zero values. The sd is 1 where they do not vary."""
    moments = DiagonalMoments.empty(contacts.n_bins)
    for rows in contacts.strips():
        band = contacts.band(rows, contacts.diagonals_in_use(rows))
        moments.add(band, band)
    sds = np.sqrt(moments.xx / np.maximum(moments.n_pixels, 1))
    return moments.mean_x, np.where(moments.are_constant()[0], 1.0, sds)


def _difference(
    pair: tuple[Contacts, Contacts],
    moments: list[tuple[Track, Track]],
    strip: range,
    diagonals: range,
) -> Map:
    """The block of E that holds a strip's diagonals, with a margin all round for the blur."""
    n = pair[0].n_bins
    last_column = min(strip.stop - 1 + diagonals[-1], n - 1)
    wanted = [
        range(strip.start - _MARGIN, strip.stop + _MARGIN),
        range(strip.start + diagonals.start - _MARGIN, last_column + 1 + _MARGIN),
    ]
    rows, columns = (range(max(each.start, 0), min(each.stop, n)) for each in wanted)
    first, second = (each.block(rows, columns) for each in pair)
    for block, (means, sds) in zip((first, second), moments, strict=True):
        _standardise(block, columns.start - rows.start, means, sds)
    beyond_edges = [(max(-each.start, 0), max(each.stop - n, 0)) for each in wanted]
    return np.pad(second - first, beyond_edges, "symmetric")


@kernel
def _standardise(block: Map, corner_diagonal: int, means: Track, sds: Track) -> None:
    """x becomes (x - mean) / sd of its diagonal, in place, but one equal to the mean counts as 0.

    Pixels before the first diagonal in use become 0. block[0, 0] lies on `corner_diagonal`.
    """
    for r in range(len(block)):
        skipped = max(_FIRST_DIAGONAL - (corner_diagonal - r), 0)
        block[r, :skipped] = 0.0
        first = corner_diagonal - r + skipped
        row, row_means, row_sds = block[r, skipped:], means[first:], sds[first:]
        for k in range(len(row)):
            excess = row[k] - row_means[k]
            is_mean = abs(excess) <= ROUNDING * row_means[k]
            row[k] = (-row_means[k] if is_mean else excess) / row_sds[k]
