"""Inputs for the published methods: the measured chromosomes, model counts and random counts."""

from functools import cache
from typing import NamedTuple

import cooler
import h5py
import numpy as np
from scipy import sparse

SAMPLES = {
    "gm12878": ("21", "hic/gm12878_rep1_50kb.cool", "hic/gm12878_rep2_50kb.cool"),
    "fly": (
        "X",
        "chess/inputs/wt.mcool::resolutions/25000",
        "chess/inputs/zld.mcool::resolutions/25000",
    ),
}


class Chromosome(NamedTuple):
    """Each field holds the reference's and the perturbed sample's."""

    triangles: tuple
    weights: tuple
    counts: tuple
    balanced: tuple

    @property
    def genome_tracks(self):
        """What stands in for GC and for transcription starts in dcHiC's expected values."""
        return self.counts[0].sum(axis=1), (self.counts[0] > 0).sum(axis=1)


def chromosome_of(counts, weights):
    balanced = tuple(x * np.outer(w, w) for x, w in zip(counts, weights, strict=True))
    return Chromosome(tuple(map(triangle, counts)), tuple(weights), tuple(counts), balanced)


def triangle(counts):
    return sparse.csr_array(np.triu(counts))


@cache
def measured(data, sample):
    chrom, *paths = SAMPLES[sample]
    files = [cooler.Cooler(f"{data}/{path}") for path in paths]
    counts = [file.matrix(balance=False).fetch(chrom) for file in files]
    return chromosome_of(counts, [file.bins().fetch(chrom)["weight"].to_numpy() for file in files])


def model_counts(reference, perturbed):
    """Both maps' raw counts, and their balanced values, from ln(observed/expected)."""
    missing = np.isnan(reference) | np.isnan(perturbed)
    bins, lost = np.arange(len(missing)), missing.all(axis=1)
    decay, gaps = 1000 / (1 + np.abs(bins[:, None] - bins)), lost[:, None] | lost
    values = [decay * np.exp(np.where(missing, 0, m).astype(float)) for m in (reference, perturbed)]
    return [np.where(gaps, 0, x) for x in values], [np.where(gaps, np.nan, x) for x in values]


def example_pair(data, name):
    with h5py.File(data / "maps/example_pairs.h5") as file:
        return model_counts(file[name]["reference"][:], file[name]["perturbed"][:])


def random_chromosome(n_bins, seed, depth=60.0, gap_share=0.05):
    """Poisson counts with domains, compartments, a few loops that differ, and gaps."""
    random = np.random.default_rng(seed)
    bins = np.arange(n_bins)
    domain = np.cumsum(random.random(n_bins) < 0.05)
    compartment = np.sin(bins / 7)
    rates = depth / (1 + np.abs(bins[:, None] - bins)) * (1 + 3 * (domain[:, None] == domain))
    rates *= 1 + 0.4 * np.outer(compartment, compartment)
    counts, weights = [], []
    for scale in 1, 1.7:
        anchors = np.convolve(random.random(n_bins + 2) < 0.03, np.ones(3), "valid")
        reads = np.triu(random.poisson(scale * rates * (1 + 5 * np.outer(anchors, anchors))))
        present = random.random(n_bins) >= gap_share
        counts.append((reads + np.triu(reads, 1).T) * np.outer(present, present).astype(float))
        weights.append(np.where(present, random.uniform(0.08, 0.12, n_bins), np.nan))
    return chromosome_of(counts, weights)
