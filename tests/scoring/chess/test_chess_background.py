import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contactbench.maps import pack
from contactbench.scoring.chess import run_products as chess_products
from contactbench.scoring.chess.run_background import Case, background_statistics
from contactbench.scoring.chess.run_products import PackedMaps, background_ssims
from contactbench.scoring.plugins.made_up import made_up_pair
from tests.scoring import plain


def awkward_maps(n_bins, first_diagonal, random):
    maps = [m for seed in range(6) for m in made_up_pair(n_bins, seed, first_diagonal)]
    for k, bins, value in [
        (0, [0], np.nan),
        (7, [0], np.nan),  # the same gaps as map 0
        (1, [3, -1], np.nan),
        (2, random.choice(n_bins, 3), 0),
        (8, random.choice(n_bins, 2), np.nan),
        (9, np.arange(n_bins // 4), np.nan),
    ]:
        maps[k][bins] = maps[k][:, bins] = value
    maps[3][2, 9] = maps[3][9, 2] = np.nan
    maps[4] = np.abs(maps[4]) + 0.1  # its range leaves out the fill
    maps[10] = np.abs(maps[10]) + 0.2
    maps[11] *= 0
    band = np.abs(np.subtract.outer(*[np.arange(n_bins)] * 2)) < first_diagonal
    return [np.where(band, np.nan, m) for m in maps]


def packed(maps, first_diagonal):
    return PackedMaps(lambda k: pack(maps[k], first_diagonal), len(maps[0]), first_diagonal)


@settings(max_examples=20)
@given(st.integers(19, 50), st.integers(0, 2), st.integers(0, 99))
def test_products_equal_one_comparison_at_a_time(n_bins, first_diagonal, seed):
    maps = awkward_maps(n_bins, first_diagonal, np.random.default_rng(seed))
    references, pool = range(6), range(4, 12)
    theirs = [[plain.chess_ssim(maps[i], maps[j]) for j in pool] for i in references]
    with pytest.MonkeyPatch.context() as patch:
        for budget in "_POOL_BYTES", "_REFERENCE_BYTES":  # several blocks of each
            patch.setattr(chess_products, budget, 5 * pack(maps[0]).nbytes)
        exact, _ = background_ssims(packed(maps, first_diagonal), references, pool)
        rough, error = background_ssims(packed(maps, first_diagonal), references, pool, np.float32)
    np.testing.assert_allclose(exact, theirs, atol=1e-11, rtol=0)
    np.testing.assert_allclose(rough, theirs, atol=error, rtol=0)


def test_float32_products_of_akita_maps_are_well_within_their_bound(data):
    with h5py.File(data / "maps/example_pairs.h5") as file:
        sides = "reference", "perturbed"
        maps = [file[name][side][:] for name in file if name.startswith("chr") for side in sides]
    exact, _ = background_ssims(packed(maps, 2), range(26), range(26))
    rough, error = background_ssims(packed(maps, 2), range(26), range(26), np.float32)
    assert np.abs(rough - exact).max() < error / 10 < 1e-6


@pytest.mark.parametrize("variety", [1, 1e-4])
def test_z_and_p_keep_ties_and_narrow_spreads_and_count_only_scored_maps(variety):
    reference, partner = made_up_pair(64)
    others = [partner + variety * made_up_pair(64, seed)[1] for seed in range(1, 20)]
    maps = [reference, partner, partner * np.nan, *others]
    ssim, *background = (
        plain.chess_ssim(reference, other) for other in (partner, partner, *others)
    )
    everything = np.ones(21, bool)
    cases = [Case(0, ssim, everything), Case(0, ssim, np.arange(21) > 0)]
    (z, p, n), too_few = background_statistics(packed(maps, 2), cases, range(1, 22))
    assert (p, n) == ((1 + np.sum(np.array(background) >= ssim)) / 21, 20)
    assert z == pytest.approx((ssim - np.mean(background)) / np.std(background), rel=1e-6)
    np.testing.assert_equal(too_few, (np.nan, np.nan, 19))
