"""The cells of a table as numbers, and errors that point at their lines."""

from __future__ import annotations

import re
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from contactbench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

MISSING_CELLS = ("", ".", "na", "nan", "n/a", "#n/a", "null", "none")
_NUMBER = re.compile(
    r"\d{1,15}(\.0{1,2})?|\d(?:\.(?P<decimals>\d+))?(?P<e>[eE])\+?(?P<power>0?\d|1[0-4])"
)
_THOUSANDS_WITH_POINT = r"[+-]?[1-9]\d{0,2}\.\d{3}"
_THOUSANDS_WITH_COMMA = r"[+-]?[1-9]\d{0,2},\d{3}"
_DECIMAL_COMMA = rf"(?!{_THOUSANDS_WITH_COMMA}$)[+-]?\d+,\d+(?:[eE][+-]?\d+)?"
_DECIMAL_POINT = rf"(?!{_THOUSANDS_WITH_POINT}$)[+-]?\d+\.\d+(?:[eE][+-]?\d+)?"
_FRACTION = r"[+-]?0\.\d+"  # surely a number, where 1.2 may be a name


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
    """Raise InputError if a point or comma in the cells could mean thousands or a decimal."""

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
    """Read a cell as a coordinate or a length. 1.000 is refused, as it may be a thousand."""
    if cell.isdecimal() and len(cell) <= 15:
        return int(cell)
    number = _NUMBER.fullmatch(cell)
    # R writes 1.2e+07 only when it is exact, but a spreadsheet's 1.23E+07 has lost its last digits.
    if number and number["decimals"]:
        spare = len(number["decimals"]) - int(number["power"])
        is_exact = spare >= 0 or number["e"] == "e"
        if not (is_exact and float(cell).is_integer()):
            number = None
    if not number:
        shown = f"{column} {cell[:40]!r}".lstrip()
        raise InputError(
            f"{path} line {line}: {shown} is not a whole number of 0 or more; "
            "write all its digits, with no separators."
        )
    return int(float(cell))


def whole_numbers(table: pd.DataFrame, column: str, path: Path) -> pd.Series:
    """A text column as coordinates or lengths, or an error that names the first bad line."""
    import pandas as pd

    cells = zip(table.index, table[column].tolist(), strict=True)
    values = [whole_number(cell, path, line, column) for line, cell in cells]
    return pd.Series(values, table.index, "int64")


def refuse_rows(table: pd.DataFrame, bad: pd.Series, column: str, path: object, rule: str) -> None:
    """Raise InputError for the first row marked `bad`, with its line and its `column` value."""
    if bad.any():
        line = table.index[bad.to_numpy(dtype=bool)][0]
        more = f" ({bad.sum() - 1:,} more rows too)" if bad.sum() > 1 else ""
        value = str(table[column].loc[line])[:40]
        raise InputError(f"{path} line {line}: {column} {value!r} {rule}{more}.")
