"""Which rule of the aligned and remapped frames made some maps, so that no run mixes two.

Rule 1 is that of maps which record none. It left inversions in the edited order, kept pixels at
any distance, and put every seam after the edit's first bin.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.maps import Geometry
from contactbench.models.frames import RULE, align, turned_bins
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome

_EDIT_AND_MAP = ["position", "deleted_length", "inserted", "map_start", "bin_bp", "n_bins"]
_WHAT_CHANGED = (
    "turn inversions back, mask a long deletion's own bins, and leave out pixels that a long "
    "insertion puts too far apart"
)


def rule_of(provenance: Mapping[str, Any]) -> Any:
    """The rule that a store's maps were made under."""
    return provenance.get("frame_rule", 1)


def require_same_maps(
    path: Path,
    provenance: Mapping[str, Any],
    windows: Iterable[Window],
    genome: Genome,
    geometry: Geometry,
) -> None:
    """Check that a store can be resumed under today's rule for frames.

    Raises InputError if the rule that made the store at `path` gives any of these windows another
    map.
    """
    rule, averaged = rule_of(provenance), _is_averaged(provenance)
    if rule == RULE:
        return
    if rule != 1:
        raise InputError(f"{path} follows a later rule for its frames; upgrade contactbench.")
    if any(_differs_under_rule_1(window, genome, geometry, averaged) for window in windows):
        raise InputError(
            f"the maps in {path} predate the corrected frames, which {_WHAT_CHANGED}. That changes "
            "some of these maps, and a run never mixes the two rules; predict into a new folder."
        )


def _is_averaged(provenance: Mapping[str, Any]) -> bool:
    return bool(provenance.get("shifts_bp") or provenance.get("reverse_complement"))


def _differs_under_rule_1(
    window: Window, genome: Genome, geometry: Geometry, averaged: bool
) -> bool:
    """Whether rule 1 gave this window another map than today's rule does."""
    if window.edit is None or window.frame == "shifted":
        return False
    kept, added, _ = align(window, genome, geometry)
    if not added:
        return bool(turned_bins(window, genome, geometry))
    old_kept = (window.edit.position - window.start) // geometry.bin_bp + 1
    return averaged or kept != old_kept or (added > 0 and window.frame == "aligned")


def outdated_notice(provenance: Mapping[str, Any], table: pd.DataFrame) -> str:
    """What to tell the reader of maps that predate the corrected frames; empty if none can differ.

    Both arguments are a store's. With a table that lacks the edits, any pair may differ.
    """
    is_predicted = "genome_sha256" in provenance and "window_bp" in provenance
    if not is_predicted or rule_of(provenance) != 1 or "frame" not in table:
        return ""
    pairs = table[table["frame"].isin(["aligned", "remapped"])]
    if "reason" in pairs:
        pairs = pairs[pairs["reason"].fillna("") == ""]
    which = "Long insertions, deletions and inversions"
    if set(_EDIT_AND_MAP) <= set(pairs):
        pairs = pairs[_may_differ(pairs, _is_averaged(provenance))]
        ids = pairs["id"].unique()
        examples = ", ".join(map(str, ids[:3]))
        if len(ids) > 3:
            examples += ", ..."
        which = f"{len(ids):,} of the edits ({examples})"
    if pairs.empty:
        return ""
    return (
        f"These maps predate the corrected {pairs['frame'].iloc[0]} frame, whose rules "
        f"{_WHAT_CHANGED}, and take no edit that is off its map. {which} may have wrong scores; "
        "predict them again, into a new folder."
    )


def _may_differ(pairs: pd.DataFrame, averaged: bool) -> pd.Series:
    """For each pair, whether rule 1 may have given it another map.

    Without the genome, any long substitution but a shuffle may be an inversion.
    """
    bin_bp, deleted_bp = pairs["bin_bp"], pairs["deleted_length"]
    growth_bp = pairs["inserted"].fillna("").str.len() - deleted_bp
    offset_bp = pairs["position"] - pairs["map_start"]
    same_mask = (growth_bp < 0) & (2 * (offset_bp % bin_bp) >= bin_bp) & (not averaged)
    long_indel = (2 * growth_bp.abs() >= bin_bp) & ~same_mask
    long_substitution = (growth_bp == 0) & (deleted_bp > bin_bp) & (pairs.get("kind") != "shuffle")
    off_map = (offset_bp < 0) | (offset_bp + deleted_bp > pairs["n_bins"] * bin_bp)
    return long_indel | long_substitution | off_map
