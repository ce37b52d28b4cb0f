"""Anyone's model: an object that states its geometry and turns one-hot DNA into maps."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import Geometry, as_map, pack, packed_size, unpack
from contactbench.models.contract import Prediction
from contactbench.models.frames import NO_BIN, align, find_pixels
from contactbench.models.precision import turn_off_tf32
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome, one_hot


class BlackBox:
    """A user's function of [1, base, 4] one-hot DNA, as a `Model`."""

    reference_frame = "remapped"

    def __init__(self, function: Any, default_name: str) -> None:
        if not isinstance(getattr(function, "geometry", None), Geometry) or not callable(function):
            raise InputError(
                f"the model {default_name} must be callable on one-hot DNA and have a `geometry`, "
                "such as contactbench.Geometry(window_bp=2**20, bin_bp=2048)."
            )
        self._function = function
        self.geometry: Geometry = function.geometry
        self.name = str(getattr(function, "name", default_name))
        self.cell_types = tuple(map(str, getattr(function, "cell_types", [""])))

    def predict(
        self, genome: Genome, windows: Sequence[Window], cell_types: Sequence[str]
    ) -> Iterator[Prediction]:
        """Each window's packed maps, as [cell type, pixel]."""
        geometry = self.geometry
        outputs = [self.cell_types.index(cell_type) for cell_type in cell_types]
        for window in windows:
            codes = window.shifted(geometry.window_bp).codes(genome)
            maps = self._packed(self._call(one_hot(codes[None])))[outputs]
            yield maps if window.frame == "shifted" else self._remap(maps, window, genome)

    def _call(self, sequences: NDArray[np.float32]) -> NDArray[np.float32]:
        turn_off_tf32()
        torch = sys.modules.get("torch")
        if torch and isinstance(self._function, torch.nn.Module):
            device = next(self._function.parameters(), torch.empty(0)).device
            with torch.no_grad():
                maps = self._function.eval()(torch.from_numpy(sequences).to(device))
            return np.asarray(maps.float().cpu())
        return np.asarray(self._function(sequences), np.float32)

    def _packed(self, maps: NDArray[np.float32]) -> Prediction:
        """The model's answer for one sequence, in any shape allowed, as [cell type, pixel]."""
        n, first_diagonal = self.geometry.n_bins, self.geometry.first_diagonal
        n_pixels, n_outputs = packed_size(n, first_diagonal), len(self.cell_types)
        tails = [(n_outputs,), ()] if n_outputs == 1 else [(n_outputs,)]
        if maps.shape in [(1, n, n, *tail) for tail in tails]:
            squares = np.moveaxis(maps.reshape(n, n, -1), -1, 0)
            name = f"a map from {self.name}"
            return np.stack([pack(as_map(square, name), first_diagonal) for square in squares])
        if maps.shape in [(1, n_pixels, *tail) for tail in tails]:
            if np.isinf(maps).any():
                raise InputError(f"{self.name} returned infinite values; make them NaN.")
            return maps.reshape(n_pixels, -1).T
        raise InputError(
            f"{self.name} returned shape {maps.shape} for one sequence; its geometry calls for "
            f"(1, {n}, {n}) or the upper triangle (1, {n_pixels}), with a last axis if it names "
            f"several `cell_types` (it names {n_outputs})."
        )

    def _remap(self, maps: Prediction, window: Window, genome: Genome) -> Prediction:
        """Maps of the edited window, with their bins moved to the reference's coordinates."""
        n, first_diagonal = self.geometry.n_bins, self.geometry.first_diagonal
        sources = np.array(align(window, genome, self.geometry).sources) - self.geometry.crop_bins
        sources[(sources < 0) | (sources >= n)] = NO_BIN  # an insertion pushes bins off the map
        pixels = find_pixels(tuple(sources.tolist()), first_diagonal)
        squares = np.stack([unpack(packed, n, first_diagonal) for packed in maps])
        return pixels.scatter(squares[:, pixels.rows, pixels.columns])
