"""Messages and progress bars, on standard error. Text is shown as it is, never as markup."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from contactbench.errors import InputError

_LOG_EVERY_S = 30
_logger = logging.getLogger(__name__)


def say(message: str) -> None:
    """Tell the user something. Inside `logged`, it goes through `logging`."""
    text = hide_passwords(message)
    if _logger.handlers:
        _logger.log(logging.WARNING if text.startswith("warning:") else logging.INFO, text)
    else:
        print(text, file=sys.stderr, flush=True)


@contextmanager
def logged(log_file: Path | None, warnings_only: bool = False) -> Iterator[None]:
    """Append what is said in this block to `log_file` too, with any InputError that ends it."""
    handlers: list[logging.Handler] = [logging.StreamHandler(sys.stderr)]
    if log_file:
        handlers.append(logging.FileHandler(log_file, encoding="utf-8"))
    _logger.setLevel(logging.WARNING if warnings_only else logging.INFO)
    _logger.propagate = False
    for handler in handlers:
        _logger.addHandler(handler)
    try:
        yield
    except InputError as error:
        if log_file:
            _logger.removeHandler(handlers[0])  # the command line shows the error itself
            _logger.error(hide_passwords(f"error: {error}"))
        raise
    finally:
        for handler in handlers:
            _logger.removeHandler(handler)
            handler.close()
        _logger.propagate = True


def without_password(address: str) -> str:
    """An address to show, with *** for its user and password, whatever characters they hold."""
    return re.sub(r"^(\w+://)?.*@", r"\1***@", address, flags=re.DOTALL)


def hide_passwords(text: str) -> str:
    """The text, with *** for the user and password of every URL in it."""
    return re.sub(r"://[^\s/:]*(:\S*)?@", "://***@", text)


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """A bar with time left, or occasional lines in a log; yields `advance(steps)`."""
    if _logger.handlers or not (total and sys.stderr.isatty()):
        yield _logged_progress(label, total, done)
        return

    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with bars.Progress(*columns, console=Console(stderr=True), speed_estimate_period=600) as bar:
        task = bar.add_task(label, total=total, completed=done)
        yield lambda steps: bar.advance(task, steps)


def _logged_progress(label: str, total: int, done_before: int) -> Callable[[int], None]:
    began = logged = time.monotonic()
    done = done_before

    def advance(steps: int) -> None:
        nonlocal done, logged
        done += steps
        now = time.monotonic()
        if done >= total:
            say(f"{label}: {total:,} done in {now - began:.1f} s")
        elif steps and now - logged > _LOG_EVERY_S:
            left_s = round((now - began) * (total - done) / (done - done_before))
            say(f"{label}: {done:,} of {total:,}, {timedelta(seconds=left_s)} left")
            logged = now

    return advance
