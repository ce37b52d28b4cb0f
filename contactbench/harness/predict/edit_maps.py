"""Predicting a table of edits into a store: each window once, and neighbours in one batch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.harness.predict.predictor import Predictor
from contactbench.harness.storage.batches import Batch, Watcher, fill_store
from contactbench.harness.storage.store import NO_MAP, Pairs, StoreLayout, unfinished_store
from contactbench.maps import Packed
from contactbench.models.frame_rules import require_same_maps
from contactbench.models.planning import NO_WINDOW, plan_batches, plan_pairs
from contactbench.perturbations.edits import Window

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
    """Make or finish the store at `path`, predicting the windows whose maps it lacks."""
    layout = continuing(path, layout, windows, predictor)
    fill_store(
        path, layout, partial(_batches, predictor, windows), predictor.workers, label, watcher
    )


def continuing(
    path: Path, layout: StoreLayout, windows: list[Window], predictor: Predictor
) -> StoreLayout:
    """The layout with which to resume a store that was begun at `path`, if there is one.

    A store begun on another engine, or under an earlier frame rule that changes none of its maps,
    may be resumed: the layout then takes its provenance. Otherwise the layout is unchanged.
    """
    begun = [file for file in (path, unfinished_store(path)) if file.exists()]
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
    geometry = predictor.geometry
    table, map_ids, windows = plan_pairs(
        edits, predictor.genome.open(), geometry, frames, predictor.cell_types
    )
    map_ids[map_ids == NO_WINDOW] = NO_MAP
    made_by = {**provenance, **predictor.identity, "engine": predictor.source.engine}
    made_by |= {"frame": list(frames)}
    made_by |= {"genome": predictor.genome.name, "window_bp": geometry.window_bp}
    return StoreLayout(table, map_ids, geometry.first_diagonal, made_by), windows


def _batches(predictor: Predictor, windows: list[Window], map_ids: NDArray[np.intp]) -> list[Batch]:
    """The jobs that predict these maps."""
    n_cells = len(predictor.cell_types)
    numbers = np.unique(map_ids // n_cells).tolist()
    wanted = [windows[number] for number in numbers]
    n_views = (len(predictor.shifts_bp) + 1) * (2 if predictor.both_strands else 1)
    parts = plan_batches(wanted, predictor.geometry, n_cells, n_views, predictor.workers.size)
    return [
        partial(_predict, predictor, dict(zip(numbers[part], wanted[part], strict=True)))
        for part in parts
    ]


def _predict(predictor: Predictor, windows: dict[int, Window]) -> Iterator[tuple[int, Packed]]:
    """(map id, packed map) for each cell type of these numbered windows."""
    for number, maps in zip(windows, predictor(list(windows.values())), strict=True):
        yield from enumerate(maps, number * len(maps))
