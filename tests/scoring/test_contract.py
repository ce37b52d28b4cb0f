"""What a scorer's author can rely on."""

import weakref

import numpy as np
import pytest

from contactbench.errors import InputError
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.kernels import tracks
from contactbench.scoring.methods.basic import mse, spearman
from contactbench.scoring.pair import score_pair
from contactbench.scoring.plugins.made_up import made_up_pair

PAIR = made_up_pair(60)


def test_a_scorer_stays_an_ordinary_function():
    @scorer(on=tracks.insulation_track)
    def rise(reference, perturbed, scale=1):
        return scale * np.nanmax(perturbed - reference)

    before, after = (tracks.insulation_track(contacts, 4) for contacts in PAIR)
    assert rise(*PAIR, window_bins=4, scale=2) == 2 * np.nanmax(after - before)
    assert rise(before, after) == np.nanmax(after - before)
    assert rise.parameters == {"window_bins": 10, "scale": 1}
    assert score_pair(*PAIR, spearman) == {"spearman": 1 - spearman(*PAIR)}


def test_inputs_are_jointly_masked_read_only_copies():
    reference, perturbed = (contacts.astype(float) for contacts in PAIR)
    perturbed[7] = perturbed[:, 7] = np.nan
    seen = []
    score_pair(reference, perturbed, scorer(name="spy")(lambda *pair: seen.extend(pair) or 0))
    assert np.isnan(seen[0][7]).all() and not np.isnan(reference[7]).all()
    assert reference.flags.writeable
    with pytest.raises(ValueError, match="WRITEABLE"):
        seen[0].flags.writeable = True


def test_a_track_is_computed_once_a_map_and_freed_with_it():
    calls = []

    def row_means(contacts):
        calls.append(weakref.ref(contacts.base))
        return np.nanmean(contacts, axis=0)

    both = [scorer(name=name, on=row_means)(lambda x, y: abs(x - y).max()) for name in "ab"]
    scores = score_pair(*PAIR, [*both, "spearman", "tads"])
    assert scores["a"] == scores["b"] > 0
    assert len(calls) == 2
    assert [contacts() for contacts in calls] == [None, None]


def test_a_changed_array_is_not_taken_for_its_old_self():
    contacts = PAIR[0].astype(float)
    before = tracks.insulation_track(contacts)
    contacts += np.log(2)
    np.testing.assert_allclose(tracks.insulation_track(contacts), before + 1)


def test_undefined_and_failed_are_kept_apart():
    def declines(reference, perturbed):
        raise Undefined("not today")

    def gives_a_map(reference, perturbed):
        return perturbed - reference

    with pytest.warns(RuntimeWarning, match="gives_a_map failed") as warned:
        scores = score_pair(*PAIR, [declines, gives_a_map, "mse"])
    assert len(warned) == 1
    assert scores["mse"] == mse(*PAIR)
    assert scores.reasons == {
        "declines": "not today",
        "gives_a_map": "TypeError: a scorer must return one real number, not ndarray",
    }
    with pytest.raises(TypeError):
        score_pair(*PAIR, gives_a_map, strict=True)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (PAIR[1][:50, :50], "60 bins and the perturbed map 50"),
        (np.triu(PAIR[1]), "not symmetric"),
        (np.full((60, 60), 35), "raw counts"),
        (np.zeros(60), "square array"),
    ],
)
def test_what_is_not_a_pair_of_maps_is_refused(other, message):
    with pytest.raises(InputError, match=message):
        score_pair(PAIR[0], other)


def test_any_array_layout_gives_the_same_scores():
    reference, perturbed = PAIR
    masked = np.ma.array(np.nan_to_num(perturbed, nan=9), mask=np.isnan(perturbed))
    odd = score_pair(np.asfortranarray(np.nan_to_num(reference)), masked)
    np.testing.assert_equal(dict(odd), dict(score_pair(reference.tolist(), perturbed)))


def test_a_function_that_cannot_be_a_scorer_is_refused():
    with pytest.raises(InputError, match="must take"):
        scorer(name="three")(lambda reference, perturbed, other: 0)
    with pytest.raises(InputError, match="cannot name a score"):
        scorer(lambda reference, perturbed: 0)
