"""Stored pairs, straight from their packed form to what scorers receive."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from contactbench.maps import Map, Packed
from contactbench.scoring.kernels.compiled import kernel
from contactbench.scoring.sharing import freeze

_TILE = 16


def frozen_pairs(
    read: Callable[[int], Packed], pairs: Iterable[tuple[int, int, int]], first_diagonal: int
) -> Iterator[tuple[Map, Map]]:
    """The jointly masked maps of each (reference, perturbed, n_bins), as `read` names them.

    Consecutive pairs with the same reference and the same missing pixels get the very same
    array, so nothing that was derived from it is computed again.
    """
    held, held_missing = None, np.zeros(0, bool)
    for reference_id, perturbed_id, n_bins in pairs:
        if reference_id != held:
            packed = read(reference_id)
        perturbed = read(perturbed_id)
        missing = np.isnan(packed) | np.isnan(perturbed)
        if reference_id != held or not np.array_equal(missing, held_missing):
            reference = _unpacked(packed, missing, n_bins, first_diagonal)
        held, held_missing = reference_id, missing
        yield reference, _unpacked(perturbed, missing, n_bins, first_diagonal)


def _unpacked(packed: Packed, missing: NDArray[np.bool_], n_bins: int, first_diagonal: int) -> Map:
    contacts = np.empty((n_bins, n_bins))
    _unpack(
        np.where(missing, np.nan, packed) if missing.any() else packed, first_diagonal, contacts
    )
    return freeze(contacts)


@kernel
def _unpack(packed: Packed, first_diagonal: int, contacts: Map) -> None:
    """`maps.unpack` into float64. The mirror image is made in strips that stay in the cache."""
    n, start = len(contacts), 0
    for top in range(0, n, _TILE):
        bottom = min(top + _TILE, n)
        for i in range(top, bottom):
            for j in range(i, min(i + first_diagonal, n)):
                contacts[i, j] = np.nan
            row, values = contacts[i, i + first_diagonal :], packed[start:]
            for k in range(len(row)):
                row[k] = values[k]
            start += len(row)
        strip, mirror = contacts[top:bottom, top:], contacts[top:, top:bottom]
        for j in range(n - top):
            for i in range(min(j, bottom - top)):
                mirror[j, i] = strip[i, j]
