"""`analyze` and `show` in folders that hold other files, many scores, or damaged records."""

import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest

from contactbench.analysis.report.page import report
from contactbench.analysis.selection import select
from contactbench.errors import InputError
from contactbench.harness.analyze.command import analyze
from contactbench.harness.analyze.input import run_scores
from contactbench.harness.analyze.showcase import views_for
from contactbench.harness.score.command import score
from contactbench.harness.show import show
from contactbench.harness.storage.folder import RunFolder
from tests.analysis import made_up


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    run = made_up.run_with_maps(tmp_path_factory.mktemp("scored"), made_up.labels(4, n_bins=24))
    score(run.path, scorers=["mse", "spearman"], only=True, workers=1)
    return run


@pytest.fixture
def run(scored, tmp_path):
    return RunFolder(shutil.copytree(scored.path, tmp_path / "run"))


def kept_views(run):
    return views_for(run, select(run_scores(run)))


@pytest.mark.parametrize("name", ["report.html", "figures/pca.png", "tables/concordance.tsv"])
def test_a_users_file_stops_analyze_before_anything_is_written(run, name):
    (mine := run.path / name).parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    before = set(run.path.rglob("*"))
    with pytest.raises(InputError, match=name):
        analyze(run.path, workers=1)
    assert mine.read_text() == "mine" and set(run.path.rglob("*")) == before


def test_show_replaces_its_own_picture_and_no_other(run, tmp_path):
    (mine := tmp_path / "pair.pair_0.tsv").write_text("mine")
    with pytest.raises(InputError, match="from elsewhere"):
        show(run.path, "pair_0", out=tmp_path)
    assert mine.read_text() == "mine"
    assert show(run.path, "pair_0") == show(run.path, "pair_0", out=run.figures)


@pytest.mark.parametrize("command", [analyze, lambda path: show(path, "pair_0")])
def test_nothing_is_written_or_deleted_through_a_link(run, tmp_path, command):
    (outside := tmp_path / "outside").mkdir()
    (outside / "mine.png").touch()
    run.figures.symlink_to(outside)
    run.update(analysis_files=["figures/mine.png", "../outside/mine.png"])
    with pytest.raises(InputError, match="is a link"):
        command(run.path)
    assert [file.name for file in outside.iterdir()] == ["mine.png"]


def test_hundreds_of_joined_columns_do_not_stop_score(run, tmp_path):
    joined = pd.DataFrame(np.random.default_rng(0).random((4, 500))).add_prefix("other_")
    joined.assign(id=made_up.labels(4)["id"]).to_csv(tmp_path / "joined.csv", index=False)
    assert "other_499" in score(run.path, tables=[tmp_path / "joined.csv"], workers=1)
    assert kept_views(run)
    with pytest.raises(InputError, match=r"502 scores.*`contactbench analyze` with --scores"):
        analyze(run.path)


def test_show_draws_a_pair_of_a_folder_that_holds_only_a_store(run, tmp_path):
    (folder := tmp_path / "store").mkdir()
    shutil.copy(run.maps, folder)
    source = pd.read_csv(show(folder, "pair_1").with_suffix(".tsv"), sep="\t")
    assert set(source["id"]) == {"pair_1"} and "decay_corr" in set(source["method"])


def test_a_showcase_from_other_code_is_used_only_if_it_cannot_be_remade(run):
    with h5py.File(run.showcase, "r+") as file:
        file.attrs["code_version"] = "earlier"
        for group in file.values():
            group["reference"][:] = 0
    assert all(view.reference.any() for view in kept_views(run).values())
    run.maps.unlink()
    assert (views := kept_views(run)) and not any(v.reference.any() for v in views.values())


@pytest.mark.parametrize("damage", ["size", "details", "link"])
def test_a_malformed_showcase_is_refused(run, scored, damage):
    run.maps.unlink()
    with h5py.File(run.showcase, "r+") as file:
        if damage == "size":
            file["0"].attrs["n_bins"] = 10**6
        elif damage == "details":
            file["0"].attrs["details"] = json.dumps([["tads", {}, 0]])
        else:
            del file["0/reference"]
            file["0/reference"] = h5py.ExternalLink(scored.showcase, "0/reference")
    with pytest.raises(InputError, match=r"showcase\.h5 is damaged"):
        kept_views(run)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("run.json", '"provenance": {', '"provenance": 3, "other": {'),
        ("run.json", '"provenance": {', '"analysis_files": 3, "provenance": {'),
        ("scores.json", '"parameters": {}', '"parameters": [1]'),
        ("scores.json", '"score_settings": null', '"score_settings": {}'),
        ("scores.tsv", "\t10000\t", "\tten\t"),
        ("scores.tsv", "\npair_2", '\n"pair_2'),
        ("missing.tsv", "status", "state"),
    ],
)
def test_a_malformed_record_is_named(run, name, old, new):
    text = (run.path / name).read_text()
    assert old in text
    (run.path / name).write_text(text.replace(old, new))
    with pytest.raises(InputError, match=f"{name} is damaged"):
        analyze(run.path, workers=1)


def test_a_notice_opens_the_report_as_text():
    scores = made_up.scores(made_up.table(3))
    page = report(scores, {"notice": "<b>Older</b> maps."}, [], {})
    assert page.index("&lt;b&gt;Older&lt;/b&gt; maps.") < page.index('<h2 id="run">')
    assert 'role="note"' not in report(scores, {}, [], {})
