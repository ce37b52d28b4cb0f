"""Running independent jobs on this machine's cores or on a Dask cluster."""

import atexit
import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from contactbench.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKER_GB = 1.5

# Each worker has one core to itself, so its libraries must not start threads of their own.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# Loky would take an engine's scratch space for a leak, and restart its worker.
_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": str(WORKER_GB * 1e9)}
_TRIES_ALONE = 2


class WorkerCrash(RuntimeError):
    """One job kills every worker that runs it."""

    def __init__(self, item: Any) -> None:
        super().__init__(
            "a worker died repeatedly on the same job, perhaps for lack of memory; finished work "
            "is kept, so run the same command again with fewer --workers."
        )
        self.item = item


@dataclass(frozen=True)
class Workers:
    """Where jobs run: `count` local processes, or the Dask cluster at `scheduler`.

    By default there is a process for every core that this one may use and has memory for.
    `threads` takes threads of this process instead, for jobs that share a GPU.
    """

    count: int | None = None
    scheduler: str | None = None
    threads: bool = False

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise InputError(f"workers is {self.count}; it must be at least 1.")

    @property
    def size(self) -> int:
        """How many jobs run at once."""
        if self.scheduler:
            with _connect(self.scheduler) as client:
                return max(1, sum(client.nthreads().values()))
        import loky

        return self.count or max(1, min(loky.cpu_count(), int(_free_gb() / WORKER_GB)))

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], *, isolate: bool = False
    ) -> Iterator[tuple[Item, Result]]:
        """(item, function(item)) as each finishes, in any order. A killed job is run again.

        A single job or worker runs in this process, unless `isolate` asks to survive its crash.
        """
        jobs = list(items)
        if not jobs:
            return
        if self.scheduler:
            yield from _on_cluster(function, jobs, self.scheduler)
        elif self.threads:
            yield from _on_threads(function, jobs, self.size)
        elif min(size := self.size, len(jobs)) > 1 or isolate:
            yield from _on_processes(function, jobs, size)
        else:
            from threadpoolctl import threadpool_limits

            for job in jobs:
                with threadpool_limits(size):
                    result = function(job)
                yield job, result


def _on_threads(
    function: Callable[[Item], Result], jobs: list[Item], size: int
) -> Iterator[tuple[Item, Result]]:
    # Only a few jobs run ahead of the caller, so that their files do not pile up.
    pool, waiting = ThreadPoolExecutor(size), iter(jobs)
    running = deque((job, pool.submit(function, job)) for job in islice(waiting, 2 * size))
    try:
        while running:
            job, future = running.popleft()
            result = future.result()
            running.extend((later, pool.submit(function, later)) for later in islice(waiting, 1))
            yield job, result
    finally:
        pool.shutdown(cancel_futures=True)


def _free_gb() -> float:
    import psutil

    limits = [psutil.virtual_memory().available]
    # Containers and SLURM cap memory through the control group, which psutil does not read.
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else []:
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for level in (group, *group.parents):
            for cap in (f"{level}/memory.max", f"memory/{level}/memory.limit_in_bytes"):
                file = Path("/sys/fs/cgroup", cap)
                if file.exists() and (text := file.read_text().strip()).isdigit():
                    limits.append(int(text))
    return float(min(limits) / 1e9)


def collect_garbage_rarely() -> None:
    """For processes that are ours. By default, a fifth of importing SciPy and pandas goes on it."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # and one more pass over all of them, at exit


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    collect_garbage_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _pool(size: int) -> Any:
    import loky

    return loky.get_reusable_executor(
        size, timeout=120, initializer=_start_worker, initargs=(os.getpid(),), env=_ENVIRONMENT
    )


def _on_processes(
    function: Callable[[Item], Result], jobs: list[Item], size: int
) -> Iterator[tuple[Item, Result]]:
    waiting = iter(jobs)
    running: dict[Future[Result], Item] = {}
    try:
        while True:
            # Few jobs are queued at once, which bounds both memory and the suspects of a crash.
            for job in islice(waiting, size + 1 - len(running)):
                running[_submit(function, job, size)] = job
            if not running:
                return
            finished = wait(running, return_when=FIRST_COMPLETED).done
            crashed = any(isinstance(future.exception(), BrokenExecutor) for future in finished)
            for future in wait(running).done if crashed else finished:
                job = running[future]
                died = isinstance(future.exception(), BrokenExecutor)
                result = _alone(function, job, size) if died else future.result()
                del running[future]
                yield job, result
    finally:
        if running:
            _pool(size).shutdown(kill_workers=True)


def _submit(function: Callable[[Item], Result], job: Item, size: int) -> Future[Result]:
    future: Future[Result] = Future()
    try:
        future = _pool(size).submit(function, job)
    except BrokenExecutor as error:
        future.set_exception(error)
    return future


def _alone(function: Callable[[Item], Result], job: Item, size: int) -> Result:
    """Run a job with nothing beside it, so that a crash can only be its own."""
    for _ in range(_TRIES_ALONE):
        future = _submit(function, job, size)
        if not isinstance(future.exception(), BrokenExecutor):
            return future.result()
    raise WorkerCrash(job)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask; install contactbench with its `cluster` extra."
        ) from error
    try:
        return Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler}; check the address, or leave out "
            "--scheduler to run on this machine."
        ) from error


def _on_cluster(
    function: Callable[[Item], Result], jobs: list[Item], scheduler: str
) -> Iterator[tuple[Item, Result]]:
    with _connect(scheduler) as client:
        from distributed import KilledWorker, as_completed

        running = {client.submit(_call, _Job(function, job), pure=False): job for job in jobs}
        for future in as_completed(list(running), loop=client.loop):
            job = running.pop(future)
            try:
                result = future.result()
            except KilledWorker as error:
                raise WorkerCrash(job) from error
            future.release()
            yield job, result


@dataclass(frozen=True, eq=False)
class _Job:
    """Hides an item from Dask, which would take a tuple that starts with a callable for a task."""

    function: Callable[[Any], Any]
    item: Any


def _call(job: _Job) -> Any:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return job.function(job.item)
