"""Intervals from resampling blocks of the genome.

Nearby windows overlap, so their scores are not independent, and resampling pairs would give
intervals that are too narrow. A resample is a weight for each pair: how often its block was drawn.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

RESAMPLES = 400
FEWEST_BLOCKS = 5
_AMPLE_BLOCKS = 30
_MOST_BLOCKS = 20_000
_ASSUMED_WINDOW_BP = 1_000_000


@dataclass(frozen=True)
class Blocks:
    """Each pair's block, numbered from 0. `length_bp` is 0 if pairs have no coordinates."""

    of_pair: NDArray[np.intp]
    length_bp: int

    def __len__(self) -> int:
        return int(self.of_pair.max(initial=-1)) + 1

    def draw(self, seed: int = 0) -> NDArray[np.int16]:
        """How often each block (column) is in each resample (row)."""
        n = max(len(self), 1)
        counts = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), RESAMPLES)
        return counts.astype(np.int16)


def genome_blocks(chrom: ArrayLike, start: ArrayLike, end: ArrayLike) -> Blocks:
    """Group windows by where their centres lie. One whose start is NaN is a block of its own.

    A block is four windows long, or two or one if the run covers too little of the genome for that.
    """
    start, end = np.asarray(start, float), np.asarray(end, float)
    placed = ~np.isnan(start)
    lengths = np.nan_to_num(end - start)
    window_bp = int(lengths.max(initial=0)) or _ASSUMED_WINDOW_BP
    chroms = pd.factorize(np.asarray(chrom), sort=True)[0]
    for windows in (4, 2, 1):
        along = (start + lengths / 2) // (windows * window_bp)
        along[~placed] = -1 - np.flatnonzero(~placed)
        of_pair = np.unique(chroms + 1j * along, return_inverse=True)[1]
        if len(np.unique(of_pair[placed])) >= _AMPLE_BLOCKS:
            break
    # Joining independent blocks changes no interval, and bounds the table of draws.
    return Blocks(of_pair % _MOST_BLOCKS, windows * window_bp if placed.any() else 0)


def interval(resampled: Floats) -> tuple[Floats, Floats]:
    """The central 95% along the first axis; NaN where most resamples gave no value."""
    ordered = np.sort(resampled, axis=0)  # NaN sorts last
    defined = np.isfinite(resampled).sum(axis=0)
    enough = 2 * defined > len(resampled)
    ends = []
    for share in (0.025, 0.975):
        place = np.rint(share * np.maximum(defined - 1, 0)).astype(np.intp)
        ends.append(np.where(enough, np.take_along_axis(ordered, place[None], 0)[0], np.nan))
    return ends[0], ends[1]
