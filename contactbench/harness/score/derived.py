"""The files that follow from a run's scores. Each has one writer, rerun whenever scores change."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from contactbench.analysis.browser import tile_bedgraphs
from contactbench.analysis.statistics.samples import has_samples
from contactbench.harness.analyze.showcase import write_showcase
from contactbench.harness.compare.derived import write_null
from contactbench.harness.compare.published_tracks import write_published_tracks
from contactbench.harness.compare.sample_files import write_pair_tracks, write_sample_tables
from contactbench.harness.compare.tracks import write_detail_tracks, write_score_tracks
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.bedgraphs import write_bedgraphs
from contactbench.harness.storage.folder import RunFolder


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
        write_bedgraphs(run, "", partial(tile_bedgraphs, table))
    if source == "compare" and has_samples(table):
        write_sample_tables(run, table)
        write_pair_tracks(run, table, workers)
    elif source == "compare":
        write_score_tracks(run, table)
        write_null(run, table, score_other)
        write_detail_tracks(run, table, workers)
        write_published_tracks(run, table, workers)
    write_showcase(run)
