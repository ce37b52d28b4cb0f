"""Scores, tracks and calls as the lines of a genome browser's files: bedGraph, BED and BEDPE.

Windows overlap and a bedGraph's intervals may not, so each bin belongs to the window whose centre
is nearest. So does each boundary, and each loop by its midpoint: nothing is listed twice.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.analysis.views import CALL_CHANGES, CALLS, call_changes

# Juicebox takes a BEDPE file's first line for a header, whatever it holds.
_BEDPE_HEADER = "#chr1\tx1\tx2\tchr2\ty1\ty2\tname\n"
_SCORE_DIGITS, _TRACK_DIGITS = 6, 5


@dataclass(frozen=True, eq=False)
class OwnedBins:
    """The part of the genome that one row of a score table reports."""

    row: int
    chrom: str
    edges_bp: NDArray[np.int64]
    """The n + 1 edges of the map's n bins."""
    is_owned: NDArray[np.bool_]
    """For each bin, whether this window's centre is the nearest."""

    def spans_bp(self) -> list[list[int]]:
        """The start and end of each stretch of owned bins."""
        changes = np.flatnonzero(np.diff(self.is_owned, prepend=False, append=False))
        spans: list[list[int]] = self.edges_bp[changes].reshape(-1, 2).tolist()
        return spans

    def intervals(self, n_values: int) -> tuple[list[int], list[str]]:
        """Which values of a track lie on owned bins, and the interval of each, as text.

        A track of a resized map has its own number of values, which divide the window evenly.
        """
        n_bins = len(self.is_owned)
        in_bins = np.linspace(0, n_bins, n_values + 1)
        edges = np.rint(np.interp(in_bins, np.arange(n_bins + 1), self.edges_bp)).astype(np.int64)
        owned, intervals = [], []
        for first_bp, last_bp in self.spans_bp():
            for k, (start, end) in enumerate(pairwise(edges.clip(first_bp, last_bp).tolist())):
                if start < end:
                    owned.append(k)
                    intervals.append(_interval(self.chrom, start, end))
        return owned, intervals


def share_out_bins(table: pd.DataFrame) -> Iterator[OwnedBins]:
    """The bins of each row that has maps, in order of chromosome and start."""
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
            yield OwnedBins(window.Index, chrom, edges, owner[span] == window.Index)


def _interval(chrom: str, start: int, end: int) -> str:
    return f"{chrom}\t{start}\t{end}"


def _bedgraph(intervals: Iterable[str], values: NDArray[np.float64], digits: int) -> str:
    """A line for each interval that has a finite value."""
    form = f".{digits}g"
    return "".join(
        f"{interval}\t{value:{form}}\n"
        for interval, value in zip(intervals, values.tolist(), strict=True)
        if math.isfinite(value)
    )


def window_bedgraphs(table: pd.DataFrame, names: Iterable[str]) -> dict[str, str]:
    """Each named score of a comparison as a bedGraph: a window's score covers its owned bins."""
    spans = sorted(
        (window.chrom, start, end, window.row)
        for window in share_out_bins(table)
        for start, end in window.spans_bp()
    )
    intervals = [_interval(chrom, start, end) for chrom, start, end, _ in spans]
    rows = [row for *_, row in spans]
    return {n: _bedgraph(intervals, table[n].to_numpy(float)[rows], _SCORE_DIGITS) for n in names}


def tile_bedgraphs(table: pd.DataFrame, names: Sequence[str]) -> dict[str, str]:
    """Each named score of a mutagenesis as a bedGraph, under NAME or else NAME.CELL_TYPE."""
    by_cell_type, bedgraphs = table.groupby("cell_type"), {}
    for cell_type, tiles in by_cell_type:
        intervals = list(map(_interval, tiles["chrom"], tiles["tile_start"], tiles["tile_end"]))
        for name in names:
            key = f"{name}.{cell_type}" if len(by_cell_type) > 1 else name
            bedgraphs[key] = _bedgraph(intervals, tiles[name].to_numpy(float), _SCORE_DIGITS)
    return bedgraphs


