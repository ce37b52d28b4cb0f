"""A window of balanced contacts becomes a map like Akita's, by the steps of its training data."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from contactbench.compiled import compiled
from contactbench.errors import InputError
from contactbench.maps import Map
from contactbench.models.hic.reads import reads_behind

Matrix = NDArray[np.float64]

CLIP = 2.0
_MIN_READS = 3
_MAX_LEVELS = 8
_COARSEST_SIDE = 8
_DISTANCE_RATIO = 1.03
_GAUSSIAN = np.exp(-0.5 * np.arange(-2, 3) ** 2) / np.exp(-0.5 * np.arange(-2, 3) ** 2).sum()


def prepare(balanced: Map, counts: NDArray[np.number]) -> Map:
    """Smoothed, clipped ln(observed/expected) of a symmetric window, with no pixel missing.

    `balanced` is NaN on missing bins; `counts` holds the reads behind each of its pixels. If
    it holds scaled or balanced values instead, the reads are worked out from them.
    """
    if balanced.ndim != 2 or not balanced.shape == balanced.shape[::-1] == counts.shape:
        raise InputError(
            f"the balanced window has shape {balanced.shape} and its counts {counts.shape}; "
            "both must be the same square."
        )
    contacts = coarsegrain(balanced, reads_behind(np.asarray(counts, np.float64), balanced))
    _divide_by_expected(contacts, _distance_groups(len(contacts)))
    with np.errstate(divide="ignore", invalid="ignore"):
        np.log(contacts, out=contacts)
    np.clip(contacts, -CLIP, CLIP, out=contacts)
    _interpolate_missing(contacts)
    return _smooth_off_diagonal(contacts, _GAUSSIAN)


def coarsegrain(balanced: Map, counts: NDArray[np.number]) -> Matrix:
    """Share out the signal of each 2 x 2 block that has a pixel with too few reads.

    Blocks of blocks are treated alike, from the coarsest down, so sparse areas are averaged
    widely and deep ones not at all. A missing pixel has no reads, and stays missing.
    """
    signal = np.array(balanced, dtype=np.float64, order="C")
    present = np.isfinite(signal)
    missing = ~present
    reads = np.array(counts, dtype=np.float64, order="C")
    signal[missing] = reads[missing] = 0
    levels = [(signal, reads, present.astype(np.float64))]
    padded_side = 1 << (len(signal) - 1).bit_length()
    while len(levels) <= _MAX_LEVELS and padded_side > _COARSEST_SIDE:
        finer_signal, finer_reads, finer_area = levels[-1]
        levels.append((_halve(finer_signal), _halve(finer_reads), _halve(finer_area)))
        padded_side //= 2
    for coarse, fine in zip(levels[:0:-1], levels[-2::-1], strict=True):
        _share_out(coarse[0], coarse[2], *fine)
    signal[missing] = np.nan
    return signal


@compiled()
def _halve(fine: Matrix) -> Matrix:
    side = len(fine)
    coarse = np.zeros(((side + 1) // 2, (side + 1) // 2))
    for i in range(side):
        source, target = fine[i], coarse[i // 2]
        for j in range(side // 2):
            target[j] += source[2 * j] + source[2 * j + 1]
        if side % 2:
            target[-1] += source[-1]
    return coarse


@compiled()
def _share_out(
    block_signal: Matrix, block_area: Matrix, signal: Matrix, reads: Matrix, area: Matrix
) -> None:
    side = len(signal)
    for row in range(len(block_signal)):
        top, bottom = 2 * row, min(2 * row + 1, side - 1)
        for column in range(len(block_signal)):
            left, right = 2 * column, min(2 * column + 1, side - 1)
            fewest = min(
                min(reads[top, left], reads[top, right]),
                min(reads[bottom, left], reads[bottom, right]),
            )
            # A block that hangs over the edge holds padding, which has no reads.
            sparse = fewest < _MIN_READS or top == bottom or left == right
            if sparse and block_area[row, column] > 0:
                density = block_signal[row, column] / block_area[row, column]
                signal[top, left] = density * area[top, left]
                signal[top, right] = density * area[top, right]
                signal[bottom, left] = density * area[bottom, left]
                signal[bottom, right] = density * area[bottom, right]


@lru_cache(maxsize=32)
def _distance_groups(n_bins: int) -> NDArray[np.intp]:
    """For each diagonal, which of the geometrically widening groups it is averaged in."""
    n_edges = int(np.log(n_bins) / np.log(_DISTANCE_RATIO))
    edges = np.unique(np.rint(np.geomspace(1, n_bins, n_edges)))
    return np.searchsorted(edges, np.arange(n_bins), side="right")


@compiled()
def _divide_by_expected(contacts: Matrix, groups: NDArray[np.intp]) -> None:
    n_bins = len(contacts)
    totals, pixels = np.zeros(n_bins + 1), np.zeros(n_bins + 1)
    for i in range(n_bins):
        for distance in range(n_bins - i):
            value = contacts[i, i + distance]
            if not np.isnan(value):
                totals[groups[distance]] += value
                pixels[groups[distance]] += 1
    scale = np.ones(n_bins)
    for distance in range(n_bins):
        if totals[groups[distance]] != 0:
            scale[distance] = pixels[groups[distance]] / totals[groups[distance]]
    for i in range(n_bins):
        for j in range(n_bins):
            contacts[i, j] *= scale[abs(i - j)]


def _interpolate_missing(contacts: Matrix) -> None:
    """Fill missing bins bilinearly, inside a border of zeros; any other missing pixel is 0."""
    absent = np.isnan(contacts)
    contacts[absent] = 0
    lost = absent.all(axis=0)
    if lost.all() or not lost.any():
        return
    n_bins, missing = len(contacts), np.flatnonzero(lost)
    anchors = np.r_[-1, np.flatnonzero(~lost), n_bins]
    place = np.searchsorted(anchors, missing)
    before, after = anchors[place - 1], anchors[place]
    share = (missing - before) / (after - before)
    from_before = ((1 - share) * (before >= 0))[:, None]
    from_after = (share * (after < n_bins))[:, None]
    for rows in (contacts, contacts.T):
        rows[missing] = from_before * rows[before] + from_after * rows[after % n_bins]


@compiled()
def _smooth_off_diagonal(contacts: Matrix, kernel: Matrix) -> Matrix:
    """Zero the three central diagonals, then blur the upper triangle and mirror it."""
    n_bins, reach = len(contacts), len(kernel) // 2
    for i in range(n_bins):
        contacts[i, max(i - 1, 0) : i + 2] = 0
    smooth = np.empty((n_bins, n_bins))
    blurred_row = np.empty(n_bins + 2 * reach)
    inside = blurred_row[reach:-reach]
    for i in range(n_bins):
        blurred_row[:] = 0
        for row in range(max(i - reach, 0), min(i + reach + 1, n_bins)):
            weight, source = kernel[row - i + reach], contacts[row]
            for j in range(n_bins):
                inside[j] += weight * source[j]
        for j in range(i, n_bins):
            value = 0.0
            for offset in range(len(kernel)):
                value += kernel[offset] * blurred_row[j + offset]
            smooth[i, j] = smooth[j, i] = value
    return smooth
