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

REGIONS = "regions"
CONTACTS = "a sparse matrix"

# What a file holds, by how it starts. The first match counts.
_CONTENTS = {
    "Hi-C or other binary data": rb"(?s).*\0",
    "sequences or variants": rb">|##fileformat=VCF",
    CONTACTS: rb"(#.*\n)*\d+[ \t]+\d+[ \t]+[\d.eE+-]+\r?\n",
    REGIONS: rb"(#.*\n)*\S+[ \t]+\d+[ \t]+\d+\s",
}


def input_files(sources: Iterable[Location | None]) -> list[Path]:
    """The files that these name, less any ::GROUP or @RESOLUTION. Other words are left out."""
    files = []
    for source in filter(None, sources):
        with suppress(InputError):
            files.append(split_source(source)[0])
    return files


def output_path(file: Location, inputs: Iterable[Location | None], holds: str = "") -> Path:
    """The output that the user named, checked before any work is done.

    It must not be an input, nor a file of recognisable data, unless that is the kind which the
    command writes: `holds` is then REGIONS or CONTACTS.
    """
    path = Path(file)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    ownership.refuse_inputs([path], input_files(inputs))
    if path.is_file() and not is_stream(path) and (found := _content(path)) not in ("", holds):
        raise InputError(
            f"{path} holds {found}, not an earlier output of this command, and will not be "
            "overwritten; name another output, or delete that file."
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
    output_path(log_file, values)
    if any(Path(value).resolve() == log_file.resolve() for value in values):
        raise InputError(f"{log_file} is both the log and an argument; name another log file.")


def _content(path: Path) -> str:
    """What a file plainly holds, or nothing if it may be a table of results or a log."""
    if path.suffix == ".py":
        return "a program"
    with path.open("rb") as file:
        start = file.read(4096)
    if is_gzipped(path):
        with suppress(gzip.BadGzipFile, EOFError), gzip.open(path) as unzipped:
            start = unzipped.read(4096)
    return next((name for name, pattern in _CONTENTS.items() if re.match(pattern, start)), "")
