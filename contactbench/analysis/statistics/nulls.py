"""Where a score falls among those of a null, such as replicates or random edits.

Every function leaves the null's NaNs out, and gives NaN for a value that is NaN.
"""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]


def n_beaten(values: Vector, null: Vector) -> Vector:
    """How many of the null's values lie below each value; ties count half."""
    null = np.sort(null[~np.isnan(null)])
    ranks = null.searchsorted(values, "left") + null.searchsorted(values, "right")
    return np.where(np.isnan(values), np.nan, ranks / 2)


def percentiles(values: Vector, null: Vector) -> Vector:
    """The share of the null, from 0 to 100, that lies below each value; ties count half."""
    n_null = np.count_nonzero(~np.isnan(null))
    return 100 * n_beaten(values, null) / n_null if n_null else np.full(len(values), np.nan)


def upper_tail_p(values: Vector, null: Vector, in_null: NDArray[np.bool_] | None = None) -> Vector:
    """Each value's one-sided p, (1 + k) / (1 + n), where k of the null's n values are as high or
    higher.

    A value that `in_null` marks is one of the null's own, and is compared with the others.
    """
    null = np.sort(null[~np.isnan(null)])
    itself = 0 if in_null is None else in_null.astype(int)
    n_others = len(null) - itself
    as_high = n_others - null.searchsorted(values)
    is_defined = (n_others > 0) & ~np.isnan(values)
    return np.divide(1 + as_high, 1 + n_others, out=np.full(len(values), np.nan), where=is_defined)
