"""The original's -v and -l options, applied to what a command says on standard error."""

import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr
from pathlib import Path
from typing import TextIO

from contactbench.errors import InputError
from contactbench.harness.chess.outputs import output_path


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


_ROUTINE = ("reference:", "query:", "control:", "pairs:", "pictures:", "conditions:", "result:")


def check_log_file(log_file: Path, arguments: Sequence[str]) -> None:
    """Stop if the log is one of the command's inputs or its output, or plainly holds data."""
    values = [word.partition("=")[2] if word.startswith("--") else word for word in arguments]
    output_path(log_file, values)
    if any(Path(value).resolve() == log_file.resolve() for value in values):
        raise InputError(f"{log_file} is both the log and an argument; name another log file.")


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
