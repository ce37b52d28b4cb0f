"""What a scorer may ask for by name, beyond a pair's two maps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from contactbench.errors import InputError
from contactbench.maps import Map
from contactbench.scoring.sharing import frozen, shared

WHY_MISSING = {
    "bin_bp": "the map's bin size is not known",
    "chrom": "the map's chromosome is not known",
    "map_start": "the map's start is not known",
    "edit_bins": "the pair has no edit on its map",
    "in_register": "the pair's frame is not known",
    "counts": "the pair has no raw counts",
    "balanced": "the pair has no balanced contacts",
}
"""Every name that a scorer of a pair may ask for, with the reason given where there is none."""

CONTACTS = ("counts", "balanced")

_MODEL_DIAGONAL_COUNT = 1000


@dataclass(frozen=True)
class PairFacts:
    """What is known of one pair of n x n maps. Whatever does not exist is None."""

    bin_bp: int | None = None
    chrom: str | None = None
    map_start: int | None = None
    edit_bins: tuple[int, int] | None = None
    """The edit's first bin of the map, and its last plus one."""
    in_register: bool = True
    """False in the shifted and remapped frames, where an edit may move DNA against the bins."""
    counts: Callable[[], tuple[Map, Map] | None] | None = None
    """Reads both samples' n x n raw counts, or finds none. Only a scorer's asking calls it."""
    balanced: Callable[[], tuple[Map, Map] | None] | None = None
    """The same for balanced contacts, which are NaN at bins without a weight."""
    predicted: bool = False
    """Whether a model made the maps, so that model counts serve as `counts` and `balanced`."""

    def find(self, name: str, maps: tuple[Map, Map]) -> Any:
        """The value of one name for the pair with these maps, or None."""
        known = getattr(self, name)
        if name not in CONTACTS:
            return known
        if known is not None:
            both = known()
            return None if both is None else tuple(map(frozen, both))
        if self.predicted:
            return tuple(getattr(model_counts(contacts), name) for contacts in maps)
        return None


NO_FACTS = PairFacts()


class ModelCounts(NamedTuple):
    """n x n contacts. A missing bin is 0 in `counts` and NaN in `balanced`."""

    counts: Map
    balanced: Map


@shared
def model_counts(contacts: Map) -> ModelCounts:
    """Stand-ins for the reads of a predicted map M: 1000 exp(M[i, j]) / (1 + abs(i - j)).

    A bin whose row is all NaN is missing. Any other NaN counts as M = 0.
    """
    bins, absent = np.arange(len(contacts)), np.isnan(contacts)
    ratios = np.exp(np.where(absent, 0, contacts))
    counts = _MODEL_DIAGONAL_COUNT * ratios / (1 + np.abs(bins[:, None] - bins))
    missing_bins = absent.all(axis=1)
    missing = np.logical_or.outer(missing_bins, missing_bins)
    return ModelCounts(np.where(missing, 0, counts), np.where(missing, np.nan, counts))


def given_facts(given: Mapping[str, Any], n_bins: int, predicted: bool) -> PairFacts:
    """A user's own values for a pair of `n_bins` bins, checked.

    Maps that come with `counts` or `balanced` are measured, and get no model counts.
    """
    facts = {name: value for name, value in given.items() if value is not None}
    for name, least in (("bin_bp", 1), ("map_start", 0)):
        if name in facts:
            if not _is_whole(facts[name]) or facts[name] < least:
                raise InputError(f"{name} is {facts[name]!r}; give whole bp, {least} or more.")
            facts[name] = int(facts[name])
    if "edit_bins" in facts:
        facts["edit_bins"] = _checked_edit_bins(facts["edit_bins"], n_bins)
    for name in CONTACTS:
        if name in facts:
            facts[name], predicted = _given_contacts(name, facts[name], n_bins), False
    return PairFacts(**facts, predicted=predicted)


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | float | np.integer | np.floating) and value % 1 == 0


def _checked_edit_bins(bins: Any, n_bins: int) -> tuple[int, int]:
    if np.shape(bins) == (2,) and all(map(_is_whole, bins)) and 0 <= bins[0] < bins[1] <= n_bins:
        return int(bins[0]), int(bins[1])
    raise InputError(
        f"edit_bins is {bins!r}; give the edit's first bin and its last plus one, from 0 to "
        f"{n_bins}, as in (0, 1)."
    )


def _given_contacts(name: str, both: ArrayLike, n_bins: int) -> Callable[[], tuple[Map, Map]]:
    rule = f"{name} must be two arrays of {n_bins} x {n_bins}, the reference's and the perturbed"
    try:
        reference, perturbed = map(frozen, both)  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise InputError(f"{rule} map's: {error}.") from None
    if {reference.shape, perturbed.shape} != {(n_bins, n_bins)}:
        raise InputError(f"{rule} map's, not {reference.shape} and {perturbed.shape}.")
    return lambda: (reference, perturbed)
