"""Measured samples made comparable: thinned to one depth, with their windows prepared as maps.

Any number of samples can be matched. Each is a small picklable object, so that any process can
make its maps. Weights are worked out once, by the caller, and handed over with each window.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from contactbench.errors import InputError
from contactbench.maps import Chromosome, Map
from contactbench.models.hic.band import Band
from contactbench.models.hic.contacts import (
    BinRange,
    ContactFile,
    Pixels,
    Vector,
    join_pixels,
    require_contact_values,
)
from contactbench.models.hic.reader import open_contacts
from contactbench.models.hic.reads import IGNORED_DIAGONALS, value_of_one_read

# A sample's seed is the run's times this, plus its number of reads.
_SEED_SPACING = 2**48


class SampleFile(NamedTuple):
    """A Hi-C file, with the arguments that `open_contacts` needs to open it in any process."""

    location: str
    bins: str | None = None
    resolution: int | None = None
    normalization: str | None = None
    chrom: str | None = None

    def open(self) -> ContactFile:
        """Open the file. If it must be balanced, that waits until its weights are asked for."""
        return open_contacts(
            self.location,
            self.bins,
            resolution=self.resolution,
            normalization=self.normalization,
            chrom=self.chrom,
        )


class ReadTotal(NamedTuple):
    """The reads that a file holds near the diagonal. Unless `is_counts`, it is a sum of values."""

    total: float = 0.0
    is_counts: bool = True


@dataclass(frozen=True)
class Sample:
    """A file whose reads are each kept with probability `kept_share`.

    Its windows may be up to `n_diagonals` bins wide. `file` is the file as this process has it
    open, and is left behind when the sample is pickled.
    """

    source: SampleFile
    n_diagonals: int
    kept_share: float = 1.0
    seed: int = 0
    file: ContactFile | None = field(default=None, compare=False)
    # Workers outlive a run, and must not reuse what they read for another: files change.
    _token: bytes = field(default_factory=lambda: os.urandom(8), repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"file": None}

    def map(self, window: BinRange, weights: Vector, crop_bins: int = 0) -> Map:
        """The prepared map of a window whose bins have these weights, cropped at each end."""
        from contactbench.models.hic.preparation import prepare

        values = _band(self).counts(window)
        inner = slice(crop_bins, window.n_bins - crop_bins)
        return prepare(values * np.outer(weights, weights), values)[inner, inner]

    def pixels(self, rows: BinRange) -> Pixels:
        """The thinned pixels of some rows, as far from the diagonal as windows can reach."""
        return join_pixels(list(_band(self).blocks(*rows)))

    def chromosome(self, chrom: str, weights: Vector) -> Chromosome:
        """All of a chromosome's reads. Within the windows' reach, they are those of the maps."""
        from scipy.sparse import csr_array

        file, n_bins = self.file or self.source.open(), len(weights)
        whole = Band(file, n_bins, self.kept_share, self.seed + _SEED_SPACING // 2)
        if self.kept_share < 1:
            parts = list(Band(file, self.n_diagonals, self.kept_share, self.seed).blocks(chrom))
            for part in whole.blocks(chrom):
                parts.append(part.where(part.columns - part.rows >= self.n_diagonals))
        else:
            parts = list(whole.blocks(chrom))
        one_read = value_of_one_read(max(parts, key=lambda part: len(part.values)))
        if one_read is None:
            raise InputError(f"{file.path} holds values that are not read counts.")
        rows, columns, values = join_pixels(parts)
        parts.clear()
        counts = csr_array((np.rint(values / one_read), (rows, columns)), shape=(n_bins, n_bins))
        starts, _ = file.edges(chrom)
        return Chromosome(counts, weights * one_read**0.5, file.bin_bp, int(starts[0]))


@lru_cache(maxsize=2)
def _band(sample: Sample) -> Band:
    """A sample's thinned band, kept so that a process's later jobs need not read it again."""
    file = sample.file or sample.source.open()
    return Band(file, sample.n_diagonals, sample.kept_share, sample.seed)


def release_bands() -> None:
    """Free what this process remembers of the samples' pixels."""
    _band.cache_clear()


def match_depths(
    sources: Sequence[SampleFile],
    files: Sequence[ContactFile],
    chroms: Sequence[str],
    n_diagonals: int,
    *,
    thin: bool = True,
    seed: int = 0,
) -> tuple[list[Sample], list[ReadTotal]]:
    """A sample of each open file, thinned to the depth of the shallowest, and each file's reads."""
    # Text is in memory already, and counting checks all of its values.
    totals = [
        count_reads(file, chroms, n_diagonals) if thin or file.is_text else ReadTotal()
        for file in files
    ]
    shares = _kept_shares(files, totals) if thin else [1.0] * len(files)
    # Seeded by depth, not position, so that swapping two files thins the same reads.
    samples = [
        Sample(source, n_diagonals, share, seed * _SEED_SPACING + int(reads.total), file)
        for source, file, reads, share in zip(sources, files, totals, shares, strict=True)
    ]
    return samples, totals


def count_reads(file: ContactFile, chroms: Sequence[str], n_diagonals: int) -> ReadTotal:
    """Count the reads between the usable bins of some chromosomes, on the diagonals of maps."""
    band, total, is_counts = Band(file, n_diagonals), 0.0, True
    for chrom in filter(None, map(file.chromosome, chroms)):
        usable = ~np.isnan(file.weights(chrom))
        for part in band.blocks(chrom):
            rows, columns, values = require_contact_values(part, file.path)
            counted = values[usable[rows] & usable[columns] & (columns - rows >= IGNORED_DIAGONALS)]
            if one_read := value_of_one_read(part):
                total += np.rint(counted / one_read).sum()
            else:
                total, is_counts = total + counted.sum(), False
    return ReadTotal(float(total), is_counts)


def holds_plain_counts(file: ContactFile, window: BinRange) -> bool:
    """Whether the values in a window's rows are reads as they stand. Negative ones are refused."""
    pixels = file.pixels(window, window.n_bins)
    finite = pixels.where(np.isfinite(pixels.values))
    return value_of_one_read(require_contact_values(finite, file.path)) == 1


def _kept_shares(files: Sequence[ContactFile], totals: Sequence[ReadTotal]) -> list[float]:
    """The share of each file's reads that brings it down to the shallowest one's depth."""
    for file, reads in zip(files, totals, strict=True):
        if not reads.is_counts or not reads.total:
            problem = (
                "values that are not read counts" if reads.total else "no reads in the windows"
            )
            raise InputError(
                f"{file.path} has {problem}, so depths cannot be matched; give files of counts, "
                "or --no-thin if they are equally deep."
            )
    shallowest = min(reads.total for reads in totals)
    return [shallowest / reads.total for reads in totals]
