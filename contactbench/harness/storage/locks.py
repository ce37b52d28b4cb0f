"""Locks between processes, also on file systems that have none, as some Lustre and NFS mounts."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from contactbench.errors import InputError
from contactbench.harness.running.console import say

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_QUIET_WAIT_S = 5


@contextmanager
def exclusive(path: Path, wait: bool = True) -> Iterator[bool]:
    """Hold the lock file at `path`; yields False if this thread already held it.

    If another process has it, wait for that one or, with `wait=False`, refuse.
    """
    from filelock import FileLock, SoftFileLock

    try:
        lock: Any = FileLock(path, is_singleton=True, fallback_to_soft=False)
        _acquire(lock, wait, advice="")
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        # The marker's existence is the lock. Only its own machine can tell that its holder died.
        marker = path.with_name(f"{path.name}-held")
        lock = SoftFileLock(marker, is_singleton=True)
        _acquire(lock, wait, advice=f" If that run was killed on another machine, delete {marker}.")
    try:
        yield lock.lock_counter == 1
    finally:
        lock.release()


def _acquire(lock: Any, wait: bool, advice: str) -> None:
    from filelock import Timeout

    busy = f"another run is writing {Path(lock.lock_file).parent}"
    try:
        # Even a refusal waits a moment, in which a dead holder's marker is found and removed.
        lock.acquire(timeout=_QUIET_WAIT_S if wait else 0.2)
    except Timeout:
        if not wait:
            raise InputError(f"{busy}; wait for it, or choose another folder.{advice}") from None
        say(f"Waiting, because {busy}.{advice}")
        lock.acquire()
