"""Averaging a model's maps over the reverse complement and small shifts of the window."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import Geometry, pack, packed_size, unpack
from contactbench.models.contract import Model, Prediction
from contactbench.models.frames import align
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome, OtherStrand


def checked_shifts(shifts_bp: Sequence[int], geometry: Geometry) -> tuple[int, ...]:
    """The distinct shifts other than 0, sorted. None may be over half a bin."""
    most_bp = geometry.bin_bp // 2
    if too_far := [shift for shift in shifts_bp if abs(shift) > most_bp]:
        raise InputError(
            f"a shift of {too_far[0]} bp would blur the map; keep within half a bin, {most_bp}."
        )
    return tuple(sorted(set(shifts_bp) - {0}))


def predict_averaged(
    model: Model,
    genome: Genome,
    windows: Sequence[Window],
    cell_types: Sequence[str],
    shifts_bp: Sequence[int],
    both_strands: bool,
) -> Iterator[Prediction]:
    """Predict each window's maps, averaged over the window and its shifts, on one strand or both.

    A pixel that any view lacks is missing: a mean of fewer views than the reference's would differ
    from it even where the edit changes nothing.
    """
    geometry = model.geometry
    if shifts_bp or both_strands:
        windows = [_with_seam_fixed(window, genome, geometry) for window in windows]
    views: list[Iterator[Prediction]] = []
    for shift_bp in dict.fromkeys([0, *shifts_bp]):
        moved = [_moved(window, shift_bp, geometry.window_bp) for window in windows]
        views.append(model.predict(genome, moved, cell_types))
        if both_strands:
            flip = _flipped_order(geometry)
            turned = [_turned(window, genome, geometry) for window in moved]
            backward = model.predict(OtherStrand(genome), turned, cell_types)
            views.append(maps[:, flip] for maps in backward)
    for first, *others in zip(*views, strict=True):
        yield np.mean([first, *others], axis=0, dtype=np.float32) if others else first


def _flipped_order(geometry: Geometry) -> NDArray[np.intp]:
    """The order of a packed map's pixels that reverses its bins, as on the other strand."""
    n_bins, first_diagonal = geometry.n_bins, geometry.first_diagonal
    places = np.arange(packed_size(n_bins, first_diagonal), dtype=float)
    return pack(unpack(places, n_bins, first_diagonal)[::-1, ::-1], first_diagonal).astype(np.intp)


def _with_seam_fixed(window: Window, genome: Genome, geometry: Geometry) -> Window:
    """The window, made to mask or drop the same bins in every view."""
    kept, added, _ = align(window, genome, geometry)
    return window._replace(seam_bin=kept) if added else window


def _turned(window: Window, genome: Genome, geometry: Geometry) -> Window:
    """The window on the other strand, where the bins after its seam come first."""
    turned = window.on_other_strand(geometry.window_bp, genome.lengths[window.chrom])
    if window.seam_bin is None:
        return turned
    kept, added, _ = align(window, genome, geometry)
    return turned._replace(seam_bin=geometry.window_bins - kept - max(-added, 0))


def _moved(window: Window, shift_bp: int, window_bp: int) -> Window:
    """The shifted window; an edit that no longer lies wholly in it is left out."""
    start, edit = window.start + shift_bp, window.edit
    if shift_bp and edit and not (start <= edit.position and edit.end <= start + window_bp):
        return Window(window.chrom, start)
    return window._replace(start=start)
