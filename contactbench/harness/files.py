"""Files that appear whole or not at all, their checksums, and the cache folder."""

from __future__ import annotations

import hashlib
import io
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from contactbench.errors import InputError
from contactbench.perturbations.text import FORMULA, unguard

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".unfinished-{uuid.uuid4().hex[:12]}-{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


class _DeferringFile(io.FileIO):
    """Keeps a failed write to itself: told of one, HDF5 cannot close, and may crash at exit."""

    failure: OSError | None = None

    def write(self, content: Any) -> int:
        left = memoryview(content).cast("B")
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as error:
            self.failure = error
        return len(content)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = error
            return 0


@contextmanager
def atomic_hdf5(path: Path) -> Iterator[Any]:
    """`atomic`, for a new h5py file. A full disk is an OSError, as it is for any other file."""
    import h5py

    with atomic(path) as scratch, _DeferringFile(scratch, "w+") as raw:
        with h5py.File(raw, "w") as file:
            yield file
        if raw.failure:
            raise raw.failure


def sweep(folder: Path) -> None:
    """Remove what killed `atomic` blocks left under a folder that nobody else is writing."""
    for scratch in list(folder.rglob(".unfinished-*")):
        if scratch.is_dir():
            shutil.rmtree(scratch, ignore_errors=True)
        else:
            scratch.unlink(missing_ok=True)


def require_space(folder: Path, needed_bytes: int, what: str) -> None:
    free_bytes = shutil.disk_usage(folder).free
    if needed_bytes > free_bytes:
        raise InputError(
            f"{what} need {needed_bytes / 1e9:,.2f} GB but {folder} has {free_bytes / 1e9:,.2f} GB "
            "free; make room, choose another folder or ask for fewer pairs."
        )


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, default=str) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); restore it or run again.") from error


def write_table(path: Path, table: pd.DataFrame) -> None:
    """A TSV whose text cannot run as a spreadsheet formula. `read_written_table` undoes that."""
    is_formula = re.compile(FORMULA).match

    def guard(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and is_formula(cell) else cell

    safe = table.copy(deep=False)
    for name in table.columns:
        if table[name].dtype.kind not in "biuf":
            safe[name] = table[name].map(guard)
    with atomic(path) as scratch:
        safe.rename(columns=guard).to_csv(scratch, sep="\t", index=False, lineterminator="\n")


def read_written_table(path: Path, text_columns: Iterable[str] = ()) -> pd.DataFrame:
    """A table from `write_table`. `text_columns` stay text, so that the id 007 is not 7."""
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


def cache_folder() -> Path:
    """Where downloads, unpacked genomes and scans are kept: $CONTACTBENCH_CACHE, if set."""
    import platformdirs

    chosen = os.environ.get("CONTACTBENCH_CACHE") or platformdirs.user_cache_dir("contactbench")
    folder = Path(chosen).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(content: Any) -> str:
    """The SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()


def checksum(path: Path) -> str:
    """A file's SHA-256. That of a large file is remembered until the file is touched."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path.")
    status = path.stat()
    note = None
    if status.st_size > 2**26:
        stamp = [path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        note = cache_folder() / "checksums" / digest(stamp)
        if note.exists():
            return str(read_json(note))
    with path.open("rb") as content:
        sha256 = hashlib.file_digest(content, "sha256").hexdigest()
    if note:
        write_json(note, sha256)
    return sha256
