"""What a predicted map would look like had it been measured with so many reads."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from contactbench.maps import Geometry, Map, Packed, pack, unpack
from contactbench.models.hic.preparation import prepare


def draw_counts(packed: Packed, reads: float, geometry: Geometry, rng: np.random.Generator) -> Map:
    """Symmetric Poisson counts around exp(map) / distance, with `reads` expected in a triangle.

    Diagonals that the model leaves out get the expected contact. Other missing pixels are NaN.
    """
    distance = _distances(geometry.n_bins)
    logs = np.zeros(len(distance))
    logs[distance >= geometry.first_diagonal] = packed
    missing = np.isnan(logs)
    logs[missing] = -np.inf
    rates = np.exp(logs - logs.max(initial=0)) / np.maximum(distance, 1)
    counts = rng.poisson(rates * (reads / (rates.sum() or 1))).astype(np.float64)
    counts[missing] = np.nan
    return unpack(counts, geometry.n_bins)


def sample_reads(
    packed: Packed, reads: float, geometry: Geometry, rng: np.random.Generator
) -> Packed:
    """The counts, prepared as a measured map is. Missing pixels stay missing."""
    counts = draw_counts(packed, reads, geometry, rng)
    measured = pack(prepare(counts, counts), geometry.first_diagonal).astype(packed.dtype)
    return np.where(np.isnan(packed), packed, measured)


@lru_cache(maxsize=1)
def _distances(n_bins: int) -> NDArray[np.intp]:
    rows, columns = np.triu_indices(n_bins)
    return columns - rows
