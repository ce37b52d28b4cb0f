"""The measured libraries of a suite: from tables of samples and downloads, to opened files."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from contactbench.digests import checksum, digest
from contactbench.errors import InputError
from contactbench.harness.evaluate.parsed_text import open_library
from contactbench.harness.running import downloads
from contactbench.models.hic.reader import split_source
from contactbench.suite.libraries import EMPTY_CELLS, SAMPLE_COLUMNS, Library, as_libraries
from contactbench.text.tables import read_table

_DESCRIBING = ("set", "condition", "replicate", "time", "site", "window", "split")


class ListedSample(NamedTuple):
    """A row of a table of samples, with absolute paths and the checksum of what they held."""

    table: str
    line: int
    file: str
    bins: str
    sha256: str
    cells: tuple[str, ...]
    """Its set, condition, replicate, time, site, window and split."""


def find_samples(sources: Sequence[str], mirror: str | None) -> list[ListedSample]:
    """List the libraries of these tables and published sets, downloading the latter if need be.

    A set replaces an earlier one of its name.
    """
    found: list[ListedSample] = []
    for source in sources:
        if source in downloads.MEASURED_SETS:
            table = pd.DataFrame(downloads.measured_set(source, mirror))
        else:
            table = read_table(Path(source), SAMPLE_COLUMNS).rename(columns=str.lower)
        if table.empty:
            raise InputError(f"{source} has no rows; list a library on each line below its header.")
        rows = [_listed(source, line, cells) for line, cells in table.to_dict("index").items()]
        sets = set(table["set"])
        found = [each for each in found if each.cells[0] not in sets] + rows
    return found


def _listed(table: str, line: Any, cells: dict[Any, str]) -> ListedSample:
    def located(cell: str) -> str:
        return str(Path(table).parent / Path(cell).expanduser())

    if not cells["file"]:
        raise InputError(f"{table} line {line}: file is empty; fill it in.")
    has_bins = cells.get("bins", "").lower() not in EMPTY_CELLS
    file, bins = located(cells["file"]), located(cells["bins"]) if has_bins else ""
    try:
        sha256 = _contents(file, bins)
    except InputError as error:
        raise InputError(f"{table} line {line}: {error}") from error
    described = tuple(cells.get(name, "") for name in _DESCRIBING)
    return ListedSample(table, int(line), file, bins, sha256, described)


def _contents(file: str, bins: str) -> str:
    """A digest of a library's file, of the part of it that is named, and of any file of bins."""
    path, group, suffixes = split_source(file)
    return digest([checksum(path), group, suffixes, checksum(Path(bins)) if bins else ""])


def samples_digest(samples: Sequence[ListedSample]) -> str:
    """A digest of the libraries, which does not depend on their order or where their files lie."""
    return digest(sorted((sample.cells, sample.sha256) for sample in samples))


def recorded_samples(design: dict[str, Any]) -> tuple[ListedSample, ...]:
    """The samples in a suite's design.json."""
    try:
        samples = [ListedSample(**row) for row in design["samples"]]
        return tuple(sample._replace(cells=tuple(sample.cells)) for sample in samples)
    except TypeError as error:
        raise InputError("the suite's design.json is damaged; restore or delete it.") from error


def first_changed(samples: Sequence[ListedSample]) -> str:
    """The first file that has gone or changed since it was listed, or "" if none has."""
    for sample in samples:
        try:
            if _contents(sample.file, sample.bins) != sample.sha256:
                return sample.file
        except InputError:
            return sample.file
    return ""


def open_libraries(samples: Sequence[ListedSample]) -> list[Library]:
    """Open and check every library. Files are only read."""
    libraries = []
    for source, group in groupby(samples, lambda sample: sample.table):
        rows = list(group)
        cells = [(row.file, *row.cells) for row in rows]
        table = pd.DataFrame(cells, [row.line for row in rows], ["file", *_DESCRIBING])
        files = [open_library(row.file, row.bins, row.sha256) for row in rows]
        libraries += as_libraries(table, files, source)
    return libraries
