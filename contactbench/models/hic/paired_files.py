"""Two Hi-C files and a list of region pairs: where the pairs lie, and readers of their windows."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from contactbench.errors import InputError
from contactbench.models.hic.band import Band, Matrix, require_readable
from contactbench.models.hic.contacts import (
    AS_GIVEN,
    UNBALANCED,
    BinRange,
    ContactFile,
    Positions,
    Unplaced,
    require_same_assembly,
)
from contactbench.models.hic.expected import ObservedOverExpected
from contactbench.models.hic.read_ahead import ReadAheadFile
from contactbench.models.hic.reader import open_contacts
from contactbench.models.hic.window_depth import Thinning, reads_per_mb
from contactbench.region_pairs import (
    BinSpan,
    Columns,
    PlacedPair,
    RegionPair,
    bins_in,
    region_columns,
)
from contactbench.regions import Region

BalancedReader = Callable[[BinSpan], tuple[Matrix, Positions, Positions]]

_WINDOWS_TO_REPORT, _WINDOWS_TO_THIN = 3, 200
_DEPTH_FREE = {"weight", "ICE", "GW_ICE", AS_GIVEN}


class MatrixSource(NamedTuple):
    """A Hi-C file as the user named it, with the BED of its `bins` if it is sparse text."""

    name: str | PathLike[str]
    bins: str | PathLike[str] | None = None
    is_observed_over_expected: bool = False

    @property
    def paths(self) -> list[str | PathLike[str] | None]:
        """What it is read from, which no output may replace."""
        return [self.name, self.bins]

    def open(self) -> ContactFile:
        """The file, or an error if it has no balanced values to give."""
        file = open_contacts(self.name, self.bins, balance=False)
        if self.is_observed_over_expected and file.normalization is None:
            file.normalization = UNBALANCED
        file.require_weights()
        return file

    def absolute(self) -> "MatrixSource":
        """The same source for worker processes, which may have been started in another folder."""
        bins = Path(self.bins).absolute() if self.bins else None
        return self._replace(name=Path(self.name).absolute(), bins=bins)

    def reader(
        self, file: ContactFile, widest_bins: int, fill: float
    ) -> Callable[[BinSpan], Matrix]:
        """A function from a window of the open file to its square of observed/expected."""
        windows = ObservedOverExpected(file, widest_bins, self.is_observed_over_expected, fill)
        return lambda span: windows[BinRange(*span)]


class PairedFiles:
    """A reference and a query, open, with a list of pairs located in them.

    `placed` has the pairs that are in both files, in reading order, and `reasons` says why each
    other row of the list is not.
    """

    def __init__(
        self, reference: MatrixSource, query: MatrixSource, pairs: Sequence[RegionPair]
    ) -> None:
        self.sources, self.pairs = (reference, query), pairs
        self.files = self.reference, self.query = reference.open(), query.open()
        unmoved = (pair.query.chrom for pair in pairs if pair.reference[:3] == pair.query[:3])
        require_same_assembly(self.reference, self.query, unmoved)
        self.placed: list[PlacedPair] = []
        self.reasons: dict[int, str] = {}
        for row, pair in enumerate(pairs):
            try:
                windows = self.reference.locate(pair.reference), self.query.locate(pair.query)
            except Unplaced as why:
                self.reasons[row] = str(why)
                continue
            require_readable(max(window.n_bins for window in windows), f"pair {pair.id!r}")
            self.placed.append(PlacedPair(row, pair, *windows))
        self.placed.sort(key=lambda one: (one.reference, one.query))

    def read_ahead(self) -> None:
        """Make `files` keep what is read to measure their depth, for a scan in this process."""

        def keeping(file: ContactFile, spans: list[BinSpan]) -> ContactFile:
            # Text is in memory already.
            return (
                file if file.is_text else ReadAheadFile(file, max(map(bins_in, spans), default=1))
            )

        self.files = (
            keeping(self.reference, [one.reference for one in self.placed]),
            keeping(self.query, [one.query for one in self.placed]),
        )

    def with_contacts(self) -> tuple[list[PlacedPair], dict[int, str]]:
        """Like `placed` and `reasons`, but pairs on a chromosome with no contacts have a reason."""
        readable, reasons = [], dict(self.reasons)
        for one in self.placed:
            try:
                self.reference.require_contacts(BinRange(*one.reference))
                self.query.require_contacts(BinRange(*one.query))
                readable.append(one)
            except Unplaced as why:
                reasons[one.row] = str(why)
        return readable, reasons

    def locate_background(
        self, regions: Sequence[Region]
    ) -> tuple[list[tuple[BinSpan, str]], list[str]]:
        """(bins, strand) for the regions that are in the query, and why each other one is not."""
        windows: list[tuple[BinSpan, str]] = []
        reasons = []
        for region in regions:
            try:
                windows.append((self.query.locate(region), region.strand))
            except Unplaced as why:
                reasons.append(str(why))
        if not windows:
            raise InputError(
                f"no background region is in the query ({reasons[0]}); give regions of its genome."
            )
        return windows, reasons

    def region_columns(self) -> Columns:
        """The pairs' regions for a table of results, with chromosomes as the files spell them."""

        def spelled(region: Region, file: ContactFile) -> Region:
            return region._replace(chrom=file.chromosome(region.chrom) or region.chrom)

        return region_columns(
            [
                RegionPair(name, spelled(reference, self.reference), spelled(query, self.query))
                for name, reference, query in self.pairs
            ]
        )

    def balanced_readers(self) -> tuple[BalancedReader, BalancedReader]:
        """For each file, a function from a window to its balanced contacts and its bins' edges."""
        sizes = (bins_in(span) for one in self.placed for span in (one.reference, one.query))
        widest_bins = max(sizes, default=1)
        reference, query = (partial(_read_balanced, Band(file, widest_bins)) for file in self.files)
        return reference, query

    @property
    def are_on_one_scale(self) -> bool:
        """Whether balanced values compare as they are. Juicer's grow with a file's depth."""
        methods = {file.normalization for file in self.files}
        return len(methods) == 1 and methods <= _DEPTH_FREE


