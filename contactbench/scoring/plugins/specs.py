"""From what a user types to scorers.

A spec is `name`, `my.py`, `my.py:function`, `package.module` or `package.module:function`. One
that picks a single scorer may end in parameters, as in `insulation_corr[window_bins=5]`.
"""

import ast
import hashlib
import importlib.util
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from os import PathLike, fspath
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from contactbench.errors import InputError
from contactbench.own_code.sources import import_afresh
from contactbench.regions import base_pairs
from contactbench.scoring.catalogue import (
    PUBLISHED,
    built_in_scorer,
    built_in_scorers,
    published_for,
    published_scorers,
)
from contactbench.scoring.contract import Scorer, Undefined, scorer, scorers_in
from contactbench.scoring.inputs import Inputs
from contactbench.scoring.outcomes import user_traceback
from contactbench.scoring.signatures import CHROMOSOME
from contactbench.scoring.wholes import first_step

ScorerLike = str | PathLike[str] | Scorer

_SPEC = re.compile(
    r"(?P<source>.*?)(:(?P<name>\w[\w.-]*))?(\[(?P<parameters>\s*\w+\s*=.*|[^\[\]]*)\])?", re.S
)

_LENGTH = re.compile(r"\b(\w+_bp)\s*=\s*(\d[\d.]*\s*(?:[km]b?p?|bp))(?=\s*(?:,|$))", re.I)


class NotFound(InputError):
    """The file or module that a spec names does not exist."""


@dataclass(frozen=True)
class Spec:
    """A built-in scorer's name, or a plug-in's file, with the scorer and parameters picked."""

    file: Path | None = None
    module: str = ""
    name: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        listed = ",".join(f"{name}={value!r}" for name, value in sorted(self.parameters.items()))
        source = self.module or str(self.file or "")
        return ":".join(filter(None, [source, self.name])) + (f"[{listed}]" if listed else "")

    @property
    def module_name(self) -> str:
        """The name it is imported under. A bare file's is its own, whatever the file is called."""
        return self.module or f"plugin_{hashlib.sha256(bytes(self.file or b'')).hexdigest()[:12]}"


def parse_spec(text: str | PathLike[str], known: Mapping[str, Spec] | None = None) -> Spec:
    """Read a spec and find its file, running nothing. `known` has the names of earlier plug-ins."""
    parts = _SPEC.fullmatch(fspath(text).strip())
    assert parts is not None  # the source may be anything
    source, name = parts["source"], parts["name"] or ""
    parameters = _parameters(parts["parameters"] or "")
    known = {each: Spec(name=each) for each in built_in_scorers()} | dict(known or {})
    if source in known and not name:
        return replace(known[source], parameters=parameters)
    if source.endswith(".py"):
        file = Path(source).expanduser().absolute()
        if not file.is_file():
            raise NotFound(f"the scorer file {file} does not exist; check the path.")
        return Spec(file, "", name, parameters)
    if (name or "." in source) and all(part.isidentifier() for part in source.split(".")):
        return Spec(_module_file(source), source, name, parameters)
    if source in published_scorers():
        return Spec(name=source, parameters=parameters)
    names = ", ".join({**known, **published_scorers()})
    raise InputError(
        f"no scorer called {source!r}. Choose from {names}, with any parameters as in "
        f"'tads[threshold=0.3]', or give {PUBLISHED}, the path of a .py file or "
        "package.module:function."
    )


def _parameters(text: str) -> dict[str, Any]:
    """Read `name=value,other=value`. A name that ends in `_bp` may have a value like 250kb."""
    in_bp = _LENGTH.sub(
        lambda found: f"{found[1]}={base_pairs(found[2].replace(' ', ''), found[1])}", text
    )
    try:
        call = ast.parse(f"f({in_bp})", mode="eval").body
        if not isinstance(call, ast.Call) or call.args:
            raise ValueError(text)
        return {
            str(each.arg): each.value.id
            if isinstance(each.value, ast.Name)
            else ast.literal_eval(each.value)
            for each in call.keywords
        }
    except (SyntaxError, ValueError):
        sweep = " Only `contactbench evaluate` sweeps values, as in [w=1|2]." if "|" in text else ""
        raise InputError(
            f"cannot read the parameters [{text}]; write them as [name=value,other=value].{sweep}"
        ) from None


