import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contactbench.maps import pack
from contactbench.scoring import chess_background
from contactbench.scoring.chess_background import background_ssims, background_statistics
from contactbench.scoring.made_up import made_up_pair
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


@settings(max_examples=20)
@given(st.integers(19, 50), st.integers(0, 2), st.integers(0, 99))
def test_products_equal_one_comparison_at_a_time(n_bins, first_diagonal, seed):
    maps = awkward_maps(n_bins, first_diagonal, np.random.default_rng(seed))
    references, pool = range(6), range(4, 12)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chess_background, "_POOL_VALUES", 3 * len(pack(maps[0])))  # several blocks
        ours = background_ssims(
            lambda k: pack(maps[k], first_diagonal), references, pool, n_bins, first_diagonal
        )
    theirs = [[plain.chess_ssim(maps[i], maps[j]) for j in pool] for i in references]
    np.testing.assert_allclose(ours, theirs, atol=1e-11)


def test_p_counts_ties_and_only_scored_maps():
    background = np.array([0.1] * 17 + [0.5 - 1e-15, 0.6, 0.7, np.nan])
    z, p, n = background_statistics(0.5, background)
    assert (p, n) == (4 / 21, 20)
    assert z == pytest.approx((0.5 - np.nanmean(background)) / np.nanstd(background))
    assert np.isnan(background_statistics(0.5, background[1:])[:2]).all()
