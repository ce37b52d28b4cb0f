"""The development and test splits, and the blocks of the genome that they are made of.

Blocks never overlap, and a block's split does not depend on the seed. So a scorer fitted to the
development pairs of one seed has seen nothing of the test pairs of any other.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from contactbench.perturbations.eligibility import Eligibility

DEVELOPMENT, TEST = "development", "test"
SPLITS = (DEVELOPMENT, TEST)
PREDICTED = "predicted"  # the source of every pair that is not from a measured set

MARGIN = 0.1  # the share of a map, at each end, in which no change lies

_GOLDEN_RATIO = (5**0.5 - 1) / 2


class GenomeBlock(NamedTuple):
    """A stretch of the genome, and the start of the one window that is predicted in it."""

    name: str
    split: str
    chrom: str
    window_start: int


class _InSplit(Protocol):
    @property
    def split(self) -> str: ...


Block = TypeVar("Block", bound=_InSplit)


def split_of(block_number: int) -> str:
    """The split that a block belongs to: every third is for development, the rest for the test."""
    return DEVELOPMENT if block_number % 3 == 1 else TEST


def choose_blocks(blocks: Sequence[Block], most: int, rng: np.random.Generator) -> list[Block]:
    """At most `most` blocks, a third of them for development, in their given order."""
    n_development = max(most // 3, 1)
    chosen: list[int] = []
    for split, count in (DEVELOPMENT, n_development), (TEST, most - n_development):
        numbers = [number for number, block in enumerate(blocks) if block.split == split]
        chosen += rng.permutation(numbers)[:count].tolist()
    return [blocks[number] for number in sorted(chosen)]


def genome_blocks(
    eligibility: Eligibility, span_bp: int, most: int, rng: np.random.Generator
) -> list[GenomeBlock]:
    """Cut the genome into blocks that do not overlap, and choose up to `most` at random.

    Each holds `span_bp` eligible bases from its `window_start`.
    """
    eligibility.require_windows(1, span_bp)
    blocks: list[GenomeBlock] = []
    for chrom in eligibility.chroms:
        for start, end in _tiles(eligibility.starts(chrom, span_bp), span_bp):
            window_start = int(rng.integers(start, end - span_bp + 1))
            name = f"{chrom}:{start}-{end}"
            blocks.append(GenomeBlock(name, split_of(len(blocks)), chrom, window_start))
    return choose_blocks(blocks, most, rng)


def _tiles(eligible_starts: NDArray[np.int64], span_bp: int) -> Iterator[tuple[int, int]]:
    """As many stretches as fit side by side, each of `span_bp` or more."""
    ranges: list[list[int]] = []
    for first, last in eligible_starts.tolist():
        if ranges and ranges[-1][1] == first:
            ranges[-1][1] = last
        else:
            ranges.append([first, last])
    taken_to = 0
    for first, last in ranges:
        start = max(first, taken_to)
        length_bp = last - 1 + span_bp - start
        count = length_bp // span_bp
        for tile in range(count):
            taken_to = start + (tile + 1) * (length_bp // count)
            yield taken_to - length_bp // count, taken_to


def places(rng: np.random.Generator) -> Iterator[float]:
    """Endless places in the middle 80% of a map, as shares of its side.

    Each is uniform, and any run of them is evenly spread, so that no place is favoured by luck.
    """
    share = rng.random()
    while True:
        share = (share + _GOLDEN_RATIO) % 1
        yield MARGIN + share * (1 - 2 * MARGIN)
