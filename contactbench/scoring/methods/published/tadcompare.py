"""TADCompare: domain boundaries whose strength differs."""

from typing import NamedTuple

import numpy as np

from contactbench.maps import Chromosome, Map, Track
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.exports import BOTH_TRACKS, Called, Export
from contactbench.scoring.kernels.calling import LEAST_SPAN, SELF_SCALED
from contactbench.scoring.kernels.contacts import (
    Bins,
    Contacts,
    Matrix,
    bins_with_contacts_in_both,
    read_pair,
)
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.methods.published import FAMILY
from contactbench.scoring.signatures import CHROMOSOME
from contactbench.scoring.traits import Traits
from contactbench.significance import z_scores

ORDER = 60
CITATION = "TADCompare: the repository dozmorovlab/TADCompare."

_LEAST_FILL = 0.2
_BOUNDARY_Z, _DIFFERENTIAL_Z = 1.5, 2


class Boundaries(NamedTuple):
    """For each bin, z-scores of its boundary strength in each map and of their difference."""

    reference_z: Track
    perturbed_z: Track
    difference_z: Track

    @property
    def bins(self) -> Bins:
        """The bins that are a boundary in either map."""
        return np.flatnonzero((self.reference_z > _BOUNDARY_Z) | (self.perturbed_z > _BOUNDARY_Z))

    @property
    def differential_bins(self) -> Bins:
        """The bins at which the z score of the samples' difference passes TADCompare's cut-off."""
        bins = self.bins
        return bins[np.abs(self.difference_z[bins]) > _DIFFERENTIAL_Z]


def disruption(boundaries: Boundaries, start_bin: float, stop_bin: float) -> int:
    """The number of differential boundaries whose bin starts strictly inside the window.

    The window's ends are in bp divided by the bin size, so they need not be whole.
    """
    bins = boundaries.differential_bins
    return int(np.count_nonzero((start_bin < bins) & (bins < stop_bin)))


def compare_chromosomes(reference: Matrix, perturbed: Matrix, block_bins: int = 15) -> Boundaries:
    """Score each bin as a boundary in each sample and in their difference, from raw counts."""
    block_bins = require_bins("block_bins", block_bins, least=2)
    first, second = _strengths(read_pair(reference, perturbed), block_bins)
    if np.count_nonzero(~np.isnan(first - second)) < 2:
        raise Undefined("too few neighbouring bins have contacts in both maps")
    tracks = first, second, first - second
    return Boundaries(*(z_scores(track, ddof=1, least_span=LEAST_SPAN) for track in tracks))


def _strengths(pair: tuple[Contacts, Contacts], w: int) -> Map:
    """Both maps' tracks of boundary strength, block by block. Neighbouring blocks share a bin."""
    bins = bins_with_contacts_in_both(pair)
    strengths = np.full((2, pair[0].n_bins), np.nan)
    first, last = 1, w  # counted from 1, as the tool does
    while first < len(bins):
        if last + w > len(bins):
            last = len(bins)
        block = bins[first - 1 : last]
        counts = np.array([each.square(block) for each in pair])
        kept = ((counts > 0).mean(axis=2) > _LEAST_FILL).all(axis=0)
        if kept.sum() >= 2:
            strengths[:, block[kept][1:]] = _steps_on_circle(counts[:, kept][:, :, kept])
        else:
            last += w
        first, last = last, last + w
    return strengths


def _steps_on_circle(counts: Map) -> Map:
    """How far each bin is from the one before, on the circle of two leading eigenvectors."""
    scale = (counts.sum(axis=2) + 2e-16) ** -0.5
    points = np.linalg.eigh(counts * scale[:, :, None] * scale[:, None, :])[1][:, :, -2:]
    with np.errstate(invalid="ignore"):  # a bin that is cut off from the others has no direction
        points /= np.linalg.norm(points, axis=2, keepdims=True)
    return np.linalg.norm(np.diff(points, axis=1), axis=2)


def _boundaries(reference: Chromosome, perturbed: Chromosome, block_bins: int = 15) -> Boundaries:
    return compare_chromosomes(reference.counts, perturbed.counts, block_bins)


def _exported(found: Boundaries) -> list[Track | Called]:
    """The z-scores, and the differential boundaries. A difference is perturbed less reference."""
    bins, change_z = found.differential_bins, -found.difference_z
    names = ["stronger" if z > 0 else "weaker" for z in change_z[bins]]
    return [found.reference_z, found.perturbed_z, change_z, Called(bins, bins, names)]


@scorer(whole=CHROMOSOME, on=_boundaries, family=FAMILY)
@Traits(
    citation=CITATION,
    export=Export((*BOTH_TRACKS, ".bed"), _exported),
    needs_chromosome_because=SELF_SCALED,
)
def tadcompare(found: Boundaries, start_bin: float, stop_bin: float) -> int:
    """The number of TADCompare's differential boundaries in the window."""
    return disruption(found, start_bin, stop_bin)
