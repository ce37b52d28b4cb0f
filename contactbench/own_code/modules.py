"""Telling the user's own modules from installed ones, and importing theirs as they are now."""

import importlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType

NEVER_OWN = {*sys.stdlib_module_names, "contactbench", "__main__", "__mp_main__"}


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


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Put a folder first on Python's path within the block.

    Afterwards it stays at the end of the path, for imports that are made inside functions.
    """
    wrote_bytecode, was_there = sys.dont_write_bytecode, str(folder) in sys.path
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # a .pyc would hide an edit made within the same second
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(folder))
        if not was_there:
            sys.path.append(str(folder))


def installed_folders() -> tuple[str, ...]:
    """The folders of Python's own modules and of what pip or conda put in place, each ending in /.

    This is the one rule: a module anywhere else is the user's own.
    """
    usual = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    on_path = filter(_holds_packages, (Path(entry).absolute() for entry in sys.path))
    return tuple(f"{folder}{os.sep}" for folder in (*usual, *on_path))


def is_installed(path: Path) -> bool:
    """Whether a file or folder is, or lies in, one of the `installed_folders`."""
    return f"{path.absolute()}{os.sep}".startswith(installed_folders())


@cache
def _holds_packages(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def _own_module_names() -> list[str]:
    """The loaded modules that are the user's own, less any package with compiled code."""
    modules = dict(sys.modules)
    own = {
        name
        for name, module in modules.items()
        if "." not in name and name not in NEVER_OWN and _is_own(module)
    }
    for name, module in modules.items():
        if _package(name) in own and not (module_file(module) or ".py").endswith(".py"):
            own.remove(_package(name))  # compiled code cannot be imported twice
    return [name for name in modules if _package(name) in own]


def _is_own(module: ModuleType) -> bool:
    folders = getattr(module, "__dict__", {}).get("__path__", ())
    location = module_file(module) or next(iter(folders), None)
    return location is not None and not is_installed(Path(location))


def module_file(module: ModuleType) -> str | None:
    """A module's file, if it has one. `getattr` would wake a module that loads lazily."""
    file: str | None = getattr(module, "__dict__", {}).get("__file__")
    return file


def _package(module_name: str) -> str:
    return module_name.partition(".")[0]
