"""What predicting and scoring a table of edits will cost, from a short trial of the model."""

import time
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd

from contactbench.harness.predict.akita_source import BY_WORKER, AkitaSource
from contactbench.harness.predict.predictor import Predictor
from contactbench.maps import packed_size
from contactbench.perturbations.edits import Edit, Window

_SCORING_S_PER_PIXEL = 1e-7
_MOST_PHASES = 150  # a batch seldom holds more references


def estimate(edits: pd.DataFrame, predictor: Predictor, further_edits: int = 0) -> tuple[str, int]:
    """A sentence on time and disk, and the bytes of maps. `further_edits` lie anywhere."""
    geometry, n_cells = predictor.geometry, len(predictor.cell_types)
    windows = (
        edits[["chrom", "window_start"]].drop_duplicates().sort_values(["chrom", "window_start"])
    )
    n_maps = len(windows) + len(edits) + 2 * further_edits
    n_bytes = 4 * n_maps * n_cells * packed_size(geometry.n_bins, geometry.first_diagonal)

    # Where p windows overlap, their shared tower costs about 1 + 0.8 log2(p) lone ones.
    steps = windows.groupby("chrom")["window_start"].diff() / geometry.window_bp
    steps = steps.fillna(1).clip(1 / _MOST_PHASES, 1).to_numpy()
    towers = (steps * (1 - 0.8 * np.log2(steps))).sum() + further_edits
    lone_s, shared_s = _trial(predictor, *windows.iloc[0])
    scoring_s = _SCORING_S_PER_PIXEL * geometry.n_bins**2 * n_cells * (len(edits) + further_edits)
    size = predictor.workers.size
    total_s = (n_maps * shared_s + towers * max(lone_s - shared_s, 0) + scoring_s) / size
    noun = "worker" if size == 1 else "workers"
    sentence = (
        f"That is {n_maps * n_cells:,} maps: {n_bytes / 1e9:,.2f} GB of disk, and about "
        f"{timedelta(seconds=round(total_s))} (h:mm:ss) on {size} {noun}."
    )
    return sentence, int(n_bytes)


def _trial(predictor: Predictor, chrom: str, start: int) -> tuple[float, float]:
    """The seconds for a window of new genome, and for an edit of one that was just predicted."""
    if predictor.workers.scheduler and isinstance(predictor.source, AkitaSource):
        # The trial runs here, where the workers' engine may not be installed.
        predictor = replace(predictor, source=replace(predictor.source, engine=BY_WORKER))
    edit = Edit(start + predictor.geometry.window_bp // 2, 1, "A")
    times = []
    for window in (Window(chrom, start + 1), Window(chrom, start), Window(chrom, start, edit)):
        began = time.perf_counter()
        list(predictor([window]))
        times.append(time.perf_counter() - began)
    return times[1], times[2]  # the first pays for loading
