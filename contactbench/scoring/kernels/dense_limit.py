"""How long a chromosome may be for a method that holds it as two dense float64 matrices."""

import math

import numpy as np
from scipy import sparse

from contactbench.scoring.contract import Undefined
from contactbench.scoring.kernels.contacts import Matrix

_USUAL_BINS_BP = [step * 10**power for power in range(2, 8) for step in (10, 25, 50)]

_MEMORY_BYTES = 2_000_000_000
_PROGRAM_BYTES = 350_000_000  # Python, its libraries, compiled code and the strips in hand
_DENSE_BYTES_PER_PIXEL = 2 * 8
_SPARSE_BYTES_PER_PIXEL = 16  # at most: a column and a count of 8 bytes each


def most_bins(n_pixels: int | None = None) -> int:
    """The most bins that fit in 2 GB, beside the `n_pixels` that both sparse samples store.

    Without `n_pixels`, the most that fit however deeply the samples were sequenced.
    """
    free_bytes = _MEMORY_BYTES - _PROGRAM_BYTES
    if n_pixels is None:  # two full triangles make one square
        return math.isqrt(free_bytes // (_DENSE_BYTES_PER_PIXEL + _SPARSE_BYTES_PER_PIXEL))
    free_bytes = max(free_bytes - _SPARSE_BYTES_PER_PIXEL * n_pixels, 0)
    return max(math.isqrt(free_bytes // _DENSE_BYTES_PER_PIXEL), most_bins())


def require_dense_fit(method: str, reference: Matrix, perturbed: Matrix, bin_bp: int = 0) -> None:
    """Refuse a pair that is too large, before anything is computed. `bin_bp` is 0 if unknown."""
    n_bins = max(np.shape(reference), default=0)
    both_sparse = sparse.issparse(reference) and sparse.issparse(perturbed)
    if n_bins > most_bins(reference.size + perturbed.size if both_sparse else None):
        raise Undefined(too_large(method, n_bins, bin_bp))


def too_large(method: str, n_bins: int, bin_bp: int) -> str:
    """Why so many bins are refused, with a bin size that fits at any depth."""
    times = math.ceil(n_bins / most_bins())
    advice = f"bins at least {times} times as large"
    if bin_bp:
        usual = (size for size in _USUAL_BINS_BP if size * most_bins() >= n_bins * bin_bp)
        advice = f"a resolution of {next(usual, times * bin_bp)} bp or coarser"
    return (
        f"{method} needs the whole map in memory, and {n_bins:,} bins do not fit in 2 GB; "
        f"use {advice}"
    )
