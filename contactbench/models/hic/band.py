"""The diagonals of a file that windows reach, read a block of rows at a time."""

from collections import OrderedDict
from collections.abc import Iterator
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import MAX_BINS
from contactbench.models.hic.contacts import BinRange, ContactFile, Pixels, join_pixels
from contactbench.models.hic.reads import value_of_one_read

Matrix = NDArray[np.float64]

_BLOCK_PIXELS = 2**21


def require_readable(n_bins: int, what: object) -> None:
    """Stop if a window has too many bins to be held as a square array."""
    if n_bins > MAX_BINS:
        raise InputError(
            f"{what} covers {n_bins:,} bins and the limit is {MAX_BINS:,}; use coarser bins or "
            "smaller windows."
        )


class Band:
    """Stored counts within `n_diagonals` of the diagonal. Recent blocks stay in memory.

    With `kept_share` below 1, each read is kept with that probability. The draw belongs to the
    block, not the window, so overlapping windows agree whichever process reads them.
    """

    def __init__(
        self,
        file: ContactFile,
        n_diagonals: int,
        kept_share: float = 1.0,
        seed: int = 0,
        cached_pixels: int = 0,
    ) -> None:
        self.file, self.n_diagonals = file, n_diagonals
        file.will_read(n_diagonals)
        self._kept_share, self._seed = kept_share, seed
        self._block_rows = max(1, _BLOCK_PIXELS // n_diagonals)
        self._cached_pixels = max(cached_pixels, n_diagonals**2 + _BLOCK_PIXELS)
        self._recent: OrderedDict[BinRange, Pixels] = OrderedDict()

    def blocks(self, chrom: str, first: int = 0, stop: int | None = None) -> Iterator[Pixels]:
        """The pixels of some rows, or of a whole chromosome, in parts of bounded size."""
        n_bins = len(self.file.edges(chrom)[0])
        stop = n_bins if stop is None else stop
        for top in range(first - first % self._block_rows, stop, self._block_rows):
            block = self._block(BinRange(chrom, top, min(top + self._block_rows, n_bins)))
            yield block.between(first, stop)

    def pixels(self, window: BinRange) -> Pixels:
        """The pixels inside a window, numbered from its first bin."""
        parts = [part.where(part.columns < window.stop) for part in self.blocks(*window)]
        rows, columns, values = parts[0] if len(parts) == 1 else join_pixels(parts)
        return Pixels(rows - window.first, columns - window.first, values)

    def counts(self, window: BinRange) -> Matrix:
        """A window's stored values, as a square array."""
        return dense(self.pixels(window), window.n_bins)

    def balanced(self, window: BinRange) -> Matrix:
        """Balanced contacts, NaN on missing bins."""
        weights = self.file.weights(window.chrom)[window.first : window.stop]
        return self.counts(window) * np.outer(weights, weights)

    def _block(self, rows: BinRange) -> Pixels:
        if rows not in self._recent:
            pixels = self.file.pixels(rows, self.n_diagonals)
            if not (finite := np.isfinite(pixels.values)).all():
                pixels = pixels.where(finite)
            if self._kept_share < 1:
                pixels = self._thinned(pixels, rows)
            while sum(len(block.rows) for block in self._recent.values()) > self._cached_pixels:
                self._recent.popitem(last=False)
            self._recent[rows] = pixels
        self._recent.move_to_end(rows)
        return self._recent[rows]

    def _thinned(self, pixels: Pixels, rows: BinRange) -> Pixels:
        if (one_read := value_of_one_read(pixels)) is None:
            raise InputError(
                f"{self.file.path} does not hold read counts, so it cannot be thinned."
            )
        random = np.random.default_rng([self._seed, crc32(rows.chrom.encode()), rows.first])
        kept = random.binomial(np.rint(pixels.values / one_read).astype(np.int64), self._kept_share)
        return pixels._replace(values=kept.astype(np.float64) * one_read).where(kept > 0)


def dense(pixels: Pixels, n_bins: int, fill: float = 0.0) -> Matrix:
    """The symmetric n_bins x n_bins array of upper-triangle pixels, with `fill` elsewhere."""
    matrix = np.full(n_bins * n_bins, fill, np.float64)
    rows, columns = pixels.rows.astype(np.intp), pixels.columns.astype(np.intp)
    matrix[rows * n_bins + columns] = matrix[columns * n_bins + rows] = pixels.values
    return matrix.reshape(n_bins, n_bins)
