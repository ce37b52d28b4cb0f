"""A table of edits into a store of maps: each distinct window once, neighbours in one batch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.harness.predict.frame_rules import require_same_maps
from contactbench.harness.predict.predictor import Predictor
from contactbench.harness.storage.batches import Batch, Watcher, fill_store
from contactbench.harness.storage.store import NO_MAP, Pairs, StoreLayout
from contactbench.maps import Packed
from contactbench.models.frames import turned_bins
from contactbench.perturbations.edits import Edit, Window

ADDED_COLUMNS = ("frame", "cell_type", "map_start", "bin_bp", "n_bins", "reason")

# Work is counted in maps; walking a window's length of new genome costs about four.
_NEW_GENOME_COST = 4
_MOST_COST, _LEAST_COST = 300, 12
_MOST_VALUES = 30_000_000
_MAY_DIFFER_ON_RESUMING = {"engine": None, "frame_rule": None}


def predict_edits(
    edits: pd.DataFrame,
    path: Path,
    predictor: Predictor,
    frames: Sequence[str],
    provenance: Mapping[str, Any],
    label: str = "Predicting maps",
) -> None:
    """Make or finish the store at `path`, with a row for each edit, cell type and frame.

    The edits are already checked; those with a `reason` get no maps.
    """
    make_maps(path, *lay_out(edits, predictor, frames, provenance), predictor, label)


def make_maps(
    path: Path,
    layout: StoreLayout,
    windows: list[Window],
    predictor: Predictor,
    label: str = "Predicting maps",
    watcher: Watcher | None = None,
) -> None:
    layout = continuing(path, layout, windows, predictor)
    fill_store(path, layout, partial(_plan, predictor, windows), predictor.workers, label, watcher)


def continuing(
    path: Path, layout: StoreLayout, windows: list[Window], predictor: Predictor
) -> StoreLayout:
    """The layout with the provenance of the store already begun at `path`, if its maps are ours.

    They are on another engine, and under an earlier frame rule that changes none of them.
    """
    begun = [file for file in (path, path.with_name(f"{path.name}.partial")) if file.exists()]
    if not begun:
        return layout
    with Pairs(begun[0], finished=False) as pairs:
        stored = pairs.provenance
    if stored | _MAY_DIFFER_ON_RESUMING != layout.provenance | _MAY_DIFFER_ON_RESUMING:
        return layout
    require_same_maps(path, stored, windows, predictor.genome.open(), predictor.geometry)
    return replace(layout, provenance=stored)


def lay_out(
    edits: pd.DataFrame, predictor: Predictor, frames: Sequence[str], provenance: Mapping[str, Any]
) -> tuple[StoreLayout, list[Window]]:
    """The store's layout and its windows; window w has maps w * cell types + 0, 1 and so on."""
    edits = edits.reset_index(drop=True)
    reasons = edits.pop("reason") if "reason" in edits else pd.Series("", edits.index)
    columns = ["chrom", "window_start", "position", "deleted_length", "inserted"]
    numbers: dict[Window, int] = {}
    ids = np.full((len(edits), len(frames), 2), NO_MAP)
    for row, chrom, start, *change in edits.loc[reasons == "", columns].itertuples(name=None):
        reference = Window(chrom, start)
        for column, frame in enumerate(frames):
            pair = reference, _perturbed(reference, Edit(*change), frame, predictor)
            ids[row, column] = [numbers.setdefault(window, len(numbers)) for window in pair]

    windows = sorted(numbers, key=lambda w: (w.chrom, w.start, w.edit or (), w.frame))
    places = np.full(len(windows) + 1, NO_MAP)  # the last entry serves NO_MAP
    places[[numbers[window] for window in windows]] = np.arange(len(windows))
    n_cells = len(predictor.cell_types)
    first_ids = places[ids][:, None]
    map_ids = np.where(
        first_ids < 0, NO_MAP, first_ids * n_cells + np.arange(n_cells)[:, None, None]
    )

    geometry = predictor.geometry
    rows = edits.index.repeat(n_cells * len(frames))
    table = edits.loc[rows].assign(
        frame=np.tile(frames, len(edits) * n_cells),
        cell_type=np.tile(np.repeat(predictor.cell_types, len(frames)), len(edits)),
        map_start=lambda pairs: pairs["window_start"] + geometry.crop_bp,
        bin_bp=geometry.bin_bp,
        n_bins=geometry.n_bins,
        reason=reasons.to_numpy()[rows],
    )
    made_by = {**provenance, **predictor.identity, "engine": predictor.source.engine}
    made_by |= {"frame": list(frames)}
    made_by |= {"genome": predictor.genome.name, "window_bp": geometry.window_bp}
    table = table.reset_index(drop=True)
    return StoreLayout(table, map_ids.reshape(-1, 2), geometry.first_diagonal, made_by), windows


def _perturbed(reference: Window, edit: Edit, frame: str, predictor: Predictor) -> Window:
    genome, in_frame = predictor.genome.open(), reference._replace(edit=edit, frame=frame)
    if edit.growth_bp or turned_bins(in_frame, genome, predictor.geometry):
        return in_frame
    # Other substitutions are the same in every frame. One that changes nothing is the reference.
    old = genome.text(reference.chrom, edit.position, edit.end)
    return reference if old == edit.inserted else reference._replace(edit=edit)


def _plan(predictor: Predictor, windows: list[Window], map_ids: NDArray[np.intp]) -> list[Batch]:
    """Batches of equal cost, as few as keep every worker busy and a kill cheap."""
    n_cells = len(predictor.cell_types)
    numbers = np.unique(map_ids // n_cells)
    starts = np.array([windows[number].start for number in numbers])
    steps = np.abs(np.diff(starts, prepend=-(2**40))) / predictor.geometry.window_bp
    views = (len(predictor.shifts_bp) + 1) * (1 + predictor.both_strands)
    costs = views * np.cumsum(1 + _NEW_GENOME_COST * np.minimum(steps, 1))
    values = len(numbers) * n_cells * predictor.geometry.n_bins**2 / 2

    size = predictor.workers.size
    count = size * int(np.ceil(max(costs[-1] / _MOST_COST, values / _MOST_VALUES) / size))
    count = max(1, min(count, int(costs[-1] / _LEAST_COST)))
    # Cuts fall before a new reference, unless one reference has a great many edits.
    since_reference = np.arange(len(steps)) - np.maximum.accumulate(
        np.arange(len(steps)) * (steps > 0)
    )
    allowed = np.append(np.flatnonzero(since_reference % 8 == 0), len(numbers))
    cuts = allowed[
        np.searchsorted(allowed, np.searchsorted(costs, costs[-1] * np.arange(count) / count))
    ]
    return [
        partial(_predict, predictor, {int(number): windows[number] for number in numbers[a:b]})
        for a, b in pairwise(np.unique([*cuts, len(numbers)]))
    ]


def _predict(predictor: Predictor, windows: dict[int, Window]) -> Iterator[tuple[int, Packed]]:
    for number, maps in zip(windows, predictor(list(windows.values())), strict=True):
        yield from enumerate(maps, number * len(maps))
