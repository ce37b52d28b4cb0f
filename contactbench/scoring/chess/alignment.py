"""One CHESS comparison: bring two windows to one size and direction, then score them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.scoring.chess.similarity import Matrix, signal_to_noise, square_width, ssim

MIN_BINS = 20


class Rejected(Exception):
    """The windows cannot be scored. The message is `cause: detail`."""


@dataclass(frozen=True)
class ChessSettings:
    """The options of one comparison, named as `chess sim` names them."""

    relative_windowsize: float = 1.0
    absolute_windowsize: int | None = None
    mappability_cutoff: float = 0.1
    keep_unmappable_bins: bool = False
    data_range: float | None = None
    fill: float = 1.0

    def __post_init__(self) -> None:
        rules = {
            "relative_windowsize": (0 < self.relative_windowsize <= 1, "above 0 and at most 1"),
            "absolute_windowsize": ((self.absolute_windowsize or 0) >= 0, "a number of bins"),
            "mappability_cutoff": (0 <= self.mappability_cutoff <= 1, "a fraction from 0 to 1"),
            "data_range": (self.data_range is None or 0 < self.data_range < np.inf, "above 0"),
            "fill": (self.fill in (0, 1), "0 or 1"),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                option = name.replace("_", "-")
                raise InputError(f"--{option} is {getattr(self, name)}; it must be {rule}.")


DEFAULTS = ChessSettings()


class Comparison(NamedTuple):
    """A pair's ssim and SN, the bins compared, and the share of their pixels with no reads."""

    ssim: float
    sn: float
    n_bins: int
    filled_fraction: float


def enlarging_index(n_from: int, n_to: int) -> NDArray[np.intp]:
    """For each of `n_to` bins, the nearest of `n_from` bins that cover the same length."""
    return ((np.arange(n_to) + 0.5) * (n_from / n_to)).astype(np.intp)


def take_bins(matrix: Matrix, bins: NDArray[np.intp]) -> Matrix:
    """These rows and the same columns of a square matrix."""
    return matrix.take(bins, axis=0).take(bins, axis=1)


def unmappable_bins(matrix: Matrix, fill: float = 1.0) -> NDArray[np.bool_]:
    """Which bins have nothing measured, so that their whole column is `fill`."""
    return np.all(matrix == fill, axis=0)


def aligned_bins(
    x: Matrix, y: Matrix, flip: bool = False, settings: ChessSettings = DEFAULTS
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The bins of `x` and of `y` that face each other once both are aligned."""
    if min(len(x), len(y)) < MIN_BINS:
        raise Rejected(f"too small: {min(len(x), len(y))} bins, and CHESS needs {MIN_BINS}")
    n_bins = max(len(x), len(y))
    x_bins, y_bins = enlarging_index(len(x), n_bins), enlarging_index(len(y), n_bins)
    if flip:
        y_bins = y_bins[::-1]
    lost = {
        "reference": unmappable_bins(x, settings.fill)[x_bins],
        "query": unmappable_bins(y, settings.fill)[y_bins],
    }
    for side, bins in lost.items():
        if (share := np.count_nonzero(bins) / n_bins) > settings.mappability_cutoff:
            raise Rejected(
                f"too many missing bins: {share:.1%} of the {side}, and the limit is "
                f"{settings.mappability_cutoff * 100:g}%"
            )
    if settings.keep_unmappable_bins:
        return x_bins, y_bins
    kept = ~(lost["reference"] | lost["query"])
    return x_bins[kept], y_bins[kept]


def align(
    x: Matrix, y: Matrix, flip: bool = False, settings: ChessSettings = DEFAULTS
) -> tuple[Matrix, Matrix]:
    """Enlarge the smaller window, reverse `y` if `flip`, and drop unmappable bins from both.

    Both hold observed/expected, with `settings.fill` wherever nothing was measured.
    """
    x_bins, y_bins = aligned_bins(x, y, flip, settings)
    if not flip and len(x_bins) == len(x) == len(y):
        return x, y
    return take_bins(x, x_bins), take_bins(y, y_bins)


def aligned_ssim(
    x: Matrix, y: Matrix, settings: ChessSettings = DEFAULTS, kernel: Callable[..., float] = ssim
) -> float:
    """The ssim of two aligned windows; raises `Rejected` if no square fits or both are flat."""
    width = square_width(len(x), settings.relative_windowsize, settings.absolute_windowsize)
    if width > len(x):
        raise Rejected(f"too small: {len(x)} bins are left, and ssim's squares are {width} wide")
    data_range = settings.data_range or max(x.max(), y.max()) - min(x.min(), y.min())
    if not data_range:
        raise Rejected("no contacts: both windows are constant")
    return kernel(x, y, width, float(data_range))


def compare_windows(
    x: Matrix, y: Matrix, flip: bool = False, settings: ChessSettings = DEFAULTS
) -> Comparison:
    """CHESS's scores for two O/E windows of any sizes; raises `Rejected` if there are none."""
    x, y = align(x, y, flip, settings)
    similarity = aligned_ssim(x, y, settings)
    filled = np.count_nonzero(x == settings.fill) + np.count_nonzero(y == settings.fill)
    return Comparison(similarity, signal_to_noise(x, y), len(x), filled / (2 * x.size))
