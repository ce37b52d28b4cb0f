"""Each variant's scores as percentiles of its background."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from contactbench.analysis.statistics.classes import percentiles_by_class
from contactbench.perturbations.variants.backgrounds import background_classes
from contactbench.scoring.columns import Column, about
from contactbench.scoring.outcomes import UNDEFINED


def percentile_columns(
    labels: pd.DataFrame, columns: Mapping[str, Column], background: pd.DataFrame
) -> dict[str, Column]:
    """The columns, each score followed by its percentile in its variant's class and cell type."""
    rows = labels.groupby([background_classes(labels), "cell_type"]).indices
    null_rows = background.groupby(["kind", "cell_type"]).indices
    ranked = {}
    for name, column in columns.items():
        ranked[name] = column
        if name in background and column.about["role"] == "score":
            values = percentiles_by_class(
                column.values, rows, background[name].to_numpy(float), null_rows
            )
            unranked = np.flatnonzero(np.isnan(values) & ~np.isnan(column.values)).tolist()
            problems = dict.fromkeys(unranked, (UNDEFINED, "no background edit has this score"))
            meaning = f"Percentile of {name} among random edits of the same kind and length."
            described = about("statistic", "higher", column.about["family"], meaning)
            ranked[f"{name}_percentile"] = Column(values, column.problems | problems, described)
    return ranked
