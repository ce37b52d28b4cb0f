"""Where the CHESS commands may write: over their own earlier results, and nothing else."""

import gzip
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

from contactbench.errors import InputError
from contactbench.harness.storage import ownership
from contactbench.models.hic.reader import split_source

File = str | PathLike[str]

REGIONS = "regions"
CONTACTS = "a sparse matrix"

# What a file holds, by how it starts. The first match counts.
_CONTENTS = {
    "Hi-C or other binary data": rb"(?s).*\0",
    "sequences or variants": rb">|##fileformat=VCF",
    CONTACTS: rb"(#.*\n)*\d+[ \t]+\d+[ \t]+[\d.eE+-]+\r?\n",
    REGIONS: rb"(#.*\n)*\S+[ \t]+\d+[ \t]+\d+\s",
}


def input_files(sources: Iterable[File | None]) -> list[Path]:
    """The files that these name, less any ::GROUP or @RESOLUTION. Other words are left out."""
    files = []
    for source in filter(None, sources):
        with suppress(InputError):
            files.append(split_source(source)[0])
    return files


def output_path(file: File, inputs: Iterable[File | None], holds: str = "") -> Path:
    """Check before any work that the file which the user named can take a result.

    It is none of the inputs, nor plainly something else than the result, which `holds` REGIONS,
    CONTACTS or neither.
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


def reserve(folder: Path, paths: Sequence[Path], inputs: Iterable[File | None] = ()) -> None:
    """Take files whose names are of our choosing, unless one is an input or the user's own."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; name a folder to write in.")
    ownership.reserve(folder, paths, input_files(inputs))


def discard_others(
    folder: Path, pattern: str, kept: Sequence[Path], inputs: Iterable[File | None] = ()
) -> None:
    """Delete our earlier files that match a pattern, unless they are `kept` or are inputs."""
    spared = {path.resolve() for path in (*kept, *input_files(inputs))}
    earlier = [path for path in folder.glob(pattern) if path.resolve() not in spared]
    ownership.discard(folder, earlier)


def plot_files(stem: Path) -> list[Path]:
    """What `save_plot` writes."""
    return [Path(f"{stem}.{suffix}") for suffix in ("png", "pdf", "tsv")]


def is_stream(path: Path) -> bool:
    """A pipe or a device. /dev/stdout is one even if the shell has sent it to a file."""
    is_device = path.parent in (Path("/dev"), Path("/dev/fd"))
    return path.exists() and (is_device or not path.is_file())


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".gzip")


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
