"""Telling a map of ln(observed/expected) from counts, balanced contacts and unlogged ratios."""

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import Map, Track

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


def require_log_ratios(contacts: Map, name: str) -> None:
    """Raise InputError if a map is counts, balanced contacts or unlogged observed/expected."""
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
    """Whether values fall with distance as contacts do before dividing by the expected."""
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
    """Whether values lie around 1, as observed/expected does without the logarithm."""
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
