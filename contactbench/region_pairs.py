"""Pairs of regions to compare, as a BEDPE file lists them, and their places in Hi-C files."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from contactbench.regions import Region

BinSpan = tuple[str, int, int]
"""A chromosome as its file spells it, a first bin, and the last bin plus one."""

Columns = dict[str, Sequence[Any]]
"""A table by column, for commands that take less time than importing pandas would."""

REGION_COLUMNS = ("reference_region", "query_region")

# Not an empty cell, which would make `dropna()` in existing notebooks drop every row.
NO_REASON = "."


class RegionPair(NamedTuple):
    """A region of the reference, and the region of the query that it is compared with."""

    id: str
    reference: Region
    query: Region

    @property
    def flip(self) -> bool:
        """Whether the regions run opposite ways. One with no strand runs forwards."""
        return (self.reference.strand == "-") != (self.query.strand == "-")


class PlacedPair(NamedTuple):
    """A pair with the bins of its regions in two files. `row` is its place in the list of pairs."""

    row: int
    pair: RegionPair
    reference: BinSpan
    query: BinSpan


def bins_in(span: BinSpan) -> int:
    """How many bins a span has."""
    _, first, stop = span
    return stop - first


def region_columns(pairs: Sequence[RegionPair]) -> Columns:
    """Both regions as chrom:start-end:strand, which tie a table of results to its pairs."""

    def label(region: Region) -> str:
        return f"{region}:{'-' if region.strand == '-' else '+'}"

    references, queries = [label(p.reference) for p in pairs], [label(p.query) for p in pairs]
    return dict(zip(REGION_COLUMNS, (references, queries), strict=True))
