"""Reading a small chromosome once, for both the depth of a scan and the scan itself."""

from contactbench.models.hic.contacts import BinRange, ContactFile, Pixels, Positions, Vector

# Up to this size, a chromosome's band takes hardly longer to unpack than a few of its windows.
_MOST_PIXELS = 2**21
_MOST_CHROMOSOMES = 3


class ReadAheadFile(ContactFile):
    """A wrapper of `file` that reads ahead for a scan of its first `n_diagonals` diagonals.

    Asking for a window of a small chromosome reads all of that band, which is kept until the scan
    asks for it. Larger chromosomes are read as usual.
    """

    def __init__(self, file: ContactFile, n_diagonals: int) -> None:
        super().__init__(file.path, file.lengths, file.bin_bp, file.normalization)
        self._file, self._n_diagonals = file, n_diagonals
        self._kept: dict[str, Pixels] = {}

    def pixels(self, rows: BinRange, n_diagonals: int) -> Pixels:
        chrom = rows.chrom
        whole = BinRange(chrom, 0, len(self.edges(chrom)[0]))
        if rows == whole and n_diagonals == self._n_diagonals and chrom in self._kept:
            return self._kept.pop(chrom)
        is_small = whole.n_bins * self._n_diagonals <= _MOST_PIXELS
        has_room = chrom in self._kept or len(self._kept) < _MOST_CHROMOSOMES
        if rows == whole or n_diagonals > self._n_diagonals or not (is_small and has_room):
            return self._file.pixels(rows, n_diagonals)
        if chrom not in self._kept:
            self._kept[chrom] = self._file.pixels(whole, self._n_diagonals)
        some = self._kept[chrom].between(rows.first, rows.stop)
        return some.where(some.columns - some.rows < n_diagonals)

    def will_read(self, n_diagonals: int) -> None:
        self._file.will_read(n_diagonals)

    def stored_expected(self, chrom: str) -> Vector | None:
        return self._file.stored_expected(chrom)

    def _edges(self, chrom: str) -> tuple[Positions, Positions]:
        return self._file.edges(chrom)

    def _weights(self, chrom: str) -> Vector:
        return self._file.weights(chrom)
