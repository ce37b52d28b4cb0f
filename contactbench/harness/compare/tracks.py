"""A comparison for a genome browser: tracks as bedGraph, boundaries as BED, loops as BEDPE.

Windows overlap and a bedGraph's intervals may not, so each bin belongs to the window whose centre
is nearest. So does each boundary, and each loop by its midpoint: nothing is listed twice.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.harness.running.console import progress
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.files import atomic
from contactbench.harness.storage.store import open_pairs
from contactbench.maps import Map
from contactbench.scoring.catalogue import built_in_scorers
from contactbench.scoring.contract import Scorer, Undefined, frozen_pair
from contactbench.scoring.kernels import features

# Each is made as the scorer NAME_corr makes it.
_TRACKS = ("insulation", "directionality", "dixon", "eigenvector")
_SIDES = ("reference", "perturbed", "difference")
_CHANGES = ("shared", "gained", "lost")
MAP_FILES = [f"{track}_{side}.bedGraph" for track in _TRACKS for side in _SIDES]
MAP_FILES += ["boundaries.bed", "loops.bedpe"]
# Juicebox takes the first line for a header, whatever it holds.
_LOOPS_HEADER = "#chr1\tx1\tx2\tchr2\ty1\ty2\tname\n"
_JOB_PIXELS = 2**24


class _Window(NamedTuple):
    row: int
    chrom: str
    edges: NDArray[np.int64]
    owned: NDArray[np.bool_]  # the bins that are its to report

    def spans(self) -> list[list[int]]:
        """The start and end, in bp, of each stretch of its own bins."""
        changes = np.flatnonzero(np.diff(self.owned, prepend=False, append=False))
        spans: list[list[int]] = self.edges[changes].reshape(-1, 2).tolist()
        return spans


def write_score_tracks(scores: pd.DataFrame, files: Mapping[str, Path]) -> None:
    """Write each named column of the score table to its bedGraph file."""
    spans = sorted((w.chrom, *span, w.row) for w in _share_out(scores) for span in w.spans())
    for name, file in files.items():
        values = scores[name].to_numpy(float)
        lines = (
            f"{chrom}\t{start}\t{end}\t{values[row]:.6g}\n"
            for chrom, start, end, row in spans
            if np.isfinite(values[row])
        )
        with atomic(file) as scratch:
            scratch.write_text("".join(lines), encoding="utf-8")


def write_map_tracks(
    store: Path, table: pd.DataFrame, settings: str | None, folder: Path, workers: Workers
) -> None:
    """Write MAP_FILES in `folder`: the tracks and calls that the scores see under `settings`."""
    windows = list(_share_out(table))
    per_job = max(1, _JOB_PIXELS // int(table["n_bins"].max()) ** 2)
    jobs = [(k, windows[k : k + per_job]) for k in range(0, len(windows), per_job)]
    with ExitStack() as stack, progress("tracks", len(windows)) as advance:
        files = {
            name: stack.enter_context(
                stack.enter_context(atomic(folder / name)).open("w", encoding="utf-8")
            )
            for name in MAP_FILES
        }
        files["loops.bedpe"].write(_LOOPS_HEADER)
        finished, next_start = {}, 0
        for (start, some), texts in workers.map(partial(_texts, store, settings), jobs):
            finished[start] = texts
            while next_start in finished:
                for name, text in finished.pop(next_start).items():
                    files[name].write(text)
                next_start += per_job
            advance(len(some))
    if _nested(windows):
        for name in MAP_FILES:
            _sort(folder / name)


def _share_out(table: pd.DataFrame) -> Iterator[_Window]:
    scored = table.reset_index(drop=True).query("reason == ''")
    # Maps without coordinates are written in bins, on a chromosome called `map`.
    scored = scored.assign(
        chrom=scored["chrom"].replace("", "map"), bin_bp=scored["bin_bp"].clip(1)
    )
    for chrom, windows in scored.sort_values("map_start").groupby("chrom"):
        firsts = (windows["map_start"] // windows["bin_bp"]).tolist()
        spans = [
            slice(first, first + n) for first, n in zip(firsts, windows["n_bins"], strict=True)
        ]
        nearest = np.full(max(span.stop for span in spans), np.inf)
        owner = np.full(len(nearest), -1)
        for row, span in zip(windows.index, spans, strict=True):
            from_centre = abs(np.arange(span.start, span.stop) - (span.start + span.stop - 1) / 2)
            owner[span][from_centre < nearest[span]] = row
            nearest[span] = np.minimum(nearest[span], from_centre)
        for window, span in zip(windows.itertuples(), spans, strict=True):
            edges = window.map_start + window.bin_bp * np.arange(window.n_bins + 1)
            edges = edges.clip(max=window.window_end or None)  # a chromosome's last bin is short
            yield _Window(window.Index, chrom, edges, owner[span] == window.Index)


def _nested(windows: Sequence[_Window]) -> bool:
    """Whether windows differ in size, so that their own bins may come out of order."""
    return len({len(window.owned) for window in windows}) > 1


def _sort(path: Path) -> None:
    def place(line: str) -> tuple[str, int]:
        chrom, start, _ = line.split("\t", 2)
        return ("", 0) if line == _LOOPS_HEADER else (chrom, int(start))

    lines = sorted(path.read_text(encoding="utf-8").splitlines(keepends=True), key=place)
    with atomic(path) as scratch:
        scratch.write_text("".join(lines), encoding="utf-8")


def _texts(store: Path, settings: str | None, job: tuple[int, Sequence[_Window]]) -> dict[str, str]:
    lines: dict[str, list[str]] = {name: [] for name in MAP_FILES}
    scorers = built_in_scorers(settings)
    with open_pairs(store) as pairs:
        for window in job[1]:
            maps = frozen_pair(*pairs[window.row])
            for name, line in chain(
                _track_lines(*maps, window, scorers), _call_lines(*maps, window, scorers)
            ):
                lines[name].append(line)
    return {name: "".join(some) for name, some in lines.items()}


def _intervals(window: _Window, n_values: int) -> list[tuple[int, str]]:
    """(index, place) for the values of a track that lie on the window's own bins.

    A track of a resized map has its own number of values, which divide the window evenly.
    """
    n_bins = len(window.owned)
    in_bins = np.linspace(0, n_bins, n_values + 1)
    edges = np.rint(np.interp(in_bins, np.arange(n_bins + 1), window.edges)).astype(np.int64)
    return [
        (k, f"{window.chrom}\t{start}\t{end}")
        for first_bp, last_bp in window.spans()
        for k, (start, end) in enumerate(pairwise(edges.clip(first_bp, last_bp).tolist()))
        if start < end
    ]


def _track_lines(
    reference: Map, perturbed: Map, window: _Window, scorers: Mapping[str, Scorer]
) -> Iterator[tuple[str, str]]:
    """A map that is too small or flat for a track just has none of it."""
    intervals = cache(partial(_intervals, window))
    for name in _TRACKS:
        scorer = scorers[f"{name}_corr"]
        assert scorer.on
        with suppress(Undefined):
            before, after = (scorer.on(m, **scorer.parameters) for m in (reference, perturbed))
            if name == "eigenvector" and np.nansum(before * after) < 0:
                after = -after
            for side, track in zip(_SIDES, (before, after, after - before), strict=True):
                values = track.tolist()
                for k, place in intervals(len(values)):
                    if math.isfinite(values[k]):
                        yield f"{name}_{side}.bedGraph", f"{place}\t{values[k]:.5g}\n"


def _call_lines(
    reference: Map, perturbed: Map, window: _Window, scorers: Mapping[str, Scorer]
) -> Iterator[tuple[str, str]]:
    def place(k: int) -> str:
        return f"{window.chrom}\t{window.edges[k]}\t{window.edges[k + 1]}"

    with suppress(Undefined):
        calls = features.compare_boundaries(reference, perturbed, **scorers["tads"].parameters)
        for k, change in sorted((k, c) for c in _CHANGES for k in getattr(calls, c).tolist()):
            if window.owned[k]:
                yield "boundaries.bed", f"{place(k)}\t{change}\n"
    with suppress(Undefined):
        calls = features.compare_loops(reference, perturbed, **scorers["loops"].parameters)
        for (i, j), change in sorted((k, c) for c in _CHANGES for k in getattr(calls, c).tolist()):
            if window.owned[(i + j) // 2]:
                yield "loops.bedpe", f"{place(i)}\t{place(j)}\t{change}\n"
