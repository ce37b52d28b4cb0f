"""How far methods agree: concordance of their scores, and overlap of their top 5% of pairs."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster import hierarchy

from contactbench.analysis.scores import rescaled
from contactbench.analysis.statistics.bootstrap import Blocks, Floats, Weights

FEWEST_PAIRS = 3  # any two points lie on a line
TOP_PERCENTILE = 95


class Weighted:
    """Statistics of scores (pair, method) when each pair counts a whole number of times.

    A resample only repeats and drops pairs, so it never changes their order: each method is sorted
    once, and its ranks in a resample are running sums of the weights.
    """

    def __init__(self, values: pd.DataFrame) -> None:
        scores = values.to_numpy(float).T
        n_methods, n_pairs = scores.shape
        self._present = ~np.isnan(scores)
        self._nonzero = self._present & (scores != 0)
        self._scores = np.ascontiguousarray(rescaled(values).fillna(0).to_numpy(float).T)
        # Most methods miss the same pairs, or none, so sums are taken once for each pattern.
        self._pattern_of = pd.factorize(pd.Series([row.tobytes() for row in self._present]))[0]
        self._patterns = self._present[np.unique(self._pattern_of, return_index=True)[1]]

        self._order = np.argsort(scores, axis=1)
        ordered = np.take_along_axis(scores, self._order, axis=1)
        row_starts = (n_pairs + 1) * np.arange(n_methods)[:, None]
        by_method = list(zip(ordered, scores, strict=True))
        n_below = np.array([row.searchsorted(own, "left") for row, own in by_method])
        n_up_to = np.array([row.searchsorted(own, "right") for row, own in by_method])
        self._below = row_starts + np.where(self._present, n_below, 0)
        self._up_to = row_starts + np.where(self._present, n_up_to, 0)

    def _sums(self, weighted: Floats) -> Floats:
        """[resample, a, b]: the sum of a's row over the pairs that b has scored."""
        return (weighted @ self._patterns.T.astype(weighted.dtype))[..., self._pattern_of]

    def _correlation(self, scores: Floats, weights: Weights) -> Floats:
        """r = (Sxy - Sx Sy / n) / sqrt((Sxx - Sx^2 / n) (Syy - Sy^2 / n)), over shared pairs."""
        weighted = scores * weights[:, None]
        n = self._sums(self._patterns * weights[:, None])[:, self._pattern_of]
        sx, sxx = self._sums(weighted), self._sums(weighted * scores)
        spread = sxx - sx**2 / n
        spread[spread <= 100 * np.finfo(scores.dtype).eps * sxx] = np.nan
        covariance = weighted @ scores.swapaxes(-1, -2) - sx * sx.mT / n
        return np.clip(covariance / np.sqrt(spread) / np.sqrt(spread.mT), -1, 1)

    def pearson(self, weights: Weights) -> Floats:
        """Pearson's r as (resample, method, method), for weights (resample, pair)."""
        return self._correlation(self._scores, weights)

    def _counts(self, weights: Weights) -> tuple[Floats, Floats, Floats]:
        """The weight below each score, that up to and including it, and each method's total."""
        running = np.zeros((len(weights), len(self._order), weights.shape[1] + 1), np.float32)
        np.cumsum(weights.take(self._order, axis=1), axis=2, out=running[..., 1:])
        flat = running.reshape(len(weights), -1)
        total = (weights @ self._patterns.T.astype(np.float32))[:, self._pattern_of, None]
        return flat.take(self._below, axis=1), flat.take(self._up_to, axis=1), total

    def _top(self, up_to: Floats, total: Floats) -> NDArray[np.bool_]:
        """Which pairs are in each method's top set: (resample, method, pair)."""
        # The percentile lies between the sorted values at floor(h) and ceil(h), h = 0.95 (n - 1),
        # so a score reaches it if more than ceil(h) scores are at or below that score.
        place = np.ceil(TOP_PERCENTILE * (total.astype(float) - 1) / 100).astype(np.float32)
        return (up_to > place) & self._nonzero

    def top_sets(self) -> NDArray[np.bool_]:
        """Which pairs each method scores at or above its 95th percentile, and not 0.

        The shape is (methods, pairs).
        """
        return self._top(*self._counts(np.ones((1, self._order.shape[1]), np.float32))[1:])[0]

    def spearman_and_overlap(self, weights: Weights) -> Floats:
        """Spearman's correlation and the overlap of top sets, for every two methods a and b.

        The axes are [resample, 0 for Spearman or 1 for overlap, a, b]. Each method is ranked among
        all the pairs that it scored.
        """
        ranks, up_to, total = self._counts(weights)
        top = self._top(up_to, total)
        ranks += up_to
        ranks -= total  # twice the mean rank of ties, less its own mean
        ranks *= self._present
        in_any = top.any(axis=(0, 1))
        members = top[..., in_any].astype(np.float32)
        shared = (members * weights[:, None, in_any]) @ members.mT
        overlap = shared / np.diagonal(shared, axis1=1, axis2=2)[..., None]
        return np.stack([self._correlation(ranks, weights), overlap], axis=1)


