"""A made-up genome with about as many CTCF sites, as strong, as a mammal's."""

from collections.abc import Iterator

import numpy as np

from contactbench.perturbations.genome import Codes, N, reverse_complement
from contactbench.perturbations.screen import seeded
from contactbench.perturbations.sites import CTCF_COUNTS, MOTIF_BP

_LENGTHS_BP = {"sim1": 12_000_000, "sim2": 8_000_000}
_BASE_SHARES = np.array([0.295, 0.205, 0.205, 0.295])
_PLANTED_EVERY_BP = 25_000
_TELOMERE_BP = 10_000


def simulate_genome(seed: int) -> Iterator[tuple[str, Codes]]:
    """Random DNA of 41% GC, with sites drawn from the CTCF motif planted on either strand."""
    motif_thresholds = (CTCF_COUNTS / CTCF_COUNTS.sum(axis=0)).cumsum(axis=0)[:3]
    for chrom, length in _LENGTHS_BP.items():
        rng = seeded(seed, chrom)
        codes = rng.choice(4, length, p=_BASE_SHARES).astype(np.uint8)
        for start in rng.integers(length - MOTIF_BP, size=length // _PLANTED_EVERY_BP):
            site = (rng.random(MOTIF_BP) > motif_thresholds).sum(axis=0).astype(np.uint8)
            codes[start : start + MOTIF_BP] = reverse_complement(site) if rng.integers(2) else site
        codes[:_TELOMERE_BP] = codes[-_TELOMERE_BP:] = N
        yield chrom, codes
