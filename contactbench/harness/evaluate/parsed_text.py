"""Libraries of text, parsed and balanced once. Otherwise every worker does it for each scorer."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from contactbench.cache import cache_folder
from contactbench.digests import code_version, digest
from contactbench.harness.storage.files import atomic
from contactbench.models import hic
from contactbench.models.hic.contacts import BinRange, ContactFile, Pixels, Positions, Vector
from contactbench.models.hic.reader import open_contacts, split_source

_MOST_BYTES = 20_000_000  # all of a file's cis contacts are then held in memory


class _ParsedText(ContactFile):
    """A text file's bins, weights and cis contacts, from the arrays that `_arrays` gave."""

    is_text = True

    def __init__(self, path: Path, arrays: dict[str, Any]) -> None:
        chroms = arrays["chroms"].tolist()
        self._arrays, self._numbers = arrays, {chrom: k for k, chrom in enumerate(chroms)}
        self.knows_lengths = bool(arrays["knows_lengths"])
        lengths = dict(zip(chroms, arrays["lengths"].tolist(), strict=True))
        super().__init__(path, lengths, int(arrays["bin_bp"]), str(arrays["normalization"]))

    def _of(self, chrom: str, name: str) -> Any:
        return self._arrays[f"{name} {self._numbers[chrom]}"]

    def pixels(self, rows: BinRange, n_diagonals: int) -> Pixels:
        whole = Pixels(*(self._of(rows.chrom, name) for name in Pixels._fields))
        part = whole.between(rows.first, rows.stop)
        return part.where(part.columns - part.rows < n_diagonals)

    def _edges(self, chrom: str) -> tuple[Positions, Positions]:
        return self._of(chrom, "starts"), self._of(chrom, "ends")

    def _weights(self, chrom: str) -> Vector:
        weights: Vector = self._of(chrom, "weights")
        return weights


def open_library(source: str, bins: str, sha256: str) -> ContactFile:
    """Open a library as `open_contacts` does, but cache what is parsed from small text files.

    `sha256` is the digest of the files' contents.
    """
    path, _, _ = split_source(source)
    key = digest([sha256, path.name, code_version(hic)])  # a dump's name gives its chromosome
    kept = cache_folder() / "libraries" / f"{key[:32]}.npz"
    absent_or_damaged = suppress(OSError, BadZipFile, EOFError, KeyError, ValueError)
    with absent_or_damaged, kept.open("rb") as content, np.load(content) as arrays:
        return _ParsedText(path, dict(arrays))
    file = open_contacts(source, bins or None)
    if not file.is_text or path.stat().st_size > _MOST_BYTES:
        return file
    parsed = _arrays(file)
    with suppress(OSError), atomic(kept) as scratch:  # a read-only cache only costs time
        np.savez(scratch, **parsed)
    return _ParsedText(path, parsed)


def _arrays(file: ContactFile) -> dict[str, Any]:
    arrays: dict[str, Any] = {"chroms": list(file.lengths), "lengths": list(file.lengths.values())}
    arrays |= {name: getattr(file, name) for name in ("bin_bp", "normalization", "knows_lengths")}
    file.will_read(max(len(file.edges(chrom)[0]) for chrom in file.lengths))
    for number, chrom in enumerate(file.lengths):
        starts, ends = file.edges(chrom)
        own = file.pixels(BinRange(chrom, 0, len(starts)), len(starts))._asdict()
        own |= {"starts": starts, "ends": ends, "weights": file.weights(chrom)}
        arrays |= {f"{name} {number}": values for name, values in own.items()}
    return {name: np.asarray(values) for name, values in arrays.items()}
