"""Files that keep balancing weights beside their counts, and which way those weights apply."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from contactbench.errors import InputError
from contactbench.models.hic.contacts import COMPUTED, UNBALANCED, BinRange, Pixels, Vector
from contactbench.models.hic.reads import value_of_one_read
from contactbench.models.hic.unweighted import BalanceableFile

_PROBE_BINS = (128, 512, 2048)
_FEWEST_BINS = 8
_MOST_CHROMS_SEARCHED, _MOST_CHROMS_PROBED = 100, 3
_LEAST_SLOPE = 0.25
_ROWS_AT_ONCE = 1024


class Trend(NamedTuple):
    """How the logarithm of bins' coverage follows that of their stored weights.

    The slope is near 1 for weights that divide, near -1 for those that multiply, and near 0 if
    the values have been balanced already.
    """

    slope: float = 0.0
    correlation: float = 0.0
    n_bins: int = 0
    weight_sd: float = 0.0

    def is_clear(self, least_correlation: float) -> bool:
        """Whether the trend is steep, close and more than chance."""
        r = abs(self.correlation)
        is_significant = r**2 * (self.n_bins - 2) > 4**2 * (1 - r**2)  # Student's t is over 4
        return r > least_correlation and is_significant and abs(self.slope) > _LEAST_SLOPE


def coverage_trend(pixels: Pixels, weights: Vector, is_whole_chromosome: bool) -> Trend:
    """The trend in a window, from its pixels (numbered from its first bin) and its weights."""
    usable, n_bins = ~np.isnan(weights), len(weights)
    rows, columns, values = pixels.where(
        usable[pixels.rows] & usable[pixels.columns] & (pixels.rows < pixels.columns)
    )
    coverage = np.bincount(rows, values, n_bins) + np.bincount(columns, values, n_bins)
    expected = np.ones(n_bins)
    if not is_whole_chromosome:  # a bin near the window's edge has fewer close partners in it
        present = usable.astype(np.float64)
        n_pairs = np.correlate(present, present, "full")[n_bins - 1 :]
        means = np.bincount(columns - rows, values, n_bins) / np.maximum(n_pairs, 1)
        expected = np.convolve(np.r_[means[:0:-1], means], present, "valid")
    covered = (coverage > 0) & (expected > 0)
    if covered.sum() < _FEWEST_BINS:
        return Trend()
    x, y = np.log(weights[covered]), np.log(coverage[covered] / expected[covered])
    (x_variance, covariance), (_, y_variance) = np.cov(x, y).tolist()
    if x_variance < 1e-12:
        return Trend()
    correlation = covariance / (x_variance * max(y_variance, 1e-12)) ** 0.5
    return Trend(covariance / x_variance, correlation, len(x), x_variance**0.5)


class WeightedFile(BalanceableFile):
    """A file that can store weights. `normalizations` names its vectors, the most trusted first."""

    def __init__(
        self,
        path: Path,
        lengths: dict[str, int],
        bin_bp: int,
        normalization: str | None,
        normalizations: Sequence[str],
    ) -> None:
        super().__init__(path, lengths, bin_bp, normalization)
        self._normalizations = normalizations

    @abstractmethod
    def _stored_weights(self, normalization: str, chrom: str) -> Vector:
        """A chromosome's part of one vector, as the file has it."""

    @abstractmethod
    def _said_to_divide(self) -> bool:
        """What the format, or the file's own label, says of the chosen weights."""

    def _factors(self, chrom: str) -> Vector:
        """The chosen weights as factors that multiply, NaN where there is none."""
        stored = self._positive_weights(str(self.normalization), chrom)
        return 1 / stored if self.divides else stored

    def _positive_weights(self, normalization: str, chrom: str) -> Vector:
        stored = self._stored_weights(normalization, chrom)
        return np.where(np.isfinite(stored) & (stored > 0), stored, np.nan)

    @cached_property
    def divides(self) -> bool:
        """Whether dividing by the weights, not multiplying, evens out the bins' coverage.

        Converters copy weights without turning them over, so the data overrule the name. A small
        window is enough to confirm the name, but only the widest can overrule it.
        """
        said, n_probed = self._said_to_divide(), 0
        longest_first = sorted(self.lengths, key=self.lengths.__getitem__, reverse=True)
        for chrom in longest_first[:_MOST_CHROMS_SEARCHED]:
            weights = self._positive_weights(str(self.normalization), chrom)
            usable = np.flatnonzero(~np.isnan(weights))
            if len(usable) < _FEWEST_BINS or not np.ptp(weights[usable]):
                continue
            span = BinRange(chrom, int(usable[0]), int(usable[-1]) + 1)
            middle = int(usable[len(usable) // 2])
            for n_bins in sorted({min(size, span.n_bins) for size in _PROBE_BINS}):
                first = min(max(middle - n_bins // 2, span.first), span.stop - n_bins)
                window = BinRange(chrom, first, first + n_bins)
                pixels = self._inside(window)
                trend = coverage_trend(pixels, weights[first : window.stop], window == span)
                if trend.is_clear(0.5) and (trend.slope > 0) == said:
                    return said
            if trend.is_clear(0.3):
                return trend.slope > 0
            self._refuse_balanced_values(pixels, trend)
            if (n_probed := n_probed + bool(trend.n_bins)) == _MOST_CHROMS_PROBED:
                break
        return said

    @property
    def is_turned_over(self) -> bool:
        has_weights = self.normalization not in (None, UNBALANCED, COMPUTED)
        return has_weights and self.divides != self._said_to_divide()

    def _inside(self, window: BinRange) -> Pixels:
        pixels = self.pixels(window, window.n_bins)
        rows, columns, values = pixels.where(
            (pixels.columns < window.stop) & np.isfinite(pixels.values)
        )
        return Pixels(rows - window.first, columns - window.first, values)

    def _refuse_balanced_values(self, pixels: Pixels, trend: Trend) -> None:
        is_even = trend.weight_sd > 0.05 and abs(trend.slope) < _LEAST_SLOPE
        if is_even and value_of_one_read(pixels) is None:
            raise InputError(
                f"{self.path} holds values that are balanced already, not counts, and its "
                f"{self.normalization!r} weights would balance them twice; give the file of "
                f"counts, or write {self.path}@{self.bin_bp}@{UNBALANCED} to use them as they are."
            )

    def _needs_balancing(self) -> bool:
        if self.normalization is not None:
            return False
        for part in self._all_pixels():
            if (pixels := part.where(np.isfinite(part.values))).values.any():
                return pixels.values.min() >= 0 and value_of_one_read(pixels) is not None
        return False

    def _describe_weights(self) -> str:
        if not self.is_turned_over:
            return super()._describe_weights()
        verb = "divides" if self.divides else "multiplies"
        return f"{super()._describe_weights()}, which {verb} in this file"

    def _explain_no_weights(self, chrom: str) -> str:
        """Say why a chromosome has no weights, and which normalisation to try instead.

        Balancing often fails on one chromosome or at one resolution, where there are reads.
        """
        n_bins = len(self.edges(chrom)[0])
        parts = (
            self.pixels(BinRange(chrom, first, min(first + _ROWS_AT_ONCE, n_bins)), _ROWS_AT_ONCE)
            for first in range(0, n_bins, _ROWS_AT_ONCE)
        )
        has_stored_weights = self.normalization not in (UNBALANCED, COMPUTED)
        if not has_stored_weights or not any(part.values.any() for part in parts):
            return super()._explain_no_weights(chrom)
        others = (
            name
            for name in self._normalizations
            if not np.isnan(self._positive_weights(name, chrom)).all()
        )
        other = next(others, UNBALANCED)
        return (
            f"missing weights ({self.normalization} is missing; @{other} is available): "
            f"{self.path.name} has reads on {chrom}, but no {self.normalization} weights for it at "
            f"{self.bin_bp} bp; balance it again, or write @{other} after both files"
        )
