"""The design of CHESS's experiments: their conditions, and the maps that each one compares."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from contactbench.errors import InputError
from contactbench.maps import MAX_PAIRS
from contactbench.models.synthetic.domains import MOST_BINS, Matrix
from contactbench.models.synthetic.trials import (
    SMALLEST_QUERY_BINS,
    Condition,
    Maps,
    SyntheticMaps,
    observe,
)
from contactbench.seeds import seeded

# The paper's depths, in reads per Mb.
DEEP, SHALLOW, SHALLOW_MOUSE = 1_500_000, 100_000, 60_000

DEPTHS = (DEEP, SHALLOW, 25_000)
NOISES = (0, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)
FACTORS = (0.2, 0.3, 0.45, 0.6, 0.8, 1)

_OTHER_SIZES_BINS = (60, 150)
_PIXELS_AT_ONCE = 2**22
_MOST_REFERENCE_PIXELS = 10**8


def require_range(option: str, values: Iterable[float], low: float, high: float) -> None:
    """Raise InputError if a value of an option is outside `low` to `high` (which may be inf)."""
    for value in values:
        if not low <= value <= high:
            allowed = f"at least {low:g}" if high == np.inf else f"from {low:.3g} to {high:,g}"
            raise InputError(f"--{option} is {value}; it must be {allowed}.")


def require_room(bins: int, n_references: int, n_decoys: int) -> None:
    """Raise InputError if the references or decoys are too few to rank, or too many to hold."""
    most_references = _MOST_REFERENCE_PIXELS // max(bins, *_OTHER_SIZES_BINS) ** 2
    require_range("references", [n_references], 2, most_references)
    require_range("decoys", [n_decoys], 2, MAX_PAIRS // n_references)


def conditions(
    bins: int,
    is_measured: bool = False,
    depths: Sequence[int] = (),
    noises: Sequence[float] = (),
    factors: Sequence[float] = (),
) -> list[Condition]:
    """The conditions: each noise at each depth, and each size factor at the greatest depth.

    If no depths, noises or factors are given, those of the paper's other tests are added.
    """
    require_range("depth", depths, 1, np.inf)
    require_range("noise", noises, 0, 1)
    require_range("factor", factors, SMALLEST_QUERY_BINS / bins, 1)
    clean = Condition(bins, max(depths or DEPTHS))
    chosen = [Condition(bins, d, noise) for d in depths or DEPTHS for noise in noises or NOISES]
    chosen += [clean._replace(factor=factor) for factor in factors or FACTORS]
    if not (depths or noises or factors):
        chosen += [Condition(bins, SHALLOW, 0.25, factor) for factor in FACTORS]
        chosen += [
            unequal._replace(transform=transform)
            for unequal in (clean._replace(query_noise=0.8), clean._replace(factor=0.45))
            for transform in ("oe", "log2", "balanced")
        ]
        if is_measured:
            chosen.append(Condition(bins, SHALLOW_MOUSE, 0.8))
        else:
            chosen += [Condition(n, DEEP, 0, f) for n in _OTHER_SIZES_BINS for f in FACTORS]
    # A condition's text seeds its draws, so 0 and 0.0 must be written alike.
    floats = (c._replace(noise=float(c.noise), factor=float(c.factor)) for c in chosen)
    return [c for c in dict.fromkeys(floats) if c.query_bins >= SMALLEST_QUERY_BINS]


class TrialMaps(NamedTuple):
    """One condition's maps, as stacks of shape (maps, bins, bins); queries may have fewer bins.

    The decoys are made as they are asked for, a stack at a time. `depths` are the references'
    reads per Mb.
    """

    references: Matrix
    depths: Matrix
    partners: Matrix
    decoys: Iterator[Matrix]


def trial_maps(maps: Maps, condition: Condition, seed: int) -> TrialMaps:
    """Sequence the references, their true partners and the decoys under one condition."""
    random = seeded(seed, repr(condition))

    def queries(numbers: Sequence[int]) -> Matrix:
        return np.array([observe(maps, number, condition, True, random)[0] for number in numbers])

    observed = [observe(maps, number, condition, False, random) for number in maps.references]
    references, depths = (np.array(values) for values in zip(*observed, strict=True))
    at_once = max(1, _PIXELS_AT_ONCE // condition.bins**2)
    decoys = (queries(maps.decoys[k : k + at_once]) for k in range(0, len(maps.decoys), at_once))
    return TrialMaps(references, depths, queries(maps.references), decoys)


def reference_and_decoy(maps: Maps, bins: int, seed: int) -> tuple[Matrix, Matrix]:
    """The first reference and a decoy that is unrelated to it, as deep and clean O/E."""
    clean, decoy = Condition(bins, DEEP), maps.decoys[int(maps.unrelated[0].argmax())]
    return _example(maps, maps.references[0], clean, seed), _example(maps, decoy, clean, seed)


def example_maps(maps: Maps, bins: int, seed: int) -> tuple[dict[str, Matrix], dict[str, Matrix]]:
    """The first reference as ln(O/E) by caption: with more and more noise, then ever smaller."""

    def shown(noise: float = 0.0, factor: float = 1.0) -> Matrix:
        condition = Condition(bins, DEEP, noise, factor)
        return np.log(_example(maps, maps.references[0], condition, seed))

    noisy = {f"{noise:.0%} noise": shown(noise=noise) for noise in (0, 0.5, 0.8, 0.95)}
    return noisy, {f"factor {factor:g}": shown(factor=factor) for factor in (1, 0.8, 0.6, 0.45)}


def _example(maps: Maps, number: int, condition: Condition, seed: int) -> Matrix:
    return observe(maps, number, condition, True, seeded(seed, repr(condition)))[0]


def one_synthetic_map(condition: Condition, layout: int, seed: int) -> tuple[Matrix, float]:
    """The balanced map of a numbered layout, and the reads per Mb that it reached."""
    bins = condition.bins
    require_range("factor", [condition.factor], SMALLEST_QUERY_BINS / bins, MOST_BINS / bins)
    require_range("noise", [condition.noise], 0, 1)
    require_range("depth", [condition.depth], 0, np.inf)
    require_range("layout", [layout], 0, np.inf)
    balanced, random = (
        condition._replace(transform="balanced"),
        np.random.default_rng([seed, layout]),
    )
    return observe(SyntheticMaps(0, 0, 0), layout, balanced, True, random)
