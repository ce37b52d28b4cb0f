"""HiC1Dmetrics: five tracks of change between two balanced maps.

Each track takes balanced values with NaN at missing bins, or raw counts and both samples'
`weights`. It has a value for each bin, and is NaN where a sum that it needs is 0 or missing.
"""

from collections.abc import Callable

import numpy as np

from contactbench.maps import Map, Track
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.exports import Export
from contactbench.scoring.kernels.bands import ROUNDING
from contactbench.scoring.kernels.compiled import kernel, summing_kernel
from contactbench.scoring.kernels.contacts import Contacts, Matrix, Weights, read_pair
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.methods.published import FAMILY
from contactbench.scoring.traits import Traits

ORDER = 50
CITATION = "HiC1Dmetrics: the package h1d, version 0.2.5."


def change_disruption(change: Track) -> float:
    """The score of any of the four tracks of change: its mean absolute value."""
    present = change[~np.isnan(change)]
    if not len(present):
        raise Undefined("no bin has a value: the map is too small, too sparse or has too many gaps")
    return float(np.abs(present).mean())


def correlation_disruption(correlations: Track) -> float:
    """The score of `row_correlations` (CD): 1 less their mean absolute value."""
    return 1 - change_disruption(correlations)


def insulation_change(
    reference: Matrix, perturbed: Matrix, weights: Weights | None = None, window_bins: int = 5
) -> Track:
    """Each bin's change in insulation (ISC), reference less perturbed.

    Insulation is ln(1 + the contacts across the bin / their mean).
    """
    return _change(_insulation, reference, perturbed, weights, window_bins)


def contrast_change(
    reference: Matrix, perturbed: Matrix, weights: Weights | None = None, window_bins: int = 5
) -> Track:
    """Each bin's change in contrast (CIC), reference less perturbed.

    Contrast is ln(1 + the contacts on both sides of the bin) - ln(1 + those across it).
    """
    return _change(_contrast, reference, perturbed, weights, window_bins)


def separation_change(
    reference: Matrix, perturbed: Matrix, weights: Weights | None = None, window_bins: int = 5
) -> Track:
    """Each bin's change in separation (SSC), reference less perturbed.

    Separation is the contacts across the bin, as a share of those and its poorer side's.
    """
    return _change(_separation, reference, perturbed, weights, window_bins)


def distal_to_local_change(
    reference: Matrix, perturbed: Matrix, weights: Weights | None = None, window_bins: int = 15
) -> Track:
    """Each bin's change in distal-to-local ratio (delta DLR), reference less perturbed.

    The ratio is ln(the bin's contacts beyond `window_bins` / those within).
    """
    return _change(_distal_to_local, reference, perturbed, weights, window_bins)


def row_correlations(reference: Matrix, perturbed: Matrix, weights: Weights | None = None) -> Track:
    """Pearson's r of each row of ln(1 + X) in the two maps; NaN if most of either row is empty."""
    pair = read_pair(reference, perturbed, weights, missing=np.nan)
    n = pair[0].n_bins
    correlations = np.full(n, np.nan)
    for rows in pair[0].strips():
        x, y = (each.block(rows, range(n)) for each in pair)
        filled = np.minimum((x > 0).sum(axis=1), (y > 0).sum(axis=1)) >= n / 2
        found = _correlate_rows(np.log1p(x[filled]), np.log1p(y[filled]))
        correlations[rows.start + np.flatnonzero(filled)] = found
    return correlations


def _change(
    track: Callable[[Contacts, int], Track],
    reference: Matrix,
    perturbed: Matrix,
    weights: Weights | None,
    window_bins: int,
) -> Track:
    w = require_bins("window_bins", window_bins)
    first, second = read_pair(reference, perturbed, weights, missing=np.nan)
    if 2 * w >= first.n_bins:
        return np.full(first.n_bins, np.nan)
    return track(first, w) - track(second, w)


def _insulation(contacts: Contacts, w: int) -> Track:
    _, _, across = _sums_around_bins(contacts, w)
    present = across[~np.isnan(across)]
    return np.log1p(across / present.mean()) if len(present) else across


def _contrast(contacts: Contacts, w: int) -> Track:
    before, after, across = _sums_around_bins(contacts, w)
    return np.log1p(before + after) - np.log1p(across)


def _separation(contacts: Contacts, w: int) -> Track:
    before, after, across = _sums_around_bins(contacts, w)
    return across / (across + np.minimum(before, after))


def _distal_to_local(contacts: Contacts, w: int) -> Track:
    n = contacts.n_bins
    sums = np.zeros((n, 4))
    for rows in contacts.strips():
        _write_row_sums(contacts.block(rows, range(n)), rows.start, w, sums)
    far_before, before, after, far_after = np.where(sums > 0, sums, np.nan).T
    return np.log(far_before + far_after) - np.log(before + after)


