"""A made-up chromosome and a made-up run, for trying scorers of the whole."""

import numpy as np
import pandas as pd
from scipy import sparse

from contactbench.maps import Chromosome, Map, pack
from contactbench.scoring.facts import model_counts
from contactbench.scoring.plugins.made_up import made_up_pair
from contactbench.scoring.wholes import ChromosomePair, GenomeTracks, Run

_BIN_BP, _WINDOW_BINS, _RUN_PAIRS = 25_000, 64, 24


def made_up_chromosomes(reference: Map, perturbed: Map) -> ChromosomePair:
    """Whole reads that follow two n x n maps, with one bin unweighted, and windows end to end."""

    def chromosome(contacts: Map) -> Chromosome:
        counts = sparse.csr_array(np.triu(np.rint(model_counts(contacts).counts)))
        weights = np.append(np.nan, np.ones(len(contacts) - 1))
        return Chromosome(counts=counts, weights=weights, bin_bp=_BIN_BP)

    starts = range(0, len(reference) - _WINDOW_BINS + 1, _WINDOW_BINS)
    windows_bp = [(start * _BIN_BP, (start + _WINDOW_BINS) * _BIN_BP) for start in starts]
    bins = np.arange(len(reference))
    gc_share = 0.42 + 0.05 * np.sin(bins / 30)
    tracks = GenomeTracks(gc_share, np.where(gc_share > 0.42, 2.0, bins % 2))
    return ChromosomePair("chr1", chromosome(reference), chromosome(perturbed), windows_bp, tracks)


def made_up_run() -> Run:
    """Small pairs in windows end to end. Their mean squared differences are `scores`."""
    pairs = [made_up_pair(_WINDOW_BINS, seed) for seed in range(_RUN_PAIRS)]
    packed = [pack(contacts, 2) for pair in pairs for contacts in pair]
    rows = np.arange(_RUN_PAIRS)
    starts = rows * _WINDOW_BINS * _BIN_BP
    table = pd.DataFrame({"id": [f"pair_{row}" for row in rows]}).assign(
        kind="random_deletion",
        chrom="chr1",
        window_start=starts,
        frame="aligned",
        cell_type="",
        map_start=starts,
        bin_bp=_BIN_BP,
        n_bins=_WINDOW_BINS,
        reason="",
    )
    scores = np.array([np.nanmean((after - before) ** 2) for before, after in pairs], np.float64)
    map_ids = np.column_stack([2 * rows, 2 * rows + 1])
    return Run(table, rows, scores, 0, map_ids, packed.__getitem__, first_diagonal=2)
