"""Checksums of data, files and code, which tell whether a stored result still holds."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from contactbench import __version__
from contactbench.cache import cache_folder
from contactbench.errors import InputError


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
        with suppress(OSError, ValueError):  # there is no note, or it was cut short
            return str(json.loads(note.read_bytes()))
    with path.open("rb") as content:
        sha256 = hashlib.file_digest(content, "sha256").hexdigest()
    if note:
        with suppress(OSError):  # a read-only cache only costs time
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(json.dumps(sha256))
    return sha256


@cache
def code_version(*modules: ModuleType) -> str:
    """A digest of contactbench's version and of these modules' or packages' source.

    The source counts because it changes between versions in a checkout.
    """
    sources = []
    for module in modules:
        file = Path(str(module.__file__))
        sources += sorted(file.parent.rglob("*.py")) if file.stem == "__init__" else [file]
    code = b"".join(source.read_bytes() for source in sources)
    return digest([__version__, hashlib.sha256(code).hexdigest()])
