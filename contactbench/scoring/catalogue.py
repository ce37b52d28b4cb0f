"""The built-in scorers, which are found in the modules of `methods/`, and their named settings."""

import importlib
import math
import pkgutil

from contactbench.errors import InputError
from contactbench.scoring import methods
from contactbench.scoring.contract import Scorer, scorers_in
from contactbench.scoring.traits import traits_of


def _find_scorers() -> list[Scorer]:
    """Every module's scorers. Modules are in their `ORDER`, and those without one come last."""
    modules = [
        importlib.import_module(f"{methods.__name__}.{found.name}")
        for found in pkgutil.iter_modules(methods.__path__)
    ]
    modules.sort(key=lambda module: getattr(module, "ORDER", math.inf))
    return list(dict.fromkeys(scorer for module in modules for scorer in scorers_in(module)))


_SCORERS = _find_scorers()


def settings_name(settings: str | int | None) -> str | None:
    """The checked name of some score settings, or None for the scorers' own defaults."""
    if settings is None or settings in ("default", "current"):
        return None
    known = sorted({name for scorer in _SCORERS for name in traits_of(scorer).settings})
    if str(settings) not in known:
        raise InputError(
            f"there are no score settings called {settings!r}. "
            f"Choose from default, {', '.join(known)}."
        )
    return str(settings)


def built_in_scorers(settings: str | int | None = None) -> dict[str, Scorer]:
    """The scorers by name, in the order of the score table, with these settings' parameters."""
    name = settings_name(settings)
    scorers = {}
    for scorer in _SCORERS:
        parameters = traits_of(scorer).settings.get(name) if name else None
        scorers[scorer.name] = scorer.with_defaults(**parameters) if parameters else scorer
    return scorers
