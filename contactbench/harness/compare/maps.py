"""Filling a comparison's stores: its maps, and the counts behind them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.harness.running.batching import split_by_cost
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.batches import Batch, fill_store
from contactbench.harness.storage.counts import (
    TILE_ROWS,
    Tile,
    counts_file,
    open_counts,
    pack_tile,
    write_counts,
)
from contactbench.harness.storage.store import NO_MAP, Pairs, StoreLayout, unfinished_store
from contactbench.maps import Map, Packed, pack
from contactbench.models.hic.contacts import BinRange, ContactFile, Positions, Vector
from contactbench.models.hic.samples import Sample, release_bands
from contactbench.models.hic.windows import SampleWindow, WindowPairs

_BATCH_PIXELS = 2**23

_MapJob = tuple[int, Sample, BinRange, Vector]
"""A map's id, its sample, its bins before any crop, and their weights."""

_TileJob = tuple[Sample, SampleWindow, Positions]
"""A sample, a tile's rows, and for each row the first column that no map shows."""


def store_files(store: Path) -> list[Path]:
    """The files that are written for a store: finished, unfinished, and its counts."""
    return [store, unfinished_store(store), counts_file(store)]


def write_measured(
    store: Path,
    pairs: WindowPairs,
    files: Sequence[ContactFile],
    samples: Sequence[Sample],
    crop_bins: int,
    provenance: dict[str, Any],
    workers: Workers,
) -> None:
    """Make or finish a store, and then its counts. Rows that need the same map share it."""
    windows = pairs.distinct_windows()
    ids = {window: map_id for map_id, window in enumerate(windows)}
    map_ids = [[ids[window] for window in pair] or [NO_MAP, NO_MAP] for pair in pairs.windows]
    layout = StoreLayout(_worded_as_stored(pairs.table, store), np.array(map_ids), 0, provenance)

    def plan(to_make: NDArray[np.intp]) -> list[Batch]:
        jobs: list[_MapJob] = []
        # Each file is read once through, in order, whatever the order of the windows.
        for map_id in sorted(to_make.tolist(), key=windows.__getitem__):
            sample, bins = windows[map_id]
            weights = files[sample].weights(bins.chrom)[bins.first : bins.stop]
            jobs.append((map_id, samples[sample], bins, weights))
        batches = split_by_cost([bins.n_bins**2 for _, _, bins, _ in jobs], _BATCH_PIXELS)
        return [partial(_prepare_maps, jobs[batch], crop_bins) for batch in batches]

    try:
        fill_store(store, layout, plan, workers, "maps")
        if counts := open_counts(store):
            counts.close()
        else:
            shown = [window.cropped(crop_bins) for window in windows]
            _keep_counts(store, shown, files, samples, workers)
    finally:
        release_bands()


def write_finished(
    store: Path, table: pd.DataFrame, maps: Sequence[Map], provenance: dict[str, Any]
) -> None:
    """Store one pair of maps that were prepared elsewhere."""

    def plan(to_make: NDArray[np.intp]) -> list[Batch]:
        return [lambda: ((map_id, pack(maps[map_id])) for map_id in to_make.tolist())]

    layout = StoreLayout(table, np.array([[0, 1]]), 0, provenance)
    fill_store(store, layout, plan, Workers(1), "maps")


def _prepare_maps(jobs: Sequence[_MapJob], crop_bins: int) -> Iterator[tuple[int, Packed]]:
    for map_id, sample, bins, weights in jobs:
        yield map_id, pack(sample.map(bins, weights, crop_bins))


def _keep_counts(
    store: Path,
    maps: Sequence[SampleWindow],
    files: Sequence[ContactFile],
    samples: Sequence[Sample],
    workers: Workers,
) -> None:
    """Write every pixel that some map shows, once."""
    on_chromosome = defaultdict(list)
    for sample, bins in maps:
        on_chromosome[sample, bins.chrom].append(bins)
    weights = {(k, chrom): files[k].given_weights(chrom) for k, chrom in sorted(on_chromosome)}
    jobs: list[_TileJob] = []
    for sample, chrom in weights:
        stops = np.zeros(len(weights[sample, chrom]), np.int64)
        for _, first, stop in on_chromosome[sample, chrom]:
            stops[first:stop] = np.maximum(stops[first:stop], stop)
        for top in range(0, len(stops), TILE_ROWS):
            if (tile_stops := stops[top : top + TILE_ROWS]).any():
                rows = SampleWindow(sample, BinRange(chrom, top, top + len(tile_stops)))
                jobs.append((samples[sample], rows, tile_stops))

    costs = [TILE_ROWS * sample.n_diagonals for sample, _, _ in jobs]
    batches = [jobs[batch] for batch in split_by_cost(costs, _BATCH_PIXELS)]
    if any(file.is_text for file in files):
        workers = Workers(1)  # this process has parsed the text, and another would have to again
    tiles = (tile for _, packed in workers.map(_pack_tiles, batches) for tile in packed)
    write_counts(store, maps, weights, tiles)


def _pack_tiles(jobs: Sequence[_TileJob]) -> list[tuple[SampleWindow, Tile]]:
    tiles = []
    for sample, rows, stops in jobs:
        pixels, top = sample.pixels(rows.bins), rows.bins.first
        shown = pixels.where(pixels.columns < stops[pixels.rows - top])
        tiles.append((rows, pack_tile(shown, top)))
    return tiles


def _worded_as_stored(table: pd.DataFrame, store: Path) -> pd.DataFrame:
    """The table with a store's own reasons, so that one begun by another version can resume."""
    for path in filter(Path.exists, (store, unfinished_store(store))):
        with Pairs(path, finished=False) as pairs:
            reasons = pairs.table["reason"].tolist()
        if list(map(bool, reasons)) == list(map(bool, table["reason"])):
            return table.assign(reason=reasons)
    return table
