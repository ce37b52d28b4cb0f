"""Tracks: one-dimensional summaries of a map, NaN where they have no value."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from contactbench.maps import MAX_BINS, Map, Track, packed_size
from contactbench.scoring.kernels.comparison import ascending_order, is_constant
from contactbench.scoring.kernels.compiled import kernel
from contactbench.scoring.kernels.pixels import diagonals, enrichment, resized, zero_filled
from contactbench.scoring.kernels.principal_component import first_component_scores
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.sharing import frozen, shared

_SHORTEST_TRIANGLE_BINS = 3


@shared
def insulation_track(contacts: Map, window_bins: int = 10) -> Track:
    """log2 of the mean observed/expected between the bins before and after each bin."""
    window_bins = require_bins("window_bins", window_bins, most=MAX_BINS)
    means = np.full(len(contacts), np.nan)
    _square_means(contacts, enrichment(contacts), window_bins, means)
    with np.errstate(divide="ignore"):
        return np.log2(means)


@kernel
def _square_means(contacts: Map, ratios: Map, w: int, means: Track) -> None:
    """Fill `means` with the mean of `ratios` over the present pixels of each bin's w x w square."""
    for i in range(w + 1, len(contacts) - w):
        total, count = 0.0, 0
        for row in range(i - w - 1, i - 1):
            logs, values = contacts[row, i + 1 :], ratios[row, i + 1 :]
            for k in range(w):
                total += values[k]
                count += not np.isnan(logs[k])
        means[i] = total / count


@shared
def directionality_track(
    contacts: Map,
    window_bins: int = 20,
    end_bins: int | None = None,
    resize_bins: int | None = None,
) -> Track:
    """The imbalance of the column sums before and after each bin.

    The first and last `end_bins` values, by default a tenth of the map, are 0.
    """
    w = require_bins("window_bins", window_bins, most=MAX_BINS)
    contacts = frozen(resized(contacts, resize_bins))
    n = len(contacts)
    end_bins = n // 10 if end_bins is None else require_bins("end_bins", end_bins, least=0)
    column_sums = zero_filled(contacts).sum(axis=0)
    padded = column_sums[np.arange(-w, n + w).clip(0, n - 1)]
    sums = sliding_window_view(padded, w).sum(axis=1)
    track = _imbalance(sums[:n], sums[w : w + n])
    track[:end_bins] = track[max(n - end_bins, 0) :] = 0
    return track


@shared
def dixon_track(contacts: Map, window_bins: int = 20) -> Track:
    """The directionality index of Dixon et al.: each bin's contacts downstream against upstream."""
    w = require_bins("window_bins", window_bins, most=MAX_BINS)
    ratios, track = enrichment(contacts), np.full(len(contacts), np.nan)
    bins, steps = np.arange(w, len(contacts) - w), np.arange(1, w + 1)[:, None]
    track[bins] = _imbalance(ratios[bins, bins - steps].sum(0), ratios[bins, bins + steps].sum(0))
    return track


def _imbalance(before: Track, after: Track) -> Track:
    """The chi-squared statistic of two sums against their mean, negative if `before` is larger."""
    with np.errstate(all="ignore"):
        expected = (before + after) / 2
        squares = (before - expected) ** 2 + (after - expected) ** 2
        return np.sign(after - before) * squares / expected


@shared
def eigenvector_track(contacts: Map) -> Track:
    """Each bin's score on the map's first principal component, whose sign is arbitrary."""
    values = diagonals(contacts).values
    if not len(values) or is_constant(values):
        return np.zeros(len(contacts))  # or the component would be that of the missing pixels
    return first_component_scores(zero_filled(contacts))


@shared
def decay_track(contacts: Map) -> Track:
    """The median of each diagonal, from the main one outwards."""
    values, starts = diagonals(contacts)
    counts = np.diff(starts)
    diagonal_of = np.repeat(np.arange(len(counts), dtype=np.uint16), counts)
    medians = np.where(counts, 0.0, np.nan)
    _add_middle_values(values, ascending_order(values), diagonal_of, counts, medians)
    return medians


@kernel
def _add_middle_values(
    values: Track,
    order: NDArray[np.uint64],
    diagonal_of: NDArray[np.uint16],
    balance: NDArray[np.int64],
    medians: Track,
) -> None:
    """Walk the whole map in ascending order, which meets each diagonal's pixels in order too.

    `balance` counts a diagonal's pixels still to come, less those passed.
    """
    for position in order:
        d = diagonal_of[position]
        balance[d] -= 2
        if -2 <= balance[d] <= 0:
            medians[d] += values[position] if balance[d] == -1 else values[position] / 2


@shared
def triangle_track(contacts: Map, resize_bins: int | None = None) -> Track:
    """The mean contact within every span of bins a..b with b - a >= 3, ordered by a, then b."""
    contacts = frozen(resized(contacts, resize_bins))
    means = np.empty(packed_size(max(len(contacts), 2), _SHORTEST_TRIANGLE_BINS))
    _triangle_means(contacts, means)
    return means


def centred_triangles(means: Track) -> Track:
    """From a `triangle_track`, the spans an eighth of the map wide, each at its centre bin."""
    shortest = _SHORTEST_TRIANGLE_BINS
    longest_row = (math.isqrt(8 * len(means) + 1) - 1) // 2  # the rows hold 1 + 2 + ... values
    n_bins = longest_row + shortest
    width = max(shortest, n_bins // 8)
    firsts = np.arange(n_bins - width)
    row_starts = firsts * longest_row - firsts * (firsts - 1) // 2
    centred = np.full(n_bins, np.nan)
    centred[firsts + width // 2] = means[row_starts + width - shortest]
    return centred


@kernel
def _triangle_means(contacts: Map, means: Track) -> None:
    """A summed-area table grown from the diagonal: S(a, b) = S(a + 1, b) + sum M[a, a+1..b].

    Nothing is subtracted, so spans that differ only by missing bins tie exactly.
    """
    n, stop = len(contacts), len(means)
    sums, counts = np.zeros(n), np.zeros(n)
    for a in range(n - 3, -1, -1):
        first = max(a + 1, 2)
        row, row_sums, row_counts = contacts[a, first:], sums[first:], counts[first:]
        total = count = 0.0
        for k in range(len(row)):
            present = not np.isnan(row[k])
            total += row[k] if present else 0.0
            count += present
            row_sums[k] += total
            row_counts[k] += count
        first = a + _SHORTEST_TRIANGLE_BINS
        row_means, row_sums, row_counts = (
            means[stop - (n - first) : stop],
            sums[first:],
            counts[first:],
        )
        for k in range(len(row_means)):
            row_means[k] = row_sums[k] / row_counts[k]
        stop -= len(row_means)
