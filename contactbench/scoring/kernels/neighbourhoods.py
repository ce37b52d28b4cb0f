"""Statistics of the square around each pixel, compiled for symmetric matrices without NaN.

Mirrored squares have the same value, so only those from the diagonal rightwards are visited.
`chess/similarity.py` defines both statistics in NumPy, for scans too short to pay for numba.
"""

import numpy as np

from contactbench.maps import Map, Track
from contactbench.scoring.chess.similarity import NEIGHBOURHOOD_BINS
from contactbench.scoring.kernels.compiled import summing_kernel

_REACH = NEIGHBOURHOOD_BINS // 2


@summing_kernel
def mean_ssim(x: Map, y: Map, width: int, data_range: float, centre: float) -> float:
    """Structural similarity, averaged over every `width` x `width` square inside the matrices.

    With u = x + y and d = x - y, their means m and sample variances v over a square,

        S = (mu^2 - md^2 + 2 C1) (vu - vd + 2 C2) / ((mu^2 + md^2 + 2 C1) (vu + vd + 2 C2)),

    where C1 = (0.01 L)^2 and C2 = (0.03 L)^2. This form is exactly 1 for equal matrices. Moments
    are taken about `centre`, a typical value, so that they lose no digits.
    """
    n, n_squares, n_pixels = len(x), len(x) - width + 1, width * width
    c1, c2 = 2 * (0.01 * data_range) ** 2, 2 * (0.03 * data_range) ** 2 * (n_pixels - 1)
    columns = np.zeros((4, n))  # sums of u, d, u^2 and d^2 down the rows of the current squares
    squares = np.zeros((4, n))
    for row in range(width - 1):
        _add_row(x[row], y[row], centre, 1.0, columns, 0)
    total = 0.0
    for top in range(n_squares):
        _add_row(x[top + width - 1], y[top + width - 1], centre, 1.0, columns, top)
        count = n_squares - top
        for moment in range(4):
            _window_sums(columns[moment, top:], width, squares[moment, :count])
        for k in range(count):
            u, d = squares[0, k] * (1 / n_pixels), squares[1, k] * (1 / n_pixels)
            spread_u = squares[2, k] - u * squares[0, k] + c2
            spread_d = squares[3, k] - d * squares[1, k]
            level_u, level_d = (u + 2 * centre) ** 2 + c1, d * d
            shortfall = level_u * spread_d + level_d * spread_u
            share = 2 * shortfall / ((level_u + level_d) * (spread_u + spread_d))  # 1 - S
            total += 2 * share if k else share
        _add_row(x[top], y[top], centre, -1.0, columns, top + 1)
    return 1 - total / n_squares**2


@summing_kernel
def _add_row(x: Track, y: Track, centre: float, sign: float, columns: Map, first: int) -> None:
    """Add a row's u, d, u^2 and d^2 to the column sums from `first` on; a sign of -1 removes it."""
    for offset in range(len(x) - first):
        j = np.uint64(first + offset)
        u, d = x[j] + y[j] - 2 * centre, x[j] - y[j]
        columns[0, j] += sign * u
        columns[1, j] += sign * d
        columns[2, j] += sign * u * u
        columns[3, j] += sign * d * d


@summing_kernel
def _window_sums(values: Track, width: int, sums: Track) -> None:
    """Fill `sums` with the sum of each run of `width` values."""
    if width == NEIGHBOURHOOD_BINS:  # the usual width, as a constant, unrolls into vector adds
        for k in range(len(sums)):
            total = 0.0
            for step in range(NEIGHBOURHOOD_BINS):
                total += values[k + step]
            sums[k] = total
        return
    total = 0.0
    for k in range(width - 1):
        total += values[k]
    for k in range(len(sums)):
        total += values[k + width - 1]
        sums[k] = total
        total -= values[k]


@summing_kernel
def signal_to_noise(x: Map, y: Map) -> float:
    """CHESS's SN: the mean of |mean| / variance of x - y around each pixel, leaving out 0/0.

    Variances are taken in two passes, down the columns and then across them:
    sum (d - m)^2 = sum_c sum (d - m_c)^2 + h sum_c (m_c - m)^2 for columns of h pixels. Means are
    offsets from the middle value, so a constant neighbourhood has a variance of exactly 0.
    """
    n, side = len(x), NEIGHBOURHOOD_BINS
    inside = np.zeros(n + 2 * _REACH)  # 1 on the matrix and 0 on a border round it
    for j in range(n):
        inside[j + _REACH] = 1.0
    recent = np.zeros((side, n + 2 * _REACH))  # row r of x - y is at r % side
    weights, ratios = np.zeros(side), np.zeros(n)
    means, spreads = np.zeros(n + 2 * _REACH), np.zeros(n + 2 * _REACH)
    total = count = 0.0
    for i in range(-_REACH, n):
        entering, start = i + _REACH, max(i, 0)
        weights[entering % side] = entering < n
        if entering < n:
            first = max(i - _REACH, 0)
            row = recent[entering % side, first + _REACH :]
            row_x, row_y = x[entering, first:], y[entering, first:]
            for j in range(len(row_x)):
                row[j] = row_x[j] - row_y[j]
        if i >= 0:
            height = min(i, _REACH) + min(n - 1 - i, _REACH) + 1.0
            _column_moments(recent, weights, i % side, start, height, means, spreads)
            _row_ratios(means[i:], spreads[i:], inside[i:], height, ratios[: n - i])
            for j in range(n - i):
                defined, copies = not np.isnan(ratios[j]), 2.0 if j else 1.0
                total += copies * (ratios[j] if defined else 0.0)
                count += copies * defined
    return total / count


@summing_kernel
def _column_moments(
    rows: Map, weights: Track, middle: int, first: int, height: float, means: Track, spreads: Track
) -> None:
    """Fill in each column's mean and sum of squared deviations, over the rows of weight 1."""
    for offset in range(len(means) - first):
        j = np.uint64(first + offset)
        centre, shift, spread = rows[np.uint64(middle), j], 0.0, 0.0
        for r in range(NEIGHBOURHOOD_BINS):
            shift += weights[r] * (rows[r, j] - centre)
        mean = centre + shift * (1 / height)
        for r in range(NEIGHBOURHOOD_BINS):
            spread += weights[r] * (rows[r, j] - mean) ** 2
        means[j], spreads[j] = mean, spread


@summing_kernel
def _row_ratios(means: Track, spreads: Track, inside: Track, height: float, ratios: Track) -> None:
    """Fill in |mean| / variance of each neighbourhood along a row, from its columns' moments."""
    for j in range(len(ratios)):
        centre, width, shift, within, between = means[j + _REACH], 0.0, 0.0, 0.0, 0.0
        for c in range(NEIGHBOURHOOD_BINS):
            width += inside[j + c]
            shift += inside[j + c] * (means[j + c] - centre)
            within += spreads[j + c]
        mean = centre + shift / width
        for c in range(NEIGHBOURHOOD_BINS):
            between += inside[j + c] * (means[j + c] - mean) ** 2
        ratios[j] = abs(mean) * width * height / (within + height * between)
