"""What the methods that call differences share: thresholds, adjusted p and counting by window."""

import numpy as np

from contactbench.maps import Track
from contactbench.scoring.kernels.contacts import Bins
from contactbench.significance import benjamini_hochberg

# Values that span less than this differ by rounding alone, and have no z-scores.
LEAST_SPAN = 1e-12

SELF_SCALED = (
    "it measures a difference against its own spread, so on one pair it cannot see the size of a "
    "change"
)

FALSE_DISCOVERY_RATE = 0.05
# A z-score nearer 0 than this has a two-sided p above that rate, so it cannot become a call.
LEAST_Z = 1.95


def adjusted_p(p: Track, groups: Bins, n_tests: Bins) -> Track:
    """Benjamini and Hochberg's q within each group, where group g made n_tests[g] tests.

    Tests with p at or above some level may be left out: every q below that level is still exact.
    """
    q, by_group = np.empty(len(p)), np.argsort(groups, kind="stable")
    present, starts = np.unique(groups[by_group], return_index=True)
    for group, tests in zip(present, np.split(by_group, starts)[1:], strict=True):
        q[tests] = benjamini_hochberg(p[tests], n_tests[group])
    return q


def count_pixels_inside(rows: Bins, columns: Bins, start_bin: float, stop_bin: float) -> int:
    """Count the pixels whose row starts after the window's start, and whose column ends before its
    end.
    """
    return int(np.count_nonzero((rows > start_bin) & (columns + 1 < stop_bin)))
