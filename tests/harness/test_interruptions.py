"""Real signals at random moments. CONTACTBENCH_KILL_ROUNDS repeats the whole trial."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pandas as pd
import psutil
import pytest

import contactbench as cb
from contactbench.harness.running.workers import WorkerCrash
from contactbench.hdf5 import open_hdf5

pytestmark = pytest.mark.slow

PER_KIND = 70


def start(small, out, *more, **popen):
    options = ["--genome", small["genome"], "--model", small["model"], "--per-kind", PER_KIND]
    command = ["-m", "contactbench", "run", "--out", out, "--no-evaluate", "--frame", "shifted"]
    command = [sys.executable, *map(str, [*command, *options, "--workers", 2, *more])]
    return subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, **popen
    )


def finish(run):
    log = run.communicate(timeout=280)[1]
    assert run.returncode == 0, log


def wait_for(run, folder, pattern):
    while True:
        assert run.poll() is None, f"it ended before {pattern} was seen: {run.stderr.read()}"
        with suppress(FileNotFoundError):
            if any(folder.glob(pattern)):
                return
        time.sleep(0.005)


def maps_written(folder):
    with open_hdf5(folder / "maps.h5.partial") as file:
        return file["maps/written"][:].astype(bool)


def freeze_mid_batch(run, workers, folder):
    """Suspend a worker while it has a batch's file open, and return it."""
    while True:
        wait_for(run, folder, "maps.h5.batches/.unfinished*")
        for worker in workers():
            worker.suspend()
            while worker.status() != psutil.STATUS_STOPPED:
                time.sleep(0.001)
            if any(file.path.endswith(".batch") for file in worker.open_files()):
                return worker
            worker.resume()
        time.sleep(0.01)


def results(folder):
    files = [
        folder / name for name in ("perturbations.tsv", "maps.h5", "scores.tsv", "missing.tsv")
    ]
    files += [file for file in (folder / "tables").iterdir() if "timing" not in file.name]
    return {file.name: file.read_bytes() for file in files}


@pytest.fixture(scope="module")
def unbroken(small, tmp_path_factory):
    finish(start(small, folder := tmp_path_factory.mktemp("unbroken")))
    return folder


def workers_of(run):
    children = psutil.Process(run.pid).children()
    return [child for child in children if "LokyProcess" in " ".join(child.cmdline())]


STOPS = [
    (os.kill, signal.SIGKILL, -signal.SIGKILL),
    (os.killpg, signal.SIGKILL, -signal.SIGKILL),
    (os.killpg, signal.SIGINT, 130),
    (os.kill, signal.SIGTERM, 143),
    (os.killpg, signal.SIGTERM, 143),
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CONTACTBENCH_KILL_ROUNDS", 1))))
def test_a_run_stopped_in_every_stage_ends_like_an_unbroken_one(small, unbroken, tmp_path, seed):
    rng = random.Random(seed)
    # What shows that a stage has begun, and what it would have left had it ended.
    stages = [
        (".lock", "maps.h5"),
        ("maps.h5.partial", "maps.h5"),
        ("maps.h5.batches/*.batch", "maps.h5"),
        ("*.sqlite*", "scores.tsv"),
        ("tables/*.tsv", "report.html"),
    ]
    for (begun, ended), (send, number, status) in zip(stages, rng.sample(STOPS, 5), strict=True):
        run = start(small, tmp_path)
        wait_for(run, tmp_path, begun)
        time.sleep(rng.uniform(0, 0.05))
        send(run.pid, number)
        log = run.communicate(timeout=60)[1]  # which also waits for orphaned workers to leave
        assert run.returncode == status, log
        assert not (tmp_path / ended).exists(), f"the stage after {begun} was already over"
        assert "Traceback" not in log and "leaked" not in log, log
        if (tmp_path / "maps.h5").exists():
            assert (tmp_path / "maps.h5").read_bytes() == (unbroken / "maps.h5").read_bytes()
    finish(start(small, tmp_path))
    assert results(tmp_path) == results(unbroken)
    assert not [*tmp_path.rglob(".unfinished*"), *tmp_path.glob("maps.h5.*")]


def command(*arguments, room_blocks="unlimited"):
    """The shell limits files' size, as a `preexec_fn` can deadlock once hictkpy is loaded."""
    limited = ["sh", "-c", f'ulimit -f {room_blocks}; exec "$@"', "sh"]
    words = [*limited, sys.executable, "-m", "contactbench", *arguments]
    return subprocess.Popen(words, stderr=subprocess.PIPE, text=True)


def predict(tmp_path, unbroken, *more, **limit):
    return command("predict", unbroken, "--out", tmp_path, *more, **limit)


def test_a_full_disk_and_a_killed_worker_lose_nothing(unbroken, tmp_path):
    for room_blocks in (1, 200):
        run = predict(tmp_path, unbroken, room_blocks=room_blocks)
        assert "the disk is full" in run.communicate()[1]
        assert run.returncode == 1
    run = predict(tmp_path, unbroken, "--workers", "2")
    worker = freeze_mid_batch(run, lambda: workers_of(run), tmp_path)
    assert not maps_written(tmp_path).all()
    worker.kill()
    finish(run)
    assert (tmp_path / "maps.h5").read_bytes() == (unbroken / "maps.h5").read_bytes()


def test_a_disk_that_fills_under_hdf5_is_an_error_and_no_crash(unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    run = command("score", folder, room_blocks=600)
    assert "the disk is full" in run.communicate()[1]
    assert run.returncode == 1
    assert (folder / "showcase.h5").read_bytes() == (unbroken / "showcase.h5").read_bytes()


def test_a_job_that_always_kills_its_worker_is_named():
    with pytest.raises(WorkerCrash) as crash:
        list(cb.Workers(2).map(lambda k: os._exit(1) if k == 3 else k, range(6)))
    assert crash.value.item == 3


@contextmanager
def cluster(folder):
    """A real scheduler and two worker processes, on loopback."""
    distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as running,
        distributed.Client(running, set_as_default=False) as client,
    ):
        yield running.scheduler_address, list(client.run(os.getpid).values())


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(unbroken, tmp_path):
    out = tmp_path / "run"
    with cluster(tmp_path / "dask") as (address, workers):
        run = predict(out, unbroken, "--scheduler", address)
        worker = freeze_mid_batch(run, lambda: map(psutil.Process, workers), out)
        assert not maps_written(out).all()
        worker.kill()
        finish(run)
        cb.score(out, workers=cb.Workers(scheduler=address))
    assert (out / "maps.h5").read_bytes() == (unbroken / "maps.h5").read_bytes()
    pd.testing.assert_frame_equal(
        *(pd.read_csv(f / "scores.tsv", sep="\t") for f in (out, unbroken))
    )
