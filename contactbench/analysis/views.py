"""A pair as figures need it: its maps, no finer than they are drawn, with tracks and calls."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contactbench.maps import Map, Track

THUMBNAIL_BINS = 150
DETAILED_BINS = 512

TRACK_METHODS = (
    *("insulation_corr", "directionality_corr", "dixon_corr"),
    *("eigenvector_corr", "triangle_corr", "decay_corr"),
)
CALL_METHODS = ("tads", "loops")

_WINDOWS_BINS = (3, 5, 10, 20, 40, 80)
SWEEPS: dict[str, list[dict[str, Any]]] = {
    "tads": [{"window_bins": w, "threshold": t} for w, t in product((3, 5, 10), (0.1, 0.2, 0.4))],
    "loops": [{"window_bins": w, "peak_bins": p} for w, p in product((5, 7, 10), (1, 2, 3))],
    "insulation_corr": [{"window_bins": w} for w in _WINDOWS_BINS],
    "directionality_corr": [{"window_bins": w} for w in _WINDOWS_BINS],
}


@dataclass(frozen=True, eq=False)
class Detail:
    """What a method saw in a pair, at its usual parameters or with those `varied`.

    `values` is the two maps' tracks (2, length), or for CALL_METHODS a row per call: 0 or 1 for
    the reference or perturbed map, row, column, and 1 if the other map lacks it.
    """

    method: str
    varied: dict[str, Any]
    score: float
    values: NDArray[Any]

    @property
    def is_well_formed(self) -> bool:
        if self.values.ndim != 2 or self.varied not in ({}, *SWEEPS.get(self.method, ())):
            return False
        if self.method not in CALL_METHODS:
            return self.method in TRACK_METHODS and len(self.values) == 2
        is_calls = self.values.dtype.kind == "i" and self.values.shape[1] == 4
        return is_calls and bool(np.isin(self.values[:, [0, 3]], [0, 1]).all())


@dataclass(frozen=True, eq=False)
class View:
    """The difference is kept, not the perturbed map, so that rounding cannot swamp a small one."""

    reference: Map
    difference: Map
    details: tuple[Detail, ...] = ()

    @property
    def perturbed(self) -> Map:
        return self.reference + self.difference

    def coarsened(self, most_bins: int) -> "View":
        maps = (_block_means(each, most_bins) for each in (self.reference, self.difference))
        return View(next(maps), next(maps), self.details)

    def thumbnail(self) -> "View":
        return replace(self.coarsened(THUMBNAIL_BINS), details=())


def _block_means(contacts: Map, most_bins: int) -> Map:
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


def track_values(method: str, reference: Track, perturbed: Track) -> NDArray[np.float64]:
    """Two tracks as they are drawn along the map."""
    tracks = np.array([reference, perturbed], float)
    if method == "eigenvector_corr" and reference @ perturbed < 0:
        tracks[1] *= -1  # its sign is arbitrary
    if method != "triangle_corr":
        return tracks
    # The track has a value for every span a..b, b - a >= 3. Those an eighth of the map wide are
    # drawn, each at its centre.
    n = (math.isqrt(8 * tracks.shape[1] + 1) - 1) // 2 + 3
    width = max(3, n // 8)
    a = np.arange(n - width)
    drawn = np.full((2, n), np.nan)
    drawn[:, a + width // 2] = tracks[:, a * (n - 3) - a * (a - 1) // 2 + width - 3]
    return drawn


def call_values(reference: NDArray, perturbed: NDArray, lost: NDArray, gained: NDArray) -> NDArray:
    """Calls, as bins or as (row, column), in the form that `Detail` holds."""
    rows = []
    for which, (calls, changed) in enumerate([(reference, lost), (perturbed, gained)]):
        alone = {tuple(np.atleast_1d(call)) for call in changed}
        for call in map(np.atleast_1d, calls):
            rows.append((which, call[0], call[-1], tuple(call) in alone))
    return np.array(rows, np.int32).reshape(-1, 4)
