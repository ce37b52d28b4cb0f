"""Averaging a model's maps over the reverse complement and small shifts of the window."""

from collections.abc import Iterator, Sequence

import numpy as np

from contactbench.maps import pack, unpack
from contactbench.models.contract import Model, Prediction
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome, OtherStrand


def predict_averaged(
    model: Model,
    genome: Genome,
    windows: Sequence[Window],
    cell_types: Sequence[str],
    shifts_bp: Sequence[int],
    both_strands: bool,
) -> Iterator[Prediction]:
    """The mean over the window itself and each shift of it, on one strand or both.

    The first view decides which pixels are missing; another may put a deletion one bin away.
    """
    geometry = model.geometry
    views: list[Iterator[Prediction]] = []
    for shift_bp in dict.fromkeys([0, *shifts_bp]):
        moved = [_moved(window, shift_bp, geometry.window_bp) for window in windows]
        views.append(model.predict(genome, moved, cell_types))
        if both_strands:
            n, first_diagonal = geometry.n_bins, geometry.first_diagonal
            places = np.arange(len(pack(np.empty((n, n)), first_diagonal)), dtype=float)
            flip = pack(unpack(places, n, first_diagonal)[::-1, ::-1], first_diagonal).astype(int)
            turned = [w.on_other_strand(geometry.window_bp, genome.lengths[w.chrom]) for w in moved]
            backward = model.predict(OtherStrand(genome), turned, cell_types)
            views.append(maps[:, flip] for maps in backward)
    for first, *others in zip(*views, strict=True):
        if others:
            stack = np.stack([first, *others])
            counts = np.where(np.isnan(first), np.nan, (~np.isnan(stack)).sum(axis=0))
            first = (np.nansum(stack, axis=0) / counts).astype(np.float32)
        yield first


def _moved(window: Window, shift_bp: int, window_bp: int) -> Window:
    """The shifted window; an edit that no longer lies wholly in it is left out."""
    start, edit = window.start + shift_bp, window.edit
    if shift_bp and edit and not (start <= edit.position and edit.end <= start + window_bp):
        return Window(window.chrom, start)
    return window._replace(start=start)
