"""What the benchmark asks of a model."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import Geometry
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome

Prediction = NDArray[np.float32]
"""One window's packed maps, a row for each cell type that was asked for."""


class Model(Protocol):
    """Turns windows of a genome, edited or not, into maps of ln(observed/expected)."""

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


def choose_cell_types(asked: Sequence[str], known: Sequence[str], model: str) -> tuple[str, ...]:
    """The `known` cell types that were asked for, in any case or as `all`; by default the first."""
    by_lower_case = {name.lower(): name for name in known}
    if unknown := [name for name in asked if name.lower() not in [*by_lower_case, "all"]]:
        choices = f"choose from {', '.join(known)}" if any(known) else "it has none"
        raise InputError(f"{model} has no cell type {unknown[0]!r}; {choices}.")
    wanted = {name.lower() for name in asked or known[:1]}
    return tuple(name for lower, name in by_lower_case.items() if wanted & {lower, "all"})
