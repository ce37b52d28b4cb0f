"""The tower and the head as an engine. It uses one core, and scratch space that is its own."""

from collections.abc import Sequence

import numpy as np

from contactbench.models.akita.cpu.head import Head
from contactbench.models.akita.cpu.tower import Tower
from contactbench.models.akita.engine import Branches, Indices
from contactbench.models.akita.weights import Floats, Weights
from contactbench.perturbations.genome import Codes


class CpuEngine:
    """An `Engine` of compiled kernels."""

    head_batch = 1

    def __init__(self, weights: Weights) -> None:
        self._tower = Tower(weights.tower)
        self._head = Head(weights)

    def tower(self, codes: Codes, layers: Sequence[Branches], wanted: Indices) -> list[Floats]:
        """Run the tower on DNA, giving a [bin, channel] array for each branch."""
        return self._tower(codes, layers, wanted)

    def head(self, bins: Floats, rows: Indices, columns: Indices, outputs: Sequence[int]) -> Floats:
        """Run the head on the tower's bins, giving [map, output, pixel]."""
        return np.stack([self._head(one, rows, columns, outputs) for one in bins])
