"""Scores against the random deletions: as multiples of their mean, and as an empirical p.

Every function takes one frame and cell type.
"""

import numpy as np
import pandas as pd

from contactbench.analysis.bootstrap import FEWEST_BLOCKS, Floats, Weights
from contactbench.analysis.scores import POOLED, Scores


def baselines(stratum: Scores) -> pd.DataFrame:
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


def normalised(stratum: Scores) -> pd.DataFrame:
    baseline = baselines(stratum)
    return stratum.values / baseline["mean"].where(baseline["reason"] == "")


def empirical_p(stratum: Scores) -> pd.DataFrame:
    """(1 + deletions that score as high) / (1 + deletions); a deletion is not its own control."""
    others = ~stratum.in_baseline
    p = {}
    for method, scores in stratum.values.items():
        null = np.sort(scores[stratum.in_baseline].dropna())
        as_high = len(null) - np.searchsorted(null, scores)
        counted = pd.Series(len(null) + others, scores.index)
        p[method] = ((as_high + others) / counted.where(counted > 1)).where(scores.notna())
    return pd.DataFrame(p)


def summary(stratum: Scores) -> pd.DataFrame:
    """Each method's scores, pooled and per kind: their mean, raw and normalised, with intervals."""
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
    tables = []
    for k, (kind, rows) in enumerate(zip(kinds, groups, strict=False)):
        values, n_blocks = stratum.values[rows], stratum.blocks[rows].occupied
        low, high = ends[:, :, k] if n_blocks >= FEWEST_BLOCKS else np.nan * ends[:, :, k]
        columns = {
            "kind": kind,
            "method": values.columns,
            "n_pairs": values.count(),
            "n_blocks": n_blocks,
            "median": values.median(),
            "mean": values.mean(),
            "mean_low": low[0],
            "mean_high": high[0],
            "normalised_mean": values.mean() / divisor,
            "normalised_mean_low": low[1],
            "normalised_mean_high": high[1],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)
