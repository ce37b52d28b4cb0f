"""Which windows of the query make up a pair's background."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from contactbench.region_pairs import BinSpan, PlacedPair, bins_in
from contactbench.scoring.chess.background import Bins


class BinnedGenome(Protocol):
    """What a scan must know of the query's bins. An open Hi-C file has all of it."""

    lengths: dict[str, int]
    """Of each chromosome, in bp."""
    bin_bp: int
    """0 if the bins vary in size."""
    edges: Any
    """A function from a chromosome to its bins' starts and ends, in bp."""
    weights: Any
    """A function from a chromosome to its bins' balancing weights, NaN where a bin is missing."""


class WindowSet(NamedTuple):
    """Background windows of one size on one chromosome, and the strands they are read on."""

    n_bins: int
    first_bins: Bins
    strands: str


@dataclass(frozen=True)
class QueryBackground:
    """A window at every query bin, as long as the pair's query region, on both strands."""

    own_chromosome: bool = False

    def group(self, one: PlacedPair, chrom: str) -> int | None:
        """A number shared by the pairs with the same background on a chromosome, here its length
        in bp. None if the pair has no background there."""
        if self.own_chromosome and chrom != one.query[0]:
            return None
        return one.pair.query.end - one.pair.query.start

    def windows(self, genome: BinnedGenome, chrom: str, group: int) -> list[WindowSet]:
        """The background of a group of pairs on a chromosome."""
        starts, length_bp = genome.edges(chrom)[0], group
        firsts = np.flatnonzero(starts + length_bp <= genome.lengths[chrom])
        sizes = starts.searchsorted(starts[firsts] + length_bp) - firsts
        return [WindowSet(size, firsts[sizes == size], "+-") for size in set(sizes.tolist())]


class ListedBackground:
    """A background of the same listed windows for every pair, each given with its strand."""

    def __init__(self, windows: Iterable[tuple[BinSpan, str]]) -> None:
        firsts = defaultdict(list)
        for (chrom, first, stop), strand in windows:
            firsts[chrom, stop - first, "-" if strand == "-" else "+"].append(first)
        self._sets: dict[str, list[WindowSet]] = defaultdict(list)
        for (chrom, n_bins, strand), some in firsts.items():
            self._sets[chrom].append(WindowSet(n_bins, np.array(some), strand))

    def group(self, one: PlacedPair, chrom: str) -> int | None:
        """The number of the pair's group, which is always 0 since all pairs share a background."""
        return 0

    def windows(self, genome: BinnedGenome, chrom: str, group: int) -> list[WindowSet]:
        """The listed windows on a chromosome, in sets of one size and strand."""
        return self._sets[chrom]


BackgroundPlan = QueryBackground | ListedBackground


def widest_windows(
    pairs: Sequence[PlacedPair], query: BinnedGenome, background: BackgroundPlan | None
) -> tuple[int, int]:
    """The most bins that a scan reads at once from the reference, and from the query."""
    query_sizes = [bins_in(one.query) for one in pairs]
    if background:
        for chrom, chrom_bp in query.lengths.items():
            groups = {background.group(one, chrom) for one in pairs}
            fitting = sorted(group for group in groups if group is not None and group <= chrom_bp)
            # With bins of one size, the longest region that fits has the most.
            for group in fitting[-1:] if query.bin_bp else fitting:
                query_sizes += [each.n_bins for each in background.windows(query, chrom, group)]
    return max(bins_in(one.reference) for one in pairs), max(query_sizes)
