"""The fast routes against slow, obvious ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.metrics import structural_similarity

from contactbench.analysis.statistics.nulls import percentiles
from contactbench.scoring.chess.alignment import ChessSettings, Rejected, compare_windows
from contactbench.scoring.chess.background import Stretch, StretchWindows
from contactbench.scoring.chess.features import Filters, bilateral, find_features
from contactbench.scoring.chess.ranking import ssim_table
from contactbench.scoring.chess.similarity import signal_to_noise, ssim

seeds = st.integers(0, 2**32 - 1)


def contacts(random, n_bins, unmappable=0.0):
    upper = np.triu(random.lognormal(0, 0.6, (n_bins, n_bins)))
    matrix, lost = upper + np.triu(upper, 1).T, random.random(n_bins) < unmappable
    matrix[lost] = matrix[:, lost] = 1
    return matrix


@given(seeds, st.integers(9, 30), st.sampled_from([3, 7, 9]))
def test_ssim_is_scikit_images(seed, n_bins, width):
    x, y = (contacts(np.random.default_rng([seed, k]), n_bins) for k in range(2))
    theirs = structural_similarity(x, y, win_size=width, data_range=np.ptp([x, y]))
    assert ssim(x, y, width) == pytest.approx(theirs, abs=1e-12)
    assert ssim(x, x, width) == pytest.approx(1)


@given(seeds, st.integers(1, 16))
def test_signal_to_noise_is_the_mean_over_neighbourhoods_that_differ(seed, n_bins):
    x, y = (contacts(np.random.default_rng([seed, k]), n_bins + 1) for k in range(2))
    y[: n_bins // 2] = x[: n_bins // 2]
    around = [(x - y)[max(i - 3, 0) : i + 4, max(j - 3, 0) : j + 4] for i, j in np.ndindex(x.shape)]
    plain = np.mean([abs(d.mean()) / d.var() for d in around if d.any()])
    assert signal_to_noise(x, y) == pytest.approx(plain, rel=1e-10)
    assert np.isnan(signal_to_noise(x, x))


@settings(max_examples=80)
@given(
    seed=seeds,
    sizes=st.tuples(st.integers(19, 45), st.integers(19, 45)),
    flip=st.booleans(),
    chosen=st.builds(
        ChessSettings,
        absolute_windowsize=st.sampled_from([None, None, None, 7]),
        mappability_cutoff=st.sampled_from([0, 0.1, 0.3, 1]),
        keep_unmappable_bins=st.booleans(),
        data_range=st.sampled_from([None, None, 2.0]),
    ),
    unmappable=st.sampled_from([0, 0.05, 0.15, 0.7]),
)
def test_a_background_scored_at_once_equals_one_window_at_a_time(
    seed, sizes, flip, chosen, unmappable
):
    random = np.random.default_rng(seed)
    reference, query = contacts(random, sizes[0], unmappable), contacts(random, 70, unmappable)
    starts = random.permutation(70 - sizes[1] + 1)[:15]

    def alone(start):
        window = query[start:, start:][: sizes[1], : sizes[1]]
        try:
            return compare_windows(reference, window, flip, chosen).ssim
        except Rejected:
            return np.nan

    together = StretchWindows(Stretch(query, 45), starts, sizes[1], chosen).ssim(reference, flip)
    np.testing.assert_allclose(together, list(map(alone, starts)), rtol=0, atol=1e-12)


@pytest.mark.parametrize(("n_bins", "width"), [(20, 19), (21, 21), (20, 7)])
def test_a_table_of_ssim_equals_its_cells(n_bins, width):
    maps = np.array([contacts(np.random.default_rng(k), n_bins) for k in range(5)])
    plain = [[ssim(x, y, width, 2) for y in maps[2:]] for x in maps[:2]]
    np.testing.assert_allclose(ssim_table(maps[:2], maps[2:], width, 2), plain, atol=1e-12)


def test_the_bilateral_filter_has_no_favoured_direction():
    image = np.random.default_rng(0).random((20, 20))
    for turn in (np.transpose, np.flipud):
        np.testing.assert_allclose(bilateral(turn(image), 3, 1), turn(bilateral(image, 3, 1)))


def test_planted_changes_are_found_once_and_named_by_their_shape():
    reference, ratio = np.ones((120, 120)), np.ones((120, 120))
    ratio[10:32, 10:32], ratio[20:30, 90:100], ratio[60:68, 72:115] = 2, 2, 0.5
    query = np.triu(ratio) + np.triu(ratio, 1).T
    found = [
        (f.change, f.shape(120), f.rows.start, f.rows.stop, f.columns.start, f.columns.stop)
        for f in find_features(reference, query, Filters())
    ]
    kinds = [("gained", "domain-like"), ("gained", "loop-like"), ("lost", "stripe-like")]
    assert [feature[:2] for feature in found] == kinds
    planted = [(10, 32, 10, 32), (20, 30, 90, 100), (60, 68, 72, 115)]
    rounded_bins = 2  # by the median filter, at corners
    np.testing.assert_allclose([feature[2:] for feature in found], planted, atol=rounded_bins)
    assert find_features(reference, reference, Filters()) == []


def test_percentiles_count_ties_by_half():
    ranked = percentiles(np.array([0, 2, 9, np.nan]), np.array([1, 2, 2, 3, np.nan]))
    np.testing.assert_array_equal(ranked, [0, 50, 100, np.nan])
