"""What a published tool finds, in the forms that `compare` writes for a genome browser."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray


class Called(NamedTuple):
    """A tool's calls, each with two bins, a name and perhaps a number such as its q-value.

    In a BED they are the call's first and last bin, and in a BEDPE its row and column.
    """

    first_bins: NDArray[Any]
    second_bins: NDArray[Any]
    names: Sequence[str]
    values: NDArray[Any] | None = None


@dataclass(frozen=True)
class Export:
    """The files of one scorer's tracks and calls."""

    endings: tuple[str, ...]
    """What follows the scorer's name in each file's name, such as "_reference.bedGraph"."""
    make: Callable[..., Sequence[Any]]
    """Gives a value per bin for each bedGraph, and a `Called` for each BED or BEDPE.

    For a scorer of a chromosome it takes the result of `on`. For a scorer of a pair it takes
    what that asks for, and its parameters, by name.
    """


BOTH_TRACKS = ("_reference.bedGraph", "_perturbed.bedGraph", "_difference.bedGraph")
"""The endings for two samples' tracks, and for the perturbed one less the reference's."""
