"""Intervals from resampling blocks of the genome.

Nearby windows overlap, so their scores are not independent, and resampling pairs would give
intervals that are too narrow. A resample is a weight for each pair: how often its block was drawn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Weights = NDArray[np.float32]

RESAMPLES = 400
FEWEST_BLOCKS = 5
AMPLE_BLOCKS = 30
_MOST_BLOCKS = 20_000
_RUNS = 64
_ASSUMED_WINDOW_BP = 1_000_000
_WEIGHTS_AT_ONCE = 16_000  # few enough that the work on them stays in the processor's cache


@dataclass(frozen=True)
class Blocks:
    """Each pair's block, out of `total`. `length_bp` is 0 if pairs have no coordinates."""

    of_pair: NDArray[np.intp]
    total: int
    length_bp: int

    def __getitem__(self, pairs: Any) -> "Blocks":
        """Some of the pairs. They are resampled with the same draws as the rest."""
        return Blocks(self.of_pair[pairs], self.total, self.length_bp)

    @property
    def occupied(self) -> int:
        """How many blocks hold at least one of these pairs."""
        return len(np.unique(self.of_pair))

    def interval(self, statistic: Callable[[Weights], Floats]) -> tuple[Floats, Floats]:
        """The 95% interval of a statistic, or NaN if the pairs lie in too few blocks.

        `statistic` takes weights (resample, pair) and returns an array (resample, ...).
        """
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.occupied < FEWEST_BLOCKS:
                shape = statistic(np.ones((1, len(self.of_pair)), np.float32)).shape[1:]
                return np.full(shape, np.nan), np.full(shape, np.nan)
            chunks = min(RESAMPLES, RESAMPLES * len(self.of_pair) // _WEIGHTS_AT_ONCE + 1)
            resampled = [
                statistic(drawn.take(self.of_pair, axis=1))
                for drawn in np.array_split(block_draws(self.total), chunks)
            ]
        return central(np.concatenate(resampled))

    def resampled_medians(self, values: Floats) -> Floats:
        """The median of the pairs' values in each resample; NaN in one that draws none of them.

        A resample never reorders the values, so they are sorted once and cut into runs. The run
        that holds a resample's middle is found first, and then the value within it.
        """
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        if not len(order):
            return np.full(RESAMPLES, np.nan)
        draws, blocks, resamples = (
            block_draws(self.total),
            self.of_pair[order],
            np.arange(RESAMPLES),
        )
        length = len(order) // _RUNS + 1
        cells = blocks * _RUNS + np.arange(len(order)) // length
        in_runs = np.bincount(cells, minlength=self.total * _RUNS).reshape(-1, _RUNS)
        run_weights = draws @ in_runs.astype(np.float32)
        up_to_run = run_weights.cumsum(axis=1)
        total, middles = up_to_run[:, -1:], []
        for place in (total + 1) // 2, total // 2 + 1:
            run = (up_to_run >= place).argmax(axis=1)
            members = (length * run[:, None] + np.arange(length)).clip(max=len(order) - 1)
            before = up_to_run[resamples, run] - run_weights[resamples, run]
            up_to = before[:, None] + draws[resamples[:, None], blocks[members]].cumsum(axis=1)
            middles.append(values[order[members[resamples, (up_to >= place).argmax(axis=1)]]])
        return np.where(total[:, 0] > 0, middles[0] / 2 + middles[1] / 2, np.nan)


@lru_cache(maxsize=2)
def block_draws(n_blocks: int, resamples: int = RESAMPLES) -> Weights:
    """How often each block is drawn in each resample: (resample, block). The seed is fixed."""
    chances = np.full(n_blocks, 1 / n_blocks)
    return np.random.default_rng(0).multinomial(n_blocks, chances, resamples).astype(np.float32)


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
        of_pair = np.unique(np.column_stack([chroms, along]), axis=0, return_inverse=True)[
            1
        ].ravel()
        if len(np.unique(of_pair[placed])) >= AMPLE_BLOCKS:
            break
    # Joining independent blocks changes no interval, and bounds the table of draws.
    of_pair %= _MOST_BLOCKS
    total = int(of_pair.max(initial=0)) + 1
    return Blocks(of_pair, total, windows * window_bp if placed.any() else 0)


def central(resampled: Floats) -> tuple[Floats, Floats]:
    """The central 95% along the first axis; NaN where most resamples gave no value."""
    ordered = np.sort(resampled, axis=0)  # NaN sorts last
    defined = (~np.isnan(resampled)).sum(axis=0)
    enough = 2 * defined > len(resampled)
    ends = []
    for share in (0.025, 0.975):
        place = np.rint(share * np.maximum(defined - 1, 0)).astype(np.intp)
        ends.append(np.where(enough, np.take_along_axis(ordered, place[None], 0)[0], np.nan))
    return ends[0], ends[1]
