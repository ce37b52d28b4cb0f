"""What the benchmark asks of a model."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from contactbench.maps import Geometry
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome

Prediction = NDArray[np.float32]
"""One window's packed maps, a row for each cell type that was asked for."""


class Model(Protocol):
    name: str
    geometry: Geometry
    cell_types: tuple[str, ...]
    """The first is the default; a model without any has the one name ""."""
    reference_frame: str
    """Its frame in reference coordinates: aligned or remapped."""

    def predict(
        self, genome: Genome, windows: Sequence[Window], cell_types: Sequence[str]
    ) -> Iterator[Prediction]:
        """The windows' maps, in order. A map never depends on the other windows."""
        ...
