"""A user's model as a black box: its shapes, its remapped frame, and averaging."""

import numpy as np
import pytest

from contactbench import Geometry, InputError
from contactbench.maps import pack, unpack
from contactbench.models.averaging import predict_averaged
from contactbench.models.black_box import BlackBox
from contactbench.perturbations.edits import Edit, Window
from contactbench.perturbations.genome import Genome, encode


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
