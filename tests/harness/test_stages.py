"""Generate and predict, and the whole pipeline on the extrusion model."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import contactbench as cb
from contactbench.harness.cli import main
from contactbench.harness.predict import command as predict
from contactbench.harness.running.settings import resolve
from contactbench.harness.storage.folder import RunFolder

HEADER = "id\tkind\tchrom\twindow_start\tposition\tdeleted_length\tinserted\n"


def failure(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    assert stop.value.code == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert message.startswith("error: ")
    return message


def test_bad_input_stops_a_run_with_one_line_and_leaves_nothing(tmp_path, capsys, small):
    out = tmp_path / "run"
    (short := tmp_path / "short.fa").write_text(">a\nACGT\n")
    (mouse := tmp_path / "other.bed").write_text("chr19\t1\t5\n")
    own = ["--genome", small["genome"], "--model", small["model"]]
    for arguments, message in [
        (["--genome", short, "--weights", tmp_path / "none.h5"], "no such file"),
        (["--genome", short, "--weights", short], "not Akita's weights"),
        (["--genome", short, "--model", "extrusion"], "no eligible window"),
        ([*own, "--per-kind", 5000], "CTCF sites"),
        ([*own, "--blacklist", mouse], "no chromosome of"),
        ([*own, "--cell-type", "HFF"], "no cell type 'HFF'"),
        ([*own, "--scorer", "sim"], "sim"),
    ]:
        assert message in failure(capsys, "run", "--out", out, *arguments)
        assert not out.exists()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a\tk\t9\t0\t5\t1\t", "line 2: chrom '9' is not in the genome"),
        ("a\tk\t1\t800000\t850000\t1\t", "outside its chromosome"),
        ("a\tk\t1\t100\t5\t1\t", "position '5' is outside its window"),
        ("a\tk\t1\t0\t199990\t20\t", "runs past its window's end"),
        ("a\tk\t1\t0\t5\t1\tACGU", "is not DNA"),
        ("a\tk\t1\t0\t5\t1\t\na\tk\t1\t0\t6\t1\t", "line 3: id 'a' is used twice"),
    ],
)
def test_a_bad_edit_is_refused_by_its_line(tmp_path, small, row, message):
    (edits := tmp_path / "edits.tsv").write_text(f"{HEADER}{row}\n")
    with pytest.raises(cb.InputError, match=message):
        cb.predict(edits, tmp_path / "run", **small)


def test_identical_windows_are_predicted_and_stored_once(tmp_path, small):
    rows = ["a\tk\t1\t0\t90000\t5\t", "b\tk\tchr1\t0\t90000\t5\tNNNNN", "c\tk\t1\t0\t90000\t0\t"]
    (edits := tmp_path / "edits.tsv").write_text(HEADER + "\n".join(rows))
    with cb.open_pairs(cb.predict(edits, tmp_path / "run", **small)) as pairs:
        assert pairs.table["frame"].tolist() == ["shifted", "remapped"] * 3
        assert pairs.map_ids.tolist() == [[0, 2], [0, 1], [0, 3], [0, 3], [0, 0], [0, 0]]
        assert set(pairs.table["map_start"]) == {20_000}


def test_later_stages_need_only_the_folder_and_workers_change_nothing(tmp_path, small):
    staged, other = tmp_path / "staged", tmp_path / "other"
    edits = cb.generate(staged, per_kind=6, score_settings=2023, **small)
    main(["predict", str(staged), "--workers", "2"])
    cb.predict(edits, other, **small)
    with cb.open_pairs(staged) as one, cb.open_pairs(other) as two:
        assert len(one) == 36
        np.testing.assert_array_equal(list(one), list(two))
    cb.score(staged, workers=1)
    assert json.loads((staged / "scores.json").read_text())["score_settings"] == "2023"


@pytest.mark.slow
def test_with_a_gpus_threads_the_cores_score_while_maps_arrive(tmp_path, small, monkeypatch):
    edits = cb.generate(tmp_path / "plain", per_kind=40, **small)
    cb.predict(edits, tmp_path / "plain")
    expected = cb.score(tmp_path / "plain", workers=1)

    on_threads = replace(
        predict.find_predictor(resolve(small)), workers=cb.Workers(2, threads=True)
    )
    monkeypatch.setattr(predict, "find_predictor", lambda _: on_threads)
    cb.predict(edits, tmp_path / "ahead", **small)
    monkeypatch.setattr("contactbench.scoring.batch._score_pairs", None)  # no pair is left to score
    pd.testing.assert_frame_equal(cb.score(tmp_path / "ahead", workers=1), expected)


def test_a_folder_is_not_reused_for_other_settings_or_inputs(tmp_path, small):
    cb.generate(tmp_path, per_kind=2, **small)
    cb.predict(tmp_path, tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(cb.InputError, match="per_kind was 2 and is now 3; seed was 0 and is now 1"):
        cb.run(tmp_path, per_kind=3, seed=1, **small)
    with pytest.raises(cb.InputError, match=r"frame was \['shifted', 'remapped'\]"):
        cb.predict(tmp_path, tmp_path, frame="shifted")
    with pytest.raises(cb.InputError, match="table_of_edits was"):
        cb.predict(cb.generate(tmp_path)[:2], tmp_path)
    with pytest.raises(cb.InputError, match="command was run and is now mutagenesis"):
        cb.mutagenesis("1:300000-300400", tmp_path, **small)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_predict_keeps_a_generated_screens_design_and_refuses_other_edits(tmp_path, small):
    edits = cb.generate(tmp_path, per_kind=2, seed=5, score_settings=2023, **small)
    with pytest.raises(cb.InputError, match="holds other edits"):
        cb.predict(edits[:2], tmp_path, **small)
    cb.predict(tmp_path / "perturbations.tsv", tmp_path, **small)
    settings = RunFolder(tmp_path).record()["settings"]
    assert (settings["per_kind"], settings["seed"], settings["score_settings"]) == (2, 5, "2023")


def test_a_users_own_files_are_not_overwritten(tmp_path, small):
    for name in ("perturbations.tsv", "scores.tsv"):
        (folder := tmp_path / name).mkdir()
        (folder / name).write_text("mine")
        with pytest.raises(cb.InputError, match="not be overwritten"):
            cb.run(folder, per_kind=2, **small)
        assert (folder / name).read_text() == "mine"


def test_two_runs_cannot_write_one_folder(tmp_path):
    command = ["-m", "contactbench", "generate", tmp_path, "--preset", "offline"]
    with RunFolder(tmp_path).lock():
        second = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert second.returncode == 1
    assert "another run is writing" in second.stderr


def test_the_offline_preset_runs_from_genome_to_figures(tmp_path, capsys):
    main(["run", "--preset", "offline", "--per-kind", "6", "--no-evaluate", "--out", str(tmp_path)])
    assert str(tmp_path / "report.html") in capsys.readouterr().err
    scores = pd.read_csv(tmp_path / "scores.tsv", sep="\t")
    assert scores.groupby(["frame", "kind"]).size().tolist() == [6] * 6
    with cb.open_pairs(tmp_path) as pairs:
        assert (pairs.provenance["model"], pairs.provenance["seed"]) == ("extrusion model", 0)
        alone = cb.score_pair(*pairs[3])
    np.testing.assert_allclose(scores.loc[3, list(alone)].astype(float), list(alone.values()), 1e-9)
    figures = " ".join(file.name for file in (tmp_path / "figures").glob("*.png"))
    assert all(name in figures for name in ("concordance", "pca", "overlap"))


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, contactbench.harness.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_every_public_name_exists():
    assert all(getattr(cb, name) is not None for name in cb.__all__)
