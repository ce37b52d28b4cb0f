"""From a user's own arrays to the maps that scorers receive.

Those must be ln(observed/expected); what a scorer derives from them and passes on need not.
"""

from typing import Any

import numpy as np

from contactbench.errors import InputError
from contactbench.map_scale import require_log_ratios, wrong_scale
from contactbench.maps import Map, as_map, mask_jointly
from contactbench.scoring.sharing import freeze, is_frozen, is_scoring

_FLOAT32_ROUNDING = 1e-4


class Scoring:
    """Within a `with Scoring():` block, arrays come from a scorer and not from a user."""

    def __enter__(self) -> None:
        self._earlier = is_scoring.set(True)

    def __exit__(self, *_: object) -> None:
        is_scoring.reset(self._earlier)


def frozen_pair(reference: Any, perturbed: Any) -> tuple[Map, Map]:
    """Two arrays as scorers receive them: checked, float64, jointly masked and read-only."""
    if is_frozen(reference) and is_frozen(perturbed):
        return reference, perturbed
    reference = _checked(reference, "the reference map")
    perturbed = _checked(perturbed, "the perturbed map")
    if reference.shape != perturbed.shape:
        raise InputError(
            f"the reference map has {len(reference)} bins and the perturbed map {len(perturbed)}; "
            "a pair must cover the same bins."
        )
    reference, perturbed = mask_jointly(reference, perturbed)
    return freeze(reference), freeze(perturbed)


def given_pair(reference: Any, perturbed: Any) -> tuple[Map, Map]:
    """Check and freeze a user's two arrays as `frozen_pair` does; refuse any not on a log scale."""
    pair = frozen_pair(reference, perturbed)
    if pair[0] is not reference:
        _require_logged_pair(*pair)
    return pair


def _checked(values: Any, name: str) -> Map:
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    return np.ascontiguousarray(as_map(values, name))


def _require_logged_pair(reference: Map, perturbed: Map) -> None:
    """A map that is the other plus a constant is on the other's scale, whatever its values."""
    if is_scoring.get():
        return
    doubts = [bool(wrong_scale(contacts)) for contacts in (reference, perturbed)]
    if not any(doubts):
        return
    difference = perturbed - reference
    spread = np.fmax.reduce(difference, axis=None) - np.fmin.reduce(difference, axis=None)
    if all(doubts) or not spread < _FLOAT32_ROUNDING:
        require_log_ratios(reference, "the reference map")
        require_log_ratios(perturbed, "the perturbed map")
