"""The map that distortions start from: one domain, predicted from otherwise blank DNA."""

from typing import NamedTuple

import numpy as np

from contactbench.maps import Geometry, Packed, unpack
from contactbench.models.contract import Model
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Codes, Genome, reverse_complement
from contactbench.perturbations.simulated import random_dna
from contactbench.perturbations.sites import CONSENSUS, MOTIF_BP, find_matches
from contactbench.seeds import seeded

CLEAR_CONTRAST = 0.3

_COPIES = (1, 2, 4, 8, 16, 32)
_SLOT_BP = 50
_FAINTEST_MATCH = 0.75  # below what counts as a site, since a network may still respond to it


class Template(NamedTuple):
    """A packed map of one domain, and the same map `subdivided` by a boundary at its centre.

    Each boundary has `copies` CTCF motifs, and `contrast` is the `domain_contrast` that they add.
    """

    domain: Packed
    subdivided: Packed
    copies: int
    contrast: float


def blank_dna(length_bp: int, rng: np.random.Generator) -> Codes:
    """Random DNA whose CTCF matches have been shuffled away."""
    codes = random_dna(length_bp, rng)
    while len(starts := find_matches(codes, _FAINTEST_MATCH).start):
        for start in starts:
            rng.shuffle(codes[start : start + MOTIF_BP])
    return codes


def with_boundaries(blank: Codes, copies: int, *, subdivided: bool = False) -> Codes:
    """Plant a domain's boundaries in blank DNA, each of `copies` CTCF motifs.

    Forward motifs go a quarter of the way along, and reverse ones at three quarters. If
    `subdivided`, both also go back to back at the middle.
    """
    codes, quarter, span_bp = blank.copy(), len(blank) // 4, copies * _SLOT_BP
    forward, reverse = CONSENSUS, reverse_complement(CONSENSUS)
    arrays = [(quarter, forward), (3 * quarter - span_bp, reverse)]
    if subdivided:
        arrays += [(2 * quarter - span_bp, reverse), (2 * quarter, forward)]
    for first, motif in arrays:
        for start in range(first, first + span_bp, _SLOT_BP):
            codes[start : start + MOTIF_BP] = motif
    return codes


def domain_contrast(packed: Packed, geometry: Geometry) -> float:
    """Mean contact inside the window's middle half, less that across its two edges."""
    contacts = np.nan_to_num(unpack(packed, geometry.n_bins, geometry.first_diagonal))
    places = (np.arange(geometry.n_bins) + geometry.crop_bins + 0.5) / geometry.window_bins
    inside = abs(places - 0.5) < 0.25
    if inside.all() or not inside.any():
        return 0.0
    return float(contacts[inside][:, inside].mean() - contacts[inside][:, ~inside].mean())


def make_template(model: Model, cell_type: str) -> Template:
    """Predict the template, with the fewest motifs that give a clear domain, or else the best."""
    geometry = model.geometry
    blank = blank_dna(geometry.window_bp, seeded(0, "template"))  # the same in every run

    def predict(copies: int, subdivided: bool = False) -> Packed:
        genome = Genome({"template": with_boundaries(blank, copies, subdivided=subdivided)})
        return next(model.predict(genome, [Window("template", 0)], [cell_type]))[0]

    maps, contrasts, without = {}, {}, predict(0)
    for copies in _COPIES:
        maps[copies] = predict(copies)
        contrasts[copies] = domain_contrast(maps[copies] - without, geometry)
        more_fit = 2 * copies * _SLOT_BP <= geometry.window_bp // 8
        if contrasts[copies] >= CLEAR_CONTRAST or not more_fit:
            break
    copies = max(contrasts, key=contrasts.__getitem__)
    return Template(maps[copies], predict(copies, subdivided=True), copies, contrasts[copies])
