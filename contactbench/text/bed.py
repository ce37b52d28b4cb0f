"""BED files, and others with a record on each line and no header to go by."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from contactbench.errors import InputError
from contactbench.text.cells import refuse_rows, whole_numbers
from contactbench.text.headers import MOST_TITLE_LINES, is_bed_heading
from contactbench.text.lines import read_lines, require_few_rows, too_many_rows

if TYPE_CHECKING:
    import pandas as pd

BED_COLUMNS = ("chrom", "start", "end", "name", "score", "strand")
_NOT_DATA = re.compile(r'\s*("?#|"?(track|browser)([\s,;]|$)|[\s,;"]*$)')
_SAVED_AS_CSV = re.compile(r"[^\s,;]+([,;]) ?[^\s,;]*\1")


def read_fields(path: Path) -> Iterator[tuple[int, list[str]]]:
    """(line number, fields) for the lines of a BED-like file that are not blank or comments."""
    for number, line in enumerate(read_lines(path), 1):
        if not _NOT_DATA.match(line):
            yield number, _split(line.strip())


def _split(line: str) -> list[str]:
    if "\t" in line:
        fields = line.split("\t")
        if " " not in line and '"' not in line:
            return fields
    elif saved := _SAVED_AS_CSV.match(line):
        fields = next(csv.reader([line], delimiter=saved[1]))
    else:
        fields = line.split()
    return [field.strip().strip('"') for field in fields]


def bed_rows(path: Path, most_rows: int | None = None) -> Iterator[tuple[int, list[str]]]:
    """(line number, three or more fields) for a BED's rows, below any titles and header."""
    lines = read_fields(path)
    top = list(islice(lines, MOST_TITLE_LINES))
    if not top:
        raise InputError(f"{path} has no regions; a BED file needs at least one row.")
    first = next((k for k, (_, fields) in enumerate(top) if not is_bed_heading(fields)), None)
    if first is None:
        raise _not_a_bed_row(path, *top[-1])
    require_few_rows(path, most_rows, top[first][0] - 1)
    for count, (line, fields) in enumerate(chain(top[first:], lines)):
        if len(fields) < 3:
            raise _not_a_bed_row(path, line, fields)
        if count == most_rows:
            raise too_many_rows(path, count)
        yield line, fields


def _not_a_bed_row(path: Path, line: int, fields: Sequence[str]) -> InputError:
    return InputError(
        f"{path} line {line} is {' '.join(fields)[:60]!r}; a BED row has a chromosome, "
        "a start and an end, separated by tabs."
    )


def bed_header(path: Path, first_row: int) -> list[str]:
    """The column names above line `first_row` of a BED, with or without a #; [] if none."""
    above = [_split(line.strip('"# \t\n')) for line in islice(read_lines(path), first_row - 1)]
    named = (fields for fields in reversed(above) if len(fields) >= 3)
    return next((names for names in named if re.search("(?i)start|begin|pos", names[1])), [])


def read_bed(
    path: Path, columns: Sequence[str] = BED_COLUMNS, most_rows: int | None = None
) -> pd.DataFrame:
    """BED3 or wider, indexed by line number. Columns that the file lacks are blank."""
    import pandas as pd

    blanks = [""] * len(columns)
    rows = {line: (fields + blanks)[: len(columns)] for line, fields in bed_rows(path, most_rows)}
    bed = pd.DataFrame(list(rows.values()), index=list(rows), columns=list(columns), dtype=str)
    for column in ("start", "end"):
        bed[column] = whole_numbers(bed, column, path)
    rule = "is not after the start; BED regions are 0-based and half-open"
    refuse_rows(bed, bed["end"] <= bed["start"], "end", path, rule)
    return bed