def detail_files(stem: str, shows: str) -> dict[str, str]:
    """The names of the files for a method's track or calls, each with the text that starts it."""
    if shows == "boundaries":
        return {f"{stem}.bed": ""}
    if shows == "loops":
        return {f"{stem}.bedpe": _BEDPE_HEADER}
    return {f"{stem}_{side}.bedGraph": "" for side in ("reference", "perturbed", "difference")}


def detail_texts(
    window: OwnedBins, details: Iterable[tuple[str, str, NDArray[Any]]]
) -> Iterator[tuple[str, str]]:
    """Each file's name and its lines for one window.

    `details` has each method's file stem, and its `shows` and `values` as in `views.Detail`.
    """
    intervals_of = cache(window.intervals)
    for stem, shows, values in details:
        if shows in CALLS:
            texts = ["".join(_call_lines(shows, values, window))]
        else:
            owned, intervals = intervals_of(values.shape[1])
            reference, perturbed = values[:, owned]
            tracks = (reference, perturbed, perturbed - reference)
            texts = [_bedgraph(intervals, track, _TRACK_DIGITS) for track in tracks]
        yield from zip(detail_files(stem, shows), texts, strict=True)


def _call_lines(shows: str, calls: NDArray[Any], window: OwnedBins) -> Iterator[str]:
    """A line for each call that the window owns. A shared call is at its perturbed position."""
    map_numbers, rows, columns, is_unmatched = calls.T
    is_listed = ((map_numbers == 1) | (is_unmatched == 1)) & window.is_owned[(rows + columns) // 2]
    listed, edges = calls[is_listed], window.edges_bp.tolist()
    changes = [CALL_CHANGES[k] for k in call_changes(listed)]
    for pixel, change in sorted(zip(listed[:, 1:3].tolist(), changes, strict=True)):
        anchors = pixel if shows == "loops" else pixel[:1]
        intervals = [_interval(window.chrom, edges[k], edges[k + 1]) for k in anchors]
        yield "\t".join([*intervals, change]) + "\n"


def in_genome_order(text: str) -> str:
    """A file's lines sorted by chromosome and start, with any header still first."""

    def position(line: str) -> tuple[str, int]:
        chrom, start, _ = line.split("\t", 2)
        return ("", 0) if line == _BEDPE_HEADER else (chrom, int(start))

    return "".join(sorted(text.splitlines(keepends=True), key=position))


def exported_text(file_name: str, window: OwnedBins, found: Any) -> str:
    """A published tool's lines for one window or chromosome, in the form that the name ends in.

    `found` is a value for each bin, or calls as (first bins, second bins, names, values or None).
    """
    if file_name.endswith(".bedGraph"):
        owned, intervals = window.intervals(len(found))
        return _bedgraph(intervals, found[owned], _TRACK_DIGITS)
    first_bins, second_bins, names, values = found
    edges, lines = window.edges_bp.tolist(), []
    last_bin = len(edges) - 2  # a domain may end in the padding beyond it
    for k, bins in enumerate(
        np.column_stack([first_bins, second_bins]).clip(max=last_bin).tolist()
    ):
        spans = [(each, each) for each in bins] if file_name.endswith(".bedpe") else [bins]
        fields = [_interval(window.chrom, edges[first], edges[last + 1]) for first, last in spans]
        score = [] if values is None else [f"{values[k]:.{_SCORE_DIGITS}g}"]
        lines.append("\t".join([*fields, names[k], *score]) + "\n")
    return "".join(lines)


def joined_file(file_name: str, texts: Iterable[str]) -> str:
    """A whole file, from the parts that `exported_text` made, in any order."""
    header = _BEDPE_HEADER.replace("\n", "\tscore\n") if file_name.endswith(".bedpe") else ""
    return header + in_genome_order("".join(texts))
