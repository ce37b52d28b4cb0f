"""Where a score falls among those of a null, such as replicates or random edits."""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]


def percentiles(values: Vector, null: Vector) -> Vector:
    """The share of the null, from 0 to 100, that lies below each value; ties count half."""
    null = np.sort(null[~np.isnan(null)])
    if not null.size:
        return np.full(len(values), np.nan)
    ranks = null.searchsorted(values, "left") + null.searchsorted(values, "right")
    return np.where(np.isnan(values), np.nan, 50 * ranks / len(null))
