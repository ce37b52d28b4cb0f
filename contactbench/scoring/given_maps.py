"""A user's own arrays must be ln(observed/expected); what a scorer derives from them need not."""

from contextvars import ContextVar

import numpy as np

from contactbench.maps import PLAIN_RATIOS, Map, refuse_counts, wrong_scale

is_scoring: ContextVar[bool] = ContextVar("is_scoring", default=False)
"""True while a scorer runs, since it may hand exp(map) or a crop to other scorers and tracks."""

_FLOAT32_ROUNDING = 1e-4


def refuse_contacts(contacts: Map) -> None:
    """For a track's one map, in which plain ratios cannot be told from a logged map plus 1."""
    if not is_scoring.get() and wrong_scale(contacts) not in ("", PLAIN_RATIOS):
        refuse_counts(contacts, "the map")


def require_logged_pair(reference: Map, perturbed: Map) -> None:
    """A map that is the other plus a constant is on the other's scale, whatever its values."""
    if is_scoring.get():
        return
    doubts = [bool(wrong_scale(contacts)) for contacts in (reference, perturbed)]
    if not any(doubts):
        return
    difference = perturbed - reference
    spread = np.fmax.reduce(difference, axis=None) - np.fmin.reduce(difference, axis=None)
    if all(doubts) or not spread < _FLOAT32_ROUNDING:
        refuse_counts(reference, "the reference map")
        refuse_counts(perturbed, "the perturbed map")
