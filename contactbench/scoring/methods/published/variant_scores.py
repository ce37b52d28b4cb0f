"""The scores that the papers on Akita, Orca and AlphaGenome give a variant."""

import numpy as np

from contactbench.maps import Map, Track
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.kernels.pixels import diagonals
from contactbench.scoring.methods.published import FAMILY
from contactbench.scoring.traits import Traits

ORDER = 110

_AKITA = Traits(citation="Akita's variant scores: the repository calico/basenji.")
_FIRST_DIAGONAL = 2


def _pixels(contacts: Map) -> Track:
    """The values that are present from the second diagonal outwards."""
    values, starts = diagonals(contacts)
    present = values[starts[min(_FIRST_DIAGONAL, len(starts) - 1)] :]
    if not len(present):
        raise Undefined("no pixel is present two or more bins from the diagonal")
    return present


@scorer(family=FAMILY)
@_AKITA
def ssd(reference: Map, perturbed: Map) -> float:
    """The change, up or down, in the root of the map's sum of squares."""
    return float(abs(np.linalg.norm(_pixels(perturbed)) - np.linalg.norm(_pixels(reference))))


@scorer(family=FAMILY)
@Traits(
    citation="The contact map scores of Orca and AlphaGenome: the repositories "
    "jzhoulab/orca_manuscript and google-deepmind/alphagenome_research."
)
def variant_row(
    reference: Map, perturbed: Map, *, edit_bins: tuple[int, int], in_register: bool
) -> float:
    """The mean absolute change in the contacts of the bin where the edit starts."""
    if not in_register:
        raise Undefined("it needs the aligned frame, where both maps' bins hold the same DNA")
    change = np.abs(perturbed[edit_bins[0]] - reference[edit_bins[0]])
    if np.isnan(change).all():
        raise Undefined("the bin where the edit starts is missing")
    return float(np.nanmean(change))


@scorer(statistic=True, direction="higher", family=FAMILY)
@_AKITA
def scd(reference: Map, perturbed: Map) -> float:
    """The root of the summed squared differences, which ranks Akita's pairs as mse does."""
    return float(np.linalg.norm(_pixels(perturbed) - _pixels(reference)))
