"""dcHiC: the two samples' compartment tracks, on one scale."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from contactbench.errors import InputError
from contactbench.maps import Chromosome, Map, Track
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.exports import BOTH_TRACKS, Export
from contactbench.scoring.inputs import Inputs
from contactbench.scoring.kernels.bands import ROUNDING
from contactbench.scoring.kernels.comparison import (
    linear_correlation,
    mean_squared_difference,
    rank_correlation,
)
from contactbench.scoring.kernels.contacts import Bins, Contacts, Matrix, read_pair
from contactbench.scoring.kernels.dense_limit import most_bins, require_dense_fit, too_large
from contactbench.scoring.kernels.eigenvectors import leading_eigenvectors
from contactbench.scoring.methods.published import FAMILY
from contactbench.scoring.signatures import CHROMOSOME
from contactbench.scoring.traits import Traits
from contactbench.scoring.wholes import NO_GENOME_TRACKS, GenomeTracks

ORDER = 100
CITATION = "dcHiC: the repository ay-lab/dcHiC."

_DECIMALS = 5
_LEAST_ROW_SUM = 3


class Compartments(NamedTuple):
    """Each bin's value in each sample: positive in the A compartment, NaN if it was dropped."""

    reference: Track
    perturbed: Track


def mse_disruption(tracks: Compartments, start_bin: float, stop_bin: float) -> float:
    """The tracks' mean squared difference in a window, whose ends are in bp / bin size."""
    return mean_squared_difference(*_in_window(tracks, start_bin, stop_bin))


def correlation_disruption(tracks: Compartments, start_bin: float, stop_bin: float) -> float:
    """1 less the absolute value of the tracks' Spearman correlation in the window."""
    return 1 - abs(rank_correlation(*_in_window(tracks, start_bin, stop_bin)))


def _in_window(tracks: Compartments, start_bin: float, stop_bin: float) -> tuple[Track, Track]:
    """Both tracks within a window, with 0 at dropped bins as the published scores have it."""
    window = slice(max(math.floor(start_bin), 0), max(math.floor(stop_bin), 0))
    return np.nan_to_num(tracks.reference[window]), np.nan_to_num(tracks.perturbed[window])


def compare_chromosomes(
    reference: Matrix, perturbed: Matrix, gc_share: Track, n_transcription_starts: Track
) -> Compartments:
    """Find each bin's compartment value in two samples, from their raw counts.

    The two tracks, with a value for each bin, tell the A compartment from the B.

    Each map in turn is made dense: see `dense_limit.most_bins`.
    """
    require_dense_fit("dcHiC", reference, perturbed)
    pair = read_pair(reference, perturbed)
    n = pair[0].n_bins
    if np.shape(gc_share) != (n,) or np.shape(n_transcription_starts) != (n,):
        raise InputError(
            f"there are {np.size(gc_share)} GC shares and {np.size(n_transcription_starts)} "
            f"counts of transcription starts for {n} bins; give one of each for every bin."
        )
    tracks = np.array(
        [_choose(components(each), gc_share, n_transcription_starts) for each in pair]
    )
    shared = ~np.isnan(tracks).any(axis=0)
    if not tracks[:, shared].any():
        raise Undefined("no bin has a compartment value in both maps")
    tracks[:, shared] = _on_one_scale(tracks[:, shared])
    tracks[:, ~shared] = np.nan
    return Compartments(*tracks)


def components(contacts: Contacts) -> Map:
    """A map's first two principal components, as rows of arbitrary sign, NaN at dropped bins."""
    bins, values = _observed_over_expected(contacts)
    if len(bins) < 3:
        raise Undefined("fewer than 3 bins of a map have enough contacts")
    values = _correlate_rows(values)
    correlations = _correlate_rows(values)  # which leaves `values` centred, its rows of length 1
    found = np.full((2, contacts.n_bins), np.nan)
    found[:, bins] = leading_eigenvectors(correlations, 2) @ values * math.sqrt(len(bins) - 1)
    return found


def _observed_over_expected(contacts: Contacts) -> tuple[Bins, Map]:
    """The bins with enough contacts, and their rows of X, each diagonal divided by its mean."""
    n = contacts.n_bins
    sums = np.zeros(n)
    for rows in contacts.strips():
        diagonals = contacts.diagonals_in_use(rows)
        sums[: len(diagonals)] += contacts.band(rows, diagonals).sum(axis=0)
    means = np.where(sums > 0, sums / np.arange(n, 0, -1), 1)
    values = contacts.square(np.arange(n))
    values /= sliding_window_view(np.concatenate([means[:0:-1], means]), n)[::-1]
    bins = np.flatnonzero(values.sum(axis=1) >= _LEAST_ROW_SUM)
    return bins, values[bins]


