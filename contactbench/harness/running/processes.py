"""The worker processes of this machine: they are reused, and never outlive their parent."""

import atexit
import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import cache
from pathlib import Path
from typing import Any

from contactbench.errors import InputError

WORKER_GB = 1.5

# Each worker has one core to itself, so its libraries must not start threads of their own.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# Python would start with the working directory on its path, and import a stranger's files there.
_SAFE_PATH = {"PYTHONSAFEPATH": "1"}
# Loky would take an engine's scratch space for a leak, and restart its worker.
_ENVIRONMENT = _ONE_THREAD | _SAFE_PATH | {"LOKY_MAX_MEMORY_LEAK_SIZE": str(WORKER_GB * 1e9)}
_PR_SET_PDEATHSIG = 1  # from linux/prctl.h

_callers_variables: dict[str, str] = {}  # in a worker: the environment as of its latest job


def pool(size: int) -> Any:
    """Loky's executor, with `size` workers."""
    import loky

    return loky.get_reusable_executor(
        size, timeout=120, initializer=_start_worker, initargs=(os.getpid(),), env=_ENVIRONMENT
    )


def submit(function: Callable[[Any], Any], item: Any, size: int) -> Future[Any]:
    """Start function(item) in a worker, with this process's folder, path and environment.

    That may start workers, so call `start_trackers` first, and be `uninterrupted`.
    """
    import cloudpickle

    try:
        job = cloudpickle.dumps((function, item))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"a model or scorer cannot be sent to worker processes ({error}); define it in a .py "
            "file, and give that file's path."
        ) from error
    future: Future[Any] = Future()
    try:
        future = pool(size).submit(_run, job, Path.cwd(), list(sys.path), dict(os.environ))
    except BrokenExecutor as error:
        future.set_exception(error)
    return future


@cache
def start_trackers() -> None:
    """Start the two processes that clean up after workers, which take no environment of their own.

    Loky's would warn of leaks whenever it has something to clean up, as after `kill -9`.
    """
    from multiprocessing import resource_tracker

    from loky.backend import resource_tracker as lokys_tracker

    wanted = _SAFE_PATH | {"PYTHONWARNINGS": f"ignore:::{lokys_tracker.__name__}"}
    usual = {name: os.environ[name] for name in wanted if name in os.environ}
    os.environ.update(wanted)
    try:
        resource_tracker.ensure_running()
        lokys_tracker.ensure_running()
    finally:
        for name in wanted:
            del os.environ[name]
        os.environ.update(usual)


def collect_garbage_rarely() -> None:
    """Make Python's garbage collector run less often; call it only in processes that are ours.

    By default, it takes a fifth of the time of importing SciPy and pandas.
    """
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # and one more pass over all of them, at exit


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if sys.platform == "linux":  # the kernel acts even while a plug-in holds the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    collect_garbage_rarely()
    _callers_variables.update(os.environ)


def _run(job: bytes, folder: Path, path: list[str], variables: dict[str, str]) -> Any:
    """In a worker, catch up with the caller first, since unpickling may import its modules."""
    os.chdir(folder)
    sys.path[:] = dict.fromkeys([*path, *sys.path])
    variables |= _ONE_THREAD
    for name in _callers_variables.keys() - variables.keys():
        os.environ.pop(name, None)
    os.environ.update(variables.items() - _callers_variables.items())
    _callers_variables.clear()
    _callers_variables.update(variables)
    function, item = pickle.loads(job)
    return function(item)
