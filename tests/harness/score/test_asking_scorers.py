"""Scorers that ask for a pair's facts, a chromosome or a run, through the commands."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import contactbench as cb
from contactbench.harness.score.command import ScorerFailure
from tests.harness.score.test_score_stage import make_store

MANUAL = Path(__file__).parents[3] / "docs" / "adding-a-scorer.md"
MORE = """
@cb.scorer(statistic=True)
def start_bin(reference, perturbed, map_start, bin_bp=7):
    return map_start / bin_bp

@cb.scorer
def reads(reference, perturbed, counts):
    return abs(counts[1].sum() - counts[0].sum())

def totals(reference, perturbed, balanced):
    with open(__file__ + "-calls", "a") as calls:
        calls.write(".")
    return abs(np.nansum(balanced[1].data) - np.nansum(balanced[0].data))

@cb.scorer(whole="chromosome", on=totals)
def total(found, start_bin, stop_bin):
    return found

@cb.scorer(whole="chromosome", on=totals, statistic=True)
def stop_bp(found, start_bin, stop_bin, bin_bp):
    return stop_bin * bin_bp
"""


@pytest.fixture
def plug_in(tmp_path):
    """Every scorer in the manual, and a few more."""
    blocks = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S)
    (tmp_path / "my.py").write_text("\n".join(b for b in blocks if "@cb.scorer" in b) + MORE)
    return tmp_path / "my.py"


def reasons(folder):
    return pd.read_csv(folder / "missing.tsv", sep="\t").groupby("score")["reason"].first()


def test_every_kind_of_scorer_passes_its_check(plug_in):
    reports = cb.check(plug_in)
    assert len(reports) == 8
    assert [str(report) for report in reports if not report.passed] == []


def test_a_comparison_supplies_its_own_reads_and_chromosomes(
    plug_in, tmp_path, make_counts, write_cool
):
    reads = [{c: make_counts(layout=k % 2, seed=k + int(c)) for c in "19"} for k in range(4)]
    files = [write_cool(tmp_path / f"{k}.cool", each) for k, each in enumerate(reads)]
    out, calls = tmp_path / "out", tmp_path / "my.py-calls"
    options = {"window": "500kb", "thin": False, "report": False, "workers": 1}
    cb.compare(*files[:2], out, reference_replicates=files[2:], scorers="mse", **options)
    table = cb.score(out, scorers=plug_in, workers=1)
    assert len(calls.read_text()) == 2 * 3  # chromosomes x pairs of files
    replicates = pd.read_csv(out / "replicates/scores.tsv", sep="\t", dtype={"chrom": str})
    assert replicates["total"].nunique() == 4
    for row in table.itertuples():
        first = row.map_start // row.bin_bp
        bins = np.s_[first : first + row.n_bins, first : first + row.n_bins]
        one, other = (np.triu(each[row.chrom]) for each in reads[:2])
        change = other - one
        assert (row.start_bin, row.stop_bp) == (first, row.window_end)
        assert row.reads == abs((change + np.triu(change, 1).T)[bins].sum())
        assert row.total == pytest.approx(abs(change.sum()) * 0.03**2)
    assert "no edit" in reasons(out)["near_edit"]

    moved = shutil.move(files[0], tmp_path / "away.cool")
    pd.testing.assert_frame_equal(cb.score(out, workers=1), table)
    assert len(calls.read_text()) == 6
    without = cb.score(out, recompute=True, workers=1)
    assert without["reads"].equals(table["reads"]) and without["total"].isna().all()
    assert "has gone or changed" in reasons(out)["total"]
    shutil.move(moved, files[0])
    assert cb.score(out, workers=1)["total"].equals(table["total"])


def test_a_screen_has_a_run_and_model_counts_but_no_chromosome(plug_in, tmp_path):
    run = make_store(tmp_path / "run")
    table = cb.score(run, scorers=plug_in, only=True, workers=1)
    assert table["mse_rank"].equals(table.groupby("frame")["mse"].rank())
    with cb.open_pairs(run) as pairs:
        assert table["reads"][3] == cb.score_pair(*pairs[3], f"{plug_in}:reads")["reads"] > 0
    assert "whole chromosomes" in reasons(run)["coverage"]


@pytest.mark.slow
def test_a_runs_scorer_that_fails_or_crashes_spoils_nothing_else(tmp_path):
    (file := tmp_path / "bad.py").write_text(
        "import os, contactbench as cb\n"
        "of_run = lambda name, **more: cb.scorer(name=name, whole='run', **more)\n"
        "fatal = of_run('fatal')(lambda run, row: os._exit(3))\n"
        "broken = of_run('broken', on=lambda run: 1 / 0)(lambda found, row: 0)\n"
        "side = of_run('side', in_blocks=True)(lambda run, row: len(run.maps(row)[0]))\n"
    )
    run = make_store(tmp_path / "run")
    with pytest.raises(ScorerFailure, match=r"fatal crashed[\s\S]*broken failed[\s\S]*Zero"):
        cb.score(run, scorers=file, only=True, workers=1)
    assert pd.read_csv(run / "scores.tsv", sep="\t")["side"][:-1].eq(48).all()


def test_a_variant_and_its_background_have_their_edits_bins(small, tmp_path):
    (bed := tmp_path / "v.bed").write_text(
        "chr1\t400000\t409000\tgone\tDEL\nchr1\t500000\t509000\ttwice\tDUP\n"
    )
    first = cb.scorer(name="first")(lambda x, y, edit_bins: edit_bins[0])
    stop = cb.scorer(name="stop")(lambda x, y, edit_bins: edit_bins[1])
    cb.score_variants(bed, tmp_path / "run", background=3, report=False, **small)
    table = cb.score(tmp_path / "run", scorers=[first, stop], workers=1)
    offsets = np.array([400_000, 500_000]) - table["map_start"]
    assert table["first"].tolist() == (offsets // table["bin_bp"]).tolist()
    assert table["stop"].tolist() == ((offsets + 8999) // table["bin_bp"] + 1).tolist()
    assert table["first_percentile"].notna().all()
