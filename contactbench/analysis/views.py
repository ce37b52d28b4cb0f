"""A pair as figures need it: its maps, no finer than they are drawn, with tracks and calls."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contactbench.maps import Map

THUMBNAIL_BINS = 150
DETAILED_BINS = 512

TRACKS = ("track", "track by distance")
CALLS = ("boundaries", "loops")
CALL_CHANGES = ("shared", "lost", "gained")


@dataclass(frozen=True, eq=False)
class Detail:
    """What a method saw in a pair: the two maps' tracks, or their calls."""

    method: str
    label: str
    """What figures call the track or the calls."""
    shows: str
    """One of TRACKS or CALLS."""
    varied: dict[str, Any]
    """The parameters that a sweep changed; empty for the method as it was run."""
    score: float
    """The score with the varied parameters, and NaN outside a sweep."""
    values: NDArray[Any]
    """Tracks have shape (2, length). Calls have a row each: its map (0 for the reference, 1 for the
    perturbed), its row and column in bins, and 1 if the other map lacks it."""

    @property
    def has_calls(self) -> bool:
        """Whether `values` holds calls rather than tracks."""
        return self.shows in CALLS

    @property
    def is_well_formed(self) -> bool:
        """Whether a detail that was read from a file has the types and shapes above."""
        has_names = isinstance(self.method, str) and isinstance(self.label, str)
        if not has_names or not isinstance(self.varied, dict) or self.values.ndim != 2:
            return False
        if not all(isinstance(value, int | float | str | None) for value in self.varied.values()):
            return False
        if not self.has_calls:
            return self.shows in TRACKS and len(self.values) == 2
        if self.values.dtype.kind != "i" or self.values.shape[1] != 4:
            return False
        return bool(np.isin(self.values[:, [0, 3]], [0, 1]).all())


def call_changes(calls: NDArray[Any]) -> NDArray[np.intp]:
    """For each row of calls, its position in CALL_CHANGES."""
    map_numbers, _, _, is_unmatched = calls.T
    return np.where(is_unmatched, 1 + map_numbers, 0).astype(np.intp)


@dataclass(frozen=True, eq=False)
class View:
    """A pair's two square maps and its details.

    The difference is kept, not the perturbed map, so that rounding cannot swamp a small one.
    """

    reference: Map
    difference: Map
    details: tuple[Detail, ...] = ()

    @property
    def perturbed(self) -> Map:
        """The perturbed map."""
        return self.reference + self.difference

    def coarsened(self, most_bins: int) -> "View":
        """This pair with its maps averaged down to at most `most_bins` bins a side."""
        reference = _block_means(self.reference, most_bins)
        return View(reference, _block_means(self.difference, most_bins), self.details)

    def thumbnail(self) -> "View":
        """This pair as a gallery draws it: small, and without details."""
        return replace(self.coarsened(THUMBNAIL_BINS), details=())


def _block_means(contacts: Map, most_bins: int) -> Map:
    """The mean of the present pixels in each of `most_bins` x `most_bins` blocks."""
    n = len(contacts)
    if n <= most_bins:
        return contacts
    edges = np.arange(most_bins) * n // most_bins
    present = ~np.isnan(contacts)
    sums, counts = (
        np.add.reduceat(np.add.reduceat(each, edges, 1, np.float32), edges, 0)
        for each in (np.where(present, contacts, 0), present)
    )
    with np.errstate(invalid="ignore"):
        return sums / counts