def _read_balanced(band: Band, span: BinSpan) -> tuple[Matrix, Positions, Positions]:
    """A window's balanced contacts, 0 where missing, and its bins' starts and ends in bp."""
    chrom, first, stop = span
    starts, ends = band.file.edges(chrom)
    return np.nan_to_num(band.balanced(BinRange(*span))), starts[first:stop], ends[first:stop]


class FileDepth(NamedTuple):
    """A file's reads per Mb of window (None if it holds no counts), and how it is to be thinned."""

    file: ContactFile
    reads_per_mb: float | None
    thinning: Thinning


def measure_depths(scans: Sequence[PairedFiles], thin: bool) -> list[FileDepth]:
    """The depth of the reference that the scans share, then that of each one's query.

    With `thin`, each deeper file is to be thinned to the shallowest.
    """
    files = [scans[0].files[0], *(scan.files[1] for scan in scans)]
    queries = [{one.row: BinRange(*one.query) for one in scan.placed} for scan in scans]
    windows = [
        [BinRange(*one.reference), *(placed[one.row] for placed in queries)]
        for one in scans[0].placed
        if all(one.row in placed for placed in queries)
    ]
    depths = reads_per_mb(files, windows, _WINDOWS_TO_THIN if thin else _WINDOWS_TO_REPORT)
    shallowest = min(filter(None, depths), default=0)
    measured, opened = [], [scans[0].reference, *(scan.query for scan in scans)]
    for file, depth in zip(opened, depths, strict=True):
        if thin and depth is None:
            raise InputError(
                f"{file.path} does not hold read counts, so it cannot be thinned; give files of "
                "counts, or leave out --thin."
            )
        thinning = Thinning()
        if thin and depth and depth > shallowest:
            # Seeded by depth, not role, so that swapping the files thins the same reads.
            thinning = Thinning(shallowest / depth, seed=round(depth))
        measured.append(FileDepth(file, depth, thinning))
    return measured
