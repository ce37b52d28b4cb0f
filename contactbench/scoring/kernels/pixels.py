"""The forms of a map that several scores start from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.maps import MAX_BINS, Map, Track, packed_size
from contactbench.scoring.kernels.compiled import kernel
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.sharing import shared


class Diagonals(NamedTuple):
    """The non-missing pixels of the upper triangle: diagonal d is values[starts[d]:starts[d+1]].

    Each stands for two pixels of the map, except those of the main diagonal, which come first.
    """

    values: Track
    starts: NDArray[np.int64]

    @property
    def n_single(self) -> int:
        """How many of the values are on the main diagonal."""
        return int(self.starts[1])


@shared
def diagonals(contacts: Map) -> Diagonals:
    """A map's present pixels, diagonal by diagonal."""
    values, starts = np.empty(packed_size(len(contacts))), np.zeros(len(contacts) + 1, np.int64)
    _gather_diagonals(contacts, values, starts)
    return Diagonals(values[: starts[-1]], starts)


@kernel
def _gather_diagonals(contacts: Map, values: Track, starts: NDArray[np.int64]) -> None:
    count = 0
    for d in range(len(contacts)):
        upper = contacts[:, d:]
        for i in range(len(contacts) - d):
            values[np.uint64(count)] = upper[i, i]
            count += not np.isnan(upper[i, i])
        starts[d + 1] = count


@shared
def zero_filled(contacts: Map) -> Map:
    """The map with 0 where it is missing."""
    filled = np.empty(contacts.shape)
    _fill(contacts.ravel(), 0.0, contacts.ravel(), filled.ravel())
    return filled


@shared
def enrichment(contacts: Map) -> Map:
    """Observed/expected, 0 where missing."""
    with np.errstate(over="ignore"):
        ratios = np.exp(contacts)
    _zero_missing(ratios.ravel())
    return ratios


@kernel
def _zero_missing(values: Track) -> None:
    for k in range(len(values)):
        values[k] = 0.0 if np.isnan(values[k]) else values[k]


@shared
def chess_window(contacts: Map) -> Map:
    """Observed/expected, 1 where missing."""
    filled = np.empty(contacts.shape)
    _fill(enrichment(contacts).ravel(), 1.0, contacts.ravel(), filled.ravel())
    return filled


@kernel
def _fill(values: Map, fill: float, contacts: Map, filled: Map) -> None:
    """Copy `values` to `filled`, with `fill` wherever `contacts` is missing."""
    for k in range(len(values)):
        filled[k] = fill if np.isnan(contacts[k]) else values[k]


def resized(contacts: Map, n_bins: int | None) -> Map:
    """The map at another size, as `skimage.transform.resize` gives it without anti-aliasing.

    That is bilinear interpolation between bin centres, mirrored at the edges. A pixel is missing
    if any of its four sources is, even one of weight 0.
    """
    if n_bins is None:
        return contacts
    n_bins, last = require_bins("resize_bins", n_bins, most=MAX_BINS), len(contacts) - 1
    if n_bins == len(contacts):
        return contacts
    centres = np.abs((np.arange(n_bins) + 0.5) * (len(contacts) / n_bins) - 0.5)
    before = centres.astype(np.uint64)
    after = np.where(before < last, before + 1, max(last - 1, 0))
    result = np.empty((n_bins, n_bins))
    _interpolate(contacts, before, after, centres - before, result)
    return result


@kernel
def _interpolate(
    contacts: Map, before: NDArray[np.uint64], after: NDArray[np.uint64], share: Track, result: Map
) -> None:
    """Fill `result`, whose bin k lies `share[k]` of the way from bin `before[k]` to `after[k]`."""
    row = np.empty(len(contacts))
    for i in range(len(result)):
        above, below = contacts[before[i]], contacts[after[i]]
        for j in range(len(row)):
            row[j] = above[j] + share[i] * (below[j] - above[j])
        for j in range(len(result)):
            result[i, j] = row[before[j]] + share[j] * (row[after[j]] - row[before[j]])
