"""A whole sparse text matrix as observed/expected."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from contactbench.models.hic.contacts import join_pixels, require_contact_values
from contactbench.models.hic.expected import divide_genome
from contactbench.models.hic.sparse import BinTable, covered_bins, first_mentions, read_entries


def divide_sparse_text(matrix: Path, bin_file: Path) -> Iterator[tuple[object, object, float]]:
    """(bin, bin, O/E) for each stored pixel once, in the order and under the names of the input."""
    bins = BinTable(bin_file)
    entries = require_contact_values(join_pixels(list(read_entries(matrix, bins))), matrix)
    entries = entries.where(np.sort(first_mentions(entries, matrix, bins)))
    ratios = divide_genome(entries, bins.chrom_numbers, covered_bins(entries, len(bins.names)))
    return zip(bins.names[entries.rows], bins.names[entries.columns], ratios, strict=True)
