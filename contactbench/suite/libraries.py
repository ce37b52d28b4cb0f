"""The table of samples: which measured libraries there are, and what is known about them.

Its columns are `file`, `set`, `condition` and `replicate`, and optionally:

time    the library's place in a time course, as a number. A condition named like `20min` or `6h`
        needs none.
site    `chrom:position`, on a condition that differs from the others only around that place
window  the length of the set's windows, such as 200kb
split   `test` keeps the whole set out of the development split; `both` divides it
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contactbench.errors import InputError
from contactbench.maps import MAX_BINS, Chromosome
from contactbench.models.hic.band import Band
from contactbench.models.hic.contacts import BinRange, ContactFile
from contactbench.models.hic.reads import exact_reads
from contactbench.models.hic.samples import Sample, SampleFile
from contactbench.models.hic.windows import MIN_BINS
from contactbench.regions import base_pairs
from contactbench.suite.reads import Counts, Values, flat
from contactbench.suite.splits import PREDICTED, TEST
from contactbench.text.cells import MISSING_CELLS, refuse_rows

EMPTY_CELLS = (*MISSING_CELLS, "-")
SAMPLE_COLUMNS = ("file", "set", "condition", "replicate")

# What is known of the published sets, for tables that do not say.
_HELD_OUT_SETS = ("ctcf", "recovery")
# The CTCF site at Runx1's promoter P2: in mm9, and in files that hold only the tiled region.
_KNOWN_SITES = {("runx1", "esc_wt"): {"chr16": 92_699_067, "chr16_91566000": 1_133_067}}

_MINUTES_IN = {"min": 1, "h": 60, "hr": 60, "d": 1440}


@dataclass(frozen=True, eq=False)
class Library:
    """One row of the table of samples, with its opened file."""

    file: ContactFile
    set: str
    condition: str
    replicate: str
    time: float | None = None
    site: tuple[str, int] | None = None
    window_bp: int | None = None
    held_out: bool = False

    @property
    def name(self) -> str:
        """How the table of pairs refers to it: its set, condition, replicate and bin size in bp."""
        return f"{self.set}/{self.condition}/{self.replicate}@{self.file.bin_bp}"

    def weights(self, chrom: str) -> Values:
        """Each bin's balancing weight, NaN if it is missing."""
        return self.file.weights(self.file.chromosome(chrom) or chrom)

    def origin_bp(self, chrom: str) -> int:
        """Where the chromosome's first bin starts, which is not 0 in a file of one region."""
        return int(self.file.edges(self.file.chromosome(chrom) or chrom)[0][0])

    def chromosome(self, chrom: str) -> Chromosome:
        """All of a chromosome's reads."""
        weights = self.weights(chrom)
        sample = Sample(SampleFile(str(self.file.path)), len(weights), file=self.file)
        return sample.chromosome(self.file.chromosome(chrom) or chrom, weights)

    def counts(self, band: Band, window: BinRange, missing: Sequence[int]) -> Counts:
        """Read a window's counts as flat pixels, with 0 on the `missing` bins.

        `band` must be a reader of this library's file.
        """
        chrom = self.file.chromosome(window.chrom) or window.chrom
        values = band.counts(window._replace(chrom=chrom))
        reads = exact_reads(values) if values.min() >= 0 else None
        if reads is None:
            raise InputError(
                f"{self.file.path} holds values that are not read counts, so its reads cannot be "
                "split or thinned; give the file of raw counts."
            )
        reads[list(missing)] = reads[:, list(missing)] = 0
        return flat(reads).astype(np.int32)


