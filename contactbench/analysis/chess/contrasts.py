"""Scores set against others: a control sample, shuffled partners, or replicates."""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]


def changed_windows(difference: Vector, threshold: float) -> NDArray[np.bool_]:
    """The local minima at or below `threshold` of one chromosome's track, in genome order.

    Windows with no score are stepped over, and a flat minimum counts once.
    """
    scored = np.flatnonzero(~np.isnan(difference))
    runs = scored[np.diff(difference[scored], prepend=np.inf) != 0]
    track = np.r_[np.inf, difference[runs], np.inf]
    lowest = (track[1:-1] < track[:-2]) & (track[1:-1] < track[2:]) & (track[1:-1] <= threshold)
    return np.isin(np.arange(len(difference)), runs[lowest])


def permutation_p(observed: float, shuffled: Vector) -> float:
    """One-sided: how often chance does as well, counting the observed pairing as one draw."""
    shuffled = shuffled[~np.isnan(shuffled)]
    return float((1 + np.count_nonzero(shuffled >= observed - 1e-12)) / (1 + len(shuffled)))
