"""How many reads files have in the windows of a scan, and files thinned to fewer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from contactbench.models.hic.band import Band
from contactbench.models.hic.contacts import (
    BinRange,
    ContactFile,
    Pixels,
    Positions,
    Vector,
    join_pixels,
)
from contactbench.models.hic.reads import IGNORED_DIAGONALS, value_of_one_read

_TRIES_PER_WINDOW = 20


def reads_per_mb(
    files: Sequence[ContactFile], windows: Sequence[Sequence[BinRange]], most_windows: int
) -> list[float | None]:
    """Each file's reads per Mb of window: None if it holds no counts, and 0 if none were found.

    A row of `windows` has a window of each file. Up to `most_windows` rows are drawn, always the
    same, from those in which every file has reads.
    """
    counted = {k for k, file in enumerate(files) if _may_hold_counts(file)}
    for k in counted:
        files[k].will_read(max((row[k].n_bins for row in windows), default=1))
    reads, length_mb, n_windows = np.zeros(len(files)), np.zeros(len(files)), 0
    order = np.random.default_rng(0).permutation(len(windows))
    for row in order[: most_windows * _TRIES_PER_WINDOW]:
        found = {k: _reads(files[k], windows[row][k]) for k in counted}
        counted = {k for k in counted if found[k] is not None}
        if 0 in found.values():
            continue
        for k in counted:
            chrom, first, stop = windows[row][k]
            starts, ends = files[k].edges(chrom)
            reads[k] += found[k] or 0
            length_mb[k] += (ends[stop - 1] - starts[first]) / 1e6
        if (n_windows := n_windows + 1) == most_windows:
            break
    depths = reads / length_mb.clip(min=1e-6)
    return [float(depth) if k in counted else None for k, depth in enumerate(depths)]


def _reads(file: ContactFile, window: BinRange) -> float | None:
    """Count a window's reads beyond the ignored diagonals; None if its values are not counts.

    Counts that were multiplied by one factor are divided by it again.
    """
    pixels = file.pixels(window, window.n_bins)
    pixels = pixels.where(np.isfinite(pixels.values))
    rows, columns, values = pixels
    if values.min(initial=0) < 0 or (one_read := value_of_one_read(pixels)) is None:
        return None
    inside = (columns < window.stop) & (columns - rows >= IGNORED_DIAGONALS)
    return float(values[inside].sum() / one_read)


def _may_hold_counts(file: ContactFile) -> bool:
    if not file.is_text:
        return True
    from contactbench.models.hic.sparse import starts_with_whole_numbers

    return starts_with_whole_numbers(file.path)


class Thinning(NamedTuple):
    """How to thin a file's reads: each is kept with probability `kept_share`."""

    kept_share: float = 1.0
    seed: int = 0

    def apply(self, file: ContactFile) -> ContactFile:
        """The file with only the kept reads."""
        return _ThinnedFile(file, self) if self.kept_share < 1 else file


class _ThinnedFile(ContactFile):
    """A file with fewer reads and the same weights, which thinning changes only by a factor."""

    def __init__(self, file: ContactFile, thinning: Thinning) -> None:
        super().__init__(file.path, file.lengths, file.bin_bp, file.normalization)
        self._file, self._thinning, self.is_text = file, thinning, file.is_text

    def pixels(self, rows: BinRange, n_diagonals: int) -> Pixels:
        band = Band(self._file, n_diagonals, self._thinning.kept_share, self._thinning.seed)
        return join_pixels(list(band.blocks(*rows)))

    def will_read(self, n_diagonals: int) -> None:
        self._file.will_read(n_diagonals)

    def stored_expected(self, chrom: str) -> Vector | None:
        expected = self._file.stored_expected(chrom)
        return None if expected is None else expected * self._thinning.kept_share

    def _edges(self, chrom: str) -> tuple[Positions, Positions]:
        return self._file.edges(chrom)

    def _weights(self, chrom: str) -> Vector:
        return self._file.weights(chrom)
