"""Joining a table of results to the pairs that it was made from, and to no others.

Every scan numbers its pairs from 0, so an ID alone does not tell one scan from another.
"""

from pathlib import Path

import pandas as pd

from contactbench.errors import InputError
from contactbench.region_pairs import REGION_COLUMNS, RegionPair, region_columns
from contactbench.regions import match_chromosomes
from contactbench.text.bedpe import read_pairs
from contactbench.text.cells import refuse_rows, whole_numbers

_WAY_OUT = "give the pairs that this table was made from"


def pairs_of_scores(table: pd.DataFrame, path: Path, pairs: Path) -> dict[str, RegionPair]:
    """The pairs of the file `pairs` by ID, checked against a table of scores read from `path`.

    A table from CHESS 0.3.8 names no regions, so it must account for every pair, bar those on
    chromosomes that it dropped.
    """
    listed = _pairs_by_id(table, path, pairs)
    if _names_regions(table):
        return listed
    refuse_rows(table, table["ID"].duplicated(), "ID", path, "is there twice; filter one scan")
    scored = set(table["ID"])
    chroms = {region.chrom for name in scored for region in listed[name][1:]}
    for name, pair in listed.items():
        if name not in scored and {pair.reference.chrom, pair.query.chrom} <= chroms:
            raise InputError(
                f"the {len(table):,} results of {path} do not fit the {len(listed):,} pairs of "
                f"{pairs}: pair {name!r} has none; {_WAY_OUT}, with a row for each result."
            )
    return listed


def pairs_of_features(table: pd.DataFrame, path: Path, pairs: Path) -> dict[str, RegionPair]:
    """The pairs of the file `pairs` by ID, checked against a table of features from `path`.

    If the table does not name its pairs' regions, each feature must at least overlap its pair.
    """
    listed = _pairs_by_id(table, path, pairs)
    places = [f"reference_{name}" for name in ("chrom", "start1", "end1", "start2", "end2")]
    if not _names_regions(table) and set(places) <= set(table):
        regions = pd.DataFrame([listed[name].reference for name in table["ID"]], table.index)
        spelled = match_chromosomes(table[places[0]], regions["chrom"])
        start1, end1, start2, end2 = (whole_numbers(table, name, path) for name in places[1:])
        inside = table[places[0]].map(spelled) == regions["chrom"]
        for start, end in ((start1, end1), (start2, end2)):
            inside &= (start < regions["end"]) & (end > regions["start"])
        rule = f"has a feature outside the pair of that name in {pairs}; {_WAY_OUT}"
        refuse_rows(table, ~inside, "ID", path, rule)
    return listed


def _names_regions(table: pd.DataFrame) -> bool:
    return set(REGION_COLUMNS) <= set(table)


def _pairs_by_id(table: pd.DataFrame, path: Path, pairs: Path) -> dict[str, RegionPair]:
    """Read the pairs, and check that they have the table's IDs and any regions that it names."""
    listed = {pair.id: pair for pair in read_pairs(pairs)}
    rule = f"is not a pair of {pairs}; {_WAY_OUT}"
    refuse_rows(table, ~table["ID"].isin(listed), "ID", path, rule)
    if _names_regions(table):
        for column, regions in region_columns([listed[name] for name in table["ID"]]).items():
            spelled = match_chromosomes(set(map(_chrom, table[column])), set(map(_chrom, regions)))
            for line, recorded, given in zip(table.index, table[column], regions, strict=True):
                chrom = _chrom(recorded)
                if spelled.get(chrom, chrom) + recorded.removeprefix(chrom) != given:
                    raise InputError(
                        f"the {len(table):,} rows of {path} do not fit the {len(listed):,} pairs "
                        f"of {pairs}: {table['ID'][line]!r} is {recorded} on line {line}, but "
                        f"{given} among the pairs; {_WAY_OUT}."
                    )
    return listed


def _chrom(region: str) -> str:
    """The chromosome of chrom:start-end:strand."""
    return region.rsplit(":", 2)[0]
