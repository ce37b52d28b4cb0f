"""A comparison for a genome browser: tracks as bedGraph, boundaries as BED, loops as BEDPE.

Windows overlap and a bedGraph's intervals may not, so each bin belongs to the window whose centre
is nearest. So does each boundary, and each loop by its midpoint: nothing is listed twice.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.harness.console import progress
from contactbench.harness.files import atomic
from contactbench.harness.store import open_pairs
from contactbench.harness.workers import Workers
from contactbench.maps import Map, Track
from contactbench.scoring import features, tracks
from contactbench.scoring.contract import Undefined, frozen_pair

_TRACKS: dict[str, Callable[[Map], Track]] = {
    "insulation": tracks.insulation_track,
    "directionality": tracks.directionality_track,
    "dixon": tracks.dixon_track,
    "eigenvector": tracks.eigenvector_track,
}
_SIDES = ("reference", "perturbed", "difference")
_CHANGES = ("shared", "gained", "lost")
_FILES = [f"{track}_{side}.bedGraph" for track in _TRACKS for side in _SIDES]
_FILES += ["boundaries.bed", "loops.bedpe"]
_JOB_PIXELS = 2**24


class _Window(NamedTuple):
    row: int
    chrom: str
    edges: NDArray[np.int64]
    owned: NDArray[np.bool_]  # the bins that are its to report


def export_tracks(
    store: Path, scores: pd.DataFrame, names: Sequence[str], folder: Path, workers: Workers
) -> None:
    """Write the maps' tracks and calls, and a track of each named score, in `folder`."""
    windows = list(_share_out(scores))
    for name in names:
        file_name = re.sub(r"[^\w.=,-]+", "_", name, flags=re.ASCII).strip("_")[:100]
        values = scores[name].to_numpy(float)
        with atomic(folder / f"score_{file_name}.bedGraph") as scratch:
            scratch.write_text("".join(_score_lines(windows, values)), encoding="utf-8")

    per_job = max(1, _JOB_PIXELS // int(scores["n_bins"].max()) ** 2)
    jobs = [(k, windows[k : k + per_job]) for k in range(0, len(windows), per_job)]
    with ExitStack() as stack, progress("tracks", len(windows)) as advance:
        files = {
            name: stack.enter_context(
                stack.enter_context(atomic(folder / name)).open("w", encoding="utf-8")
            )
            for name in _FILES
        }
        finished, next_start = {}, 0
        for (start, some), texts in workers.map(partial(_texts, store), jobs):
            finished[start] = texts
            while next_start in finished:
                for name, text in finished.pop(next_start).items():
                    files[name].write(text)
                next_start += per_job
            advance(len(some))
    if _nested(windows):
        for name in _FILES:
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
        return chrom, int(start)

    lines = sorted(path.read_text(encoding="utf-8").splitlines(keepends=True), key=place)
    with atomic(path) as scratch:
        scratch.write_text("".join(lines), encoding="utf-8")


def _score_lines(windows: Sequence[_Window], values: Track) -> list[str]:
    rows = []
    for row, chrom, edges, owned in windows:
        if np.isfinite(values[row]):
            runs = np.flatnonzero(np.diff(owned, prepend=False, append=False)).reshape(-1, 2)
            rows += [(chrom, *edges[run].tolist(), values[row]) for run in runs]
    return [f"{chrom}\t{start}\t{end}\t{value:.6g}\n" for chrom, start, end, value in sorted(rows)]


def _texts(store: Path, job: tuple[int, Sequence[_Window]]) -> dict[str, str]:
    lines: dict[str, list[str]] = {name: [] for name in _FILES}
    with open_pairs(store) as pairs:
        for row, chrom, edges, owned in job[1]:
            bins = [f"{chrom}\t{start}\t{end}" for start, end in pairwise(edges.tolist())]
            for name, line in _window_lines(*frozen_pair(*pairs[row]), bins, owned):
                lines[name].append(line)
    return {name: "".join(some) for name, some in lines.items()}


def _window_lines(
    reference: Map, perturbed: Map, bins: Sequence[str], owned: NDArray[np.bool_]
) -> Iterator[tuple[str, str]]:
    """A map that is too small or flat for a track or a caller just has none of it."""
    for name, track in _TRACKS.items():
        with suppress(Undefined):
            before, after = track(reference), track(perturbed)
            if name == "eigenvector" and np.nansum(before * after) < 0:
                after = -after
            for side, values in zip(_SIDES, (before, after, after - before), strict=True):
                for k in np.flatnonzero(owned & np.isfinite(values)).tolist():
                    yield f"{name}_{side}.bedGraph", f"{bins[k]}\t{values[k]:.5g}\n"
    with suppress(Undefined):
        calls = features.compare_boundaries(reference, perturbed)
        for k, change in sorted((k, c) for c in _CHANGES for k in getattr(calls, c).tolist()):
            if owned[k]:
                yield "boundaries.bed", f"{bins[k]}\t{change}\n"
    with suppress(Undefined):
        calls = features.compare_loops(reference, perturbed)
        for (i, j), change in sorted((k, c) for c in _CHANGES for k in getattr(calls, c).tolist()):
            if owned[(i + j) // 2]:
                yield "loops.bedpe", f"{bins[i]}\t{bins[j]}\t{change}\n"
