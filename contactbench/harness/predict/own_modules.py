"""Importing the user's own modules as they are on disk now, and leaving installed ones alone."""

import importlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType

_NEVER_OWN = {*sys.stdlib_module_names, "contactbench", "__main__", "__mp_main__"}


@contextmanager
def imported_afresh() -> Iterator[None]:
    """Within the block, importing a module of the user's runs its file again."""
    set_aside = {name: sys.modules.pop(name) for name in _own_module_names()}
    importlib.invalidate_caches()
    try:
        yield
    finally:
        unused = [name for name in set_aside if _package(name) not in sys.modules]
        sys.modules.update({name: set_aside[name] for name in unused})


def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python or to a package that pip or conda put in place."""
    folders = {Path(entry).absolute() for entry in sys.path}.intersection(path.absolute().parents)
    return any(map(_holds_libraries, folders))


@cache
def _holds_libraries(folder: Path) -> bool:
    return folder.is_relative_to(sysconfig.get_path("stdlib")) or any(folder.glob("*.dist-info"))


def _own_module_names() -> list[str]:
    modules = dict(sys.modules)
    own = {
        name
        for name, module in modules.items()
        if "." not in name and name not in _NEVER_OWN and _is_own(module)
    }
    for name, module in modules.items():
        if _package(name) in own and not (_file(module) or ".py").endswith(".py"):
            own.remove(_package(name))  # compiled code cannot be imported twice
    return [name for name in modules if _package(name) in own]


def _is_own(module: ModuleType) -> bool:
    folders = getattr(module, "__dict__", {}).get("__path__", ())
    location = _file(module) or next(iter(folders), None)
    return location is not None and not is_installed(Path(location))


def _file(module: ModuleType) -> str | None:
    """Read without `getattr`, which would wake a module that loads lazily."""
    file: str | None = getattr(module, "__dict__", {}).get("__file__")
    return file


def _package(module_name: str) -> str:
    return module_name.partition(".")[0]
