"""`chess extract`: gained and lost features in genomic coordinates, with pictures."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.chess.outputs import File, discard_others, plot_files, reserve
from contactbench.harness.chess.scan import Placed, Sources, locate
from contactbench.harness.chess.tables import NO_REASON, read_pairs
from contactbench.harness.running.console import progress, say
from contactbench.harness.running.unscored import report_unscored
from contactbench.harness.storage.files import write_table
from contactbench.models.hic.band import Band, Matrix
from contactbench.models.hic.contacts import AS_GIVEN, Positions, Unplaced
from contactbench.scoring.chess.alignment import ChessSettings, Rejected, aligned_bins, take_bins
from contactbench.scoring.chess.features import CHANGES, Feature, Filters, find_features, log_ratio

_PLACES = [
    f"{side}_{name}"
    for side in ("reference", "query")
    for name in ("chrom", "start1", "end1", "start2", "end2")
]
COLUMNS = ["ID", "feature", "change", "shape", *_PLACES]
COLUMNS += ["n_pixels", "mean_log_ratio", "n_rows", "n_columns", "values"]

# Sizes and strands are aligned as for `sim`. Gaps stay, so that a box is a span of the genome.
_ALIGNMENT = ChessSettings(mappability_cutoff=1, keep_unmappable_bins=True, fill=0)
_DEPTH_FREE = ("weight", "ICE", "GW_ICE", AS_GIVEN)


class _Side(NamedTuple):
    """An aligned window, with the place of each of its bins."""

    contacts: Matrix
    chrom: str
    starts: Positions
    ends: Positions


def chess_extract(
    pairs: File,
    reference: File,
    query: File,
    out: File,
    *,
    reference_regions: File | None = None,
    query_regions: File | None = None,
    pictures: int = 50,
    **filters: Any,
) -> pd.DataFrame:
    """Write gained_features.tsv and lost_features.tsv in `out`, and return their rows."""
    chosen, listed, folder = Filters(**filters), read_pairs(pairs), Path(out)
    if pictures < 0:
        raise InputError(f"--pictures is {pictures}; it must be 0 or more.")
    sources = Sources(reference, query, reference_regions, query_regions)
    names = [*(f"{change}_features.tsv" for change in CHANGES), "extracted_pairs.tsv"]
    *feature_files, status_file = (folder / name for name in names)
    _, files, placed, reasons = located = locate(sources, listed)
    say(f"reference: {files[0].describe()}\nquery: {files[1].describe()}")
    inputs = [*sources.paths, pairs]
    reserve(folder, [*feature_files, status_file], inputs)
    widest = max([1, *(window.n_bins for one in placed for window in one[2:])])
    bands = [Band(file, widest) for file in files]

    found: dict[Placed, list[Feature]] = {}
    rows: dict[int, list[list[Any]]] = {}
    with progress("pairs", len(listed), len(reasons)) as advance:
        for one in placed:
            try:
                x, y = _aligned(bands, one)
            except (Unplaced, Rejected) as why:
                reasons[one.row] = str(why)
            else:
                found[one] = find_features(x.contacts, y.contacts, chosen)
                rows[one.row] = [_describe(one, feature, x, y) for feature in found[one]]
            advance(1)

    stems = _picture_stems(folder / "pictures", found, pictures)
    picture_files = [file for stem in stems.values() for file in plot_files(stem)]
    reserve(folder, picture_files, inputs)
    discard_others(folder, "pictures/pair_*", picture_files, inputs)

    table = pd.DataFrame([row for k in sorted(rows) for row in rows[k]], columns=COLUMNS)
    table["feature"] = table.groupby("change").cumcount()
    table = table.assign(
        **located.region_columns([listed[k] for k in sorted(rows) for _ in rows[k]])
    )
    status = pd.DataFrame({"ID": [pair.id for pair in listed]})
    for change, path in zip(CHANGES, feature_files, strict=True):
        some = table[table["change"] == f"{change} in query"]
        write_table(path, some)
        status[change] = status["ID"].map(some["ID"].value_counts()).fillna(0).astype(int)
    write_table(
        status_file, status.assign(reason=[reasons.get(k, NO_REASON) for k in status.index])
    )
    report_unscored(list(reasons.values()), len(listed), "pairs")
    _draw(stems, bands, found, table)
    gained, lost = (status[change].sum() for change in CHANGES)
    say(f"result: the query gained {gained:,} features and lost {lost:,}.")
    return table


def _aligned(bands: Sequence[Band], one: Placed) -> tuple[_Side, _Side]:
    windows = one.reference, one.query
    for band, window in zip(bands, windows, strict=True):
        band.file.require_contacts(window)
    x, y = (np.nan_to_num(band.balanced(w)) for band, w in zip(bands, windows, strict=True))
    if not (x.any() and y.any()):
        raise Rejected(f"too many missing bins: all of the {'query' if x.any() else 'reference'}")
    sides = []
    for band, window, contacts, bins in zip(
        bands, windows, (x, y), aligned_bins(x, y, one.pair.flip, _ALIGNMENT), strict=True
    ):
        starts, ends = (edge[window.first + bins] for edge in band.file.edges(window.chrom))
        sides.append(_Side(take_bins(contacts, bins), window.chrom, starts, ends))
    methods = {band.file.normalization for band in bands}
    shared = (sides[0].contacts > 0).any(axis=0) & (sides[1].contacts > 0).any(axis=0)
    if (len(methods) > 1 or not methods <= set(_DEPTH_FREE)) and shared.any():
        # Juicer's balanced values grow with depth, which would read as a gain everywhere.
        totals = [side.contacts[shared].sum() for side in sides]
        sides[1].contacts[:] *= totals[0] / totals[1]
    return sides[0], sides[1]


def _describe(one: Placed, feature: Feature, x: _Side, y: _Side) -> list[Any]:
    box = feature.rows, feature.columns
    row: list[Any] = [one.pair.id, 0, f"{feature.change} in query", feature.shape(len(x.contacts))]
    for side in (x, y):
        row.append(side.chrom)
        for bins in box:
            row += [side.starts[bins].min(), side.ends[bins].max()]
    patch = (y if feature.change == "gained" else x).contacts[box]
    change = log_ratio(x.contacts[box], y.contacts[box])[feature.mask].mean()
    values = ",".join(f"{value:.6g}" for value in patch.ravel())
    return [*row, feature.mask.sum(), change, *patch.shape, values]


def _picture_stems(
    folder: Path, found: dict[Placed, list[Feature]], most: int
) -> dict[Placed, Path]:
    """Where to draw each of the most changed pairs, in reading order."""
    changed = [one for one in found if found[one]]
    shown = set(sorted(changed, key=lambda one: -sum(f.mask.sum() for f in found[one]))[:most])
    stems = {}
    for one in filter(shown.__contains__, changed):
        name = re.sub(r"[^\w.-]", "_", one.pair.id, flags=re.ASCII)[:60]
        stems[one] = folder / f"pair_{one.row}_{name}"
    return stems


def _draw(
    stems: dict[Placed, Path],
    bands: Sequence[Band],
    found: dict[Placed, list[Feature]],
    table: pd.DataFrame,
) -> None:
    if not stems:
        return
    from contactbench.analysis.chess.figures import draw_features
    from contactbench.analysis.figures.style import Span
    from contactbench.analysis.report.sections import Plot
    from contactbench.harness.storage.plots import save_plot

    footer = f"Reference: {bands[0].file.describe()}. Query: {bands[1].file.describe()}."
    with progress("pictures", len(stems)) as advance:
        for one, stem in stems.items():
            x, y = _aligned(bands, one)
            rows = table[table["ID"] == one.pair.id].drop(columns="values")
            numbers = rows["feature"]
            boxes = [
                (f.change, k, f.rows, f.columns) for f, k in zip(found[one], numbers, strict=True)
            ]
            n_bins, start = len(x.contacts), int(x.starts[0])
            span = Span(n_bins, x.chrom, start, round((x.ends[-1] - start) / n_bins))
            title = f"Pair {one.pair.id}: {one.pair.reference} against {one.pair.query}"
            windows = x.contacts, y.contacts
            draw = partial(draw_features, title, windows, log_ratio(*windows), boxes, span)
            save_plot(stem, Plot("extract", draw, rows), footer)
            advance(1)
