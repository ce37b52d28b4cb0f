"""Measured sets, cut into blocks that do not overlap and windows that all their libraries fill."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.models.hic.band import Band
from contactbench.models.hic.contacts import BinRange, require_same_assembly
from contactbench.models.hic.windows import MIN_BINS
from contactbench.suite.libraries import Library
from contactbench.suite.reads import totals_of
from contactbench.suite.splits import TEST, choose_blocks, split_of

MOST_MISSING = 0.1

_WIDE_BINS, _NARROW_BINS = 100, 50
_AMPLE_WINDOWS = 12  # windows are narrow if the wide ones would be fewer
_FEWEST_TO_DIVIDE = 6
_MOST_BLOCKS = 24


class MeasuredBlock(NamedTuple):
    """A stretch of a measured set's genome, in bp, whose windows all belong to one split."""

    name: str
    split: str
    chrom: str
    start: int
    end: int


class Binned:
    """The libraries of one set that have one bin size. Their windows have `n_bins` bins."""

    def __init__(self, libraries: Sequence[Library]) -> None:
        self.libraries = sorted(libraries, key=lambda library: library.name)
        first = self.libraries[0]
        self.set, self.bin_bp = first.set, first.file.bin_bp
        self.chroms = [
            chrom
            for chrom in first.file.lengths
            if all(library.file.chromosome(chrom) for library in libraries)
        ]
        for library in self.libraries[1:]:
            require_same_assembly(first.file, library.file, self.chroms)
        self.origin_bp = cache(self._origin_bp)
        self._is_missing = cache(self._missing_in_any)
        self.totals = cache(self._totals)
        self.n_bins = self._window_bins()
        self._bands = {library: Band(library.file, self.n_bins) for library in libraries}

    def start_bp(self, window: BinRange) -> int:
        """Where the window's first bin starts on its chromosome."""
        return self.origin_bp(window.chrom) + window.first * self.bin_bp

    def missing(self, window: BinRange) -> list[int]:
        """The window's bins that any library lacks. They are left out of all."""
        return np.flatnonzero(self._is_missing(window.chrom)[window.first : window.stop]).tolist()

    def fits(self, window: BinRange) -> bool:
        """Whether the window lies inside its chromosome and has few enough missing bins."""
        inside = window.first >= 0 and window.stop <= len(self._is_missing(window.chrom))
        return inside and len(self.missing(window)) <= MOST_MISSING * window.n_bins

    def tiles(self, n_bins: int) -> Iterator[BinRange]:
        """Windows side by side along each chromosome, passing over those with many missing bins."""
        for chrom in self.chroms:
            is_missing = self._is_missing(chrom)
            running = np.concatenate([[0], is_missing.cumsum()])
            usable = running[n_bins:] - running[:-n_bins] <= MOST_MISSING * n_bins
            starts = np.flatnonzero(usable & ~is_missing[: len(usable)])
            number = 0
            while number < len(starts):
                yield BinRange(chrom, int(starts[number]), int(starts[number]) + n_bins)
                number = int(starts.searchsorted(starts[number] + n_bins))

    def windows_in(self, block: MeasuredBlock) -> list[BinRange]:
        """The usable windows that lie side by side within a block."""
        if block.chrom not in self.chroms:
            return []
        start, end = (each - self.origin_bp(block.chrom) for each in (block.start, block.end))
        first, stop = math.ceil(start / self.bin_bp), end // self.bin_bp
        starts = range(first, stop - self.n_bins + 1, self.n_bins)
        windows = [BinRange(block.chrom, start, start + self.n_bins) for start in starts]
        return [window for window in windows if self.fits(window)]

    def _origin_bp(self, chrom: str) -> int:
        origins = {library.origin_bp(chrom) for library in self.libraries}
        if len(origins) > 1:
            raise InputError(
                f"the files of the set {self.set} begin at different places on {chrom} "
                f"({min(origins):,} and {max(origins):,}); give them the same bins."
            )
        return origins.pop()

    def _totals(self, library: Library, window: BinRange) -> list[int]:
        counts = library.counts(self._bands[library], window, self.missing(window))
        return totals_of(counts, window.n_bins)

    def _missing_in_any(self, chrom: str) -> NDArray[np.bool_]:
        weights = [library.weights(chrom) for library in self.libraries]
        n_bins = min(map(len, weights))
        return np.isnan(np.sum([each[:n_bins] for each in weights], axis=0))

    def _window_bins(self) -> int:
        """Choose the windows' side in bins: as the table asks, or as the files allow."""
        asked = {library.window_bp for library in self.libraries if library.window_bp}
        if len(asked) > 1:
            raise InputError(f"the set {self.set} has several window lengths; give it one.")
        if asked:
            sizes = [asked.pop() // self.bin_bp]
        elif len(list(self.tiles(_WIDE_BINS))) >= _AMPLE_WINDOWS:
            sizes = [_WIDE_BINS]
        else:
            sizes = [_NARROW_BINS, MIN_BINS]
        for n_bins in sizes:
            if window := next(self.tiles(n_bins), None):
                return min(_stored_diagonals(each, window) for each in self.libraries)
        raise InputError(
            f"the files of the set {self.set} share no window of {sizes[-1]} bins of "
            f"{self.bin_bp:,} bp with at most {MOST_MISSING:.0%} of them missing; give files that "
            "cover the same region, or use other bins or a shorter `window`."
        )


def _stored_diagonals(library: Library, window: BinRange) -> int:
    """Count the window's diagonals, out to the furthest on which the library has a contact.

    Some files keep only a band, and a wider window would show what they lack as no contact.
    """
    chrom = library.file.chromosome(window.chrom) or window.chrom
    pixels = next(Band(library.file, window.n_bins).blocks(chrom, window.first))
    n_diagonals = int((pixels.columns - pixels.rows).max(initial=0)) + 1
    if n_diagonals < MIN_BINS:
        raise InputError(
            f"{library.file.path} has no contacts more than {n_diagonals - 1} bins from the "
            f"diagonal, and a map needs {MIN_BINS} bins; give a deeper or fuller file."
        )
    return n_diagonals


class MeasuredSet(NamedTuple):
    """The libraries of one experiment, grouped by bin size, and the blocks that they all share.

    `binned` runs from the finest bins to the coarsest.
    """

    name: str
    binned: list[Binned]
    blocks: list[MeasuredBlock]
    held_out: bool


def measured_sets(libraries: Sequence[Library], rng: np.random.Generator) -> list[MeasuredSet]:
    """Group the libraries into their sets, and choose each set's blocks at random."""
    sets = []
    for name in sorted({library.set for library in libraries}):
        own = [library for library in libraries if library.set == name]
        sizes_bp = sorted({library.file.bin_bp for library in own})
        binned = [Binned([each for each in own if each.file.bin_bp == bp]) for bp in sizes_bp]
        held_out = any(library.held_out for library in own)
        widest = max(binned, key=lambda each: each.n_bins * each.bin_bp)
        blocks = _blocks(widest, [library.site for library in own if library.site], held_out)
        sets.append(MeasuredSet(name, binned, choose_blocks(blocks, _MOST_BLOCKS, rng), held_out))
    return sets


def _blocks(
    binned: Binned, sites: Sequence[tuple[str, int]], held_out: bool
) -> list[MeasuredBlock]:
    """Cut a set's genome into blocks of one window each, and give each block its split.

    A known site is one event, so it is for the test, with every block that its windows reach.
    """
    windows = list(binned.tiles(binned.n_bins))
    spelled = binned.libraries[0].file.chromosome
    length_bp = binned.n_bins * binned.bin_bp
    blocks = []
    for number, window in enumerate(windows):
        start, end = binned.start_bp(window), binned.start_bp(window) + length_bp
        near_site = any(
            spelled(chrom) == window.chrom and start - length_bp < position < end + length_bp
            for chrom, position in sites
        )
        all_test = held_out or near_site or len(windows) < _FEWEST_TO_DIVIDE
        name = f"{binned.set} {window.chrom}:{start}-{end}"
        split = TEST if all_test else split_of(number)
        blocks.append(MeasuredBlock(name, split, window.chrom, start, end))
    return blocks
