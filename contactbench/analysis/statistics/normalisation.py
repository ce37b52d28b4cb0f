"""Scores against the random deletions: as multiples of their mean or median, and as empirical p.

Every function takes one frame and cell type.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.analysis.scores import POOLED, ScoreTable
from contactbench.analysis.statistics.bootstrap import (
    FEWEST_BLOCKS,
    RESAMPLES,
    Floats,
    Weights,
    central,
)
from contactbench.analysis.statistics.nulls import n_beaten, upper_tail_p


def baselines(stratum: ScoreTable) -> pd.DataFrame:
    """Each method's mean over the random deletions, and the reason if it cannot divide scores."""
    deletions = stratum.values[stratum.in_baseline]
    n, mean = deletions.count(), deletions.mean()
    reason = np.select(
        [np.full(len(n), deletions.empty), n == 0, mean == 0, mean < 0],
        [
            "there are no random deletions",
            "no random deletion has this score",
            "its mean over the random deletions is 0",
            "its mean over the random deletions is negative, which would reverse its order",
        ],
        "",
    )
    return pd.DataFrame({"method": n.index, "n_pairs": n, "mean": mean, "reason": reason})


def normalised(stratum: ScoreTable) -> pd.DataFrame:
    """Each score over its method's mean in the random deletions; NaN if that cannot divide."""
    baseline = baselines(stratum)
    return stratum.values / baseline["mean"].where(baseline["reason"] == "")


def empirical_p(stratum: ScoreTable) -> pd.DataFrame:
    """Each score's p against the random deletions: (1 + those that score as high) / (1 + all).

    A deletion is not its own control.
    """
    is_deletion = stratum.in_baseline
    p = {
        method: upper_tail_p(scores, scores[is_deletion], is_deletion)
        for method, scores in zip(stratum.methods, stratum.values.to_numpy().T, strict=True)
    }
    return pd.DataFrame(p, stratum.values.index)


def _resampled_medians(stratum: ScoreTable, rows: NDArray[np.bool_]) -> Floats:
    """Each method's median in each resample, of shape (resamples, methods).

    It is NaN if the pairs lie in too few blocks for an interval.
    """
    values, blocks = stratum.values.to_numpy()[rows], stratum.blocks[rows]
    if blocks.occupied < FEWEST_BLOCKS:
        return np.full((RESAMPLES, values.shape[1]), np.nan)
    return np.column_stack([blocks.resampled_medians(scores) for scores in values.T])


def _outscores(values: pd.DataFrame, deletions: pd.DataFrame) -> list[float]:
    """For each method, the chance that a pair outscores a random deletion; a tie counts half."""
    chances = []
    for scores, null in zip(values.to_numpy().T, deletions.to_numpy().T, strict=True):
        beaten = n_beaten(scores[~np.isnan(scores)], null)
        n_null = np.count_nonzero(~np.isnan(null))
        chances.append(beaten.mean() / n_null if len(beaten) and n_null else np.nan)
    return chances


def _typical(stratum: ScoreTable, groups: list[NDArray[np.bool_]]) -> Iterator[dict[str, Any]]:
    """Each group against the random deletions, in ways that a few pairs cannot carry."""
    deletions = stratum.values[stratum.in_baseline]
    divisor = deletions.median().where(lambda median: median > 0)
    resampled_divisors = _resampled_medians(stratum, stratum.in_baseline)
    for rows in groups:
        values = stratum.values[rows]
        low = high = np.full(len(divisor), np.nan)
        if divisor.notna().any():
            with np.errstate(all="ignore"):
                ratios = _resampled_medians(stratum, rows) / resampled_divisors.clip(0)
            low, high = np.where(divisor.isna(), np.nan, central(ratios))
        yield {
            "median_ratio": values.median() / divisor,
            "median_ratio_low": low,
            "median_ratio_high": high,
            "outscores_deletion": _outscores(values, deletions),
        }


def summary(stratum: ScoreTable) -> pd.DataFrame:
    """Each method's median and mean, pooled and per kind: raw, and against the random deletions.

    Scores have long tails, so `largest_pair_share` says how much of a mean is one pair's.
    """
    kinds = [POOLED, *stratum.kinds]
    groups = [*map(stratum.rows_of, kinds), stratum.in_baseline]
    totals = stratum.values.fillna(0).to_numpy()
    both = np.hstack([totals, stratum.values.notna().to_numpy()])
    members = [both[rows] for rows in groups]

    def means(weights: Weights) -> Floats:
        """[resample, raw or normalised, kind, method]. The baseline is resampled too."""
        sums = np.stack([weights[:, rows] @ x for rows, x in zip(groups, members, strict=True)], 1)
        mean = np.divide(*np.split(sums, 2, axis=2))
        return np.stack([mean[:, :-1], mean[:, :-1] / mean[:, -1:]], axis=1)

    ends = np.array(stratum.blocks.interval(means))
    divisor = baselines(stratum).query("reason == ''")["mean"].reindex(stratum.methods)
    ends[:, 1, :, divisor.isna()] = np.nan
    if stratum.blocks[stratum.in_baseline].occupied < FEWEST_BLOCKS:
        ends[:, 1] = np.nan
    tables, typical = [], list(_typical(stratum, groups[:-1]))
    for k, (kind, rows) in enumerate(zip(kinds, groups, strict=False)):
        values, n_blocks = stratum.values[rows], stratum.blocks[rows].occupied
        low, high = ends[:, :, k] if n_blocks >= FEWEST_BLOCKS else np.nan * ends[:, :, k]
        columns = {
            "kind": kind,
            "method": values.columns,
            "n_pairs": values.count(),
            "n_blocks": n_blocks,
            "median": values.median(),
            **typical[k],
            "mean": values.mean(),
            "mean_low": low[0],
            "mean_high": high[0],
            "normalised_mean": values.mean() / divisor,
            "normalised_mean_low": low[1],
            "normalised_mean_high": high[1],
            "largest_pair_share": values.abs().max() / values.abs().sum(),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)
