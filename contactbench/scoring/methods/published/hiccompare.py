"""HiCcompare: pixels whose ratio of raw counts stands out."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from contactbench.maps import Chromosome, Map, Track
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.exports import Called, Export
from contactbench.scoring.kernels.calling import (
    FALSE_DISCOVERY_RATE,
    LEAST_SPAN,
    LEAST_Z,
    SELF_SCALED,
    adjusted_p,
    count_pixels_inside,
)
from contactbench.scoring.kernels.contacts import Bins, Contacts, Matrix, Pieces, read_pair
from contactbench.scoring.kernels.loess import best_span, loess
from contactbench.scoring.methods.published import FAMILY
from contactbench.scoring.signatures import CHROMOSOME
from contactbench.scoring.traits import Traits

ORDER = 70
CITATION = "HiCcompare: the repository dozmorovlab/HiCcompare."

_WEAK_PERCENTILE = 10
_SHARE_OF_DISTANCES_TESTED_ALONE = 0.85


class Calls(NamedTuple):
    """The pixels that differ, row by row, with z > 0 where the perturbed sample has more.

    `trend` is the loess curve of log2(perturbed / reference), at equal depth, for each distance
    in bins; it is NaN where the maps share no pixel. `span` is the loess's.
    """

    rows: Bins
    columns: Bins
    z: Track
    q: Track
    trend: Track
    span: float


class _Pixels(NamedTuple):
    """Some pixels that are non-zero in both maps, and log2(perturbed / reference)."""

    rows: Bins
    distances: Bins
    reference: Map
    perturbed: Map
    log_ratios: Track


def disruption(calls: Calls, start_bin: float, stop_bin: float) -> int:
    """The number of calls strictly inside the window, whose ends are in bp / bin size."""
    return count_pixels_inside(calls.rows, calls.columns, start_bin, stop_bin)


def compare_chromosomes(reference: Matrix, perturbed: Matrix) -> Calls:
    """Call the pixels that differ between two samples, from their raw counts."""
    pair = read_pair(reference, perturbed)
    pieces = Pieces(partial(_shared_pixels, pair))
    n_pixels, depth_ratio, trend, span = _fit_trend(pieces, pair[0].n_bins)

    least_level = _least_level(pieces, n_pixels, depth_ratio, trend)
    tested = Pieces(partial(_tested_pixels, pieces, depth_ratio, trend, least_level))
    distance_groups = _distance_groups(trend)
    n_tests, mean, sd = _describe(tested, distance_groups)

    found = []
    for rows, distances, residuals in tested:
        z = (residuals - mean) / sd
        large = np.abs(z) > LEAST_Z
        found.append((rows[large], distances[large], z[large]))
    rows, distances, z = map(np.concatenate, zip(*found, strict=True))
    q = adjusted_p(2 * ndtr(-np.abs(z)), distance_groups[distances], n_tests)
    called = q < FALSE_DISCOVERY_RATE
    return Calls(rows[called], (rows + distances)[called], z[called], q[called], trend, span)


def _shared_pixels(pair: tuple[Contacts, Contacts]) -> Iterator[_Pixels]:
    for rows in pair[0].strips():
        diagonals = min((each.diagonals_in_use(rows) for each in pair), key=len)
        first, second = (each.band(rows, diagonals).ravel() for each in pair)
        places = np.flatnonzero((first > 0) & (second > 0))
        row, a, b = places // len(diagonals), first[places], second[places]
        yield _Pixels(rows.start + row, places - row * len(diagonals), a, b, np.log2(b / a))


def _fit_trend(pieces: Pieces[_Pixels], n_bins: int) -> tuple[int, float, Track, float]:
    """The number of pixels, reference reads per perturbed read, the loess curve and its span."""
    counts, sums, reads, squares = np.zeros(n_bins), np.zeros(n_bins), np.zeros(2), 0.0
    for pixels in pieces:
        counts += np.bincount(pixels.distances, minlength=n_bins)
        sums += np.bincount(pixels.distances, pixels.log_ratios, n_bins)
        reads += pixels.reference.sum(), pixels.perturbed.sum()
        squares += float(pixels.log_ratios @ pixels.log_ratios)
    distances = np.flatnonzero(counts)
    if len(distances) < 2:
        raise Undefined("the maps share contacts at fewer than two distances")
    counts, means = counts[distances], sums[distances] / counts[distances]
    scatter = max(squares - float(counts @ means**2), 0.0)
    depth_ratio = reads[0] / reads[1]
    points = distances.astype(np.float64), counts, means + np.log2(depth_ratio)
    span = best_span(*points, scatter)
    trend = np.full(n_bins, np.nan)
    trend[distances] = loess(*points, span)
    return int(counts.sum()), depth_ratio, trend, span


def _adjusted_counts(
    pieces: Pieces[_Pixels], depth_ratio: float, trend: Track
) -> Iterator[tuple[_Pixels, Map, Map]]:
    """Each piece with both maps' counts, moved half of the trend towards each other."""
    up, down = np.exp2(trend / 2), depth_ratio * np.exp2(-trend / 2)
    for pixels in pieces:
        distances = pixels.distances
        yield pixels, pixels.reference * up[distances], pixels.perturbed * down[distances]


