"""A pair of maps as a scorer meets it, and the maps and reads that pairs are made from."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from contactbench.errors import InputError
from contactbench.maps import Geometry, Map, Packed, unpack
from contactbench.models.hic.band import Band
from contactbench.models.hic.contacts import BinRange
from contactbench.models.hic.preparation import prepare
from contactbench.perturbations.edits import Window
from contactbench.scoring.facts import PairFacts
from contactbench.scoring.sharing import freeze
from contactbench.suite.libraries import Library
from contactbench.suite.reads import Counts, Values, flat, plain_decay, square
from contactbench.suite.table import Row

_REFERENCES_KEPT = 16


class Side(NamedTuple):
    """One map of a pair and, if it was made from reads, their flat counts and each bin's weight."""

    contacts: Map
    counts: Counts | None = None
    weights: Values | None = None


def from_reads(counts: Counts, weights: Values) -> Side:
    """Turn flat counts and each bin's weight into a map, as `compare` does a measured window."""
    raw = square(counts, len(weights))
    balanced = raw if (weights == 1).all() else raw * np.outer(weights, weights)
    # Stored and exported maps have single precision, and every route must give the same scores.
    contacts = prepare(balanced, raw).astype(np.float32).astype(np.float64)
    return Side(freeze(contacts), counts, weights)


@dataclass(frozen=True, eq=False)
class Pair:
    """All that a scorer may see. Its arrays are square, float64 and read-only.

    `edit_bins` is None where the change has no place to tell. `counts` and `balanced` are None for
    a model's own maps, which have no reads.
    """

    id: str
    bin_bp: int
    chrom: str
    map_start: int
    edit_bins: tuple[int, int] | None
    _sides: tuple[Side, Side] = field(repr=False)
    in_register: bool = True

    @property
    def reference(self) -> Map:
        """The first map, as ln(observed/expected) of shape (bins, bins)."""
        return self._sides[0].contacts

    @property
    def perturbed(self) -> Map:
        """The second map, which may hold a change, in the same shape and units."""
        return self._sides[1].contacts

    @property
    def weights(self) -> tuple[Values, Values] | None:
        """Both samples' balancing weights, NaN on missing bins."""
        one, other = (side.weights for side in self._sides)
        return None if one is None or other is None else (one, other)

    @property
    def facts(self) -> "SuiteFacts":
        """What a scorer may ask for. A model's own maps offer model counts in place of reads."""
        place = SuiteFacts(
            self.bin_bp, self.chrom, self.map_start, self.edit_bins, self.in_register, pair=self
        )
        if self._sides[0].counts is None:
            return replace(place, predicted=True)
        return replace(place, counts=lambda: self.counts, balanced=lambda: self.balanced)

    @cached_property
    def counts(self) -> tuple[Map, Map] | None:
        """Both samples' reads, 0 on missing bins."""
        one, other = (side.counts for side in self._sides)
        if one is None or other is None:
            return None
        n_bins = len(self.reference)
        return freeze(square(one, n_bins)), freeze(square(other, n_bins))

    @cached_property
    def balanced(self) -> tuple[Map, Map] | None:
        """Both samples' balanced contacts, NaN on missing bins."""
        if self.counts is None or self.weights is None:
            return None
        (first, second), (one, other) = self.counts, self.weights
        return freeze(first * np.outer(one, one)), freeze(second * np.outer(other, other))


@dataclass(frozen=True, kw_only=True)
class SuiteFacts(PairFacts):
    """A pair's facts, with the pair itself for the controls. No scorer can ask for that."""

    pair: Pair


class WindowPixels(NamedTuple):
    """A window's flat pixels, as reads or as rates to draw reads from, and each bin's weight."""

    pixels: Any
    weights: Values


class Materials:
    """What a process needs to make any pair. It keeps what it last used, so make one and reuse it.

    `predicted_map` gives the packed map of any window in `making.windows_to_predict`.
    """

    def __init__(
        self,
        predicted_map: Callable[[Window], Packed],
        geometry: Geometry,
        libraries: Sequence[Library] = (),
    ) -> None:
        self.geometry = geometry
        self.predicted_map = lru_cache(maxsize=4)(predicted_map)
        self.rates = lru_cache(maxsize=8)(self._rates)
        self._unpacked = lru_cache(maxsize=2)(self._unpack)
        self._libraries = {library.name: library for library in libraries}
        self._recent_reads = lru_cache(maxsize=16)(self._read)
        self._band = cache(Band)
        self._references: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """Return `make()`, or its earlier result if a recent pair asked with the same `key`."""
        if key not in self._references:
            if len(self._references) == _REFERENCES_KEPT:
                del self._references[next(iter(self._references))]
            self._references[key] = make()
        return self._references[key]

    def library(self, name: str) -> Library:
        """The library with this `Library.name`, or an InputError if it is no longer listed."""
        if name not in self._libraries:
            raise InputError(
                f"the suite was drawn with the library {name}, which is no longer among the "
                "samples; give the same table of samples, or evaluate afresh."
            )
        return self._libraries[name]

    def reads(self, name: str, row: Row) -> WindowPixels:
        """A library's reads in the row's window, less the bins that its details list as missing."""
        first = (row.map_start - self.library(name).origin_bp(row.chrom)) // row.bin_bp
        window = BinRange(row.chrom, first, first + row.n_bins)
        return self._recent_reads(self.library(name), window, tuple(row.details["missing"]))

    def _read(self, library: Library, window: BinRange, missing: Sequence[int]) -> WindowPixels:
        weights = library.weights(window.chrom)[window.first : window.stop].copy()
        weights[list(missing)] = np.nan
        counts = library.counts(self._band(library.file, window.n_bins), window, missing)
        return WindowPixels(counts, weights)

    def _unpack(self, window: Window) -> Map:
        geometry = self.geometry
        return unpack(self.predicted_map(window), geometry.n_bins, geometry.first_diagonal)

    def _rates(self, window: Window, first_bin: int, n_bins: int) -> WindowPixels:
        """The rates to draw reads from in a square part of a predicted map: exp(map) / distance.

        A pixel that the map lacks counts as 0 in it, and a bin that it lacks gets no reads.
        """
        bins = slice(first_bin, first_bin + n_bins)
        logs = self._unpacked(window)[bins, bins]
        weights = np.where(np.isnan(logs).all(axis=1), np.nan, 1.0)
        pixels = flat(logs)
        pixels[np.isnan(pixels)] = 0
        rates = np.exp(pixels - pixels.max()) * plain_decay(n_bins)
        if np.isnan(weights).any():
            rates[np.isnan(flat(np.outer(weights, weights)))] = 0
        return WindowPixels(rates, weights)
