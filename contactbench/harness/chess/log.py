"""The original's -v and -l options, applied to what a command says on standard error."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from pathlib import Path
from typing import TextIO

from contactbench.errors import InputError


class _Lines(io.StringIO):
    def __init__(self, terminal: TextIO, log: TextIO | None, quiet: bool) -> None:
        super().__init__()
        self._terminal, self._log, self._quiet, self._unfinished = terminal, log, quiet, ""

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for line in lines:
            if not self._quiet or not line.startswith(_ROUTINE):
                for stream in filter(None, (self._terminal, self._log)):
                    print(line, file=stream, flush=True)
        return len(text)


_ROUTINE = ("reference:", "query:", "pairs:", "pictures:", "conditions:", "result:")


@contextmanager
def logged(log_file: Path | None, quiet: bool) -> Iterator[None]:
    """Append messages to `log_file` as well; if `quiet`, leave out those that are routine."""
    with ExitStack() as stack:
        log = stack.enter_context(log_file.open("a", encoding="utf-8")) if log_file else None
        stack.enter_context(redirect_stderr(_Lines(sys.stderr, log, quiet)))
        try:
            yield
        except InputError as error:
            if log:
                print(f"error: {error}", file=log)
            raise
