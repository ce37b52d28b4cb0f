"""What the frames mean: where each bin and pixel of a map lies in the edited window.

shifted   The edited window is cut or filled to its usual length, as in the paper.
aligned   Both sides of the edit keep the reference's pooling phase and coordinates.
remapped  A black box's map of the edited window, moved to the reference's coordinates.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import Geometry
from contactbench.models.contract import Prediction
from contactbench.perturbations.edits import Edit, Window
from contactbench.perturbations.genome import Genome
from contactbench.perturbations.rearrangements import find_inversion, repeats_what_precedes

RULE = 2
"""Stored with maps, and raised whenever a change here gives some edit another map."""

NO_BIN = -1


def choose_frames(frame: str, reference_frame: str, model: str) -> list[str]:
    """The frames to predict for a --frame, given the model's own: aligned or remapped."""
    if frame == "remapped" and reference_frame != "remapped":
        raise InputError(f"the remapped frame is for black boxes; {model} has aligned.")
    if frame == "both":
        return ["shifted", reference_frame]
    return ["shifted" if frame == "shifted" else reference_frame]


class Alignment(NamedTuple):
    """How the edited window's bins correspond to the reference's."""

    kept: int
    """How many bins come before the seam, and so keep the reference's numbering."""
    added: int
    """How many bins the edit adds at the seam; negative for a deletion."""
    sources: tuple[int, ...]
    """For each bin of the map, the edited window's bin that goes there; NO_BIN if deleted."""


def align(window: Window, genome: Genome, geometry: Geometry) -> Alignment:
    """Match the bins of a window, in its frame, with those of its unedited self."""
    bins = np.arange(geometry.n_bins) + geometry.crop_bins
    edit = window.edit
    if edit is None or window.frame == "shifted":
        return Alignment(geometry.window_bins, 0, tuple(bins.tolist()))
    kept, added = _seam(window, edit, genome, geometry)
    moved = np.where(bins + added < kept, NO_BIN, bins + added)
    sources = np.where(bins < kept, bins, moved)
    if not edit.growth_bp:
        for reference_bin, source in turned_bins(window, genome, geometry).items():
            sources[bins == reference_bin] = source
    return Alignment(kept, added, tuple(sources.tolist()))


def _seam(window: Window, edit: Edit, genome: Genome, geometry: Geometry) -> tuple[int, int]:
    """How many bins come before an edit's seam, and how many the edit adds there."""
    bin_bp, offset_bp = geometry.bin_bp, edit.position - window.start

    def nearest_bins(length_bp: int) -> int:
        return (2 * length_bp + bin_bp) // (2 * bin_bp)

    added = int(np.sign(edit.growth_bp)) * nearest_bins(abs(edit.growth_bp))
    on_grid = offset_bp % bin_bp == 0 and edit.growth_bp % bin_bp == 0
    if window.seam_bin is not None:
        kept = window.seam_bin
    elif added < 0:
        kept = nearest_bins(offset_bp)  # so that the masked bins are those most deleted
    elif added and on_grid and repeats_what_precedes(edit, genome, window.chrom):
        kept = offset_bp // bin_bp  # the next bin is all copy, with none of the reference's bin
    else:
        kept = offset_bp // bin_bp + 1
    return min(kept, geometry.window_bins + added), added


def turned_bins(window: Window, genome: Genome, geometry: Geometry) -> dict[int, int]:
    """The window's bins that an inversion moves, each with the bin that holds most of its DNA.

    Empty for any other edit. Of two bins that hold as much, a bin takes its own, or else the first.
    """
    edit, bin_bp = window.edit, geometry.bin_bp
    if edit is None or edit.growth_bp:
        return {}
    if (edit.position - window.start) // bin_bp >= (edit.end - 1 - window.start) // bin_bp:
        return {}  # nothing leaves its bin
    inversion = find_inversion(edit, genome, window.chrom, most_flank_bp=bin_bp)
    if inversion is None:
        return {}
    start, end = inversion.start - window.start, inversion.end - window.start
    flank_bp = max(min(inversion.flank_bp, start, geometry.window_bp - end), 0)
    first, last = start - flank_bp, end + flank_bp

    turned = {}
    for own in range(first // bin_bp, math.ceil(last / bin_bp)):
        low, high = own * bin_bp, (own + 1) * bin_bp
        mirrored = start + end - min(high, last), start + end - max(low, first)
        held_bp = {own: bin_bp - _overlap_bp((low, high), (start, end))}
        for other in range(mirrored[0] // bin_bp, math.ceil(mirrored[1] / bin_bp)):
            other_bp = _overlap_bp(mirrored, (other * bin_bp, (other + 1) * bin_bp))
            held_bp[other] = held_bp.get(other, 0) + other_bp
        source = max(held_bp, key=held_bp.__getitem__)
        if source != own:
            turned[own] = source
    return turned


def _overlap_bp(one: tuple[int, int], other: tuple[int, int]) -> int:
    return max(min(one[1], other[1]) - max(one[0], other[0]), 0)


class Pixels(NamedTuple):
    """Which pixels of a packed map exist, and where each lies in the edited window's map."""

    present: NDArray[np.bool_]
    rows: NDArray[np.int64]
    columns: NDArray[np.int64]

    def scatter(self, values: Prediction) -> Prediction:
        """Spread [..., present pixel] values into packed maps, with NaN for the other pixels."""
        if len(self.rows) == len(self.present):
            return values
        maps = np.full((*values.shape[:-1], len(self.present)), np.nan, np.float32)
        maps[..., self.present] = values
        return maps


@lru_cache(maxsize=4)
def find_pixels(sources: tuple[int, ...], first_diagonal: int) -> Pixels:
    """The pixels whose two sources are as far apart as those of some pixel in an unedited map.

    A model was trained on no other distance. Rows are never greater than their columns.
    """
    ends = np.array(sources)[np.array(np.triu_indices(len(sources), first_diagonal))]
    rows, columns = np.minimum(*ends), np.maximum(*ends)
    distances = columns - rows
    present = (rows != NO_BIN) & (distances >= first_diagonal) & (distances < len(sources))
    return Pixels(present, rows[present], columns[present])
