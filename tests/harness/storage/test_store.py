import shutil
import time
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import contactbench as cb
from contactbench.harness.storage import batches
from contactbench.harness.storage.store import StoreLayout
from contactbench.maps import pack, packed_size, unpack

TABLE = pd.DataFrame(
    {
        "id": ["007", "é/b", "none", "wide"],
        "frame": "shifted",
        "cell_type": "",
        "odd/name": [1.5, np.nan, 2, 3],
        "n_bins": [6, 6, 6, 9],
        "reason": ["", "", "it is a breakend", ""],
    }
)
LAYOUT = StoreLayout(TABLE, np.array([[0, 1], [0, 2], [-1, -1], [3, 4]]), 2, {"model": "test"})


def values(map_id):
    return np.arange(packed_size(LAYOUT.n_bins[map_id], 2), dtype="f4") + 100 * map_id


def fill(path, made=None, fail_at=None):
    def batch(map_id):
        if map_id == fail_at:
            raise KeyboardInterrupt
        (made if made is not None else []).append(map_id)
        yield map_id, values(map_id)

    def plan(map_ids):
        return [partial(batch, map_id) for map_id in reversed(map_ids.tolist())]

    batches.fill_store(path, LAYOUT, plan, cb.Workers(1), "maps")
    return path


@given(st.integers(1, 12), st.integers(0, 1))
def test_packing_follows_triu_indices_and_can_be_undone(n, first_diagonal):
    contacts = np.add.outer(np.arange(n) ** 2.0, np.arange(n) ** 2.0)
    packed = pack(contacts, first_diagonal)
    np.testing.assert_array_equal(packed, contacts[np.triu_indices(n, first_diagonal)])
    contacts[np.abs(np.subtract.outer(range(n), range(n))) < first_diagonal] = np.nan
    np.testing.assert_array_equal(unpack(packed, n, first_diagonal), contacts)


def test_a_store_gives_back_its_table_and_maps(tmp_path):
    with cb.open_pairs(fill(tmp_path / "maps.h5")) as pairs:
        pd.testing.assert_frame_equal(pairs.table, TABLE)
        assert pairs.provenance == {"model": "test"}
        np.testing.assert_array_equal(pairs[1], [unpack(values(k), 6, 2) for k in (0, 2)])
        assert [len(reference) for reference, _ in pairs] == [6, 6, 6, 9]
        with pytest.raises(cb.InputError, match="has no maps: it is a breakend"):
            pairs[2]
    assert [file.name for file in tmp_path.iterdir()] == ["maps.h5"]


def test_a_stopped_store_is_refused_and_then_resumed(tmp_path):
    path, made = tmp_path / "maps.h5", []
    with pytest.raises(KeyboardInterrupt):
        fill(path, made, fail_at=1)
    for name in ("maps.h5", "maps.h5.partial"):
        with pytest.raises(cb.InputError, match="unfinished"):
            cb.open_pairs(tmp_path / name)
    fill(path, made)
    assert made == [4, 3, 2, 1, 0]
    assert path.read_bytes() == fill(tmp_path / "unbroken.h5").read_bytes()


def test_a_committed_batch_is_used_but_a_damaged_one_is_made_again(tmp_path):
    stem = tmp_path / "maps.h5.batches" / LAYOUT.digest[:16]
    batches._commit(stem, lambda: [(0, values(0))])
    damaged = batches._commit(stem, lambda: [(1, values(1))])
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"?")
    fill(tmp_path / "maps.h5", made := [])
    assert made == [4, 3, 2, 1]


def test_no_batch_is_skipped_when_the_disk_shows_it_late(tmp_path, monkeypatch):
    """As on NFS, each batch stays out of sight for a while after its worker has returned."""
    commit, hidden = batches._commit, tmp_path / "hidden"
    committed = []

    def commit_elsewhere(stem, batch):
        assert stem.parent.is_dir()  # so that its absence cannot be remembered
        committed.append(commit(stem, batch))
        committed[-1].rename(hidden)
        return committed[-1]

    unbroken = fill(tmp_path / "unbroken.h5").read_bytes()
    monkeypatch.setattr(batches, "_commit", commit_elsewhere)
    monkeypatch.setattr(time, "sleep", lambda _: hidden.rename(committed[-1]))
    assert fill(tmp_path / "maps.h5", made := []).read_bytes() == unbroken
    assert made == [4, 3, 2, 1, 0]

    monkeypatch.setattr(batches, "_NFS_DELAY_S", 0)
    with pytest.raises(cb.InputError, match="every worker shares"):
        fill(tmp_path / "unshared.h5")


def test_damage_is_found(tmp_path):
    whole = fill(tmp_path / "maps.h5").read_bytes()
    path = tmp_path / "damaged.h5"
    for content in (
        whole[:-20],
        whole.replace(values(3).tobytes(), values(4).tobytes()),
        whole.replace(b"breakend", b"breakfst"),
    ):
        path.write_bytes(content)
        with pytest.raises(cb.InputError, match="damaged"), cb.open_pairs(path) as pairs:
            list(pairs)


def test_a_newer_format_is_refused(tmp_path):
    with h5py.File(fill(tmp_path / "maps.h5"), "r+") as file:
        file.attrs["version"] = 2
    with pytest.raises(cb.InputError, match=r"version 2.*upgrade"):
        cb.open_pairs(tmp_path)
    (tmp_path / "run.json").write_text('{"format_version": 2}')
    with pytest.raises(cb.InputError, match=r"version 2.*upgrade"):
        cb.analyze(tmp_path)


def test_too_little_disk_is_found_before_any_map_is_made(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=100)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(cb.InputError, match="5 maps need"):
        fill(tmp_path / "maps.h5", fail_at=4)


def test_a_run_stored_in_version_1_still_opens_whole(tmp_path):
    kept = Path(__file__).parents[2] / "stored_runs/version_1_run"
    folder = shutil.copytree(kept, tmp_path / "run")
    stored = pd.read_csv(kept / "scores.tsv", sep="\t")
    with cb.open_pairs(folder) as pairs:
        assert pairs.table["id"].tolist() == stored["id"].tolist()
        assert pairs.provenance["model"] == "compartment model"
        mse = [
            np.nanmean((perturbed - reference) ** 2, dtype=float) for reference, perturbed in pairs
        ]
    np.testing.assert_allclose(mse, stored["mse"], rtol=1e-5)
    (folder / "maps.h5").rename(tmp_path / "maps.h5")
    assert "compartment model" in cb.analyze(folder).read_text()
    (tmp_path / "maps.h5").rename(folder / "maps.h5")
    np.testing.assert_allclose(
        cb.score(folder, workers=1)["spearman"], stored["spearman"], atol=1e-9
    )
