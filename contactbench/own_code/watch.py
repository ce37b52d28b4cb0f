"""What a plug-in's results rest on beyond its source: data files, folders and libraries.

Python's audit hooks report each file that Python opens. Compiled readers raise no such event, so
h5py is made to, and any file that the plug-in's source or parameters name counts as well.
"""

import ast
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from contactbench.digests import checksum, digest
from contactbench.errors import InputError
from contactbench.own_code.modules import NEVER_OWN, installed_folders, module_file

Dependencies = dict[str, str]
"""The state of each thing that was used, under `file:PATH`, `folder:PATH` or `module:PATH`."""

_WRITES = os.O_WRONLY | os.O_RDWR
_OUR_FOLDER = Path(__file__).absolute().parents[1]
_NEVER_DATA = ("/proc/", "/sys/", "/dev/")
_COMPILED_CODE = (".pyc", ".nbi", ".nbc")
_plug_in_modules: set[str] = set()  # the user's own, which earlier watches saw imported
_watching: ContextVar["Watch | None"] = ContextVar("watching", default=None)


class Watch:
    """Collects what is read inside its `active` blocks. What the plug-in writes is left out."""

    def __init__(self) -> None:
        _install_hooks()
        self._read: Dependencies = {}
        self._written: set[str] = set()
        self._scratch_folders: set[str] = set()
        while _plug_in_modules:  # or a reused worker would run them as they once were
            sys.modules.pop(_plug_in_modules.pop(), None)
        self._modules_before = set(sys.modules)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Within the block, what this thread reads is noted."""
        token = _watching.set(self)
        try:
            yield
        finally:
            _watching.reset(token)

    def add_named_files(self, source: Path | None, parameters: Iterable[Any]) -> None:
        """Note as read any file that is named by a string in the source, or by a parameter."""
        values, folders = list(parameters), [Path()]
        if source:
            nodes = ast.walk(ast.parse(source.read_bytes()))
            values += [node.value for node in nodes if isinstance(node, ast.Constant)]
            folders.append(source.parent)
        for name in (value for value in values if isinstance(value, str | Path)):
            for file in (folder / name for folder in folders):
                with suppress(OSError, ValueError):  # most texts are no path at all
                    if file.suffix and file.is_file() and file.stat().st_size:
                        self._use("file", str(file))

    def found(self) -> Dependencies:
        """Everything read so far, with the libraries that this process has loaded."""
        used = {
            name: state
            for name, state in self._read.items()
            if os.path.abspath(name.partition(":")[2]) not in self._written  # noqa: PTH100
        }
        # A library that was loaded before the plug-in may still be one that it calls.
        installed = installed_folders()
        for name, module in list(sys.modules.items()):
            file = module_file(module)
            if not isinstance(file, str) or name.partition(".")[0] in NEVER_OWN:
                continue
            is_new = name not in self._modules_before
            if file.startswith(installed) or (is_new and not file.endswith(".py")):
                used[f"module:{file}"] = _state_when_loaded(file)
            elif is_new:
                used[f"file:{file}"] = self._read.setdefault(f"file:{file}", _state(f"file:{file}"))
                _plug_in_modules.add(name)
        return used

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Take note of one of Python's audit events."""
        if event == "subprocess.Popen":
            self.add_named_files(None, arguments[1])
        elif isinstance(arguments[0], str | bytes | os.PathLike):
            path = os.fsdecode(arguments[0])
            absolute = os.path.abspath(path)  # noqa: PTH100  # without following links
            if event == "tempfile.mkdtemp":
                self._scratch_folders.add(absolute)
            elif event == "os.remove" or (event == "open" and arguments[2] & _WRITES):
                self._written.add(absolute)
            elif event == "open":
                self._use("file", path)
            elif absolute not in map(os.path.abspath, sys.path):  # searches for modules list those
                self._use("folder", path)

    def _use(self, kind: str, path: str) -> None:
        """Note the state of a file or folder that was read, if it could be the plug-in's data."""
        name, absolute = f"{kind}:{path}", Path(path).absolute()
        if name in self._read or path.startswith(_NEVER_DATA) or path.endswith(_COMPILED_CODE):
            return
        if absolute.is_relative_to(_OUR_FOLDER):  # our own code has its own digest
            return
        if self._scratch_folders.isdisjoint(map(str, (absolute, *absolute.parents))):
            self._read[name] = _state(name)


def first_changed(dependencies: Mapping[str, str]) -> str | None:
    """The path of something that is no longer as it was, if there is one."""
    changed = (name for name, state in dependencies.items() if _state(name) != state)
    return next((name.partition(":")[2] for name in changed), None)


def _state(name: str) -> str:
    """A file's checksum, a folder's listing, or a module's size and date."""
    kind, _, path = name.partition(":")
    try:
        if kind == "file":
            return checksum(Path(path))
        if kind == "folder":
            return digest(sorted({entry.name for entry in Path(path).iterdir()} - {"__pycache__"}))
        status = Path(path).stat()
    except (OSError, InputError, ValueError):
        return "absent"
    return f"{status.st_size} {status.st_mtime_ns}"


@cache
def _state_when_loaded(file: str) -> str:
    """A library's state when first seen, which a process goes on running after an upgrade."""
    return _state(f"module:{file}")


_EVENTS = {"open", "os.listdir", "os.scandir", "os.remove", "tempfile.mkdtemp", "subprocess.Popen"}


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    """Pass one of Python's audit events to this thread's watch, if it has one."""
    if event not in _EVENTS or (watch := _watching.get()) is None:
        return
    if sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
        return  # modules are found in sys.modules
    token = _watching.set(None)  # or taking a checksum would itself be heard
    try:
        watch.hear(event, arguments)
    finally:
        _watching.reset(token)


@cache
def _install_hooks() -> None:
    """Listen to Python's audit events, and make h5py raise one when it opens a file."""
    import h5py

    open_file = h5py.h5f.open

    def open_with_event(name: bytes, flags: int = h5py.h5f.ACC_RDWR, fapl: Any = None) -> Any:
        _audit("open", (name, "r", os.O_RDONLY))
        return open_file(name, flags, fapl=fapl)

    h5py.h5f.open = open_with_event
    sys.addaudithook(_audit)
