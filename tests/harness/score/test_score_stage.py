"""The score stage, on small stores of made-up maps."""

import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from contactbench.errors import InputError
from contactbench.harness.cli import main
from contactbench.harness.running.workers import Workers
from contactbench.harness.score import batches as score_batches
from contactbench.harness.score.command import ScorerFailure, score, score_store
from contactbench.harness.storage.batches import fill_store
from contactbench.harness.storage.files import read_written_table
from contactbench.harness.storage.store import NO_MAP, StoreLayout, open_pairs
from contactbench.maps import pack
from contactbench.own_code import watch as dependencies
from contactbench.scoring import wholes
from contactbench.scoring.chess import run_background
from contactbench.scoring.contract import scorer
from contactbench.scoring.pair import score_pair
from contactbench.scoring.plugins.made_up import made_up_pair
from tests.scoring import plain

EXAMPLE = Path(__file__).parents[3] / "examples" / "stripe_change.py"
N_EDITS, N_BINS, WINDOW_BP = 40, 48, 64_000
PRELUDE = """
import os, sys, time
import numpy as np
from contactbench.scoring.contract import Undefined, scorer

def count():
    with open(os.path.join(os.path.dirname(__file__), "calls"), "a") as calls:
        calls.write(".")
"""
PEAK = """
@scorer
def peak(reference, perturbed, power=1):
    count()
    return np.nanmax(np.abs(perturbed - reference)) ** power
"""


