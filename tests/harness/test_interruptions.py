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
from contactbench.harness.workers import WorkerCrash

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
    while run.poll() is None:
        with suppress(FileNotFoundError):
            if any(folder.glob(pattern)):
                return
        time.sleep(0.005)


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


def kill_a_worker(run):
    with suppress(psutil.Error, IndexError):
        children = psutil.Process(run.pid).children()
        [child for child in children if "LokyProcess" in " ".join(child.cmdline())][0].kill()  # noqa: RUF015


@pytest.mark.parametrize("seed", range(int(os.environ.get("CONTACTBENCH_KILL_ROUNDS", 1))))
def test_a_run_stopped_in_every_stage_ends_like_an_unbroken_one(small, unbroken, tmp_path, seed):
    rng = random.Random(seed)
    stages = [".lock", "maps.h5.partial", "maps.h5.batches/*", "*.sqlite*", "*/*.tsv"]
    for pattern in stages:
        run = start(small, tmp_path)
        wait_for(run, tmp_path, pattern)
        time.sleep(rng.uniform(0, 0.4))
        stop = rng.choice(
            [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL), (os.killpg, signal.SIGINT)]
        )
        with suppress(ProcessLookupError):
            stop[0](run.pid, stop[1])
        run.communicate(timeout=60)  # which also waits for orphaned workers to leave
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
    wait_for(run, tmp_path, "maps.h5.batches/.unfinished*")
    kill_a_worker(run)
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
        wait_for(run, out, "maps.h5.batches/.unfinished*")
        os.kill(workers[0], signal.SIGKILL)
        finish(run)
        cb.score(out, workers=cb.Workers(scheduler=address))
    assert (out / "maps.h5").read_bytes() == (unbroken / "maps.h5").read_bytes()
    pd.testing.assert_frame_equal(
        *(pd.read_csv(f / "scores.tsv", sep="\t") for f in (out, unbroken))
    )
