"""What a family of tasks is, and what it draws from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from contactbench.maps import Geometry, Map
from contactbench.seeds import seeded
from contactbench.suite.measured import MeasuredSet
from contactbench.suite.measures import Measure
from contactbench.suite.pair import Materials, Side
from contactbench.suite.site_edits import SiteEdits
from contactbench.suite.splits import GenomeBlock
from contactbench.suite.table import Row

Choice = TypeVar("Choice")

FEWEST_CASES = 6


@dataclass(frozen=True)
class Inputs:
    """Everything that a family draws its rows from.

    `reference_frame` is the model's: aligned or remapped. `notes` collects sentences for the user
    on where the inputs fell short.
    """

    seed: int
    size: float
    geometry: Geometry
    reference_frame: str
    blocks: list[GenomeBlock]
    site_edits: SiteEdits
    sets: list[MeasuredSet]
    notes: list[str] = field(default_factory=list)

    def count(self, usual: int) -> int:
        """How many cases to draw, where a suite of the default size has `usual`."""
        return max(round(usual * self.size), FEWEST_CASES)

    def rng(self, purpose: str) -> np.random.Generator:
        """A random generator that depends only on the suite's seed and on `purpose`."""
        return seeded(self.seed, purpose)


@dataclass(frozen=True)
class Family:
    """A column of the leaderboard: the mean skill over its tasks.

    `draw` gives its rows. A row's details list, under "windows", any predicted maps that it needs.
    `make` gives a row's reference and perturbed map, from the row and the materials alone.
    `true_change` is what was done to the perturbed map, in ln(contacts), or None if unknown.
    """

    name: str
    question: str
    draw: Callable[[Inputs], Iterable[Row]]
    make: Callable[[Row, Materials], tuple[Side, Side]]
    true_change: Callable[[Row, Materials], Map | None]
    measure: Measure


def in_turn(choices: Sequence[Choice], rng: np.random.Generator) -> Iterator[Choice]:
    """Yield every choice equally often, without end.

    Each round is shuffled, so no pattern repeats.
    """
    while True:
        for number in rng.permutation(len(choices)):
            yield choices[number]


def new_draw(rng: np.random.Generator) -> int:
    """A seed to keep in a row, for random numbers that are drawn when its pair is made."""
    return int(rng.integers(2**48))
