"""`import`: maps predicted elsewhere, through the store and the scores."""

import h5py
import numpy as np
import pandas as pd
import pytest

import contactbench as cb
from contactbench.maps import pack


def symmetric(*shape):
    values = np.random.default_rng(shape).normal(size=(*shape, shape[-1])).astype("f4")
    return values + values.swapaxes(-1, -2)


@pytest.mark.parametrize("form", ["npy", "npz", "h5", "packed"])
def test_every_container_imports_the_same_maps(tmp_path, form):
    reference, perturbed = symmetric(30), symmetric(3, 30)
    sources, options = [tmp_path / "a.npy", tmp_path / "b.npy"], {}
    if form == "npz":
        np.savez_compressed(tmp_path / "m.npz", reference=reference, perturbed=perturbed)
        sources = [tmp_path / "m.npz"]
    elif form == "h5":
        with h5py.File(tmp_path / "m.h5", "w") as file:
            file["x/wild"], file["x/wild_2"] = reference, perturbed
        sources = [f"{tmp_path}/m.h5::x/wild", f"{tmp_path}/m.h5::/x/wild_2"]
    else:
        options = {"first_diagonal": 0} if form == "packed" else {}
        np.save(sources[0], pack(reference) if options else reference)
        np.save(sources[1], [pack(each) for each in perturbed] if options else perturbed)
    (table := tmp_path / "labels.csv").write_text("id,kind\nx,a\ny,a\nz,b\n")
    with cb.open_pairs(
        cb.import_maps(*sources, out=tmp_path / "run", table=table, **options)
    ) as pairs:
        assert pairs.table["id"].tolist() == ["x", "y", "z"]
        assert pairs.map_ids[:, 0].tolist() == [0, 0, 0]
        np.testing.assert_array_equal(pairs[2], [reference, perturbed[2]])


def test_imported_pairs_of_several_sizes_get_their_published_scores(tmp_path, data):
    cb.import_maps(data / "maps/example_pairs.h5", out=tmp_path)
    scores = cb.score(tmp_path, workers=1).set_index("id")
    expected = pd.read_csv(data / "maps/expected_scores.tsv", sep="\t", index_col="pair")
    expected = expected.loc[:, ~expected.columns.str.endswith("2023")]
    np.testing.assert_allclose(
        scores.loc[expected.index, expected.columns], expected, rtol=0, atol=1e-6
    )


@pytest.mark.parametrize(
    ("perturbed", "message"),
    [
        (symmetric(2, 31), "maps of 30 and 31 bins"),
        (np.triu(symmetric(30)), "not symmetric"),
        (np.rint(abs(symmetric(30)) * 50), "raw counts"),
        (np.zeros((2, 465)), "--first-diagonal"),
    ],
    ids=range(4),
)
def test_what_is_not_a_pair_of_maps_is_not_imported(tmp_path, perturbed, message):
    np.savez(tmp_path / "m.npz", reference=symmetric(30), perturbed=perturbed)
    with pytest.raises(cb.InputError, match=message):
        cb.import_maps(tmp_path / "m.npz", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
