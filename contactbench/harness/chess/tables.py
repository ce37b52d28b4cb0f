"""The CHESS commands' text files. No pandas here: a scan takes less time than importing it."""

import gzip
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from contactbench.errors import InputError
from contactbench.harness.console import say
from contactbench.harness.files import atomic
from contactbench.maps import MAX_PAIRS
from contactbench.models.hic.contacts import Region
from contactbench.perturbations.text import FORMULA, read_fields, whole_number

File = str | PathLike[str]
Columns = dict[str, Sequence[Any]]

# Not an empty cell, which would make `dropna()` in existing notebooks drop every row.
NO_REASON = "."

_STRANDS = ("+", "-", ".")


class Pair(NamedTuple):
    id: str
    reference: Region
    query: Region

    @property
    def flip(self) -> bool:
        return self.reference.strand != self.query.strand


def _region(fields: Sequence[str], strand: str, path: Path, line: int) -> Region:
    start, end = (whole_number(cell, path, line) for cell in fields[1:3])
    if end <= start:
        raise InputError(
            f"{path} line {line}: end {end} is not after start {start}; regions are 0-based and "
            "half-open."
        )
    if strand not in _STRANDS:
        raise InputError(f"{path} line {line}: strand {strand[:40]!r} is not +, - or a dot.")
    return Region(fields[0], start, end, strand)


def _has_second_region(fields: Sequence[str]) -> bool:
    """Where BEDPE has its second end, BED has a strand or nothing."""
    return len(fields) >= 6 and fields[5] not in (*_STRANDS, "")


def _data_rows(path: Path) -> Iterable[tuple[int, list[str]]]:
    count = 0
    for line, fields in read_fields(path):
        if len(fields) < 3:
            raise InputError(
                f"{path} line {line} is {' '.join(fields)[:60]!r}; a row starts with a "
                "chromosome, a start and an end, separated by tabs."
            )
        if not count and "start" in fields[1].lower():
            continue  # a header
        if (count := count + 1) > MAX_PAIRS:
            raise InputError(f"{path} has over {MAX_PAIRS:,} rows, the limit; split it.")
        yield line, fields
    if not count:
        raise InputError(f"{path} has no regions; it needs at least one row.")


def read_pairs(file: File) -> list[Pair]:
    """BEDPE of 6 columns or more, or BED, whose regions are compared with themselves.

    A pair with no name takes its row number, from 0.
    """
    path, pairs, lines = Path(file), list[Pair](), dict[str, int]()
    is_bedpe = None
    for line, fields in _data_rows(path):
        if is_bedpe not in (None, is_bedpe := _has_second_region(fields)):
            raise InputError(
                f"{path} line {line} has {len(fields)} columns unlike the rows before; a file "
                "is all BEDPE (two regions a row) or all BED (one)."
            )
        if is_bedpe:
            if len(fields) == 9 or (len(fields) == 8 and fields[7] in ("+", "-")):
                raise InputError(
                    f"{path} line {line} has {len(fields)} columns; with strands, BEDPE has 10: "
                    "two regions, a name, a score and both strands."
                )
            name, strands = fields[6:7], fields[8:10] or ["+", "+"]
            reference = _region(fields, strands[0], path, line)
            query = _region(fields[3:], strands[1], path, line)
        else:
            name, reference = fields[3:4], _region(fields, "+", path, line)
            query = reference
        pair_id = name[0] if name and name[0] not in ("", ".") else str(len(pairs))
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
        _region(fields, fields[5] if len(fields) > 5 and fields[5] else "+", path, line)
        for line, fields in _data_rows(path)
    ]


def output_path(file: File, inputs: Iterable[File | None] = ()) -> Path:
    """Check before any work that a result can go here, and would replace none of its inputs."""
    from contactbench.models.hic.reader import split_source

    path = Path(file)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    for source in filter(None, inputs):
        if path.exists() and path.samefile(split_source(source)[0]):
            raise InputError(f"{path} is an input, and would be overwritten; name another output.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_rows(path: Path, rows: Iterable[Iterable[Any]], separator: str = "\t") -> None:
    """Shortest round-trip floats and `nan`; gzipped if the name says so."""
    is_formula = re.compile(FORMULA).match

    def cell(value: Any) -> str:
        return f"'{value}" if isinstance(value, str) and is_formula(value) else str(value)

    lines = (separator.join(map(cell, row)) + "\n" for row in rows)
    opener = gzip.open if path.suffix.lower() in (".gz", ".gzip") else open
    if path.exists() and not path.is_file():  # /dev/stdout or a pipe, which must not be replaced
        with opener(path, "wt", encoding="utf-8", newline="") as stream:
            stream.writelines(lines)
        return
    with atomic(path) as scratch, opener(scratch, "wt", encoding="utf-8", newline="") as text:
        text.writelines(lines)


def write_columns(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    write_rows(path, [list(columns), *zip(*columns.values(), strict=True)])


def report_unscored(reasons: Sequence[str], total: int, what: str) -> None:
    """Count the causes of the rows with no score, and stop if that is all of them."""
    causes = Counter(reason.partition(":")[0] for reason in reasons)
    if len(reasons) == total:
        cause, count = causes.most_common(1)[0]
        example = next(reason for reason in reasons if reason.startswith(cause))
        raise InputError(
            f"none of the {total:,} {what} could be scored. The main cause ({count:,} of them) is "
            f"{example}. {_WAYS_OUT.get(cause, '')}".strip()
        )
    if causes:
        counts = ", ".join(f"{count:,} {cause}" for cause, count in causes.most_common())
        say(f"warning: {len(reasons):,} of {total:,} {what} have no score ({counts}).")


_WAYS_OUT = {
    "too small": "Use larger windows or finer bins.",
    "too many missing bins": "Use coarser bins, other regions or a higher limit.",
    "past the end": "Check that the regions are for this assembly.",
    "unknown chromosome": "Check that the regions are for this genome.",
    "empty chromosome": "Choose chromosomes that have contacts, or another normalisation.",
}
