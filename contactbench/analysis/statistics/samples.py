"""Sample against sample: each pair's mean score, and the clustering of the samples by it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.analysis.statistics.bootstrap import Floats

OVERALL = "all"
SAMPLE_LABELS = [
    "window_id",
    "sample_reference",
    "sample_perturbed",
    "condition_reference",
    "condition_perturbed",
]


@dataclass(frozen=True, eq=False)
class SampleScores:
    """The scores of every pair of samples in every window."""

    conditions: dict[str, str]
    """Each sample's condition, or "" if it is not known, in the order of the samples."""
    pairs: NDArray[np.intp]
    """(pair, 2): the numbers of its samples."""
    windows: pd.DataFrame
    """`window_id`, `chrom`, `window_start` and `window_end`."""
    names: list[str]
    values: Floats
    """(window, pair, score), NaN where missing."""


def has_samples(labels: pd.DataFrame) -> bool:
    """Whether a score table is that of a comparison of several samples."""
    return {*SAMPLE_LABELS, "chrom", "window_start", "window_end"} <= set(labels.columns)


def by_sample(labels: pd.DataFrame, values: pd.DataFrame) -> SampleScores:
    """Arrange a score table's rows by window and by pair of samples."""
    sides = ["sample_reference", "sample_perturbed"]
    pair_of_row = labels.groupby(sides, sort=False).ngroup().to_numpy()
    pairs = labels.drop_duplicates(sides)
    samples = pairs[sides].to_numpy().ravel()
    conditions = pairs[["condition_reference", "condition_perturbed"]].to_numpy().ravel()
    windows = labels.drop_duplicates("window_id", ignore_index=True)
    arranged = np.full((len(windows), len(pairs), values.shape[1]), np.nan)
    arranged[pd.factorize(labels["window_id"])[0], pair_of_row] = values.to_numpy(float)
    arranged[np.isinf(arranged)] = np.nan
    return SampleScores(
        dict(zip(samples, conditions, strict=True)),
        pd.factorize(samples)[0].reshape(-1, 2),
        windows[["window_id", "chrom", "window_start", "window_end"]],
        list(values.columns),
        arranged,
    )


def mean_of_present(values: Floats, axis: int = 0) -> Floats:
    """The mean of the values that are not NaN, or NaN if there are none."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis) / (~np.isnan(values)).sum(axis))


def in_shared_windows(values: Floats) -> Floats:
    """(window, pair, ...) scores, with NaN in each window that only some of the pairs have.

    Windows differ more than samples do, so means over different windows cannot be compared.
    A pair that has no score at all rules out no window.
    """
    is_missing = np.isnan(values)
    has_gap = (is_missing & ~is_missing.all(axis=0)).any(axis=1, keepdims=True)
    return np.where(has_gap, np.nan, values)


def symmetric(pairs: NDArray[np.intp], values: Floats, n_samples: int) -> Floats:
    """The (sample, sample, ...) array of (pair, ...) values, with NaN on its diagonal."""
    matrix = np.full((n_samples, n_samples, *values.shape[1:]), np.nan)
    matrix[pairs[:, 0], pairs[:, 1]] = matrix[pairs[:, 1], pairs[:, 0]] = values
    return matrix


def sample_matrix(scores: SampleScores, name: str, chrom: str | None = None) -> pd.DataFrame:
    """The square table of one score's means, over one chromosome or over all."""
    values = scores.values[:, :, scores.names.index(name)]
    if chrom is not None:
        values = values[scores.windows["chrom"] == chrom]
    samples = list(scores.conditions)
    means = mean_of_present(in_shared_windows(values))
    return pd.DataFrame(symmetric(scores.pairs, means, len(samples)), samples, samples)


def pair_means(scores: SampleScores) -> pd.DataFrame:
    """A row for each score and pair of samples, overall and then on each chromosome.

    `mean` is over the `n_windows` that the pairs share, and `own_mean` over all that this one has.
    """
    samples = np.array(list(scores.conditions), object)[scores.pairs]
    on_chromosome = scores.windows.groupby("chrom", sort=False).indices
    tables = []
    for chrom, rows in [(OVERALL, slice(None)), *on_chromosome.items()]:
        own = scores.values[rows]
        shared = in_shared_windows(own)
        columns = {
            "score": np.repeat(scores.names, len(samples)),
            "chrom": chrom,
            "sample_reference": np.tile(samples[:, 0], len(scores.names)),
            "sample_perturbed": np.tile(samples[:, 1], len(scores.names)),
            "mean": mean_of_present(shared).T.ravel(),
            "n_windows": (~np.isnan(shared)).sum(axis=0).T.ravel(),
            "own_mean": mean_of_present(own).T.ravel(),
            "n_own_windows": (~np.isnan(own)).sum(axis=0).T.ravel(),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def cluster_samples(matrix: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
    """The matrix in the order of its average-linkage clustering, and the linkage matrix.

    A pair that has no mean counts as the furthest apart. At least one must have a mean.
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    distances = matrix.to_numpy()[np.triu_indices(len(matrix), 1)]
    distances = np.nan_to_num(distances, nan=np.nanmax(distances))
    tree = linkage(distances - min(distances.min(), 0), "average", optimal_ordering=True)
    order = leaves_list(tree)
    return matrix.iloc[order, order], tree


def nearest_to_a_replicate(matrix: pd.DataFrame, conditions: dict[str, str]) -> dict[str, bool]:
    """For each sample that has a replicate, whether one is nearer than any other condition."""
    of_sample = np.array([conditions[sample] for sample in matrix.index])
    is_replicate = of_sample[:, None] == of_sample
    within, between = (matrix.where(which).min(axis=1) for which in (is_replicate, ~is_replicate))
    return dict((within < between)[within.notna() & between.notna()])
