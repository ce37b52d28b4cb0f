"""What a contact map is: its geometry, its packed form and its missing pixels.

A map is a symmetric n x n array of natural-log observed/expected contact, NaN where missing.
Packed, it is the values of `numpy.triu_indices(n, first_diagonal)`.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contactbench.errors import InputError

Map = NDArray[np.floating[Any]]
Packed = NDArray[np.floating[Any]]
Track = NDArray[np.float64]
Float = TypeVar("Float", bound=np.floating[Any])

MAX_BINS = 4096
MAX_PAIRS = 5_000_000

# Float32 rounding can leave a predicted map this far from its own transpose.
_SYMMETRY_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Geometry:
    """How a model's map lies in its window of DNA."""

    window_bp: int
    bin_bp: int
    crop_bins: int = 0
    first_diagonal: int = 0

    def __post_init__(self) -> None:
        if self.bin_bp < 1 or self.window_bp % self.bin_bp:
            raise InputError(
                f"a window of {self.window_bp} bp is not a whole number of {self.bin_bp} bp bins; "
                "correct window_bp or bin_bp."
            )
        if self.crop_bins < 0 or not 0 <= self.first_diagonal < self.n_bins <= MAX_BINS:
            raise InputError(
                f"{self} gives a map of {self.n_bins} bins; it must have more than "
                f"first_diagonal and at most {MAX_BINS}."
            )

    @property
    def window_bins(self) -> int:
        """The bins in the whole window, before any are cropped."""
        return self.window_bp // self.bin_bp

    @property
    def n_bins(self) -> int:
        """The bins on a side of the map."""
        return self.window_bins - 2 * self.crop_bins

    @property
    def crop_bp(self) -> int:
        """The bp that are cropped from each end of the window."""
        return self.crop_bins * self.bin_bp


@dataclass(frozen=True, eq=False)
class Chromosome:
    """One sample's reads on a whole chromosome of n bins, the first of which is at `start_bp`.

    `counts` is the n x n upper triangle, as a scipy.sparse CSR array. A balanced contact is a
    count times its two bins' `weights`, which are NaN on missing bins.
    """

    counts: Any
    weights: Track
    bin_bp: int
    start_bp: int = 0


def packed_size(n_bins: Any, first_diagonal: int = 0) -> Any:
    """How many values a packed map holds; `n_bins` may be an array."""
    side = n_bins - first_diagonal
    return side * (side + 1) // 2


@lru_cache(maxsize=8)
def _upper_triangle(n_bins: int, first_diagonal: int) -> NDArray[np.bool_]:
    return ~np.tri(n_bins, k=first_diagonal - 1, dtype=bool)


def pack(contacts: NDArray[Float], first_diagonal: int = 0) -> NDArray[Float]:
    """An n x n map's upper triangle from `first_diagonal` outwards, row by row."""
    return contacts[_upper_triangle(len(contacts), first_diagonal)]


def unpack(packed: NDArray[Float], n_bins: int, first_diagonal: int = 0) -> NDArray[Float]:
    """The symmetric map, NaN on the diagonals that were left out."""
    upper = _upper_triangle(n_bins, first_diagonal)
    contacts = np.full((n_bins, n_bins), np.nan, packed.dtype)
    contacts[upper] = packed
    contacts.T[upper] = packed
    return contacts


def mask_jointly(reference: Map, perturbed: Map) -> tuple[Map, Map]:
    """Float64 copies in which a pixel missing from either map is missing from both."""
    missing = np.isnan(reference) | np.isnan(perturbed)
    reference, perturbed = reference.astype(np.float64), perturbed.astype(np.float64)
    reference[missing] = perturbed[missing] = np.nan
    return reference, perturbed


def as_map(values: ArrayLike, name: str) -> Map:
    """Check that a user's array is a square, symmetric map, and return it as floats."""
    contacts = np.asarray(values)
    if contacts.dtype.kind not in "fiu":
        raise InputError(f"{name} holds {contacts.dtype} values; a map holds real numbers.")
    if contacts.ndim != 2 or contacts.shape[0] != contacts.shape[1] or not contacts.size:
        raise InputError(f"{name} has shape {contacts.shape}; a map is a square array.")
    if len(contacts) > MAX_BINS:
        raise InputError(
            f"{name} has {len(contacts)} bins and the limit is {MAX_BINS}; "
            "use coarser bins or smaller windows."
        )
    if contacts.dtype not in (np.float32, np.float64):
        contacts = contacts.astype(np.float64)
    if np.isinf(contacts).any():
        raise InputError(f"{name} holds infinite values (the log of 0?); set them to NaN.")
    missing = np.isnan(contacts)
    if (missing != missing.T).any() or (abs(contacts - contacts.T) > _SYMMETRY_TOLERANCE).any():
        raise InputError(f"{name} is not symmetric; copy its upper triangle onto the lower one.")
    return contacts
