"""One reference window against every window of a stretch of the query: CHESS's background.

With the default squares, ssim needs only four sums over the aligned matrices, less their edge
rows. Written about 1, where x' = x - 1, an unmappable bin is all zeros and adds nothing, so

    sum x'y'  is a correlation of x' along the diagonal of the query,
    sum y'    is the same with k k^T in place of x', k marking the reference's mappable bins,
    sum x'    is l^T x' l, l marking those of each query window,

and each is one matrix product for all the windows at once.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from contactbench.scoring.chess.alignment import (
    MIN_BINS,
    ChessSettings,
    Rejected,
    align,
    aligned_ssim,
    enlarging_index,
    take_bins,
)
from contactbench.scoring.chess.similarity import Matrix, ssim_from_sums

Bins = NDArray[np.intp]
Vector = NDArray[np.float64]
Rows = Callable[[Bins, Bins], Matrix]
"""For some windows, one given row of each."""


class Stretch:
    """Part of the query's O/E map, in which windows of up to `widest` bins are scored."""

    def __init__(self, contacts: Matrix, widest: int) -> None:
        self.contacts, self._widest = contacts, min(widest, len(contacts))

    @cached_property
    def _padded(self) -> Vector:
        return np.pad(self.contacts.ravel() - 1, self._widest)

    def _band(self, direction: int) -> Matrix:
        """band[r, d] is y'[r, r + direction * d]. Past the edge it wraps, and is never used."""
        side, step = len(self.contacts), self._padded.itemsize
        strides = ((side + 1) * step, direction * step)
        return as_strided(self._padded[self._widest :], (side, self._widest), strides).copy()

    @cached_property
    def bands(self) -> tuple[Matrix, Matrix]:
        """The upper diagonals of y' and of its square."""
        return (band := self._band(1)), band * band

    @cached_property
    def running_extremes(self) -> list[tuple[Matrix, Matrix]]:
        """For y' and -y': each row's maximum within d to its right, and within d to its left."""
        right, left = self.bands[0], self._band(-1)
        accumulate = np.maximum.accumulate
        return [(accumulate(sign * right, 1), accumulate(sign * left, 1)) for sign in (1, -1)]

    def windows(self, n_bins: int) -> Matrix:
        """A view in which item s is y' of the window that starts at bin s."""
        side, step = len(self.contacts), self._padded.itemsize
        shape, strides = (side - n_bins + 1, n_bins, n_bins), ((side + 1) * step, side * step, step)
        return as_strided(self._padded[self._widest :], shape, strides, writeable=False)


