"""Two scorers that contactbench does not have. Try them, then add them to a run:

contactbench check examples/stripe_change.py
contactbench score results --scorer examples/stripe_change.py
"""

import numpy as np

from contactbench import Undefined, insulation_track, scorer


def stripe_track(contacts, reach_bins=100):
    """Each bin's mean contact with the bins after it, less that with the bins before it.

    An anchor that reels in DNA from one side shows as a stripe, and so as a peak or a dip.
    """
    bins = np.arange(len(contacts))
    offset = bins - bins[:, None]
    near = (np.abs(offset) <= reach_bins) & ~np.isnan(contacts)
    with np.errstate(invalid="ignore"):  # the first and last bins have only one side
        after, before = (
            np.sum(contacts, axis=1, where=side) / side.sum(axis=1)
            for side in (near & (offset > 0), near & (offset < 0))
        )
    return after - before


@scorer(on=stripe_track)
def stripe_change(reference, perturbed, top_bins=5):
    """The mean change in stripe strength at the bins where it changes most."""
    change = np.abs(perturbed - reference)
    change = change[~np.isnan(change)]
    if len(change) < top_bins:
        raise Undefined(f"fewer than {top_bins} bins have contacts on both sides")
    return np.sort(change)[-top_bins:].mean()


@scorer(on=insulation_track, similarity=True)
def insulation_concordance(reference, perturbed):
    """1 - Lin's concordance of the insulation tracks, which sees scale as well as shape."""
    present = ~np.isnan(reference)  # both maps have the same pixels missing
    x, y = reference[present], perturbed[present]
    if len(x) < 2 or np.ptp([x, y]) == 0:
        raise Undefined("the insulation tracks are too short, or constant")
    return 1 - np.mean((x - y) ** 2) / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
