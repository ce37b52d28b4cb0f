import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from contactbench.errors import InputError
from contactbench.harness.compare.command import compare
from contactbench.harness.score.command import score
from contactbench.harness.storage import ownership

QUICK = {"window": "500kb", "thin": False, "report": False, "workers": 1}


@pytest.fixture(scope="module")
def files(tmp_path_factory, make_counts, write_cool):
    folder = tmp_path_factory.mktemp("samples")
    return [
        write_cool(folder / f"{k}.cool", {"1": make_counts(layout=int(k == 1), seed=k)})
        for k in range(4)
    ]


@pytest.fixture(scope="module")
def compared(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    compare(*files[:2], folder, reference_replicates=files[2], **QUICK)
    return folder


@pytest.fixture
def out(compared, tmp_path):
    return shutil.copytree(compared, tmp_path / "out")


def table(path, **options):
    return pd.read_csv(path, sep="\t", **options)


def track(folder, name):
    return table(folder / f"tracks/{name}.bedGraph", names=["chrom", "start", "end", "value"])


def test_every_derived_file_follows_new_settings(files, out, tmp_path):
    before = table(out / "replicates/scores.tsv")
    scores = score(out, score_settings=2023, workers=1)
    np.testing.assert_allclose(track(out, "score_ssim")["value"], scores["ssim"], rtol=5e-6)
    assert (table(out / "replicates/scores.tsv")["ssim"] != before["ssim"]).all()
    sides = [track(out, f"directionality_{side}") for side in ("reference", "perturbed")]
    first_window = [side.query("end <= 500_000")["value"] for side in sides]
    assert len(first_window[0]) == 524
    rho = spearmanr(*first_window).statistic
    assert 1 - rho == pytest.approx(scores["directionality_corr"][0], abs=1e-5)  # five digits

    fresh = tmp_path / "fresh"
    compare(*files[:2], fresh, reference_replicates=files[2], score_settings=2023, **QUICK)
    for pattern in ("tracks/*", "percentiles.tsv", "replicates/*.tsv"):
        for path in fresh.glob(pattern):
            assert path.read_text() == (out / path.relative_to(fresh)).read_text(), path.name


def test_scores_come_and_go_with_their_own_files_and_other_tracks_stay(out, tmp_path):
    (tmp_path / "mine.py").write_text("def peak(a, b):\n    return abs(a - b).max()\n")
    names = {"x y": 1.0, "x/y": 2.0, "MSE": 3.0}
    given = table(out / "scores.tsv")[["id"]].assign(**names)
    given.to_csv(tmp_path / "t.tsv", sep="\t", index=False)
    (out / "tracks/score_by_hand.bedGraph").write_text("mine")
    before = {path.name: path.stat().st_ino for path in (out / "tracks").iterdir()}

    score(out, scorers=f"{tmp_path}/mine.py:peak", tables=tmp_path / "t.tsv", workers=1)
    added = [path for path in (out / "tracks").iterdir() if path.name not in before]
    assert len({name.lower() for name in (*before, *(p.name for p in added))}) == len(before) + 4
    assert {table(path, header=None)[3][0] for path in added} > set(names.values())
    assert (out / "tracks/loops.bedpe").stat().st_ino == before["loops.bedpe"]
    assert table(out / "percentiles.tsv")["peak"].notna().all()

    score(out, drop=["peak", tmp_path / "t.tsv"], workers=1)
    assert {path.name for path in (out / "tracks").iterdir()} == set(before)
    for name in ("percentiles.tsv", "replicates/scores.tsv", "replicates/null.tsv"):
        assert "peak" not in (out / name).read_text()


def test_other_replicates_or_none_leave_nothing_stale(files, out):
    before = table(out / "replicates/scores.tsv")
    compare(*files[:2], out, reference_replicates=files[3], **QUICK)
    assert len(list(out.glob("replicates/*/"))) == 1
    assert (table(out / "replicates/scores.tsv")["mse"] != before["mse"]).all()
    compare(*files[:2], out, **QUICK)
    score(out, workers=1)
    assert not (out / "replicates").exists() and not (out / "percentiles.tsv").exists()


def test_a_folder_that_names_none_of_its_stores_keeps_its_null(files, out, tmp_path):
    compare(*files[:2], tmp_path / "other", reference_replicates=files[3], **QUICK)
    (other,) = (tmp_path / "other").glob("replicates/*/")
    shutil.copytree(other, out / "replicates" / other.name)
    record = json.loads((out / "run.json").read_text())
    del record["replicates"], record["tracks_made_from"]
    (out / "run.json").write_text(json.dumps(record))
    (out / ownership.RECORD_NAME).unlink()
    before = table(out / "replicates/scores.tsv")
    score(out, score_settings=2023, workers=1)
    after = table(out / "replicates/scores.tsv")
    assert after["mse"].equals(before["mse"]) and (after["ssim"] != before["ssim"]).all()


@pytest.mark.parametrize(
    "name",
    ["tracks/loops.bedpe", "tracks/score_mse.bedGraph", "unscored_windows.tsv", "run.json"],
)
def test_a_users_file_stops_the_run_before_anything_is_written(files, tmp_path, name):
    (tmp_path / "tracks").mkdir()
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=f"already holds {name}"):
        compare(*files[:2], tmp_path, **QUICK)
    assert (tmp_path / name).read_text() == "{}" and not (tmp_path / "maps.h5").exists()


def test_an_input_is_never_replaced_even_if_a_run_wrote_it(files, out):
    windows = out / "tracks/boundaries.bed"
    windows.write_text("1 0 500000\n1 500000 1000000\n1 1000000 1500000\n")
    with pytest.raises(InputError, match="is an input"):
        compare(*files[:2], out, **QUICK | {"window": None, "windows": windows})
