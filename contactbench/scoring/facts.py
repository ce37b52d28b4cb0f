"""What a scorer may ask for by name, beyond a pair's two maps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from contactbench.errors import InputError
from contactbench.maps import Map
from contactbench.scoring.sharing import frozen, shared

WHY_MISSING = {
    "bin_bp": "the map's bin size is not known",
    "chrom": "the map's chromosome is not known",
    "map_start": "the map's start is not known",
    "edit_bins": "the pair has no edit on its map",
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


def locate_pairs(table: pd.DataFrame) -> NDArray[np.void]:
    """A record of where the map and the edit lie, for each row of a table of pairs.

    Records are cheap to slice and to send to a worker, where `facts_at` reads them.
    """
    numeric = ["bin_bp", "map_start", "n_bins", "position", "deleted_length"]
    places = table.reindex(columns=numeric).apply(pd.to_numeric, errors="coerce")
    text = table.reindex(columns=["chrom", "kind", "frame", "inserted"]).astype(object).fillna("")
    inserted_bp = text["inserted"].astype(str).str.len()

    # A duplication is written as a copy put in after the original, which is part of the edit.
    is_copy = (text["kind"] == "duplication") & (places["deleted_length"] == 0)
    start = places["position"] - inserted_bp.where(is_copy, 0)
    # Only a shifted map has bins for the new DNA; the others keep the reference's coordinates.
    new_bp = inserted_bp.where(text["frame"] == "shifted", 0)
    end = np.maximum(places["position"] + np.maximum(places["deleted_length"], new_bp), start + 1)

    bin_bp = places["bin_bp"].where(places["bin_bp"] > 0)
    first_bin = ((start - places["map_start"]) // bin_bp).clip(lower=0)
    stop_bin = np.minimum((end - 1 - places["map_start"]) // bin_bp + 1, places["n_bins"])
    columns = {"bin_bp": bin_bp, "map_start": places["map_start"]}
    columns |= {"first_bin": first_bin, "stop_bin": stop_bin}
    located = pd.DataFrame(columns).fillna(0).astype(np.int64).assign(chrom=text["chrom"])
    return np.asarray(located.to_records(index=False))


def facts_at(place: np.void, **contacts: Any) -> PairFacts:
    """The facts in one record of `locate_pairs`, with any of the other fields of `PairFacts`."""
    bin_bp, map_start, first_bin, stop_bin, chrom = place.item()
    has_start = chrom or map_start  # a map without coordinates is stored as starting at 0
    return PairFacts(
        bin_bp=bin_bp or None,
        chrom=str(chrom) or None,
        map_start=map_start if has_start else None,
        edit_bins=(first_bin, stop_bin) if first_bin < stop_bin else None,
        **contacts,
    )
