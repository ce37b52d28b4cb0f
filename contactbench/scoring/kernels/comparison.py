"""Mean squared difference and correlation of two tracks, or of two packed maps.

The first `n_single` values count once and the rest twice, which lets the upper triangle stand for
a whole symmetric map. With `n_single` 0 that is the ordinary statistic.
"""

import math

import numpy as np
from numpy.typing import NDArray

from contactbench.maps import Track
from contactbench.scoring.contract import Undefined
from contactbench.scoring.kernels.compiled import kernel, summing_kernel
from contactbench.scoring.sharing import frozen, shared

# Means of equal pixels differ by less than this share of their size: rounding, not signal.
_ROUNDING = 1e-12


def mean_squared_difference(x: Track, y: Track, n_single: int = 0) -> float:
    """The mean of (x - y)^2, over the positions that are NaN in neither."""
    x, y = _present(x, y, least=1)
    total = 2 * _squared_distance(x, y) - _squared_distance(x[:n_single], y[:n_single])
    return total / (2 * len(x) - n_single)


def linear_correlation(x: Track, y: Track, n_single: int = 0) -> float:
    """Pearson's r, over the positions that are NaN in neither."""
    x, y = _present(x, y, least=2)
    _refuse_constant(x, y)
    return _bounded(_correlation(x, y, n_single))


def rank_correlation(x: Track, y: Track, n_single: int = 0) -> float:
    """Spearman's rho, over the positions that are NaN in neither. Ties get their mean rank."""
    x, y = _present(x, y, least=2)
    _refuse_constant(x, y)
    return _bounded(_correlation(_ranks(x, n_single), _ranks(y, n_single), n_single))


def _bounded(correlation: float) -> float:
    """Make a correlation within rounding of 1 or -1 exact, so that identical maps score 0."""
    return math.copysign(1, correlation) if abs(correlation) > 1 - 1e-15 else correlation


def _present(x: Track, y: Track, least: int) -> tuple[Track, Track]:
    """Both tracks without the positions that either lacks; `Undefined` if under `least` remain."""
    x, y = frozen(x), frozen(y)
    if x.ndim != 1 or x.shape != y.shape:
        raise ValueError(f"tracks of shapes {x.shape} and {y.shape} cannot be compared")
    if len(x) and np.isnan(extent(x)[0] + extent(y)[0]):
        present = ~(np.isnan(x) | np.isnan(y))
        x, y = frozen(x[present]), frozen(y[present])
    if len(x) < least:
        raise Undefined("too few values: the map is too small, or too much of it is missing")
    return x, y


@shared
def extent(values: Track) -> Track:
    """The lowest and the highest value, both NaN if any value is."""
    return np.array([values.min(), values.max()])


def is_constant(values: Track) -> bool:
    """Whether the values differ by no more than rounding."""
    low, high = extent(values).tolist()
    return low == high or high - low < _ROUNDING * max(-low, high)


def _refuse_constant(x: Track, y: Track) -> None:
    for name, values in ("reference", x), ("perturbed map", y):
        if is_constant(values):
            raise Undefined(f"the values from the {name} are constant")


@summing_kernel
def _squared_distance(x: Track, y: Track) -> float:
    total = 0.0
    for k in range(len(x)):
        total += (x[k] - y[k]) ** 2
    return total


@summing_kernel
def _correlation(x: Track, y: Track, n_single: int) -> float:
    mean_x = mean_y = xx = yy = xy = 0.0
    for k in range(len(x)):
        weight = 1.0 if k < n_single else 2.0
        mean_x += weight * x[k]
        mean_y += weight * y[k]
    mean_x /= 2 * len(x) - n_single
    mean_y /= 2 * len(x) - n_single
    for k in range(len(x)):
        weight = 1.0 if k < n_single else 2.0
        dx, dy = x[k] - mean_x, y[k] - mean_y
        xx += weight * (dx * dx)
        yy += weight * (dy * dy)
        xy += weight * (dx * dy)
    return xy / np.sqrt(xx * yy)


@shared
def ascending_order(values: Track) -> NDArray[np.uint64]:
    """`numpy.argsort` of values without NaN, three times as fast.

    Sorting is much faster than arg-sorting, so each value's position is written over the last
    bits of an integer that sorts as the value does. Values that differ only in those bits can
    come out of order; they are rare, and a merge sort of the nearly sorted whole mends them.
    """
    position_bits = np.uint64((1 << len(values).bit_length()) - 1)
    order = np.empty(len(values), np.uint64)
    _write_keys(values.view(np.uint64), position_bits, order)
    order.sort()
    if _strip_keys(order, position_bits, values):
        return order
    return order[np.argsort(values[order], kind="stable")]


@kernel
def _write_keys(
    bits: NDArray[np.uint64], position_bits: np.uint64, keys: NDArray[np.uint64]
) -> None:
    """Fill `keys` with integers that sort as the floats do, and end in their own position."""
    sign = np.uint64(1 << 63)
    for k in range(len(bits)):
        key = ~bits[k] if bits[k] & sign else bits[k] | sign
        keys[k] = key & ~position_bits | np.uint64(k)


@kernel
def _strip_keys(keys: NDArray[np.uint64], position_bits: np.uint64, values: Track) -> bool:
    """Leave only the positions, and say whether they put the values in order."""
    in_order = True
    for k in range(len(keys) - 1):
        if keys[k] ^ keys[k + 1] <= position_bits:
            in_order &= values[keys[k] & position_bits] <= values[keys[k + 1] & position_bits]
    for k in range(len(keys)):
        keys[k] &= position_bits
    return in_order


@shared
def _ranks(values: Track, n_single: int) -> Track:
    ranks = np.empty(len(values))
    _write_ranks(values, ascending_order(values), np.uint64(n_single), ranks)
    return ranks


@kernel
def _write_ranks(
    values: Track, order: NDArray[np.uint64], n_single: np.uint64, ranks: Track
) -> None:
    """Each value's rank is the weight below it plus half of the weight tied with it."""
    below, start = 0, 0
    while start < len(order):
        first = order[np.uint64(start)]
        tied, stop = 1 + (first >= n_single), start + 1
        while stop < len(order) and values[order[np.uint64(stop)]] == values[first]:
            tied += 1 + (order[np.uint64(stop)] >= n_single)
            stop += 1
        ranks[first] = below + 0.5 * tied
        for k in range(start + 1, stop):
            ranks[order[k]] = below + 0.5 * tied
        below, start = below + tied, stop
