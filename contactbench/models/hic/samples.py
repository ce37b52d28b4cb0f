"""Measured samples made comparable: windows that all can fill, at one depth, prepared as maps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contactbench.errors import InputError
from contactbench.maps import Map
from contactbench.models.hic.band import Band, require_readable
from contactbench.models.hic.contacts import AS_GIVEN, UNBALANCED, BinRange, ContactFile, Unplaced
from contactbench.models.hic.expected import require_contact_values
from contactbench.models.hic.reads import value_of_one_read
from contactbench.regions import Region

MIN_BINS = 20

# Preparation blanks these, and they hold the ligation artefacts that differ most between libraries.
_IGNORED_DIAGONALS = 2


def require_same_bins(files: Sequence[ContactFile]) -> None:
    if len({file.bin_bp for file in files}) > 1 or not files[0].bin_bp:
        raise InputError(
            f"the files are {' and '.join(file.describe() for file in files)}; maps need one fixed "
            "bin size, so choose a resolution that all have. `chess sim` takes unequal bins."
        )


class Coverage(NamedTuple):
    """A region's bins in two files, its shares of missing bins, and why it has no maps, if so."""

    windows: tuple[BinRange, ...] = ()
    missing: tuple[float, float, float] = (np.nan, np.nan, np.nan)  # in one, the other, and either
    reason: str = ""


def coverage(
    files: tuple[ContactFile, ContactFile], region: Region, max_missing: float, crop_bins: int = 0
) -> Coverage:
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
    missing = float(one.mean()), float(other.mean()), float((one | other).mean())
    return Coverage(windows, missing, too_many_missing(missing[2], max_missing))


def too_many_missing(share: float, max_missing: float) -> str:
    """The reason that a window has no score, or nothing."""
    if share <= max_missing and share < 1:
        return ""
    return f"too many missing bins: {share:.1%}, and --max-missing is {max_missing:g}"


class Depth(NamedTuple):
    """The reads that a file holds near the diagonal. Unless `is_counts`, it is a sum of values."""

    total: float
    is_counts: bool


def measure_depth(file: ContactFile, chroms: Sequence[str], n_diagonals: int) -> Depth:
    """Over the usable bins of some chromosomes, and the diagonals that maps are made from."""
    band, total, read_values = Band(file, n_diagonals), 0.0, set()
    for chrom in filter(None, map(file.chromosome, chroms)):
        usable = ~np.isnan(file.weights(chrom))
        for part in band.blocks(chrom):
            rows, columns, values = require_contact_values(part, file.path)
            counted = usable[rows] & usable[columns] & (columns - rows >= _IGNORED_DIAGONALS)
            if values.size:
                read_values.add(one_read := value_of_one_read(part))
                total += (
                    np.rint(values[counted] / one_read) if one_read else values[counted]
                ).sum()
    if file.normalization == AS_GIVEN and read_values <= {1.0}:
        raise InputError(
            f"{file.path} holds whole numbers, so it is raw counts with no weights; give the "
            f"balanced matrix, or write {file.path}@{UNBALANCED} to use the counts as they are."
        )
    return Depth(float(total), None not in read_values)


def holds_plain_counts(file: ContactFile, window: BinRange) -> bool:
    """Whether the values in a window's rows are reads as they stand. Negative ones are refused."""
    pixels = file.pixels(window, window.n_bins)
    finite = pixels.where(np.isfinite(pixels.values))
    return value_of_one_read(require_contact_values(finite, file.path)) == 1


def kept_shares(files: Sequence[ContactFile], depths: Sequence[Depth]) -> list[float]:
    """The share of each file's reads that brings it down to the shallowest one's depth."""
    for file, depth in zip(files, depths, strict=True):
        if not depth.is_counts or not depth.total:
            problem = (
                "values that are not read counts" if depth.total else "no reads in the windows"
            )
            raise InputError(
                f"{file.path} has {problem}, so depths cannot be matched; give files of counts, "
                "or --no-thin if they are equally deep."
            )
    shallowest = min(depth.total for depth in depths)
    return [shallowest / depth.total for depth in depths]


@dataclass(frozen=True)
class Treatment:
    """How one file's windows become maps."""

    n_diagonals: int
    kept_share: float = 1.0
    seed: int = 0
    crop_bins: int = 0


class Sample:
    """`sample[window]` is the prepared map."""

    def __init__(self, file: ContactFile, treatment: Treatment) -> None:
        self._file, self._treatment = file, treatment
        self._band = Band(file, treatment.n_diagonals, treatment.kept_share, treatment.seed)

    def __getitem__(self, window: BinRange) -> Map:
        from contactbench.models.hic.preparation import prepare

        weights = self._file.weights(window.chrom)[window.first : window.stop]
        values, crop = self._band.counts(window), self._treatment.crop_bins
        contacts = prepare(values * np.outer(weights, weights), values)
        return contacts[crop : window.n_bins - crop, crop : window.n_bins - crop]
