import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench.suite.reads import (
    draw_reads,
    flat,
    pixel_order,
    plain_decay,
    plain_totals,
    square,
    thin_reads,
    totals_of,
)
from contactbench.suite.shapes import SHAPES, draw_shape

SEEDS = st.integers(0, 2**32)


@given(st.integers(3, 30), st.integers(0, 100_000), st.floats(0, 1), SEEDS)
def test_totals_are_exact_and_thinning_only_removes(n_bins, reads, share, seed):
    rng = np.random.default_rng(seed)
    totals = plain_totals(reads, n_bins)
    counts = draw_reads(plain_decay(n_bins), totals, n_bins, rng)
    assert totals_of(counts, n_bins) == totals
    assert counts.sum() == reads
    fewer = [int(share * total) for total in totals]
    kept = thin_reads(counts, rng.uniform(0.1, 3, len(counts)), fewer, n_bins, rng)
    assert totals_of(kept, n_bins) == fewer
    assert ((kept >= 0) & (kept <= counts)).all()
    assert np.array_equal(flat(square(kept, n_bins)), kept)


@pytest.mark.parametrize("total", [5, 100, 3000])
def test_drawn_reads_are_multinomial(total):
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.2, 3, 21)
    far = pixel_order(6).parts[-1]
    draws = np.array([draw_reads(rates, [0, 0, total], 6, rng)[far] for _ in range(3000)])
    share = rates[far] / rates[far].sum()
    variance = total * share * (1 - share)
    assert (abs(draws.mean(axis=0) - total * share) < 4 * np.sqrt(variance / 3000)).all()
    assert draws.var(axis=0) == pytest.approx(variance, rel=0.15)


def test_even_thinning_is_hypergeometric_and_uneven_thinning_follows_its_factor():
    rng = np.random.default_rng(0)
    counts = np.array([0] * 11 + [5, 200] * 5, np.int32)
    even = np.array([thin_reads(counts, None, [0, 0, 205], 6, rng)[11:] for _ in range(3000)])
    share = counts[11:] / 1025
    assert even.mean(axis=0) == pytest.approx(205 * share, rel=0.06)
    assert even.var(axis=0) == pytest.approx(205 * share * (1 - share) * 820 / 1024, rel=0.15)
    keep = np.where(np.arange(21) == 12, 2.0, 1.0)
    uneven = np.mean([thin_reads(counts, keep, [0, 0, 205], 6, rng) for _ in range(1000)], axis=0)
    assert uneven[12] / uneven[14] == pytest.approx(2, rel=0.03)


def test_one_seed_gives_the_same_noise_where_rates_agree():
    rates, totals = plain_decay(60), plain_totals(30_000, 60)
    changed = rates * np.where(np.arange(len(rates)) % 50, 1, 2)
    first, same, other = (
        draw_reads(each, totals, 60, np.random.default_rng(seed))
        for each, seed in [(rates, 0), (changed, 0), (changed, 1)]
    )
    agree = changed == rates
    assert (first - same)[agree].var() < (first - other)[agree].var() / 10


@given(st.sampled_from(list(SHAPES)), st.floats(0.1, 0.9), st.integers(4, 100), SEEDS)
def test_a_shape_lies_on_the_map_around_its_place(name, place, n_bins, draw):
    pixels, start, end = draw_shape(name, place, n_bins, draw)
    assert 0 < start <= place <= end < 1
    assert np.abs(pixels).max() == pytest.approx(1)


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_are_soft_and_vary(name):
    one, other = (draw_shape(name, 0.4, 80, draw).pixels for draw in (0, 1))
    assert ((abs(one) > 0.2) & (abs(one) < 0.8)).sum() > (abs(one) >= 0.8).sum() / 2
    assert abs(one - other).max() > 0.1
