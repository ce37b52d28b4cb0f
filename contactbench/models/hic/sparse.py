"""CHESS's sparse text: rows of `i j value`, with a BED file that lists the bins."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.models.hic.contacts import (
    AS_GIVEN,
    BinRange,
    ContactFile,
    Pixels,
    Positions,
    Vector,
    choose_normalization,
    join_pixels,
)
from contactbench.text.bed import read_bed, read_fields
from contactbench.text.cells import refuse_rows, whole_numbers
from contactbench.text.lines import read_lines

_LINES_AT_ONCE = 500_000


class BinTable:
    """The rows of a bin BED in genome order. `names` is what the matrix calls each."""

    def __init__(self, path: Path) -> None:
        self.path = path
        bed = read_bed(path)
        if bed["name"].isin(["", "."]).all():
            names = np.arange(len(bed))
        else:
            bed["name"] = whole_numbers(bed, "name", path)
            refuse_rows(bed, bed["name"].duplicated(), "name", path, "is the name of two bins")
            names = bed["name"].to_numpy()
        numbers, chroms = bed["chrom"].factorize()
        order = np.lexsort((bed["start"], numbers))
        self.names, self.chrom_numbers = names[order], numbers[order]
        self.starts, self.ends = bed["start"].to_numpy()[order], bed["end"].to_numpy()[order]
        self._by_name = self.names.argsort()
        bounds = self.chrom_numbers.searchsorted(np.arange(len(chroms) + 1))
        self.chroms = {name: slice(*bounds[k : k + 2]) for k, name in enumerate(chroms)}

        follows = np.diff(self.chrom_numbers) == 0
        gaps = self.starts[1:] - self.ends[:-1]
        if (overlaps := follows & (gaps < 0)).any():
            line = bed.index[order[1:][overlaps][0]]
            raise InputError(f"{path} line {line} overlaps another bin; list each bin once.")
        if follows.any() and gaps[follows].min() == 1:  # 1-based, with both ends included
            self.starts, gaps = np.maximum(self.starts - 1, 0), gaps - 1
        widths = self.ends - self.starts
        uniform = not gaps[follows].any() and (widths[:-1][follows] == widths.max()).all()
        self.bin_bp = int(widths.max()) if uniform else 0

    def find(self, names: Vector, matrix: Path) -> NDArray[np.intp]:
        places = self.names[self._by_name].searchsorted(names).clip(max=len(self.names) - 1)
        bins = self._by_name[places]
        if (unknown := self.names[bins] != names).any():
            raise InputError(
                f"{matrix} has a bin {names[unknown][0]:.15g}, but the bins of {self.path} are "
                f"numbered {self.names.min()} to {self.names.max()}; give the matrix's own bin "
                "file, with bin numbers (not positions) in the matrix."
            )
        return bins


def read_entries(path: Path, bins: BinTable) -> Iterator[Pixels]:
    """The finite entries, in file order, as rows of `bins` with row <= column."""
    lines, found = read_lines(path), False
    while chunk := list(islice(lines, _LINES_AT_ONCE)):
        try:
            # The added row makes NumPy insist on three columns, and accept a chunk of comments.
            entries = np.loadtxt(["0 0 nan", *chunk], ndmin=2, quotechar='"')
        except ValueError as error:
            raise _bad_line(path) from error
        entries = entries[np.isfinite(entries[:, 2])]
        i, j = bins.find(entries[:, 0], path), bins.find(entries[:, 1], path)
        found |= bool(len(entries))
        yield join_pixels([(np.minimum(i, j), np.maximum(i, j), entries[:, 2])])
    if not found:
        raise InputError(f"{path} has no contacts; it needs rows of `bin bin value`.")


def _bad_line(path: Path) -> InputError:
    rule = "a row is two bin numbers and a value like 1234.5, separated by tabs, with no header"
    for line, fields in read_fields(path):
        try:
            _, _, _ = map(float, fields)
        except ValueError:
            return InputError(f"{path} line {line} is {' '.join(fields)[:60]!r}; {rule}.")
    return InputError(f"{path} is not a sparse matrix; {rule}.")


def first_mentions(entries: Pixels, path: Path, bins: BinTable) -> NDArray[np.intp]:
    """Where each pixel is first listed, by row and column; both triangles may be there."""
    keys = entries.rows.astype(np.int64) * len(bins.names) + entries.columns
    _, first, pixel = np.unique(keys, return_index=True, return_inverse=True)
    agrees = np.isclose(entries.values, entries.values[first][pixel], rtol=1e-5, atol=0)
    if not agrees.all():
        k = int(agrees.argmin())
        raise InputError(
            f"{path} gives bins {bins.names[entries.rows[k]]} and {bins.names[entries.columns[k]]} "
            f"both {entries.values[first[pixel[k]]]:g} and {entries.values[k]:g}; a contact "
            "matrix is symmetric, so list each pair once."
        )
    return first


def covered_bins(entries: Pixels, n_bins: int) -> NDArray[np.bool_]:
    covered, signal = np.zeros(n_bins, bool), entries.where(entries.values != 0)
    covered[signal.rows] = covered[signal.columns] = True
    return covered


class SparseFile(ContactFile):
    """Text cannot be read in part, so it is scanned once and only the band is kept."""

    is_text = True

    def __init__(self, path: Path, bins: Path, normalization: str | None = None) -> None:
        self._bins = table = BinTable(bins)
        self._band, self._n_diagonals = join_pixels([]), 0
        self._covered = np.zeros(len(table.names), bool)
        lengths = {name: int(table.ends[rows][-1]) for name, rows in table.chroms.items()}
        chosen = choose_normalization(path, normalization, [], []) or AS_GIVEN
        super().__init__(path, lengths, table.bin_bp, chosen)

    def pixels(self, rows: BinRange, n_diagonals: int) -> Pixels:
        self.will_read(n_diagonals)
        first = self._bins.chroms[rows.chrom].start
        i, j, values = self._band.between(first + rows.first, first + rows.stop)
        return join_pixels([(i - first, j - first, values)]).where(j - i < n_diagonals)

    def _edges(self, chrom: str) -> tuple[Positions, Positions]:
        rows = self._bins.chroms[chrom]
        return self._bins.starts[rows], self._bins.ends[rows]

    def _weights(self, chrom: str) -> Vector:
        self.will_read(1)
        return self._covered[self._bins.chroms[chrom]].astype(np.float64)

    def will_read(self, n_diagonals: int) -> None:
        if n_diagonals <= self._n_diagonals:
            return
        chrom, parts = self._bins.chrom_numbers, []
        for entries in read_entries(self.path, self._bins):
            self._covered |= covered_bins(entries, len(chrom))
            i, j, _ = entries
            parts.append(entries.where((chrom[i] == chrom[j]) & (j - i < n_diagonals)))
        band = join_pixels(parts)
        parts.clear()
        self._band = band.where(first_mentions(band, self.path, self._bins))
        self._n_diagonals = n_diagonals
