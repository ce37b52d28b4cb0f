"""The lines of a text file, however it was compressed and encoded."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from contactbench.errors import InputError

# In order of trust: UTF-8 is valid only by design, while nearly any bytes are valid Windows-1252.
_ENCODINGS = ("utf_16", "utf_8", "cp1252")
_BLOCK_BYTES = 2**16
_SAMPLED_BYTES = 2**26

_GZIP_START = b"\x1f\x8b"
_BGZIP_START = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_NOT_TEXT = {
    b"PK\x03\x04": "an Excel workbook (.xlsx) or a zip archive; save the sheet as CSV, or unzip it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls); save the sheet as CSV",
    b"\x89HDF": "an HDF5 file, not text; give a text file",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"BZh91AY": "compressed with bzip2; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
}
_ROW = re.compile(r"(?!#|(track|browser)\s)\W*\w")


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """Open a file for reading bytes, unpacking gzip. A failure to read is an InputError."""
    try:
        with path.open("rb") as opened:
            file = opened if opened.seekable() else io.BytesIO(opened.read())
            start = file.read(16)
            for signature, kind in _NOT_TEXT.items():
                if start.startswith(signature):
                    raise InputError(f"{path} is {kind}.")
            if _BGZIP_START.match(start):
                # Cut between two blocks, it would still be valid gzip.
                file.seek(-len(_BGZIP_END), io.SEEK_END)
                if file.read() != _BGZIP_END:
                    raise EOFError("it is cut short")
            file.seek(0)
            yield gzip.GzipFile(fileobj=file) if start.startswith(_GZIP_START) else file
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path} ({reason}); check the path and the file.") from error


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8, UTF-16 or Windows-1252 file, plain or gzipped."""
    return chain.from_iterable(_batches_of_lines(path))


def require_few_rows(path: Path, most_rows: int | None, after_line: int = 0) -> None:
    """Refuse a file with too many rows below `after_line`, without holding any in memory."""
    if most_rows is None or not path.is_file():  # a pipe can be read only once
        return
    lines = islice(read_lines(path), after_line, None)
    if next(islice(filter(_ROW.match, lines), most_rows, None), None):
        raise too_many_rows(path, most_rows)


def too_many_rows(path: Path, most_rows: int) -> InputError:
    """The error for a file that has more rows than a run can hold."""
    return InputError(f"{path} has over {most_rows:,} rows, the limit; split it.")


def _batches_of_lines(path: Path) -> Iterator[list[str]]:
    with open_bytes(path) as file:
        encoding = _encoding(_sample(file))
        file.seek(0)
        with io.TextIOWrapper(file, encoding) as text:
            try:
                while batch := text.readlines(_BLOCK_BYTES):
                    if "\0" in "".join(batch):
                        raise InputError(f"{path} holds NUL bytes; save it as plain UTF-8 text.")
                    yield batch
            except UnicodeError as error:
                raise InputError(
                    f"{path} is not all UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8."
                ) from error


def _sample(file: Any) -> bytes:
    """The first block of a file that is not plain ASCII, from which to tell its encoding."""
    while file.tell() < _SAMPLED_BYTES and (block := file.read(_BLOCK_BYTES)):
        if not block.isascii():
            sample = bytearray(block)
            while not sample[-2:].isascii() and (more := file.read(2)):  # end on a whole letter
                sample += more
            return bytes(sample)
    return b""


def _encoding(sample: bytes) -> str:
    if not sample:
        return "utf_8"
    from charset_normalizer import from_bytes

    # Tables look like noise to its test for prose, so no candidate is dropped on that ground.
    matches = from_bytes(
        sample, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    name = min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")
    return "utf_8_sig" if name == "utf_8" else name
