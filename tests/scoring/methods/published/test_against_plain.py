"""Each fast kernel gives what a slow, obvious version gives on small random inputs."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.interpolate import CubicHermiteSpline

from contactbench.scoring.kernels import contacts, loess
from contactbench.scoring.kernels.blurred_differences import scale_steps
from contactbench.scoring.kernels.calling import adjusted_p
from contactbench.scoring.kernels.contacts import Contacts, read_pair
from contactbench.scoring.kernels.corners import corner_scores
from contactbench.scoring.kernels.entropy import von_neumann_entropy
from contactbench.scoring.methods.published import (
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
from tests.scoring.methods.published import plain
from tests.scoring.methods.published.inputs import chromosome_of, random_chromosome

assert_close = partial(np.testing.assert_allclose, rtol=0, atol=1e-10)
seeds = st.integers(0, 2**32 - 1)


@pytest.fixture(params=["kept", "made again"])
def either_way_of_looping(request, monkeypatch):
    if request.param == "made again":
        monkeypatch.setattr(contacts, "_MOST_KEPT_BYTES", 10_000)


@given(seeds, st.integers(1, 30), st.sampled_from([0.0, np.nan]))
def test_pieces_of_a_triangle_are_those_of_the_square(seed, n, missing):
    pair, random = random_chromosome(n, seed, depth=3, gap_share=0.2), np.random.default_rng(seed)
    square = np.where(np.isnan(pair.balanced[0]), missing, pair.balanced[0])
    padded, bins = np.pad(square, 100), np.flatnonzero(random.random(n) < 0.6)
    top, left = random.integers(-12, 35, 2).tolist()
    rows, columns = range(top, top + 9), range(left, left + 14)
    for each in [
        Contacts(pair.triangles[0], pair.weights[0], missing),
        Contacts(sparse.coo_matrix(pair.counts[0].astype(int)), pair.weights[0], missing),
        Contacts(pair.balanced[0], None, missing),
    ]:
        assert_close(each.square(bins), square[np.ix_(bins, bins)])
        assert_close(each.block(rows, columns), padded[100 + top :, 100 + left :][:9, :14])
        band = [[padded[100 + i, 100 + i + d] for d in columns] for i in rows]
        assert_close(each.band(rows, columns), band)
        assert not np.triu(pair.counts[0], len(each.diagonals_in_use(range(n)))).any()
        if missing == 0:
            assert_close(each.times(np.arange(n) / n), square @ np.arange(n) / n)
            assert_close(each.main_diagonal(), square.diagonal())


@pytest.mark.parametrize(
    ("n", "depth", "h", "last"), [(70, 60, 5, 30), (70, 1, 0, 99), (40, 1, 2, 39), (9, 60, 6, 4)]
)
def test_hicrep(n, depth, h, last):
    pair = random_chromosome(n, n + h, depth)
    assert_close(hicrep.disruption(*pair.triangles, h, last), plain.hicrep(*pair.counts, h, last))


@pytest.mark.parametrize("steps", [1, 2, 3, 4])
def test_genomedisco(steps):
    pair = random_chromosome(150, steps, depth=5, gap_share=0.15)
    ours = genomedisco.walk_differences(*pair.triangles, steps).difference
    assert_close(np.nan_to_num(ours), plain.walk_differences(*pair.counts, steps))


@pytest.mark.parametrize(("n", "k", "most_dense"), [(60, 20, 1000), (150, 4, 1000), (150, 20, 50)])
def test_spector_by_decomposing_and_by_iterating(n, k, most_dense, monkeypatch):
    monkeypatch.setattr(spector, "_MOST_DENSE_BINS", most_dense)
    pair = random_chromosome(n, k)
    pair.counts[0][7] = pair.counts[0][:, 7] = 0
    pair.counts[0][7, 7] = 3
    triangles = chromosome_of(pair.counts, pair.weights).triangles
    assert_close(spector.disruption(*triangles, k), plain.spector(*pair.counts, k))


@given(seeds, st.integers(1, 140), st.integers(2, 200))
def test_entropy_at_any_rank(seed, m, n_values):
    correlations = np.atleast_2d(
        np.corrcoef(np.random.default_rng(seed).normal(size=(m, n_values)))
    )
    assert_close(von_neumann_entropy(correlations.copy()), plain.entropy(correlations))


@pytest.mark.parametrize(("depth", "most_blocks"), [(60, 1000), (0.4, 1000), (2, 7)])
def test_ent3c(depth, most_blocks):
    pair = random_chromosome(120, 0, depth)
    ours = ent3c.entropies(*pair.triangles, most_blocks=most_blocks)
    bins = np.flatnonzero(pair.counts[0].any(axis=1) & pair.counts[1].any(axis=1))
    blocks = [bins[(a <= bins) & (bins <= b)] for a, b in zip(*ours[:2], strict=True)]
    assert {len(block) for block in blocks} == {round(len(bins) / 10)}
    assert len(blocks) in (most_blocks, len(bins) - len(blocks[0]) + 1)
    for track, counts in zip(ours[2:], pair.counts, strict=True):
        assert_close(track, [plain.block_entropy(counts[np.ix_(b, b)]) for b in blocks])


@pytest.mark.parametrize(("depth", "w"), [(60, 5), (12, 2), (1, 3)])
def test_hic1dmetrics(depth, w):
    pair = random_chromosome(140, w, depth, gap_share=0.02)
    changes = [
        hic1dmetrics.insulation_change,
        hic1dmetrics.contrast_change,
        hic1dmetrics.separation_change,
        hic1dmetrics.distal_to_local_change,
    ]
    first, second = (plain.hic1dmetrics(each, w) for each in pair.balanced)
    assert_close([change(*pair.triangles, pair.weights, w) for change in changes], first - second)
    correlations = list(map(plain.row_correlation, *pair.balanced))
    assert_close(hic1dmetrics.row_correlations(*pair.balanced), correlations)


@given(seeds, st.integers(5, 300), st.integers(2, 60), st.floats(0.01, 0.9))
def test_loess_knots(seed, n_points, n_distances, span):
    d = np.append(np.random.default_rng(seed).geometric(1 / n_distances, n_points), [0.0, 1.0])
    x, counts = np.unique(d, return_counts=True)
    assert_close(loess.knots(x, counts, span), plain.knots(d, span))


@pytest.mark.parametrize("span", [0.1, 0.33, 0.9])
def test_loess(span):
    random = np.random.default_rng(0)
    d = np.floor(random.triangular(0, 0, 150, 2000))
    y = np.sin(d / 20) + random.normal(size=len(d))
    x, which, counts = np.unique(d, return_inverse=True, return_counts=True)
    knots = plain.knots(d, span)
    curve = CubicHermiteSpline(knots, *np.transpose([plain.line_at(v, d, y, span) for v in knots]))
    assert_close(loess.loess(x, counts * 1.0, np.bincount(which, y) / counts, span), curve(x))


def test_loess_is_level_where_one_distance_fills_the_span():
    x, counts, means = np.arange(3.0), np.full(3, 100.0), np.array([1.0, 5.0, 2.0])
    assert_close(loess.loess(x, counts, means, 0.05), means)


@given(seeds)
def test_adjusted_p_needs_only_the_small_ones(seed):
    random = np.random.default_rng(seed)
    p, groups = (random.random(90) ** 4).round(3), np.arange(90) % 3
    q = np.transpose([stats.false_discovery_control(p[g::3]) for g in range(3)]).ravel()
    assert_close(adjusted_p(p, groups, np.full(3, 30)), q)
    ours = adjusted_p(p[p < 0.05], groups[p < 0.05], np.full(3, 30))
    assert_close(np.minimum(ours, 0.05), np.minimum(q[p < 0.05], 0.05))


def test_hiccompare(either_way_of_looping):
    pair = random_chromosome(200, 1)
    calls = hiccompare.compare_chromosomes(*pair.triangles)
    assert len(calls.rows) > 10
    assert_close(calls[:4], plain.hiccompare(*pair.counts, calls.trend))


@pytest.mark.parametrize(("n", "last"), [(5, 5), (14, 14), (66, 66), (150, 150), (150, 12)])
def test_selfish_steps_up_to_the_edges(n, last):
    pair = random_chromosome(n, n)
    pair = chromosome_of([np.triu(np.tril(x, last), -last) for x in pair.counts], pair.weights)
    ours = np.full((11, n, n), np.nan)
    for piece in scale_steps(read_pair(*pair.triangles)):
        ours[:, piece.rows, piece.columns] = piece.steps
        ours[:, piece.blank_rows, piece.blank_columns] = 0
    tested = (pair.counts[0] > 0) & (pair.counts[1] > 0)
    assert_close(ours, np.where(tested, plain.selfish_steps(*pair.counts), np.nan))


def test_selfish(either_way_of_looping):
    pair = random_chromosome(150, 2, depth=200)
    calls = selfish.compare_chromosomes(*pair.triangles, pair.weights)
    theirs, n_candidates = plain.selfish(*np.nan_to_num(pair.balanced))
    assert calls.n_candidates == n_candidates > len(calls.rows) > 10
    assert_close(calls[:4], theirs)


@pytest.mark.parametrize(("n", "depth"), [(45, 60), (70, 3)])
def test_arrowhead_corner_scores(n, depth):
    values = np.nan_to_num(random_chromosome(n, n, depth).balanced[0])
    assert_close([each.T for each in corner_scores(values)], plain.corner_scores(values))


@pytest.mark.parametrize("n", [30, 130])
def test_dchic_components(n):
    pair = random_chromosome(n, n)
    ours = dchic.components(Contacts(pair.triangles[0]))
    theirs = plain.dchic_components(pair.counts[0])
    assert_close(ours * np.sign(np.nansum(ours * theirs, axis=1))[:, None], theirs, atol=1e-8)


def test_ent3c_with_a_fixed_block_size():
    pair = random_chromosome(60, 0, gap_share=0)
    ours = ent3c.entropies(*pair.counts, block_bins=25).reference
    assert_close(ours, [plain.block_entropy(pair.counts[0][k:, k:][:25, :25]) for k in range(36)])


def test_selfish_can_call_the_blank_lower_triangle():
    x = np.eye(120)
    x[30, 90] = x[90, 30] = 1
    y = x + np.eye(120, k=5) + np.eye(120, k=-5)
    y[range(115), range(5, 120)] = y[range(5, 120), range(115)] = 1 + np.arange(115) % 2
    assert selfish.compare_chromosomes(x, y).n_candidates == plain.selfish(x, y)[1] >= 2


def test_tadcompare_skips_a_further_block_after_one_that_is_too_sparse():
    counts = random_chromosome(100, 0, depth=500, gap_share=0).counts
    for each in counts:
        each[14:30, 14:30] = 0
    strengths = tadcompare.compare_chromosomes(*counts).reference_z
    assert np.flatnonzero(np.isnan(strengths)).tolist() == [0, *range(15, 45)]
