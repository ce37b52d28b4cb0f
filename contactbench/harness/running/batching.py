"""Cutting a list of work into batches."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike


def split_by_cost(costs: ArrayLike, most_cost: float) -> list[slice]:
    """Consecutive slices of the items, each of which costs about `most_cost` in all.

    A new slice begins whenever the cost so far reaches a multiple of `most_cost`, so a slice is
    over that by less than its last item.
    """
    each = np.asarray(costs)
    batch_numbers = (each.cumsum() - each) // most_cost
    starts = np.flatnonzero(np.diff(batch_numbers, prepend=-1)).tolist()
    return [slice(start, stop) for start, stop in pairwise([*starts, len(each)])]
