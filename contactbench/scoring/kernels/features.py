"""Domain boundaries and loops: calling them in a map, and matching them between two."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import MAX_BINS, Map, Track
from contactbench.scoring.given_maps import given_pair
from contactbench.scoring.kernels.compiled import kernel
from contactbench.scoring.kernels.pixels import enrichment
from contactbench.scoring.kernels.tracks import insulation_track
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.sharing import shared

Positions = NDArray[np.int64]


class Boundaries(NamedTuple):
    """A map's domain boundaries: their bins, and the prominence of each in log2 insulation."""

    bins: Positions
    prominences: Track


class Changes(NamedTuple):
    """Two maps' features: bins for boundaries, rows of (row, column) for loops.

    `shared` and `gained` are the perturbed map's features with and without a partner in the
    reference; `lost` are the reference's without a partner.
    """

    reference: Positions
    perturbed: Positions
    shared: Positions
    gained: Positions
    lost: Positions


@shared
def call_boundaries(contacts: Map, window_bins: int = 5, threshold: float = 0.2) -> Boundaries:
    """The dips of the insulation track whose prominence is at least `threshold`."""
    insulation = insulation_track(contacts, window_bins)
    bins = np.flatnonzero(~np.isnan(insulation))
    prominences = np.full(len(bins), np.nan)
    _peak_prominences(-insulation[bins], prominences)
    called = prominences >= threshold
    return Boundaries(bins[called], prominences[called])


@kernel
def _peak_prominences(x: Track, prominences: Track) -> None:
    """At each strict peak, the smaller of the drops on the way to a higher value on either side.

    Unlike in `scipy.signal.peak_prominences`, a side with no higher value does not count. The
    highest peak drops to the lowest strict minimum or, if there is none, to the lowest value.
    """
    lowest_dip = lowest = np.inf
    for k in range(len(x)):
        lowest = min(lowest, x[k])
        if 0 < k < len(x) - 1 and x[k - 1] > x[k] < x[k + 1]:
            lowest_dip = min(lowest_dip, x[k])
    for peak in range(1, len(x) - 1):
        if not x[peak - 1] < x[peak] > x[peak + 1]:
            continue
        base = -np.inf
        for step in (-1, 1):
            k, valley = peak, x[peak]
            while 0 <= k < len(x) and x[k] <= x[peak]:
                k, valley = k + step, min(valley, x[k])
            if 0 <= k < len(x):
                base = max(base, valley)
        if base == -np.inf:
            base = lowest_dip if lowest_dip < np.inf else lowest
        prominences[peak] = x[peak] - base


