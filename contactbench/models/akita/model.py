"""Akita as a model: windows and frames in, maps out, on any engine."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from contactbench.models.akita.engine import Engine
from contactbench.models.akita.network import Network
from contactbench.models.akita.sharing import Request, SharedTower
from contactbench.models.akita.weights import Floats, read_weights
from contactbench.models.contract import Prediction
from contactbench.models.frames import Alignment, align, find_pixels
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome

_WINDOWS_AT_ONCE = 512  # their towers take 100 MB


class Akita:
    """A network of the Akita family on an engine, which must have that network's weights."""

    def __init__(self, engine: Engine, network: Network) -> None:
        self.engine = engine
        self.name = network.name
        self.geometry = network.geometry
        self.cell_types = network.cell_types
        self.reference_frame = network.reference_frame
        self._tower_channels = network.architecture.tower_channels
        self._tower = SharedTower(engine, network.architecture)

    def predict(
        self, genome: Genome, windows: Sequence[Window], cell_types: Sequence[str]
    ) -> Iterator[Prediction]:
        """Each window's packed maps, as [cell type, pixel]."""
        outputs = [self.cell_types.index(cell_type) for cell_type in cell_types]
        for start in range(0, len(windows), _WINDOWS_AT_ONCE):
            group = windows[start : start + _WINDOWS_AT_ONCE]
            alignments = [align(window, genome, self.geometry) for window in group]
            yield from self._heads(alignments, self._towers(genome, group, alignments), outputs)

    def _towers(
        self, genome: Genome, windows: Sequence[Window], alignments: Sequence[Alignment]
    ) -> list[Floats]:
        """Each window's tower output, as [bin, channel]."""
        window_bp = self.geometry.window_bp
        towers, requests = [], []
        for window, (kept, added, _) in zip(windows, alignments, strict=True):
            bins = np.empty((self.geometry.window_bins + added, self._tower_channels), np.float32)
            towers.append(bins)
            if window.frame == "shifted":
                requests.append(Request(window.shifted(window_bp), 0, bins))
            else:
                # Anchored at its start up to the edit and at its end after it, the edited window
                # has the reference's pooling phase on both sides.
                dna, length_bp = window.edited(window_bp), len(bins) * self.geometry.bin_bp
                requests.append(Request(dna.cut(0, length_bp), 0, bins[:kept]))
                requests.append(Request(dna.cut(len(dna) - length_bp, len(dna)), kept, bins[kept:]))
        self._tower.fill(genome, requests)
        return towers

    def _heads(
        self, alignments: Sequence[Alignment], towers: list[Floats], outputs: list[int]
    ) -> Iterator[Prediction]:
        """The towers' maps. Neighbours that need the same pixels go to the engine together."""

        def shape(index: int) -> tuple[int, tuple[int, ...]]:
            return len(towers[index]), alignments[index].sources

        for (_, sources), indices in groupby(range(len(towers)), shape):
            pixels = find_pixels(sources, self.geometry.first_diagonal)
            alike = [towers[index] for index in indices]
            for start in range(0, len(alike), self.engine.head_batch):
                bins = np.stack(alike[start : start + self.engine.head_batch])
                values = np.empty((len(bins), len(outputs), 0), np.float32)
                if len(pixels.rows):
                    values = self.engine.head(bins, pixels.rows, pixels.columns, outputs)
                yield from pixels.scatter(values)


def load_network(network: Network, weight_file: Path, engine: str) -> Akita:
    """The network with the weights of this file, on the `cpu` or the `keras` engine."""
    weights = read_weights(weight_file, network)
    if engine == "cpu":
        from contactbench.models.akita.cpu.engine import CpuEngine

        return Akita(CpuEngine(weights), network)
    from contactbench.models.akita.keras_engine import KerasEngine

    return Akita(KerasEngine(weights), network)
