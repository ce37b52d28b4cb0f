"""A planted change, against libraries that differ in a way that is not biology.

A change and its control have the same nuisance, whose strength varies among cases. So a scorer
that reacts to it ranks some controls above changes, and one that detects it learns no answer.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from contactbench.suite import measures, planting
from contactbench.suite.family import Family, Inputs, in_turn, new_draw
from contactbench.suite.pair import Materials, Side, from_reads
from contactbench.suite.reads import Values, draw_reads, flat, pixel_order, thin_reads
from contactbench.suite.shapes import SHAPES
from contactbench.suite.table import Row

_CASES_PER_NUISANCE = 140
_Z_RANGE = (3.0, 30.0)

# Each nuisance runs evenly from nothing to these.
_MOST_EXPONENT_CHANGE = 0.6
_MOST_RANDOM_SHARE = 0.5
_MOST_BIAS_SD = 0.5
_MOST_MISSING_SHARE = 0.2

_BIAS_BALANCED_AWAY = 0.5  # balancing is never exact


class Nuisance(NamedTuple):
    """Factors for each flat pixel's reads and each bin's weight, and a share of random reads."""

    of_pixel: Values | float = 1.0
    of_weight: Values | float = 1.0
    random_share: float = 0.0


def _decay(strength: float, n_bins: int, rng: np.random.Generator) -> Nuisance:
    exponent = strength * _MOST_EXPONENT_CHANGE * rng.choice([-1, 1])
    return Nuisance(of_pixel=np.maximum(pixel_order(n_bins).distances, 1) ** exponent)


def _ligations(strength: float, n_bins: int, rng: np.random.Generator) -> Nuisance:
    return Nuisance(random_share=strength * _MOST_RANDOM_SHARE)


def _bias(strength: float, n_bins: int, rng: np.random.Generator) -> Nuisance:
    bias = np.exp(rng.normal(0, strength * _MOST_BIAS_SD, n_bins))
    return Nuisance(flat(np.outer(bias, bias)), bias**-_BIAS_BALANCED_AWAY)


def _missing(strength: float, n_bins: int, rng: np.random.Generator) -> Nuisance:
    present = np.ones(n_bins)
    present[rng.permutation(n_bins)[: round(strength * _MOST_MISSING_SHARE * n_bins)]] = 0
    return Nuisance(flat(np.outer(present, present)), np.where(present, 1.0, np.nan))


NUISANCES: dict[str, Callable[[float, int, np.random.Generator], Nuisance]] = {
    "distance decay": _decay,
    "random ligations": _ligations,
    "bin bias": _bias,
    "missing bins": _missing,
}


def draw(inputs: Inputs) -> Iterator[Row]:
    """Yield controls and planted changes for each nuisance, at a random strength in each case."""
    for name in NUISANCES:
        rng = inputs.rng(f"nuisance {name}")
        shapes, strengths = in_turn(list(SHAPES), rng), planting.strengths(*_Z_RANGE, rng)
        for spot in planting.spots(inputs, name, _CASES_PER_NUISANCE, rng):
            nuisance = {"strength": round(rng.random(), 4), "nuisance_draw": new_draw(rng)}
            for row in planting.plant(spot, next(shapes), next(strengths), rng):
                yield row._replace(details={**row.details, **nuisance})


def make(row: Row, materials: Materials) -> tuple[Side, Side]:
    """Make a row's two maps, with the nuisance and any planted change in the perturbed one."""
    details, n_bins = row.details, row.n_bins
    reference, sample, weights = planting.halves(row, materials)
    shared_rng = np.random.default_rng(details["nuisance_draw"])
    nuisance = NUISANCES[row.task](details["strength"], n_bins, shared_rng)
    factor = planting.planted_factor(row)
    factor = np.ones(len(pixel_order(n_bins).rows)) if factor is None else factor
    counts = sample(factor * nuisance.of_pixel, np.random.default_rng(details["draws"][1]))
    if nuisance.random_share:
        main, second, far = details["totals"]
        n_random = round(nuisance.random_share * far)
        visible = np.nan_to_num(1 / weights)
        ligated = draw_reads(flat(np.outer(visible, visible)), [0, 0, n_random], n_bins, shared_rng)
        kept = thin_reads(counts, None, [main, second, far - n_random], n_bins, shared_rng)
        counts = kept + ligated
    return reference, from_reads(counts, weights * nuisance.of_weight)


FAMILY = Family(
    "nuisance",
    "Does it still find a change when the libraries also differ for technical reasons?",
    draw,
    make,
    planting.true_change,
    measures.auroc_across_cases,
)
