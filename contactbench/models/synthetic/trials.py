"""The maps of CHESS's experiments: references, true partners and decoys, under a condition."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import pack, unpack
from contactbench.models.hic.band import Band
from contactbench.models.hic.contacts import BinRange, ContactFile
from contactbench.models.hic.reads import exact_reads
from contactbench.models.synthetic import domains as synthetic
from contactbench.models.synthetic.domains import Matrix

SMALLEST_QUERY_BINS = 8
_MOST_MISSING = 0.1
_MOST_VALUES = 10**8  # of measured maps held in memory


class Condition(NamedTuple):
    """How a trial's maps are made, on references of `bins` bins at `depth` reads per Mb.

    `noise` is the share of reads moved at random, and `query_noise` a further share in the query,
    whose side is `factor` times the reference's. `transform` is "oe", "log2" (of O/E) or
    "balanced".
    """

    bins: int
    depth: int
    noise: float = 0.0
    factor: float = 1.0
    query_noise: float = 0.0
    transform: str = "oe"

    @property
    def query_bins(self) -> int:
        """The side of the query."""
        return int(self.bins * self.factor + 1e-9)


class SyntheticMaps:
    """Numbered layouts. The first are the references, and the rest are decoys."""

    bin_bp = synthetic.BIN_BP

    def __init__(self, n_references: int, n_decoys: int, seed: int) -> None:
        self.references, self._seed = range(n_references), seed
        self.decoys = range(n_references, n_references + n_decoys)
        self.unrelated = np.ones((n_references, n_decoys), bool)

    def counts(self, number: int, made_for_bins: int, n_bins: int) -> Matrix:
        """The reads of a layout that was drawn for `made_for_bins`, painted on `n_bins`."""
        random = np.random.default_rng([self._seed, made_for_bins, number])
        return synthetic.paint(synthetic.random_layout(made_for_bins, random), n_bins)


class MeasuredMaps:
    """Windows drawn from a file, less their missing bins. Decoys never overlap their reference."""

    def __init__(
        self, file: ContactFile, n_bins: int, n_references: int, n_decoys: int, seed: int
    ) -> None:
        if not file.bin_bp or (n_references + n_decoys) * n_bins**2 / 2 > _MOST_VALUES:
            raise InputError(
                f"{n_references + n_decoys:,} maps of {n_bins} bins from {file.describe()} cannot "
                f"be used; bins must be of one size, and maps hold at most {_MOST_VALUES:,} values."
            )
        self.bin_bp, reach = file.bin_bp, int(n_bins / (1 - _MOST_MISSING))
        band, windows = Band(file, reach), []
        for chrom in file.lengths:
            usable = np.flatnonzero(~np.isnan(file.weights(chrom))).tolist()
            spans = zip(usable, usable[n_bins - 1 :], strict=False)
            windows += [
                BinRange(chrom, first, last + 1) for first, last in spans if last - first < reach
            ]
        if len(windows) < max(n_references, 3 * n_bins):
            raise InputError(
                f"{file.path} has {len(windows):,} windows of {n_bins} bins with at most 10% "
                "missing, too few for references and decoys; use finer bins or a lower --bins."
            )
        random = np.random.default_rng(seed)
        references, decoys = (
            np.sort(random.choice(len(windows), min(n, len(windows)), replace=False)).tolist()
            for n in (n_references, n_decoys)
        )
        self.references, self.decoys, self._packed = references, decoys, {}
        for number in sorted({*references, *decoys}):
            chrom, first, stop = window = windows[number]
            usable_here = ~np.isnan(file.weights(chrom)[first:stop])
            counts = exact_reads(band.counts(window)[np.ix_(usable_here, usable_here)])
            if counts is None or counts.min() < 0:
                raise InputError(f"{file.path} does not hold read counts, so it cannot be thinned.")
            self._packed[number] = pack(counts).astype(np.float32)
        self.unrelated: NDArray[np.bool_] = np.array(
            [[_apart(windows[r], windows[d]) for d in decoys] for r in references]
        )

    def counts(self, number: int, made_for_bins: int, n_bins: int) -> Matrix:
        """The reads of a window of `made_for_bins`, shrunk to `n_bins`."""
        counts = unpack(self._packed[number].astype(np.float64), made_for_bins)
        return synthetic.shrink(counts, n_bins)


def _apart(one: BinRange, other: BinRange) -> bool:
    return one.chrom != other.chrom or one.stop <= other.first or other.stop <= one.first


Maps = SyntheticMaps | MeasuredMaps


def observe(
    maps: Maps, number: int, condition: Condition, is_query: bool, random: Generator
) -> tuple[Matrix, float]:
    """One noisy sequencing of a map, transformed for scoring, and the depth that it reached."""
    n_bins = condition.query_bins if is_query else condition.bins
    length_mb = n_bins * maps.bin_bp / 1e6
    counts = maps.counts(number, condition.bins, n_bins)
    counts = synthetic.thin(counts, condition.depth * length_mb, random)
    depth = float(pack(counts).sum() / length_mb)
    noises = (condition.noise, condition.query_noise) if is_query else (condition.noise,)
    for share in filter(None, noises):
        counts = synthetic.add_noise(counts, share, random)
    contacts = synthetic.balance(counts)
    if condition.transform != "balanced":
        contacts = synthetic.divide_by_diagonal_means(contacts)
    return np.log2(contacts) if condition.transform == "log2" else contacts, depth
