"""Which windows two samples can be compared in, and why the others have no maps."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import MAX_BINS, Map
from contactbench.models.hic.band import require_readable
from contactbench.models.hic.contacts import BinRange, ContactFile, Unplaced
from contactbench.regions import Region

MIN_BINS = 20

_PLACE_COLUMNS = ["id", "chrom", "window_start", "window_end", "map_start", "bin_bp", "n_bins"]
_MISSING_COLUMNS = ["missing_reference", "missing_perturbed", "missing_either"]


class SampleWindow(NamedTuple):
    """Some bins of one sample. Samples are numbered from 0, in the order given."""

    sample: int
    bins: BinRange

    def cropped(self, crop_bins: int) -> "SampleWindow":
        """The window without `crop_bins` at each end."""
        chrom, first, stop = self.bins
        return SampleWindow(self.sample, BinRange(chrom, first + crop_bins, stop - crop_bins))


class WindowPairs(NamedTuple):
    """A table with a row for each pair of maps, and each row's two windows.

    A row that has a `reason` instead of maps has no windows.
    """

    table: pd.DataFrame
    windows: list[tuple[SampleWindow, ...]]

    @property
    def reasons(self) -> list[str]:
        """The reason of each row that has no maps."""
        return [reason for reason in self.table["reason"] if reason]

    def distinct_windows(self) -> list[SampleWindow]:
        """Each window that needs a map, once, however many rows share it."""
        return list(dict.fromkeys(window for pair in self.windows for window in pair))


class Coverage(NamedTuple):
    """A region's bins in two files, its shares of missing bins, and why it has no maps, if so."""

    windows: tuple[BinRange, ...] = ()
    missing: tuple[float, float, float] = (np.nan, np.nan, np.nan)  # in one, the other, and either
    reason: str = ""


def require_same_bins(files: Sequence[ContactFile]) -> None:
    """Stop unless all the files have one fixed bin size."""
    if len({file.bin_bp for file in files}) > 1 or not files[0].bin_bp:
        raise InputError(
            f"the files are {' and '.join(file.describe() for file in files)}; maps need one fixed "
            "bin size, so choose a resolution that all have. `chess sim` takes unequal bins."
        )


def pair_windows(
    files: Sequence[ContactFile],
    samples: tuple[int, int],
    regions: Mapping[str, Region],
    max_missing: float,
    crop_bins: int,
) -> WindowPairs:
    """Find each named region in the two of the `files` that are numbered `samples`."""
    one, other = files[samples[0]], files[samples[1]]
    rows, pairs = [], []
    for name, region in regions.items():
        windows, missing, reason = coverage((one, other), region, max_missing, crop_bins)
        map_start, n_bins = region.start, 0
        if windows:
            starts, _ = one.edges(windows[0].chrom)
            map_start = int(starts[windows[0].first + crop_bins])
            n_bins = windows[0].n_bins - 2 * crop_bins
        rows.append((name, *region[:3], map_start, one.bin_bp, n_bins, *missing, reason))
        pairs.append(() if reason else tuple(map(SampleWindow, samples, windows)))
    return WindowPairs(_pair_table(rows, "measured"), pairs)


def announce_reach(files: Sequence[ContactFile], regions: Mapping[str, Region]) -> None:
    """Tell each file how many diagonals the regions need, so that it is read only once."""
    longest_bins = max(region.end - region.start for region in regions.values()) // files[0].bin_bp
    for file in files:
        file.will_read(min(longest_bins, MAX_BINS) + 2)  # a region may overlap a bin at each end


def pair_with_replicates(
    files: Sequence[ContactFile],
    replicate_of: Sequence[int],
    regions: Mapping[str, Region],
    max_missing: float,
    crop_bins: int,
) -> tuple[WindowPairs, list[WindowPairs]]:
    """Pair the first two files, and each later one with the file that it is a `replicate_of`.

    Replicates are paired only in the regions where the first two files have maps.
    """
    announce_reach(files, regions)
    pairs = pair_windows(files, (0, 1), regions, max_missing, crop_bins)
    scored = {name: regions[name] for name in pairs.table["id"][pairs.table["reason"] == ""]}
    replicates = [
        pair_windows(files, (original, number), scored, max_missing, crop_bins)
        for number, original in enumerate(replicate_of, 2)
    ]
    return pairs, replicates


def join_replicates(pairs: Sequence[WindowPairs], conditions: Sequence[str]) -> WindowPairs:
    """Join the pairs of each replicate with its own sample, whose condition is given."""
    tables = [
        some.table.assign(
            window=some.table["id"],
            replicate_of=condition,
            id=some.table["id"] + f" replicate {number}",
            kind="replicate",
        )
        for number, (some, condition) in enumerate(zip(pairs, conditions, strict=True), 1)
    ]
    windows = [pair for some in pairs for pair in some.windows]
    return WindowPairs(pd.concat(tables, ignore_index=True), windows)


def pair_finished_maps(name: str, one: Map, other: Map, max_missing: float) -> WindowPairs:
    """The one row of two maps that were prepared elsewhere."""
    missing = _missing_shares(*(np.asarray(np.isnan(each).all(axis=0)) for each in (one, other)))
    row = (name, "", 0, 0, 0, 0, len(one), *missing, _too_many_missing(missing[2], max_missing))
    return WindowPairs(_pair_table([row], "imported"), [()])


def coverage(
    files: tuple[ContactFile, ContactFile], region: Region, max_missing: float, crop_bins: int = 0
) -> Coverage:
    """Locate a region in two files, and decide whether both have enough of it for a map."""
    try:
        windows = tuple(file.locate(region) for file in files)
        for file, window in zip(files, windows, strict=True):
            if region.end > file.edges(window.chrom)[0][-1] + file.bin_bp:
                raise Unplaced(file.past_the_end(window.chrom))
            require_readable(window.n_bins, f"the window {region}")
            file.require_contacts(window)
    except Unplaced as why:
        return Coverage(reason=str(why))
    if (n_bins := min(window.n_bins for window in windows) - 2 * crop_bins) < MIN_BINS:
        return Coverage(reason=f"too small: {max(n_bins, 0)} bins, and a map needs {MIN_BINS}")
    grids = {(f.edges(w.chrom)[0][w.first], w.n_bins) for f, w in zip(files, windows, strict=True)}
    if len(grids) > 1:
        raise InputError(
            f"{files[0].path} and {files[1].path} have different bins in {region}; bin both alike."
        )
    one, other = (
        np.isnan(file.weights(window.chrom)[window.first + crop_bins : window.stop - crop_bins])
        for file, window in zip(files, windows, strict=True)
    )
    missing = _missing_shares(one, other)
    return Coverage(windows, missing, _too_many_missing(missing[2], max_missing))


def _missing_shares(one: NDArray[np.bool_], other: NDArray[np.bool_]) -> tuple[float, float, float]:
    """The shares of bins that are missing in one sample, in the other, and in either."""
    return float(one.mean()), float(other.mean()), float((one | other).mean())


def _too_many_missing(share: float, max_missing: float) -> str:
    """The reason that a window with this share of missing bins has no score, or nothing."""
    if share <= max_missing and share < 1:
        return ""
    return f"too many missing bins: {share:.1%}, and --max-missing is {max_missing:g}"


def _pair_table(rows: Sequence[tuple[Any, ...]], frame: str) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*_PLACE_COLUMNS, *_MISSING_COLUMNS, "reason"])
    table.insert(1, "kind", "window")
    table.insert(5, "frame", frame)
    table.insert(6, "cell_type", "")
    return table
