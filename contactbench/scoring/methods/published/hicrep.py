"""HiCRep: the correlation of smoothed raw counts, diagonal by diagonal."""

from typing import NamedTuple

import numpy as np

from contactbench.maps import Map, Track
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.kernels.bands import ROUNDING, DiagonalMoments, filter_band
from contactbench.scoring.kernels.compiled import kernel
from contactbench.scoring.kernels.contacts import Contacts, Matrix, read_pair
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.methods.published import FAMILY
from contactbench.scoring.traits import Traits

ORDER = 10
CITATION = "HiCRep: the repositories TaoYang-dev/hicrep and dejunlin/hicrep."


class DiagonalCorrelations(NamedTuple):
    """Pearson's r and its weight for each diagonal from 1 on: NaN and 0 if it is left out."""

    correlation: Track
    weight: Track


def disruption(
    reference: Matrix, perturbed: Matrix, smooth_bins: int = 5, last_diagonal: int | None = None
) -> float:
    """1 less the stratum-adjusted correlation of two samples' raw counts."""
    correlation, weight = diagonal_correlations(reference, perturbed, smooth_bins, last_diagonal)
    used = weight > 0
    if not used.any():
        raise Undefined("no diagonal has contacts that vary")
    return float(np.average(1 - correlation[used], weights=weight[used]))


def diagonal_correlations(
    reference: Matrix, perturbed: Matrix, smooth_bins: int = 5, last_diagonal: int | None = None
) -> DiagonalCorrelations:
    """Correlate two samples' smoothed counts along each diagonal.

    Each pixel is first averaged with those up to `smooth_bins` away, the tool's h.

    Without `last_diagonal`, all diagonals are used.
    """
    first, second = read_pair(reference, perturbed)
    n_diagonals = first.n_bins - 1
    reach = min(require_bins("smooth_bins", smooth_bins, least=0), n_diagonals)
    if last_diagonal is not None:
        n_diagonals = min(require_bins("last_diagonal", last_diagonal), n_diagonals)
    moments = DiagonalMoments.empty(n_diagonals)
    for rows in first.strips():
        moments.add(*(_smoothed(each, rows, reach, n_diagonals) for each in (first, second)))

    flat_first, flat_second = moments.are_constant()
    varies = ~(flat_first | flat_second)
    # A diagonal says nothing if it is constant in both maps, or holds one same count in both.
    is_full = moments.n_pixels == first.n_bins - np.arange(1, n_diagonals + 1)
    are_equal = np.isclose(moments.mean_x, moments.mean_y, rtol=ROUNDING, atol=0)
    left_out = (moments.n_pixels < 2) | (flat_first & flat_second & (is_full | are_equal))
    correlation = np.where(left_out, np.nan, 0.0)
    correlation[varies] = moments.xy[varies] / np.sqrt(moments.xx * moments.yy)[varies]
    weight = np.where(left_out, 0.0, moments.n_pixels + 1)
    return DiagonalCorrelations(correlation.clip(-1, 1), weight)


def _smoothed(contacts: Contacts, rows: range, reach: int, n_diagonals: int) -> Map:
    """The band of diagonals from 1 on, smoothed as if all other pixels were 0."""
    n = contacts.n_bins
    block = contacts.block(
        range(rows.start - reach, rows.stop + reach),
        range(rows.start + 1 - reach, min(rows.stop + n_diagonals, n) + reach),
    )
    _keep_diagonals(block, n_diagonals)
    band = np.empty((len(rows), min(n_diagonals, n - 1 - rows.start)))
    filter_band(block, reach, np.ones(reach + 1), band)
    _divide_by_areas(band, rows.start, reach, n)
    return band


@kernel
def _keep_diagonals(block: Map, n_diagonals: int) -> None:
    for r in range(len(block)):
        block[r, :r] = 0.0
        block[r, r + n_diagonals :] = 0.0


@kernel
def _divide_by_areas(band: Map, first_row: int, reach: int, n_bins: int) -> None:
    """Turn sums over squares into means. A square is cut at the edges of the map."""
    for r in range(len(band)):
        i = first_row + r
        height = min(i, reach) + 1 + min(n_bins - 1 - i, reach)
        for d in range(min(band.shape[1], n_bins - 1 - i)):
            j = i + 1 + d
            band[r, d] /= height * (min(j, reach) + 1 + min(n_bins - 1 - j, reach))


@scorer(family=FAMILY)
@Traits(citation=CITATION)
def hicrep(
    reference: Map,
    perturbed: Map,
    *,
    counts: tuple[Map, Map],
    smooth_bins: int = 5,
    reach_bins: int | None = None,
) -> float:
    """1 - HiCRep's correlation of the smoothed counts at each distance."""
    last_diagonal = None if reach_bins is None else require_bins("reach_bins", reach_bins)
    return disruption(*counts, smooth_bins, last_diagonal)
