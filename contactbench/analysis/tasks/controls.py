"""Scorers that know nothing of the edit. A task that one of them passes is broken."""

import hashlib
from collections.abc import Callable

import numpy as np

from contactbench.maps import Map

_STRIDE = 3  # every third row and column says enough, at a ninth of the cost


def random(reference: Map, perturbed: Map) -> float:
    """Uniform from 0 to 1. The pair's own bytes are the seed, so that it repeats."""
    pixels = b"".join(each[::_STRIDE, ::_STRIDE].tobytes() for each in (reference, perturbed))
    return int.from_bytes(hashlib.sha256(pixels).digest()[:6]) / 2**48


def constant(reference: Map, perturbed: Map) -> float:
    """Always 1."""
    return 1.0


def reference_only(reference: Map, perturbed: Map) -> float:
    """How much structure the reference has. Structured windows are the ones that edits change."""
    return float(np.nansum(reference[::_STRIDE, ::_STRIDE] ** 2))


# No plug-in's name can hold a colon.
CONTROLS: dict[str, Callable[[Map, Map], float]] = {
    "control: random": random,
    "control: constant": constant,
    "control: reference only": reference_only,
}
