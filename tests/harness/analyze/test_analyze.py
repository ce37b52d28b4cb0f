"""`analyze` and `show` on a run folder, and the report in a browser."""

import base64
import hashlib
import html
import json
import os
import re
import shutil
import subprocess

import h5py
import numpy as np
import pandas as pd
import pytest

from contactbench.analysis.selection import select
from contactbench.errors import InputError
from contactbench.harness.analyze.command import analyze
from contactbench.harness.analyze.input import run_scores
from contactbench.harness.analyze.showcase import views_for, write_showcase
from contactbench.harness.cli import main
from contactbench.harness.score.command import score
from contactbench.harness.show import show
from contactbench.harness.storage.files import read_written_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.scoring.kernels.features import compare_boundaries
from contactbench.scoring.kernels.tracks import insulation_track
from tests.analysis import made_up

MARKUP = "<img src=x onerror=\"document.title='run'\">$\\x{$"
FIGURES = [
    *("concordance", "concordance_by_kind", "pca", "pca_by_kind", "top_overlap"),
    *("top_overlap_by_kind", "distributions", "normalised_means", "score_clusters"),
    *("mse_vs_correlation", "chess", "top_three", "examples", "parameters", "timings"),
]


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    rows = made_up.labels(25, kinds=[f"={MARKUP}", "random_deletion"])
    rows.loc[:2, "id"] = [MARKUP, "007", "../up"]
    rows.loc[24, "reason"] = f"a breakend {MARKUP}"
    run = made_up.run_with_maps(tmp_path_factory.mktemp("scored"), rows, genome=MARKUP)
    chosen = ["mse", "spearman", "insulation_corr", "tads", "chess_ssim", "chess_sn"]
    score(run.path, scorers=chosen, only=True, workers=1)
    return run


@pytest.fixture
def copy(scored, tmp_path):
    return RunFolder(shutil.copytree(scored.path, tmp_path / "a run"))


@pytest.fixture(scope="module")
def analysed(scored, tmp_path_factory):
    """Analysed after its maps were deleted."""
    run = RunFolder(shutil.copytree(scored.path, tmp_path_factory.mktemp("analysed") / "run"))
    run.maps.unlink()
    run.figures.mkdir()
    for name in ("mine.png", "earlier.png"):
        (run.figures / name).touch()
    run.update(analysis_files=["figures/earlier.png", "scores.tsv"])
    main(["analyze", str(run.path), "--workers", "1"])
    return run


def test_every_figure_is_drawn_without_the_maps_and_only_our_old_files_go(analysed):
    expected = {f"{name}.{suffix}" for name in FIGURES for suffix in ("png", "pdf", "tsv")}
    assert {file.name for file in analysed.figures.iterdir()} == expected | {"mine.png"}
    assert analysed.scores.exists()


def test_tables_keep_the_rows_and_leave_statistics_out(analysed):
    raw = read_written_table(analysed.scores, ["id"])
    table = read_written_table(analysed.tables / "normalised_scores.tsv", ["id"])
    assert list(table["id"]) == list(raw["id"])
    deletions = raw.loc[raw["kind"] == "random_deletion", "mse"]
    np.testing.assert_allclose(table["mse"], raw["mse"] / deletions.mean())
    assert "chess_sn" not in set(read_written_table(analysed.tables / "concordance.tsv")["method"])
    assert "chess_sn" in read_written_table(analysed.tables / "top_pairs.tsv")
    assert "\t=" not in (analysed.tables / "concordance.tsv").read_text()


def test_every_missing_score_is_counted_under_its_reason(analysed):
    table = read_written_table(analysed.tables / "missing_scores.tsv")
    recorded = read_written_table(analysed.missing)
    cells = table["n_pairs"] * table["scores"].str.split(", ").str.len()
    assert (
        cells.groupby(table["reason"]).sum().to_dict()
        == recorded["reason"].value_counts().to_dict()
    )


PROBE = """
addEventListener("load", () => {
  const table = document.getElementById("table-top_pairs");
  const heading = [...table.tHead.rows[0].cells].find((cell) => cell.textContent === "mse");
  const sorted = () => {
    heading.firstChild.click();
    return [...table.tBodies[0].rows].map((row) => +row.cells[heading.cellIndex].dataset.value);
  };
  document.body.textContent = JSON.stringify({
    clicks: [sorted(), sorted()],
    title: document.title,
    text: document.body.innerText,
    pictures: [...document.images].map((image) => [image.src.slice(0, 15), image.naturalWidth]),
    requests: performance.getEntriesByType("resource").length,
    brokenLinks: [...document.querySelectorAll("a[href^='#']")].filter(
      (link) => !document.getElementById(link.hash.slice(1))).length,
  });
});
"""


