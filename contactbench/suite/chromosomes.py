"""The pairs of two real libraries, for scorers that must see a whole chromosome.

Such a scorer gets both libraries' chromosome, thinned so that a typical window has the task's
reads, and is asked for its value in each pair's window.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from contactbench.maps import Chromosome
from contactbench.models.hic.reads import IGNORED_DIAGONALS
from contactbench.scoring.wholes import ChromosomePair, GenomeTracks
from contactbench.seeds import seeded
from contactbench.suite.comparing import compares_libraries
from contactbench.suite.pair import Materials
from contactbench.suite.table import Row, rows_of


class WholeComparison(NamedTuple):
    """The pairs of one task, depth and chromosome that have the same two libraries."""

    rows: list[int]
    """Their places in the table of pairs."""
    own: list[Row]
    level: list[Row]
    """All the rows of that task, depth and chromosome, whose libraries are thinned alike."""


def whole_comparisons(pairs: pd.DataFrame, split: str | None = None) -> list[WholeComparison]:
    """Every comparison of real libraries in the whole table of pairs, or in one split of it."""
    levels, groups = defaultdict(list), defaultdict(list)
    rows = list(rows_of(pairs))
    for number, row in enumerate(rows):
        if compares_libraries(row):
            level = row.family, row.task, row.chrom, row.depth
            levels[level].append(row)
            if split in (None, row.split):
                groups[level, *row.details["libraries"]].append(number)
    return [
        WholeComparison(numbers, [rows[number] for number in numbers], levels[key[0]])
        for key, numbers in sorted(groups.items())
    ]


def make_chromosomes(comparison: WholeComparison, materials: Materials) -> ChromosomePair:
    """Make the comparison's two whole chromosomes.

    Both have the same missing bins and, but for chance, the same number of reads.
    """
    row = comparison.own[0]
    key = row.family, row.task, row.chrom, row.depth
    thinned = materials.shared("chromosomes", dict)
    if key not in thinned:  # one level at a time, since chromosomes are large
        thinned.clear()
        thinned[key] = _thinned_alike(comparison.level, materials)
    reference, perturbed = (thinned[key][name] for name in row.details["libraries"])
    windows_bp = [
        (each.map_start, each.map_start + each.n_bins * each.bin_bp) for each in comparison.own
    ]
    tracks = coverage_as_genome_tracks(reference)
    return ChromosomePair(row.chrom, reference, perturbed, windows_bp, genome_tracks=tracks)


def coverage_as_genome_tracks(library: Chromosome) -> GenomeTracks:
    """Stand-ins for GC and transcription starts: each bin's reads, and its number of partners.

    The libraries come with no genome. dcHiC uses the tracks only to pick one of two components and
    to turn both samples' the same way, and any track that follows the compartments does that.
    """
    full = library.counts + sparse.triu(library.counts, 1).T
    return GenomeTracks(full.sum(axis=1), (full > 0).sum(axis=1).astype(np.float64))


def _thinned_alike(level: Sequence[Row], materials: Materials) -> dict[str, Chromosome]:
    """Thin the chromosome of every library in these rows to one depth; the keys are their names."""
    first = level[0]
    names = sorted({name for row in level for name in row.details["libraries"]})
    whole = {name: materials.library(name).chromosome(first.chrom) for name in names}
    n_bins = min(len(each.weights) for each in whole.values())
    usable = np.isfinite([each.weights[:n_bins] for each in whole.values()]).all(axis=0)
    mask = sparse.diags_array(usable.astype(float))
    counts = {name: mask @ each.counts[:n_bins, :n_bins] @ mask for name, each in whole.items()}
    totals = {name: _far_reads(each) for name, each in counts.items()}

    def total_for(row: Row) -> float:
        """The reads that the chromosome needs for this row's window to have its own."""
        name = row.details["libraries"][0]
        start = (row.map_start - whole[name].start_bp) // row.bin_bp
        bins = slice(start, start + row.n_bins)
        return (
            totals[name] * row.details["totals"][-1] / max(_far_reads(counts[name][bins, bins]), 1)
        )

    wanted = min(float(np.median([total_for(row) for row in level])), *totals.values())
    thinned = {}
    for name, reads in counts.items():
        rng = seeded(first.details["draws"][0], name)
        kept = sparse.csr_array(reads)
        kept.sort_indices()
        share = wanted / max(totals[name], 1)
        kept.data = rng.binomial(kept.data.astype(np.int64), share).astype(np.float64)
        kept.eliminate_zeros()
        weights = np.where(usable, whole[name].weights[:n_bins], np.nan)
        thinned[name] = Chromosome(kept, weights, first.bin_bp, whole[name].start_bp)
    return thinned


def _far_reads(counts: Any) -> float:
    """Count the reads of a sparse matrix that lie beyond the ignored diagonals."""
    return float(sparse.triu(counts, IGNORED_DIAGONALS).sum())