def agreement(values: pd.DataFrame, blocks: Blocks) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The concordance and top-5% overlap tables, each with a row for every two methods."""
    weighted = Weighted(values)
    present = values.notna().to_numpy(float)
    n_shared = present.T @ present
    safe = rescaled(values)
    # Ranks come from the raw scores, since centring can round two small ones into a tie.
    spearman = values.corr("spearman", min_periods=FEWEST_PAIRS).to_numpy()
    pearson = safe.corr("pearson", min_periods=FEWEST_PAIRS).to_numpy()
    spearman = np.where(np.isnan(pearson), np.nan, spearman)

    with np.errstate(invalid="ignore", divide="ignore"):
        unresampled = weighted.spearman_and_overlap(np.ones((1, len(values)), np.float32))[0]
        top = weighted.top_sets().astype(float)
        sizes, shared = top.sum(axis=1), top @ top.T
        overlap = shared / sizes[:, None]
        chance = (top @ present) / sizes[:, None] * sizes / present.sum(axis=0)
    low, high = blocks.interval(weighted.spearman_and_overlap)
    # Spearman's ranks two methods on their shared pairs alone. Doing that in every resample would
    # change the interval's centre and hardly its width, so the interval is moved instead.
    moved = spearman - unresampled[0]
    pearson_low, pearson_high = np.where(
        np.isnan(pearson), np.nan, blocks.interval(weighted.pearson)
    )
    concordance = _long(
        values.columns,
        n_pairs=n_shared.astype(int),
        spearman=spearman,
        spearman_low=np.clip(low[0] + moved, -1, 1),
        spearman_high=np.clip(high[0] + moved, -1, 1),
        pearson=pearson,
        pearson_low=pearson_low,
        pearson_high=pearson_high,
        reason=np.select(
            [n_shared < FEWEST_PAIRS, np.isnan(pearson)],
            [f"fewer than {FEWEST_PAIRS} pairs have both scores", "a score is constant"],
            "",
        ),
    )
    top_overlap = _long(
        values.columns,
        n_pairs=present.sum(axis=0).astype(int)[:, None],
        n_top=sizes.astype(int)[:, None],
        n_top_other=sizes.astype(int)[None],
        n_shared=shared.astype(int),
        overlap=overlap,
        overlap_low=low[1].astype(float),
        overlap_high=high[1].astype(float),
        chance=chance,
        reason=np.where(sizes == 0, "its top scores are all 0 or missing", "")[:, None],
    )
    ends = [name for name in (*concordance, *top_overlap) if name.endswith(("_low", "_high"))]
    digits = dict.fromkeys(ends, 4)
    return concordance.round(digits), top_overlap.round(digits)


def _long(methods: pd.Index, **matrices: NDArray) -> pd.DataFrame:
    """Matrices of method by method as the columns of a table with a row for every two."""
    n = len(methods)
    cells = {name: np.broadcast_to(matrix, (n, n)).ravel() for name, matrix in matrices.items()}
    return pd.DataFrame({"method": methods.repeat(n), "other": np.tile(methods, n), **cells})


def square(long: pd.DataFrame, column: str) -> pd.DataFrame:
    """One group's rows of either table as a matrix, method by other."""
    methods = long["method"].unique()
    return pd.DataFrame(long[column].to_numpy(float).reshape(len(methods), -1), methods, methods)


def cluster_methods(correlation: pd.DataFrame) -> tuple[list[str], Floats]:
    """Methods in the order of their average-linkage tree on 1 - correlation, and that tree.

    Methods that correlate with no other come last, outside the tree.
    """
    linked = correlation.index[correlation.count() > 1]
    apart = [name for name in correlation.index if name not in linked]
    if len(linked) < 2:
        return list(correlation.index), np.empty((0, 4))
    distance = 1 - correlation.loc[linked, linked].fillna(0).to_numpy()
    condensed = distance[np.triu_indices(len(linked), 1)].clip(0)
    tree = hierarchy.linkage(condensed, "average", optimal_ordering=True)
    return [*linked[hierarchy.leaves_list(tree)], *apart], tree
