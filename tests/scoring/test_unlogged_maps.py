"""Arrays that are not ln(observed/expected) are refused, and those that are never are."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench.errors import InputError
from contactbench.map_scale import require_log_ratios, wrong_scale
from contactbench.scoring.kernels.features import call_loops, compare_boundaries
from contactbench.scoring.kernels.tracks import insulation_track
from contactbench.scoring.methods.basic import mse
from contactbench.scoring.pair import score_pair
from contactbench.scoring.plugins.made_up import made_up_pair

LOGGED = made_up_pair(120, first_diagonal=0)[0].astype(float)
SCALES = ["counts", "observed/expected", "balanced", "balanced to reads", "ln(balanced)"]


def unlogged(scale, n_bins, depth=100, seed=0):
    distance = abs(np.subtract.outer(range(n_bins), range(n_bins)))
    random, expected = np.random.default_rng(seed), depth / (1 + distance)
    reads = random.poisson(expected * np.exp(LOGGED[:n_bins, :n_bins]))
    reads = (np.triu(reads) + np.triu(reads, 1).T).astype(float)
    weights = random.uniform(0.8, 1.2, n_bins)
    balanced = reads * np.outer(weights, weights)
    return {
        "counts": reads,
        "observed/expected": balanced / expected,
        "balanced": balanced / (20 * depth),
        "balanced to reads": balanced,
        "ln(balanced)": np.log(np.where(reads, balanced, np.nan) / (20 * depth)),
    }[scale]


@given(
    st.sampled_from(SCALES[:-1]),
    st.integers(30, 120),
    st.sampled_from([2, 20, 1000]),
    st.integers(0, 2),
    st.sampled_from([0, np.nan]),
    st.integers(0, 99),
)
def test_contacts_are_refused_however_gaps_are_filled(scale, n_bins, depth, first, fill, seed):
    contacts = unlogged(scale, n_bins, depth, seed)
    contacts[abs(np.subtract.outer(range(n_bins), range(n_bins))) < first] = fill
    gaps = np.arange(seed % 3 * n_bins // 8)
    contacts[gaps] = contacts[:, gaps] = fill
    with pytest.raises(InputError, match="mine looks like"):
        require_log_ratios(contacts, "mine")


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("function", [score_pair, mse, compare_boundaries])
def test_either_map_of_a_pair_is_refused(function, scale):
    wrong = unlogged(scale, 120)
    for pair, name in ((wrong, wrong), "reference"), ((LOGGED, wrong), "perturbed"):
        with pytest.raises(InputError, match=f"the {name} map looks like"):
            function(*pair)


@pytest.mark.parametrize("function", [insulation_track, call_loops])
def test_tracks_and_callers_refuse_contacts(function):
    with pytest.raises(InputError, match="balanced contacts"):
        function(unlogged("balanced", 120))


def test_logged_maps_with_no_negative_pixel_are_scored():
    block = np.zeros((40, 40))
    block[10:25, 10:25] = 1
    in_a_domain = LOGGED[:6, :6]
    assert in_a_domain.min() > 0
    for contacts in in_a_domain, 0 * block, 0 * block + 1, block, 0.7 * block, LOGGED + 5:
        assert mse(contacts, contacts) == 0
    for constant in 0.2, 1, 2, -3:
        assert mse(LOGGED, LOGGED + constant) == pytest.approx(constant**2)


@given(st.integers(1, 70), st.integers(0, 9999), st.integers(0, 3))
def test_small_made_up_maps_are_not_refused(n_bins, seed, first_diagonal):
    for contacts in made_up_pair(n_bins, seed, first_diagonal):
        assert wrong_scale(contacts) == ""


def test_a_scorer_may_hand_any_values_to_another():
    def of_ratios(reference, perturbed):
        insulation_track(unlogged("counts", 30))
        return mse(np.exp(reference), np.exp(perturbed))

    expected = np.mean((np.exp(LOGGED) - np.exp(2 * LOGGED)) ** 2)
    scores = score_pair(LOGGED, 2 * LOGGED, of_ratios, strict=True)
    assert scores["of_ratios"] == pytest.approx(expected)
    with pytest.raises(InputError):
        of_ratios(LOGGED, 2 * LOGGED)
