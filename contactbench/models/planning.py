"""Which windows a table of edits needs, how they are cut into batches, and what they will cost."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.maps import Geometry, packed_size
from contactbench.models.frames import turned_bins
from contactbench.perturbations.edits import Edit, Window
from contactbench.perturbations.genome import Genome

NO_WINDOW = -1
ADDED_COLUMNS = ("frame", "cell_type", "map_start", "bin_bp", "n_bins", "reason")
"""What a table of pairs has besides the columns of its edits."""

# Work is counted in maps; walking a window's length of new genome costs about four.
_NEW_GENOME_COST = 4
_MOST_COST, _LEAST_COST = 300, 12
_MOST_VALUES = 30_000_000
_EDITS_KEPT_TOGETHER = 8
_MOST_PHASES = 150  # a batch seldom holds more references
_SCORING_S_PER_PIXEL = 1e-7


class Plan(NamedTuple):
    """The pairs of a table of edits, and the distinct windows that give their maps."""

    table: pd.DataFrame
    """A row for each edit, cell type and frame."""
    map_ids: NDArray[np.int64]
    """[row, reference or perturbed]. Window w has maps w * cell types + 0, 1 and so on; a row
    that has a `reason` has NO_WINDOW."""
    windows: list[Window]
    """In the genome's order, so that neighbours can share work."""


def plan_pairs(
    edits: pd.DataFrame,
    genome: Genome,
    geometry: Geometry,
    frames: Sequence[str],
    cell_types: Sequence[str],
) -> Plan:
    """Plan the maps of checked edits. Those that have a `reason` get none."""
    edits = edits.reset_index(drop=True)
    reasons = edits.pop("reason") if "reason" in edits else pd.Series("", edits.index)
    columns = ["chrom", "window_start", "position", "deleted_length", "inserted"]
    usable = edits.loc[reasons == "", columns]
    needed = []  # the reference and then the perturbed window, of each usable edit and frame
    for chrom, start, *change in usable.itertuples(index=False, name=None):
        reference = Window(chrom, start)
        for frame in frames:
            needed += [reference, _perturbed(reference, Edit(*change), frame, genome, geometry)]
    windows = sorted(set(needed), key=lambda w: (w.chrom, w.start, w.edit or (), w.frame))
    numbers = {window: number for number, window in enumerate(windows)}

    n_cells, n_frames = len(cell_types), len(frames)
    needed_numbers = np.array([numbers[window] for window in needed], np.int64)
    first_ids = n_cells * needed_numbers.reshape(len(usable), n_frames, 2)
    map_ids = np.full((len(edits), n_cells, n_frames, 2), NO_WINDOW)
    for cell in range(n_cells):
        map_ids[usable.index, cell] = first_ids + cell

    rows = edits.index.repeat(n_cells * n_frames)
    table = edits.loc[rows].assign(
        frame=np.tile(frames, len(edits) * n_cells),
        cell_type=np.tile(np.repeat(cell_types, n_frames), len(edits)),
        map_start=lambda pairs: pairs["window_start"] + geometry.crop_bp,
        bin_bp=geometry.bin_bp,
        n_bins=geometry.n_bins,
        reason=reasons.to_numpy()[rows],
    )
    return Plan(table.reset_index(drop=True), map_ids.reshape(-1, 2), windows)


def _perturbed(
    reference: Window, edit: Edit, frame: str, genome: Genome, geometry: Geometry
) -> Window:
    """The edited window, in a standard form: two that give the same map compare equal."""
    in_frame = reference._replace(edit=edit, frame=frame)
    if edit.growth_bp or turned_bins(in_frame, genome, geometry):
        return in_frame
    # Other substitutions are the same in every frame. One that changes nothing is the reference.
    old = genome.text(reference.chrom, edit.position, edit.end)
    return reference if old == edit.inserted else reference._replace(edit=edit)


def plan_batches(
    windows: Sequence[Window], geometry: Geometry, n_cell_types: int, n_views: int, n_workers: int
) -> list[slice]:
    """Cut sorted windows into batches of about equal cost.

    There are enough to keep every worker busy, and to lose little if the run is killed. Each window
    is predicted `n_views` times, when its maps are averaged.
    """
    starts = np.array([window.start for window in windows])
    steps_bp = np.abs(np.diff(starts, prepend=starts[0] - geometry.window_bp))
    new_genome = np.minimum(steps_bp / geometry.window_bp, 1)
    cost_so_far = n_views * np.cumsum(1 + _NEW_GENOME_COST * new_genome)
    cost, n_values = cost_so_far[-1], len(windows) * n_cell_types * geometry.n_bins**2 / 2

    rounds = math.ceil(max(cost / _MOST_COST, n_values / _MOST_VALUES) / n_workers)
    count = max(1, min(rounds * n_workers, int(cost / _LEAST_COST)))
    even_cuts = np.searchsorted(cost_so_far, cost * np.arange(count) / count)

    # Cuts fall before a new reference, unless one reference has a great many edits.
    places = np.arange(len(windows))
    since_reference = places - np.maximum.accumulate(np.where(steps_bp > 0, places, 0))
    allowed = np.append(places[since_reference % _EDITS_KEPT_TOGETHER == 0], len(windows))
    cuts = allowed[np.searchsorted(allowed, even_cuts)].tolist()
    return [slice(start, stop) for start, stop in pairwise(sorted({*cuts, len(windows)}))]


class Cost(NamedTuple):
    """What predicting and scoring some edits takes. The seconds are those of one worker."""

    n_maps: int
    n_bytes: int
    seconds: float


def estimate_cost(
    edits: pd.DataFrame,
    n_further: int,
    geometry: Geometry,
    n_cell_types: int,
    lone_s: float,
    shared_s: float,
) -> Cost:
    """The cost of the edits in one frame, and of `n_further` that may lie anywhere.

    A window of new genome takes `lone_s`, and an edit of one just predicted takes `shared_s`.
    """
    place = ["chrom", "window_start"]
    references = edits[place].drop_duplicates().sort_values(place)
    n_windows = len(references) + len(edits) + 2 * n_further

    # Where p windows overlap, their shared tower costs about 1 + 0.8 log2(p) lone ones.
    steps = references.groupby("chrom")["window_start"].diff() / geometry.window_bp
    steps = steps.fillna(1).clip(1 / _MOST_PHASES, 1).to_numpy()
    n_towers = (steps * (1 - 0.8 * np.log2(steps))).sum() + n_further
    scoring_s = _SCORING_S_PER_PIXEL * geometry.n_bins**2 * n_cell_types * (len(edits) + n_further)
    seconds = n_windows * shared_s + n_towers * max(lone_s - shared_s, 0) + scoring_s

    n_maps = n_windows * n_cell_types
    return Cost(n_maps, 4 * n_maps * packed_size(geometry.n_bins, geometry.first_diagonal), seconds)
