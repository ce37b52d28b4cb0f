"""The files that follow from a run's scores. Each has one writer, rerun whenever scores change."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from contactbench.harness.analyze.showcase import write_showcase
from contactbench.harness.compare import derived as comparison
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.variants.tile_tracks import write_tile_tracks


def write_derived(
    run: RunFolder,
    table: pd.DataFrame,
    score_other: Callable[[Path], pd.DataFrame],
    workers: Workers,
) -> None:
    """Bring every derived file into line with `table`, which is in scores.tsv and scores.json.

    `score_other(store)` returns another store's table, with a column for each of the run's scorers.
    """
    source = run.record().get("provenance", {}).get("source")
    if source == "mutagenesis":
        write_tile_tracks(run, table)
    if source == "compare":
        comparison.write_derived(run, table, score_other, workers)
    write_showcase(run)
