"""R's loess of degree 1, with its interpolation, for many points that share few values of x.

Points with the same x get the same weight, so their number and their mean y are all that a fit
needs. `x` is ascending and distinct throughout, and `counts` says how many points each has.
"""

import math
from bisect import bisect_left

import numpy as np
from scipy.optimize import fminbound

from contactbench.maps import Track
from contactbench.scoring.kernels.compiled import kernel

_MARGIN = 0.005
_CELLS_PER_SPAN = 5
_SPANS, _SPAN_TOLERANCE = (0.01, 0.9), 2**-13
_PARAMETERS_AT_SPAN_1 = 2.1975  # R's approximation of the trace of the hat matrix


def best_span(x: Track, counts: Track, means: Track, scatter: float) -> float:
    """The span of least generalised cross-validation error, as far as Brent's search finds it.

    `scatter` is the sum of the points' squared distances from the mean at their x.
    """

    def error(span: float) -> float:
        squares = scatter + counts @ (means - loess(x, counts, means, span)) ** 2
        freedom = counts.sum() - _PARAMETERS_AT_SPAN_1 / span
        return float(squares / max(freedom**2, 1e-100))

    return float(fminbound(error, *_SPANS, xtol=_SPAN_TOLERANCE))


def loess(x: Track, counts: Track, means: Track, span: float) -> Track:
    """The fitted curve at each x, of which there must be two or more."""
    at = knots(x, counts, span)
    n_nearest = max(math.floor(counts.sum() * span + 1e-5), 1)
    values, slopes = np.empty((2, len(at)))
    _fit_lines(x, counts, means, n_nearest, at, values, slopes)
    left = np.searchsorted(at, x) - 1
    right = left + 1
    width = at[right] - at[left]
    u = (x - at[left]) / width
    from_left = (1 - u) ** 2 * ((1 + 2 * u) * values[left] + u * width * slopes[left])
    from_right = u**2 * ((3 - 2 * u) * values[right] - (1 - u) * width * slopes[right])
    return from_left + from_right  # the cubic Hermite interpolant


def knots(x: Track, counts: Track, span: float) -> Track:
    """Where lines are fitted: the sorted points, numbered from 1, are halved into small cells."""
    ends = [0, *np.cumsum(counts).astype(int).tolist()]  # each x's last point
    values = [math.nan, *x.tolist()]
    most_points = math.floor(ends[-1] * span / _CELLS_PER_SPAN)
    margin = _MARGIN * (values[-1] - values[1])
    found = [values[1] - margin, values[-1] + margin]
    cells = [(1, ends[-1], found[0], found[1])]
    while cells:
        low, high, left, right = cells.pop()
        if high - low + 1 <= most_points:
            continue
        cut = _cut(ends, low, high)
        knot = values[bisect_left(ends, cut)]
        if knot not in (left, right):
            found.append(knot)
            cells += [(low, cut, left, knot), (cut + 1, high, knot, right)]
    return np.sort(found)


def _cut(ends: list[int], low: int, high: int) -> int:
    """The end of a run of equal x that the search m, m + 1, m - 1, m + 2 ... meets first.

    It starts at the cell's middle m, and gives m itself if it leaves the cell before that.
    """
    middle = (low + high) // 2
    run = bisect_left(ends, middle)
    above, below = min(ends[run], high), max(ends[run - 1], low - 1)
    nearest = above if above - middle <= middle - below else below
    return nearest if low <= nearest < high else middle


@kernel
def _fit_lines(
    x: Track, counts: Track, means: Track, n_nearest: int, at: Track, values: Track, slopes: Track
) -> None:
    """At each knot v, the least-squares line with weights (1 - (abs(x - v) / radius)^3)^3.

    The radius reaches the `n_nearest`-th point. Where that leaves fewer than two x with any
    weight, no slope can be had, and the line is level at the mean of the nearest x.
    """
    weights, above = np.empty(len(x)), 0
    for knot in range(len(at)):
        v = at[knot]
        while above < len(x) and x[above] < v:
            above += 1
        start, stop, nearest, n_points, radius = above, above, -1, 0.0, 0.0
        while n_points < n_nearest:
            if stop == len(x) or (start > 0 and v - x[start - 1] < x[stop] - v):
                start -= 1
                k = start
            else:
                k = stop
                stop += 1
            if nearest < 0:
                nearest = k
            n_points, radius = n_points + counts[k], abs(x[k] - v)
        n_weighted, total, mean_x, mean_y = 0, 0.0, 0.0, 0.0
        for k in range(start, stop):
            distance = abs(x[k] - v)
            weights[k] = counts[k] * (1 - (distance / radius) ** 3) ** 3 if distance < radius else 0
            n_weighted += distance < radius
            total += weights[k]
            mean_x += weights[k] * x[k]
            mean_y += weights[k] * means[k]
        if n_weighted < 2:
            values[knot], slopes[knot] = means[nearest], 0.0
            continue
        mean_x, mean_y, xx, xy = mean_x / total, mean_y / total, 0.0, 0.0
        for k in range(start, stop):
            xx += weights[k] * (x[k] - mean_x) ** 2
            xy += weights[k] * (x[k] - mean_x) * (means[k] - mean_y)
        slopes[knot] = xy / xx
        values[knot] = mean_y + slopes[knot] * (v - mean_x)
