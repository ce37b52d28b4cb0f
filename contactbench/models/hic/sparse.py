"""Parsing sparse text: rows of `i j value`, and the BED file that lists their bins."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.models.hic.contacts import Pixels, Positions, Vector, join_pixels
from contactbench.text.bed import read_bed, read_fields
from contactbench.text.cells import refuse_rows, whole_numbers
from contactbench.text.lines import read_lines

_LINES_AT_ONCE = 500_000
_BYTES_PER_PILE = 2**23


class UnknownBin(InputError):
    """A matrix has a bin, `name`, that its BED does not."""

    name = math.nan


class BinTable:
    """The rows of a bin BED in genome order. `names` is what the matrix calls each.

    The rows are read from `path`, unless `bed` gives them.
    """

    def __init__(self, path: Path, bed: pd.DataFrame | None = None) -> None:
        self.path = path
        bed = read_bed(path) if bed is None else bed
        self.is_numbered_by_row = bool(bed["name"].isin(["", "."]).all())
        if self.is_numbered_by_row:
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

    def rename(self, names: Positions) -> None:
        """Give the bins, in genome order, other numbers than the BED does."""
        self.names, self._by_name, self.is_numbered_by_row = names, names.argsort(), False

    def find(self, names: Vector, matrix: Path) -> NDArray[np.intp]:
        """The place in genome order of each bin that a matrix names."""
        places = self.names[self._by_name].searchsorted(names).clip(max=len(self.names) - 1)
        bins = self._by_name[places]
        if (unknown := self.names[bins] != names).any():
            error = UnknownBin(
                f"{matrix} has a bin {names[unknown][0]:.15g}, but the bins of {self.path} are "
                f"numbered {self.names.min()} to {self.names.max()}; give the matrix's own bin "
                "file, with bin numbers (or a Juicer dump's starts) in the matrix."
            )
            error.name = names[unknown][0]
            raise error
        return bins


def first_rows(path: Path) -> NDArray[np.float64]:
    """The rows at the top of a text, or none if they are not three numbers each."""
    try:
        return next(read_rows(path, 1000))
    except InputError:
        return np.zeros((0, 3))  # reading the matrix says what is wrong with it


def starts_with_whole_numbers(path: Path) -> bool:
    """A quick sign of counts. Text is slow to read, and is often balanced."""
    values = first_rows(path)[:, 2]
    return bool(values.size) and not (values % 1).any()


def read_rows(path: Path, most_rows: int = _LINES_AT_ONCE) -> Iterator[NDArray[np.float64]]:
    """The rows that have a finite value, as n x 3 arrays of bounded size, in file order."""
    lines, found = read_lines(path), False
    while chunk := list(islice(lines, most_rows)):
        try:
            # The added row makes NumPy insist on three columns, and accept a chunk of comments.
            rows = np.loadtxt(["0 0 nan", *chunk], ndmin=2, quotechar='"')
        except ValueError as error:
            raise _bad_line(path) from error
        if len(rows := rows[np.isfinite(rows[:, 2])]):
            found = True
            yield rows
    if not found:
        raise InputError(f"{path} has no contacts; it needs rows of `bin bin value`.")


def read_entries(path: Path, bins: BinTable) -> Iterator[Pixels]:
    """The finite entries, in file order, as rows of `bins` with row <= column."""
    for rows in read_rows(path):
        i, j = bins.find(rows[:, 0], path), bins.find(rows[:, 1], path)
        yield join_pixels([(np.minimum(i, j), np.maximum(i, j), rows[:, 2])])


def distinct_entries(path: Path, bins: BinTable) -> Iterator[Pixels]:
    """Each pixel once, in parts of bounded size, even if both triangles are listed.

    The entries are dealt into temporary files by row, so that a pixel's repeats meet in one.
    """
    n_piles = path.stat().st_size // _BYTES_PER_PILE + 1
    with TemporaryDirectory() as folder:
        for entries in read_entries(path, bins):
            piles = entries.rows % n_piles
            order = piles.argsort(kind="stable")
            numbers, starts = np.unique(piles[order], return_index=True)
            dealt = np.split(np.column_stack(entries)[order], starts[1:])
            for number, rows in zip(numbers, dealt, strict=True):
                with Path(folder, str(number)).open("ab") as file:
                    file.write(rows.data)
        for pile in sorted(Path(folder).iterdir()):
            entries = join_pixels([tuple(np.fromfile(pile).reshape(-1, 3).T)])
            pile.unlink()
            yield entries.where(first_mentions(entries, path, bins))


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
    """Which bins have any contact."""
    covered, signal = np.zeros(n_bins, bool), entries.where(entries.values != 0)
    covered[signal.rows] = covered[signal.columns] = True
    return covered
