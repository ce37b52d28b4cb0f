"""What every Hi-C file offers, whatever its format: bins, weights, and pixels near the diagonal."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.regions import Region, chromosome_finder

Vector = NDArray[np.float64]
Positions = NDArray[np.int64]

# The normalisations that are not vectors of weights in the file.
UNBALANCED = "NONE"  # the user asked for the values as they are
AS_GIVEN = "values as given"  # text, whose values are taken to be balanced
COMPUTED = "computed"  # counts with no weights, which are balanced as the file is read


class BinRange(NamedTuple):
    """Bins `first` to `stop` - 1 of a chromosome, which is spelled as its file spells it."""

    chrom: str
    first: int
    stop: int

    @property
    def n_bins(self) -> int:
        """How many bins the range holds."""
        return self.stop - self.first


class Pixels(NamedTuple):
    """Stored pixels of one chromosome's upper triangle, sorted by row."""

    rows: NDArray[np.int32]
    columns: NDArray[np.int32]
    values: Vector

    def where(self, chosen: NDArray[np.bool_] | NDArray[np.intp] | slice) -> "Pixels":
        """The pixels that a mask, indices or a slice picks."""
        return Pixels(self.rows[chosen], self.columns[chosen], self.values[chosen])

    def between(self, first_row: int, stop_row: int) -> "Pixels":
        """The pixels of rows `first_row` to `stop_row` - 1."""
        return self.where(slice(*self.rows.searchsorted(np.array([first_row, stop_row], np.int32))))


def join_pixels(parts: Sequence[tuple[NDArray[np.number], ...]]) -> Pixels:
    """Join (rows, columns, values) arrays of any numeric types, in order."""

    def joined(field: int, dtype: type) -> NDArray:
        return np.concatenate([[], *(part[field] for part in parts)], dtype=dtype, casting="unsafe")

    return Pixels(joined(0, np.int32), joined(1, np.int32), joined(2, np.float64))


def require_contact_values(pixels: Pixels, path: Path) -> Pixels:
    """The pixels of the file at `path`, or an error if any is negative."""
    if pixels.values.min(initial=0) < 0:
        raise InputError(
            f"{path} holds negative values (down to {pixels.values.min():g}), so it is a "
            "logarithm or a difference; give contact counts or balanced contacts."
        )
    return pixels


class Unplaced(Exception):
    """A region has no contacts to give. The message is `cause: detail`."""


class ContactFile(ABC):
    """One resolution of a Hi-C file, under one normalisation.

    `bin_bp` is 0 if bins vary in size. `normalization` is None if the file has no weights and
    the user has not asked for raw counts; such a file opens, but gives no balanced values.
    """

    is_text = False
    knows_lengths = True
    """If not, a chromosome is only known to be as long as its last bin with reads."""

    def __init__(
        self, path: Path, lengths: dict[str, int], bin_bp: int, normalization: str | None
    ) -> None:
        self.path, self.lengths, self.bin_bp = path, lengths, bin_bp
        self.normalization = normalization
        self.edges = cache(self._edges)
        self.weights = cache(self._usable_weights)
        self._why_no_weights = cache(self._explain_no_weights)
        self._spelled = chromosome_finder(lengths)

    @abstractmethod
    def pixels(self, rows: BinRange, n_diagonals: int) -> Pixels:
        """The stored values in these rows, on the first `n_diagonals` diagonals."""

    @abstractmethod
    def _weights(self, chrom: str) -> Vector:
        """Each bin's weight as a factor; anything but a positive number marks it as missing."""

    @property
    def is_turned_over(self) -> bool:
        """Whether the weights apply the other way than their name says."""
        return False

    def will_read(self, n_diagonals: int) -> None:  # noqa: B027
        """Announce the widest band that will be read, for formats that cannot be read in part."""

    def stored_expected(self, chrom: str) -> Vector | None:
        """The file's own mean balanced contact at each distance, if it keeps one."""
        return None

    def _edges(self, chrom: str) -> tuple[Positions, Positions]:
        """The start and end of each bin."""
        starts = np.arange(0, self.lengths[chrom], self.bin_bp)
        return starts, np.minimum(starts + self.bin_bp, self.lengths[chrom])

    def _usable_weights(self, chrom: str) -> Vector:
        """Each bin's weight w, NaN if it was filtered or has no reads.

        A pixel's balanced value is count * w_i * w_j.
        """
        self.require_weights()
        weights = self._weights(chrom)
        return np.where(np.isfinite(weights) & (weights > 0), weights, np.nan)

    def given_weights(self, chrom: str) -> Vector:
        """The bins' weights as other tools see them: a bin without reads keeps any that it has."""
        return self.weights(chrom)

    def require_weights(self) -> None:
        """Stop if the file has no weights, and was neither balanced nor asked for as it is."""
        if self.normalization is None:
            raise InputError(
                f"{self.path} has no balancing weights at {self.bin_bp} bp, and raw counts would "
                "compare coverage, not structure; balance it (`cooler balance`, `hictk balance`), "
                f"or write {self.path}@{self.bin_bp}@{UNBALANCED} to use its values as they are."
            )

    def describe(self) -> str:
        """The file's name, bin size and weights, for the user."""
        bins = f"{self.bin_bp:,} bp bins" if self.bin_bp else "bins of varying size"
        return f"{self.path.name} ({bins}, {self._describe_weights()})"

    def _describe_weights(self) -> str:
        words = {UNBALANCED: "not balanced", None: "not balanced", AS_GIVEN: AS_GIVEN}
        return words.get(self.normalization, f"balanced by {self.normalization!r}")

    def chromosome(self, name: str) -> str | None:
        """This file's spelling of a chromosome, where `1` is `chr1`."""
        return self._spelled(name)

    def locate(self, region: Region) -> BinRange:
        """Every bin that a region overlaps; raises `Unplaced` if there is nothing to read."""
        chrom = self.chromosome(region.chrom)
        if chrom is None:
            raise Unplaced(
                f"unknown chromosome: {self.path.name} has no {region.chrom} (it has "
                f"{some_names(self.lengths)})"
            )
        starts, ends = self.edges(chrom)
        first, stop = ends.searchsorted(region.start, "right"), starts.searchsorted(region.end)
        if first == len(starts):
            raise Unplaced(self.past_the_end(chrom))
        return BinRange(chrom, int(first), int(stop))

    def past_the_end(self, chrom: str) -> str:
        """The reason that a region beyond a chromosome's end has no contacts."""
        return f"past the end: {chrom} is {self.lengths[chrom]:,} bp long in {self.path.name}"

    def require_contacts(self, window: BinRange) -> None:
        """Raise `Unplaced` if no bin of the window's chromosome has a weight."""
        weights = self.weights(window.chrom)
        if np.isnan(weights[window.first : window.stop]).all() and np.isnan(weights).all():
            raise Unplaced(self._why_no_weights(window.chrom))

    def _explain_no_weights(self, chrom: str) -> str:
        return f"empty chromosome: {self.path.name} has no balanced contacts on {chrom}"


