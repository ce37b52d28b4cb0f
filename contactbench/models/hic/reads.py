"""The reads behind a file's values, which may be counts, scaled counts or balanced contacts.

Thinning and coarsegraining depend on numbers of reads, so neither may take a value at face value.
"""

import numpy as np
from numpy.typing import NDArray

from contactbench.maps import Map
from contactbench.models.hic.contacts import Pixels, join_pixels

Matrix = NDArray[np.float64]

# Depths leave these out: they hold the ligation artefacts that differ most between libraries.
IGNORED_DIAGONALS = 2

_SAMPLE_SIZE = 4096
_FEWEST_DISTINCT = 5  # whole numbers, before a common factor is more than chance
_ROUNDING_READS, _ROUNDING_SHARE = 0.02, 2e-5  # as float32, or text of six digits, may leave
_MOST_DISPERSION = 20  # of counts, in units of Poisson's; structure adds to the noise


def value_of_one_read(pixels: Pixels) -> float | None:
    """1 for counts, the factor for counts that were multiplied by one, and otherwise None."""
    positive = pixels.where(pixels.values > 0) if pixels.values.min(initial=1) <= 0 else pixels
    values = positive.values
    is_whole = _is_whole(values)
    if is_whole and (not values.size or values.min() == 1):
        return 1.0
    distinct = np.unique(values[:: -(-len(values) // _SAMPLE_SIZE)])
    distinct = np.union1d(distinct, [values.min()])
    factor = _common_factor(distinct, values)
    if is_whole and (factor is None or len(distinct) < _FEWEST_DISTINCT or factor < 1.5):
        factor = 1.0
    elif factor is None or _dispersion(values / factor) > _MOST_DISPERSION:
        factor = 1.0 if is_whole else None
    return None if factor is None or _skips_small_counts(positive, factor) else factor


def exact_reads(values: Matrix) -> Matrix | None:
    """A symmetric window as counts, if it is counts or a multiple of them. NaN stays NaN."""
    some_rows = values[::8]
    if (some_rows == 1).any() and _is_whole(some_rows):
        return values
    rows, columns = np.nonzero(np.triu(values > 0))
    one_read = value_of_one_read(join_pixels([(rows, columns, values[rows, columns])]))
    return None if one_read is None else np.rint(values / one_read)


def reads_behind(values: Matrix, balanced: Map) -> Matrix:
    """The reads in each pixel of a symmetric window, whatever constant its values were scaled by.

    Balancing loses the counts, so they are then estimated from the noise. If a read is worth u,
    two Poisson neighbours a and b have (a - b)^2 / (a + b) = u on average. The fainter half of
    the neighbours is used, where noise outweighs structure. `balanced` is NaN on missing bins.
    """
    if (reads := exact_reads(values)) is not None:
        return reads
    present = np.where(np.isnan(balanced), np.nan, values)
    a, b = present[:-1, :-1], present[1:, 1:]
    usable = np.triu(a + b > 0, 2)
    squares, sums = (a - b)[usable] ** 2, (a + b)[usable]
    one_read = (squares / sums)[sums <= np.median(sums)].mean() if sums.size else 0.0
    # Values with no noise at all stand for any number of reads.
    return np.rint(values / one_read) if one_read else np.where(values > 0, np.inf, 0)


def _is_whole(values: Matrix) -> bool:
    return not (abs(values - np.rint(values)) > 0).any()


def _common_factor(distinct: Matrix, values: Matrix) -> float | None:
    """The smallest step between some sorted values, if all `values` are multiples of it."""
    steps = np.diff(distinct, prepend=0)
    factor = steps[steps > _ROUNDING_SHARE * distinct].min()
    # Each larger value pins the factor more finely, in time for the next.
    for value in distinct.tolist():
        factor = value / max(round(value / factor), 1)
    reads = values / factor
    fits = abs(reads - np.rint(reads)) <= _ROUNDING_READS + _ROUNDING_SHARE * reads
    return float(factor) if fits.all() else None


def _dispersion(reads: Matrix) -> float:
    """About 1 for counts, and far more if a step is only the last digit that was saved."""
    if len(reads) < 2:
        return 0.0
    median_of_chi_squared = 0.455
    return float(np.median(np.diff(reads) ** 2 / (reads[1:] + reads[:-1]))) / median_of_chi_squared


def _skips_small_counts(pixels: Pixels, factor: float) -> bool:
    """Whether empty pixels lie among ones that all hold ten steps or more.

    Counts never do that, but balanced values that were scaled up and rounded do.
    """
    rows, columns, values = pixels
    if values.min() < 10 * factor:
        return False
    follows_hole = (np.diff(rows) == 0) & (np.diff(columns) == 2) & (columns - rows > 3)[1:]
    holes = columns[1:][follows_hole] - 1
    return bool(np.isin(holes, columns).sum() >= 20)  # a bin that is missing makes no holes
