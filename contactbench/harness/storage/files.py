"""Files that appear whole or not at all, and their checksums."""

from __future__ import annotations

import io
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from contactbench.digests import digest
from contactbench.errors import InputError
from contactbench.text.tables import FORMULA, unguard

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a scratch path to write to, which replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".unfinished-{uuid.uuid4().hex[:12]}-{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


class _Writes(io.RawIOBase):
    """A file kept as the list of its writes, so that space which is only reserved costs nothing."""

    def __init__(self) -> None:
        self.parts: list[tuple[int, bytes]] = []
        self.size = self._position = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def write(self, content: Any) -> int:
        self.parts.append((self._position, bytes(content)))
        self.size = max(self.size, self.seek(len(content), os.SEEK_CUR))
        return len(content)

    def readinto(self, buffer: Any) -> int:
        start, found = self._position, bytearray(len(buffer))
        for at, part in self.parts:
            first, last = max(at, start), min(at + len(part), start + len(found))
            if first < last:
                found[first - start : last - start] = part[first - at : last - at]
        memoryview(buffer).cast("B")[:] = found
        return self.seek(len(found), os.SEEK_CUR) - start

    def truncate(self, size: int | None = None) -> int:
        self.size = self._position if size is None else size
        return self.size


@contextmanager
def atomic_hdf5(path: Path) -> Iterator[Any]:
    """Give a new h5py file, which replaces `path` only if the block finishes.

    It is built in memory, since HDF5 crashes on a full disk.
    """
    import h5py

    with h5py.File(writes := _Writes(), "w") as file:
        yield file
    with atomic(path) as scratch, scratch.open("wb") as target:
        for at, part in writes.parts:
            target.seek(at)
            target.write(part)
        target.truncate(writes.size)


def sweep(folder: Path, is_ours: Callable[[Path], bool] = lambda _: True) -> None:
    """Remove what killed commands left in a folder: scratch folders, and scratch files of ours.

    `is_ours` is asked about the file that the scratch would have become.
    """
    for scratch in list(folder.glob(".unfinished-*")):
        if scratch.is_dir():
            shutil.rmtree(scratch, ignore_errors=True)
        elif is_ours(folder / scratch.name.split("-", 2)[-1]):
            scratch.unlink(missing_ok=True)


def require_space(folder: Path, needed_bytes: int, what: str) -> None:
    """Stop unless the disk of `folder` has room for `what`, a plural such as "900 maps"."""
    free_bytes = shutil.disk_usage(folder).free
    if needed_bytes > free_bytes:
        raise InputError(
            f"{what} need {needed_bytes / 1e9:,.2f} GB but {folder} has {free_bytes / 1e9:,.2f} GB "
            "free; make room, choose another folder or ask for fewer pairs."
        )


def write_json(path: Path, content: Any) -> None:
    """Write indented JSON, whole or not at all."""
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, default=str) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    """A JSON file's content, or an error that says it is damaged."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); restore it or run again.") from error


def read_record(path: Path, types: Mapping[str, type]) -> dict[str, Any]:
    """Read a JSON object that contactbench wrote, and check that its entries have these types.

    An entry may be absent.
    """
    record = read_json(path)
    if not isinstance(record, dict):
        raise InputError(f"{path} is damaged (it is not a JSON object); restore it or run again.")
    for name, expected in types.items():
        if name in record and not isinstance(record[name], expected):
            raise InputError(
                f"{path} is damaged (its {name} is {str(record[name])[:40]}); restore it or run "
                "again."
            )
    return record


def require_readable_version(path: Path, found: int, newest: int) -> None:
    """Stop if a file's format version is above the newest that this release can read."""
    if found > newest:
        raise InputError(
            f"{path} has format version {found}, and this contactbench reads up to version "
            f"{newest}; upgrade contactbench."
        )


_is_formula = re.compile(FORMULA).match


def guard_formula(cell: Any) -> Any:
    """A cell, with an apostrophe in front if a spreadsheet would run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _is_formula(cell) else cell


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write a TSV whose text cannot run as a spreadsheet formula; `read_written_table` reads it."""
    safe = table.copy(deep=False)
    for name in table.columns:
        if table[name].dtype.kind not in "biuf":
            safe[name] = table[name].map(guard_formula)
    with atomic(path) as scratch:
        safe = safe.rename(columns=guard_formula)
        safe.to_csv(scratch, sep="\t", index=False, lineterminator="\n")


def read_written_table(path: Path, text_columns: Iterable[str] = ()) -> pd.DataFrame:
    """Read a table that `write_table` wrote.

    `text_columns` stay text, so that the id 007 is not 7.
    """
    import pandas as pd

    as_text = dict.fromkeys(text_columns, str)
    table = pd.read_csv(
        path,
        sep="\t",
        dtype=as_text,
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    for name in table.columns:
        if name in as_text or pd.api.types.infer_dtype(table[name]) == "string":
            table[name] = unguard(table[name].fillna(""))
    return table.rename(columns=lambda name: re.sub(f"^'(?={FORMULA})", "", name))


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """A safe file name for each text. No two are alike, even on a disk that ignores case."""
    plain = {n: re.sub(r"[^\w.=,-]+", "_", n, flags=re.ASCII).strip("_")[:100] for n in names}
    stems, taken = {}, set()
    for name in sorted(plain, key=lambda name: plain[name] != name):
        stem = plain[name]
        while not stem or stem.lower() in taken:
            stem = f"{stem}_{digest(name)[:8]}"
        taken.add(stem.lower())
        stems[name] = stem
    return stems
