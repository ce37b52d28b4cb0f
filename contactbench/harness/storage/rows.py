"""Writing rows of text without pandas: BED, sparse matrices, and the results of quick commands."""

import gzip
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from contactbench.harness.storage.files import atomic, guard_formula


def write_rows(path: Path, rows: Iterable[Iterable[Any]], separator: str = "\t") -> None:
    """Write a file, pipe or device, gzipped if its name says so. Floats lose no digits."""
    lines = (separator.join(str(guard_formula(cell)) for cell in row) + "\n" for row in rows)
    opener = gzip.open if is_gzipped(path) else open
    if is_stream(path):
        with opener(path, "at", encoding="utf-8", newline="") as stream:
            stream.writelines(lines)
        return
    with atomic(path) as scratch, opener(scratch, "wt", encoding="utf-8", newline="") as text:
        text.writelines(lines)


def write_columns(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    """Write named columns as a TSV with a header. A missing number is `nan`."""
    write_rows(path, [list(columns), *zip(*columns.values(), strict=True)])


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device. /dev/stdout is one even if the shell sent it to a file."""
    is_device = path.parent in (Path("/dev"), Path("/dev/fd"))
    return path.exists() and (is_device or not path.is_file())


def is_gzipped(path: Path) -> bool:
    """Whether a file's name says that it is gzipped."""
    return path.suffix.lower() in (".gz", ".gzip")
