"""A column of the score table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass
class Column:
    """One score's values for every row, with what it is and why any are missing."""

    values: NDArray[np.float64]
    problems: dict[int, tuple[str, str]] = field(default_factory=dict)
    """(status, reason) for each row that has maps but no value."""
    about: dict[str, Any] = field(default_factory=dict)
    """Its entry in scores.json."""


def about(role: str, direction: str, family: str, description: str, **more: Any) -> dict[str, Any]:
    """A column's entry in scores.json."""
    named = {"role": role, "direction": direction, "family": family, "description": description}
    return named | {"parameters": {}, "cpu_ms_per_pair": None} | more
