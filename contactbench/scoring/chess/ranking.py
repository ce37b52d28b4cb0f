"""ssim of many references with many candidates, as the paper's experiments take it."""

from itertools import product

import numpy as np

from contactbench.scoring.chess.similarity import Matrix, square_width, ssim, ssim_from_sums

# The paper was written when L was fixed, and its squares were never narrower than this.
PAPER_DATA_RANGE = 2.0
_NARROWEST = 7

PAPER_RELATIVE_WIDTHS = (0.01, 0.05, 0.1, 0.2, 0.4, 0.5, 0.6, 0.8, 1.0)


def paper_width(n_bins: int, relative: float) -> int:
    return max(_NARROWEST, square_width(n_bins, relative))


def ssim_table(references: Matrix, candidates: Matrix, width: int, data_range: float) -> Matrix:
    """table[r, c] = ssim(references[r], candidates[c]), for stacks of maps of one size."""
    offsets = range(references.shape[1] - width + 1)
    if len(offsets) > 2:
        return np.array([[ssim(x, y, width, data_range) for y in candidates] for x in references])
    # With so few squares, the products of all pairs are one matrix product for each square.
    squares = []
    for top, left in product(offsets, offsets):
        x, y = (
            maps[:, top : top + width, left : left + width].reshape(len(maps), -1) - 1
            for maps in (references, candidates)
        )
        sum_squares = np.vecdot(x, x)[:, None] + np.vecdot(y, y)
        sums = x.sum(axis=1)[:, None], y.sum(axis=1), sum_squares, x @ y.T
        squares.append(ssim_from_sums(*sums, width**2, data_range))
    return np.mean(squares, axis=0)


def mean_term(x: Matrix, y: Matrix, data_range: float) -> float:
    """The factor of ssim that compares brightness, over the whole maps: ssim of their means."""
    return ssim(np.full((3, 3), x.mean()), np.full((3, 3), y.mean()), data_range=data_range)
