"""From rows of the table of pairs to maps. A pair never depends on which others are made."""

from collections.abc import Iterator

import pandas as pd

from contactbench.maps import Map
from contactbench.perturbations.edits import Window
from contactbench.suite.catalogue import FAMILIES
from contactbench.suite.pair import Materials, Pair
from contactbench.suite.predicted import windows_of
from contactbench.suite.table import NO_PLACE, Row, rows_of


def windows_to_predict(pairs: pd.DataFrame) -> list[Window]:
    """List each window that the model must predict, once, in order along the genome."""
    windows = {window for row in rows_of(pairs) for window in windows_of(row)}
    return sorted(windows, key=lambda each: (each.chrom, each.start, each.edit or (), each.frame))


def make_pairs(pairs: pd.DataFrame, materials: Materials) -> Iterator[Pair]:
    """Make the maps of these rows, in order. Rows that are neighbours in the table share work."""
    for row in rows_of(pairs):
        edit_bins = None if row.edit_start == NO_PLACE else (row.edit_start, row.edit_stop)
        sides = FAMILIES[row.family].make(row, materials)
        # One value for a whole task, or it would tell a scorer which pairs hold an edit.
        in_register = row.family != "sites" or row.task == "aligned"
        yield Pair(row.id, row.bin_bp, row.chrom, row.map_start, edit_bins, sides, in_register)


def has_reads(row: Row) -> bool:
    """Whether the row's maps are made from reads, which a model's own maps are not."""
    return any(detail != "windows" for detail in row.details)


def true_changes(pairs: pd.DataFrame, materials: Materials) -> Iterator[Map | None]:
    """What was done to each row's perturbed map, free of noise, as a square of ln(fold change).

    It is None for two real libraries, whose true difference nobody knows.
    """
    for row in rows_of(pairs):
        yield FAMILIES[row.family].true_change(row, materials)
