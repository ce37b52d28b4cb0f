"""What the catalogue says about a trained network of the Akita family."""

from dataclasses import dataclass

from contactbench.maps import Geometry
from contactbench.models.akita.architecture import Architecture


@dataclass(frozen=True, kw_only=True)
class WeightFile:
    """Where a network's published weights are, and how to know them.

    A file holds them if its tensors have the checksum, or else if they give the known answer.
    """

    name: str
    addresses: tuple[str, ...]
    """The folders on the web that have the file, tried in order."""
    tensors_sha256: str
    """What `weights.tensors_sha256` gives for the file."""
    answer: tuple[tuple[float, ...], ...] = ()
    """[cell type][pixel]: every `answer_step`th pixel of `probe.probe(model)`."""
    answer_step: int = 12_500


@dataclass(frozen=True, kw_only=True)
class Network:
    """A trained network, before its weights are read."""

    name: str
    """What results call it."""
    assembly: str
    """The genome that it was trained on."""
    cell_types: tuple[str, ...]
    """One for each output, in order. The first is the default."""
    architecture: Architecture
    weights: WeightFile
    reference_frame: str = "aligned"

    def __post_init__(self) -> None:
        if len(self.cell_types) != self.architecture.n_outputs:
            raise ValueError(f"{self.name} must name one cell type for each of its outputs.")

    @property
    def geometry(self) -> Geometry:
        """How the network's map lies in its window."""
        return self.architecture.geometry
