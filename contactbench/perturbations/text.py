"""Users' text files: headed tables, BED-like rows and chromosome names.

Every cell is read as text and every row keeps its line number, so an error can point at it.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from contactbench.errors import InputError
from contactbench.perturbations.headers import MOST_TITLE_LINES, Line, is_bed_heading, table_header
from contactbench.perturbations.lines import read_lines as read_lines
from contactbench.perturbations.lines import require_few_rows, too_many_rows

if TYPE_CHECKING:
    import pandas as pd

BED_COLUMNS = ("chrom", "start", "end", "name", "score", "strand")
MISSING_CELLS = ("", ".", "na", "nan", "n/a", "#n/a", "null", "none")

# A spreadsheet runs a cell that starts like this; a leading apostrophe keeps it text.
FORMULA = r"'*[=+\-@](?![\d.]+(?:[eE][+-]?\d+)?$)."

_NOT_DATA = re.compile(r'\s*("?#|"?(track|browser)([\s,;]|$)|[\s,;"]*$)')
_SAVED_AS_CSV = re.compile(r"[^\s,;]+([,;]) ?[^\s,;]*\1")
_NUMBER = re.compile(
    r"\d{1,15}(\.0{1,2})?|\d(?:\.(?P<decimals>\d+))?(?P<e>[eE])\+?(?P<power>0?\d|1[0-4])"
)
_LONGEST_CELL = 2**30

_THOUSANDS_WITH_POINT = r"[+-]?[1-9]\d{0,2}\.\d{3}"
_THOUSANDS_WITH_COMMA = r"[+-]?[1-9]\d{0,2},\d{3}"
_DECIMAL_COMMA = rf"(?!{_THOUSANDS_WITH_COMMA}$)[+-]?\d+,\d+(?:[eE][+-]?\d+)?"
_DECIMAL_POINT = rf"(?!{_THOUSANDS_WITH_POINT}$)[+-]?\d+\.\d+(?:[eE][+-]?\d+)?"
_FRACTION = r"[+-]?0\.\d+"  # surely a number, where 1.2 may be a name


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


def read_table(
    path: Path, required: Sequence[str] = (), most_rows: int | None = None
) -> pd.DataFrame:
    """A headed table as text, indexed by line number; `required` names match in any case."""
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
    """Text without the apostrophe that kept it from running in a spreadsheet."""
    guarded = cells.str.startswith("'", na=False)
    if not guarded.any():
        return cells
    return cells.mask(cells.astype(object).str.match(f"'{FORMULA}", na=False), cells.str[1:])


def numbers(table: pd.DataFrame, column: str, path: Path) -> pd.Series:
    """A text column as floats, NaN where it is blank or NA.

    A comma is the decimal mark where it cannot mean thousands. A number that the rest of the
    file gives a second reading, such as 1.200 beside 0,5, is refused.
    """
    import pandas as pd

    cells = table[column].mask(table[column].str.lower().isin(MISSING_CELLS))
    given = cells.dropna()
    _refuse_two_readings(table, given, path)
    commas = given[given.str.contains(",")]
    if (
        not commas.str.fullmatch(_THOUSANDS_WITH_COMMA).all()
        and given.str.fullmatch(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?").all()
    ):
        cells = cells.str.replace(",", ".")
    bad = pd.to_numeric(cells, errors="coerce").isna() & cells.notna()
    refuse_rows(table, bad, column, path, "is not a number; write it like 1234.5")
    return cells.astype(float)  # to_numeric can be off in the last digit


def _refuse_two_readings(table: pd.DataFrame, given: pd.Series, path: Path) -> None:
    def file_has(pattern: str) -> bool:
        matches = re.compile(pattern).fullmatch
        columns = (cells.tolist() for _, cells in table.items() if cells.dtype.kind not in "biuf")
        return any(isinstance(cell, str) and matches(cell) for cell in chain.from_iterable(columns))

    def refuse(mark: str, rule: str) -> None:
        column = str(given.name)
        refuse_rows(table, table[column].str.contains(mark, regex=False), column, path, rule)

    cells, has_semicolons = given.tolist(), table.attrs.get("has_semicolons", False)
    pointed = [cell for cell in cells if "." in cell]
    may_be_thousands = pointed and all(re.fullmatch(_THOUSANDS_WITH_POINT, c) for c in pointed)
    if may_be_thousands and (
        file_has(_DECIMAL_COMMA) or (has_semicolons and not file_has(_DECIMAL_POINT))
    ):
        rule = "may be thousands or a decimal, in a file with semicolons or decimal commas"
        refuse(".", f"{rule}; write it like 1200, or like 1.2")
    has_commas_alone = not pointed and any("," in cell for cell in cells)
    if has_commas_alone and not has_semicolons and file_has(_FRACTION):
        refuse(",", "has a comma, in a file with decimal points; write it like 1234.5")


def whole_number(cell: str, path: Path, line: int, column: str = "") -> int:
    """A coordinate or a length. 1.000 is refused, as it may be a thousand."""
    if cell.isdecimal() and len(cell) <= 15:
        return int(cell)
    number = _NUMBER.fullmatch(cell)
    # R writes 1.2e+07 only when it is exact, but a spreadsheet's 1.23E+07 has lost its last digits.
    if number and number["decimals"]:
        spare = len(number["decimals"]) - int(number["power"])
        number = number if float(cell).is_integer() and (spare >= 0 or number["e"] == "e") else None
    if not number:
        raise InputError(
            f"{path} line {line}: {f'{column} {cell[:40]!r}'.lstrip()} is not a whole number of 0 "
            "or more; write all its digits, with no separators."
        )
    return int(float(cell))


def whole_numbers(table: pd.DataFrame, column: str, path: Path) -> pd.Series:
    import pandas as pd

    cells = zip(table.index, table[column].tolist(), strict=True)
    values = [whole_number(cell, path, line, column) for line, cell in cells]
    return pd.Series(values, table.index, "int64")


def refuse_rows(table: pd.DataFrame, bad: pd.Series, column: str, path: object, rule: str) -> None:
    """Stop at the first row marked `bad`, naming its line and its value in `column`."""
    if bad.any():
        line = table.index[bad.to_numpy(dtype=bool)][0]
        more = f" ({bad.sum() - 1:,} more rows too)" if bad.sum() > 1 else ""
        value = str(table[column].loc[line])[:40]
        raise InputError(f"{path} line {line}: {column} {value!r} {rule}{more}.")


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


def chromosome_finder(known: Iterable[str]) -> Callable[[str], str | None]:
    """A function from a name to the known chromosome that it means, where `1` is `chr1`.

    Make it once for a genome: each look-up then takes constant time.
    """

    def bare(name: str) -> str:
        name = name.lower().removeprefix("chr")
        return "m" if name == "mt" else name

    exact = list(known)
    by_bare_name = {bare(name): name for name in reversed(exact)}
    spelled = set(exact)
    return lambda name: name if name in spelled else by_bare_name.get(bare(name))


def match_chromosomes(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """The known chromosome that each name means, where `1` is `chr1`; others are left out."""
    find = chromosome_finder(known)
    return {name: chrom for name in names if (chrom := find(name)) is not None}
