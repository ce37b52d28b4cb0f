"""The stage from end to end, mostly on a small black box, whose maps are quick to score."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from contactbench.errors import InputError
from contactbench.harness.analyze.command import analyze
from contactbench.harness.analyze.input import run_scores
from contactbench.harness.cli import main
from contactbench.harness.evaluate.command import evaluate
from contactbench.harness.evaluate.folder import EvaluationFolder
from contactbench.harness.evaluate.report import read_evaluation, task_sections
from contactbench.harness.generate import generate
from contactbench.harness.predict.command import predict
from contactbench.harness.run import run
from contactbench.harness.score.command import score
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.plots import save_plot
from contactbench.perturbations.genome import decode
from contactbench.perturbations.sites import CONSENSUS
from contactbench.scoring.contract import scorer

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
def level(reference, perturbed):  # also the name of a column of pairs.tsv
    with Path(__file__).with_suffix(".calls").open("a") as calls:
        calls.write("x")
    return np.nanmean(abs(perturbed - reference)) * {sign}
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


def card(folder):
    return read_evaluation(EvaluationFolder(RunFolder(folder))).scorecard.set_index("scorer")


def sections(folder):
    found = task_sections(RunFolder(folder), run_scores(RunFolder(folder)))
    return {section.title: section for section in found}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluated")
    with patch("contactbench.harness.run.finish"):  # one test below draws the whole report
        run(folder / "run", per_kind=24, kinds="random_deletion", **write_inputs(folder))
    return folder / "run"


@pytest.fixture
def copy(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "run"))


def test_run_tests_every_scorer_on_every_task(finished):
    table = card(finished)
    assert set(run_scores(RunFolder(finished)).methods) < set(table.index)
    mse = table.loc["mse"]
    assert mse["detection_remapped_low"] > 0.9 and mse["dose_response"] > 0.9
    assert mse["floor_moved"] > 0.9 and mse["floor_reads"] > 0.9
    assert mse["cpu_ms_per_pair"] > 0 and mse["nearest"] in table.index.drop("mse")

    curves = sections(finished)["Simulated distortions"].figures[0].source
    last = curves[curves["step"] == 99].set_index(["method", "distortion"])["score"]
    assert last["mse", "intensity"] == pytest.approx(0.04, rel=1e-4)
    assert last["mse", "noise"] == pytest.approx(0.04, rel=0.25)
    assert last["pearson", "contrast"] == pytest.approx(0, abs=1e-9)


def test_no_control_passes_any_task_of_the_extrusion_model(tmp_path):
    generate(tmp_path, preset="offline", per_kind=1)
    predict(tmp_path, tmp_path, workers=1)
    score(tmp_path, scorers="mse", only=True, workers=1)
    evaluate(tmp_path, per_kind=30, report=False, workers=1)
    results = read_evaluation(EvaluationFolder(RunFolder(tmp_path))).results.dropna(subset="p")
    by_scorer = dict(iter(results.set_index("measure").groupby("scorer")))
    mse = by_scorer.pop("mse")
    assert len(mse) == 11 and len(by_scorer) == 3
    assert mse.loc[["detection_aligned", "dose_response", "bins_8192"], "beats_chance"].all()
    for name, own in by_scorer.items():
        assert not own["beats_chance"].any(), name
        assert (own["value"] <= own["chance"]).all() or name == "control: random"


@pytest.mark.slow
def test_a_plug_in_reaches_the_scorecard_without_the_model_or_any_maps(copy, finished, tmp_path):
    (plug_in := tmp_path / "mine.py").write_text(PLUG_IN.format(sign=1))
    predicted = calls(finished.parent / "boxed.py")
    score(copy, scorers=plug_in, workers=1)
    scored = calls(plug_in)
    assert card(copy).at["level", "detection_remapped"] > 0.9
    evaluate(copy, report=False, workers=1)
    assert calls(plug_in) == scored and calls(finished.parent / "boxed.py") == predicted

    plug_in.write_text(PLUG_IN.format(sign=-1))
    score(copy, workers=1)
    for store in copy.rglob("maps.h5"):
        store.unlink()
    report = analyze(copy, workers=1).read_text()
    table = pd.read_csv(copy / "tables/scorer_comparison.tsv", sep="\t")
    assert set(table["scorer"]) == {"level"}
    verdicts = table.set_index(["measure", "built_in"])["verdict"]
    assert verdicts["detection_remapped", "mse"] == "worse"
    assert "only a proxy for the truth" in report
    for name in ("scorecard", "scorer_comparison", "distortions", "distortion_steps", "strengths"):
        assert all((copy / f"figures/{name}.{end}").exists() for end in ("png", "pdf", "tsv"))
        assert f"figure-{name}" in report
        assert "level" in (copy / f"figures/{name}.tsv").read_text().partition("\n")[2]


def test_task_scores_follow_the_runs_scorers(copy, tmp_path):
    @scorer
    def from_python(reference, perturbed):
        return float(np.nanmax(abs(perturbed - reference)))

    (table := tmp_path / "r.tsv").write_text("id\tfrom_r\nrandom_deletion_0\t1\n")
    score(copy, scorers=[from_python, "ssim[window_bins=5]"], tables=table, workers=1)
    before = card(copy).loc["from_python"]
    assert set(card(copy).index[:2]) == {"from_python", "ssim[window_bins=5]"}
    score(copy, drop="ssim[window_bins=5]", workers=1)  # the object is no longer at hand
    assert card(copy).loc["from_python"].equals(before)
    assert "ssim[window_bins=5]" not in card(copy).index
    assert "Not scored on the tasks: from_r." in sections(copy)["Scorecard"].caption


def test_a_changed_scorers_old_results_are_never_shown(copy, tmp_path, capsys):
    (plug_in := tmp_path / "mine.py").write_text(PLUG_IN.format(sign=1))
    score(copy, scorers=plug_in, workers=1)
    (copy / "evaluation/maps.h5").unlink()
    plug_in.write_text(PLUG_IN.format(sign=-1))
    score(copy, workers=1)
    assert "has no maps" in capsys.readouterr().err
    assert "level" not in card(copy).index and "mse" in card(copy).index


@pytest.mark.slow
def test_a_scorer_that_fails_only_on_task_maps_spoils_nothing_else(copy, tmp_path, capsys):
    (plug_in := tmp_path / "fragile.py").write_text(
        "import os, numpy as np\n"
        "from contactbench.scoring.contract import scorer\n"
        "@scorer\n"
        "def raises(a, b):\n"
        "    assert not np.nanmin(b - a) > 0.1, 'too bright'\n"
        "    return 0.0\n"
        "@scorer\n"
        "def crashes(a, b):\n"
        "    return os._exit(1) if np.nanmin(b - a) > 0.1 else 0.0\n"
    )
    before = card(copy).loc["mse", "detection_remapped"]
    score(copy, scorers=plug_in, workers=1)
    said, after = capsys.readouterr().err, card(copy)["detection_remapped"]
    assert "raises failed on" in said and "too bright" in said and "crashed its worker" in said
    assert after["mse"] == before and after["raises"] == 0.5 and np.isnan(after["crashes"])
    assert "crashes" in sections(copy)["Simulated distortions"].figures[0].caption


@pytest.mark.slow
def test_a_killed_evaluation_resumes_to_the_same_scores(copy, finished):
    shutil.rmtree(copy / "evaluation")
    command = [Path(sys.executable).with_name("contactbench"), "evaluate", copy, "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (copy / "evaluation/maps.h5.partial").exists() and process.poll() is None:
            time.sleep(0.002)
        with pytest.raises(InputError, match="another run is writing"):
            evaluate(copy)
        process.kill()
    assert not (copy / "evaluation/scores.tsv").exists()
    with pytest.raises(InputError, match="per_kind was 24 and is now 30"):
        evaluate(copy, per_kind=30)
    main(["evaluate", str(copy), "--no-report", "--workers", "1"])
    again, first = ((each / "evaluation/scores.tsv").read_text() for each in (copy, finished))
    assert again == first


def test_other_inputs_and_other_peoples_files_are_refused(copy, tmp_path):
    shutil.rmtree(copy / "evaluation")
    (other := tmp_path / "boxed.py").write_text(MODEL.replace("0.3 -", "0.4 -"))
    with pytest.raises(InputError, match="other settings or inputs"):
        evaluate(copy, model=other)
    (copy / "evaluation").mkdir()
    (copy / "evaluation/scores.tsv").write_text("mine")
    with pytest.raises(InputError, match="will not be overwritten"):
        evaluate(copy)
    (tmp_path / "run.json").write_text(
        json.dumps({"format_version": 1, "identity": {"source": "compare"}})
    )
    with pytest.raises(InputError, match="no model and genome"):
        evaluate(tmp_path)


def test_a_genome_of_one_block_with_no_strong_site_still_gets_a_scorecard(tmp_path):
    options = write_inputs(tmp_path, n_sites=0, length_bp=4200)
    generate(out := tmp_path / "run", per_kind=3, kinds="random_deletion", **options)
    predict(out, out, workers=1)
    score(out, scorers="ssim[window_bins=3]", only=True, workers=1)
    assert len(evaluate(out, report=False, workers=1)) == 4
    section = sections(out)["Scorecard"]
    assert "consensus is inserted" in section.caption
    assert "no intervals" in section.figures[0].caption
    save_plot(tmp_path / "card", section.figures[0], "")
    assert (tmp_path / "card.png").stat().st_size > 10_000
