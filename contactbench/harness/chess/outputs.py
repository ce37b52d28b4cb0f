"""Where the CHESS commands may write: over their own earlier results, and nothing else."""

import gzip
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from contactbench.errors import InputError
from contactbench.harness.running.options import Location
from contactbench.harness.storage import ownership
from contactbench.harness.storage.rows import is_gzipped, is_stream
from contactbench.models.hic.reader import split_source

# How each command's own output starts, here and in CHESS 0.3.8. Nothing else is replaced.
SIM = rb"ID\tSN\tssim\t"
CONTROL = rb"ID\tchrom\tstart\tend\tssim_query\t"
PAIRS = rb"(\S+\t\d+\t\d+\t)\1(0|1)\t\.\t\+\t\+\r?\n"
BACKGROUND = rb"\S+\t\d+\t\d+\t0\t\.\t[+-]\r?\n"
OBSERVED_OVER_EXPECTED = rb"\d+\t\d+\t\d\.\d{6}e[+-]\d+\r?\n"
# A log holds sentences, so it is not binary, nor does it start as a table, BED or FASTA does.
_LOG = rb"(?s)(?!.*\0)(?![^\n]*\t)(?!>|#|\S+ \d+ \d)"


def input_files(sources: Iterable[Location | None]) -> list[Path]:
    """The files that these name, less any ::GROUP or @RESOLUTION. Other words are left out."""
    files = []
    for source in filter(None, sources):
        with suppress(InputError):
            files.append(split_source(source)[0])
    return files


def output_path(file: Location, inputs: Iterable[Location | None], own_start: bytes) -> Path:
    """The output that the user named, checked before any work is done.

    It is no input and, if it exists, it is empty or starts like the pattern `own_start`.
    """
    path = Path(file)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    ownership.refuse_inputs([path], input_files(inputs))
    start = _start(path) if path.is_file() and not is_stream(path) else b""
    if start and (path.suffix == ".py" or not re.match(own_start, start)):
        raise InputError(
            f"{path} is not an earlier output of this command, and will not be overwritten; name "
            "another output, or delete that file."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def reserve(folder: Path, paths: Sequence[Path], inputs: Iterable[Location | None] = ()) -> None:
    """Claim files that the command names itself; stop if one is an input or the user's own."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; name a folder to write in.")
    ownership.reserve(folder, paths, input_files(inputs))


def discard_others(
    folder: Path, pattern: str, kept: Sequence[Path], inputs: Iterable[Location | None] = ()
) -> None:
    """Delete our earlier files that match a pattern, unless they are `kept` or are inputs."""
    spared = {path.resolve() for path in (*kept, *input_files(inputs))}
    earlier = [path for path in folder.glob(pattern) if path.resolve() not in spared]
    ownership.discard(folder, earlier)


def check_log_file(log_file: Path, arguments: Sequence[str]) -> None:
    """Stop if the log is one of the command's inputs or its output, or plainly holds data."""
    values = [word.partition("=")[2] if word.startswith("--") else word for word in arguments]
    output_path(log_file, values, _LOG)
    if any(Path(value).resolve() == log_file.resolve() for value in values):
        raise InputError(f"{log_file} is both the log and an argument; name another log file.")


def _start(path: Path) -> bytes:
    """A file's first bytes, unzipped if need be."""
    with path.open("rb") as file:
        start = file.read(4096)
    if is_gzipped(path):
        with suppress(gzip.BadGzipFile, EOFError), gzip.open(path) as unzipped:
            start = unzipped.read(4096)
    return start
