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

# In predicted and measured maps, a window of ln(observed/expected) with no negative pixel has a
# mean of at most 0.5, while the mean of observed/expected itself is from 0.55 to 1.7. Windows
# that can lie inside one domain vary more, and tiny ones most, so they need clearer signs.
_DOMAIN_BINS = 64
_TINY_WINDOW_BINS = 20
_LARGEST_LOG_RATIO = 20
_FEWEST_DECAYING_DIAGONALS = 7
PLAIN_RATIOS = "observed/expected without the logarithm"

# A map drawn by hand, as blocks on a flat ground, has few values and few edges.
_MOST_DRAWN_LEVELS = 8
_MOST_STEPS_IN_A_DRAWN_ROW = 4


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
    """A user's array as a map, or an error that says why it is not one."""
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


def refuse_counts(contacts: Map, name: str) -> None:
    """Stop if a map is counts, balanced contacts or observed/expected without the logarithm."""
    if scale := wrong_scale(contacts):
        way_out = (
            "take its numpy.log, with NaN for the zeros"
            if scale == PLAIN_RATIOS
            else "give the .cool or .hic file to `contactbench compare`, or divide each "
            "diagonal by its expected contact and take the logarithm"
        )
        raise InputError(
            f"{name} looks like {scale} (values from {np.nanmin(contacts):g} to "
            f"{np.nanmax(contacts):g}), but a map is ln(observed/expected), which falls on both "
            f"sides of 0; {way_out}."
        )


def wrong_scale(contacts: Map) -> str:
    """What an array holds if it is evidently not ln(observed/expected), and otherwise "".

    Lying on one side of 0 is not enough: a small window inside a domain does, as does a flat map.
    """
    sample = contacts[::8, ::8]
    if (sample < 0).any() and (sample > 0).any():  # nearly every map, at a glance
        return ""
    low, high = np.fmin.reduce(contacts, axis=None), np.fmax.reduce(contacts, axis=None)
    if np.isnan(low) or low < 0 <= high:
        return ""
    if high > _LARGEST_LOG_RATIO:
        return "raw counts"
    present = ~np.isnan(contacts)
    if high >= 0 and np.signbit(contacts[present]).any():  # negative pixels, rounded to -0
        return ""
    levels, n_bins = np.unique(contacts[present]), int(present.any(axis=0).sum())
    if low >= 0 and (levels == np.rint(levels)).all():
        steps = np.count_nonzero(abs(np.diff(contacts)) > 0)
        is_blocks = len(levels) <= 2 and steps <= _MOST_STEPS_IN_A_DRAWN_ROW * len(contacts)
        return "" if is_blocks or (n_bins < _TINY_WINDOW_BINS and high < 5) else "raw counts"
    values, distances = _measured_pixels(contacts)
    if len(levels) <= _MOST_DRAWN_LEVELS or not len(values):
        return ""

    means = _means_by_distance(values, distances)
    if _decays_like_contacts(values, means, n_bins):
        return "balanced contacts, not divided by the expected"
    return PLAIN_RATIOS if _centres_on_one(values, means, n_bins) else ""


def _decays_like_contacts(values: Track, means: list[float], n_bins: int) -> bool:
    near, middle, far = means
    is_tiny = n_bins < _TINY_WINDOW_BINS
    if not near > middle >= far:
        return False
    if near - far > (3 if is_tiny else 1):
        return True
    # A domain that fills its window also fades towards the corner, but is neither faint nor sparse.
    could_be_domain = n_bins < _DOMAIN_BINS and near > 0.35 and np.mean(values == 0) < 0.2
    return far >= 0 and near > (4 if is_tiny else 2) * far and not could_be_domain


def _centres_on_one(values: Track, means: list[float], n_bins: int) -> bool:
    near, _, far = means
    if n_bins < _TINY_WINDOW_BINS:
        return np.allclose(means, 1, atol=0.05)
    if n_bins < _DOMAIN_BINS and far < min(0.5, near / 2):
        return False
    return bool(values.mean() > 0.52 and np.median(values) < 1.9)


def _measured_pixels(contacts: Map) -> tuple[Track, NDArray[np.intp]]:
    """The pixels above the diagonal and their distances, less bins and diagonals that are all 0."""
    has_contacts = np.count_nonzero(np.nan_to_num(contacts), axis=0) > 0
    measured = ~np.isnan(contacts) & has_contacts & has_contacts[:, None]
    rows, columns = np.triu(measured, 1).nonzero()
    values, distances = contacts[rows, columns].astype(np.float64), columns - rows
    kept = np.bincount(distances, values != 0)[distances] > 0
    return values[kept], distances[kept]


def _means_by_distance(values: Track, distances: NDArray[np.intp]) -> list[float]:
    """The means of the nearest fifth of the diagonals, those between, and the furthest half."""
    diagonals = np.unique(distances)
    if len(diagonals) < _FEWEST_DECAYING_DIAGONALS:
        return [np.nan] * 3
    bands = np.split(diagonals, [max(2, len(diagonals) // 5), len(diagonals) // 2])
    return [float(values[np.isin(distances, band)].mean()) for band in bands]
