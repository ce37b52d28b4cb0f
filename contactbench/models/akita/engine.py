"""What an engine supplies: Akita's arithmetic, and nothing about windows or edits."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from contactbench.models.akita.weights import Floats
from contactbench.perturbations.genome import Codes

Indices = NDArray[np.int64]


class Branches(NamedTuple):
    """The ways in which one tower layer's convolutions are pooled, sorted by parent.

    Position t of branch b is the larger of positions 2 t + offset[b] and the next one in the
    convolution of the previous layer's branch parent[b]. The first layer's parents are sequences.
    """

    parent: Indices
    offset: Indices


class Engine(Protocol):
    """Runs one network's tower and head, with the sizes of the weights that it was given."""

    head_batch: int
    """How many maps to give `head` in one call."""

    def tower(self, codes: Codes, layers: Sequence[Branches], wanted: Indices) -> list[Floats]:
        """Run the tower on [sequence, base] codes, pooling as `layers` say.

        Returns, for each branch b of the last layer, its bins from wanted[b, 0] up to wanted[b, 1],
        as [bin, channel].
        """
        ...

    def head(self, bins: Floats, rows: Indices, columns: Indices, outputs: Sequence[int]) -> Floats:
        """Run the head on the tower's [map, bin, channel], giving [map, output, pixel].

        Only the pixels at `rows` and `columns` are returned; no row may exceed its column.
        """
        ...
