"""The CHESS commands' text files. No pandas here: a scan takes less time than importing it."""

import gzip
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from contactbench.errors import InputError
from contactbench.harness.chess.columns import (
    bed_strand,
    bedpe_labels,
    has_second_region,
)
from contactbench.harness.chess.outputs import File, is_gzipped, is_stream
from contactbench.harness.storage.files import atomic
from contactbench.maps import MAX_PAIRS
from contactbench.regions import Region
from contactbench.text.bed import bed_header, bed_rows
from contactbench.text.cells import whole_number
from contactbench.text.tables import FORMULA

Columns = dict[str, Sequence[Any]]

# Not an empty cell, which would make `dropna()` in existing notebooks drop every row.
NO_REASON = "."

REGION_COLUMNS = ("reference_region", "query_region")


class Pair(NamedTuple):
    id: str
    reference: Region
    query: Region

    @property
    def flip(self) -> bool:
        """Whether the regions run opposite ways. One with no strand runs forwards."""
        return (self.reference.strand == "-") != (self.query.strand == "-")


def _region(fields: Sequence[str], strand: str, path: Path, line: int) -> Region:
    start, end = (whole_number(cell, path, line) for cell in fields[1:3])
    if end <= start:
        raise InputError(
            f"{path} line {line}: end {end} is not after start {start}; regions are 0-based and "
            "half-open."
        )
    return Region(fields[0], start, end, strand)


def read_pairs(file: File) -> list[Pair]:
    """BEDPE of 6 columns or more, or BED, whose regions are compared with themselves.

    A pair with no name takes its row number, from 0.
    """
    path, pairs, lines = Path(file), list[Pair](), dict[str, int]()
    is_bedpe, header = None, list[str]()
    for line, fields in bed_rows(path, MAX_PAIRS):
        if not pairs and path.is_file():  # a pipe cannot be read again
            header = bed_header(path, line)
        if is_bedpe not in (None, is_bedpe := has_second_region(fields)):
            raise InputError(
                f"{path} line {line} has {len(fields)} columns unlike the rows before; a file "
                "is all BEDPE (two regions a row) or all BED (one)."
            )
        if is_bedpe:
            name, *strands = bedpe_labels(fields, header, f"{path} line {line}")
            reference = _region(fields, strands[0], path, line)
            query = _region(fields[3:], strands[1], path, line)
        else:
            name, reference = "".join(fields[3:4]), _region(fields, "+", path, line)
            query = reference
        pair_id = name if name not in ("", ".") else str(len(pairs))
        if lines.setdefault(pair_id, line) != line:
            raise InputError(
                f"{path} lines {lines[pair_id]} and {line} are both called {pair_id!r}; give each "
                "pair its own name."
            )
        pairs.append(Pair(pair_id, reference, query))
    return pairs


def read_regions(file: File) -> list[Region]:
    """BED3 or wider. A row with no strand is on +."""
    path = Path(file)
    return [
        _region(fields, bed_strand(fields, f"{path} line {line}"), path, line)
        for line, fields in bed_rows(path, MAX_PAIRS)
    ]


def region_columns(pairs: Sequence[Pair]) -> Columns:
    """Both regions as chrom:start-end:strand, which tie a table of results to its pairs."""

    def label(region: Region) -> str:
        return f"{region}:{'-' if region.strand == '-' else '+'}"

    references, queries = [label(p.reference) for p in pairs], [label(p.query) for p in pairs]
    return dict(zip(REGION_COLUMNS, (references, queries), strict=True))


def write_rows(path: Path, rows: Iterable[Iterable[Any]], separator: str = "\t") -> None:
    """Shortest round-trip floats and `nan`; gzipped if the name says so."""
    is_formula = re.compile(FORMULA).match

    def cell(value: Any) -> str:
        return f"'{value}" if isinstance(value, str) and is_formula(value) else str(value)

    lines = (separator.join(map(cell, row)) + "\n" for row in rows)
    opener = gzip.open if is_gzipped(path) else open
    if is_stream(path):
        with opener(path, "at", encoding="utf-8", newline="") as stream:
            stream.writelines(lines)
        return
    with atomic(path) as scratch, opener(scratch, "wt", encoding="utf-8", newline="") as text:
        text.writelines(lines)


def write_columns(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    write_rows(path, [list(columns), *zip(*columns.values(), strict=True)])
