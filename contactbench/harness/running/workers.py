"""Running independent jobs on this machine's cores or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from contactbench.errors import InputError
from contactbench.harness.running import processes
from contactbench.harness.running.console import without_password
from contactbench.harness.running.grants import usable_cores, usable_memory_gb
from contactbench.harness.running.signals import uninterrupted

Item = TypeVar("Item")
Result = TypeVar("Result")

_TRIES_ALONE = 2


class WorkerCrash(RuntimeError):
    """Raised when one job kills every worker that runs it."""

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
    scheduler: str | None = field(default=None, repr=False)  # it may hold a password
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
        if self.count:
            return self.count
        room = int(usable_memory_gb() / processes.WORKER_GB)
        return max(1, min(usable_cores(), room))

    def restart(self) -> None:
        """Let this machine's worker processes go, so that the next job loads its libraries anew."""
        if not (self.scheduler or self.threads):
            processes.start_trackers()
            with uninterrupted():
                processes.pool(self.size).shutdown()

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], *, isolate: bool = False
    ) -> Iterator[tuple[Item, Result]]:
        """Run `function` on each item, and yield (item, result) as each finishes, in any order.

        A job whose worker is killed is run again.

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


def _on_processes(
    function: Callable[[Item], Result], jobs: list[Item], size: int
) -> Iterator[tuple[Item, Result]]:
    waiting = iter(jobs)
    running: dict[Future[Result], Item] = {}
    processes.start_trackers()
    try:
        while True:
            # Few jobs are queued at once, which bounds both memory and the suspects of a crash.
            with uninterrupted():
                for job in islice(waiting, size + 1 - len(running)):
                    running[processes.submit(function, job, size)] = job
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
            with uninterrupted():
                processes.pool(size).shutdown(kill_workers=True)


def _alone(function: Callable[[Item], Result], job: Item, size: int) -> Result:
    """Run a job with nothing beside it, so that a crash can only be its own."""
    for _ in range(_TRIES_ALONE):
        with uninterrupted():
            future = processes.submit(function, job, size)
        if not isinstance(future.exception(), BrokenExecutor):
            return future.result()
    raise WorkerCrash(job)


def _connect(scheduler: str) -> Any:
    if "@" in scheduler and ("://" not in scheduler or scheduler.startswith(("tcp:", "tls:"))):
        raise InputError(  # Dask would send the password to DNS, as part of the host's name
            f"the scheduler's address {without_password(scheduler)} holds a user or password, "
            "which Dask does not take; give only its host and port."
        )
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask; install contactbench with its `cluster` extra."
        ) from error
    try:
        return Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"no Dask scheduler answers at {without_password(scheduler)}; check the address, or "
            "leave out --scheduler to run on this machine."
        ) from None  # Dask's own error quotes the whole address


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
