"""A change of known shape, planted in one half of a library's reads."""

from collections.abc import Iterator

from contactbench.suite import measures, planting
from contactbench.suite.family import Family, Inputs
from contactbench.suite.shapes import SHAPES
from contactbench.suite.table import Row

_CASES_PER_SHAPE = 140
_Z_RANGE = (2.0, 30.0)


def draw(inputs: Inputs) -> Iterator[Row]:
    """Yield a control and a planted change for each case of each shape."""
    for shape in SHAPES:
        rng = inputs.rng(f"planted {shape}")
        strengths = planting.strengths(*_Z_RANGE, rng)
        for spot in planting.spots(inputs, shape, _CASES_PER_SHAPE, rng):
            yield from planting.plant(spot, shape, next(strengths), rng)


FAMILY = Family(
    "planted",
    "Does it find a boundary, loop, stripe, domain or compartment change in counting noise?",
    draw,
    planting.make,
    planting.true_change,
    measures.auroc_across_cases,
)
