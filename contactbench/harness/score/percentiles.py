"""Each variant's scores as percentiles of its background."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from contactbench.analysis.statistics.nulls import percentiles
from contactbench.harness.storage.score_columns import Column, about
from contactbench.perturbations.variants.backgrounds import background_classes


def percentile_columns(
    labels: pd.DataFrame, columns: Mapping[str, Column], background: pd.DataFrame
) -> dict[str, Column]:
    """The columns, each score followed by its percentile in its variant's class and cell type."""
    rows_of = labels.groupby([background_classes(labels), "cell_type"]).indices
    ranked = {}
    for name, column in columns.items():
        ranked[name] = column
        if name in background and column.about["role"] == "score":
            values = np.full(len(labels), np.nan)
            for key, null in background.groupby(["kind", "cell_type"])[name]:
                rows = rows_of.get(key, [])
                values[rows] = percentiles(column.values[rows], null.to_numpy(float))
            unranked = np.flatnonzero(np.isnan(values) & ~np.isnan(column.values)).tolist()
            problems = dict.fromkeys(unranked, ("undefined", "no background edit has this score"))
            meaning = f"Percentile of {name} among random edits of the same kind and length."
            described = about("statistic", "higher", column.about["family"], meaning)
            ranked[f"{name}_percentile"] = Column(values, column.problems | problems, described)
    return ranked
