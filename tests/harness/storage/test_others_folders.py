"""Folders that hold the user's own files, or that someone else made."""

import errno
import fcntl
import json
import os
import shutil

import h5py
import numpy as np
import pytest

import contactbench as cb
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import atomic
from contactbench.harness.storage.folder import RunFolder

LEAVES_A_MARK = "import pathlib; pathlib.Path(__file__).with_suffix('.ran').touch()\n"
PEAK = """
import numpy as np, contactbench as cb
@cb.scorer
def peak(reference, perturbed, power=1):
    return np.nanmax(np.abs(perturbed - reference)) ** power
"""


@pytest.fixture
def become_another_user(tmp_path, monkeypatch):
    def switch():
        for mark in tmp_path.rglob("*.ran"):
            mark.unlink()
        monkeypatch.setenv("CONTACTBENCH_CACHE", str(tmp_path / "another cache"))

    return switch


@pytest.fixture
def imported(tmp_path):
    contacts = np.eye(30) - 0.5
    np.savez(tmp_path / "maps.npz", reference=[contacts] * 2, perturbed=[-contacts, contacts])
    return cb.import_maps(tmp_path / "maps.npz", out=tmp_path / "run").parent


def test_a_strangers_plug_in_keeps_its_column_and_runs_only_once_named(
    imported, tmp_path, become_another_user, capsys
):
    (theirs := tmp_path / "theirs.py").write_text(LEAVES_A_MARK + PEAK)
    cb.score(imported, scorers=theirs, only=True, workers=1)
    theirs.write_text(LEAVES_A_MARK + PEAK.replace("return", "return 5 *"))
    become_another_user()
    for _ in range(2):
        assert cb.score(imported, scorers="mse", workers=1)["peak"].tolist() == [1, 0]
    assert f"--scorer {theirs}" in capsys.readouterr().err
    assert not list(tmp_path.glob("*.ran"))
    assert cb.score(imported, scorers=theirs, workers=1)["peak"].tolist() == [5, 0]
    theirs.write_text(PEAK)
    assert cb.score(imported, workers=1)["peak"].tolist() == [1, 0]


def test_a_module_that_was_named_elsewhere_does_not_allow_its_namesake(
    imported, tmp_path, monkeypatch
):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/my_method.py").write_text(PEAK)
    monkeypatch.chdir(tmp_path / "mine")
    cb.score(imported, scorers="my_method:peak", only=True, workers=1)
    (imported / "my_method.py").write_text(LEAVES_A_MARK + PEAK)
    monkeypatch.chdir(imported)
    assert "peak" in cb.score(imported, workers=1)
    assert not list(imported.glob("*.ran"))


def test_a_strangers_settings_run_no_code_and_name_no_address(tmp_path, small, become_another_user):
    theirs = tmp_path / "theirs"
    (model := tmp_path / "model.py").write_text(small["model"].read_text() + LEAVES_A_MARK)
    (plug_in := tmp_path / "plug_in.py").write_text(LEAVES_A_MARK + PEAK)
    cb.generate(theirs, **small | {"model": model}, per_kind=1, scorers=[plug_in])
    record = json.loads((theirs / "run.json").read_text())
    record["settings"] |= {"scheduler": "no scheduler", "mirror": "no mirror"}
    (theirs / "run.json").write_text(json.dumps(record))
    become_another_user()

    for command in (lambda: cb.predict(theirs, tmp_path / "mine"), lambda: cb.run(theirs)):
        with pytest.raises(cb.InputError, match=f"give --model {model}"):
            command()
    assert not list(tmp_path.glob("*.ran"))
    cb.predict(theirs, theirs, model=model, workers=1)
    assert "peak" not in cb.score(theirs, workers=1)
    assert not (tmp_path / "plug_in.ran").exists()


@pytest.mark.parametrize("name", ["scores.tsv", "scores.json", "missing.tsv", "showcase.h5"])
def test_a_file_put_into_a_run_folder_is_never_replaced(imported, name):
    (imported / name).write_text('{"note": "mine"}')
    with pytest.raises(cb.InputError, match=f"holds {name} from elsewhere"):
        cb.score(imported, workers=1)
    assert (imported / name).read_text() == '{"note": "mine"}'


@pytest.mark.parametrize("text", ['{"note": "mine"}', "[]", "mine"])
def test_the_users_own_run_json_is_kept(tmp_path, small, text):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(cb.InputError, match=r"run\.json"):
        cb.generate(tmp_path, per_kind=1, **small)
    assert (tmp_path / "run.json").read_text() == text


def test_a_folder_copied_without_its_hidden_files_is_still_ours(imported):
    expected = cb.score(imported, scorers="mse", only=True, workers=1)
    (imported / ownership.RECORD_NAME).unlink()
    assert cb.score(imported, workers=1).equals(expected)


def test_a_forged_record_reaches_nothing_outside_its_folder(tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    (precious := tmp_path / "precious.txt").write_text("mine")
    (theirs / "tracks").symlink_to(tmp_path)
    names = ["../precious.txt", str(precious), "tracks/precious.txt"]
    (theirs / ownership.RECORD_NAME).write_text("\n".join(f"+{json.dumps(n)}" for n in names))
    assert ownership.owned(theirs) == []
    with pytest.raises(cb.InputError, match="is a link"):
        ownership.reserve(theirs, [theirs / "tracks/precious.txt"])


def test_a_discarded_name_is_no_longer_ours(tmp_path):
    ownership.reserve(tmp_path, [file := tmp_path / "a.bed"])
    file.write_text("ours")
    ownership.discard(tmp_path, [file])
    file.write_text("mine")
    ownership.discard(tmp_path, [file])
    assert file.read_text() == "mine"


def test_only_this_runs_leftovers_are_swept(imported):
    (leftover := imported / ".unfinished-0123456789ab-run.json").touch()
    with (
        atomic(imported / "thousand/run.json") as inner,
        atomic(imported / "chess.tsv") as beside,
    ):
        inner.touch()
        beside.touch()
        with RunFolder(imported).lock():
            assert inner.exists() and beside.exists() and not leftover.exists()


def test_maps_open_beside_a_notebooks_own_handle(imported):
    with h5py.File(imported / "maps.h5"), cb.open_pairs(imported) as pairs:
        assert pairs[0][0][0, 1] == -0.5
    with cb.open_pairs(imported), h5py.File(imported / "maps.h5") as file:
        assert file.attrs["format"] == "contactbench-maps"


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_disk_without_locks_still_has_one_writer(imported, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    assert cb.score(imported, scorers="mse", only=True, workers=1)["mse"].tolist() == [1, 0]
    with RunFolder(imported).lock():
        shutil.copy(imported / ".lock-held", imported / "a live holder's marker")
    (imported / "a live holder's marker").rename(imported / ".lock-held")
    with pytest.raises(cb.InputError, match="another run is writing"):
        cb.score(imported)
