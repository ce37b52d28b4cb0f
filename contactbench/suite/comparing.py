"""Pairs of two real libraries, thinned to the same reads."""

from collections.abc import Sequence

import numpy as np

from contactbench.models.hic.contacts import BinRange
from contactbench.suite.family import new_draw
from contactbench.suite.libraries import Library
from contactbench.suite.measured import Binned, MeasuredBlock
from contactbench.suite.pair import Materials, Side, from_reads
from contactbench.suite.reads import thin_reads
from contactbench.suite.table import Row


def shallowest(binned: Binned, libraries: Sequence[Library], window: BinRange) -> list[int]:
    """The most reads that every library can give in a window, as `reads.Totals`."""
    return np.min([binned.totals(library, window) for library in libraries], axis=0).tolist()


def library_rows(
    binned: Binned,
    block: MeasuredBlock,
    window: BinRange,
    reference: Library,
    others: Sequence[tuple[Library, float]],
    far_reads: int,
    rng: np.random.Generator,
) -> list[Row]:
    """Make a row for the reference against each (library, answer) of `others`.

    The rows share one thinning of the reference, and have no task yet.

    Every map gets `far_reads` beyond its first two diagonals, and those two are thinned alike.
    """
    available = shallowest(binned, [reference, *(library for library, _ in others)], window)
    totals = [total * far_reads // available[-1] for total in available]
    where = window.chrom, binned.start_bp(window), binned.bin_bp, window.n_bins
    reference_draw, rows = new_draw(rng), []
    for library, answer in others:
        details = {
            "libraries": [reference.name, library.name],
            "missing": binned.missing(window),
            "totals": totals,
            "draws": [reference_draw, new_draw(rng)],
        }
        rows.append(
            Row("", block.split, binned.set, block.name, "all", "", answer, *where, details)
        )
    return rows


def make(row: Row, materials: Materials) -> tuple[Side, Side]:
    """Make a row's two maps, by thinning each of its libraries to the row's totals."""

    def side(name: str, draw: int) -> Side:
        counts, weights = materials.reads(name, row)
        rng = np.random.default_rng(draw)
        return from_reads(thin_reads(counts, None, row.details["totals"], row.n_bins, rng), weights)

    first, second = zip(row.details["libraries"], row.details["draws"], strict=True)
    return materials.shared(first, lambda: side(*first)), side(*second)


def compares_libraries(row: Row) -> bool:
    """Whether a row sets one real library against another."""
    return "libraries" in row.details
