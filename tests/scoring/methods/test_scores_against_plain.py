"""The fast scores equal the slow, obvious ones, on awkward maps too."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from contactbench.maps import mask_jointly, pack
from contactbench.scoring.chess import similarity
from contactbench.scoring.kernels import tracks
from contactbench.scoring.kernels.comparison import ascending_order, rank_correlation
from contactbench.scoring.kernels.features import call_boundaries, call_loops, compare_loops
from contactbench.scoring.kernels.neighbourhoods import mean_ssim, signal_to_noise
from contactbench.scoring.kernels.pixels import resized
from contactbench.scoring.kernels.principal_component import first_component_scores
from contactbench.scoring.pair import score_pair
from contactbench.scoring.plugins.made_up import made_up_pair
from contactbench.scoring.sharing import frozen
from contactbench.scoring.unpacking import frozen_pairs
from tests.scoring import plain

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SEEDS, SIZES, NO_TIES = st.integers(0, 2**32 - 1), st.integers(1, 70), st.just(0)


def symmetric(values):
    return np.triu(values) + np.triu(values, 1).T


@st.composite
def pairs(draw, sizes=SIZES, steps=NO_TIES):
    """Noisy maps with missing diagonals, bins and pixels. A step rounds them into ties."""
    n, random, step = draw(sizes), np.random.default_rng(draw(SEEDS)), draw(steps)
    maps = []
    for contacts in made_up_pair(n, draw(SEEDS), draw(st.integers(0, 3))):
        contacts = contacts + symmetric(random.normal(0, 0.2, (n, n)))
        gaps = random.random(n) < draw(st.sampled_from([0, 0, 0.03, 0.3]))
        contacts[gaps] = contacts[:, gaps] = np.nan
        contacts[symmetric(random.random((n, n)) < draw(st.sampled_from([0, 0, 0.05])))] = np.nan
        maps.append(np.round(contacts / step) * step if step else contacts)
    return mask_jointly(*maps)


def assert_same(ours, theirs):
    assert ours == pytest.approx(theirs, rel=1e-8, abs=1e-9, nan_ok=True)


@settings(max_examples=60)
@given(pairs())
def test_every_score(pair):
    ours = score_pair(*pair, strict=True)
    assert_same(dict(ours), plain.all_scores(*pair))
    assert set(ours.reasons) == {name for name, value in ours.items() if np.isnan(value)}


@pytest.mark.parametrize(("n_bins", "chosen"), [(448, None), (448, "2023"), (301, "2023")])
def test_every_score_at_full_size(n_bins, chosen):
    reference, perturbed = made_up_pair(n_bins, seed=5)
    perturbed[200:209] = perturbed[:, 200:209] = np.nan
    ours = score_pair(reference, perturbed, settings=chosen)
    assert not ours.reasons
    assert dict(ours) == pytest.approx(plain.all_scores(reference, perturbed, chosen), rel=1e-7)


@given(pairs(steps=st.sampled_from([0.125, 0.5, 1])))
def test_tied_pixels(pair):
    names = [
        "spearman",
        "scc",
        "ssim",
        "decay_corr",
        "triangle_corr",
        "directionality_corr",
        "loops",
    ]
    theirs = plain.all_scores(*pair)
    assert_same(dict(score_pair(*pair, names)), {name: theirs[name] for name in names})


@given(pairs(st.integers(1, 24), st.sampled_from([0, 0.5])))
def test_triangle_means_and_their_ties_follow_the_definition(pair):
    ours, theirs = tracks.triangle_track(pair[0]), plain.triangle_by_definition(pair[0])
    np.testing.assert_allclose(ours, theirs, atol=1e-13)
    assert len(np.unique(ours)) == len(np.unique(theirs.round(12)))


@given(pairs(st.integers(20, 60)), st.integers(1, 12), st.integers(0, 3), st.floats(0.8, 1.3))
def test_parameters(pair, w, p, threshold):
    m, p = pair[0], min(p, w - 1)
    assert_same(tracks.insulation_track(m, w), plain.insulation(m, w))
    assert_same(tracks.dixon_track(m, w), plain.dixon(m, w))
    assert_same(tracks.directionality_track(m, w, p), plain.directionality(m, w, p))
    bins, prominences = call_boundaries(m, w, threshold / 20)
    assert_same(dict(zip(bins, prominences, strict=True)), plain.boundaries(m, w, threshold / 20))
    thresholds = threshold, 1.0, 2 - threshold
    assert call_loops(m, p, w, *thresholds).tolist() == plain.loop_calls(m, p, w, thresholds)
    specs = [
        f"loops[peak_bins={p},window_bins={w},radius_bins={p}]",
        f"tads[window_bins={w},threshold=0.03,radius_bins={p + 1}]",
        f"ssim[window_bins={2 * w + 1}]",
    ]
    theirs = [
        plain.loops(*pair, p, w, p),
        plain.tads(*pair, w, 0.03, p + 1),
        plain.ssim(*pair, width=2 * w + 1),
    ]
    assert_same([1 - value for value in score_pair(*pair, specs).values()], theirs)


@given(pairs(st.integers(2, 40)), st.integers(1, 90))
def test_resizing_spreads_nan_as_scikit_image_does(pair, n_bins):
    ours = resized(frozen(pair[0]), n_bins)
    np.testing.assert_allclose(ours, plain.resized(pair[0], n_bins), atol=1e-13)


@given(pairs())
def test_identical_maps_score_exactly_zero(pair):
    scores = score_pair(pair[0], pair[0])
    assert {value for value in scores.values() if not np.isnan(value)} <= {0}


@pytest.mark.parametrize("level", [0, 0.3])
@pytest.mark.parametrize("first_diagonal", [0, 2])
def test_constant_maps_have_no_correlation(level, first_diagonal):
    other = made_up_pair(220, first_diagonal=first_diagonal)[0]
    flat = np.where(np.isnan(other), np.nan, np.float64(level))
    for scores in score_pair(flat, flat), score_pair(other, flat):
        correlations = [name for name in scores if name.endswith("_corr")]
        assert {"spearman", "pearson", "scc", *correlations} <= set(scores.reasons)
    assert score_pair(flat, flat, ["mse", "loops", "tads"]) == {"mse": 0, "loops": 0, "tads": 0}


def test_nothing_left_after_masking_gives_no_score():
    scores = score_pair(made_up_pair(60)[0], np.full((60, 60), np.nan), strict=True)
    assert np.isnan(list(scores.values())).all()
    assert set(scores.reasons) == set(scores)


@given(st.lists(st.floats(allow_nan=False), max_size=50), SEEDS)
def test_sorting_is_exact_to_the_last_bit(values, seed):
    close = 1 + np.random.default_rng(seed).integers(0, 40, 300) * 2.0**-52
    values = np.concatenate([values, close, -close, [0.0, -0.0, 0.0]])
    assert (values[ascending_order(values)] == np.sort(values)).all()
    other = np.arange(len(values)) % 7
    assert_same(rank_correlation(values, other), stats.spearmanr(values, other).statistic)


@pytest.mark.parametrize("gap", [1e-1, 1e-3, 1e-6])
def test_the_first_component_is_found_among_close_rivals(gap):
    random = np.random.default_rng(1)
    vectors = np.linalg.qr(np.column_stack([np.ones(200), random.normal(size=(200, 199))])).Q[:, 1:]
    strengths = np.concatenate([[1, gap - 1, 1 - 2 * gap], random.uniform(-0.9, 0.9, 196)])
    strengths[3:] *= 1 - gap
    scores = first_component_scores(frozen(vectors * strengths @ vectors.T))
    np.testing.assert_allclose(np.abs(scores), np.abs(vectors[:, 0]), atol=1e-10 + 1e-13 / gap)


@given(pairs(st.integers(7, 50)), st.sampled_from([3, 7, None]), st.booleans())
def test_compiled_chess_statistics_equal_those_of_chess_sim(pair, width, mostly_equal):
    x, y = np.exp(np.nan_to_num(pair))
    if mostly_equal:
        y[2:, 2:] = x[2:, 2:]
    x, y, width = frozen(x), frozen(y), similarity.square_width(len(x), absolute=width)
    assert_same(signal_to_noise(x, y), similarity.signal_to_noise(x, y))
    assert_same(mean_ssim(x, y, width, 2.0, 1.0), similarity.ssim(x, y, width, 2))


def test_several_loops_may_share_one_partner():
    reference, perturbed = np.zeros((2, 90, 90))
    for contacts, places in (
        (reference, [(20, 50), (40, 80)]),
        (perturbed, [(16, 50), (24, 50), (8, 70)]),
    ):
        for i, j in places:
            contacts[i, j] = contacts[j, i] = 2
    changes = compare_loops(reference, perturbed, stripe_threshold=0.5, lower_left_threshold=0.5)
    assert changes.shared.tolist() == [[16, 50], [24, 50]]
    assert changes.gained.tolist() == [[8, 70]]
    assert changes.lost.tolist() == [[40, 80]]


@pytest.mark.parametrize(("n_bins", "first_diagonal"), [(37, 0), (48, 2), (5, 4)])
def test_stored_pairs_share_a_reference_only_under_the_same_mask(n_bins, first_diagonal):
    maps = [*made_up_pair(n_bins, 0, first_diagonal), *made_up_pair(n_bins, 1, first_diagonal)]
    maps[3][0] = maps[3][:, 0] = np.nan
    rows = [(0, 1, n_bins), (0, 2, n_bins), (0, 3, n_bins), (0, 1, n_bins), (3, 1, n_bins)]
    found = list(frozen_pairs(lambda k: pack(maps[k], first_diagonal), rows, first_diagonal))
    for (a, b, _), pair in zip(rows, found, strict=True):
        np.testing.assert_array_equal(pair, mask_jointly(maps[a], maps[b]))
    assert found[0][0] is found[1][0]
