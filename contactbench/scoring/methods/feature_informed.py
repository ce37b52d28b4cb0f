"""The feature-informed scores: how many of the called boundaries or loops two maps share."""

from itertools import product

import numpy as np

from contactbench.maps import Map
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.kernels.features import Changes, compare_boundaries, compare_loops
from contactbench.scoring.kernels.tracks import insulation_track
from contactbench.scoring.traits import Traits

FAMILY, ORDER = "feature-informed", 30


@scorer(
    similarity=True,
    family=FAMILY,
    label="loops",
    calls=compare_loops,
    sweep=[{"window_bins": w, "peak_bins": p} for w, p in product((5, 7, 10), (1, 2, 3))],
)
@Traits(shows="loops", figure_order=2)
def loops(
    reference: Map,
    perturbed: Map,
    peak_bins: int = 2,
    window_bins: int = 5,
    donut_threshold: float = 1.1,
    lower_left_threshold: float = 1.1,
    stripe_threshold: float = 1.1,
    radius_bins: int = 5,
) -> float:
    """1 - the share of loops that the two maps have in common."""
    changes = compare_loops(
        reference,
        perturbed,
        radius_bins,
        peak_bins=peak_bins,
        window_bins=window_bins,
        donut_threshold=donut_threshold,
        lower_left_threshold=lower_left_threshold,
        stripe_threshold=stripe_threshold,
    )
    w = int(window_bins)
    inside = reference[w:-w, w:-w]
    testable = (inside[i, i + 2 * w + 1 :] for i in range(len(inside)))
    return _overlap(changes, any(not np.isnan(row).all() for row in testable))


@scorer(
    similarity=True,
    family=FAMILY,
    label="boundaries",
    calls=compare_boundaries,
    sweep=[{"window_bins": w, "threshold": t} for w, t in product((3, 5, 10), (0.1, 0.2, 0.4))],
)
@Traits(shows="boundaries", file_stem="boundaries", figure_order=1)
def tads(
    reference: Map,
    perturbed: Map,
    window_bins: int = 5,
    threshold: float = 0.2,
    radius_bins: int = 5,
) -> float:
    """1 - the share of domain boundaries that the two maps have in common."""
    changes = compare_boundaries(
        reference, perturbed, radius_bins, window_bins=window_bins, threshold=threshold
    )
    n_values = np.count_nonzero(~np.isnan(insulation_track(reference, window_bins)))
    return _overlap(changes, bool(n_values >= 3))  # a peak needs a neighbour on each side


def _overlap(changes: Changes, tested: bool) -> float:
    """The share of features in common. `tested` says whether any position could have had one."""
    most = max(len(changes.reference), len(changes.perturbed))
    if not most and not tested:
        raise Undefined("no position to test: the map is too small, or too much of it is missing")
    return len(changes.shared) / most if most else 1.0
