"""CHESS's synthetic maps."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench.maps import pack
from contactbench.models.synthetic import domains as synthetic


@pytest.mark.parametrize("n_bins", [120, 72])
def test_painting_gives_the_original_generators_map(chess_data, n_bins):
    stored = json.loads((chess_data / "synthetic_layout.json").read_text())
    layers = [[synthetic.Domain(**domain) for domain in layer] for layer in stored["layers"]]
    painted = synthetic.paint(synthetic.DomainLayout(stored["n"], layers), n_bins)
    np.testing.assert_allclose(painted, np.load(chess_data / "synthetic.npz")[f"n{n_bins}"], 1e-12)


@given(st.integers(10, 1000), st.integers(0, 2**32))
def test_each_layer_tiles_the_map_inside_the_one_before(n_bins, seed):
    borders = {0, n_bins}
    layout = synthetic.random_layout(n_bins, np.random.default_rng(seed))
    for layer, domains in zip(synthetic.LAYERS, layout.layers, strict=True):
        edges = [0, *(domain.end for domain in domains)]
        assert [domain.start for domain in domains] == edges[:-1]
        assert np.diff(edges).min() > 0 and np.diff(edges).max() <= layer.largest
        assert borders <= set(edges)
        borders = set(edges)


def test_depth_and_noise_move_the_stated_numbers_of_reads():
    random = np.random.default_rng(0)
    painted = synthetic.paint(synthetic.random_layout(100, random))
    np.testing.assert_array_equal(synthetic.thin(painted, 1.5e6, random), painted)
    assert pack(synthetic.thin(painted, 4e5, random)).sum() == pytest.approx(4e5, rel=1e-3)
    noisy, total = pack(synthetic.add_noise(painted, 0.6, random)), pack(painted).sum()
    slope, offset = np.polyfit(pack(painted), noisy, 1)
    assert (slope, offset * len(noisy)) == pytest.approx((0.4, 0.6 * total), rel=0.02)
    np.testing.assert_allclose(synthetic.balance(painted).sum(axis=0), 1, atol=1e-6)
