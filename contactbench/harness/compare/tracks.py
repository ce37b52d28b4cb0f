"""A comparison's files for a genome browser: its scores, and the tracks and calls behind them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pandas as pd

from contactbench import scoring
from contactbench.analysis import browser
from contactbench.digests import code_version, digest
from contactbench.harness.running.console import progress
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.sources import split_rows, stored
from contactbench.harness.storage import ownership
from contactbench.harness.storage.bedgraphs import bedgraph_files, write_bedgraphs
from contactbench.harness.storage.files import atomic
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.harness.storage.store import open_pairs
from contactbench.scoring.contract import Undefined
from contactbench.scoring.details import detail_values, exported_scorers
from contactbench.scoring.traits import traits_of

_SCORE_PREFIX = "score_"


class _Job(NamedTuple):
    """Some consecutive windows, and a function that yields each one's maps and facts."""

    number: int
    windows: list[browser.OwnedBins]
    read: Callable[[], Any]


def track_files(run: RunFolder, score_names: Iterable[str], folder: str = "") -> list[Path]:
    """Every file of a pair that has these scores, in tracks/ or its `folder`, such as "a/"."""
    of_scores = bedgraph_files(run, folder + _SCORE_PREFIX, score_names).values()
    return [*(run.tracks / folder / name for name in _detail_files()), *of_scores]


def write_score_tracks(run: RunFolder, table: pd.DataFrame, folder: str = "") -> None:
    """Write a bedGraph for each score."""
    write_bedgraphs(run, folder + _SCORE_PREFIX, partial(browser.window_bedgraphs, table))


def write_detail_tracks(
    run: RunFolder, table: pd.DataFrame, workers: Workers, folder: str = ""
) -> None:
    """Write the scorers' tracks and calls, unless those that are there still hold."""
    manifest, headers = read_manifest(run), _detail_files()
    settings, paths = manifest["score_settings"], [run.tracks / folder / name for name in headers]
    made_from = digest([manifest["maps"], settings, code_version(scoring, browser)])
    note = f"{folder}tracks_made_from"
    if run.record().get(note) == made_from and all(map(Path.exists, paths)):
        return
    ownership.reserve(run, paths)
    run.update(**{note: None})  # a run that is killed here may leave a mixture
    windows = list(browser.share_out_bins(table))
    files: dict[str, TextIO] = {}
    with ExitStack() as stack:
        for path in paths:
            scratch = stack.enter_context(atomic(path))
            files[path.name] = stack.enter_context(scratch.open("w", encoding="utf-8"))
            files[path.name].write(headers[path.name])
        for name, text in _texts_in_order(run.maps, settings, windows, workers):
            files[name].write(text)
    if len({len(window.is_owned) for window in windows}) > 1:  # one window may lie inside another
        for path in paths:
            with atomic(path) as scratch:
                text = browser.in_genome_order(path.read_text(encoding="utf-8"))
                scratch.write_text(text, encoding="utf-8")
    run.update(**{note: made_from})


def _detail_files() -> dict[str, str]:
    """The names of the files of tracks and calls, each with its header."""
    files: dict[str, str] = {}
    for stem, scorer in exported_scorers(None).items():
        files |= browser.detail_files(stem, traits_of(scorer).shows)
    return files


def _texts_in_order(
    store: Path, settings: str | None, windows: Sequence[browser.OwnedBins], workers: Workers
) -> Iterator[tuple[str, str]]:
    """Each file's name and lines, window by window, however the jobs happen to finish."""
    by_row = {window.row: window for window in windows}
    rows = np.array(list(by_row), np.intp)
    with open_pairs(store) as pairs:
        source, batches = stored(pairs), split_rows(rows, pairs.table["n_bins"].to_numpy()[rows])
    jobs = [
        _Job(number, [by_row[row] for row in batch], source.read(batch))
        for number, batch in enumerate(batches)
    ]
    finished, next_number = {}, 0
    with progress("tracks", len(windows)) as advance:
        for job, texts in workers.map(partial(_texts, settings), jobs):
            finished[job.number] = texts
            while next_number in finished:
                yield from finished.pop(next_number)
                next_number += 1
            advance(len(job.windows))


def _texts(settings: str | None, job: _Job) -> list[tuple[str, str]]:
    texts: list[tuple[str, str]] = []
    scorers = exported_scorers(settings)
    for window, pair in zip(job.windows, job.read(), strict=True):
        details = []
        for stem, scorer in scorers.items():
            with suppress(Undefined):  # a map that is too small or flat has no such track
                details.append((stem, traits_of(scorer).shows, detail_values(scorer, *pair)))
        texts += browser.detail_texts(window, details)
    return texts
