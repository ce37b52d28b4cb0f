"""Entries that check the suite itself. No plug-in's name can hold a colon, so none can clash."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from contactbench.maps import Map
from contactbench.scoring.contract import Scorer
from contactbench.suite.pair import Pair

_STRIDE = 3  # every third row and column says enough, at a ninth of the cost
_LOCAL_REACH = 0.1


class Control(Scorer):
    """A control in the place of a scorer. Its function takes the whole `Pair`."""

    @property
    def asks(self) -> frozenset[str]:
        """The facts that it asks for by name: none, since it is handed the pair itself."""
        return frozenset()

    def evaluate(self, reference: Map, perturbed: Map, facts: Any = None) -> Any:
        """Call the control on the pair that `facts` holds; the two maps are not used."""
        return self.function(facts.pair)


def random(pair: Pair) -> float:
    """Uniform from 0 to 1, and the same whenever the pair is scored."""
    return zlib.crc32(pair.id.encode()) / 2**32


def constant(pair: Pair) -> float:
    """Always 1."""
    return 1.0


def reference_only(pair: Pair) -> float:
    """How much structure the reference has. Structured windows are the ones that edits change."""
    return float(np.nansum(pair.reference[::_STRIDE, ::_STRIDE] ** 2))


def total_reads(pair: Pair) -> float:
    """The reads in both maps; a model's own maps have none."""
    return float(sum(counts.sum() for counts in pair.counts or ()))


def local(pair: Pair, place: float) -> float:
    """The mean squared difference within a tenth of the map of `place`, a share of its side."""
    n_bins = len(pair.reference)
    bins = slice(int((place - _LOCAL_REACH) * n_bins), int((place + _LOCAL_REACH) * n_bins) + 1)
    difference = pair.perturbed[bins, bins] - pair.reference[bins, bins]
    return float(np.nansum(difference**2) / difference.size)


AT_CHANCE: dict[str, Callable[[Pair], float]] = {
    "control: random": random,
    "control: constant": constant,
    "control: reference only": reference_only,
    "control: total reads": total_reads,
}
"""A task that one of these can pass is broken."""

AT_CENTRE, OFF_CENTRE = "control: local, at the centre", "control: local, off centre"

CONTROLS: dict[str, Callable[[Pair], float]] = {
    **AT_CHANCE,
    AT_CENTRE: partial(local, place=0.5),
    OFF_CENTRE: partial(local, place=0.3),
}
