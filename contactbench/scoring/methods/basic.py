"""The basic scores, which compare two whole maps pixel by pixel."""

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import Map, Track
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.kernels.comparison import (
    extent,
    linear_correlation,
    mean_squared_difference,
    rank_correlation,
)
from contactbench.scoring.kernels.compiled import kernel, summing_kernel
from contactbench.scoring.kernels.neighbourhoods import mean_ssim
from contactbench.scoring.kernels.pixels import diagonals, zero_filled
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.traits import Traits

FAMILY, ORDER = "basic", 10

_FLAT_DIAGONAL_RANGE = 1e-12


def _packed(reference: Map, perturbed: Map) -> tuple[Track, Track, int]:
    """Both maps' upper triangles, and how many of their values lie on the main diagonal."""
    x, y = diagonals(reference), diagonals(perturbed)
    return x.values, y.values, x.n_single


@scorer(family=FAMILY)
def mse(reference: Map, perturbed: Map) -> float:
    """The mean squared difference of all pixels."""
    return mean_squared_difference(*_packed(reference, perturbed))


@scorer(similarity=True, family=FAMILY)
def spearman(reference: Map, perturbed: Map) -> float:
    """1 - the rank correlation of all pixels."""
    return rank_correlation(*_packed(reference, perturbed))


@scorer(similarity=True, family=FAMILY)
def pearson(reference: Map, perturbed: Map) -> float:
    """1 - the linear correlation of all pixels."""
    return linear_correlation(*_packed(reference, perturbed))


@scorer(similarity=True, family=FAMILY)
@Traits(settings={"2023": {"data_range": 2}})
def ssim(
    reference: Map, perturbed: Map, window_bins: int = 7, data_range: float | None = None
) -> float:
    """1 - the structural similarity of the maps as images."""
    width = require_bins("window_bins", window_bins, least=3)
    if width % 2 == 0:
        raise InputError(f"window_bins is {width}, but must be odd.")
    if data_range is not None and not (isinstance(data_range, int | float) and data_range > 0):
        raise InputError(f"data_range is {data_range!r}, but must be a number above 0.")
    if len(reference) < width:
        raise Undefined("the map is smaller than the window")
    pixels = diagonals(reference)
    if not len(pixels.values):
        raise Undefined("every pixel is missing")
    low, high = extent(pixels.values)
    if 2 * len(pixels.values) - pixels.n_single < reference.size:
        low, high = min(low, 0), max(high, 0)  # the fill is part of the range
    if data_range is None and low == high:
        raise Undefined("the reference is constant, so it has no data range")
    x, y = zero_filled(reference), zero_filled(perturbed)
    return mean_ssim(x, y, width, float(data_range or high - low), float(np.clip(0, low, high)))


@scorer(similarity=True, family=FAMILY)
def scc(reference: Map, perturbed: Map) -> float:
    """1 - the stratum-adjusted correlation: a weighted mean of r along each diagonal."""
    x, y = diagonals(reference), diagonals(perturbed)
    correlation = _stratified_correlation(x.values, y.values, x.starts)
    if correlation is None:
        raise Undefined("no diagonal varies in both maps")
    return correlation


@summing_kernel
def _stratified_correlation(x: Track, y: Track, starts: NDArray[np.int64]) -> float | None:
    """The weighted mean of r along the diagonals, or None if none varies in both maps.

    A diagonal's m pixels that are not 0 in both maps weigh m + 1. A diagonal that is flat in one
    map has r = 0, and one that is flat in both is left out.
    """
    total, weights, any_varies = 0.0, 0.0, False
    for d in range(1, len(starts) - 1):
        a, b = x[starts[d] : starts[d + 1]], y[starts[d] : starts[d + 1]]
        m = sum_a = sum_b = aa = bb = ab = 0.0
        for k in range(len(a)):
            m, sum_a, sum_b = m + ((a[k] != 0) | (b[k] != 0)), sum_a + a[k], sum_b + b[k]
        a_varies, b_varies = _varies(a, b), _varies(b, a)
        if not (a_varies or b_varies):
            continue
        weights += m + 1
        mean_a, mean_b = sum_a / m, sum_b / m
        for k in range(len(a)):
            used = (a[k] != 0) | (b[k] != 0)
            da, db = (a[k] - mean_a) * used, (b[k] - mean_b) * used
            aa, bb, ab = aa + da * da, bb + db * db, ab + da * db
        if a_varies and b_varies:
            total += (m + 1) * (1.0 if aa == ab and ab == bb else ab / np.sqrt(aa * bb))
            any_varies = True
    return min(1.0, total / weights) if any_varies else None


@kernel
def _varies(values: Track, others: Track) -> bool:
    """Whether `values` vary, over the positions that are not 0 in both arrays."""
    low, high = np.inf, -np.inf
    for k in range(len(values)):
        if values[k] != 0 or others[k] != 0:
            low, high = min(low, values[k]), max(high, values[k])
            if high - low >= _FLAT_DIAGONAL_RANGE:
                return True
    return False
