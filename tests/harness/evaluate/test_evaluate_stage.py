"""The stage from end to end, on a small black box whose maps are quick to score."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import contactbench as cb
from contactbench.harness.cli import main
from contactbench.harness.evaluate.results import read_suite
from contactbench.harness.evaluate.sweeps import is_sweep, variants
from contactbench.harness.running.settings import resolve
from contactbench.harness.storage.folder import RunFolder
from contactbench.maps import unpack
from contactbench.perturbations.genome import decode
from contactbench.perturbations.sites import CONSENSUS
from contactbench.suite.controls import AT_CHANCE
from tests.suite.conftest import write_library  # noqa: F401

QUICK = {"report": False, "workers": 1}

MODEL = """
from pathlib import Path
import numpy as np
from contactbench.maps import Geometry
from contactbench.perturbations.sites import find_matches

def model(one_hot):
    with Path(__file__).with_suffix(".calls").open("a") as calls:
        calls.write("x")
    starts = find_matches(one_hot[0].argmax(axis=1).astype(np.uint8), 0.9).start
    centres = 128 * np.arange(2, 30) + 64
    passed = np.tanh((centres[:, None] - starts) / 100).sum(axis=1)
    gc = one_hot[0, 256:-256, 1:3].reshape(28, -1).mean(axis=1)
    return (0.3 - 0.2 * abs(passed[:, None] - passed) + np.add.outer(gc, gc))[None]

model.geometry = Geometry(4096, 128, crop_bins=2, first_diagonal=1)
"""
PLUG_IN = """
from pathlib import Path
import numpy as np
from contactbench.scoring.contract import scorer

@scorer
def mine(reference, perturbed, power=1):
    with Path(__file__).with_suffix(".calls").open("a") as calls:
        calls.write("x")
    return np.nanmean(abs(perturbed - reference) ** power) * {sign}
"""


def write_inputs(folder, n_sites=60, length_bp=300_000):
    codes = np.random.default_rng(0).choice(4, length_bp, p=[0.4, 0.1, 0.1, 0.4]).astype(np.uint8)
    for k in range(n_sites):
        codes[3000 + 4700 * k :][:19] = CONSENSUS
    (folder / "genome.fa").write_text(f">chr1\n{decode(codes)}\n")
    (folder / "boxed.py").write_text(MODEL)
    return {"genome": folder / "genome.fa", "model": folder / "boxed.py", "workers": 1}


def calls(file):
    return file.with_suffix(".calls").stat().st_size


def stored(folder):
    return read_suite(RunFolder(folder))


def board(folder):
    return pd.read_csv(folder / "tables/leaderboard.tsv", sep="\t", index_col="scorer")


def skills(leaderboard, name):
    return leaderboard.loc[name].drop(["rank", "cpu_ms"])


@pytest.fixture(scope="module")
def generated(tmp_path_factory, write_library):  # noqa: F811
    """A folder that only `generate` has made, evaluated with a user's own experiment."""
    home = tmp_path_factory.mktemp("evaluated")
    lines = ["File,Set,Condition,Replicate"]
    for number, (layout, condition) in enumerate([(0, "wild"), (0, "wild"), (1, "mutant")]):
        write_library(home / f"{number}.cool", layout, seed=number)
        lines.append(f"{number}.cool,own,{condition},{number}")
    (home / "samples.csv").write_text("\r\n".join(lines))
    cb.generate(home / "run", per_kind=5, kinds="random_deletion", **write_inputs(home))
    cb.evaluate(home / "run", samples=home / "samples.csv", **QUICK)
    return home / "run"


@pytest.fixture
def copy(generated, tmp_path):
    return Path(shutil.copytree(generated, tmp_path / "run"))


@pytest.fixture
def plug_in(tmp_path):
    (file := tmp_path / "mine.py").write_text(PLUG_IN.format(sign=1))
    return file


