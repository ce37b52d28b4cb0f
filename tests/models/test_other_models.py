import numpy as np
import pytest

from contactbench import Geometry, InputError
from contactbench.maps import pack, unpack
from contactbench.models import extrusion
from contactbench.models.averaging import predict_averaged
from contactbench.models.black_box import BlackBox
from contactbench.perturbations.edits import Edit, Window
from contactbench.perturbations.genome import Genome, encode, reverse_complement
from contactbench.perturbations.sites import CONSENSUS


def test_the_extrusion_recurrence_is_the_sum_over_loading_places():
    forward, reverse = np.random.default_rng(0).random((2, 12)) / 3
    contacts = extrusion._contacts(forward, reverse)
    for distance in range(1, 12):
        observed = []
        for i in range(12 - distance):
            j = i + distance
            stalls = [forward[i + 1 : k + 1].sum() + reverse[k:j].sum() for k in range(i, j + 1)]
            linger = (1 + extrusion._LINGER * forward[i]) * (1 + extrusion._LINGER * reverse[j])
            reach = extrusion._EXTRUDED_CONTACT * np.exp(-distance / extrusion._PROCESSIVITY_BINS)
            observed.append(
                1 + reach * linger * np.exp(-extrusion._STALL * np.array(stalls)).mean()
            )
        np.testing.assert_allclose(
            contacts[distance, : 12 - distance], observed / np.mean(observed), 1e-6
        )


def test_only_convergent_sites_make_a_loop():
    def contacts(left, right):
        codes = np.zeros(2**20, "u1")
        for site, start in ((left, 200 * 2048 + 1000), (right, 280 * 2048 + 1000)):
            codes[start : start + 19] = site
        (maps,) = extrusion.Extrusion().predict(Genome({"c": codes}), [Window("c", 0)], [""])
        return unpack(maps[0], 448, 2)

    convergent = contacts(CONSENSUS, reverse_complement(CONSENSUS))
    divergent = contacts(reverse_complement(CONSENSUS), CONSENSUS)
    assert (
        np.abs(np.unravel_index(np.nanargmax(convergent), (448, 448)) - np.array([168, 248])).max()
        <= 1
    )
    assert convergent[168, 248] > 0.8 > 0.2 > divergent[168, 248]
    assert convergent[190, 220] > convergent[150, 180]  # inside the domain, and across its edge


class Letters:
    """Pixel (i, j) is 10 times the number of A in the earlier bin, plus that in the later."""

    geometry = Geometry(window_bp=32, bin_bp=4, crop_bins=1)

    def __call__(self, one_hot):
        counts = one_hot[0, :, 0].reshape(8, 4).sum(axis=1)[1:-1]
        upper = np.triu(10 * counts[:, None] + counts)
        return (upper + np.triu(upper, 1).T)[None]


GENOME = Genome({"c": encode("CCCC CCCC ACCC AACC AAAC AAAA CCCC CCCC ACCC TTTT TTTT")})


def diagonal(maps):
    return (unpack(maps[0], 6).diagonal() / 11).tolist()


@pytest.mark.parametrize(
    ("edit", "frame", "expected"),
    [
        (None, "shifted", [0, 1, 2, 3, 4, 0]),
        (Edit(11, 4, ""), "shifted", [0, 1, 3, 4, 0, 0]),
        (Edit(11, 4, ""), "remapped", [0, 1, np.nan, 3, 4, 0]),
        (Edit(11, 0, "CCCC"), "remapped", [0, 1, 2, 3, 4, np.nan]),
    ],
)
def test_a_black_boxs_map_is_moved_to_the_references_bins(edit, frame, expected):
    (maps,) = BlackBox(Letters(), "x").predict(GENOME, [Window("c", 0, edit, frame)], [""])
    np.testing.assert_array_equal(diagonal(maps), expected)


def test_a_black_box_may_return_basenjis_packed_targets():
    def seqnn(one_hot):
        packed = pack(Letters()(one_hot)[0])
        return np.stack([packed, -packed], axis=1)[None]

    seqnn.geometry, seqnn.cell_types = Letters.geometry, ["up", "down"]
    (maps,) = BlackBox(seqnn, "x").predict(GENOME, [Window("c", 0)], ["down"])
    assert diagonal(maps) == [0, -1, -2, -3, -4, 0]
    del seqnn.cell_types
    with pytest.raises(InputError, match=r"returned shape \(1, 21, 2\)"):
        next(BlackBox(seqnn, "x").predict(GENOME, [Window("c", 0)], [""]))


def test_averaging_turns_the_other_strands_map_back():
    model, windows = BlackBox(Letters(), "x"), [Window("c", 0, Edit(8, 4, "TTTT"))]
    (maps,) = predict_averaged(model, GENOME, windows, [""], [], both_strands=True)
    assert diagonal(maps) == [0, 2, 1, 1.5, 2, 0]  # the other strand counts T
    (maps,) = predict_averaged(model, GENOME, [Window("c", 0)], [""], [1], both_strands=False)
    assert diagonal(maps) == [0.5, 1, 2, 3, 3.5, 0]
