"""p, z and q against their textbook forms."""

import numpy as np
import pytest
from scipy import stats

from contactbench.significance import NullTally, benjamini_hochberg


def test_a_tally_of_parts_gives_the_statistics_of_the_whole_and_keeps_ties():
    scores = np.r_[np.random.default_rng(0).random(50), 0.7 - 1e-15]
    tally = NullTally(0.7)
    for part in (scores[:10], np.array([np.nan]), scores[10:]):
        tally.add(part)
    assert tally.z == pytest.approx((0.7 - scores.mean()) / scores.std())
    assert tally.p == (2 + (scores >= 0.7).sum()) / 52


def test_q_values_are_scipys_and_skip_nan():
    p = np.random.default_rng(0).random(40) ** 3
    q = benjamini_hochberg(np.r_[np.nan, p])
    np.testing.assert_allclose(q, np.r_[np.nan, stats.false_discovery_control(p)])
