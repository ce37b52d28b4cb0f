"""The types of structural variant, as callers and people write them, and where a BED has them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from contactbench.errors import InputError

_SPELLINGS = {
    "DEL": "del deletion loss cn0",
    "DUP": "dup duplication gain cn2 tdup tandup tandem_dup tandem_duplication dup:tandem",
    "INV": "inv inversion",
    "INS": "ins insertion",
    "BND": "bnd breakend tra ctx translocation",
    "CNV": "cnv mcnv amplification",
    "CPX": "cpx invdup",
}
_TYPES = {word: name for name, words in _SPELLINGS.items() for word in words.split()}
_TYPE_HEADINGS = re.compile(r"sv_?(type|class)|alt")
_COPY_HEADINGS = re.compile(r"cn|copy_?number|copies")

# Callers put the type in their ids: MantaDUP:TANDEM:1, Sniffles2.INV.4, DUP00000012.
_CALLERS_ID = re.compile(r"(?<![A-Z])(DEL|DUP|INV|INS|BND|CNV|CPX)(?=\d*(?![A-Za-z\d]))")
_WORD = re.compile(r"[a-z]+(?=\d*(?![a-z\d]))")


@lru_cache(4096)
def sv_type(cell: str) -> str | None:
    """VCF's name for the type that a whole cell gives, such as DUP for `duplication`."""
    if in_info := re.search(r"SVTYPE=([^;]+)", cell):
        cell = in_info[1]
    word = cell.strip("<>").lower().replace(" ", "_")
    if re.match(r"(del|ins):", word):  # subtypes, such as DEL:ME:ALU, are the same edit
        word = word[:3]
    return _TYPES.get(word)


def bed_types(
    path: Path, header: Sequence[str], rows: Sequence[tuple[int, Sequence[str]]]
) -> list[str]:
    """Each row's type: from a column of types, or else from its name, or else DEL."""
    headings = [re.sub(r"\W", "_", name.lower()) for name in header]
    column = _type_column(headings, [fields for _, fields in rows])
    if column is not None:
        cells = [_cell(fields, column) for _, fields in rows]
        return [sv_type(cell) or cell.strip("<>") for cell in cells]
    if heading := next(filter(_COPY_HEADINGS.fullmatch, headings), None):
        raise InputError(
            f"{path} has copy numbers in its column {heading!r}, and no types; add a column "
            "svtype that holds DEL or DUP."
        )
    return [_type_in_name(_cell(fields, 3), path, line) for line, fields in rows]


def _cell(fields: Sequence[str], column: int) -> str:
    return fields[column] if column < len(fields) else ""


def _type_column(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> int | None:
    """The index of the BED's column of types, by its heading or contents; None if it has none."""
    for column, heading in enumerate(headings[3:], 3):
        if _TYPE_HEADINGS.fullmatch(heading):
            return column
    named_type = [column for column, heading in enumerate(headings[3:], 3) if "type" in heading]
    for column in [*named_type, *range(4, max(map(len, rows))), 3]:  # the names come last
        cells = [fields[column] for fields in rows if column < len(fields)]
        types = {cell for cell in set(cells) if sv_type(cell)}
        # A few names may be types by chance, as the genes INS and TRA are.
        is_telling = column > 3 and not {"DEL", "DUP", "INV"}.isdisjoint(map(sv_type, types))
        is_mostly_types = 2 * sum(cell in types for cell in cells) >= len(cells)
        if types and (column in named_type or is_telling or is_mostly_types):
            return column
    return None


def _type_in_name(name: str, path: Path, line: int) -> str:
    """The type that a row's name states, or else DEL. A name that only hints is refused."""
    if not name:
        return "DEL"
    if stated := sv_type(name) or sv_type(name.rstrip("0123456789_-.: ")):
        return stated
    in_id = set(_CALLERS_ID.findall(name))
    if len(in_id) == 1:
        return str(in_id.pop())
    # TRA2B is a gene, and `loop_gain` need not be a gain of copies.
    words = set(_WORD.findall(name.lower())) - {"gain", "tra", "ctx"}
    if hinted := sorted((in_id | {_TYPES[word] for word in words & _TYPES.keys()}) - {"DEL"}):
        raise InputError(
            f"{path} line {line}: the name {name[:40]!r} may or may not mean that the region is a "
            f"{hinted[0]}; add a column that holds each row's type: DEL, DUP or INV."
        )
    return "DEL"
