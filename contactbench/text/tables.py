"""Tables with a header line.

Every cell is read as text and every row keeps its line number, so an error can point at it.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from contactbench.errors import InputError
from contactbench.text.headers import MOST_TITLE_LINES, Line, table_header
from contactbench.text.lines import read_lines, require_few_rows, too_many_rows

if TYPE_CHECKING:
    import pandas as pd


# A spreadsheet runs a cell that starts like this; a leading apostrophe keeps it text.
FORMULA = r"'*[=+\-@](?![\d.]+(?:[eE][+-]?\d+)?$)."

_LONGEST_CELL = 2**30


def read_table(
    path: Path, required: Sequence[str] = (), most_rows: int | None = None
) -> pd.DataFrame:
    """Read a table with a header, as text and indexed by line number.

    The `required` columns must be there, in upper or lower case.
    """
    import pandas as pd

    csv.field_size_limit(_LONGEST_CELL)
    header, lines = _from_header(path, required)
    require_few_rows(path, most_rows, header.number)
    wanted = {name.lower(): name for name in required}
    delimiter, skipped = header.delimiter, header.number - 1
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: dict[int, list[str]] = {}
    line = skipped
    try:
        names = [wanted.get(name.strip().lower(), name.strip()) for name in next(reader)]
        _check_header(path, header.number, names, required)
        width, line = len(names), skipped + reader.line_num
        for row in reader:
            spans_lines = skipped + reader.line_num > line + 1
            if (spans_lines or len(row) < width) and _swallows_cells(row, width, header):
                raise csv.Error("it joins the cells up to the next one")
            line = skipped + reader.line_num
            cells = [cell.strip() for cell in row]
            if not any(cells):
                continue
            if any(cells[width:]):
                raise InputError(
                    f"{path} line {line} has {len(cells)} cells but the header has {width}; "
                    "give every column a name."
                )
            if len(rows) == most_rows:
                raise too_many_rows(path, len(rows))
            rows[line] = cells[:width] + [""] * (width - len(cells))
    except csv.Error as error:
        raise InputError(
            f"{path} line {line + 1} has a stray quotation mark ({error}); "
            "remove it, or quote the whole cell."
        ) from error

    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=str)
    table = table.loc[:, table.columns != ""]  # row numbers from R or pandas, or a trailing tab
    table = table.apply(unguard).rename(columns=lambda name: re.sub(f"^'(?={FORMULA})", "", name))
    if delimiter == ";":
        table.attrs["has_semicolons"] = True  # as spreadsheets write where the comma is decimal
    return table


def _from_header(path: Path, required: Sequence[str]) -> tuple[Line, Iterator[str]]:
    """A table's header, and the file's lines from that one on."""
    lines = read_lines(path)
    top: list[str] = []
    worded: list[Line] = []
    n_uncommented = 0
    for text in lines:
        top.append(text)
        if re.search(r"\w", text):
            worded.append(Line(len(top), text))
            n_uncommented += not text.startswith("#")
        if n_uncommented > MOST_TITLE_LINES:
            break
    header = table_header(worded, required)
    if header is None:
        raise InputError(f"{path} is empty; it needs a header line and at least one row.")
    return header, chain([header.text.lstrip("#")], top[header.number :], lines)


def _swallows_cells(row: Sequence[str], width: int, header: Line) -> bool:
    """Whether quotation marks, such as ditto marks, have made one cell out of several."""
    delimiter = header.delimiter
    for cell in row:
        if cell.startswith(delimiter) or (delimiter == "\t" and delimiter in cell):
            return True
        if "\n" in cell:
            # A note may have several lines, and its commas come before a space.
            in_prose = 0 if f"{delimiter} " in header.text else cell.count(f"{delimiter} ")
            if cell.count(delimiter) - in_prose >= width - 1:
                return True
    return False


def _check_header(path: Path, line: int, names: list[str], required: Sequence[str]) -> None:
    if absent := [name for name in required if name not in names]:
        raise InputError(
            f"{path} has no column {', '.join(absent)} in its header, line {line} "
            f"({', '.join(names)[:120]}); the line above all its rows must name "
            f"{', '.join(required)}."
        )
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path} has two columns called {twice[0]!r}; rename one.")


def unguard(cells: pd.Series) -> pd.Series:
    """Remove the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    guarded = cells.str.startswith("'", na=False)
    if not guarded.any():
        return cells
    return cells.mask(cells.astype(object).str.match(f"'{FORMULA}", na=False), cells.str[1:])
