"""CHESS's ssim of many references against a pool of maps, mostly as matrix products.

At the default width, ssim needs only the sums of dx, dy, dx^2 + dy^2 and dx dy (dx = O/E - 1) over
one square, or four if the side is even. Each square is the whole matrix less one edge row and one
edge column, so a sum over it follows from six *parts*: the sum over the matrix, over its first and
its last row, and the three corner pixels. Between maps with the same gaps, only the parts of dx dy
depend on both maps, and those are matrix products. Other pairs take one joint pass.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from contactbench.maps import Packed, packed_size
from contactbench.scoring.chess.alignment import DEFAULTS, MIN_BINS
from contactbench.scoring.chess.similarity import ssim_from_sums
from contactbench.scoring.kernels.compiled import kernel, summing_kernel

Array = NDArray[np.float64]
Flags = NDArray[np.bool_]

_REFERENCE_BYTES, _POOL_BYTES = 202_000_000, 52_000_000  # held at once: 500 and 128 Akita maps
_PRODUCT_LENGTH = 8192  # longer products are added up in float64
_ROUNDINGS = 16  # a generous bound on a product's relative error, in units of the last place
_MOMENTS = _X, _Y, _XX, _YY, _XY = range(5)

# The four squares of an even matrix from its parts; the two off the diagonal are equal.
#                        whole, first row, last row, first-first, last-last, first-last
_EVEN_SQUARES = np.array([[1, -2, 0, 1, 0, 0], [1, 0, -2, 0, 1, 0], [1, -1, -1, 0, 0, 1.0]]).T
_EVEN_SHARES = np.array([0.25, 0.25, 0.5])


@dataclass(frozen=True)
class PackedMaps:
    """Maps of one size, named by what `read` takes to return them."""

    read: Callable[[int], Packed]
    n_bins: int
    first_diagonal: int


def references_per_block(n_bins: int) -> int:
    """How many references to place at once, for memory to stay fixed."""
    return _most_maps(_REFERENCE_BYTES, n_bins, np.float32)


def _most_maps(budget_bytes: int, n_bins: int, dtype: DTypeLike) -> int:
    return int(np.clip(budget_bytes // (packed_size(n_bins) * np.dtype(dtype).itemsize), 1, 500))


def background_ssims(
    maps: PackedMaps, references: ArrayLike, pool: ArrayLike, dtype: DTypeLike = np.float64
) -> tuple[Array, float]:
    """ssim of each reference (row) with each pool map (column), and a bound on its rounding error.

    It is NaN where CHESS rejects the pair. The pool is streamed past each block of references.
    """
    references, pool = np.asarray(references), np.asarray(pool)
    ssims = np.full((len(references), len(pool)), np.nan)
    if maps.n_bins < MIN_BINS or not ssims.size:
        return ssims, 0.0
    at_once = _most_maps(_REFERENCE_BYTES, maps.n_bins, dtype)
    x = _Windows(maps, min(len(references), at_once), dtype)
    y = _Windows(maps, min(len(pool), _most_maps(_POOL_BYTES, maps.n_bins, dtype), 128), dtype)
    for i in range(0, len(references), x.most):
        x.load(references[i : i + x.most])
        for j in range(0, len(pool), y.most):
            y.load(pool[j : j + y.most])
            ssims[i : i + x.most, j : j + y.most] = _ssims(x, y)
    return ssims, float(_ROUNDINGS * np.finfo(x.excess.dtype).eps * max(x.cancelling, y.cancelling))


class _Windows:
    """A block of packed maps as O/E - 1, which is 0 at missing pixels and in unmappable bins."""

    def __init__(self, maps: PackedMaps, most: int, dtype: DTypeLike) -> None:
        self.read, self.n_bins, self.first_diagonal = maps.read, maps.n_bins, maps.first_diagonal
        self.most = most
        self.cancelling = 1.0  # the worst ratio so far of a map's mean square to its variance
        self._excess = np.empty((most, packed_size(self.n_bins, self.first_diagonal)), dtype)
        self._present = np.empty(self._excess.shape, bool)

    def load(self, names: NDArray[np.int64]) -> None:
        count, n = len(names), self.n_bins
        self.excess, self.present = self._excess[:count], self._present[:count]
        self.absent, self.unmappable = np.ones((count, n), bool), np.ones((count, n), bool)
        self.parts, self.extents = np.zeros((count, len(_MOMENTS), 6)), np.zeros((count, 2))
        self.edges = np.zeros((2, count, n))
        self.diagonals = np.zeros((count, n if self.first_diagonal == 0 else 0))
        gaps = []
        for k, name in enumerate(names.tolist()):
            excess, present, unmappable = self.excess[k], self.present[k], self.unmappable[k]
            with np.errstate(over="ignore"):
                ratios = np.exp(self.read(name), dtype=np.float64)
            _prepare(ratios, self.first_diagonal, excess, present, self.absent[k], unmappable)
            gaps.append(hash((present.all() or present.tobytes(), unmappable.tobytes())))
            if not unmappable.all():
                self._summarise(k)
        self.gaps = np.array(gaps)

    def _summarise(self, k: int) -> None:
        excess, present, kept = self.excess[k], self.present[k], ~self.unmappable[k]
        both = (excess, present, excess, present)
        _joint_parts(*both, kept, self.first_diagonal, self.parts[k], self.extents[k])
        total, squares = self.parts[k, [_X, _XX], 0]
        spread = max(squares - (total / kept.sum()) ** 2, np.spacing(squares))
        self.cancelling = max(self.cancelling, squares / spread)
        for edge, end in zip(self.edges[:, k], np.flatnonzero(kept)[[0, -1]], strict=True):
            _read_row(excess, end, self.first_diagonal, edge)
        if self.first_diagonal == 0:
            bins = np.arange(self.n_bins)
            self.diagonals[k] = excess[len(excess) - packed_size(self.n_bins - bins)]


def _ssims(x: _Windows, y: _Windows) -> Array:
    parts = np.empty((len(x.excess), len(y.excess), len(_MOMENTS), 6))
    own_x, own_y = x.parts[:, None], y.parts[None]
    parts[:, :, _X], parts[:, :, _XX] = own_x[:, :, _X], own_x[:, :, _XX]
    parts[:, :, _Y], parts[:, :, _YY] = own_y[:, :, _X], own_y[:, :, _XX]
    same_gaps = x.gaps[:, None] == y.gaps
    if same_gaps.any():
        parts[:, :, _XY, 0] = -x.diagonals @ y.diagonals.T
        for start in range(0, x.excess.shape[1], _PRODUCT_LENGTH):
            stretch = slice(start, start + _PRODUCT_LENGTH)
            parts[:, :, _XY, 0] += 2 * (x.excess[:, stretch] @ y.excess[:, stretch].T)
        parts[:, :, _XY, 1:3] = np.moveaxis(x.edges @ y.edges.transpose(0, 2, 1), 0, -1)
        parts[:, :, _XY, 3:] = own_x[:, :, _X, 3:] * own_y[:, :, _X, 3:]
    low = np.minimum(x.extents[:, None, 0], y.extents[:, 0])
    extents = np.stack([low, np.maximum(x.extents[:, None, 1], y.extents[:, 1])], axis=-1)

    def n_either(a: Flags, b: Flags) -> Array:
        return x.n_bins - (~a).astype(np.float64) @ (~b).T

    # A bin that is missing from one map is missing from both.
    n_lost = np.maximum(n_either(x.unmappable, y.absent), n_either(x.absent, y.unmappable))
    scored = n_lost / x.n_bins <= DEFAULTS.mappability_cutoff
    for i, j in np.argwhere(scored & ~same_gaps).tolist():
        both = (x.excess[i], x.present[i], y.excess[j], y.present[j])
        kept = ~(x.unmappable[i] | y.unmappable[j])
        _joint_parts(*both, kept, x.first_diagonal, parts[i, j], extents[i, j])

    ssims = np.full(scored.shape, np.nan)
    n_kept = x.n_bins - n_either(x.unmappable, y.unmappable)
    ssims[scored] = _from_parts(parts[scored], n_kept[scored], np.ptp(extents[scored], axis=1))
    return ssims


def _from_parts(parts: Array, n_kept: Array, data_range: Array) -> Array:
    even = n_kept % 2 == 0
    sums = np.where(even[:, None, None], parts @ _EVEN_SQUARES, parts[..., :1]).transpose(1, 0, 2)
    n_pixels = (n_kept - even)[:, None] ** 2
    with np.errstate(invalid="ignore", divide="ignore"):
        squares = ssim_from_sums(
            sums[_X], sums[_Y], sums[_XX] + sums[_YY], sums[_XY], n_pixels, data_range[:, None]
        )
    return np.where(data_range > 0, squares @ _EVEN_SHARES, np.nan)


@kernel
def _prepare(
    ratios: Array,
    first_diagonal: int,
    excess: Packed,
    present: Flags,
    absent: Flags,
    unmappable: Flags,
) -> None:
    """Turn O/E into O/E - 1, and find the bins that are all missing, or all missing or 1."""
    n, start = len(absent), 0
    for i in range(n - first_diagonal):
        stop = start + n - i - first_diagonal
        row, row_excess, row_present = ratios[start:stop], excess[start:stop], present[start:stop]
        column_absent, column_unmappable = absent[n - len(row) :], unmappable[n - len(row) :]
        n_present = n_informative = 0
        for k in range(len(row)):
            here = row[k] == row[k]
            value = row[k] - 1 if here else 0.0
            row_excess[k], row_present[k] = value, here
            column_absent[k] &= not here
            column_unmappable[k] &= value == 0
            n_present, n_informative = n_present + here, n_informative + (value != 0)
        absent[i] &= n_present == 0
        unmappable[i] &= n_informative == 0
        start = stop


@kernel
def _position(i: int, j: int, n: int, first_diagonal: int) -> int:
    """Where a pixel is in the packed map, or -1."""
    i, j = min(i, j), max(i, j)
    if j - i < first_diagonal:
        return -1
    return i * (n - first_diagonal) - i * (i - 1) // 2 + j - i - first_diagonal


@kernel
def _read_row(packed: Array, i: int, first_diagonal: int, row: Array) -> None:
    for j in range(len(row)):
        position = _position(i, j, len(row), first_diagonal)
        row[j] = packed[position] if position >= 0 else 0.0


@summing_kernel
def _joint_parts(
    x: Array,
    x_present: Flags,
    y: Array,
    y_present: Flags,
    kept: Flags,
    first_diagonal: int,
    parts: Array,
    extent: Array,
) -> None:
    """The parts of every moment, and the lowest and highest value, over what both maps have."""
    n, start = len(kept), 0
    first, last, n_kept = n, 0, 0
    sum_x = sum_y = sum_xx = sum_yy = sum_xy = n_used = 0.0
    lows, highs = np.full(n, np.inf), np.full(n, -np.inf)  # a single running minimum is slower
    for i in range(n):
        stop = start + max(n - i - first_diagonal, 0)
        if kept[i]:
            first, last, n_kept = min(first, i), i, n_kept + 1
            row_x, row_y, columns = x[start:stop], y[start:stop], kept[i + first_diagonal :]
            in_x, in_y = x_present[start:stop], y_present[start:stop]
            for k in range(len(row_x)):
                used = in_x[k] & in_y[k] & columns[k]
                weight = (2.0 if k + first_diagonal else 1.0) * used
                a, b = np.float64(row_x[k]), np.float64(row_y[k])
                sum_x, sum_y, n_used = sum_x + weight * a, sum_y + weight * b, n_used + weight
                sum_xx, sum_yy = sum_xx + weight * a * a, sum_yy + weight * b * b
                sum_xy += weight * a * b
                lows[k] = min(lows[k], min(a, b) if used else np.inf)
                highs[k] = max(highs[k], max(a, b) if used else -np.inf)
        start = stop
    low, high = np.inf, -np.inf
    for k in range(n):
        low, high = min(low, lows[k]), max(high, highs[k])
    has_fill = n_used < n_kept * n_kept
    extent[0], extent[1] = (min(low, 0.0), max(high, 0.0)) if has_fill else (low, high)

    for moment, whole in enumerate((sum_x, sum_y, sum_xx, sum_yy, sum_xy)):
        for part in range(6):
            parts[moment, part] = 0.0 if part else whole
    for edge, i in enumerate((first, last)):
        for j in range(first, last + 1):
            at = _position(i, j, n, first_diagonal)
            if at >= 0 and kept[j] and x_present[at] and y_present[at]:
                a, b = np.float64(x[at]), np.float64(y[at])
                for moment, value in enumerate((a, b, a * a, b * b, a * b)):
                    parts[moment, 1 + edge] += value
                    if j == i:
                        parts[moment, 3 + edge] = value
                    elif j == last:
                        parts[moment, 5] = value
