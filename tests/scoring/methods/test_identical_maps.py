"""A map against itself scores exactly 0, or is undefined with a reason."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contactbench.scoring.catalogue import built_in_scorers
from contactbench.scoring.given_maps import frozen_pair
from contactbench.scoring.outcomes import UNDEFINED, attempt
from contactbench.scoring.pair import score_pair
from contactbench.scoring.plugins.made_up import made_up_pair

SHARES = st.sampled_from([0, 0, 0.05, 0.5, 0.95])


@st.composite
def awkward_maps(draw):
    """Small or sparse, with flat diagonals, missing bins and pixels, ties and any contrast."""
    n, random = draw(st.integers(1, 60)), np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    distance = abs(np.subtract.outer(range(n), range(n)))
    contacts = made_up_pair(n, first_diagonal=0)[0] + random.normal(0, 0.2, (n, n))
    contacts = contacts.round(draw(st.sampled_from([0, 1, 15])))
    contacts[random.random((n, n)) < draw(SHARES)] = 0
    flat = (random.random(n) < draw(SHARES))[distance]
    contacts[flat] = random.normal(size=n)[distance][flat]
    contacts = contacts * draw(st.sampled_from([1, 1, 1e-11, 1e-6, 5])) + draw(SHARES)
    gaps = random.random(n) < draw(SHARES)
    contacts[gaps] = contacts[:, gaps] = np.nan
    contacts[(random.random((n, n)) < draw(SHARES)) | (distance < draw(st.integers(0, 2)))] = np.nan
    return np.triu(contacts) + np.triu(contacts, 1).T


@pytest.mark.parametrize("chosen", [None, "2023"])
@settings(max_examples=100)
@given(awkward_maps())
def test_identical_maps_score_exactly_zero(chosen, contacts):
    pair = frozen_pair(contacts, contacts.copy())
    for name, scorer in built_in_scorers(chosen).items():
        outcome = attempt(scorer, *pair, strict=True)
        assert outcome.value == 0 or (outcome.status == UNDEFINED and outcome.reason), name


def test_scc_leaves_out_a_diagonal_that_is_flat_in_both_maps_but_not_in_one():
    reference = made_up_pair(10, first_diagonal=0)[0].astype(float)
    first = abs(np.subtract.outer(range(10), range(10))) == 1
    flat = np.where(first, 0.5, reference)
    assert score_pair(flat, flat, "scc") == {"scc": 0}
    # Diagonals 1 to 8 weigh 10 down to 3.
    assert score_pair(reference, flat, "scc")["scc"] == pytest.approx(10 / 52)
