"""A comparison's scores set against their null: the scores of the same windows in replicates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from contactbench.analysis.statistics.nulls import percentiles


def null_summary(null: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """A row for each named score: its count, mean, standard deviation and four quantiles."""
    summaries = {name: null[name].describe(percentiles=[0.05, 0.5, 0.95, 0.99]) for name in names}
    summary = pd.DataFrame(summaries, ["count", "mean", "std", "5%", "50%", "95%", "99%"]).T
    return summary.reset_index(names="score")


def percentile_table(table: pd.DataFrame, null: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """A row for each window: where it lies, and each named score's percentile in the null."""
    ranked = {n: percentiles(table[n].to_numpy(float), null[n].to_numpy(float)) for n in names}
    places = table[["id", "chrom", "window_start", "window_end", "reason"]]
    return pd.concat([places, pd.DataFrame(ranked)], axis=1)


def have_same_windows(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether two score tables have the same ids in the same order."""
    return bool(one["id"].tolist() == other["id"].tolist())


def count_equal_scores(one: pd.DataFrame, other: pd.DataFrame, names: Sequence[str]) -> int:
    """How many values two tables share, to within rounding, or -1 if their windows differ."""
    if not have_same_windows(one, other):
        return -1
    shared = [name for name in names if name in one and name in other]
    values, other_values = one[shared].to_numpy(float), other[shared].to_numpy(float)
    return int(np.isclose(values, other_values, rtol=1e-9, atol=0).sum())


def against_null(values: pd.DataFrame, null: pd.DataFrame) -> pd.DataFrame:
    """A row for each score of both tables: how its windows stand among the replicates' windows."""
    rows = []
    for name in values.columns.intersection(null.columns):
        own, noise = values[name].dropna(), null[name].dropna()
        ranks = pd.Series(percentiles(own.to_numpy(float), noise.to_numpy(float)))
        rows.append(
            {
                "score": name,
                "n_windows": len(own),
                "median": own.median(),
                "n_null": len(noise),
                "null_median": noise.median(),
                "null_95th": noise.quantile(0.95),
                "median_percentile": ranks.median(),
                "n_above_95th": (ranks > 95).sum(),
                "auroc": ranks.mean() / 100,
            }
        )
    return pd.DataFrame(rows)
