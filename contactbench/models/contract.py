"""What the benchmark asks of a model, and what the frames mean.

shifted   The edited window is cut or filled to its usual length, as in the paper.
aligned   Both sides of the edit keep the reference's pooling phase and coordinates.
remapped  A black box's map of the edited window, moved to the reference's coordinates.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from contactbench.maps import Geometry
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome

Prediction = NDArray[np.float32]
"""One window's packed maps, a row for each cell type that was asked for."""

NO_BIN = -1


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


def seam(window: Window, geometry: Geometry) -> tuple[int, int]:
    """(how many bins keep the reference's numbering, how many the edit adds after them).

    The second is the change of length in bins, rounded with halves away from zero.
    """
    if window.edit is None or window.frame == "shifted":
        return geometry.window_bins, 0
    growth_bp, bin_bp = window.edit.growth_bp, geometry.bin_bp
    added = int(np.sign(growth_bp)) * ((2 * abs(growth_bp) + bin_bp) // (2 * bin_bp))
    through_edit = (window.edit.position - window.start) // bin_bp + 1
    return min(through_edit, geometry.window_bins + added), added


def source_bins(window: Window, geometry: Geometry) -> tuple[int, ...]:
    """For each bin of the map, the edited window's bin that goes there; NO_BIN if deleted."""
    kept, added = seam(window, geometry)
    bins = np.arange(geometry.n_bins) + geometry.crop_bins
    moved = np.where(bins + added < kept, NO_BIN, bins + added)
    return tuple(np.where(bins < kept, bins, moved).tolist())


class Pixels(NamedTuple):
    """Which pixels of a packed map exist, and where each lies in the edited window's map."""

    present: NDArray[np.bool_]
    rows: NDArray[np.int64]
    columns: NDArray[np.int64]

    def scatter(self, values: Prediction) -> Prediction:
        """[..., present pixel] as packed maps, NaN elsewhere."""
        if len(self.rows) == len(self.present):
            return values
        maps = np.full((*values.shape[:-1], len(self.present)), np.nan, np.float32)
        maps[..., self.present] = values
        return maps


@lru_cache(maxsize=4)
def find_pixels(sources: tuple[int, ...], first_diagonal: int) -> Pixels:
    rows, columns = np.array(sources)[np.array(np.triu_indices(len(sources), first_diagonal))]
    # Bins that a deletion brings side by side meet on a diagonal that the model does not predict.
    present = (rows != NO_BIN) & (columns != NO_BIN) & (columns - rows >= first_diagonal)
    return Pixels(present, rows[present], columns[present])
