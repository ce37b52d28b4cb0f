"""DNA as arrays of codes (A, C, G, T = 0 to 3; anything else = N), and genomes that serve it."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.regions import match_chromosomes

Codes = NDArray[np.uint8]
Intervals = NDArray[np.int64]
"""Sorted, disjoint (start, end) rows."""

N = 4
_CODE_OF_LETTER = {"A": 0, "C": 1, "G": 2, "T": 3}
_ENCODE = bytes(_CODE_OF_LETTER.get(chr(byte).upper(), N) for byte in range(256))
_DECODE = bytes.maketrans(bytes(range(5)), b"ACGTN")
_COMPLEMENT = np.array([3, 2, 1, 0, N], np.uint8)

# UCSC, Ensembl and RefSeq names of alt, patch, decoy, random and unplaced contigs.
_MINOR_CONTIG = re.compile(
    r"_(alt|fix|random|decoy|hap\d+|patch)$|^(chr)?Un|^HLA-|^(GL|KI|JH|KN|KZ|MU)\d|^N[TW]_|^CHR_H",
    re.IGNORECASE,
)


def encode(text: str) -> Codes:
    """Turn DNA letters of either case into codes, skipping spaces and line ends."""
    return np.frombuffer(text.encode().translate(_ENCODE, b" \t\r\n"), np.uint8)


def decode(codes: Codes) -> str:
    """Turn codes into upper-case DNA letters."""
    return codes.tobytes().translate(_DECODE).decode()


def reverse_complement(codes: Codes) -> Codes:
    """The codes of the other strand, read from its 5' end."""
    return _COMPLEMENT[codes[::-1]]


def one_hot(codes: Codes) -> NDArray[np.float32]:
    """Turn codes into a [..., base, letter] array in the order A, C, G, T; N is all zeros."""
    return np.eye(N + 1, N, dtype=np.float32).take(codes, axis=0)


def _runs_of_n(codes: Codes) -> Intervals:
    edges = np.flatnonzero(np.diff(codes == N, prepend=False, append=False))
    return edges.reshape(-1, 2)


class Genome:
    """Chromosomes held in memory."""

    def __init__(self, sequences: Mapping[str, Codes]) -> None:
        self._sequences = sequences
        self.lengths = {chrom: len(codes) for chrom, codes in sequences.items()}

    def codes(self, chrom: str, start: int, end: int) -> Codes:
        """The bases of [start, end), with N beyond the chromosome's ends."""
        codes = np.full(end - start, N, np.uint8)
        first, last = max(start, 0), min(end, self.lengths[chrom])
        if first < last:
            codes[first - start : last - start] = self._read(chrom, first, last)
        return codes

    def text(self, chrom: str, start: int, end: int) -> str:
        """The bases of [start, end) as upper-case letters."""
        return decode(self.codes(chrom, start, end))

    def gaps(self, chrom: str) -> Intervals:
        """The (start, end) of each run of N on a chromosome."""
        return _runs_of_n(self.codes(chrom, 0, self.lengths[chrom]))

    def choose(self, chroms: Sequence[str] = ()) -> list[str]:
        """The named chromosomes in the genome's order and spelling, or else all the main ones."""
        if not chroms:
            return [chrom for chrom in self.lengths if not _MINOR_CONTIG.search(chrom)]
        matched = match_chromosomes(chroms, self.lengths)
        if unknown := [chrom for chrom in chroms if chrom not in matched]:
            raise InputError(f"the genome has no chromosome {unknown[0]!r}; it has {self.listing}.")
        chosen = set(matched.values())
        return [chrom for chrom in self.lengths if chrom in chosen]

    @property
    def listing(self) -> str:
        """The names of the first few chromosomes, for a message."""
        return ", ".join(list(self.lengths)[:8]) + (", ..." if len(self.lengths) > 8 else "")

    def _read(self, chrom: str, start: int, end: int) -> Codes:
        return self._sequences[chrom][start:end]


class OtherStrand(Genome):
    """A genome with every chromosome reverse-complemented."""

    def __init__(self, forward: Genome) -> None:
        self._forward = forward
        self.lengths = forward.lengths

    def _read(self, chrom: str, start: int, end: int) -> Codes:
        length = self.lengths[chrom]
        return reverse_complement(self._forward.codes(chrom, length - end, length - start))


class UnpackedGenome(Genome):
    """A genome read on demand from a file that `unpack` wrote."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            end = file.seek(-8, os.SEEK_END)
            start = file.seek(int.from_bytes(file.read(8), "little"))
            self._index = json.loads(file.read(end - start))
        self.lengths = {chrom: entry["length"] for chrom, entry in self._index.items()}

    def gaps(self, chrom: str) -> Intervals:
        """The (start, end) of each run of N, from the file's index."""
        return np.array(self._index[chrom]["gaps"], np.int64).reshape(-1, 2)

    def _read(self, chrom: str, start: int, end: int) -> Codes:
        offset = self._index[chrom]["offset"] + start
        return np.fromfile(self.path, np.uint8, end - start, offset=offset)


def unpack(chromosomes: Iterable[tuple[str, Codes]], path: Path) -> None:
    """Write (name, codes) chromosomes to a file from which any stretch can be read quickly.

    The file holds a byte for each base, then a JSON index, then the index's offset in 8 bytes.
    """
    index = {}
    with path.open("wb") as file:
        for chrom, codes in chromosomes:
            if chrom in index:
                raise InputError(f"the genome has two sequences called {chrom!r}; rename one.")
            gaps = _runs_of_n(codes).tolist()
            index[chrom] = {"offset": file.tell(), "length": len(codes), "gaps": gaps}
            file.write(codes.data)
        offset = file.tell()
        file.write(json.dumps(index).encode() + offset.to_bytes(8, "little"))


def read_fasta(path: Path) -> Iterator[tuple[str, Codes]]:
    """The sequences of a plain, gzip or bgzip FASTA file. No index is read or written."""
    import pysam

    bases = letters = 0
    try:
        with pysam.FastxFile(str(path), persist=False) as records:
            for record in records:
                codes = encode(record.sequence or "")
                bases += int(np.count_nonzero(codes != N))
                letters += len(codes)
                yield str(record.name), codes
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is cut short or is not FASTA; give a whole plain, gzip or bgzip FASTA file."
        ) from error
    if not letters:
        raise InputError(f"{path} holds no FASTA sequence; a genome starts with a line like >chr1.")
    if not bases:
        raise InputError(f"{path} holds no A, C, G or T; give a FASTA file of DNA.")