def test_the_report_works_alone_in_a_browser(analysed, tmp_path):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not browser:
        pytest.skip("Chromium is not on PATH")
    # The page runs no script that its policy does not name, so the probe is added to that.
    allowed = base64.b64encode(hashlib.sha256(PROBE.encode()).digest()).decode()
    page = analysed.report.read_text().replace("script-src", f"script-src 'sha256-{allowed}'")
    (file := tmp_path / "report.html").write_text(page + f"<script>{PROBE}</script>")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--dump-dom"),
        f"--user-data-dir={tmp_path / 'profile'}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    dom = subprocess.run([browser, *flags, file.as_uri()], capture_output=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom.decode(), re.S)[1]))

    top = sorted(read_written_table(analysed.tables / "top_pairs.tsv")["mse"])
    assert seen["clicks"] == [top[::-1], top]
    assert len(seen["pictures"]) == len(FIGURES) + len(top)
    assert all(source == "data:image/webp" and width for source, width in seen["pictures"])
    assert (seen["requests"], seen["brokenLinks"]) == (0, 0)
    assert seen["title"] == f"contactbench: toy model, {MARKUP}"
    assert f"a breakend {MARKUP}" in seen["text"]
    assert seen["text"].index("toy model") < seen["text"].index("Spearman's correlation")


def test_the_showcase_holds_the_chosen_pairs_with_their_tracks_and_calls(copy):
    copy.maps.unlink()
    scores = run_scores(copy)
    (selection,) = select(scores)
    kept = views_for(copy, [selection])
    assert set(kept) == set(selection.wanted())
    for row in selection.examples.values():
        reference, perturbed = made_up.map_pair(48, row)
        view, change = kept[scores.key(row)], perturbed - reference
        np.testing.assert_allclose(view.reference, reference, atol=1e-3)
        np.testing.assert_allclose(view.difference, change, atol=1e-3 * abs(change).max())
        details = {each.method: each.values for each in view.details if not each.varied}
        np.testing.assert_allclose(details["insulation_corr"][1], insulation_track(perturbed))
        calls = details["tads"]
        lost = calls[(calls[:, 0] == 0) & (calls[:, 3] == 1), 1]
        assert list(lost) == list(compare_boundaries(reference, perturbed).lost)
    top = selection.top[0]
    usual = {"window_bins": 10}
    (swept,) = (d for d in kept[scores.key(top)].details if d.varied == usual and "ins" in d.method)
    assert swept.score == pytest.approx(scores.values.at[top, "insulation_corr"])


def test_a_damaged_showcase_is_remade_from_the_maps_or_refused(copy):
    selections, whole = select(run_scores(copy)), copy.showcase.read_bytes()
    copy.showcase.write_bytes(whole[: len(whole) // 2])
    write_showcase(copy)
    copy.maps.unlink()
    assert set(views_for(copy, selections)) == set(selections[0].wanted())
    with h5py.File(copy.showcase, "r+") as file:
        file.attrs["version"] = 2
    with pytest.raises(InputError, match="upgrade"):
        views_for(copy, selections)
    copy.showcase.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="damaged"):
        views_for(copy, selections)


def test_a_showcase_of_other_maps_is_not_used(copy):
    copy.maps.unlink()
    copy.manifest.write_text(json.dumps(json.loads(copy.manifest.read_text()) | {"maps": "other"}))
    assert views_for(copy, select(run_scores(copy))) == {}


def test_show_draws_the_pair_asked_for_inside_the_folder(copy):
    picture = show(copy.path, "../up")
    assert picture.parent == copy.figures and picture.with_suffix(".pdf").exists()
    source = pd.read_csv(picture.with_suffix(".tsv"), sep="\t")
    track = source.query("method == 'insulation_corr' and map == 'reference'")["value"]
    np.testing.assert_allclose(track, insulation_track(made_up.map_pair(48, 2)[0]))


@pytest.mark.parametrize(
    ("pair_id", "options", "message"),
    [
        ("07", {}, "no pair with id '07'; try '007'"),
        ("007", {"frame": "aligned"}, "no pair with frame 'aligned'; try 'shifted'"),
        ("pair_24", {}, "has no maps: a breakend"),
    ],
)
def test_show_says_why_it_cannot(scored, pair_id, options, message):
    with pytest.raises(InputError, match=message):
        show(scored.path, pair_id, **options)


def test_without_the_maps_show_has_only_the_kept_pairs(copy, tmp_path):
    scores = run_scores(copy)
    kept = [pair_id for pair_id, *_ in select(scores)[0].wanted()]
    other = next(pair_id for pair_id in scores.labels["id"] if pair_id not in kept)
    copy.maps.unlink()
    assert show(copy.path, kept[0], out=tmp_path).parent == tmp_path
    with pytest.raises(InputError, match=r"no longer has maps\.h5"):
        show(copy.path, other)


def test_a_run_with_no_scored_pair_still_gets_its_report(tmp_path):
    run = made_up.run_with_maps(tmp_path, made_up.labels(2).assign(reason="mostly N"))
    score(run.path, scorers="mse", only=True, workers=1)
    page = analyze(run.path, workers=1).read_text()
    assert "nothing to analyse" in page and "mostly N" in page


def test_an_unscored_or_mismatched_folder_is_refused(copy):
    read_written_table(copy.scores, ["id"]).drop(columns="tads").to_csv(copy.scores, sep="\t")
    with pytest.raises(InputError, match="does not hold the numbers of tads"):
        analyze(copy.path)
    copy.scores.unlink()
    with pytest.raises(InputError, match="run `contactbench score`"):
        analyze(copy.path)
