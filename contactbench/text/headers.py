"""Telling a file's header from the titles above it and the rows below it."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

MOST_TITLE_LINES = 100

_NUMBER = re.compile(r"[+-]?(\d[\d.,' ]*|\.\d+)(e[+-]?\d+)?|nan?|#?n/a", re.IGNORECASE)
_CHROMOSOME = re.compile(r"chr\S*|\d{1,2}[LR]?|[XYM]|MT|\w+[_.]\d+", re.IGNORECASE)
_REGION = re.compile(r"\S+:[\d,]+-[\d,]+")


class Line(NamedTuple):
    """A line of a file, numbered from 1."""

    number: int
    text: str

    @property
    def delimiter(self) -> str:
        """What separates its cells: a tab, or else the commoner of , and ;, or else a space."""
        if "\t" in self.text:
            return "\t"
        unquoted = re.sub(r'"[^"]*"', "", self.text)
        commonest = max(",;", key=unquoted.count)
        return commonest if commonest in unquoted else " "

    def cells(self, delimiter: str) -> list[str]:
        """Its cells, without any leading #, quotation marks or surrounding spaces."""
        row = next(csv.reader([self.text.lstrip("#")], delimiter=delimiter, skipinitialspace=True))
        return [cell.strip() for cell in row]


def table_header(lines: Sequence[Line], required: Sequence[str]) -> Line | None:
    """The header among a table's first lines that are not blank, or None if all are comments."""
    rows = [line for line in lines if not line.text.startswith("#")]
    wanted = {name.lower() for name in required}
    candidates = [
        line
        for line in (lines if wanted else rows)
        if wanted <= {cell.lower() for cell in line.cells(line.delimiter)}
        and _only_titles_above(line, rows)
    ]
    if wanted:  # a sentence or a comment may hold a column's name by chance
        candidates.sort(key=lambda line: (line.delimiter == " ", line.text.startswith("#")))
        fallbacks = [*candidates, *(line for line in rows if line.delimiter != " "), *rows]
    else:
        candidates[1:] = [line for line in candidates[1:] if _may_follow_titles(line, rows)]
        fallbacks = rows
    fitting = (line for line in candidates if _fits_next_row(line, rows))
    return next(fitting, fallbacks[0] if fallbacks else None)


def _holds_number(line: Line, header: Line) -> bool:
    """Whether any cell of a line, split as `header` is, is a number."""
    return any(map(_NUMBER.fullmatch, line.cells(header.delimiter)))


def _filled(line: Line, header: Line) -> int:
    """How many cells of a line, split as `header` is, are not blank."""
    return sum(map(bool, line.cells(header.delimiter)))


def _only_titles_above(header: Line, rows: Sequence[Line]) -> bool:
    """Whether no data would be lost by starting at this line. A title may hold a date or count."""
    width = _filled(header, header)
    for line in rows:
        if line.number >= header.number:
            break
        filled = _filled(line, header)
        is_data = filled == width if header.delimiter == " " else filled >= min(width, 3)
        if is_data and _holds_number(line, header):
            return False
    return True


def _may_follow_titles(header: Line, rows: Sequence[Line]) -> bool:
    """Whether a line below titles can be the header: all words, and fuller than those above."""
    above = (_filled(line, header) for line in rows if line.number < header.number)
    is_fullest = header.delimiter == " " or max(above) < _filled(header, header)
    return is_fullest and not _holds_number(header, header)


def _fits_next_row(header: Line, rows: Sequence[Line]) -> bool:
    """Whether the next row is as wide as this line and holds a number, as data would."""
    row = next((line for line in rows if line.number > header.number), None)
    width = len(header.cells(header.delimiter))
    return (
        row is not None
        and len(row.cells(header.delimiter)) == width
        and _filled(header, header) >= max(2, _filled(row, header) - 1)
        and _holds_number(row, header)
    )


def is_bed_heading(fields: Sequence[str]) -> bool:
    """Whether a line above a BED's rows is a title or a header, and not a row with a mistake."""
    coordinates = fields[1:3]
    if len(coordinates) == 2 and all(map(_NUMBER.fullmatch, coordinates)):
        return False
    if _REGION.fullmatch(fields[0]):
        return False
    if _CHROMOSOME.fullmatch(fields[0]):
        return not any(re.match(r"\W*\d|\W*$", cell) for cell in coordinates)
    return True
