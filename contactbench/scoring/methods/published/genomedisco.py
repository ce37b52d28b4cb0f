"""GenomeDISCO: where short random walks along the raw contacts lead."""

from typing import NamedTuple

import numpy as np

from contactbench.maps import Map, Track
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.exports import Export
from contactbench.scoring.kernels.contacts import Matrix, read_pair
from contactbench.scoring.kernels.dense_limit import require_dense_fit
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.methods.published import FAMILY
from contactbench.scoring.traits import Traits

ORDER = 20
CITATION = "GenomeDISCO: the repository kundajelab/genomedisco."

_THINNING_SEED = 7  # the tool's
_STRIP_BINS = 128


class WalkDifferences(NamedTuple):
    """For each bin, how differently walks from it end: 0 to 2, and NaN if empty in both maps.

    `n_bins_with_contacts` is the mean over the two maps.
    """

    difference: Track
    n_bins_with_contacts: float


def disruption(reference: Matrix, perturbed: Matrix, steps: int = 3, thin: bool = False) -> float:
    """1 less the concordance of two samples' raw counts, from 0 to 2."""
    difference, n_bins_with_contacts = walk_differences(reference, perturbed, steps, thin)
    return float(np.nansum(difference) / n_bins_with_contacts)


def walk_differences(
    reference: Matrix, perturbed: Matrix, steps: int = 3, thin: bool = False
) -> WalkDifferences:
    """The row sums of abs(P^steps - Q^steps), for the two maps' transition matrices.

    With `thin`, reads are first drawn from the deeper sample to match the other's depth.
    The maps are made dense: see `dense_limit.most_bins`.
    """
    steps = require_bins("steps", steps)
    require_dense_fit("GenomeDISCO", reference, perturbed)
    pair = read_pair(reference, perturbed)
    bins = np.flatnonzero(pair[0].row_sums() + pair[1].row_sums())
    maps = [each.square(bins) for each in pair]
    for counts in maps:
        np.fill_diagonal(counts, 0)
    if thin:
        _thin_the_deeper(maps)
    scales = [_normalise(counts) for counts in maps]
    if not all(scale.any() for scale in scales):
        raise Undefined("a map has no contacts between different bins")

    difference = np.full(pair[0].n_bins, np.nan)
    sums = _row_sums_of_difference(maps, scales, steps)
    difference[bins] = np.where(scales[0] + scales[1] > 0, sums, np.nan)
    return WalkDifferences(difference, sum(map(np.count_nonzero, scales)) / 2)


def _thin_the_deeper(maps: list[Map]) -> None:
    """Thin the map with more reads, in place, to about the other's depth.

    The draws are the tool's own: one for each pixel above the diagonal, row by row.
    """
    shallow, deep = sorted(maps, key=np.sum)
    if shallow.sum() == deep.sum():
        return
    share, random = shallow.sum() / deep.sum(), np.random.RandomState(_THINNING_SEED)
    for i, row in enumerate(deep):
        columns = i + np.flatnonzero(row[i:])
        reads = row[columns].astype(np.int64)
        if (reads != row[columns]).any():
            raise Undefined("only whole numbers of reads can be thinned")
        deep[i, columns] = deep[columns, i] = random.binomial(reads, share)


def _normalise(counts: Map) -> Track:
    """Turn counts, in place, into the symmetric N with P[i, j] = N[i, j] s[j] / s[i]. Returns s.

    P is S = X / sqrt(r r') with its rows divided by their sums, and s is the root of those sums.
    """
    coverage = _inverse(np.sqrt(counts.sum(axis=1)))
    scale = np.sqrt(coverage * (counts @ coverage))
    factors = coverage * _inverse(scale)
    counts *= factors
    counts *= factors[:, None]
    return scale


def _row_sums_of_difference(maps: list[Map], scales: list[Track], steps: int) -> Track:
    """P^t[i, j] = N^t[i, j] s[j] / s[i], and N^t is symmetric, so half of it is enough."""
    n = len(maps[0])
    sums, inverses = np.zeros(n), [_inverse(scale) for scale in scales]
    for start in range(0, n, _STRIP_BINS):
        stop = min(start + _STRIP_BINS, n)
        outward, inward = [], []
        for matrix, scale, inverse in zip(maps, scales, inverses, strict=True):
            power = _strip_of_power(matrix, start, stop, steps)
            outward.append(power * np.outer(inverse[start:stop], scale[start:]))
            inward.append(power[:, stop - start :] * np.outer(scale[start:stop], inverse[stop:]))
        sums[start:stop] += np.abs(outward[0] - outward[1]).sum(axis=1)
        sums[stop:] += np.abs(inward[0] - inward[1]).sum(axis=0)
    return sums


def _strip_of_power(matrix: Map, start: int, stop: int, exponent: int) -> Map:
    """Rows start..stop of a power of the matrix, from column `start` on."""
    strip = matrix[start:stop]
    if exponent == 1:
        return strip[:, start:]
    for _ in range(exponent - 2):
        strip = strip @ matrix
    return strip @ matrix[:, start:]


def _inverse(values: Track) -> Track:
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)


def _exported(counts: tuple[Map, Map], steps: int, thin: bool) -> list[Track]:
    return [walk_differences(*counts, steps, thin).difference]


@scorer(family=FAMILY)
@Traits(citation=CITATION, export=Export((".bedGraph",), _exported))
def genomedisco(
    reference: Map, perturbed: Map, *, counts: tuple[Map, Map], steps: int = 3, thin: bool = False
) -> float:
    """1 - GenomeDISCO's concordance of short random walks along the contacts."""
    return disruption(*counts, steps, thin)
