"""Ctrl-C and SIGTERM: stopping a command in good order, and moments that neither may cut short."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_STOPS = (signal.SIGINT, signal.SIGTERM)
_REPEAT_AFTER_S = 0.1


class Stopped(KeyboardInterrupt):
    """A signal ended the command. `status` is the exit status that shells give for it."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


@contextmanager
def stoppable() -> Iterator[None]:
    """Make Ctrl-C or SIGTERM unwind the block, which then raises Stopped.

    Use it only in a process that is ours.
    """
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise Stopped(number)

    def repeat_if_lost(lost: Any) -> None:
        # Python drops an exception that arises in a finalizer or in a callback, such as numba's.
        if isinstance(lost.exc_value, Stopped):
            threading.Timer(_REPEAT_AFTER_S, os.kill, (os.getpid(), received[0])).start()
        else:
            sys.__unraisablehook__(lost)

    heeded = [number for number in _STOPS if signal.getsignal(number) != signal.SIG_IGN]
    for number in heeded:
        signal.signal(number, stop)
    sys.unraisablehook = repeat_if_lost
    try:
        yield
    finally:
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)
        if received:  # also if a library has turned the interruption into an error of its own
            raise Stopped(received[0])


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and SIGTERM until the block ends.

    Processes that it starts have Ctrl-C blocked.
    """
    received: list[int] = []
    try:
        with ExitStack() as undo:
            if threading.current_thread() is threading.main_thread():
                for number in _STOPS:
                    if callable(usual := signal.getsignal(number)):
                        undo.callback(signal.signal, number, usual)
                        signal.signal(number, lambda arrived, _: received.append(arrived))
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