def make_store(folder, seed=0):
    """Edits in two frames that share their references; the last row has no maps."""
    edit = np.repeat(np.arange(N_EDITS), 2)
    table = pd.DataFrame({"id": [f"{k:03}" for k in edit], "kind": "random_deletion"}).assign(
        chrom=np.where(edit < 30, "chr1", "chr2"),
        window_start=edit % 30 * 30_000,
        frame=["shifted", "aligned"] * N_EDITS,
        cell_type="",
        map_start=edit % 30 * 30_000 + 8000,
        bin_bp=1000,
        n_bins=N_BINS,
        reason=[""] * (len(edit) - 1) + ["too long"],
    )
    map_ids = np.column_stack([3 * edit, 3 * edit + np.tile([1, 2], N_EDITS)])
    map_ids[-1] = NO_MAP

    def maps():
        for k in range(3 * N_EDITS - 1):
            contacts = made_up_pair(N_BINS, seed + k // 3)[k % 3 > 0]
            if k % 3 == 2:
                contacts *= 0.8
                contacts[20 : 20 + k % 7] = contacts[:, 20 : 20 + k % 7] = np.nan
            yield k, pack(contacts, 2)

    folder.mkdir(exist_ok=True)
    layout = StoreLayout(table, map_ids, 2, {"seed": 1, "source": "run", "model": "", "genome": ""})
    fill_store(folder / "maps.h5", layout, lambda _: [maps], Workers(1), "Maps")
    return folder


@pytest.fixture(autouse=True)
def no_showcase(monkeypatch):
    monkeypatch.setattr("contactbench.harness.score.derived.write_showcase", lambda run: None)


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = make_store(tmp_path_factory.mktemp("scored"))
    score(folder, workers=1)
    return folder


@pytest.fixture
def run(scored, tmp_path):
    return shutil.copytree(scored, tmp_path / "my run")


@pytest.fixture
def plug_in(tmp_path):
    def write(body, name="my scorers.py"):
        (tmp_path / name).write_text(PRELUDE + textwrap.dedent(body))
        return tmp_path / name

    return write


@pytest.fixture
def calls(tmp_path):
    """How many times plug-ins have run since this was last asked."""

    def since():
        file = tmp_path / "calls"
        count = len(file.read_text()) if file.exists() else 0
        file.unlink(missing_ok=True)
        return count

    return since


def rescore(folder, **options):
    return score(folder, workers=1, **options)


def written(folder, name="scores.tsv"):
    return read_written_table(folder / name, ["id", "cell_type", "reason"])


def manifest(folder):
    return json.loads((folder / "scores.json").read_text())


def peaks(folder):
    with open_pairs(folder) as pairs:
        maps = [pairs[row] for row in range(len(pairs) - 1)]
    return np.array([np.nanmax(np.abs(y.astype(float) - x)) for x, y in maps] + [np.nan])


def test_the_table_holds_each_pairs_own_scores(scored):
    table = written(scored)
    with open_pairs(scored) as pairs:
        alone = pd.DataFrame([score_pair(*pairs[row]) for row in range(len(pairs) - 1)])
        assert table["id"].tolist() == pairs.table["id"].tolist()
    pd.testing.assert_frame_equal(table[alone.columns][:-1], alone, check_exact=True)


def test_every_gap_has_a_reason_and_every_column_a_role(scored):
    table, missing, columns = (
        written(scored),
        written(scored, "missing.tsv"),
        manifest(scored)["columns"],
    )
    assert list(columns) == list(table.columns)
    names = [name for name, entry in columns.items() if entry["role"] != "label"]
    cells = table.melt(["id", "frame"], names, "score")
    gaps = cells[cells["value"].isna()]
    keys = ["id", "frame", "score"]
    assert sorted(gaps[keys].to_numpy().tolist()) == sorted(missing[keys].to_numpy().tolist())
    assert set(missing["status"]) == {"undefined", "no maps"}
    assert missing["reason"].str.len().min() > 5
    statistics = [name for name in names if columns[name]["role"] == "statistic"]
    assert statistics == ["chess_sn", "chess_z", "chess_z_bg", "chess_p_bg"]
    assert columns["mse"]["cpu_ms_per_pair"] > 0


def test_run_wide_chess_statistics_follow_their_definition(scored):
    with open_pairs(scored) as pairs:
        for _, frame in written(scored)[:-1].groupby("frame"):
            ssim = 1 - frame["chess_ssim"]
            np.testing.assert_allclose(frame["chess_z"], (ssim - ssim.mean()) / ssim.std(ddof=0))
            for row, pair in frame[ssim.notna()][::6].iterrows():
                far = abs(frame["window_start"] - pair["window_start"]) >= WINDOW_BP
                others = frame.index[far | (frame["chrom"] != pair["chrom"])]
                b = pd.Series(
                    [plain.chess_ssim(pairs[row][0], pairs[k][1]) for k in others]
                ).dropna()
                assert pair["chess_p_bg"] == (1 + (b >= ssim[row]).sum()) / (1 + len(b))
                z = (ssim[row] - b.mean()) / b.std(ddof=0)
                assert pair["chess_z_bg"] == pytest.approx(z, abs=1e-6)


def test_a_large_frame_draws_a_pool(tmp_path, monkeypatch):
    monkeypatch.setattr(run_background, "POOL_SIZE", 26)
    monkeypatch.setattr(wholes, "references_per_block", lambda n_bins: 7)
    p = rescore(make_store(tmp_path), scorers="chess_ssim", only=True)["chess_p_bg"]
    assert 1 / 27 <= p.min() <= 1 / 21
    assert "fewer than 20 background maps" in (tmp_path / "missing.tsv").read_text()


def test_nothing_is_computed_twice(run, monkeypatch):
    before = (run / "scores.tsv").read_bytes()
    monkeypatch.setattr("contactbench.harness.storage.store.Pairs.packed", None)
    rescore(run)
    assert (run / "scores.tsv").read_bytes() == before


def test_settings_are_remembered_and_change_only_their_scores(run):
    before = written(run)
    rescore(run, score_settings=2023)
    after = rescore(run, scorers="triangle_mse[resize_bins=None]")
    changed = {name for name in before if not before[name].equals(after[name])}
    assert changed == {"ssim", "triangle_corr", "triangle_mse", "directionality_corr"}
    assert after["triangle_mse[resize_bins=None]"].equals(before["triangle_mse"])
    assert rescore(run, score_settings="default")["ssim"].equals(before["ssim"])


def test_a_plug_in_is_rerun_only_when_something_it_rests_on_changes(run, plug_in, calls, tmp_path):
    (tmp_path / "helpers").mkdir()
    (tmp_path / "helpers/deep.py").write_text("FACTOR = 1")
    (tmp_path / "lazy.py").write_text("from helpers.deep import FACTOR")
    body = PEAK.replace("return", "import lazy\n    return lazy.FACTOR *")
    file, n_pairs = plug_in(body), 2 * N_EDITS - 1
    np.testing.assert_array_equal(rescore(run, scorers=file)["peak"], peaks(run))
    assert calls() == n_pairs
    assert "peak" in rescore(run) and "peak" in rescore(run, scorers=f"{file}:peak")
    assert calls() == 0

    (tmp_path / "helpers/deep.py").write_text("FACTOR = 2")
    np.testing.assert_array_equal(rescore(run)["peak"], 2 * peaks(run))
    assert calls() == n_pairs
    plug_in(body + "# a comment")
    rescore(run)
    assert calls() == n_pairs
    squared = rescore(run, scorers="peak[power=2]")["peak[power=2]"]
    np.testing.assert_allclose(squared, 2 * peaks(run) ** 2)
    assert calls() == n_pairs

    (run / "maps.h5").unlink()
    make_store(run, seed=100)
    np.testing.assert_array_equal(rescore(run)["peak"], 2 * peaks(run))


@pytest.mark.parametrize(
    ("loading", "value"),
    [
        ("WEIGHT = np.loadtxt('weight' + '.txt')", "WEIGHT"),
        ("import h5py", "h5py.File('weight' + '.h5')['weight'][()]"),
        ("", "len(os.listdir('weights'))"),
        ("import importlib", "importlib.import_module('weight_' + 'library').WEIGHT"),
    ],
)
@pytest.mark.slow
def test_a_plug_in_is_rerun_when_its_data_changes(
    run, plug_in, calls, tmp_path, monkeypatch, loading, value
):
    def set_weight(weight):
        Path("weight.txt").write_text(str(weight))
        Path("weight_library.py").write_text(f"WEIGHT = {weight}" + " " * weight)
        Path(f"weights/{weight}").mkdir(parents=True)
        with h5py.File("weight.h5", "w") as file:
            file["weight"] = weight

    monkeypatch.chdir(tmp_path)
    file = plug_in(loading + PEAK.replace("return", f"return {value} *"))
    set_weight(1)
    np.testing.assert_array_equal(rescore(run, scorers=file)["peak"], peaks(run))
    calls()
    rescore(run)
    assert calls() == 0
    set_weight(2)
    np.testing.assert_array_equal(rescore(run)["peak"], 2 * peaks(run))
    calls()
    rescore(run, recompute=True)
    assert calls() == 2 * N_EDITS - 1


def test_a_plug_in_is_rerun_when_an_installed_library_changes(run, plug_in, calls, monkeypatch):
    rescore(run, scorers=plug_in(PEAK))
    calls()
    state = dependencies._state
    upgraded = f"module:{np.__file__}"
    monkeypatch.setattr(dependencies, "_state", lambda n: "new" if n == upgraded else state(n))
    rescore(run)
    assert calls() >= 2 * N_EDITS - 1


def test_contactbenchs_own_folders_are_no_part_of_a_plug_ins_data():
    watch = dependencies.Watch()
    with watch.active():
        list(Path(dependencies.__file__).parent.iterdir())
        list(EXAMPLE.parent.iterdir())
    assert [name for name in watch.found() if name.startswith("folder:")] == [
        f"folder:{EXAMPLE.parent}"
    ]


def test_other_scores_are_saved_and_a_stalled_plug_in_is_named(
    tmp_path, plug_in, monkeypatch, capsys
):
    """The plug-in waits until the built-in score is in scores.tsv."""
    run = make_store(tmp_path / "run")
    wait = f"assert os.path.exists({str(run)!r} + '/scores' + '.tsv')"
    monkeypatch.setattr(score_batches, "_PATIENCE_S", 0.001)
    file = plug_in(PEAK.replace("count()", wait))
    assert rescore(run, scorers=["mse", file], only=True, strict=True)["peak"].count() == 79
    assert capsys.readouterr().err.count("peak has spent over") == 1


def test_a_pair_is_found_by_its_row_its_id_or_a_slice(scored):
    with open_pairs(scored) as pairs:
        np.testing.assert_array_equal(pairs["001", "aligned"], pairs[3])
        np.testing.assert_array_equal(pairs[2:4], [pairs[2], pairs[3]])
        with pytest.warns(UserWarning, match=r"first of 2 .* pairs\['001', 'aligned'\]"):
            np.testing.assert_array_equal(pairs["001"], pairs[2])
        with pytest.raises(InputError, match="no pair '0011'; try '011'"):
            pairs["0011"]
        with pytest.raises(InputError, match="has no remapped; choose from"):
            pairs["001", "remapped"]
        with pytest.raises(IndexError, match="has 80 pairs"):
            pairs[80]


def test_a_scorer_that_raises_on_some_pairs_spoils_nothing_else(run, plug_in, capsys):
    before, limit = written(run), np.nanmedian(peaks(run))
    body = f"""
        @scorer
        def picky(reference, perturbed):
            if np.nanmax(np.abs(perturbed - reference)) > {limit}:
                reference[0, 5] = 99
            return 1
    """
    table = rescore(run, scorers=plug_in(body))
    assert table["picky"].isna().tolist() == (~(peaks(run) <= limit)).tolist()
    pd.testing.assert_frame_equal(written(run)[before.columns], before)
    errors = written(run, "missing.tsv").query("status == 'error'")
    assert set(errors["score"]) == {"picky"} and errors["reason"].str.contains("read-only").all()
    assert "picky raised on 39 of 80 pairs" in capsys.readouterr().err
    with pytest.raises(ValueError, match="read-only"):
        rescore(run, strict=True)


def test_a_scorer_that_always_fails_shows_its_traceback(run, plug_in, capsys):
    file = plug_in("@scorer\ndef broken(reference, perturbed):\n    return {}['key']")
    with pytest.raises(SystemExit) as exit:
        main(["score", str(run), "--scorer", str(file), "--workers", "1"])
    shown = capsys.readouterr().err
    assert exit.value.code == 1
    assert "broken failed on every pair" in shown and "return {}['key']" in shown
    assert "broken" not in rescore(run)


@pytest.mark.slow
def test_a_scorer_that_crashes_its_worker_is_named(run, plug_in):
    file = plug_in(PEAK + "@scorer\ndef fatal(reference, perturbed):\n    os._exit(3)")
    with pytest.raises(ScorerFailure, match=r"^fatal crashed its worker"):
        rescore(run, scorers=file)
    np.testing.assert_array_equal(written(run)["peak"], peaks(run))


@pytest.mark.parametrize("name", ["mse", "chess_z", "frame", "n_bins", "peak"])
def test_a_name_clash_is_refused(run, plug_in, name):
    files = [plug_in(PEAK), plug_in(PEAK.replace("peak", name) + "# other", "other.py")]
    before = (run / "scores.tsv").read_bytes()
    with pytest.raises(InputError, match=f"'{name}' from .*other.py clashes"):
        rescore(run, scorers=files)
    assert (run / "scores.tsv").read_bytes() == before


def test_objects_and_lost_files_keep_their_columns_until_dropped(run, plug_in):
    def scaled(factor):
        return scorer(name="mine")(lambda x, y: factor * np.nanmax(np.abs(y - x)))

    file = plug_in(PEAK)
    rescore(run, scorers=[file, scaled(2)])
    table = rescore(run, scorers=scaled(4))
    np.testing.assert_array_equal(table["mine"], 4 * peaks(run))
    file.unlink()
    pd.testing.assert_frame_equal(rescore(run), table, check_like=True)
    assert not {"mine", "peak"} & set(rescore(run, drop=["mine", file]))
    assert manifest(run)["scorers"] == []


def test_only_narrows_a_run_and_all_restores_it(run, scored):
    assert list(rescore(run, scorers=["mse", "scc"], only=True))[-3:] == ["reason", "mse", "scc"]
    assert "ssim" not in rescore(run)
    rescore(run, scorers="all")
    assert (run / "scores.tsv").read_bytes() == (scored / "scores.tsv").read_bytes()


def test_another_store_is_scored_with_the_runs_scorers(run, plug_in, calls, tmp_path):
    rescore(run, scorers=plug_in(PEAK))
    other = make_store(tmp_path / "other", seed=7)
    table = score_store(other / "maps.h5", run, workers=1)
    np.testing.assert_array_equal(table["peak"], peaks(other))
    calls()
    pd.testing.assert_frame_equal(score_store(other / "maps.h5", run), table)
    assert calls() == 0 and "mse" in table and "chess_z" not in table


def test_the_example_runs(run):
    main(["check", str(EXAMPLE)])
    main(["score", str(run), "--scorer", str(EXAMPLE), "--workers", "1"])
    table = written(run)[:-1]
    assert (table[["stripe_change", "insulation_concordance"]] > 0).all(axis=None)
    assert table["insulation_concordance"].corr(table["insulation_mse"], "spearman") > 0.5


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[: len(b) // 2],
        lambda b: b"not a database" * 99,
        lambda b: b.replace(b"result BLOB", b"resulu BLOB"),
    ],
)
def test_a_damaged_cache_is_rebuilt(run, scored, damage):
    cache = run / "maps.scores.sqlite"
    cache.write_bytes(damage(cache.read_bytes()))
    rescore(run)
    assert (run / "scores.tsv").read_bytes() == (scored / "scores.tsv").read_bytes()


