"""Every pair of an evaluation, ready to score.

Distorted and degraded maps are seeded functions of the stored ones, and would take twice their
disk, so each is made again whenever a scorer needs it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.harness.storage.store import Pairs, open_pairs
from contactbench.maps import Geometry, Map, Packed
from contactbench.models.read_sampling import sample_reads
from contactbench.perturbations.distortions import distort
from contactbench.scoring.facts import PairFacts
from contactbench.scoring.places import facts_at
from contactbench.scoring.unpacking import frozen_pairs
from contactbench.seeds import seeded

TEMPLATE = -1


class Derived(NamedTuple):
    """A stored map or the TEMPLATE, after any change. Each `draw` has its own random numbers."""

    map_id: int
    change: str = ""
    level: float = 0
    draw: int = 0


Pair = tuple[Derived, Derived]


def describe_pairs(pairs: pd.DataFrame, stored: Pairs) -> list[Pair]:
    """How to make the two maps of each row of pairs.tsv."""
    map_ids = dict(zip(stored.table["id"], stored.map_ids.tolist(), strict=True))
    described = []
    for row in pairs.itertuples():
        if not row.source:
            described.append((Derived(TEMPLATE), Derived(TEMPLATE, row.change, row.level)))
            continue
        reference, perturbed = map_ids[row.source]
        change, level = ("", 0) if row.source == row.id else (row.change, row.level)
        if change and row.role == "floor":  # two samplings of one map
            perturbed = reference
        described.append((Derived(reference, change, level), Derived(perturbed, change, level, 1)))
    return described


@dataclass(frozen=True, eq=False)
class TaskMaps:
    """What a worker needs to make any pair."""

    store: Path
    template: tuple[Packed, Packed]
    geometry: Geometry
    seed: int

    def make(self, wanted: Derived, stored: Pairs | None = None) -> Packed:
        domain, subdivided = self.template
        packed = (
            domain if stored is None or wanted.map_id == TEMPLATE else stored.packed(wanted.map_id)
        )
        if not wanted.change:
            return packed
        # Levels share their random numbers, so that a curve shows the level and not the luck.
        rng = seeded(self.seed, f"{wanted.change} of map {wanted.map_id}, draw {wanted.draw}")
        if wanted.change == "reads":
            return sample_reads(packed, wanted.level, self.geometry, rng)
        return distort(packed, wanted.change, wanted.level, self.geometry, rng, subdivided)

    def frozen(
        self, pairs: Sequence[Pair], places: NDArray[np.void]
    ) -> Iterator[tuple[Map, Map, PairFacts]]:
        """The pairs as scorers receive them. Neighbours with one reference share work on it."""
        maps = list(dict.fromkeys(chain.from_iterable(pairs)))
        numbered = [(maps.index(a), maps.index(b), self.geometry.n_bins) for a, b in pairs]
        with open_pairs(self.store) as stored:
            unpacked = frozen_pairs(
                lambda k: self.make(maps[k], stored), numbered, self.geometry.first_diagonal
            )
            for place in places:
                yield *next(unpacked), facts_at(place, predicted=True)