def _sums_around_bins(contacts: Contacts, w: int) -> Map:
    """Three tracks: the contacts among the w bins before a bin, among those after, and between."""
    sums = np.zeros((contacts.n_bins, 3))
    for rows in contacts.strips():
        bins = np.arange(max(rows.start - w, 0), min(rows.stop + w, contacts.n_bins))
        _write_sums_around_bins(contacts.square(bins), w, sums[bins[0] :])
    return np.where(sums > 0, sums, np.nan).T


@kernel
def _write_sums_around_bins(square: Map, w: int, sums: Map) -> None:
    """sums[i] = above the diagonal in i-w..i-1, in i+1..i+w, and X[i-w..i-1, i+1..i+w]."""
    for i in range(w, len(square) - w):
        before = after = across = 0.0
        for r in range(w):
            for c in range(w):
                across += square[i - w + r, i + 1 + c]
            for c in range(r + 1, w):
                before += square[i - w + r, i - w + c]
                after += square[i + 1 + r, i + 1 + c]
        sums[i, 0], sums[i, 1], sums[i, 2] = before, after, across


@summing_kernel
def _write_row_sums(rows: Map, first_row: int, w: int, sums: Map) -> None:
    """sums[i] = row i before i-w, in i-w..i-1, in i+1..i+w and after i+w. The outer skip NaN."""
    for i in range(max(first_row, w), min(first_row + len(rows), rows.shape[1] - w)):
        row = rows[i - first_row]
        for k in range(w):
            sums[i, 1] += row[i - w + k]
            sums[i, 2] += row[i + 1 + k]
        sums[i, 0], sums[i, 3] = _sum_present(row[: i - w]), _sum_present(row[i + w + 1 :])


@summing_kernel
def _sum_present(values: Track) -> float:
    total = 0.0
    for k in range(len(values)):
        total += 0.0 if np.isnan(values[k]) else values[k]
    return total


@summing_kernel
def _correlate_rows(x: Map, y: Map) -> Track:
    """Pearson's r of each pair of rows, over the columns NaN in neither; NaN if one is constant."""
    correlations = np.empty(len(x))
    for i in range(len(x)):
        n = mean_x = mean_y = xx = yy = xy = 0.0
        for j in range(x.shape[1]):
            present = not np.isnan(x[i, j] + y[i, j])
            n += 1.0 if present else 0.0
            mean_x += x[i, j] if present else 0.0
            mean_y += y[i, j] if present else 0.0
        mean_x, mean_y = mean_x / n, mean_y / n
        for j in range(x.shape[1]):
            present = not np.isnan(x[i, j] + y[i, j])
            dx = x[i, j] - mean_x if present else 0.0
            dy = y[i, j] - mean_y if present else 0.0
            xx += dx * dx
            yy += dy * dy
            xy += dx * dy
        varies = xx > n * (ROUNDING * mean_x) ** 2 and yy > n * (ROUNDING * mean_y) ** 2
        r = xy / np.sqrt(xx * yy) if varies else np.nan
        correlations[i] = np.sign(r) if abs(r) > 1 - 1e-15 else r
    return correlations


def _traits(track: Callable[..., Track], sign: int = -1) -> Traits:
    """Export the track. A change is turned into perturbed less reference, like our own."""

    def exported(balanced: tuple[Map, Map], **parameters: int) -> list[Track]:
        return [sign * track(*balanced, **parameters)]

    return Traits(citation=CITATION, export=Export((".bedGraph",), exported))


@scorer(family=FAMILY)
@_traits(insulation_change)
def h1d_isc(
    reference: Map, perturbed: Map, *, balanced: tuple[Map, Map], window_bins: int = 5
) -> float:
    """The mean absolute change in HiC1Dmetrics' insulation score."""
    return change_disruption(insulation_change(*balanced, window_bins=window_bins))


@scorer(family=FAMILY)
@_traits(contrast_change)
def h1d_cic(
    reference: Map, perturbed: Map, *, balanced: tuple[Map, Map], window_bins: int = 5
) -> float:
    """The mean absolute change in HiC1Dmetrics' contrast index."""
    return change_disruption(contrast_change(*balanced, window_bins=window_bins))


@scorer(family=FAMILY)
@_traits(separation_change)
def h1d_ssc(
    reference: Map, perturbed: Map, *, balanced: tuple[Map, Map], window_bins: int = 5
) -> float:
    """The mean absolute change in HiC1Dmetrics' separation score."""
    return change_disruption(separation_change(*balanced, window_bins=window_bins))


@scorer(family=FAMILY)
@_traits(distal_to_local_change)
def h1d_dlr(
    reference: Map, perturbed: Map, *, balanced: tuple[Map, Map], window_bins: int = 15
) -> float:
    """The mean absolute change in HiC1Dmetrics' ratio of distal to local contacts."""
    return change_disruption(distal_to_local_change(*balanced, window_bins=window_bins))


@scorer(family=FAMILY)
@_traits(row_correlations, sign=1)
def h1d_cd(reference: Map, perturbed: Map, *, balanced: tuple[Map, Map]) -> float:
    """1 - the mean absolute correlation of each bin's contacts in the two maps (HiC1Dmetrics)."""
    return correlation_disruption(row_correlations(*balanced))
