"""Lists of regions and of pairs of regions, from BED and BEDPE."""

from collections.abc import Sequence
from pathlib import Path

from contactbench.errors import InputError
from contactbench.maps import MAX_PAIRS
from contactbench.region_pairs import RegionPair
from contactbench.regions import Region
from contactbench.text.bed import bed_header, bed_rows
from contactbench.text.cells import whole_number
from contactbench.text.strands import bed_strand, bedpe_labels, has_second_region


def read_pairs(path: Path) -> list[RegionPair]:
    """The pairs of a BEDPE of 6 columns or more, or of a BED, whose regions pair with themselves.

    A pair with no name takes its row number, from 0.
    """
    pairs: list[RegionPair] = []
    line_of_id: dict[str, int] = {}
    header: list[str] = []
    for line, fields in bed_rows(path, MAX_PAIRS):
        if not pairs:
            is_bedpe = has_second_region(fields)
            if path.is_file():  # a pipe cannot be read again
                header = bed_header(path, line)
        if has_second_region(fields) != is_bedpe:
            raise InputError(
                f"{path} line {line} has {len(fields)} columns unlike the rows before; a file "
                "is all BEDPE (two regions a row) or all BED (one)."
            )
        if is_bedpe:
            name, *strands = bedpe_labels(fields, header, f"{path} line {line}")
            reference = _region(fields, strands[0], path, line)
            query = _region(fields[3:], strands[1], path, line)
        else:
            name = fields[3] if len(fields) > 3 else ""
            reference = query = _region(fields, "+", path, line)
        pair_id = name if name not in ("", ".") else str(len(pairs))
        if pair_id in line_of_id:
            raise InputError(
                f"{path} lines {line_of_id[pair_id]} and {line} are both called {pair_id!r}; give "
                "each pair its own name."
            )
        line_of_id[pair_id] = line
        pairs.append(RegionPair(pair_id, reference, query))
    return pairs


def read_regions(path: Path) -> list[Region]:
    """The regions of a BED3 or wider. A row with no strand is on +."""
    return [
        _region(fields, bed_strand(fields, f"{path} line {line}"), path, line)
        for line, fields in bed_rows(path, MAX_PAIRS)
    ]


def _region(fields: Sequence[str], strand: str, path: Path, line: int) -> Region:
    start, end = (whole_number(cell, path, line) for cell in fields[1:3])
    if end <= start:
        raise InputError(
            f"{path} line {line}: end {end} is not after start {start}; regions are 0-based and "
            "half-open."
        )
    return Region(fields[0], start, end, strand)