@pytest.mark.slow
def test_a_killed_run_keeps_its_finished_batches(run, plug_in, calls, tmp_path):
    """The plug-in stalls in the second batch, for as long as `stall` exists."""
    stall = tmp_path / "stall"
    counted = str(tmp_path / "calls")
    wait = f"while os.path.exists({str(stall)!r}) and os.path.getsize({counted!r}) > 70:"
    file = plug_in(PEAK.replace("return", f"{wait} time.sleep(0.05)\n    return"))
    stall.touch()
    cache = run / "maps.scores.sqlite"
    before = cache.read_bytes()
    command = [Path(sys.executable).with_name("contactbench"), "score", run, "--scorer", file]
    with subprocess.Popen([*command, "--workers", "1"], start_new_session=True) as process:
        while cache.read_bytes() == before or list(run.glob("*-journal")):
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
    assert "peak" not in written(run)
    stall.unlink()
    calls()
    np.testing.assert_array_equal(rescore(run, scorers=file)["peak"], peaks(run))
    assert calls() == 2 * N_EDITS - 1 - 64


@pytest.mark.parametrize(
    "text",
    [
        "X\tid\tframe\tin R\n1\t000\tShifted\t0.25\n2\t001\taligned\t1.5\n3\t002\taligned\tNA\n",
        '\ufeff"","ID","Frame","gene","in R"\r\n'
        '"1","001","aligned","a",1.5\r\n"2","000","shifted","b",.25',
        "id;frame;cell_type;chrom;in R\n000;shifted;NA;1;0,25\n001;aligned;NA;1;1,5\nx;y;NA;1;3\n",
    ],
)
def test_a_table_is_joined_as_people_save_it(run, tmp_path, text):
    file = tmp_path / "theirs.csv"
    file.write_bytes(text.encode())
    rescore(run, tables=file)
    file.unlink()
    assert rescore(run)["in R"].dropna().to_dict() == {0: 0.25, 3: 1.5}
    columns = manifest(run)["columns"]
    assert [name for name in columns if columns[name].get("family") == "external"] == ["in R"]
    assert (written(run, "missing.tsv")["score"] == "in R").sum() == 2 * N_EDITS - 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\n000,1\n000,2\n", "line 3: id '000' appears twice"),
        ("id,x\n0,1\n", "no row of .* matches"),
        ("id,mse\n000,1\n", "'mse' from .* clashes with a built-in"),
        ("id;x\n000;1,234\n", "line 2: x '1,234' is not a number"),
        ("id,x\n000,1\n001,oops\n", "line 3: x 'oops' is not a number"),
        ("id,kind\n000,1\n", "no column of scores"),
        ("name,x\n000,1\n", "no column id"),
    ],
)
def test_a_bad_table_is_refused(run, tmp_path, text, message):
    (tmp_path / "theirs.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        rescore(run, tables=tmp_path / "theirs.csv")


def test_a_table_is_never_overwritten_by_the_results(run):
    (run / "scores.tsv").write_text("id\tmine\n000\t1\n")
    with pytest.raises(InputError, match="another name"):
        rescore(run, tables=run / "scores.tsv")
    assert (run / "scores.tsv").read_text() == "id\tmine\n000\t1\n"


def test_a_cluster_gives_the_same_files(scored, plug_in, tmp_path):
    distributed = pytest.importorskip("distributed")
    folder = make_store(tmp_path / "run")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        score(folder, scorers=plug_in(PEAK), workers=Workers(scheduler=cluster.scheduler_address))
    table = written(folder)
    np.testing.assert_array_equal(table.pop("peak"), peaks(folder))
    pd.testing.assert_frame_equal(table, written(scored), rtol=1e-12)
