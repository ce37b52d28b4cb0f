import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from contactbench.maps import Geometry, pack, unpack
from contactbench.models.akita.model import load_network
from contactbench.models.catalogue import AKITA
from contactbench.models.extrusion import Extrusion
from contactbench.models.template import (
    CLEAR_CONTRAST,
    blank_dna,
    domain_contrast,
    make_template,
    with_boundaries,
)
from contactbench.perturbations.distortions import coarsen, distort, distortion_steps, enlarge
from contactbench.perturbations.sites import find_matches
from contactbench.scoring.plugins.made_up import made_up_pair

SMALL = Geometry(window_bp=4800, bin_bp=100, first_diagonal=2)


def packed_pair(geometry):
    maps = made_up_pair(geometry.n_bins, first_diagonal=geometry.first_diagonal)
    return [pack(each, geometry.first_diagonal) for each in maps]


def test_the_steps_run_from_none_to_the_papers_limits():
    steps = distortion_steps(AKITA.geometry).groupby("change", sort=False)["level"]
    assert set(steps.size()) == {100}
    assert steps.last().to_dict() == pytest.approx(
        {"noise": 0.2, "resolution": 50_972, "contrast": 2}
        | {"intensity": 0.2, "size": 1.1, "substructure": 1},
        rel=1e-5,
    )
    packed, other = packed_pair(AKITA.geometry)
    for change, level in steps.first().items():
        same = distort(packed, change, level, AKITA.geometry, np.random.default_rng(0), other)
        np.testing.assert_array_equal(same, packed)


def test_noise_contrast_intensity_and_substructure_do_what_they_say():
    packed, other = packed_pair(AKITA.geometry)

    def changed(change, level):
        return distort(packed, change, level, AKITA.geometry, np.random.default_rng(0), other)

    assert (changed("noise", 0.2) - packed).std() == pytest.approx(0.2, rel=0.01)
    np.testing.assert_allclose(changed("contrast", 2), 2 * packed)
    np.testing.assert_allclose(changed("intensity", 0.2) - packed, 0.2, atol=1e-6)
    np.testing.assert_allclose(changed("substructure", 0.25), (3 * packed + other) / 4, atol=1e-6)


def test_coarser_bins_are_block_means():
    contacts = unpack(packed := packed_pair(SMALL)[0], 48, 2)
    means = np.nanmean(contacts.reshape(12, 4, 12, 4), axis=(1, 3))
    expected = pack(np.kron(means, np.ones((4, 4))), 2)
    np.testing.assert_allclose(coarsen(packed, 4, SMALL), expected, atol=1e-6)
    coarsest = coarsen(packed_pair(AKITA.geometry)[0], 448 / 18, AKITA.geometry)
    assert len(np.unique(coarsest)) == 18 * 19 // 2


def test_enlarging_matches_scipy():
    whole = Geometry(window_bp=4800, bin_bp=100)
    packed = packed_pair(whole)[0]
    offset = 23.5 * (1 - 1 / 1.1)
    expected = ndimage.affine_transform(unpack(packed, 48), [1 / 1.1] * 2, offset, order=1)
    np.testing.assert_allclose(enlarge(packed, 1.1, whole), pack(expected), atol=1e-5)


@given(st.integers(3, 40), st.integers(0, 2), st.integers(0, 599), st.data())
def test_missing_pixels_stay_exactly_as_they_were(n_bins, first_diagonal, step, data):
    geometry = Geometry(n_bins * 10, 10, 0, first_diagonal)
    contacts = made_up_pair(n_bins, first_diagonal=first_diagonal)[0]
    lost = data.draw(st.lists(st.integers(0, n_bins - 1), max_size=n_bins))
    contacts[lost] = contacts[:, lost] = np.nan
    packed, rng = pack(contacts, first_diagonal), np.random.default_rng(0)
    change, level = distortion_steps(geometry).iloc[step]
    distorted = distort(packed, change, float(level), geometry, rng, packed[::-1])
    np.testing.assert_array_equal(np.isfinite(distorted), np.isfinite(packed))
    assert distorted.dtype == np.float32


def test_the_templates_only_sites_converge_on_its_middle_half():
    blank = blank_dna(2**18, np.random.default_rng(1))
    assert not len(find_matches(blank).start)
    for subdivided, quarters in ((False, [1, 3]), (True, [1, 2, 2, 3])):
        sites = find_matches(with_boundaries(blank, 2, subdivided=subdivided))
        np.testing.assert_allclose(sites.start / 2**16, np.repeat(quarters, 2), atol=0.01)
        assert list(sites.is_forward) == [True, True, False, False] * (1 + subdivided)


def check_template(model):
    template = make_template(model, model.cell_types[0])
    assert template.contrast >= CLEAR_CONTRAST
    assert domain_contrast(template.domain, AKITA.geometry) > 0.25
    assert abs(template.domain.mean()) < 0.3
    added = unpack(template.subdivided - template.domain, 448, 2)
    assert added[100:220, 228:348].mean() < -0.3


def test_the_extrusion_model_gives_a_clear_domain():
    check_template(Extrusion())


def test_akita_gives_a_clear_domain_within_its_range(data):

    check_template(load_network(AKITA, data / "akita/model_best.h5", "cpu"))