def _module_file(module: str) -> Path:
    top, *inner = module.split(".")
    importlib.invalidate_caches()
    # The current folder comes first, but stays off sys.path: it may be someone else's.
    found = PathFinder.find_spec(top, [str(Path.cwd())])
    if not (found and found.origin) and top != "__main__":
        found = importlib.util.find_spec(top) or found
    places = [Path(folder, *inner) for folder in (found and found.submodule_search_locations) or []]
    files = [file for at in places for file in (at / "__init__.py", at.with_suffix(".py"))]
    if found and found.origin and not inner:
        files.append(Path(found.origin))
    for file in files:
        if file.suffix == ".py" and file.is_file():
            return file.absolute()
    raise NotFound(f"no Python module called {module}; install it, or give the path of a .py file.")


def load_spec(
    spec: Spec, settings: str | None, modules: dict[Path, ModuleType]
) -> list[tuple[Spec, Scorer]]:
    """Each scorer that a spec picks, with the spec that picks it alone. Fills in `modules`."""
    if spec.file is None:
        return [(spec, _tried(built_in_scorer(spec.name, settings), spec.parameters))]
    if spec.file not in modules:
        modules[spec.file] = _import(spec.file, spec.module_name)
    module = modules[spec.file]
    found = {each.name: each for each in scorers_in(module)}
    if len(found) < len(scorers_in(module)):
        raise InputError(f"two scorers in {spec.file} have the same name; rename one.")
    if spec.name:
        named = found.get(spec.name) or getattr(module, spec.name, None)
        if not callable(named):
            choices = f"Choose from {', '.join(found)}" if found else "Check the name"
            raise InputError(f"{spec.file} has no scorer called {spec.name!r}. {choices}.")
        found = {spec.name: named if isinstance(named, Scorer) else scorer(name=spec.name)(named)}
    if not found:
        raise InputError(f"{spec.file} has no scorer; put @contactbench.scorer above a function.")
    if spec.parameters and len(found) > 1:
        raise InputError(
            f"{spec.file} has {len(found)} scorers; say whose parameters these are, as in "
            f"{replace(spec, name=next(iter(found)))}."
        )
    return [
        (replace(spec, name=name), _tried(each, spec.parameters)) for name, each in found.items()
    ]


def _import(file: Path, module_name: str) -> ModuleType:
    if module_name.startswith("contactbench."):
        return importlib.import_module(module_name)
    try:
        return import_afresh(file, module_name)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    except (Exception, SystemExit) as error:
        raise InputError(f"{file} could not be imported:\n{user_traceback(error)}") from error


def _tried(base: Scorer, parameters: Mapping[str, Any]) -> Scorer:
    """Set a scorer's parameters and, if it is built in, try them on a tiny map.

    Built-in functions check their parameters on entry, so a bad value is refused now.
    """
    if not parameters:
        return base
    chosen, blank = base.with_parameters(**parameters), np.zeros((4, 4))
    try:
        if chosen.is_built_in and chosen.whole == CHROMOSOME and not chosen.lengths_bp:
            from contactbench.scoring.plugins.made_up_wholes import made_up_chromosomes  # pandas

            first_step(chosen, made_up_chromosomes(blank, blank))
        elif chosen.is_built_in:
            chosen(blank, blank)
    except Undefined:
        pass
    except (InputError, TypeError) as error:
        raise InputError(f"{chosen.name}: {error}") from None
    return chosen


def load_scorers(
    scorers: ScorerLike | Iterable[ScorerLike],
    settings: str | None = None,
    inputs: Inputs | None = None,
) -> list[Scorer]:
    """The scorers that some specs pick. Scorers and plain functions pass through.

    `published` picks those that apply to `inputs`, by default one predicted pair.
    """
    modules: dict[Path, ModuleType] = {}
    loaded: dict[str, Scorer] = {}
    known: dict[str, Spec] = {}
    for item in listed(scorers):
        picked: Iterable[tuple[Spec | None, Scorer]]
        if isinstance(item, Scorer):
            picked = [(None, item)]
        elif item == PUBLISHED and item not in known:
            picked = [(None, each) for each in published_for(inputs or Inputs())[0]]
        else:
            picked = load_spec(parse_spec(item, known), settings, modules)
        for spec, each in picked:
            if each.name in loaded and loaded[each.name].function is not each.function:
                raise InputError(f"two scorers are called {each.name!r}; rename one.")
            loaded[each.name] = each
            known |= {each.name: spec} if spec else {}
    return list(loaded.values())


def listed(scorers: Any) -> list[ScorerLike]:
    """One scorer or several as a list, with plain functions made into scorers."""
    alone = isinstance(scorers, str | PathLike) or callable(scorers)
    return [
        scorer(item) if callable(item) and not isinstance(item, Scorer) else item
        for item in ([scorers] if alone else scorers)
    ]
