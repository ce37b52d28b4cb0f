"""Juicer's dumps: rows of `start start count` that name neither their chromosome nor their bins."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.models.hic.contacts import some_names
from contactbench.models.hic.sparse import BinTable, read_rows
from contactbench.regions import base_pairs, chromosome_finder

# Bin numbers are never all multiples of this much, but positions are.
_SMALLEST_BIN_BP = 100
# With this many bins in use, a factor that all their starts share is no accident.
_ENOUGH_BINS = 20
_MOST_BINS = 50_000_000

_CHROMOSOME = re.compile(r"(?<![a-z0-9])chr(?:\d+[a-z]?|[ivx]+|[ywz]|mt?)(?![a-z0-9])", re.I)
_LENGTH = re.compile(r"(?<![a-z0-9])(?:\d+(?:\.\d+)?[km]b?|\d+(?:bp)?)(?![a-z0-9])", re.I)


def is_dump(first_rows: NDArray[np.float64], bins: BinTable | None) -> bool:
    """Whether a text's first rows give positions in bp, not bin numbers."""
    places = first_rows[:, :2]
    if not (np.isfinite(places).all() and (places % 1 == 0).all()):
        return False
    factor = int(np.gcd.reduce(places.astype(np.int64), axis=None))
    if bins is None:
        return factor >= _SMALLEST_BIN_BP
    return min(factor, bins.bin_bp) >= _SMALLEST_BIN_BP and factor % bins.bin_bp == 0


def dump_bins(
    path: Path, listed: BinTable | None, chrom: str | None, resolution_bp: int | None
) -> BinTable:
    """The bins of a dump's chromosome, named by their starts.

    They are those that a BED has `listed`, or else run from 0 to the last that the dump uses.
    """
    chrom = _choose_chromosome(path, listed, chrom)
    used = np.zeros(0)
    for rows in read_rows(path):
        used = np.union1d(used, pd.unique(rows[:, :2].ravel()))
    if not (np.isfinite(used).all() and used[0] >= 0 and (used % 1 == 0).all()):
        raise InputError(f"{path} has starts that are not whole numbers of bp, from 0; check it.")
    bin_bp = _choose_bin_size(path, used, listed.bin_bp if listed else resolution_bp)
    if listed:
        starts, ends = listed.starts[listed.chroms[chrom]], listed.ends[listed.chroms[chrom]]
    elif used[-1] / bin_bp < _MOST_BINS:
        starts = np.arange(0, int(used[-1]) + 1, bin_bp)
        ends = starts + bin_bp
    else:
        raise InputError(f"{path} has a start of {used[-1]:.15g} bp, beyond any genome; check it.")
    bed = pd.DataFrame({"chrom": chrom, "start": starts, "end": ends, "name": ""})
    bins = BinTable(listed.path if listed else path, bed)
    bins.rename(bins.starts)
    return bins


def _choose_chromosome(path: Path, listed: BinTable | None, asked: str | None) -> str:
    """Choose a dump's chromosome: by its file's name, or the option, or as the BED's only one."""
    named = list(dict.fromkeys(_CHROMOSOME.findall(path.name)))
    if len(named) > 1:
        raise InputError(
            f"the name of {path} has {' and '.join(named)}, but a dump must be of one chromosome "
            "with itself; if it is, leave only that one in the name."
        )
    if named and asked and chromosome_finder(named)(asked) is None:
        raise InputError(
            f"{path} is named for {named[0]}, but {asked} was asked for; give that chromosome's "
            "dump, or rename the file."
        )
    only = list(listed.chroms) if listed and len(listed.chroms) == 1 else []
    chrom = next(filter(None, [*named, asked, *only]), None)
    if chrom is None:
        raise InputError(
            f"{path} is a Juicer dump, which does not say what chromosome it is of; put that in "
            "its name, as in wt.chr1.txt, or give it as the only one of --chroms (chrom= for "
            "open_contacts)."
        )
    if listed is None:
        return chrom
    if (spelled := chromosome_finder(listed.chroms)(chrom)) is None:
        raise InputError(
            f"{path} is of {chrom}, but {listed.path} has {some_names(listed.chroms)}; give that "
            "chromosome's bins, or none."
        )
    return spelled


def _choose_bin_size(path: Path, starts: NDArray[np.float64], given_bp: int | None) -> int:
    """Choose a dump's bin size in bp: the largest that fits its distinct starts.

    If those are few, it is the option's or the one in the file's name.
    """
    factor = int(np.gcd.reduce(starts.astype(np.int64)))
    is_certain = len(starts) >= _ENOUGH_BINS
    if given_bp:
        if factor % given_bp or (is_certain and factor != given_bp):
            raise InputError(
                f"the starts in {path} are {factor:,} bp apart, but its bins are given as "
                f"{given_bp:,} bp; correct the resolution or the BED, or leave it out."
            )
        return given_bp
    if is_certain and factor >= _SMALLEST_BIN_BP:
        return factor
    lengths = [word for word in _LENGTH.findall(path.name) if re.search("[1-9]", word)]
    named = {base_pairs(word, f"a length in the name of {path}") for word in lengths}
    fitting = [size for size in named if size >= _SMALLEST_BIN_BP and factor % size == 0]
    if len(fitting) != 1:
        raise InputError(
            f"neither the starts in {path} nor its name show its bin size; give it, as in "
            f"{path}@{factor}."
        )
    return fitting[0]