def _correlate_rows(values: Map) -> Map:
    """Pearson's r, rounded as the tool does. The rows are centred and scaled to length 1 in place.

    A constant row has r = 0 with the others.
    """
    means = values.mean(axis=1)
    values -= means[:, None]
    lengths = np.sqrt(np.vecdot(values, values))
    varies = lengths > ROUNDING * np.abs(means) * math.sqrt(values.shape[1])
    if not varies.any():
        raise Undefined("all bins of a map have the same pattern of contacts")
    values /= np.where(varies, lengths, np.inf)[:, None]
    correlations = values @ values.T
    np.fill_diagonal(correlations, 1)
    return correlations.round(_DECIMALS, out=correlations)


def _choose(candidates: Map, gc_share: Track, n_transcription_starts: Track) -> Track:
    """The component that best follows both tracks, signed to rise with GC."""
    signed, fits = [], []
    for component in candidates:
        try:
            with_gc = linear_correlation(component, gc_share)
            with_starts = linear_correlation(component, n_transcription_starts)
        except Undefined:
            continue
        sign = -1 if with_gc < 0 else 1
        signed.append(sign * component)
        fits.append(sign * (with_gc + with_starts))
    if not fits:
        raise Undefined(
            "the compartments cannot be told apart: GC, the transcription starts or the "
            "map's components are the same in every bin with contacts"
        )
    return signed[np.argmax(fits)]


def _on_one_scale(tracks: Map) -> Map:
    """Quantile normalisation, then division by the mean absolute value."""
    quantiles = np.sort(tracks, axis=1).mean(axis=0)
    ranks = tracks.argsort(axis=1, kind="stable").argsort(axis=1)
    return (quantiles / np.abs(quantiles).mean()).round(_DECIMALS)[ranks]


def _compartments(
    reference: Chromosome, perturbed: Chromosome, *, genome_tracks: GenomeTracks
) -> Compartments:
    require_dense_fit("dcHiC", reference.counts, perturbed.counts, reference.bin_bp)
    return compare_chromosomes(reference.counts, perturbed.counts, *genome_tracks)


def _exported(tracks: Compartments) -> list[Track]:
    return [*tracks, tracks.perturbed - tracks.reference]


def _too_long(inputs: Inputs) -> list[str]:
    """The chromosomes that cannot be made dense, however few reads they have."""
    return [name for name, n_bins in inputs.chromosome_bins.items() if n_bins > most_bins(0)]


def _size_notice(inputs: Inputs) -> str:
    if not (chroms := _too_long(inputs)):
        return ""
    longest = max(inputs.chromosome_bins.values())
    return f"it cannot score {', '.join(chroms)}: {too_large('dcHiC', longest, inputs.bin_bp)}"


def _obstacle(inputs: Inputs) -> str:
    if inputs.chromosome_bins and len(_too_long(inputs)) == len(inputs.chromosome_bins):
        return too_large("dcHiC", max(inputs.chromosome_bins.values()), inputs.bin_bp)
    return "" if inputs.has_genome_tracks else NO_GENOME_TRACKS


_TRAITS = Traits(
    citation=CITATION,
    file_stem="dchic",
    export=Export(BOTH_TRACKS, _exported),
    needs_chromosome_because="it looks for compartments, which need far more than one window",
    obstacle=_obstacle,
    notice=_size_notice,
)


@scorer(whole=CHROMOSOME, on=_compartments, family=FAMILY)
@_TRAITS
def dchic_mse(tracks: Compartments, start_bin: float, stop_bin: float) -> float:
    """The mean squared difference of dcHiC's compartment tracks in the window."""
    return mse_disruption(tracks, start_bin, stop_bin)


@scorer(whole=CHROMOSOME, on=_compartments, family=FAMILY)
@_TRAITS
def dchic_corr(tracks: Compartments, start_bin: float, stop_bin: float) -> float:
    """1 - the absolute rank correlation of dcHiC's compartment tracks in the window."""
    return correlation_disruption(tracks, start_bin, stop_bin)
