"""What predicting and scoring a table of edits will cost, from a short trial of the model."""

import time
from dataclasses import replace
from datetime import timedelta

import pandas as pd

from contactbench.harness.predict.network_source import BY_WORKER, NetworkSource
from contactbench.harness.predict.predictor import Predictor
from contactbench.models.planning import estimate_cost
from contactbench.perturbations.edits import Edit, Window


def estimate(edits: pd.DataFrame, predictor: Predictor, n_further: int = 0) -> tuple[str, int]:
    """Estimate the cost of the edits, and of `n_further` more that may lie anywhere.

    Returns a sentence on time and disk, and the bytes that the maps will take.
    """
    chrom, start = min(zip(edits["chrom"], edits["window_start"], strict=True))
    trial_s = _trial(predictor, chrom, start)
    cost = estimate_cost(edits, n_further, predictor.geometry, len(predictor.cell_types), *trial_s)
    size = predictor.workers.size
    noun = "worker" if size == 1 else "workers"
    sentence = (
        f"That is {cost.n_maps:,} maps: {cost.n_bytes / 1e9:,.2f} GB of disk, and about "
        f"{timedelta(seconds=round(cost.seconds / size))} (h:mm:ss) on {size} {noun}."
    )
    return sentence, cost.n_bytes


def _trial(predictor: Predictor, chrom: str, start: int) -> tuple[float, float]:
    """The seconds for a window of new genome, and for an edit of one that was just predicted."""
    if predictor.workers.scheduler and isinstance(predictor.source, NetworkSource):
        # The trial runs here, where the workers' engine may not be installed.
        predictor = replace(predictor, source=replace(predictor.source, engine=BY_WORKER))
    edit = Edit(start + predictor.geometry.window_bp // 2, 1, "A")
    times = []
    for window in (Window(chrom, start + 1), Window(chrom, start), Window(chrom, start, edit)):
        began = time.perf_counter()
        list(predictor([window]))
        times.append(time.perf_counter() - began)
    return times[1], times[2]  # the first pays for loading
