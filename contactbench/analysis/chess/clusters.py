"""Grouping extracted features by how their patches cross-correlate."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.cluster.vq import kmeans2

from contactbench.errors import InputError

Matrix = NDArray[np.float64]

MOST_CLUSTERS = 14
_STARTS = 10


def standardise(patch: Matrix) -> Matrix:
    """A patch with mean 0 and norm 1, so that a correlation is of pattern alone and at most 1."""
    centred = patch - patch.mean()
    return centred / np.linalg.norm(centred) if np.ptp(patch) else np.zeros_like(patch)


def correlation_matrix(patches: Sequence[Matrix], mirrored: Sequence[Matrix]) -> Matrix:
    """Every two patches' peak correlation, where either may be mirrored; NaN on the diagonal."""
    best = np.maximum(_peak_correlations(patches, patches), _peak_correlations(mirrored, patches))
    best = np.maximum(best, best.T)
    np.fill_diagonal(best, np.nan)
    return best


def _peak_correlations(images: Sequence[Matrix], kernels: Sequence[Matrix]) -> Matrix:
    """For each image and kernel, the largest zero-padded correlation centred inside the image.

    Patches of like size share one FFT grid, so each is transformed once for all its partners.
    """
    peaks = np.empty((len(images), len(kernels)))
    for (a_size, a_group), (b_size, b_group) in product(_by_size(images), _by_size(kernels)):
        grid = [
            fft.next_fast_len(max(a + b // 2, b), real=True)
            for a, b in zip(a_size, b_size, strict=True)
        ]
        centred = np.zeros((len(b_group), *grid))
        for canvas, b in zip(centred, b_group, strict=True):
            about_centre = (np.arange(side) - (side - 1) // 2 for side in kernels[b].shape)
            canvas[np.ix_(*about_centre)] = kernels[b]
        spectra = fft.rfft2(centred).conj()
        for a in a_group:
            height, width = images[a].shape
            rows = fft.ifft(fft.rfft2(images[a], grid) * spectra, axis=1)[:, :height]
            peaks[a, b_group] = fft.irfft(rows, grid[1])[:, :, :width].max(axis=(1, 2))
    return peaks


def _by_size(patches: Sequence[Matrix]) -> list[tuple[tuple[int, ...], list[int]]]:
    """The patches' numbers, grouped by their shape rounded up to powers of two."""
    groups = defaultdict(list)
    for number, patch in enumerate(patches):
        groups[tuple(max(8, 1 << (side - 1).bit_length()) for side in patch.shape)].append(number)
    return list(groups.items())


class Clustering(NamedTuple):
    """Each feature's cluster, the largest being 0, and the sum of squares for k = 1, 2, ..."""

    labels: NDArray[np.intp]
    sums_of_squares: NDArray[np.float64]


def cluster(correlations: Matrix, n_clusters: int | None = None, seed: int = 0) -> Clustering:
    """k-means on the rows of the column-standardised matrix, with k at the elbow by default."""
    points = np.nan_to_num(correlations, posinf=0, neginf=0)
    spread = points.std(axis=0)
    points = (points - points.mean(axis=0)) / np.where(spread > 0, spread, 1)
    distinct = len(np.unique(points, axis=0))
    if n_clusters is not None and not 1 <= n_clusters <= distinct:
        raise InputError(f"--clusters is {n_clusters}; these features can form 1 to {distinct}.")
    fits = [_k_means(points, k, seed) for k in range(1, min(MOST_CLUSTERS, distinct) + 1)]
    sums_of_squares = np.array([fit[0] for fit in fits])
    labels = (
        _k_means(points, n_clusters, seed)[1] if n_clusters else fits[elbow(sums_of_squares) - 1][1]
    )
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    return Clustering(by_size.argsort()[labels], sums_of_squares)


def _k_means(points: Matrix, k: int, seed: int) -> tuple[float, NDArray[np.intp]]:
    random, fits = np.random.default_rng([seed, k]), []
    for _ in range(_STARTS):
        with warnings.catch_warnings(action="ignore"):  # a start that empties a cluster just loses
            centres, labels = kmeans2(
                points, k, iter=30, minit="++", seed=random, check_finite=False
            )
        fits.append((float(((points - centres[labels]) ** 2).sum()), labels.astype(np.intp)))
    return min(fits, key=lambda fit: fit[0])


def elbow(sums_of_squares: NDArray[np.float64]) -> int:
    """The Kneedle rule with sensitivity 1 (Satopaa et al. 2011); 1 if the curve has no elbow."""
    if len(sums_of_squares) < 3 or not np.ptp(sums_of_squares):
        return 1
    step = 1 / (len(sums_of_squares) - 1)
    gain = (sums_of_squares.max() - sums_of_squares) / np.ptp(sums_of_squares)
    excess = gain - step * np.arange(len(gain))
    peak = 0
    for k in range(1, len(excess)):
        if excess[k] >= excess[k - 1]:
            peak = k
        elif excess[k] < excess[peak] - step:
            return peak + 1
    return 1
