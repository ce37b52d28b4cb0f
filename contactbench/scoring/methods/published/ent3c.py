"""ENT3C: how the raw maps' complexity runs along the diagonal."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.blas import dsyrk

from contactbench.maps import MAX_BINS, Map, Track
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.exports import BOTH_TRACKS, Export
from contactbench.scoring.inputs import Inputs
from contactbench.scoring.kernels.comparison import linear_correlation
from contactbench.scoring.kernels.compiled import summing_kernel
from contactbench.scoring.kernels.contacts import (
    Bins,
    Contacts,
    Matrix,
    bins_with_contacts_in_both,
    read_pair,
)
from contactbench.scoring.kernels.entropy import von_neumann_entropy
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.methods.published import FAMILY
from contactbench.scoring.traits import Traits

ORDER = 40
CITATION = "ENT3C: the repository X3N1A/ENT3C."

_LEAST_SD = 2.2e-16
_BLOCKS_READ_TOGETHER = 64
# A block of m bins takes about a m^2 + b m^3 seconds on one core.
_SQUARE_COST_S, _CUBE_COST_S = 1.1e-8, 5e-11
_ANNOUNCED_S = 90


class Entropies(NamedTuple):
    """Each block's first and last bin, and its entropy in each map (NaN if nothing varies)."""

    first_bin: Bins
    last_bin: Bins
    reference: Track
    perturbed: Track


def disruption(
    reference: Matrix,
    perturbed: Matrix,
    split: int = 10,
    most_blocks: int = 1000,
    block_bins: int | None = None,
) -> float:
    """1 less Pearson's r of the entropy tracks of two samples' raw counts."""
    tracks = entropies(reference, perturbed, split, most_blocks, block_bins)
    return 1 - linear_correlation(tracks.reference, tracks.perturbed)


def entropies(
    reference: Matrix,
    perturbed: Matrix,
    split: int = 10,
    most_blocks: int = 1000,
    block_bins: int | None = None,
) -> Entropies:
    """Compute both samples' entropy in overlapping blocks along the diagonal.

    Each block has 1 / `split` of the bins with contacts.

    `block_bins` fixes their size instead. The time for a block grows with the cube of its size.
    """
    split, most_blocks = require_bins("split", split), require_bins("most_blocks", most_blocks)
    pair = read_pair(reference, perturbed)
    bins = bins_with_contacts_in_both(pair)
    size = round(len(bins) / split)
    if block_bins is not None:
        size = require_bins("block_bins", block_bins, least=2, most=MAX_BINS)
    if not 2 <= size <= len(bins):
        raise Undefined(f"only {len(bins)} bins have contacts in both maps: too few for blocks")
    step = (len(bins) - size) // most_blocks + 1
    starts = np.arange(0, len(bins) - size + 1, step)
    first, second = (_entropy_track(each, bins, starts, size, step) for each in pair)
    return Entropies(bins[starts], bins[starts + size - 1], first, second)


def _entropy_track(contacts: Contacts, bins: Bins, starts: Bins, size: int, step: int) -> Track:
    track, scratch = np.full(len(starts), np.nan), np.empty(size * size)
    n_together = min(_BLOCKS_READ_TOGETHER, size // step + 1)
    for first in range(0, len(starts), n_together):
        group = starts[first : first + n_together].tolist()
        logs = contacts.square(bins[group[0] : group[-1] + size])
        with np.errstate(divide="ignore"):
            np.log(logs, out=logs)
        for block, start in enumerate(group, first):
            m = _write_unit_rows(logs, start - group[0], size, scratch)
            if m:
                correlations = dsyrk(1.0, scratch[: m * m].reshape(m, m).T, trans=1, lower=1)
                correlations.ravel("F")[:: m + 1] = 1
                track[block] = von_neumann_entropy(correlations)
    return track


@summing_kernel
def _write_unit_rows(logs: Map, start: int, size: int, flat: Track) -> int:
    """Write an m x m array Z, with the block's correlations Z Z'. Returns m, or 0 if it is flat.

    The block is `size` bins from `start`, less those that hold only ln 0 and ln 1, with its least
    finite value in place of ln 0. Each row is centred and scaled to length 1, or is 0 if constant.
    """
    kept, m, n_zeros = np.empty(size, np.int64), 0, 0
    for i in range(start, start + size):
        row, n_telling = logs[i, start : start + size], 0
        for j in range(size):
            n_telling += (row[j] != 0) & (row[j] != -np.inf)
            n_zeros += row[j] == -np.inf
        if n_telling:
            kept[m] = i
            m += 1
    values = flat[: m * m]
    for r in range(m):
        row, copy = logs[kept[r], start:], values[r * m :]
        if m == size:
            for c in range(m):
                copy[c] = row[c]
        else:
            for c in range(m):
                copy[c] = row[kept[c] - start]
    least = np.inf if n_zeros else -np.inf
    if n_zeros:
        for k in range(len(values)):
            if -np.inf < values[k] < least:
                least = values[k]

    varies = False
    for r in range(m):
        row = values[r * m : (r + 1) * m]
        origin, total, squares = max(row[0], least), 0.0, 0.0
        for c in range(m):
            row[c] = max(row[c], least) - origin  # so that a constant row is exactly 0
            total += row[c]
        mean = total / m
        for c in range(m):
            squares += (row[c] - mean) ** 2
        scale = 1 / np.sqrt(squares) if squares >= m * _LEAST_SD**2 else 0.0
        varies |= scale > 0
        for c in range(m):
            row[c] = (row[c] - mean) * scale
    return m if varies else 0


def _exported(counts: tuple[Map, Map], **parameters: Any) -> list[Track]:
    """Each block's entropy, at its middle bin."""
    found = entropies(*counts, **parameters)
    tracks = np.full((2, len(counts[0])), np.nan)
    tracks[:, (found.first_bin + found.last_bin) // 2] = found.reference, found.perturbed
    return [tracks[0], tracks[1], tracks[1] - tracks[0]]


def _time_notice(inputs: Inputs, split: int, most_blocks: int, block_bins: int | None) -> str:
    """A rough forecast, if it is of minutes or more."""
    cpu_s = 0.0
    for n_bins, n_pairs in inputs.pairs_by_size.items():
        size = block_bins or n_bins / split
        n_blocks = min(max(n_bins - size + 1, 0), most_blocks)
        cpu_s += 2 * n_pairs * n_blocks * (_SQUARE_COST_S * size**2 + _CUBE_COST_S * size**3)
    if cpu_s < _ANNOUNCED_S:
        return ""
    return (
        f"it will take roughly {cpu_s / 60:,.0f} min of CPU. Its time grows steeply with a "
        "window's bins: use larger bins or shorter windows, or fewer blocks, as in "
        "--scorer 'ent3c[most_blocks=100]'"
    )


@scorer(family=FAMILY)
@Traits(citation=CITATION, export=Export(BOTH_TRACKS, _exported), notice=_time_notice)
def ent3c(
    reference: Map,
    perturbed: Map,
    *,
    counts: tuple[Map, Map],
    split: int = 10,
    most_blocks: int = 1000,
    block_bins: int | None = None,
) -> float:
    """1 - the correlation of ENT3C's entropies of blocks along the diagonal."""
    return disruption(*counts, split, most_blocks, block_bins)
