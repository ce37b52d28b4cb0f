"""Run folders that release 0.1.0 wrote. They are never regenerated, and must always open whole.

Each was scored with a plug-in, `peak.py`, that is no longer at hand. Caches and figures were left
out, and paths made relative.
"""

import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import contactbench as cb
from contactbench.harness.evaluate.report import read_evaluations
from contactbench.harness.storage.files import write_table
from contactbench.harness.storage.folder import RunFolder


@pytest.fixture
def stored(tmp_path):
    def unpack(command):
        with tarfile.open(Path(__file__).parent / f"stored_runs/version_1_{command}.tar.xz") as tar:
            tar.extractall(tmp_path, filter="data")
        return tmp_path / command

    return unpack


def table(path):
    return pd.read_csv(path, sep="\t")


@pytest.mark.parametrize("command", ["variants", "mutagenesis", "compare", "evaluate"])
def test_scoring_again_keeps_every_stored_value(stored, command):
    folder = stored(command)
    files = [file for file in folder.rglob("*") if file.is_file()]
    names = ["scores.tsv", "percentiles.tsv", "replicates/scores.tsv", "evaluation/scores.tsv"]
    before = {name: table(folder / name) for name in names if (folder / name).exists()}
    with cb.open_pairs(folder) as pairs:
        mse = [pd.Series((b.astype(float) - a).ravel() ** 2).mean() for a, b in pairs]
    np.testing.assert_allclose(mse, before["scores.tsv"]["mse"], rtol=1e-9)

    cb.score(folder, workers=1)
    assert all(file.exists() for file in files)
    for name, earlier in before.items():
        now = table(folder / name)[earlier.columns]
        pd.testing.assert_frame_equal(now, earlier, rtol=1e-6, atol=1e-9, obj=name)


def test_an_evaluated_folder_keeps_its_scorecard_when_it_is_scored_again(stored):
    run = RunFolder(stored("evaluate"))
    before = table(run.tables / "scorecard.tsv")
    cb.score(run, workers=1)
    section = read_evaluations(run).sections(None)[0]
    assert "earlier release" in section.title
    write_table(run.tables / "scorecard.tsv", section.tables[0].rows)
    pd.testing.assert_frame_equal(table(run.tables / "scorecard.tsv"), before)


@pytest.mark.slow
def test_an_evaluated_folder_still_shows_its_scorecard_and_its_pairs(stored):
    folder = stored("evaluate")
    before = table(folder / "tables/scorecard.tsv")
    pair = table(folder / "evaluation/scores.tsv").iloc[0]
    drawn = table(cb.show(folder / "evaluation", pair["id"]).with_suffix(".tsv"))
    assert drawn.loc[drawn["method"] == "mse", "score"].iloc[0] == pytest.approx(pair["mse"])

    for maps in folder.rglob("maps.h5"):
        maps.unlink()
    report = cb.analyze(folder, workers=1).read_text()
    assert "Scorecard of the earlier release" in report and "figure-distortions" in report
    pd.testing.assert_frame_equal(table(folder / "tables/scorecard.tsv"), before)


@pytest.mark.slow
def test_variants_under_the_earlier_frame_rule_are_said_to_be(stored, capsys):
    folder = stored("variants")
    cb.score(folder, workers=1)
    notice = next(line for line in capsys.readouterr().err.splitlines() if "predate" in line)
    assert notice.removeprefix("warning: ")[:30] in cb.analyze(folder, workers=1).read_text()
