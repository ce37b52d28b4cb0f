"""Real libraries of two conditions, against real replicates of one.

A case is one library, against its replicate and against a library of another condition.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice, permutations
from typing import NamedTuple

import numpy as np

from contactbench.models.hic.contacts import BinRange
from contactbench.suite import comparing, measures
from contactbench.suite.family import Family, Inputs, in_turn
from contactbench.suite.libraries import Library
from contactbench.suite.measured import Binned, MeasuredBlock, MeasuredSet
from contactbench.suite.splits import TEST, places
from contactbench.suite.table import Row

_CASES_PER_DEPTH = 96
_MOST_READS_PER_PIXEL = 6
_DEPTH_DIVISORS = (9, 3, 1)
_SHALLOW_SHARE = 0.5  # a window with less than this share of the median reads is left out


class Trio(NamedTuple):
    """The libraries of one case: a reference, its replicate, and one of another condition."""

    reference: Library
    replicate: Library
    other: Library

    @property
    def site(self) -> tuple[str, int] | None:
        """The only place where the two conditions differ, if that is known."""
        return self.other.site or self.reference.site


def draw(inputs: Inputs) -> Iterator[Row]:
    """Yield the rows of every measured set, and note each set that gives none."""
    for measured in inputs.sets:
        rows = list(_experiments(inputs, measured))
        if not rows:
            inputs.notes.append(
                f"The set {measured.name} is not among the experiments, which need two conditions "
                "and a replicate of one, all with one bin size."
            )
        yield from rows


def _experiments(inputs: Inputs, measured: MeasuredSet) -> Iterator[Row]:
    """Yield a set's rows: a task over all its windows, and a task around each known site."""
    binned = next((each for each in measured.binned if _trios(each)), None)
    if binned is None:
        return
    rng, trios = inputs.rng(f"experiment {measured.name}"), _trios(binned)
    count = inputs.count(_CASES_PER_DEPTH)
    if everywhere := [trio for trio in trios if not trio.site]:
        windows = [(block, each) for block in measured.blocks for each in binned.windows_in(block)]
        yield from _at_depths(measured.name, binned, windows, everywhere, count, rng)
    for chrom, position in sorted({trio.site for trio in trios if trio.site}):
        task = f"{measured.name} at {chrom}:{position}"
        local = [trio for trio in trios if trio.site == (chrom, position)]
        windows = _around(binned, task, chrom, position, count, rng)
        if not windows:
            inputs.notes.append(f"No window of {task} has few enough missing bins to be used.")
        yield from _at_depths(task, binned, windows, local, count, rng)


def _trios(binned: Binned) -> list[Trio]:
    return [
        Trio(reference, replicate, other)
        for reference, replicate, other in permutations(binned.libraries, 3)
        if replicate.condition == reference.condition and other.condition != reference.condition
    ]


def _around(
    binned: Binned, name: str, chrom: str, position: int, count: int, rng: np.random.Generator
) -> list[tuple[MeasuredBlock, BinRange]]:
    """Windows that have the site anywhere in their middle 80%. They are all one block."""
    chrom = binned.libraries[0].file.chromosome(chrom) or chrom
    if chrom not in binned.chroms:
        return []
    block = MeasuredBlock(name, TEST, chrom, position, position + 1)
    offsets = [int(place * binned.n_bins) for place in islice(places(rng), count)]
    starts = [(position - binned.origin_bp(chrom)) // binned.bin_bp - offset for offset in offsets]
    windows = [BinRange(chrom, first, first + binned.n_bins) for first in starts]
    return [(block, window) for window in windows if binned.fits(window)]


def _at_depths(
    task: str,
    binned: Binned,
    windows: Sequence[tuple[MeasuredBlock, BinRange]],
    trios: Sequence[Trio],
    count: int,
    rng: np.random.Generator,
) -> Iterator[Row]:
    """Yield `count` cases at each of up to three depths, leaving out the shallow windows."""
    libraries = [each for each in binned.libraries if any(each in trio for trio in trios)]
    reads = np.array([comparing.shallowest(binned, libraries, each)[-1] for _, each in windows])
    if not reads.any():
        return
    deep = reads >= _SHALLOW_SHARE * np.median(reads[reads > 0])
    deepest = min(int(reads[deep].min()), _MOST_READS_PER_PIXEL * binned.n_bins**2 // 2)
    kept = [each for each, is_deep in zip(windows, deep, strict=True) if is_deep]
    for depth in sorted({max(deepest // divisor, 1) for divisor in _DEPTH_DIVISORS}):
        turns = zip(cycle(kept), in_turn(trios, rng))
        for number, ((block, window), trio) in enumerate(islice(turns, count)):
            reference, replicate, other = trio
            others = [(replicate, 0), (other, 1)]
            for row in comparing.library_rows(binned, block, window, reference, others, depth, rng):
                yield row._replace(task=task, case=f"{task} {depth} {number}", depth=depth)


FAMILY = Family(
    "experiments",
    "Does it tell real conditions from real replicates?",
    draw,
    comparing.make,
    lambda row, materials: None,
    measures.auroc,
)
