"""The built-in scorers, which are found in the modules of `methods/`, and their named settings."""

import importlib
import math
import pkgutil
from functools import cache
from types import ModuleType

from contactbench.errors import InputError
from contactbench.scoring import methods
from contactbench.scoring.contract import Scorer, scorers_in
from contactbench.scoring.inputs import Inputs
from contactbench.scoring.traits import traits_of

PUBLISHED = "published"  # the spec of every published scorer that applies to the input


def _find_scorers(package: ModuleType) -> list[Scorer]:
    """Every module's scorers. Modules are in their `ORDER`, and those without one come last."""
    modules = [
        importlib.import_module(f"{package.__name__}.{found.name}")
        for found in pkgutil.iter_modules(package.__path__)
        if not found.ispkg
    ]
    modules.sort(key=lambda module: getattr(module, "ORDER", math.inf))
    return list(dict.fromkeys(scorer for module in modules for scorer in scorers_in(module)))


_SCORERS = _find_scorers(methods)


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
    """The default scorers by name, in the score table's order, with these settings' parameters."""
    name = settings_name(settings)
    scorers = {}
    for scorer in _SCORERS:
        parameters = traits_of(scorer).settings.get(name) if name else None
        scorers[scorer.name] = scorer.with_defaults(**parameters) if parameters else scorer
    return scorers


@cache
def published_scorers() -> dict[str, Scorer]:
    """The built-in scorers that are no default column, by name. The first call imports them."""
    package = importlib.import_module(f"{methods.__name__}.published")
    return {scorer.name: scorer for scorer in _find_scorers(package)}


def built_in_scorer(name: str, settings: str | int | None = None) -> Scorer:
    """The default or published scorer of this name."""
    return built_in_scorers(settings).get(name) or published_scorers()[name]


def published_for(inputs: Inputs) -> tuple[list[Scorer], dict[str, str]]:
    """The published scorers that apply to these inputs, and for each of the others why not."""
    reasons = {name: _why_not(scorer, inputs) for name, scorer in published_scorers().items()}
    applying = [published_scorers()[name] for name, reason in reasons.items() if not reason]
    return applying, {name: reason for name, reason in reasons.items() if reason}


def _why_not(scorer: Scorer, inputs: Inputs) -> str:
    traits = traits_of(scorer)
    if scorer.whole and inputs.has_chromosomes:
        return traits.obstacle(inputs) if traits.obstacle else ""
    if scorer.whole and not scorer.of_pair:
        return f"{traits.needs_chromosome_because}; it needs whole chromosomes of Hi-C files"
    asks = scorer.for_pairs.asks
    if "edit_bins" in asks and not inputs.has_aligned_edits:
        return "it needs an edit, in the aligned frame"
    if "counts" in asks and not inputs.has_counts:
        return "it needs raw counts, and these maps came without them"
    if "balanced" in asks and not inputs.has_balanced:
        return "it needs balanced contacts, and these maps came without them"
    return ""
