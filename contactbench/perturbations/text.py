"""Users' text files: headed tables, BED-like rows and chromosome names.

Every cell is read as text and every row keeps its line number, so an error can point at it.
"""

from __future__ import annotations

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from contactbench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

BED_COLUMNS = ("chrom", "start", "end", "name", "score", "strand")
MISSING_CELLS = ("", ".", "na", "nan", "n/a", "#n/a", "null", "none")

# A spreadsheet runs a cell that starts like this; a leading apostrophe keeps it text.
FORMULA = r"'*[=+\-@](?![\d.]+(?:[eE][+-]?\d+)?$)."

_NOT_DATA = re.compile(r"\s*(#|(track|browser)(\s|$)|$)")
_NUMBER = re.compile(
    r"\d{1,15}(\.0{1,2})?|\d(?:\.(?P<decimals>\d+))?(?P<e>[eE])\+?(?P<power>0?\d|1[0-4])"
)
_LONGEST_CELL = 2**30


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, gzipped if its name says so."""
    opener = gzip.open if path.suffix.lower() in (".gz", ".bgz", ".gzip") else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            for line in lines:
                if "\0" in line:
                    raise InputError(f"{path} holds NUL bytes; save it as plain UTF-8 text.")
                yield line
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path} ({reason}); check the path and the file.") from error


def read_fields(path: Path) -> Iterator[tuple[int, list[str]]]:
    """(line number, fields) for the data rows of a BED-like file, split at tabs or else spaces."""
    for number, line in enumerate(read_lines(path), 1):
        if not _NOT_DATA.match(line):
            fields = line.strip().split("\t" if "\t" in line.strip() else None)
            yield number, [field.strip().strip('"') for field in fields]


def read_table(path: Path, required: Sequence[str] = (), most_rows: int = 2**62) -> pd.DataFrame:
    """A headed table as text, indexed by line number; `required` names match in any case."""
    import pandas as pd

    lines = read_lines(path)
    wanted = {name.lower(): name for name in required}
    skipped = 0
    for header in lines:
        words = set(re.findall(r"\w+", header.lower()))
        is_comment = header.startswith("#") and not (wanted and words >= set(wanted))
        if words and not is_comment:
            break
        skipped += 1
    else:
        raise InputError(f"{path} is empty; it needs a header line and at least one row.")

    delimiter = "\t" if "\t" in header else max(",;", key=header.count)
    delimiter = delimiter if delimiter in header else " "
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(
        chain([header.lstrip("#")], lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows: dict[int, list[str]] = {}
    try:
        names = [wanted.get(name.strip().lower(), name.strip()) for name in next(reader)]
        _check_header(path, skipped + 1, names, required)
        width = len(names)
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not any(cells):
                continue
            if any(cells[width:]):
                raise InputError(
                    f"{path} line {skipped + reader.line_num} has {len(cells)} cells but the "
                    f"header has {width}; give every column a name."
                )
            if len(rows) == most_rows:
                raise InputError(f"{path} has over {most_rows:,} rows, the limit; split it.")
            rows[skipped + reader.line_num] = cells[:width] + [""] * (width - len(cells))
    except csv.Error as error:
        raise InputError(
            f"{path} line {skipped + reader.line_num} has a stray quotation mark ({error}); "
            "remove it, or quote the whole cell."
        ) from error

    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=str)
    table = table.loc[:, table.columns != ""]  # row numbers from R or pandas, or a trailing tab
    return table.apply(unguard).rename(columns=lambda name: re.sub(f"^'(?={FORMULA})", "", name))


def _check_header(path: Path, line: int, names: list[str], required: Sequence[str]) -> None:
    if absent := [name for name in required if name not in names]:
        raise InputError(
            f"{path} has no column {', '.join(absent)} in its header, line {line} "
            f"({', '.join(names)[:120]}); its first line must name {', '.join(required)}."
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

    A comma is the decimal mark where it cannot mean thousands.
    """
    import pandas as pd

    cells = table[column].mask(table[column].str.lower().isin(MISSING_CELLS))
    given = cells.dropna()
    commas = given[given.str.contains(",")]
    if (
        given.str.fullmatch(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?").all()
        and not commas.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all()
    ):
        cells = cells.str.replace(",", ".")
    bad = pd.to_numeric(cells, errors="coerce").isna() & cells.notna()
    refuse_rows(table, bad, column, path, "is not a number; write it like 1234.5")
    return cells.astype(float)  # to_numeric can be off in the last digit


def whole_number(cell: str, path: Path, line: int, column: str = "") -> int:
    """A coordinate or a length. 1.000 is refused, as it may be a thousand."""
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


def read_bed(path: Path, columns: Sequence[str] = BED_COLUMNS) -> pd.DataFrame:
    """BED3 or wider, indexed by line number. Columns that the file lacks are blank."""
    import pandas as pd

    rows: dict[int, list[str]] = {}
    for line, fields in read_fields(path):
        if len(fields) < 3:
            raise InputError(
                f"{path} line {line} is {' '.join(fields)[:60]!r}; a BED row has a chromosome, "
                "a start and an end, separated by tabs."
            )
        is_header = not rows and fields[1].lower() in ("start", "chromstart")
        if not is_header:
            rows[line] = (fields + [""] * len(columns))[: len(columns)]
    if not rows:
        raise InputError(f"{path} has no regions; a BED file needs at least one row.")
    bed = pd.DataFrame(list(rows.values()), index=list(rows), columns=list(columns), dtype=str)
    for column in ("start", "end"):
        bed[column] = whole_numbers(bed, column, path)
    rule = "is not after the start; BED regions are 0-based and half-open"
    refuse_rows(bed, bed["end"] <= bed["start"], "end", path, rule)
    return bed


def match_chromosomes(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """The known chromosome that each name means, where `1` is `chr1`; others are left out."""

    def bare(name: str) -> str:
        name = name.lower().removeprefix("chr")
        return "m" if name == "mt" else name

    exact = list(known)
    by_bare_name = {bare(name): name for name in reversed(exact)}
    spelled = set(exact)
    return {
        name: name if name in spelled else by_bare_name[bare(name)]
        for name in names
        if bare(name) in by_bare_name
    }