def test_a_folder_without_a_screen_gets_a_leaderboard(generated, capsys):
    returned = cb.evaluate(generated, **QUICK).set_index("scorer")
    printed = capsys.readouterr()
    assert "Scoring" not in printed.err and not (generated / "maps.h5").exists()
    assert "predicted maps and own" in printed.out
    assert max(map(len, printed.out.splitlines())) <= 100
    pd.testing.assert_frame_equal(returned, board(generated), check_dtype=False)
    assert returned.loc["mse", "sites":"experiments"].notna().all()
    assert returned.at["mse", "overall_low"] > 0 and returned.at["mse", "experiments"] > 0.5
    assert (returned.loc[list(AT_CHANCE)[1:], "sites":"experiments"] == 0).all(axis=None)
    steps, scores = stored(generated).distortions
    last = scores[steps["step"] == 99].set_axis(steps["change"].unique())
    assert last.at["intensity", "mse"] == pytest.approx(0.04, rel=1e-4)
    assert last.at["contrast", "pearson"] == pytest.approx(0, abs=1e-9)


def test_task_pairs_are_the_development_split_as_it_was_scored(generated):
    suite, pairs = stored(generated), list(cb.task_pairs(generated))
    development = suite.pairs[suite.pairs["split"] == "development"]
    assert [(each.id, each.answer) for each in pairs] == list(
        development[["id", "answer"]].itertuples(index=False, name=None)
    )
    mse = [np.nanmean((each.reference - each.perturbed) ** 2) for each in pairs]
    np.testing.assert_allclose(mse, suite.scores.loc[development["id"], "mse"], rtol=1e-9)
    with pytest.raises(cb.InputError, match="no family 'site'"):
        cb.task_pairs(generated, "site")


