"""The report and `show` on a folder that only `generate` and `evaluate` have made."""

import html
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import contactbench as cb
from contactbench.errors import InputError
from contactbench.harness.evaluate.report import read_evaluations
from contactbench.harness.evaluate.results import read_suite
from contactbench.harness.evaluate.task_pair import task_pair
from contactbench.harness.storage.folder import RunFolder
from contactbench.perturbations.genome import decode
from contactbench.perturbations.simulated import random_dna

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/own_model.py"
PLUG_INS = """
import numpy as np
import contactbench as cb

@cb.scorer
def squares(reference, perturbed):
    return float(np.nanmean((perturbed - reference) ** 2))

@cb.scorer
def cubed(reference, perturbed):
    return float(np.nanmean((perturbed - reference) ** 2)) ** 3
"""


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    dna = decode(random_dna(900_000, np.random.default_rng(0)))
    (genome := folder / "genome.fa").write_text(f">chr1\n{dna}\n")
    (plug_ins := folder / "mine.py").write_text(PLUG_INS)
    run = folder / "run"
    cb.generate(run, genome=genome, model=EXAMPLE, per_kind=2, kinds="random_deletion")
    cb.evaluate(run, scorers=plug_ins, report=False, workers=1)
    return run


@pytest.fixture
def copy(evaluated, tmp_path):
    return Path(shutil.copytree(evaluated, tmp_path / "run"))


def tables(folder, chosen=()):
    sections = read_evaluations(RunFolder(folder)).sections(None, chosen)
    found = {table.name: table.rows for section in sections for table in section.tables}
    return {name: rows.rename(columns={"method": "scorer"}) for name, rows in found.items()}


def rows_of(table, scorer):
    own = table[table["scorer"] == scorer].reset_index(drop=True)
    return own.drop(columns=["scorer", "cpu_ms", "sentence"], errors="ignore")


def test_a_score_and_its_cube_have_the_same_rows_and_hiding_changes_none(evaluated):
    whole, fewer = tables(evaluated), tables(evaluated, ["cubed", "scc"])
    by_scorer = [name for name, table in whole.items() if "scorer" in table]
    assert {"leaderboard", "strengths", "skill_by_task", "verdicts"} <= set(by_scorer)
    for name in by_scorer:
        expected = rows_of(whole[name], "squares")
        assert len(expected) and rows_of(fewer[name], "squares").empty
        pd.testing.assert_frame_equal(rows_of(whole[name], "cubed"), expected, obj=name)
        pd.testing.assert_frame_equal(rows_of(fewer[name], "cubed"), expected, obj=name)


def test_a_pair_of_every_family_is_shown_with_its_true_change(evaluated):
    suite = read_suite(RunFolder(evaluated))
    for row in suite.pairs.drop_duplicates(["family", "answer"]).itertuples():
        shown = task_pair(suite, row.id)
        assert shown.true_change.shape == shown.view.reference.shape
        assert shown.scores.at["mse", "score"] == pytest.approx(
            np.nanmean(shown.view.difference**2)
        )
        if row.family in ("planted", "nuisance"):
            assert shown.true_change.any() == bool(row.answer)


def test_show_finds_a_suites_pair_or_says_why_not(copy):
    suite = read_suite(RunFolder(copy))
    pair_id = suite.pairs["id"][0]
    assert cb.show(suite.folder.path, pair_id) == copy / f"figures/pair.{pair_id}.png"
    with pytest.raises(InputError, match=f"no pair with id .*; try '{pair_id}'"):
        cb.show(copy, pair_id[:-1])
    suite.folder.maps.unlink()
    with pytest.raises(InputError, match="has no maps"):
        cb.show(copy, pair_id)


@pytest.mark.slow
def test_the_report_opens_with_the_leaderboard_without_a_screen_or_any_maps(copy):
    suite, table = read_suite(RunFolder(copy)), copy / "tables/leaderboard.tsv"
    written, verdict = table.read_bytes(), suite.verdict()
    suite.folder.maps.unlink()
    report = html.unescape(cb.analyze(copy, workers=1).read_text())
    opening = report[report.index("<h1>") : report.index('<h2 id="run">')]
    assert "figure-leaderboard" in opening and verdict.suite.digest in opening
    assert all(sentence in opening for sentence in verdict.comparisons["sentence"])
    assert "figure-planted_changes" in report and table.read_bytes() == written

    cb.analyze(copy, scores="cubed", workers=1)
    assert set(table.read_bytes().splitlines()) < set(written.splitlines())
    with pytest.raises(InputError, match="--scores cannot be 'cube'"):
        cb.analyze(copy, scores="cube")
