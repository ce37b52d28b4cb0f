"""Selfish: spots where two balanced maps differ, at any of 11 scales."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from contactbench.maps import Chromosome, Map, Track
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.exports import Called, Export
from contactbench.scoring.kernels.blurred_differences import (
    SIGMAS_BINS,
    ScaleSteps,
    scale_steps,
)
from contactbench.scoring.kernels.calling import (
    FALSE_DISCOVERY_RATE,
    LEAST_SPAN,
    LEAST_Z,
    SELF_SCALED,
    adjusted_p,
    count_pixels_inside,
)
from contactbench.scoring.kernels.compiled import kernel
from contactbench.scoring.kernels.contacts import (
    Bins,
    Contacts,
    Mask,
    Matrix,
    Pieces,
    Weights,
    read_pair,
)
from contactbench.scoring.methods.published import FAMILY
from contactbench.scoring.signatures import CHROMOSOME
from contactbench.scoring.traits import Traits

ORDER = 80
CITATION = "Selfish: the repository ay-lab/selfish."

_NEAR_FILL, _WIDE_FILL = 0.7, 0.6


class Calls(NamedTuple):
    """The pixels that differ, row by row, each with the width of the blur that showed it best.

    As in the tool, a few may lie below the diagonal. `n_candidates` counts the significant
    pixels, including those then dropped for their sparse surroundings.
    """

    rows: Bins
    columns: Bins
    q: Track
    sigma_bins: Track
    n_candidates: int


def disruption(calls: Calls, start_bin: float, stop_bin: float) -> int:
    """The number of calls strictly inside the window, whose ends are in bp / bin size."""
    return count_pixels_inside(calls.rows, calls.columns, start_bin, stop_bin)


def compare_chromosomes(
    reference: Matrix, perturbed: Matrix, weights: Weights | None = None
) -> Calls:
    """Call the pixels that differ between two samples.

    Give their balanced values, or their raw counts and `weights`.
    """
    pair = read_pair(reference, perturbed, weights)
    pieces = Pieces(partial(scale_steps, pair))
    n_tests, means, sds = _describe(pieces)
    rows, columns, p, scales = _small_p_values(pieces, means, sds)
    q = adjusted_p(p, np.zeros(len(p), np.int64), np.array([n_tests]))
    found = np.flatnonzero(q < FALSE_DISCOVERY_RATE)
    found = found[np.lexsort((columns[found], rows[found]))]
    rows, columns = rows[found].astype(np.int64), columns[found].astype(np.int64)
    q, sigmas = q[found], SIGMAS_BINS[1:][scales[found]]
    called = _are_well_covered(pair, rows, columns, np.ceil(sigmas).astype(np.int64))
    return Calls(rows[called], columns[called], q[called], sigmas[called], len(found))


def _describe(pieces: Pieces[ScaleSteps]) -> tuple[int, Track, Track]:
    """The number of tested pixels, and each scale's mean and sd among them.

    An sd is infinite if the values differ by rounding alone, so that none stands out.
    """
    n_tests, sums, squares, extremes = 0, 0.0, 0.0, []
    for piece in pieces:
        n_tests += len(piece.rows) + len(piece.blank_rows)
        sums += piece.steps.sum(axis=1)
        squares += np.vecdot(piece.steps, piece.steps)
        if len(piece.rows):
            extremes += [piece.steps.min(axis=1), piece.steps.max(axis=1)]
        if len(piece.blank_rows):
            extremes.append(np.zeros(len(piece.steps)))
    if not n_tests:
        raise Undefined("no pixel has contacts in both maps")
    means = np.divide(sums, n_tests)
    sds = np.sqrt(np.maximum(squares / n_tests - means**2, 0))
    return (
        n_tests,
        means,
        np.where((np.ptp(extremes, axis=0) < LEAST_SPAN) | (sds == 0), np.inf, sds),
    )


def _small_p_values(
    pieces: Pieces[ScaleSteps], means: Track, sds: Track
) -> tuple[Bins, Bins, Track, Bins]:
    """The row, column, least p and its scale, of the pixels that could become candidates."""

    def small(rows: Bins, columns: Bins, steps: Map) -> tuple[Bins, Bins, Track, Bins]:
        p, scales = np.ones(len(rows)), np.zeros(len(rows), np.int8)
        _write_least_p(steps, means, sds, p, scales)
        kept = np.flatnonzero(p < FALSE_DISCOVERY_RATE)
        return rows[kept], columns[kept], p[kept], scales[kept]

    def all_small() -> Iterator[tuple[Bins, Bins, Track, Bins]]:
        for piece in pieces:
            yield small(piece.rows, piece.columns, piece.steps)
            if (np.abs(means / sds) > LEAST_Z).any():  # then even a step of 0 stands out
                zeros = np.zeros((len(means), len(piece.blank_rows)))
                yield small(piece.blank_rows, piece.blank_columns, zeros)

    rows, columns, p, scales = map(np.concatenate, zip(*all_small(), strict=True))
    return rows, columns, p, scales


@kernel
def _write_least_p(steps: Map, means: Track, sds: Track, p: Track, scales: Bins) -> None:
    """Each pixel's least 2 min(Phi(z), 1 - Phi(z)) and its first scale, if any abs(z) is large.

    1 - Phi(z) is rounded as in the tool, which makes it 0 from z = 8.3 on. Below 7, only a
    z next to the largest can give the least p, so the others are skipped.
    """
    largest = np.zeros(len(p))
    for scale in range(len(steps)):
        row, mean, sd = steps[scale], means[scale], sds[scale]
        for k in range(len(p)):
            largest[k] = max(largest[k], abs(row[k] - mean) / sd)
    for k in range(len(p)):
        if largest[k] > LEAST_Z:
            for scale in range(len(steps)):
                z = (steps[scale, k] - means[scale]) / sds[scale]
                if abs(z) > min(largest[k], 7.0) - 0.001:
                    tail = math.erfc(abs(z) / math.sqrt(2)) / 2
                    if z > 0:
                        tail = 1 - (1 - tail)
                    if 2 * tail < p[k]:
                        p[k], scales[k] = 2 * tail, scale


def _are_well_covered(
    pair: tuple[Contacts, Contacts], rows: Bins, columns: Bins, reaches: Bins
) -> Mask:
    """Whether tested pixels fill enough of the squares that reach once and twice as far."""
    upper, right = np.minimum(rows, columns), np.maximum(rows, columns)  # the fill is symmetric
    covered = upper >= 2 * reaches
    margin = 2 * math.ceil(SIGMAS_BINS[-1])
    for strip in pair[0].strips():
        here = np.flatnonzero(covered & (strip.start <= upper) & (upper < strip.stop))
        if not len(here):
            continue
        top = strip.start - margin
        area = range(top, strip.stop + margin), range(top, right[here].max() + margin + 1)
        tested = (pair[0].block(*area) > 0) & (pair[1].block(*area) > 0)
        i, j, reach = upper[here] - top, right[here] - top, reaches[here]
        covered[here] = (_fill(tested, i, j, reach) >= _NEAR_FILL) & (
            _fill(tested, i, j, 2 * reach) >= _WIDE_FILL
        )
    return covered


@kernel
def _fill(tested: Mask, rows: Bins, columns: Bins, reaches: Bins) -> Track:
    """The mean of `tested` over the square that reaches so many bins each way from each pixel."""
    shares = np.empty(len(rows))
    for k in range(len(rows)):
        side, count = 2 * reaches[k] + 1, 0
        for r in range(side):
            row = tested[rows[k] - reaches[k] + r, columns[k] - reaches[k] :]
            for c in range(side):
                count += row[c]
        shares[k] = count / side**2
    return shares


def _calls(reference: Chromosome, perturbed: Chromosome) -> Calls:
    weights = reference.weights, perturbed.weights
    return compare_chromosomes(reference.counts, perturbed.counts, weights)


def _exported(calls: Calls) -> list[Called]:
    return [Called(calls.rows, calls.columns, ["changed"] * len(calls.q), calls.q)]


@scorer(whole=CHROMOSOME, on=_calls, family=FAMILY)
@Traits(
    citation=CITATION, export=Export((".bedpe",), _exported), needs_chromosome_because=SELF_SCALED
)
def selfish(calls: Calls, start_bin: float, stop_bin: float) -> int:
    """The number of pixels in the window that Selfish calls different."""
    return disruption(calls, start_bin, stop_bin)
