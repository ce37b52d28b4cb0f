"""The tracks and calls of the published tools among a comparison's scores, for a genome browser."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contactbench.analysis import browser
from contactbench.digests import code_version, digest
from contactbench.harness.running.console import progress
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.genome_tracks import first_sample
from contactbench.harness.score.sources import chromosomes_of, split_rows, stored
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import atomic, file_stems
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.harness.storage.store import Pairs, open_pairs
from contactbench.scoring.catalogue import published_scorers
from contactbench.scoring.contract import Scorer, Undefined
from contactbench.scoring.details import exported_of_chromosome, exported_of_pair
from contactbench.scoring.plugins.specs import load_scorers, parse_spec
from contactbench.scoring.traits import traits_of

_RECORD = "published_tracks"


class _Job(NamedTuple):
    """Some windows or one chromosome, how to read them, and the scores' names by file stem."""

    places: list[browser.OwnedBins]
    read: Callable[[], Any]
    names: dict[str, str]


def write_published_tracks(
    run: RunFolder, table: pd.DataFrame, workers: Workers, folder: str = ""
) -> None:
    """Write the files that are missing or outdated, and delete those of scores that have gone.

    They go in tracks/ or its `folder`, and cover the rows of `table` that have no `reason`.
    """
    manifest, tracks, record = read_manifest(run), run.tracks / folder, folder + _RECORD
    scorers = _exporting(manifest["columns"])
    files = {stem: _file_names(stem, scorer) for stem, scorer in scorers.items()}
    # For each file in tracks/ that was written here, what it was made from.
    earlier: dict[str, str] = run.record().get(record, {})
    if not files and not earlier:
        return
    made_from = {
        name: digest(
            [
                manifest["maps"],
                manifest["columns"][scorers[stem].name]["key"],
                code_version(browser),
            ]
        )
        for stem, names in files.items()
        for name in names
    }
    ownership.discard(run, [tracks / Path(name).name for name in earlier if name not in made_from])
    current = {
        n: key for n, key in made_from.items() if earlier.get(n) == key and (tracks / n).exists()
    }
    to_do = {
        stem: scorer for stem, scorer in scorers.items() if not current.keys() >= {*files[stem]}
    }
    run.update(**{record: dict.fromkeys(made_from, "") | current})
    if not to_do:
        return

    with open_pairs(run.maps) as pairs:
        jobs = [*_window_jobs(pairs, table, to_do), *_chromosome_jobs(run, pairs, table, to_do)]
    texts: dict[str, list[str]] = defaultdict(list)
    with progress("tracks of the published tools", len(jobs)) as advance:
        for _, of_job in workers.map(_texts, jobs):
            for name, text in of_job:
                texts[name].append(text)
            advance(1)
    ownership.reserve(run, [tracks / name for name in texts], manifest["tables"])
    for name, parts in texts.items():
        with atomic(tracks / name) as scratch:
            scratch.write_text(browser.joined_file(name, parts), encoding="utf-8")
        current[name] = made_from[name]
    run.update(**{record: dict.fromkeys(made_from, "") | current})


def _exporting(columns: dict[str, dict[str, Any]]) -> dict[str, Scorer]:
    """The built-in scorers of these columns that export something, by the stem of their files."""
    cited = [name for name, about in columns.items() if "citation" in about]
    ours = [
        n for n in cited if n.partition("[")[0] in published_scorers() and not parse_spec(n).file
    ]
    stems = file_stems(ours)
    return {
        traits_of(scorer).file_stem or stems[scorer.name]: scorer
        for scorer in load_scorers(ours)
        if traits_of(scorer).export
    }


def _file_names(stem: str, scorer: Scorer) -> list[str]:
    export = traits_of(scorer).export
    return [stem + ending for ending in export.endings] if export else []


def _window_jobs(pairs: Pairs, table: pd.DataFrame, scorers: dict[str, Scorer]) -> Iterator[_Job]:
    if names := {stem: scorer.name for stem, scorer in scorers.items() if not scorer.whole}:
        source, by_row = stored(pairs), {each.row: each for each in browser.share_out_bins(table)}
        rows = np.array(list(by_row), np.intp)
        for batch in split_rows(rows, pairs.table["n_bins"].to_numpy()[rows]):
            yield _Job([by_row[row] for row in batch], source.read(batch), names)


def _chromosome_jobs(
    run: RunFolder, pairs: Pairs, table: pd.DataFrame, scorers: dict[str, Scorer]
) -> Iterator[_Job]:
    names = {stem: scorer.name for stem, scorer in scorers.items() if scorer.whole}
    if not (names and (source := chromosomes_of(stored(pairs))) and (file := first_sample(run))):
        return
    for rows in source.batches:
        chrom = pairs.table["chrom"][rows[0]]
        if not table["reason"][rows[0]] and (spelled := file.chromosome(chrom)):
            starts_bp, ends_bp = file.edges(spelled)
            edges_bp, every_bin = np.append(starts_bp, ends_bp[-1]), np.ones(len(starts_bp), bool)
            yield _Job(
                [browser.OwnedBins(rows[0], chrom, edges_bp, every_bin)], source.read(rows), names
            )


def _texts(job: _Job) -> list[tuple[str, str]]:
    """Each file's name and lines for one job. Where a score is undefined, there are none."""
    scorers = dict(zip(job.names, load_scorers(job.names.values()), strict=True))
    texts: list[tuple[str, str]] = []

    def add(place: browser.OwnedBins, find: Callable[[Scorer], Sequence[Any]]) -> None:
        for stem, scorer in scorers.items():
            with suppress(Undefined):
                for name, found in zip(_file_names(stem, scorer), find(scorer), strict=True):
                    texts.append((name, browser.exported_text(name, place, found)))

    if any(scorer.whole for scorer in scorers.values()):
        with suppress(Undefined), job.read() as chromosome:  # its files may have gone
            add(job.places[0], partial(exported_of_chromosome, chromosome))
    else:
        for window, pair in zip(job.places, job.read(), strict=True):
            add(window, partial(exported_of_pair, pair))
    return texts
