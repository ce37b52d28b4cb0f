"""`chess oe`: a sparse text matrix divided by its expected values."""

from pathlib import Path

import numpy as np

from contactbench.harness.chess.outputs import CONTACTS, File, output_path
from contactbench.harness.chess.tables import write_rows
from contactbench.models.hic.contacts import join_pixels
from contactbench.models.hic.expected import divide_genome, require_contact_values
from contactbench.models.hic.sparse import BinTable, covered_bins, first_mentions, read_entries


def write_observed_over_expected(matrix: File, regions: File, out: File) -> None:
    """Each stored pixel once, in the order and under the bin names of the input."""
    path, source = output_path(out, [matrix, regions], CONTACTS), Path(matrix)
    bins = BinTable(Path(regions))
    entries = require_contact_values(join_pixels(list(read_entries(source, bins))), source)
    entries = entries.where(np.sort(first_mentions(entries, source, bins)))
    ratios = divide_genome(entries, bins.chrom_numbers, covered_bins(entries, len(bins.names)))
    values = (f"{ratio:.6e}" for ratio in ratios)
    write_rows(
        path, zip(bins.names[entries.rows], bins.names[entries.columns], values, strict=True)
    )
