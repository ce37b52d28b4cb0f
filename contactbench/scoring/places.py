"""Where each pair's map and edit lie, from the columns of a table of pairs."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.scoring.facts import PairFacts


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
    located["in_register"] = ~text["frame"].isin(["shifted", "remapped"])
    return np.asarray(located.to_records(index=False))


def facts_at(place: np.void, **contacts: Any) -> PairFacts:
    """The facts in one record of `locate_pairs`, with any of the other fields of `PairFacts`."""
    bin_bp, map_start, first_bin, stop_bin, chrom, in_register = place.item()
    has_start = chrom or map_start  # a map without coordinates is stored as starting at 0
    return PairFacts(
        bin_bp=bin_bp or None,
        chrom=str(chrom) or None,
        map_start=map_start if has_start else None,
        edit_bins=(first_bin, stop_bin) if first_bin < stop_bin else None,
        in_register=bool(in_register),
        **contacts,
    )
