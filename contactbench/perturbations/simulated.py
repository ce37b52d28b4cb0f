"""A made-up genome with about as many CTCF sites, as strong, as a mammal's."""

from collections.abc import Iterator

import numpy as np

from contactbench.perturbations.genome import Codes, N, encode, reverse_complement
from contactbench.perturbations.sites import CTCF_COUNTS, MOTIF_BP
from contactbench.seeds import seeded

_LENGTHS_BP = {"sim1": 12_000_000, "sim2": 8_000_000}
_BASE_SHARES = (0.295, 0.205, 0.205, 0.295)  # a mammal's 41% GC
_CPG_KEPT = 0.25
_PLANTED_EVERY_BP = 25_000
_TELOMERE_BP = 10_000


def random_dna(length_bp: int, rng: np.random.Generator) -> Codes:
    """Random bases, with most CpGs mutated to TpG or CpA, as in a mammal.

    With all of them left in, Akita's map falls far outside the range that it was trained on.
    """
    codes = rng.choice(4, length_bp, p=_BASE_SHARES).astype(np.uint8)
    a, c, g, t = encode("ACGT")
    cpgs = np.flatnonzero((codes[:-1] == c) & (codes[1:] == g))
    cpgs = cpgs[rng.random(len(cpgs)) > _CPG_KEPT]
    at_g = rng.integers(2, size=len(cpgs))
    codes[cpgs + at_g] = np.where(at_g, a, t)
    return codes


def simulate_genome(seed: int) -> Iterator[tuple[str, Codes]]:
    """Random DNA with sites drawn from the CTCF motif planted on either strand."""
    motif_thresholds = (CTCF_COUNTS / CTCF_COUNTS.sum(axis=0)).cumsum(axis=0)[:3]
    for chrom, length in _LENGTHS_BP.items():
        rng = seeded(seed, chrom)
        codes = random_dna(length, rng)
        for start in rng.integers(length - MOTIF_BP, size=length // _PLANTED_EVERY_BP):
            site = (rng.random(MOTIF_BP) > motif_thresholds).sum(axis=0).astype(np.uint8)
            codes[start : start + MOTIF_BP] = reverse_complement(site) if rng.integers(2) else site
        codes[:_TELOMERE_BP] = codes[-_TELOMERE_BP:] = N
        yield chrom, codes
