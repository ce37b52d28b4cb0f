"""Worker processes: how many there are, what they can import, and that none is left behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import loky
import psutil
import pytest

import contactbench as cb
from contactbench.harness.running import grants

GB = 10**9
# A program with the command's handling of signals, whose one job never gives up the GIL.
STUCK = """
import ctypes, pathlib
from contactbench.harness import cli
from contactbench.harness.running.workers import Workers

def stuck(_):
    pathlib.Path("stuck").touch()
    ctypes.PyDLL(None).sleep(600)

cli.app = lambda _: list(Workers(2).map(stuck, [1], isolate=True))
cli.main()
"""


@pytest.mark.parametrize(
    ("slurm", "files", "size"),
    [
        ({}, {}, 64),
        ({"CPUS_PER_TASK": "2", "CPUS_ON_NODE": "8"}, {}, 2),
        ({"CPUS_ON_NODE": "8", "MEM_PER_NODE": "0"}, {}, 8),
        ({"CPUS_PER_TASK": "16", "MEM_PER_NODE": "8192"}, {}, 5),
        ({"CPUS_PER_TASK": "8", "MEM_PER_CPU": "1000"}, {}, 5),
        ({"CPUS_PER_TASK": "200", "MEM_PER_NODE": ""}, {}, 64),
        ({"MEM_PER_NODE": "100"}, {}, 1),
        ({}, {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ({}, {"job/step/memory.max": 6 * GB, "memory.max": "max"}, 4),
        ({}, {"cpu/old/cpu.cfs_quota_us": 400_000, "cpu/old/cpu.cfs_period_us": 100_000}, 4),
        ({}, {"cpu/old/cpu.cfs_quota_us": -1, "cpu/old/cpu.cfs_period_us": 100_000}, 64),
        ({}, {"memory/memory.limit_in_bytes": 3 * GB}, 2),
    ],
)
def test_the_workers_keep_within_what_is_granted(tmp_path, monkeypatch, slurm, files, size):
    membership = "4:memory:/old\n2:cpu,cpuacct:/old\n0::/job/step\n"
    for name, content in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(content))
    monkeypatch.setattr(grants, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(grants, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(loky, "cpu_count", lambda: 64)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=500 * GB))
    for name in ("CPUS_PER_TASK", "CPUS_ON_NODE", "MEM_PER_NODE", "MEM_PER_CPU"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)
    for name, value in slurm.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert cb.Workers().size == size
    assert cb.Workers(7).size == 7


def test_a_reused_worker_follows_the_callers_folder_path_and_environment(tmp_path, monkeypatch):
    def in_worker(function):
        ((_, result),) = cb.Workers(1).map(function, [0], isolate=True)
        return result

    def state(_):
        return os.getpid(), Path.cwd(), os.environ.get("OLD"), os.environ.get("NEW")

    monkeypatch.setenv("OLD", "old")
    worker, *before = in_worker(state)
    assert before == [Path.cwd(), "old", None]
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OLD")
    monkeypatch.setenv("NEW", "new")
    assert in_worker(state) == (worker, tmp_path, None, "new")

    (tmp_path / "written_just_now.py").write_text("def answer(_):\n    return 42\n")
    monkeypatch.syspath_prepend("")  # as in a notebook
    assert in_worker(__import__("written_just_now").answer) == 42


def test_a_job_that_cannot_be_sent_is_refused_in_words():
    with pytest.raises(cb.InputError, match=r"cannot be sent.*lock.*\.py file"):
        list(cb.Workers(1).map(str, [threading.Lock()], isolate=True))


def test_workers_import_a_scripts_own_modules_and_none_from_the_working_folder(tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    for name in ("loky", "multiprocessing", "signal", "pickle", "numpy", "helper"):
        (theirs / f"{name}.py").write_text("open('ran', 'w')")
    (tmp_path / "helper.py").write_text("def square(k):\n    import numpy\n    return k * k")
    (tmp_path / "mine.py").write_text(
        "import contactbench, helper\n"
        "print(sorted(contactbench.Workers(2).map(helper.square, [2, 3])))"
    )
    done = subprocess.run(
        [sys.executable, tmp_path / "mine.py"], cwd=theirs, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("[(2, 4), (3, 9)]\n", "")
    assert not (theirs / "ran").exists()


@contextmanager
def program(code, folder):
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", code], cwd=folder, **options) as running:
        try:
            yield running
        finally:
            with suppress(ProcessLookupError):
                os.killpg(running.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("moment", "send", "number", "status"),
    [
        ("stuck", os.kill, signal.SIGTERM, 143),
        ("stuck", os.killpg, signal.SIGINT, 130),
        ("starting", os.killpg, signal.SIGINT, 130),
        pytest.param(
            *("stuck", os.kill, signal.SIGKILL, -signal.SIGKILL),
            marks=pytest.mark.skipif(sys.platform != "linux", reason="it takes Linux's prctl"),
        ),
    ],
)
def test_a_stopped_command_leaves_no_process_and_no_noise(tmp_path, moment, send, number, status):
    with program(STUCK, tmp_path) as running:
        children = psutil.Process(running.pid).children
        # Two trackers start before the first worker.
        while not ((tmp_path / "stuck").exists() if moment == "stuck" else len(children()) > 2):
            assert running.poll() is None, running.stderr.read()
            time.sleep(0.005)
        time.sleep(0.03)
        send(running.pid, number)
        log = running.communicate(timeout=20)[1]  # every child holds this pipe until it ends
    assert running.returncode == status
    assert [line.split(".")[0] for line in log.splitlines()] == (["Stopped"] if status > 0 else [])


def test_a_signal_that_arrives_in_a_finalizer_still_stops_the_command(tmp_path):
    code = """
import signal, time
from contactbench.harness import cli

class Litter:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

def app(_):
    Litter()
    time.sleep(600)

cli.app = app
cli.main()
"""
    with program(code, tmp_path) as running:
        assert running.communicate(timeout=20)[1].startswith("Stopped")
    assert running.returncode == 143