@shared
def call_loops(
    contacts: Map,
    peak_bins: int = 2,
    window_bins: int = 5,
    donut_threshold: float = 1.1,
    lower_left_threshold: float = 1.1,
    stripe_threshold: float = 1.1,
) -> Positions:
    """(row, column) of the local maxima that stand above four backgrounds, as in HiCCUPS.

    The peak and its window reach `peak_bins` and `window_bins` from the centre pixel.
    `stripe_threshold` applies to both the vertical and the horizontal background.
    """
    p = require_bins("peak_bins", peak_bins, least=0)
    w = require_bins("window_bins", window_bins, most=MAX_BINS // 4)
    if p >= w:
        raise InputError(f"peak_bins is {p}, but must be less than window_bins, which is {w}.")
    row, column = np.arange(-w, w + 1)[:, None], np.arange(-w, w + 1)
    centre = (abs(row) <= p) & (abs(column) <= p)
    areas = np.array(
        [
            centre,
            ~centre,
            ~centre & (row > 0) & (column < 0),
            (abs(column) <= 1) & (abs(row) > p),
            (abs(row) <= 1) & (abs(column) > p),
        ]
    )
    thresholds = [donut_threshold, lower_left_threshold, stripe_threshold, stripe_threshold]
    is_loop = np.zeros(contacts.shape, bool)
    _mark_loops(enrichment(contacts), areas, np.array(thresholds, np.float64), is_loop)
    return np.column_stack(np.divmod(np.flatnonzero(is_loop), len(contacts)))


@kernel
def _mark_loops(
    ratios: Map, areas: NDArray[np.bool_], thresholds: Track, is_loop: NDArray[np.bool_]
) -> None:
    """Set `is_loop` at each pixel that is the highest of its window and `_stands_out`."""
    n, w = len(ratios), areas.shape[1] // 2
    is_peak = np.zeros(n, np.bool_)
    for i in range(w, n - 3 * w - 1):
        first, count = i + 2 * w + 1, n - 3 * w - 1 - i
        above, row, below = ratios[i - 1, first:], ratios[i, first - 1 :], ratios[i + 1, first:]
        for k in range(count):  # a quick test against four neighbours leaves few candidates
            value = row[k + 1]
            in_row = (value >= row[k]) & (value >= row[k + 2])
            is_peak[k] = in_row & (value >= above[k]) & (value >= below[k])
        last_flat = -2
        for k in range(count):
            if not is_peak[k]:
                continue
            window = ratios[i - w : i + w + 1, first + k - w : first + k + w + 1]
            # Along a flat stretch only the window's last column is new.
            first_new = 2 * w if last_flat == k - 1 else 0
            is_highest, is_flat = _is_highest_and_flat(window, row[k + 1], first_new)
            if is_flat:
                last_flat = k
            if is_highest and not (is_flat and thresholds[0] >= 1):  # flat: every ratio is 1
                is_loop[i, first + k] = _stands_out(window, areas, thresholds)


@kernel
def _is_highest_and_flat(window: Map, value: float, first_column: int) -> tuple[bool, bool]:
    """Whether no pixel exceeds the value, and whether all equal it."""
    is_flat = True
    for j in range(first_column, len(window)):
        for i in range(len(window)):
            if window[i, j] > value:
                return False, False
            is_flat &= window[i, j] == value
    return True, is_flat


@kernel
def _stands_out(window: Map, areas: NDArray[np.bool_], thresholds: Track) -> bool:
    """Whether the mean of the first area exceeds each other area's by its threshold, a ratio."""
    centre = 0.0
    for area in range(len(areas)):
        total, count = 0.0, 0
        for i in range(len(window)):
            for j in range(len(window)):
                if areas[area, i, j]:
                    total, count = total + window[i, j], count + 1
        if area == 0:
            centre = total / count
        elif not centre / (total / count) > thresholds[area - 1]:
            return False
    return True


def compare_boundaries(
    reference: Map, perturbed: Map, radius_bins: int = 5, **calling: Any
) -> Changes:
    """The domain boundaries that two maps share, gain and lose.

    Partners lie less than `radius_bins` apart. Other keywords go to `call_boundaries`.
    """
    reach = require_bins("radius_bins", radius_bins) - 1
    before, after = (call_boundaries(m, **calling).bins for m in given_pair(reference, perturbed))
    return _changes(before, after, reach)


def compare_loops(reference: Map, perturbed: Map, radius_bins: int = 5, **calling: Any) -> Changes:
    """The loops that two maps share, gain and lose.

    Partners differ by at most `radius_bins` each way. Other keywords go to `call_loops`.
    """
    reach = require_bins("radius_bins", radius_bins, least=0)
    before, after = (call_loops(m, **calling) for m in given_pair(reference, perturbed))
    return _changes(before, after, reach)


def _changes(reference: Positions, perturbed: Positions, reach: int) -> Changes:
    """Match two maps' features: partners are at most `reach` bins apart on every axis."""
    before, after = (np.array(p if p.ndim == 2 else p[:, None]) for p in (reference, perturbed))
    kept, old = np.zeros(len(before), bool), np.zeros(len(after), bool)
    _mark_partners(before, after, min(reach, MAX_BINS), kept, old)
    return Changes(reference, perturbed, perturbed[old], perturbed[~old], reference[~kept])


@kernel
def _mark_partners(
    before: Positions, after: Positions, reach: int, kept: NDArray[np.bool_], old: NDArray[np.bool_]
) -> None:
    """Set `kept` for each of `before` that has a partner, and `old` for each of `after`.

    Both lists are sorted by their first coordinate, so only a moving stretch is searched.
    """
    start = 0
    for a in range(len(after)):
        while start < len(before) and before[start, 0] < after[a, 0] - reach:
            start += 1
        for b in range(start, len(before)):
            if before[b, 0] > after[a, 0] + reach:
                break
            if abs(before[b, -1] - after[a, -1]) <= reach:
                kept[b] = old[a] = True
