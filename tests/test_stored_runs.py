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
        if name.startswith("evaluation"):  # there, scc has diagonals that are flat in both maps
            earlier = earlier.drop(columns="scc")
        now = table(folder / name)[earlier.columns]
        pd.testing.assert_frame_equal(now, earlier, rtol=1e-6, atol=1e-9, obj=name)


@pytest.mark.slow
def test_an_evaluated_folder_still_shows_its_scorecard(stored):
    folder = stored("evaluate")
    before = table(folder / "tables/scorecard.tsv")
    (folder / "maps.h5").unlink()
    assert "Scorecard" in cb.analyze(folder, workers=1).read_text()
    pd.testing.assert_frame_equal(table(folder / "tables/scorecard.tsv"), before)


@pytest.mark.slow
def test_variants_under_the_earlier_frame_rule_are_said_to_be(stored, capsys):
    folder = stored("variants")
    cb.score(folder, workers=1)
    notice = next(line for line in capsys.readouterr().err.splitlines() if "predate" in line)
    assert notice.removeprefix("warning: ")[:30] in cb.analyze(folder, workers=1).read_text()
