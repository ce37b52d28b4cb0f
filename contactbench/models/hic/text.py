"""Hi-C files of text: HiC-Pro's and CHESS's rows of bin numbers, and Juicer's dumps."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from contactbench.errors import InputError
from contactbench.models.hic.contacts import (
    AS_GIVEN,
    BinRange,
    Pixels,
    Positions,
    Vector,
    choose_normalization,
    join_pixels,
)
from contactbench.models.hic.dumps import dump_bins, is_dump
from contactbench.models.hic.reads import value_of_one_read
from contactbench.models.hic.sparse import (
    BinTable,
    UnknownBin,
    covered_bins,
    distinct_entries,
    first_mentions,
    first_rows,
    read_entries,
    read_rows,
    starts_with_whole_numbers,
)
from contactbench.models.hic.unweighted import BalanceableFile


class TextFile(BalanceableFile):
    """Contacts in sparse text or a Juicer dump.

    Text cannot be read in part, so it is scanned and only the band is kept.
    """

    is_text = True

    def __init__(
        self,
        path: Path,
        bed: Path | None,
        chrom: str | None = None,
        resolution_bp: int | None = None,
        normalization: str | None = None,
    ) -> None:
        bins = BinTable(bed) if bed else None
        if is_dump(first_rows(path), bins):
            self.knows_lengths = bins is not None
            bins = dump_bins(path, bins, chrom, resolution_bp)
        elif bins is None:
            raise InputError(
                f"{path} is not a .cool, .mcool or .hic file, nor a Juicer dump; if it is sparse "
                "text, give the BED of its bins too (--reference-regions and --query-regions; "
                "--bins for `compare`)."
            )
        self._bins = bins
        self._band, self._n_diagonals = join_pixels([]), 0
        self._covered = np.zeros(len(bins.names), bool)
        lengths = {name: int(bins.ends[rows][-1]) for name, rows in bins.chroms.items()}
        chosen = choose_normalization(path, normalization, [], []) or AS_GIVEN
        super().__init__(path, lengths, bins.bin_bp, chosen)

    def pixels(self, rows: BinRange, n_diagonals: int) -> Pixels:
        self.will_read(n_diagonals)
        first = self._bins.chroms[rows.chrom].start
        i, j, values = self._band.between(first + rows.first, first + rows.stop)
        return join_pixels([(i - first, j - first, values)]).where(j - i < n_diagonals)

    def will_read(self, n_diagonals: int) -> None:
        if n_diagonals <= self._n_diagonals:
            return
        try:
            self._keep_band(n_diagonals)
        except UnknownBin as error:
            if not self._bins.is_numbered_by_row or error.name != len(self._bins.names):
                raise
            # Only a matrix that counts the BED's rows from 1 has a bin with that number.
            self._bins.rename(self._bins.names + 1)
            self._keep_band(n_diagonals)

    def _keep_band(self, n_diagonals: int) -> None:
        chrom, parts = self._bins.chrom_numbers, []
        covered = np.zeros(len(chrom), bool)
        for entries in read_entries(self.path, self._bins):
            covered |= covered_bins(entries, len(chrom))
            i, j, _ = entries
            parts.append(entries.where((chrom[i] == chrom[j]) & (j - i < n_diagonals)))
        band = join_pixels(parts)
        parts.clear()
        self._band = band.where(first_mentions(band, self.path, self._bins))
        self._covered, self._n_diagonals = covered, n_diagonals

    def _edges(self, chrom: str) -> tuple[Positions, Positions]:
        rows = self._bins.chroms[chrom]
        return self._bins.starts[rows], self._bins.ends[rows]

    def _weights(self, chrom: str) -> Vector:
        self.will_read(1)
        return self._covered[self._bins.chroms[chrom]].astype(np.float64)

    def _needs_balancing(self) -> bool:
        if self.normalization != AS_GIVEN or not starts_with_whole_numbers(self.path):
            return False
        i, j, values = next(read_rows(self.path)).T
        if not values.any() or values.min() < 0:
            return False
        _, bins = np.unique([i, j], return_inverse=True)  # a dump's starts, as bin numbers
        return value_of_one_read(join_pixels([(*bins.reshape(2, -1), values)])) == 1

    def _all_pixels(self) -> Iterator[Pixels]:
        if self._bins.is_numbered_by_row:
            self.will_read(1)  # settles whether the rows are counted from 0 or from 1
        for entries in distinct_entries(self.path, self._bins):
            if (entries.values % 1).any():
                raise InputError(
                    f"{self.path} begins with read counts but has fractions later on; give only "
                    f"counts, or write {self.path}@NONE to use its values as they are."
                )
            yield entries