def _least_level(pieces: Pieces[_Pixels], n_pixels: int, depth_ratio: float, trend: Track) -> float:
    """The mean adjusted count below which a pixel is too weak to test."""
    levels, start = np.empty(n_pixels), 0
    for _, first, second in _adjusted_counts(pieces, depth_ratio, trend):
        levels[start : start + len(first)] = (first + second) / 2
        start += len(first)
    return np.ceil(np.percentile(levels, _WEAK_PERCENTILE, overwrite_input=True))


def _tested_pixels(
    pieces: Pieces[_Pixels], depth_ratio: float, trend: Track, least_level: float
) -> Iterator[tuple[Bins, Bins, Track]]:
    """Yield the rows, distances and detrended log ratios of the pixels strong enough to test."""
    for pixels, first, second in _adjusted_counts(pieces, depth_ratio, trend):
        tested = (first >= 1) & (second >= 1) & ((first + second) / 2 >= least_level)
        distances = pixels.distances[tested]
        residuals = pixels.log_ratios[tested] + np.log2(depth_ratio) - trend[distances]
        yield pixels.rows[tested], distances, residuals


def _distance_groups(trend: Track) -> Bins:
    """The group in which each distance's p-values are adjusted. The farthest share one."""
    ranks = np.cumsum(~np.isnan(trend))
    return np.minimum(ranks, math.ceil(_SHARE_OF_DISTANCES_TESTED_ALONE * ranks[-1]) + 1)


def _describe(
    tested: Pieces[tuple[Bins, Bins, Track]], distance_groups: Bins
) -> tuple[Bins, float, float]:
    """The number of tests in each group, and the residuals' mean and sd.

    The sd is infinite if they differ by rounding alone, so that none stands out.
    """
    n_tests = np.zeros(distance_groups[-1] + 1, np.int64)
    summaries = []
    for _, distances, values in tested:
        if len(values):
            n_tests += np.bincount(distance_groups[distances], minlength=len(n_tests))
            summaries.append((len(values), values.mean(), values.var(), values.min(), values.max()))
    if not summaries:
        raise Undefined("no pixel has enough reads in both maps to be tested")
    sizes, means, variances, least, greatest = np.transpose(summaries)
    mean = np.average(means, weights=sizes)
    if greatest.max() - least.min() < LEAST_SPAN:
        return n_tests, mean, math.inf
    return n_tests, mean, math.sqrt(sizes @ (variances + (means - mean) ** 2) / (sizes.sum() - 1))


def _calls(reference: Chromosome, perturbed: Chromosome) -> Calls:
    return compare_chromosomes(reference.counts, perturbed.counts)


def _exported(calls: Calls) -> list[Called]:
    names = ["gained" if z > 0 else "lost" for z in calls.z]
    return [Called(calls.rows, calls.columns, names, calls.q)]


@scorer(whole=CHROMOSOME, on=_calls, family=FAMILY)
@Traits(
    citation=CITATION, export=Export((".bedpe",), _exported), needs_chromosome_because=SELF_SCALED
)
def hiccompare(calls: Calls, start_bin: float, stop_bin: float) -> int:
    """The number of pixels in the window that HiCcompare calls different."""
    return disruption(calls, start_bin, stop_bin)
