"""Filters and statistics along diagonals. In a band, [r, d] is row r's pixel on diagonal d."""

from typing import NamedTuple

import numpy as np

from contactbench.maps import Map, Track
from contactbench.scoring.kernels.compiled import kernel
from contactbench.scoring.kernels.contacts import Mask

# Means of equal pixels differ by less than this share of their size: rounding, not signal.
ROUNDING = 1e-12


@kernel
def filter_band(block: Map, margin: int, weights: Track, band: Map) -> None:
    """Filter a block by rows and columns, on the diagonals that `band` has room for.

    With i = margin + r, j = i + d, and w[t] = weights[abs(t)],
    band[r, d] = sum over s and t of w[s] w[t] block[i + s, j + t]. It is 0 where j lies in the
    block's last `margin` columns or beyond. Nothing is subtracted, so zeros stay exactly 0.
    """
    reach = len(weights) - 1
    scratch = np.empty(band.shape[1] + 2 * reach)
    for r in range(len(band)):
        i, row = margin + r, band[r]
        length = max(min(len(row), block.shape[1] - margin - i), 0)
        for d in range(length, len(row)):
            row[d] = 0.0
        if length == 0:
            continue
        sums, middle, weight = scratch[: length + 2 * reach], block[i, i - reach :], weights[0]
        for k in range(len(sums)):
            sums[k] = weight * middle[k]
        for s in range(1, reach + 1):
            above, below, weight = block[i - s, i - reach :], block[i + s, i - reach :], weights[s]
            for k in range(len(sums)):
                sums[k] += weight * (above[k] + below[k])
        middle, weight = sums[reach:], weights[0]
        for d in range(length):
            row[d] = weight * middle[d]
        for t in range(1, reach + 1):
            left, right, weight = sums[reach - t :], sums[reach + t :], weights[t]
            for d in range(length):
                row[d] += weight * (left[d] + right[d])


class DiagonalMoments(NamedTuple):
    """Running means and sums of squares for each diagonal of two maps, x and y.

    Only the pixels that are non-zero in either map count.

    `xx`, `yy` and `xy` are sums of products of the differences from the means.
    """

    n_pixels: Track
    mean_x: Track
    mean_y: Track
    xx: Track
    yy: Track
    xy: Track

    @classmethod
    def empty(cls, n_diagonals: int) -> "DiagonalMoments":
        """The moments of no pixels yet, to `add` bands to."""
        return cls(*np.zeros((6, n_diagonals)))

    def add(self, x: Map, y: Map) -> None:
        """Update the moments with further rows of both maps, as (rows, diagonals) bands."""
        _add_moments(x, y, *self)

    def are_constant(self) -> tuple[Mask, Mask]:
        """Whether each diagonal of x, and of y, varies by no more than rounding."""
        return (
            self.xx <= self.n_pixels * (ROUNDING * self.mean_x) ** 2,
            self.yy <= self.n_pixels * (ROUNDING * self.mean_y) ** 2,
        )


@kernel
def _add_moments(
    x: Map, y: Map, n: Track, mean_x: Track, mean_y: Track, xx: Track, yy: Track, xy: Track
) -> None:
    """Welford's update: the n-th pixel adds (1 - 1/n) dx dy, measured from the earlier means."""
    for r in range(len(x)):
        for d in range(x.shape[1]):
            if x[r, d] != 0 or y[r, d] != 0:
                n[d] += 1
                share, dx, dy = 1 / n[d], x[r, d] - mean_x[d], y[r, d] - mean_y[d]
                mean_x[d] += share * dx
                mean_y[d] += share * dy
                xx[d] += (1 - share) * (dx * dx)
                yy[d] += (1 - share) * (dy * dy)
                xy[d] += (1 - share) * (dx * dy)
