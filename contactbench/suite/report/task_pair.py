"""One pair of a suite, as `show` draws it."""

from collections.abc import Sequence

import pandas as pd

from contactbench.analysis.figures.page import Span
from contactbench.analysis.figures.pair import ShownPair
from contactbench.analysis.views import DETAILED_BINS, Detail, View
from contactbench.maps import Map, mask_jointly
from contactbench.suite.families import dose
from contactbench.suite.pair import Pair
from contactbench.suite.table import Row


def describe(row: Row) -> str:
    """A pair's task and its answer, such as "planted, loop: a change (test split)"."""
    answer = "a change" if row.answer else "a control"
    if row.family == dose.FAMILY.name:
        answer = f"dose {row.answer:g}"
    depth = f", {row.depth:,} reads" if row.depth else ""
    return f"{row.family}, {row.task}{depth}: {answer} ({row.split} split)"


def shown_task_pair(
    row: Row, pair: Pair, true_change: Map | None, details: Sequence[Detail], peers: pd.DataFrame
) -> ShownPair:
    """Gather what the figure of one of the suite's pairs shows.

    `peers` has the scores of every pair that this one is compared with, and its own, by id.
    """
    reference, perturbed = mask_jointly(pair.reference, pair.perturbed)
    view = View(reference, perturbed - reference, tuple(details)).coarsened(DETAILED_BINS)
    if true_change is not None:
        true_change = View(reference, true_change).coarsened(DETAILED_BINS).difference
    percentiles = 100 * (peers.rank() - 0.5) / peers.count()
    scores = pd.DataFrame({"score": peers.loc[row.id], "percentile": percentiles.loc[row.id]})
    span = Span(row.n_bins, row.chrom, row.map_start, row.bin_bp)
    return ShownPair(describe(row), (row.id, "", ""), view, span, scores, "task", true_change)
