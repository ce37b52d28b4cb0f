"""A network of other sizes needs one entry in the catalogue, and no other code."""

import h5py
import numpy as np
import pandas as pd
import pytest

import contactbench as cb
from contactbench.maps import pack
from contactbench.models import catalogue
from contactbench.models.akita.architecture import Architecture
from contactbench.models.akita.network import Network, WeightFile
from contactbench.models.akita.weights import read_tensors, tensors_sha256
from contactbench.perturbations.edits import EDIT_COLUMNS, Edit, Window
from contactbench.perturbations.genome import decode
from tests.models.plain_akita import PlainAkita, write_random_weights

# Every size differs from Akita's, and no width is a whole number of vectors or panels.
SMALL = Architecture(
    window_bins=40,
    crop_bins=3,
    first_diagonal=1,
    first_taps=15,
    tower_layers=6,
    tower_channels=56,
    dilations_1d=(1, 4, 7),
    inner_channels_1d=10,
    bottleneck_channels=20,
    has_distance_channel=False,
    channels_2d=52,
    dilations_2d=(2, 3),
    inner_channels_2d=35,
    n_outputs=2,
    output_layer="dense_1",
)
TEXT = decode(np.random.default_rng(0).integers(4, size=9000, dtype="u1"))
EDITS = [(1001, Edit(2200, 300, "")), (1500, Edit(2777, 1, "ACGGT" * 30))]


def small_network(checksum=""):
    return Network(
        name="Small",
        assembly="mm10",
        cell_types=("stem", "neuron"),
        architecture=SMALL,
        weights=WeightFile(name="small.h5", addresses=(), tensors_sha256=checksum),
    )


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["cpu", "keras"])
def test_a_new_entry_gives_the_plain_networks_maps(tmp_path, monkeypatch, engine):
    if engine == "keras":
        pytest.importorskip("keras", reason="the tensorflow extra is not installed")
    write_random_weights(weights := tmp_path / "small.h5", SMALL)
    with h5py.File(weights, "r+") as file:  # so few random layers give rather flat maps
        file["dense_1/dense_1/kernel:0"][...] *= 4
    network = small_network(tensors_sha256(read_tensors(weights, small_network())))
    monkeypatch.setitem(catalogue.MODELS, "small", network)
    (genome := tmp_path / "genome.fa").write_text(f">c\n{TEXT}\n")
    rows = [(f"e{k}", "edit", "c", start, *edit) for k, (start, edit) in enumerate(EDITS)]

    maps = cb.predict(
        pd.DataFrame(rows, columns=EDIT_COLUMNS),
        tmp_path / "run",
        genome=genome,
        model="small",
        weights=weights,
        engine=engine,
        cell_type="all",
        workers=1,
    )

    plain = PlainAkita(weights, network)
    with cb.open_pairs(maps) as pairs:
        assert (pairs.provenance["model"], pairs.provenance["engine"]) == ("Small", engine)
        assert len(pairs) == 8  # two edits, cell types and frames
        for number, row in enumerate(pairs.table.itertuples()):
            start, edit = EDITS[int(row.id[1:])]
            windows = Window("c", start), Window("c", start, edit, row.frame)
            for actual, window in zip(pairs[number], windows, strict=True):
                expected = plain.predict(TEXT, window)[network.cell_types.index(row.cell_type)]
                assert np.nanstd(expected) > 0.05
                np.testing.assert_allclose(pack(actual, 1), expected, rtol=0, atol=1e-4)


def test_the_old_keyword_for_scorers_names_the_new_one(tmp_path):
    with pytest.raises(cb.InputError, match="try scorers"):
        cb.run(tmp_path, scorer="mse")
