"""What holds for all ten methods, whatever they are given."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from contactbench.errors import InputError
from contactbench.scoring.contract import Undefined
from contactbench.scoring.kernels.dense_limit import most_bins
from contactbench.scoring.methods.published import (
    arrowhead,
    dchic,
    ent3c,
    genomedisco,
    hic1dmetrics,
    hiccompare,
    hicrep,
    selfish,
    spector,
    tadcompare,
)
from tests.scoring.methods.published.inputs import chromosome_of, random_chromosome, triangle

pytestmark = pytest.mark.filterwarnings("error")


def whole(module):
    return lambda x, y: module.disruption(module.compare_chromosomes(x, y), 0, x.shape[0])


def of_change(track):
    return lambda x, y: hic1dmetrics.change_disruption(track(x, y))


def of_compartments(score):
    def scored(x, y):
        bins = np.arange(x.shape[0])
        return score(dchic.compare_chromosomes(x, y, np.sin(bins / 7), bins % 3), 0, len(bins))

    return scored


SCORES = {
    "hicrep": hicrep.disruption,
    "hicrep unsmoothed": lambda x, y: hicrep.disruption(x, y, smooth_bins=0),
    "genomedisco": genomedisco.disruption,
    "genomedisco thinned": lambda x, y: genomedisco.disruption(x, y, thin=True),
    "spector": spector.disruption,
    "spector by iteration": lambda x, y: spector.disruption(x, y, n_vectors=2),
    "ent3c": ent3c.disruption,
    "h1d_isc": of_change(hic1dmetrics.insulation_change),
    "h1d_cic": of_change(hic1dmetrics.contrast_change),
    "h1d_ssc": of_change(hic1dmetrics.separation_change),
    "h1d_dlr": of_change(hic1dmetrics.distal_to_local_change),
    "h1d_cd": lambda x, y: hic1dmetrics.correlation_disruption(hic1dmetrics.row_correlations(x, y)),
    "tadcompare": whole(tadcompare),
    "hiccompare": whole(hiccompare),
    "selfish": whole(selfish),
    "arrowhead": whole(arrowhead),
    "dchic_mse": of_compartments(dchic.mse_disruption),
    "dchic_corr": of_compartments(dchic.correlation_disruption),
}
each_score = pytest.mark.parametrize("score", SCORES.values(), ids=SCORES)


def outcome(score, x, y):
    """The score, or None if it is undefined for a stated reason."""
    try:
        value = score(x, y)
    except Undefined as reason:
        assert str(reason)
        return None
    assert 0 <= value < np.inf
    return value


def awkward_maps(n):
    distance = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    gappy = random_chromosome(n + 1, n, gap_share=0.4)
    return [
        np.zeros((n, n)),
        np.full((n, n), np.nan),
        np.ones((n, n), int),
        np.full((n, n), 7.3),
        np.eye(n),
        1000 / (1 + distance),
        5.0 * (distance == 1),
        5.0 * (distance == n - 1),
        3.0 * np.equal.outer(np.arange(n) // 6, np.arange(n) // 6),
        gappy.counts[0][:n, :n],
        gappy.balanced[1][:n, :n].astype(np.float32),
        random_chromosome(n + 1, n, depth=0.3).counts[0][:n, :n],
    ]


def check_pair(score, x, y):
    assert outcome(score, x, x.copy()) in (0, None)
    assert outcome(score, x, y) == outcome(score, x, y)


@each_score
def test_empty_tiny_constant_and_gappy_maps(score):
    for n in 0, 1, 2, 3, 16, 65:
        maps = awkward_maps(n)
        for x, y in zip(maps, [*maps[-3:], *maps[:-3]], strict=True):
            check_pair(score, x, y)
            outcome(score, triangle(y), triangle(x))


@given(st.integers(0, 2**32 - 1), st.integers(1, 70), st.sampled_from([0.1, 1, 10, 300]))
def test_random_maps_score_repeatably_and_0_against_themselves(seed, n, depth):
    pair = random_chromosome(n, seed, depth, gap_share=seed % 3 / 10)
    for score in SCORES.values():
        check_pair(score, *pair.triangles)


@each_score
def test_dense_and_sparse_input_agree_and_are_left_alone(score):
    first, second = (random_chromosome(260, seed, depth=300, gap_share=0.01) for seed in (3, 4))
    counts = np.array([first.counts[0], second.counts[0]])
    pair, untouched = (chromosome_of(counts.copy(), first.weights) for _ in range(2))
    assert score(*pair.triangles) == pytest.approx(score(*pair.counts), abs=1e-9)
    assert score(*pair.counts) > 0
    assert score(pair.counts[0], untouched.counts[0]) == 0
    np.testing.assert_array_equal(pair.counts, untouched.counts)
    np.testing.assert_array_equal(pair.triangles[1].data, untouched.triangles[1].data)


@pytest.mark.parametrize("name", ["tadcompare", "hiccompare", "selfish"])
def test_rounding_alone_makes_no_calls(name):
    counts = random_chromosome(150, 4, depth=300).counts[0]
    rounded = counts * 3.7 / 3.7
    assert (rounded != counts).any()
    assert SCORES[name](counts, rounded) == 0


def test_hicrep_leaves_out_a_constant_diagonal_but_not_one_that_only_one_map_fills():
    x, y = np.ones((5, 5)), np.full((5, 5), 2.0)
    x[range(3), range(2, 5)], y[range(3), range(2, 5)] = 0, [1, 0, 1]
    correlation, weight = hicrep.diagonal_correlations(x, y, smooth_bins=0)
    np.testing.assert_array_equal(correlation, [np.nan, 0, np.nan, np.nan])
    assert weight.tolist() == [0, 3, 0, 0]


@each_score
def test_bad_input_is_named(score):
    with pytest.raises(InputError, match="same bins"):
        score(np.ones((4, 4)), np.ones((5, 5)))
    with pytest.raises(InputError, match="square"):
        score(np.ones((4, 5)), np.ones((4, 5)))
    for value in -1, np.inf:
        with pytest.raises(Undefined, match="negative or infinite"):
            score(np.ones((4, 4)), np.full((4, 4), value))


def test_windows_off_the_bin_grid():
    calls = selfish.Calls(np.array([10]), np.array([19]), np.zeros(1), np.ones(1), 1)
    windows = [(10, 21), (9, 20), (9.5, 20.5)]
    assert [selfish.disruption(calls, *window) for window in windows] == [0, 0, 1]
    domains = arrowhead.Domains(np.array([[10, 19]]), np.empty((0, 2), int))
    windows = [(10, 20), (10.5, 20), (10, 19.5)]
    assert [arrowhead.disruption(domains, *window) for window in windows] == [1, 0, 0]


def long_chromosome(n_bins, seed):
    random, offsets = np.random.default_rng(seed), range(30)
    diagonals = [random.poisson(200 / (1 + d), n_bins - d).astype(float) for d in offsets]
    return sparse.diags_array(diagonals, offsets=offsets, format="csr")


@pytest.mark.parametrize("name", ["genomedisco", "dchic_mse"])
def test_a_chromosome_too_long_to_be_dense_is_refused(name):
    assert 5000 < most_bins() <= most_bins(10**9) < most_bins(10**7) < 25_000
    with pytest.raises(Undefined, match=r"25,000 bins do not fit.*4 times as large"):
        SCORES[name](long_chromosome(25_000, 0), long_chromosome(25_000, 1))


@pytest.mark.parametrize("name", ["hicrep", "h1d_dlr", "tadcompare", "hiccompare", "selfish"])
def test_a_long_chromosome_is_never_dense(name):
    n_bins = 4000
    pair = long_chromosome(n_bins, 0), long_chromosome(n_bins, 1)
    tracemalloc.start()
    try:
        SCORES[name](*pair)
        assert tracemalloc.get_traced_memory()[1] < 8 * n_bins**2 / 2
    finally:
        tracemalloc.stop()
