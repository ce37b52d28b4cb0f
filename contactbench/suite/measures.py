"""How a task turns scores into skill. Only the order of two scores is ever used.

A measure lists the comparisons that it makes within one group of pairs. Each is won (1), lost
(-1), or tied or missing a score (0), and skill is their weighted mean.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Comparisons(NamedTuple):
    """Pair `higher[k]` of the group should outscore pair `lower[k]`."""

    higher: NDArray[np.intp]
    lower: NDArray[np.intp]
    weight: NDArray[np.float64]


Measure = Callable[[NDArray[np.float64], NDArray[Any]], Comparisons]
"""From the `answer` and `case` of a group's pairs."""


def auroc(answers: NDArray[np.float64], cases: NDArray[Any]) -> Comparisons:
    """Compare every change with every control. Skill is then 2 (AUROC - 0.5)."""
    higher, lower = np.nonzero(answers[:, None] > answers)
    return Comparisons(higher, lower, np.ones(len(higher)))


def auroc_across_cases(answers: NDArray[np.float64], cases: NDArray[Any]) -> Comparisons:
    """Compare every change with every control but that of its own case.

    It is for cases whose change and control have the same counting noise. The luck of a draw then
    cancels between the two classes, while every comparison is still of independent draws.
    """
    higher, lower = np.nonzero((answers[:, None] > answers) & (cases[:, None] != cases))
    return Comparisons(higher, lower, np.ones(len(higher)))


def rank_correlation(answers: NDArray[np.float64], cases: NDArray[Any]) -> Comparisons:
    """Compare every two doses, weighted by how far apart they rank.

    Skill is then Spearman's correlation.
    """
    ranks = np.unique(answers, return_inverse=True)[1]
    higher, lower = np.nonzero(ranks[:, None] > ranks)
    return Comparisons(higher, lower, (ranks[higher] - ranks[lower]).astype(np.float64))
