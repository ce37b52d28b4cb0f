"""A plug-in's source files: finding those it imports, and importing them afresh."""

import ast
import hashlib
import importlib
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from contactbench.own_code.modules import NEVER_OWN, importing_from, is_installed


def local_imports(file: Path, module_name: str) -> dict[str, Path]:
    """Every module of the user's own that `file` imports, however deep, by module name.

    That means those beside it, in its package, or elsewhere on the path but not installed.
    Imports inside functions count, so the source is read and not run.
    """
    root = import_root(file, module_name)
    folders = [str(Path(folder).absolute()) for folder in (str(root), *sys.path)]
    own_folders = [each for each in folders if not is_installed(Path(each))]
    found: dict[str, Path] = {}
    waiting = [(module_name, file)]
    while waiting:
        for name in _imported_names(*waiting.pop()):
            in_package = name.partition(".")[0] == module_name.partition(".")[0]
            for module, source in _sources(name, folders if in_package else own_folders):
                if module not in found:
                    found[module] = source
                    waiting.append((module, source))
    return found


def import_root(file: Path, module_name: str) -> Path:
    """The folder from which `file` imports as `module_name`."""
    depth = module_name.count(".")
    return file.parents[depth + 1 if file.stem == "__init__" else depth]


def _imported_names(module_name: str, file: Path) -> Iterator[str]:
    """The full name of everything that a module's source imports, and of its own package."""
    package = module_name if file.stem == "__init__" else module_name.rpartition(".")[0]
    yield package
    depth = len(package.split(".")) if package else 0  # how far up a relative import can reach
    try:
        nodes = ast.walk(ast.parse(file.read_bytes()))
    except (SyntaxError, ValueError):
        return  # a compiled module, or one whose fault shows when it is imported
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= depth:
            parent = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{parent}.{alias.name}" for alias in node.names)


def _sources(name: str, folders: list[str]) -> Iterator[tuple[str, Path]]:
    """The files that importing `name` would run: its packages', then its own."""
    parts = name.split(".")
    if not name or parts[0] in NEVER_OWN:
        return
    for depth, part in enumerate(parts, 1):
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return
        if spec.origin:
            yield ".".join(parts[:depth]), Path(spec.origin)
            folders = list(spec.submodule_search_locations or [])
        else:  # a package without __init__.py
            folders = [str(Path(folder, part)) for folder in folders]


def source_digest(file: Path, module_name: str) -> str:
    """A checksum of a source file and of all the user's own modules that it imports."""
    files = [file, *(source for _, source in sorted(local_imports(file, module_name).items()))]
    return hashlib.sha256(b"\0".join(source.read_bytes() for source in files)).hexdigest()


def import_afresh(file: Path, module_name: str) -> ModuleType:
    """Run the file as it is now, and its local imports too, whatever was imported before."""
    importlib.invalidate_caches()
    for name in local_imports(file, module_name):
        sys.modules.pop(name, None)
    with importing_from(import_root(file, module_name)):
        if "." in module_name or file.stem == "__init__":
            sys.modules.pop(module_name, None)
            return importlib.import_module(module_name)
        module = sys.modules[module_name] = ModuleType(module_name)
        module.__file__ = str(file)
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
        return module