class StretchWindows:
    """The windows of `n_bins` bins that begin at the bins `starts` of a stretch."""

    def __init__(
        self, stretch: Stretch, starts: Bins, n_bins: int, settings: ChessSettings
    ) -> None:
        self._stretch, self._starts = stretch, starts
        self._n_bins, self._settings = n_bins, settings

    def ssim(self, reference: Matrix, flip: bool) -> Vector:
        """The reference's ssim with each window, as `compare_windows` gives it; NaN if rejected."""
        settings = self._settings
        if min(len(reference), self._n_bins) < MIN_BINS:
            return np.full(len(self._starts), np.nan)
        has_widest_squares = settings.relative_windowsize == 1 and not settings.absolute_windowsize
        if has_widest_squares and settings.fill == 1:
            return self._all_at_once(reference, flip)
        # Here there are enough squares to repay loading the compiled kernel.
        from contactbench.scoring.kernels.neighbourhoods import mean_ssim

        scores, kernel = np.full(len(self._starts), np.nan), partial(mean_ssim, centre=1.0)
        for k, start in enumerate(self._starts):
            window = self._stretch.contacts[start:, start:][: self._n_bins, : self._n_bins]
            with suppress(Rejected):
                x, y = align(reference, window.copy(), flip, settings)
                scores[k] = aligned_ssim(x, y, settings, kernel)
        return scores

    @cached_property
    def _row_extremes(self) -> list[Matrix]:
        """For y' and -y': the maximum of each row of each window."""
        n_bins, extremes = self._n_bins, []
        for right, left in self._stretch.running_extremes:
            (down, across), shape = right.strides, (len(right) - n_bins + 1, n_bins)
            to_end = as_strided(right[:, n_bins - 1 :], shape, (down, down - across))
            to_start = as_strided(left, shape, (down, down + across))
            extremes.append(np.maximum(to_end[self._starts], to_start[self._starts]))
        return extremes

    @cached_property
    def _mappable(self) -> NDArray[np.bool_]:
        return (self._row_extremes[0] != 0) | (self._row_extremes[1] != 0)

    def _all_at_once(self, reference: Matrix, flip: bool) -> Vector:
        """`ssim` by the matrix products that the top of this file derives."""
        settings, side = self._settings, max(len(reference), self._n_bins)
        x_bins, y_bins = enlarging_index(len(reference), side), enlarging_index(self._n_bins, side)
        # Reversing the reference instead of each window gives the same score.
        x = take_bins(reference, x_bins[::-1] if flip else x_bins) - 1

        def enlarged(rows: NDArray) -> NDArray:
            return rows if side == self._n_bins else rows.take(y_bins, axis=1)

        x_kept, y_kept = np.count_nonzero(x, axis=0) > 0, enlarged(self._mappable)
        n_lost = side - np.minimum(x_kept.sum(), np.count_nonzero(y_kept, axis=1))
        accepted = n_lost / side <= settings.mappability_cutoff
        if settings.keep_unmappable_bins:
            x_kept, y_kept = np.ones_like(x_kept), np.ones_like(y_kept)
        kept = x_kept & y_kept
        n_kept = np.count_nonzero(kept, axis=1)
        scores, chosen = np.full(len(kept), np.nan), np.flatnonzero(accepted & (n_kept >= 3))
        if not chosen.size:
            return scores
        starts, kept, n_kept = self._starts[chosen], kept[chosen], n_kept[chosen]
        windows = self._stretch.windows(self._n_bins)

        def x_rows(_: Bins, rows: Bins) -> Matrix:
            return x[rows]

        def y_rows(which: Bins, rows: Bins) -> Matrix:
            return enlarged(windows[starts[which], y_bins[rows]])

        data_range: float | Vector | None = settings.data_range
        if data_range is None:
            data_range = np.zeros(len(starts))
            for sign, y_extremes in zip((1, -1), self._row_extremes, strict=True):
                y_maxima = enlarged(
                    y_extremes if len(chosen) == len(scores) else y_extremes[chosen]
                )
                x_maxima = (sign * x).max(axis=1)[None]
                highest = _highest_kept(x_rows, sign, x_maxima, kept, -np.inf)
                data_range += _highest_kept(y_rows, sign, y_maxima, kept, highest)
        whole = self._whole_sums(x, x_kept, y_bins, starts, kept)
        sums = _without_edges(whole, x_rows, y_rows, kept, n_kept % 2 == 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            width = n_kept - 1 + n_kept % 2
            squares = ssim_from_sums(sums[0], sums[1], sums[2], sums[3], width**2, data_range)
        scores[chosen] = (squares[0] + squares[1] + 2 * squares[2]) / 4
        return scores

    def _whole_sums(
        self,
        x: Matrix,
        x_kept: NDArray[np.bool_],
        y_bins: Bins,
        starts: Bins,
        kept: NDArray[np.bool_],
    ) -> Matrix:
        """Each window's sums of x', y', x'^2 + y'^2 and x'y' over all its kept bins."""
        sum_x, sum_xx = np.full(len(kept), x.sum()), np.full(len(kept), np.vdot(x, x))
        gappy = np.flatnonzero((kept != x_kept).any(axis=1))
        marks = kept[gappy].astype(np.float64)
        sum_x[gappy], sum_xx[gappy] = (np.vecdot(marks @ v, marks) for v in (x, x * x))

        # A query bin that is repeated faces several bins of x, which can be added up beforehand.
        if len(x) > self._n_bins:
            repeats = y_bins.searchsorted(np.arange(self._n_bins))
            x = np.add.reduceat(np.add.reduceat(x, repeats, axis=0), repeats, axis=1)
        uses = np.bincount(y_bins, x_kept).astype(np.float64)
        weights, (y, yy) = _by_diagonal(np.outer(uses, uses)), self._stretch.bands
        sum_y, sum_yy = _correlate(weights, y, starts), _correlate(weights, yy, starts)
        return np.array([sum_x, sum_y, sum_xx + sum_yy, _correlate(_by_diagonal(x), y, starts)])


def _by_diagonal(template: Matrix) -> Matrix:
    """band[i, d] = template[i, i + d], doubled off the diagonal to stand for both triangles."""
    side = len(template)
    padded = np.zeros((side, 2 * side))
    padded[:, :side] = template
    down, across = padded.strides
    band = 2 * as_strided(padded, (side, side), (down + across, across))
    band[:, 0] /= 2
    return band


def _correlate(template_band: Matrix, band: Matrix, starts: Bins) -> Vector:
    """For each start s, the sum over i and d of template_band[i, d] * band[s + i, d]."""
    side, first = len(template_band), starts.min()
    products = template_band @ band[first : starts.max() + side, :side].T
    down, across = products.strides
    shape = (side, products.shape[1] - side + 1)
    return as_strided(products, shape, (down + across, across)).sum(axis=0)[starts - first]


def _highest_kept(
    rows_of: Rows, sign: int, row_maxima: Matrix, kept: NDArray[np.bool_], floor: Vector | float
) -> Vector:
    """Each window's highest value of sign * matrix between kept bins, or `floor` if that is more.

    That is the overall maximum, unless it lies in a dropped row (and so, by symmetry, a dropped
    column). Then row maxima are only upper bounds, and the best are made exact until one holds.
    """
    top = row_maxima[np.arange(len(row_maxima)), row_maxima.argmax(axis=1)]
    highest = np.full(len(kept), top)
    is_dropped = ((row_maxima == top[:, None]) & ~kept).any(axis=1)
    unsettled = np.flatnonzero(is_dropped & (highest > floor))
    bounds = np.where(kept[unsettled], row_maxima[unsettled % len(row_maxima)], -np.inf)
    while unsettled.size:
        best = bounds.argmax(axis=1)
        exact = np.where(kept[unsettled], sign * rows_of(unsettled, best), -np.inf).max(axis=1)
        highest[unsettled] = bounds[np.arange(len(best)), best] = exact
        beaten = bounds.max(axis=1) > exact
        unsettled, bounds = unsettled[beaten], bounds[beaten]
    return np.maximum(highest, floor)


def _without_edges(
    whole: Matrix, x_rows: Rows, y_rows: Rows, kept: NDArray[np.bool_], even: NDArray[np.bool_]
) -> Matrix:
    """The sums of each window's squares, as (quantity, square, window).

    An odd window is one square. An even one has four, which leave out the first row and column,
    the last of each, or (twice, by symmetry) one of each.
    """
    sums, which = whole[:, None].repeat(3, axis=1), np.flatnonzero(even)
    kept, each = kept[which], np.arange(len(which))
    edges = [kept.argmax(axis=1), kept.shape[1] - 1 - kept[:, ::-1].argmax(axis=1)]
    marks = kept.astype(np.float64)
    rows = [(x_rows(which, edge) * marks, y_rows(which, edge) * marks) for edge in edges]
    dot = np.vecdot
    lines = [
        np.array([dot(x, marks), dot(y, marks), dot(x, x) + dot(y, y), dot(x, y)]) for x, y in rows
    ]
    for square, (row, column) in enumerate([(0, 0), (1, 1), (0, 1)]):
        x, y = (values[each, edges[column]] for values in rows[row])
        crossing = np.array([x, y, x * x + y * y, x * y])
        sums[:, square, which] += crossing - lines[row] - lines[column]
    return sums
