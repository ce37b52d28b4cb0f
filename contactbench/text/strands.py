"""Where a row of BED or BEDPE has its name and strands.

A wrong strand reverses a window, so a row whose columns may have shifted is refused.
"""

import re
from collections.abc import Sequence

from contactbench.errors import InputError

SIGNS = ("+", "-")
STRANDS = (*SIGNS, ".", "")

_COLOUR = re.compile(r"\d{1,3},\d{1,3},\d{1,3}")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_NUMERIC_STRANDS = ("1", "+1", "-1", "0")
_ENDS_IN_STRAND = re.compile(r".*\s[+-](\s+\.)?")
_SHIFTED = "If its name has a space or a tab, remove that; separate all columns by one tab."


def has_second_region(fields: Sequence[str]) -> bool:
    """Whether a row is BEDPE: in column 6, its second end, BED has a strand or nothing."""
    return len(fields) >= 6 and fields[5] not in STRANDS


def bedpe_labels(fields: Sequence[str], header: Sequence[str], where: str) -> tuple[str, str, str]:
    """A pair's name, which may be blank, and its two strands. `where` is the file and line."""
    name, strands = _by_header(fields, header, where) or _by_position(fields, where)
    return name, _strand(strands[0], where), _strand(strands[1], where)


def bed_strand(fields: Sequence[str], where: str) -> str:
    """A BED row's strand, from column 6, or + if it has none."""
    strand = fields[5] if len(fields) > 5 else ""
    nearby = [*fields[3:5], *fields[6:7]]
    if strand not in SIGNS and any(_holds_sign(cell) for cell in nearby):
        raise InputError(f"{where} has a strand outside column 6, where BED has it. {_SHIFTED}")
    return _strand(strand, where)


def _by_header(
    fields: Sequence[str], header: Sequence[str], where: str
) -> tuple[str, list[str]] | None:
    """A row's name and strands by their column titles; None if the header does not fit it."""
    titles = [title.lower() for title in header[6:]]
    cells = [*fields[6:], *[""] * len(titles)][: len(titles)]
    strands = [cell for title, cell in zip(titles, cells, strict=True) if "strand" in title]
    if not titles or len(fields) > len(header):
        return None
    if len(strands) != 2 and (any(map(_holds_sign, cells)) or "-1" in cells[2:4]):
        return None
    names = [cell for title, cell in zip(titles, cells, strict=True) if title in ("name", "id")]
    if not names and titles[0] not in ("color", "score", "count") and "strand" not in titles[0]:
        names = cells
    return names[0] if names else "", strands if len(strands) == 2 else ["+", "+"]


def _by_position(fields: Sequence[str], where: str) -> tuple[str, list[str]]:
    """A row's name and strands, from where BEDPE has them."""
    name, score, first, second, following = [*fields[6:11], *[""] * 5][:5]
    name = "" if _COLOUR.fullmatch(name) else name
    if first in SIGNS and second in SIGNS:
        return name, [first, second]
    if first not in STRANDS and _are_statistics(fields):
        return name, ["+", "+"]
    if len(fields) == 9 or _holds_sign(name) or _holds_sign(score):
        raise InputError(
            f"{where} has {len(fields)} columns; with strands, BEDPE has 10: two regions, a name, "
            f"a score and both strands. {_SHIFTED}"
        )
    if first == "." and score not in ("", ".") and following and _could_be_strands(fields[9:11]):
        raise InputError(
            f"{where} seems to have its strands in columns 10 and 11; BEDPE has them in 9 and 10. "
            + _SHIFTED
        )
    return name, [first, second]


def _are_statistics(fields: Sequence[str]) -> bool:
    """Whether BEDPE's strand columns hold other values, as they do in Juicer's lists."""
    if any(map(_holds_sign, fields[6:])):
        return False
    are_numbers = all(_NUMBER.fullmatch(cell) for cell in fields[7:10])
    may_be_strands = set(fields[8:10]) <= set(_NUMERIC_STRANDS)
    return bool(_COLOUR.fullmatch(fields[6])) or (are_numbers and not may_be_strands)


def _could_be_strands(cells: Sequence[str]) -> bool:
    return all(cell in STRANDS for cell in cells) and any(cell in SIGNS for cell in cells)


def _holds_sign(cell: str) -> bool:
    """Whether a cell is + or -, or ends in one because spaces stand for the tabs before it."""
    return cell in SIGNS or bool(_ENDS_IN_STRAND.fullmatch(cell))


def _strand(cell: str, where: str) -> str:
    if cell not in STRANDS:
        raise InputError(f"{where}: strand {cell[:40]!r} is not +, - or a dot. {_SHIFTED}")
    return cell or "+"
