"""Parameters that are lengths. A built-in scorer's `NAME_bins` can also be given as `NAME_bp`."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

from contactbench.errors import InputError
from contactbench.regions import base_pairs

RESIZE = "resize_bins"
"""The one parameter in bins that is no length: the side that a map is resized to."""


def lengths_among(parameters: Iterable[str]) -> dict[str, str]:
    """For each of these parameters that is a length: its name in bp, and its name in bins."""
    in_bins = [name for name in parameters if name.endswith("_bins") and name != RESIZE]
    return {f"{name.removesuffix('_bins')}_bp": name for name in in_bins}


def checked_bp(name: str, length: Any) -> int:
    """A length such as 250000 or "250kb" in whole bp. It may be 0."""
    if isinstance(length, numbers.Real) and length % 1 == 0:
        length = int(float(length))
    return 0 if length == 0 else base_pairs(length, name)


def nearest_bins(length_bp: int, bin_bp: float) -> int:
    """The whole number of bins that is nearest to a length. Halves go up."""
    return int(length_bp / bin_bp + 0.5)


def written_bp(length_bp: int) -> str:
    """A length as a user would type it: 2Mb, 250kb or 20480."""
    for unit, size_bp in (("Mb", 10**6), ("kb", 10**3)):
        if length_bp and length_bp % size_bp == 0:
            return f"{length_bp // size_bp}{unit}"
    return str(length_bp)


def require_bins(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """A parameter that counts bins, or an error that says why it cannot."""
    if not isinstance(value, numbers.Real) or not least <= value <= most or value % 1 != 0:  # type: ignore[operator]
        limits = f"{least} or more" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} is {value!r}, but must be a whole number, {limits}.")
    return int(float(value))
