"""Which pairs are worth showing. Every choice is made within one frame, from scores alone."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from contactbench.analysis.scores import POOLED, PairKey, ScoreTable, varies
from contactbench.analysis.statistics.agreement import FEWEST_PAIRS
from contactbench.analysis.statistics.normalisation import normalised

MOST_STRATA_DRAWN = 10
MOST_KINDS_DRAWN = 8
TOP_PAIRS = 12
_CLUSTERS = 6
_CLUSTERED_SAMPLE = 2000
_EXAMPLES = {"large change": 1.0, "small change": 0.8, "minimal change": 0.0}

Picks = dict[str, Any]
"""What a pair is an example of, and its row."""


class DetailLevel(IntEnum):
    """How much of a pair is kept for figures."""

    THUMBNAIL = 0
    TRACKS = 1
    SWEEPS = 2


def drawn_kinds(stratum: ScoreTable) -> list[str]:
    """The kinds with pairs enough for a panel of their own: none if there is only one kind."""
    sizes = stratum.groups.value_counts()
    kinds = stratum.kinds[:MOST_KINDS_DRAWN] if len(sizes) > 1 else []
    return [kind for kind in kinds if sizes[kind] >= FEWEST_PAIRS]


def correlation_methods(stratum: ScoreTable) -> list[str]:
    """The whole-map correlations that MSE can be set against."""
    names = ("spearman", "correlation", "pearson") if "mse" in stratum.methods else ()
    scored = stratum.values.notna()
    return [name for name in names if name in scored and (scored[name] & scored["mse"]).any()]


def mean_percentile(stratum: ScoreTable) -> pd.Series:
    """The methods' consensus. A missing score counts as middling, so no pair wins on one score."""
    return stratum.percentiles.dropna(axis=1, how="all").fillna(50).mean(axis=1)


@dataclass(frozen=True)
class Clusters:
    """Pairs grouped by their scores, with the pair most `typical` of each cluster.

    `profiles` are log2(1 + normalised score), and cluster 1 has the highest. `by_deletions` says
    whether the scores were normalised by the random deletions'.
    """

    profiles: pd.DataFrame
    of_pair: pd.Series
    typical: Picks
    by_deletions: bool


def cluster_pairs(stratum: ScoreTable) -> Clusters:
    """Ward's clusters of a seeded sample, which every other pair joins by the nearest centre.

    With no random deletions, a score is divided by its mean size over all pairs instead.
    """
    relative = normalised(stratum)
    if not (by_deletions := bool(relative.notna().any(axis=None))):
        relative = stratum.values / stratum.values.abs().mean()
    profiles = np.sign(relative) * np.log2(1 + relative.abs().clip(upper=np.finfo(float).max))
    points = profiles.fillna(profiles.median()).fillna(0).to_numpy()
    sample = np.sort(np.random.default_rng(0).permutation(len(points))[:_CLUSTERED_SAMPLE])
    sampled = np.ones(1, int)
    if len(sample) > 1:
        most = min(_CLUSTERS, max(1, len(points) // 2))
        sampled = hierarchy.fcluster(hierarchy.ward(points[sample]), most, "maxclust")
    centres = pd.DataFrame(points[sample]).groupby(sampled).mean()
    centres = centres.loc[centres.mean(axis=1).sort_values(ascending=False, kind="stable").index]
    distances = cdist(points, centres)
    cluster = distances.argmin(axis=1)
    cluster[sample] = centres.index.get_indexer(sampled)
    from_centre = pd.Series(distances[range(len(points)), cluster], profiles.index)
    of_pair = pd.Series(cluster + 1, profiles.index, name="cluster")
    nearest = from_centre[_has_maps(stratum)].groupby(of_pair).idxmin()
    typical = {f"cluster {number}": row for number, row in nearest.items()}
    return Clusters(profiles, of_pair, typical, by_deletions)


def _has_maps(stratum: ScoreTable) -> pd.Series:
    return stratum.labels.get("reason", pd.Series("", stratum.labels.index)).fillna("") == ""


def _extremes(stratum: ScoreTable, kind: str) -> Picks:
    """The pairs at the corners of the paper's plot of MSE against correlation, by rank."""
    methods = ["mse", correlation_methods(stratum)[0]]
    both = stratum.values.loc[stratum.rows_of(kind) & _has_maps(stratum), methods].dropna()
    mse, correlation = both.rank().to_numpy().T
    corners = {
        "both high": mse + correlation,
        "both low": -mse - correlation,
        # Weighted towards the top, as a disagreement between two tiny scores shows nothing.
        "higher by correlation": (correlation - mse) * correlation**2,
        "higher by MSE": (mse - correlation) * mse**2,
    }
    picks: Picks = {}
    for corner, fit in corners.items():
        free = pd.Series(fit, both.index).drop(list(picks.values()))
        if len(free) and (corner.startswith("both") or free.max() > 0):
            picks[corner] = free.idxmax()
    return picks


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows of one frame that the figures show, by the figure that shows them."""

    stratum: ScoreTable
    top: list[Any]
    top_by_method: dict[str, list[Any]]
    examples: Picks
    extremes: dict[str, Picks]
    clusters: Clusters

    def wanted(self) -> dict[PairKey, DetailLevel]:
        """The pairs whose maps the figures need, and how much of each."""
        thumbnails = [
            *self.top,
            *(row for rows in self.top_by_method.values() for row in rows),
            *(row for picks in self.extremes.values() for row in picks.values()),
            *self.clusters.typical.values(),
        ]
        levels = dict.fromkeys(thumbnails, DetailLevel.THUMBNAIL)
        levels |= dict.fromkeys([*self.top, *self.examples.values()], DetailLevel.TRACKS)
        levels |= dict.fromkeys(self.top[:1], DetailLevel.SWEEPS)
        return {self.stratum.key(row): level for row, level in levels.items()}


def _select(stratum: ScoreTable) -> Selection:
    has_maps = _has_maps(stratum)
    ranked = mean_percentile(stratum)[has_maps].sort_values(ascending=False, kind="stable").index
    examples: Picks = {}
    if len(ranked):
        for name, quantile in _EXAMPLES.items():
            row = ranked[round((1 - quantile) * (len(ranked) - 1))]
            if row not in examples.values():
                examples[name] = row
    # Ties, of which feature scores have many, go to the pair that the other methods rank highest.
    values = stratum.values.loc[ranked]
    informative = values.columns[varies(values) | (len(values) == 1)]
    top_by_method = {
        method: list(values[method][values[method] != 0].dropna().nlargest(3).index)
        for method in informative
    }
    kinds = (drawn_kinds(stratum) or [POOLED]) if correlation_methods(stratum) else []
    return Selection(
        stratum,
        list(ranked[:TOP_PAIRS]),
        {method: rows for method, rows in top_by_method.items() if rows},
        examples,
        {kind: _extremes(stratum, kind) for kind in kinds},
        cluster_pairs(stratum),
    )


def select(scores: ScoreTable) -> list[Selection]:
    """Choose the pairs to show in each frame that is drawn."""
    return [_select(stratum) for stratum in scores.strata[:MOST_STRATA_DRAWN]]
