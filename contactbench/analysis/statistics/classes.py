"""Percentiles among like cases, such as a variant's among random edits of its kind and length."""

from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from contactbench.analysis.statistics.nulls import Vector, percentiles

RowsByClass = Mapping[Hashable, ArrayLike]


def percentiles_by_class(
    values: Vector, rows: RowsByClass, null: Vector, null_rows: RowsByClass
) -> Vector:
    """Each value's percentile among the null's values of its class; NaN if that has none."""
    ranked = np.full(len(values), np.nan)
    for name in rows.keys() & null_rows.keys():
        own, theirs = np.asarray(rows[name]), np.asarray(null_rows[name])
        ranked[own] = percentiles(values[own], null[theirs])
    return ranked