def some_names(names: Collection[str]) -> str:
    """The first few, to show how a file spells its chromosomes."""
    shown = ", ".join(islice(names, 5))
    return f"{shown} and {len(names) - 5:,} more" if len(names) > 5 else shown


def require_same_assembly(one: ContactFile, other: ContactFile, chroms: Iterable[str]) -> None:
    """Stop if a chromosome that is compared with itself has two lengths."""
    # Text gives no lengths, only the end of the last bin, which some tools round up.
    slack_bp = max(file.bin_bp if file.is_text else 0 for file in (one, other))
    differing = []
    for name in dict.fromkeys(chroms):
        if (ours := one.chromosome(name)) and (theirs := other.chromosome(name)):
            lengths = one.lengths[ours], other.lengths[theirs]
            shorter = one if lengths[0] < lengths[1] else other
            if abs(lengths[0] - lengths[1]) > slack_bp and shorter.knows_lengths:
                differing.append(f"{name} is {lengths[0]:,} and {lengths[1]:,} bp long")
    if differing:
        more = f", and {len(differing) - 3} more differ" if len(differing) > 3 else ""
        raise InputError(
            f"{one.path} and {other.path} are of different assemblies "
            f"({'; '.join(differing[:3])}{more}), so the same coordinates are not the same DNA; "
            "map both to one assembly, or give `contactbench chess sim` syntenic pairs."
        )


def choose_resolution(path: Path, asked_bp: int | None, available_bp: Iterable[int]) -> int:
    """The bin size that was asked for, or the file's only one, or an error that lists them."""
    available = sorted(available_bp)
    if asked_bp is None and len(available) == 1:
        return available[0]
    if asked_bp is None or asked_bp not in available:
        problem = "several resolutions" if asked_bp is None else f"no resolution of {asked_bp} bp"
        raise InputError(
            f"{path} has {problem}; choose from {', '.join(map(str, available))}, as in "
            f"{path}@{min(available, default=25000)}."
        )
    return asked_bp


def is_juicer_method(name: str) -> bool:
    """Juicer's vectors divide, also once they have been copied into a cooler."""
    bare = name.upper().removeprefix("GW_").removeprefix("INTER_")
    return bare in ("KR", "VC", "VC_SQRT", "SCALE")


def choose_normalization(
    path: Path, asked: str | None, available: Sequence[str], preferred: Sequence[str]
) -> str | None:
    """The weights asked for, in any case; or else the first `preferred` that the file has."""
    if asked is None:
        return next((name for name in preferred if name in available), None)
    choices = [*available, UNBALANCED]
    for name in sorted(choices, key=lambda name: name != asked):
        if name.upper() == asked.upper():
            return name
    raise InputError(f"{path} has no normalisation {asked!r}; choose from {', '.join(choices)}.")