@pytest.mark.slow
def test_a_method_elsewhere_gets_the_verdict_of_the_same_plug_in(copy, tmp_path, capsys):
    def method(reference, perturbed):
        return np.nanmean(abs(perturbed - reference))

    cb.evaluate(copy, scorers=method, export_pairs=(exported := tmp_path / "pairs.h5"), **QUICK)
    as_plug_in, rows = capsys.readouterr().out.splitlines()[-1], []
    with h5py.File(exported) as file:
        assert not {"answer", "family", "task", "split", "case", "edit_start"} & set(file)
        ids, maps = list(file["id"].asstr()), (file["reference"][:], file["perturbed"][:])
        for name, start, n in zip(ids, file["map_offset"][:], file["n_bins"][:], strict=True):
            both = (unpack(side[start:][: n * (n + 1) // 2], n).astype(float) for side in maps)
            rows.append((name, method(*both)))
        pair = next(cb.task_pairs(copy, "planted"))
        start, n = (file[name][ids.index(pair.id)] for name in ("count_offset", "n_bins"))
        counts = file["perturbed_counts"][start : start + n * (n + 1) // 2]
        np.testing.assert_array_equal(counts, pair.counts[1][np.triu_indices(n)])
    assert ids == sorted(stored(copy).pairs["id"])
    pd.DataFrame(rows, columns=["id", "from_r"]).to_csv(table := tmp_path / "r.csv")
    main(["evaluate", str(copy), "--table", str(table), "--no-report", "--workers", "1"])
    assert as_plug_in.replace("method is", "from_r is") in capsys.readouterr().out
    assert skills(board(copy), "from_r").equals(skills(board(copy), "method"))

    with pytest.raises(cb.InputError, match="will not be overwritten"):
        cb.evaluate(copy, export_pairs=table)
    assert "from_r" not in set(cb.evaluate(copy, seed=1, samples="none", **QUICK)["scorer"])
    with pytest.raises(cb.InputError, match="not a pair of this suite"):
        cb.evaluate(copy, tables=table, **QUICK)
    samples = stored(copy).folder.path.parent.glob("seed0-*/design.json")
    first = {"seed": 0, "samples": json.loads(next(samples).read_text())["sample_sources"]}
    assert {"from_r", "method"} < set(cb.evaluate(copy, **first, **QUICK)["scorer"])
    left = cb.evaluate(copy, drop=[table, "method"], **QUICK)
    assert not {"from_r", "method"} & set(left["scorer"])


def test_a_sweep_never_meets_a_test_pair(copy, plug_in, capsys):
    before = board(copy)
    swept = cb.evaluate(copy, scorers=f"{plug_in}:mine[power=1|4]", **QUICK)
    assert {"mine[power=1]", "mine[power=4]"} < set(swept["scorer"])
    assert calls(plug_in) == 2 * (stored(copy).pairs["split"] == "development").sum()
    assert board(copy).equals(before)
    advice = shlex.split(capsys.readouterr().out.splitlines()[-1])
    main([*advice[1:], "--no-report", "--workers", "1"])
    assert len(board(copy).filter(like="mine[", axis=0)) == 1
    assert "the best published method" in capsys.readouterr().out
    assert len(cb.evaluate(copy, **QUICK)) == len(before) + 1  # it is remembered


@given(
    *[st.lists(st.sampled_from(["1", "-2.5", "250kb", "'a|b'", "(1, 2)"]), min_size=1, max_size=3)]
    * 2
)
def test_a_sweep_is_every_combination(first, second):
    spec = f"a=1|2/my.py:f[v={'|'.join(first)}, w={' | '.join(second)}]"
    assert variants(spec) == [f"a=1|2/my.py:f[v={v}, w={w}]" for v in first for w in second]
    assert is_sweep(spec) == (len(first) * len(second) > 1)


@pytest.mark.slow
def test_score_keeps_the_leaderboard_up_to_date(copy, generated, plug_in, capsys):
    cb.predict(copy, workers=1)
    before, predicted = board(copy), calls(generated.parent / "boxed.py")
    cb.score(copy, scorers=plug_in, only=True, workers=1)
    assert board(copy).at["mine", "overall"] > 0.2
    assert skills(board(copy), "mse").equals(skills(before, "mse"))
    scored = calls(plug_in)
    cb.evaluate(copy, **QUICK)
    assert calls(plug_in) == scored and calls(generated.parent / "boxed.py") == predicted

    stored(copy).folder.maps.unlink()
    plug_in.write_text(PLUG_IN.format(sign=-1))
    cb.score(copy, workers=1)
    assert "has no maps" in capsys.readouterr().err
    assert "mine" not in board(copy).index and "mine" not in stored(copy).scores
    cb.evaluate(copy, **QUICK)
    assert "mine is worse than" in capsys.readouterr().out


def test_told_and_chromosome_scorers_are_ranked_apart(copy):
    def told(reference, perturbed, edit_bins):
        return np.nansum(abs(perturbed - reference)[slice(*edit_bins)])

    @cb.scorer(whole="chromosome")
    def whole(reference, perturbed, start_bin, stop_bin):
        assert reference.counts.shape == (330, 330)
        assert reference.counts.sum() == pytest.approx(perturbed.counts.sum(), rel=0.15)
        bins = slice(int(start_bin), int(stop_bin))
        return ((reference.counts[bins, bins] - perturbed.counts[bins, bins]) ** 2).sum()

    scorers = [told, whole, "dchic_mse"]
    found = cb.evaluate(copy, scorers=scorers, strict=True, **QUICK).set_index("scorer")
    # These libraries have no compartments, so dcHiC is ranked but has nothing to find.
    assert found.at["dchic_mse", "track"] == "chromosome"
    assert found.at["dchic_mse", "overall_low"] < 0 < found.at["dchic_mse", "overall_high"]
    assert list(found.loc[["told", "whole"], "track"]) == ["told", "chromosome"]
    assert found.at["whole", "overall"] == found.at["whole", "experiments"] > 0.3
    assert np.isnan(found.at["whole", "sites"]) and np.isnan(found.at["told", "place"])


def test_moved_libraries_are_the_same_suite_and_changed_ones_are_refused(copy, generated, tmp_path):
    moved = shutil.copytree(generated.parent, tmp_path / "moved", ignore=lambda *_: ["run"])
    cb.evaluate(copy, samples=moved / "samples.csv", **QUICK)
    assert stored(copy).folder.name == stored(generated).folder.name
    (moved / "1.cool").unlink()
    with pytest.raises(cb.InputError, match=r"1\.cool has gone or changed"):
        cb.task_pairs(copy)
    with pytest.raises(cb.InputError, match=r"samples\.csv line 3: .*1\.cool is not a file"):
        cb.evaluate(copy, **QUICK)


def test_samples_add_up_from_the_preset_the_config_and_the_options(tmp_path):
    (tmp_path / "measured").mkdir()
    (beside := tmp_path / "measured/samples.tsv").touch()
    (config := tmp_path / "my.toml").write_text('preset = "quick"')
    own = str(tmp_path / "a,b.tsv")
    assert resolve({"config": config, "samples": own}).samples == (
        "runx1",
        "rad21",
        str(beside),
        own,
    )
    assert resolve({"config": config, "samples": ["none", own]}).samples == (own,)
    assert resolve({"preset": "offline"}).samples == ()


def test_a_failed_download_stops_the_run_before_its_work(tmp_path):
    with pytest.raises(cb.InputError, match=r"could not fetch HIC001.*--samples none"):
        cb.run(tmp_path / "run", samples="rad21", **write_inputs(tmp_path))
    assert not (tmp_path / "run").exists()


def test_other_models_and_other_peoples_files_are_refused(copy, tmp_path):
    (other := tmp_path / "boxed.py").write_text(MODEL.replace("0.3 -", "0.4 -"))
    with pytest.raises(cb.InputError, match="other settings or inputs"):
        cb.evaluate(copy, model=other)
    (copy / ".contactbench-files").write_text('+"run.json"')
    with pytest.raises(cb.InputError, match="will not be overwritten"):
        cb.evaluate(copy)
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 1, "identity": {}}))
    with pytest.raises(cb.InputError, match="no model and genome"):
        cb.evaluate(tmp_path)


@pytest.mark.slow
def test_run_ranks_on_a_genome_of_one_window_with_no_strong_site(tmp_path, capsys):
    options = write_inputs(tmp_path, n_sites=0, length_bp=5000)
    with patch("contactbench.harness.run.finish"):
        cb.run(tmp_path / "run", per_kind=3, kinds="random_deletion", **options)
    assert "predicted maps only" in capsys.readouterr().out
    assert board(tmp_path / "run")["overall_low"].isna().all()


@pytest.mark.slow
def test_a_scorer_that_crashes_spoils_no_other(copy, tmp_path):
    (file := tmp_path / "fragile.py").write_text(
        "import os\nimport contactbench as cb\n"
        "@cb.scorer\ndef raises(a, b):\n    assert len(a) < 30, 'too wide'\n    return 0.0\n"
        "@cb.scorer\ndef crashes(a, b):\n    os._exit(1)\n"
    )
    before = board(copy)
    with pytest.raises(cb.InputError, match="crashes crashed its worker"):
        cb.evaluate(copy, scorers=file, **QUICK)
    assert set(board(copy).index) == {*before.index, "raises"}
    assert skills(board(copy), "mse").equals(skills(before, "mse"))


@pytest.mark.slow
def test_a_killed_evaluation_resumes_to_the_same_scores(copy, generated):
    shutil.rmtree(copy / "suite")
    samples = str(generated.parent / "samples.csv")
    words = ["evaluate", str(copy), "--samples", samples, "--no-report", "--workers", "1"]
    with subprocess.Popen([sys.executable, "-m", "contactbench", *words]) as process:
        while not any(copy.glob("suite/*/maps.h5.partial")) and process.poll() is None:
            time.sleep(0.002)
        with pytest.raises(cb.InputError, match="another run is writing"):
            cb.evaluate(copy)
        process.kill()
    assert stored(copy) is None
    main(words)
    assert stored(copy).scores.equals(stored(generated).scores)
