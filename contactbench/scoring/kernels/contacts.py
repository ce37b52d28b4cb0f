"""One sample's contacts, read a piece at a time so that a chromosome need never be dense."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse

from contactbench.errors import InputError
from contactbench.maps import Map, Track
from contactbench.scoring.contract import Undefined
from contactbench.scoring.kernels.compiled import kernel

# A full symmetric n x n array, or the upper triangle of one as a sparse matrix.
Matrix: TypeAlias = NDArray[Any] | sparse.csr_array | sparse.csr_matrix
# Both samples' balancing weights, one for each bin and NaN where a bin has none.
Weights: TypeAlias = tuple[Track, Track]
Bins: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Piece = TypeVar("Piece", bound=tuple[Any, ...])

_MOST_KEPT_BYTES = 200 << 20


class Contacts:
    """A symmetric matrix X of counts, each multiplied by its two bins' weights if there are any.

    NaN, and the pixels of a bin without a weight, read as `missing`, which is 0 or NaN.
    Every piece is a new float64 array, with 0 at places beyond the ends of the map.
    """

    def __init__(self, matrix: Matrix, weights: Track | None = None, missing: float = 0.0):
        shape = np.shape(matrix)
        if len(shape) != 2 or shape[0] != shape[1]:
            raise InputError(f"contacts have shape {shape}, but must be a square array.")
        self.n_bins: int = shape[0]
        self.is_sparse: bool = sparse.issparse(matrix)
        self._matrix: Any = _upper_triangle(matrix) if self.is_sparse else _checked(matrix, missing)
        self._weights = None if weights is None else _checked(weights, missing)
        if self._weights is not None and self._weights.shape != (self.n_bins,):
            raise InputError(
                f"there are {self._weights.size} weights for {self.n_bins} bins; "
                "give one for each bin."
            )

    def strips(self, height_bins: int = 64) -> Iterator[range]:
        """Yield ranges of up to `height_bins` rows, which together cover the matrix."""
        for start in range(0, self.n_bins, height_bins):
            yield range(start, min(start + height_bins, self.n_bins))

    def square(self, bins: Bins) -> Map:
        """The dense (bins, bins) contacts among some bins, which are given in ascending order."""
        values = np.zeros((len(bins), len(bins)))
        self._read(bins, bins, values, 0, 0)
        return values

    def block(self, rows: range, columns: range) -> Map:
        """The dense rectangle X[rows, columns]; the ranges may reach beyond the map's ends."""
        values = np.zeros((len(rows), len(columns)))
        i, j = (np.arange(max(r.start, 0), min(r.stop, self.n_bins)) for r in (rows, columns))
        self._read(i, j, values, max(-rows.start, 0), max(-columns.start, 0))
        return values

    def band(self, rows: range, diagonals: range) -> Map:
        """X[i, i + d], with a row for each i of `rows` and a column for each d of `diagonals`."""
        columns = range(rows.start + diagonals.start, rows.stop + diagonals.stop)
        windows = sliding_window_view(self.block(rows, columns).ravel(), len(diagonals))
        return windows[:: len(columns) + 1][: len(rows)].copy()

    def diagonals_in_use(self, rows: range) -> range:
        """The diagonals, from the main one outwards, beyond which these rows hold only zeros."""
        if not self.is_sparse:
            return range(self.n_bins - rows.start)
        starts = self._matrix.indptr[rows.start : rows.stop + 1]
        used = np.flatnonzero(np.diff(starts))
        farthest = self._matrix.indices[starts[used + 1] - 1] - (rows.start + used)
        return range(farthest.max(initial=0) + 1)

    def main_diagonal(self) -> Track:
        """Each bin's weighted contacts with itself, of shape (bins,)."""
        weights = 1.0 if self._weights is None else self._weights
        return self._matrix.diagonal() * weights**2

    def times(self, vector: Track) -> Track:
        """The product X vector."""
        weights, matrix = 1.0 if self._weights is None else self._weights, self._matrix
        if not self.is_sparse:
            return weights * (matrix @ (weights * vector))
        product = np.zeros(self.n_bins)
        _add_product(matrix.indptr, matrix.indices, matrix.data, weights * vector, product)
        return weights * product

    def row_sums(self) -> Track:
        """Each bin's total of weighted contacts, of shape (bins,)."""
        return self.times(np.ones(self.n_bins))

    def _read(self, rows: Bins, columns: Bins, values: Map, top: int, left: int) -> None:
        """Write X[rows, columns] into an array of zeros, from values[top, left] on."""
        if not len(rows) or not len(columns):
            return
        matrix, target = self._matrix, values[top : top + len(rows), left : left + len(columns)]
        if self.is_sparse:
            pixels = matrix.indptr, matrix.indices, matrix.data
            flat, width = values.ravel()[top * values.shape[1] + left :], values.shape[1]
            _scatter(*pixels, rows, columns, flat, width, 1)
            _scatter(*pixels, columns, rows, flat, 1, width)
        elif _is_unbroken(rows) and _is_unbroken(columns):
            target[:] = matrix[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        else:
            for place, row in enumerate(rows):
                target[place] = matrix[row][columns]
        if self._weights is not None:
            target *= np.outer(self._weights[rows], self._weights[columns])


def read_pair(
    reference: Matrix, perturbed: Matrix, weights: Weights | None = None, missing: float = 0.0
) -> tuple[Contacts, Contacts]:
    """Wrap both samples' matrices as `Contacts`, and check that they cover the same bins."""
    reference_weights, perturbed_weights = (None, None) if weights is None else weights
    first = Contacts(reference, reference_weights, missing)
    second = Contacts(perturbed, perturbed_weights, missing)
    if first.n_bins != second.n_bins:
        raise InputError(
            f"the reference has {first.n_bins} bins and the perturbed sample {second.n_bins}; "
            "a pair must cover the same bins."
        )
    if not first.n_bins:
        raise Undefined("the maps have no bins")
    return first, second


def bins_with_contacts_in_both(pair: tuple[Contacts, Contacts]) -> Bins:
    """The ascending numbers of the bins that have some contact in each of the two samples."""
    return np.flatnonzero((pair[0].row_sums() > 0) & (pair[1].row_sums() > 0))


class Pieces(Generic[Piece]):
    """Tuples of arrays to loop over more than once: kept if they are small, else made again."""

    def __init__(self, make: Callable[[], Iterator[Piece]]):
        self._make = make
        self._kept: list[Piece] | None = None

    def __iter__(self) -> Iterator[Piece]:
        if self._kept is not None:
            yield from self._kept
            return
        kept, n_bytes = [], 0
        for piece in self._make():
            n_bytes += sum(part.nbytes for part in piece)
            kept.append(piece)
            if n_bytes > _MOST_KEPT_BYTES:
                kept.clear()
            yield piece
        if n_bytes <= _MOST_KEPT_BYTES:
            self._kept = kept


def _checked(values: Any, missing: float) -> NDArray[np.float64]:
    """The values as float64 with `missing` for NaN; `Undefined` if any is negative or infinite."""
    values = np.asarray(values, np.float64)
    if np.fmin.reduce(values, None, initial=0) < 0 or np.isinf(values).any():
        raise Undefined("some contacts or weights are negative or infinite")
    if not np.isnan(missing) and np.isnan(values).any():
        return np.where(np.isnan(values), missing, values)
    return values


def _upper_triangle(matrix: Any) -> sparse.csr_array:
    """A sparse matrix's upper triangle, with whole or float64 values and sorted columns.

    What is already so is not copied.
    """
    matrix = sparse.csr_array(matrix)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    rows = np.flatnonzero(np.diff(matrix.indptr))
    if (matrix.indices[matrix.indptr[rows]] < rows).any():
        matrix = sparse.triu(matrix, format="csr")
    if matrix.dtype.kind in "iu" and matrix.data.min(initial=0) >= 0:
        return matrix
    values = _checked(matrix.data, 0.0)
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _is_unbroken(bins: Bins) -> bool:
    return bool(bins[-1] - bins[0] == len(bins) - 1)


@kernel
def _scatter(
    starts: Bins,
    pixel_columns: Bins,
    counts: Track,
    rows: Bins,
    columns: Bins,
    flat: Map,
    row_step: int,
    column_step: int,
) -> None:
    """flat[r row_step + c column_step] = U[rows[r], columns[c]], for U's stored pixels."""
    for r in range(len(rows)):
        k, stop = starts[rows[r]], starts[rows[r] + 1]
        high = stop
        while k < high:  # bisect to the first pixel that is wanted
            middle = k + (high - k) // 2
            if pixel_columns[middle] < columns[0]:
                k = middle + 1
            else:
                high = middle
        c = 0
        while k < stop and pixel_columns[k] <= columns[-1]:
            while columns[c] < pixel_columns[k]:
                c += 1
            if columns[c] == pixel_columns[k]:
                flat[r * row_step + c * column_step] = counts[k]
            k += 1


@kernel
def _add_product(
    starts: Bins, pixel_columns: Bins, counts: Track, vector: Track, product: Track
) -> None:
    """product += X vector, where X is the upper triangle U mirrored: U + U' - diag(U)."""
    for i in range(len(vector)):
        columns, values = (
            pixel_columns[starts[i] : starts[i + 1]],
            counts[starts[i] : starts[i + 1]],
        )
        total, own = product[i], vector[i]
        for k in range(len(columns)):
            j = np.uint64(columns[k])
            total += values[k] * vector[j]
            product[j] += values[k] * own
        product[i] = total  # which also undoes the mirror image of the main diagonal
