"""The files that follow from the scores of several samples: samples/, and some pairs' tracks."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from contactbench.analysis.statistics.conditions import compare_conditions
from contactbench.analysis.statistics.samples import by_sample, pair_means, sample_matrix
from contactbench.harness.compare.published_tracks import write_published_tracks
from contactbench.harness.compare.tracks import (
    track_files,
    write_detail_tracks,
    write_score_tracks,
)
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import file_stems, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest

DEPTHS = "samples/depths.tsv"

_PAIRS, _CONDITIONS, _WINDOWS = (f"samples/{n}.tsv" for n in ("pairs", "conditions", "windows"))
_MATRICES = "samples/matrices"

NamePair = tuple[str, str]


def sample_files(run: RunFolder, names: Sequence[str], tracked: Iterable[NamePair]) -> list[Path]:
    """Every such file of a run that has scores with these names, and tracks for these pairs."""
    files = [run.path / name for name in (DEPTHS, _PAIRS, _CONDITIONS, _WINDOWS)]
    files += _matrix_files(run, names).values()
    for folder in _track_folders(tracked).values():
        files += track_files(run, names, folder)
    return files


def write_sample_tables(run: RunFolder, table: pd.DataFrame) -> None:
    """Write the tables of sample against sample and condition against condition."""
    manifest = read_manifest(run)
    names = [name for name, about in manifest["columns"].items() if about["role"] == "score"]
    tables = {}
    if names:
        scores = by_sample(table, table[names])
        tables[run.path / _PAIRS] = pair_means(scores)
        for name, file in _matrix_files(run, names).items():
            matrix = sample_matrix(scores, name)
            tables[file] = matrix.reset_index(names="" if "sample" in matrix else "sample")
        if conditions := compare_conditions(scores):
            tables[run.path / _CONDITIONS] = conditions.summary
            tables[run.path / _WINDOWS] = conditions.windows
    earlier = {file for file in ownership.owned(run) if file.is_relative_to(run.path / "samples")}
    ownership.discard(run, earlier - {*tables, run.path / DEPTHS})
    ownership.reserve(run, tables, manifest["tables"])
    for file, rows in tables.items():
        write_table(file, rows)


def write_pair_tracks(run: RunFolder, table: pd.DataFrame, workers: Workers) -> None:
    """Give each chosen pair of samples a folder in tracks/, and remove those of other pairs."""
    folders = _track_folders(map(tuple, run.record().get("tracked_pairs", [])))
    stale = [
        file
        for file in ownership.owned(run)
        if file.parent.parent == run.tracks and f"{file.parent.name}/" not in folders.values()
    ]
    ownership.discard(run, stale)
    for emptied in {file.parent for file in stale}:
        with suppress(OSError):  # it still holds something
            emptied.rmdir()
    for (one, other), folder in folders.items():
        is_own = (table["sample_reference"] == one) & (table["sample_perturbed"] == other)
        own = table.assign(reason=table["reason"].where(is_own, "another pair of samples"))
        write_score_tracks(run, own, folder)
        write_detail_tracks(run, own, workers, folder)
        write_published_tracks(run, own, workers, folder)


def _matrix_files(run: RunFolder, names: Iterable[str]) -> dict[str, Path]:
    return {name: run.path / _MATRICES / f"{stem}.tsv" for name, stem in file_stems(names).items()}


def _track_folders(pairs: Iterable[NamePair]) -> dict[NamePair, str]:
    """Each pair's folder inside tracks/, with a slash at its end."""
    titles = {pair: " vs ".join(pair) for pair in pairs}
    stems = file_stems(titles.values())
    return {pair: f"{stems[title]}/" for pair, title in titles.items()}
