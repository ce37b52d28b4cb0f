"""CHESS's two statistics, on aligned square matrices of observed/expected contact.

Importing this module must stay as cheap as importing NumPy: a whole `chess sim` scan takes less
time than loading numba does.
"""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

NEIGHBOURHOOD_BINS = 7
_MEAN_STABILISER, _CONTRAST_STABILISER = 0.01, 0.03


def square_width(n_bins: int, relative: float = 1.0, absolute: int | None = None) -> int:
    """The side of ssim's squares: odd, and at least 3."""
    width = absolute or int(n_bins * relative)
    return max(3, width - 1 + width % 2)


def ssim(x: Matrix, y: Matrix, width: int | None = None, data_range: float | None = None) -> float:
    """Mean structural similarity over every `width` x `width` square inside the matrices.

    By default the squares are as wide as they can be, and `data_range` is that of both
    matrices together. NaN if no square fits, or if both matrices are one constant.
    """
    width = square_width(len(x), absolute=width)
    if data_range is None:
        data_range = max(x.max(), y.max()) - min(x.min(), y.min())
    if width > len(x) or data_range == 0:
        return np.nan
    # O/E lies near 1, so moments about 1 lose no digits to cancellation.
    dx, dy = np.subtract(x, 1, dtype=np.float64), np.subtract(y, 1, dtype=np.float64)
    sums = [_square_sums(values, width) for values in (dx, dy, dx * dx + dy * dy, dx * dy)]
    return float(ssim_from_sums(sums[0], sums[1], sums[2], sums[3], width**2, data_range).mean())


def ssim_from_sums(
    sum_x: Matrix,
    sum_y: Matrix,
    sum_squares: Matrix,
    sum_products: Matrix,
    n_pixels: int,
    data_range: float | Matrix,
) -> Matrix:
    """The ssim of squares from their sums of dx, dy, dx^2 + dy^2 and dx dy, where dx = x - 1.

    S = (2 mx my + C1) (2 cxy + C2) / ((mx^2 + my^2 + C1) (vx + vy + C2)), with sample
    (co)variances, C1 = (0.01 L)^2 and C2 = (0.03 L)^2.
    """
    mean_x, mean_y = 1 + sum_x / n_pixels, 1 + sum_y / n_pixels
    variances = (sum_squares - (sum_x * sum_x + sum_y * sum_y) / n_pixels) / (n_pixels - 1)
    covariance = (sum_products - sum_x * sum_y / n_pixels) / (n_pixels - 1)
    c1, c2 = (_MEAN_STABILISER * data_range) ** 2, (_CONTRAST_STABILISER * data_range) ** 2
    return ((2 * mean_x * mean_y + c1) * (2 * covariance + c2)) / (
        (mean_x * mean_x + mean_y * mean_y + c1) * (variances + c2)
    )


def _square_sums(values: Matrix, width: int) -> Matrix:
    """The sum of every `width` x `width` square, by sliding down each axis in turn."""
    for _ in range(2):
        steps = np.empty((len(values) - width + 1, values.shape[1]))
        steps[0] = values[:width].sum(axis=0)
        np.subtract(values[width:], values[:-width], out=steps[1:])
        values = steps.cumsum(axis=0).T
    return values


def signal_to_noise(x: Matrix, y: Matrix) -> float:
    """SN: the mean of |mean| / variance of x - y in the 7 x 7 neighbourhood of each pixel.

    Neighbourhoods stop at the edge, and those where the matrices are equal (0/0) are left out,
    so identical matrices give NaN. Variances are sums of squared deviations from a finished
    mean, because running sums leave rounding error where the true variance is tiny or 0. They
    are taken one axis at a time, since for k columns of h pixels with means m_c,

        sum (d - m)^2 = sum_c sum (d - m_c)^2 + h sum_c (m_c - m)^2.
    """
    n_bins, reach = len(x), NEIGHBOURHOOD_BINS // 2
    bins = np.arange(n_bins)
    sides = (np.minimum(bins, reach) + np.minimum(bins[::-1], reach) + 1.0)[:, None]
    column_means, within = _run_moments(np.subtract(x, y, dtype=np.float64), sides)
    means, between = _run_moments(np.ascontiguousarray(column_means.T), sides)
    variances = (_run_sums(np.ascontiguousarray(within.T)) / sides.T + between) / sides
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.abs(means) / variances
    defined = ratios[~np.isnan(ratios)]
    return float(defined.mean()) if defined.size else np.nan


def _run_sums(values: Matrix) -> Matrix:
    sums = values.copy()
    for shift in range(1, NEIGHBOURHOOD_BINS // 2 + 1):
        sums[shift:] += values[:-shift]
        sums[:-shift] += values[shift:]
    return sums


def _run_moments(values: Matrix, sides: Matrix) -> tuple[Matrix, Matrix]:
    """The mean of the vertical run of 7 around each pixel, and its sum of squared deviations."""
    means = _run_sums(values) / sides
    squares = (values - means) ** 2
    for shift in range(1, NEIGHBOURHOOD_BINS // 2 + 1):
        squares[shift:] += (values[:-shift] - means[shift:]) ** 2
        squares[:-shift] += (values[shift:] - means[:-shift]) ** 2
    return means, squares
