"""The gained and lost features of a list of pairs, in genomic coordinates."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.region_pairs import BinSpan, PlacedPair
from contactbench.scoring.chess.alignment import ChessSettings, Rejected, aligned_bins, take_bins
from contactbench.scoring.chess.features import Feature, Filters, find_features, log_ratio
from contactbench.scoring.chess.similarity import Matrix

Positions = NDArray[np.int64]
Reader = Callable[[BinSpan], tuple[Matrix, Positions, Positions]]
"""From a window to its balanced contacts, 0 where missing, and its bins' starts and ends in bp."""

_PLACES = [
    f"{side}_{name}"
    for side in ("reference", "query")
    for name in ("chrom", "start1", "end1", "start2", "end2")
]
_COLUMNS = ["ID", "feature", "change", "shape", *_PLACES]
_COLUMNS += ["n_pixels", "mean_log_ratio", "n_rows", "n_columns", "values"]

# Sizes and strands are aligned as for `sim`. Gaps stay, so that a box is a span of the genome.
_ALIGNMENT = ChessSettings(mappability_cutoff=1, keep_unmappable_bins=True, fill=0)


class AlignedWindow(NamedTuple):
    """Balanced contacts that face the other file's bin for bin, with each bin's place in bp."""

    contacts: Matrix
    chrom: str
    starts: Positions
    ends: Positions


class Extraction:
    """Finds the features of one pair after another, and keeps them.

    Unless the files are `on_one_scale`, each query is scaled to its reference's total, as a deeper
    file would otherwise read as a gain everywhere.
    """

    def __init__(
        self, read_reference: Reader, read_query: Reader, on_one_scale: bool, filters: Filters
    ) -> None:
        self._read_reference, self._read_query = read_reference, read_query
        self._on_one_scale, self._filters = on_one_scale, filters
        self.features: dict[PlacedPair, list[Feature]] = {}
        self.reasons: dict[int, str] = {}
        self._rows: list[tuple[int, list[Any]]] = []

    def add(self, one: PlacedPair) -> None:
        """Put a pair's features in `features`, or under its row in `reasons` why it has none."""
        try:
            reference, query = self.aligned(one)
        except Rejected as why:
            self.reasons[one.row] = str(why)
            return
        found = self.features[one] = find_features(
            reference.contacts, query.contacts, self._filters
        )
        self._rows += [(one.row, _row(one.pair.id, each, reference, query)) for each in found]

    def aligned(self, one: PlacedPair) -> tuple[AlignedWindow, AlignedWindow]:
        """A pair's two windows at one size, direction and scale; raises `Rejected` if unusable."""
        x, x_starts, x_ends = self._read_reference(one.reference)
        y, y_starts, y_ends = self._read_query(one.query)
        for side, contacts in (("reference", x), ("query", y)):
            if not contacts.any():
                raise Rejected(f"too many missing bins: all of the {side}")
        x_bins, y_bins = aligned_bins(x, y, one.pair.flip, _ALIGNMENT)
        x, y = take_bins(x, x_bins), take_bins(y, y_bins)
        shared = (x > 0).any(axis=0) & (y > 0).any(axis=0)
        if not self._on_one_scale and shared.any():
            y *= x[shared].sum() / y[shared].sum()
        return (
            AlignedWindow(x, one.reference[0], x_starts[x_bins], x_ends[x_bins]),
            AlignedWindow(y, one.query[0], y_starts[y_bins], y_ends[y_bins]),
        )

    def table(self) -> pd.DataFrame:
        """A row for each feature, indexed by its pair's row. Gains and losses count apart."""
        rows = sorted(self._rows, key=lambda item: item[0])
        table = pd.DataFrame([cells for _, cells in rows], [row for row, _ in rows], _COLUMNS)
        table["feature"] = table.groupby("change").cumcount()
        return table

    def most_changed(self, n_pairs: int) -> Iterable[PlacedPair]:
        """The pairs whose features cover the most pixels, in the order in which they were added."""
        n_pixels = {
            one: sum(feature.mask.sum() for feature in found)
            for one, found in self.features.items()
            if found
        }
        chosen = set(sorted(n_pixels, key=lambda one: -n_pixels[one])[:n_pairs])
        return [one for one in n_pixels if one in chosen]


def _row(pair_id: str, feature: Feature, reference: AlignedWindow, query: AlignedWindow) -> list:
    """A feature's cells, in the order of _COLUMNS. Its number is filled in later."""
    box = feature.rows, feature.columns
    row = [pair_id, 0, f"{feature.change} in query", feature.shape(len(reference.contacts))]
    for side in (reference, query):
        row.append(side.chrom)
        for bins in box:
            row += [side.starts[bins].min(), side.ends[bins].max()]
    patch = (query if feature.change == "gained" else reference).contacts[box]
    change = log_ratio(reference.contacts[box], query.contacts[box])[feature.mask].mean()
    values = ",".join(f"{value:.6g}" for value in patch.ravel())
    return [*row, feature.mask.sum(), change, *patch.shape, values]