def as_libraries(
    samples: pd.DataFrame, files: Sequence[ContactFile], source: object = "the table of samples"
) -> list[Library]:
    """Check a table of samples, and join each row to its opened file in `files`.

    `samples` is as `read_table` gives it, and `source` names it in errors.
    """
    samples = samples.rename(columns=str.lower).astype(object).fillna("").astype(str)
    if absent := [name for name in SAMPLE_COLUMNS if name not in samples]:
        raise InputError(f"{source} has no column {', '.join(absent)}; add it.")
    if samples.empty:
        raise InputError(f"{source} has no rows; list a library on each line below its header.")
    for name in ("time", "site", "window", "split"):
        cells = samples.get(name, pd.Series("", samples.index))
        samples[name] = cells.mask(cells.str.lower().isin(EMPTY_CELLS), "")

    def refuse(bad: Sequence[bool] | pd.Series, column: str, rule: str) -> None:
        refuse_rows(samples, pd.Series(list(bad), samples.index), column, source, rule)

    for name in SAMPLE_COLUMNS:
        refuse(samples[name] == "", name, "is empty; fill it in")
    refuse(samples["set"] == PREDICTED, "set", "is the name of the model's maps; choose another")
    splits = samples["split"].str.lower()
    refuse(~splits.isin(["", "both", TEST]), "split", "is not a choice; write test or both")
    refuse([not file.bin_bp for file in files], "file", "has bins of varying size; use even bins")
    groups = [cell.partition("::")[2] for cell in samples["file"]]
    opened = pd.DataFrame([(file.path.resolve(), file.bin_bp) for file in files]).assign(at=groups)
    refuse(opened.duplicated(), "file", "is listed twice; list each library once")
    sizes = samples.assign(bin_bp=[file.bin_bp for file in files])
    repeated = sizes.duplicated(["set", "condition", "replicate", "bin_bp"])
    refuse(repeated, "replicate", "is used twice in one condition; number each library")
    rows = zip(samples.index, samples.to_dict("records"), files, strict=True)
    return [_library(cells, file, f"{source} line {line}") for line, cells, file in rows]


def _library(cells: Mapping[str, str], file: ContactFile, where: str) -> Library:
    file.require_weights()
    window_bp = base_pairs(cells["window"], f"{where}: window") if cells["window"] else None
    if window_bp and not MIN_BINS <= window_bp // file.bin_bp <= MAX_BINS:
        raise InputError(
            f"{where}: window {cells['window']!r} is {window_bp // file.bin_bp:,} bins of "
            f"{file.bin_bp:,} bp; it must be from {MIN_BINS} to {MAX_BINS:,} bins."
        )
    split = cells["split"].lower()
    return Library(
        file,
        cells["set"],
        cells["condition"],
        cells["replicate"],
        _time(cells, where),
        _site(cells, file, where),
        window_bp,
        held_out=split == TEST if split else cells["set"] in _HELD_OUT_SETS,
    )


def _time(cells: Mapping[str, str], where: str) -> float | None:
    """A library's place in a time course, from its time or its condition; None if it has none.

    It is in minutes if it was written with a unit.
    """
    text = (cells["time"] or cells["condition"]).lower()
    found = re.fullmatch(rf"(\d+(?:\.\d+)?) ?({'|'.join(_MINUTES_IN)})?", text)
    if found and (found[2] or cells["time"]):
        return float(found[1]) * _MINUTES_IN.get(found[2], 1)
    if cells["time"]:
        raise InputError(f"{where}: time {text!r} is not a time; write it like 20, 20min or 1.5h.")
    return None


def _site(cells: Mapping[str, str], file: ContactFile, where: str) -> tuple[str, int] | None:
    """The (chromosome, position) at which the library's condition differs, if that is known."""
    if not cells["site"]:
        known = _KNOWN_SITES.get((cells["set"], cells["condition"]), {})
        return next((site for site in known.items() if _holds(file, *site)), None)
    name, _, digits = cells["site"].replace(",", "").rpartition(":")
    if not digits.isdecimal() or not _holds(file, name, int(digits)):
        raise InputError(
            f"{where}: site {cells['site']!r} is not a place in {file.path.name}; write one of its "
            f"chromosomes and a position, like {next(iter(file.lengths))}:1000000."
        )
    return name, int(digits)


def _holds(file: ContactFile, name: str, position: int) -> bool:
    """Whether the file has this chromosome, and the position in bp lies on it."""
    chrom = file.chromosome(name)
    return chrom is not None and position < file.lengths[chrom]
