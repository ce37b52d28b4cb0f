"""How a scorer reaches a worker, and the key that says whether its stored results still hold."""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from contactbench import maps, scoring
from contactbench.errors import InputError
from contactbench.harness.storage.files import code_version, digest
from contactbench.own_code.sources import (
    import_root,
    importing_from,
    local_imports,
    source_digest,
)
from contactbench.own_code.watch import Watch
from contactbench.scoring.contract import Scorer
from contactbench.scoring.plugins.specs import Spec, load_spec


@dataclass(frozen=True)
class PortableScorer:
    """One scorer as a spec to load or, if it was given as an object, pickled."""

    name: str
    key: str
    is_plug_in: bool = field(compare=False)
    settings: str | None = field(compare=False)
    source: Spec | bytes = field(hash=False)
    recompute: bool = field(default=False, compare=False)

    @property
    def file(self) -> Path | None:
        """A plug-in's source file, unless it was given as an object."""
        return self.source.file if isinstance(self.source, Spec) else None

    def own_modules_first(self) -> AbstractContextManager[None]:
        """While this holds, an import finds the module beside this plug-in, not another's."""
        if isinstance(self.source, Spec) and self.source.file:
            return importing_from(import_root(self.source.file, self.source.module_name))
        return nullcontext()


def package_digest() -> str:
    """A digest of the scoring code, which every worker must share."""
    return code_version(maps, scoring)


@cache
def library_versions() -> str:
    """Those of the libraries that do the built-in scorers' arithmetic."""
    return " ".join(version(library) for library in ("numpy", "numba", "scipy"))


def spec_recipes(
    spec: Spec, settings: str | None, modules: dict[Path, ModuleType]
) -> list[tuple[PortableScorer, Scorer]]:
    code = source_digest(spec.file, spec.module_name) if spec.file else ""
    return [
        (PortableScorer(scorer.name, _key(scorer, code), bool(spec.file), settings, alone), scorer)
        for alone, scorer in load_spec(spec, settings, modules)
    ]


def object_recipe(scorer: Scorer) -> PortableScorer:
    """The user's own modules travel inside the pickle, since a worker may not find them."""
    import cloudpickle

    module, code, names = inspect.getmodule(scorer.function), "", []
    file = Path(getattr(module, "__file__", None) or "")
    if module and file.is_file() and not module.__name__.startswith("contactbench."):
        name = module.__name__ if module.__name__.count(".") < len(file.parents) - 1 else ""
        code, names = source_digest(file, name), [module.__name__, *local_imports(file, name)]
    by_value = [sys.modules[name] for name in set(names) if _is_source(sys.modules.get(name))]
    for each in by_value:
        cloudpickle.register_pickle_by_value(each)
    try:
        pickled = cloudpickle.dumps(replace(scorer))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"{scorer.name} cannot be sent to a worker ({error}); put it in a .py file and give "
            "the file's path."
        ) from error
    finally:
        for each in by_value:
            cloudpickle.unregister_pickle_by_value(each)
    key = _key(scorer, code + hashlib.sha256(pickled).hexdigest())
    return PortableScorer(scorer.name, key, not scorer.is_built_in, None, pickled)


def _is_source(module: ModuleType | None) -> bool:
    return str(getattr(module, "__file__", "")).endswith(".py")


def _key(scorer: Scorer, code: str) -> str:
    parameters = repr(sorted({**scorer.defaults, **scorer.chosen}.items()))
    return digest([package_digest(), code, scorer.name, parameters])


@lru_cache(maxsize=1)
def load_in_worker(
    recipes: tuple[PortableScorer, ...], token: str = ""
) -> tuple[list[Scorer], Watch | None]:
    """The scorers, loaded once in each worker for each `token`, and a watch if any is a plug-in."""
    modules: dict[Path, ModuleType] = {}
    watch = Watch() if any(recipe.is_plug_in for recipe in recipes) else None
    with watch.active() if watch else nullcontext():
        scorers = [scorer for recipe in recipes for scorer in _cooked(recipe, modules)]
    for recipe, scorer in zip(recipes, scorers, strict=True):
        if watch and recipe.is_plug_in:
            watch.add_named_files(recipe.file, scorer.parameters.values())
    return scorers, watch


def _cooked(recipe: PortableScorer, modules: dict[Path, ModuleType]) -> Iterable[Scorer]:
    if isinstance(recipe.source, bytes):
        return [pickle.loads(recipe.source)]
    ((found, scorer),) = spec_recipes(recipe.source, recipe.settings, modules)
    if found.key != recipe.key:
        raise InputError(
            f"a worker has other code for {recipe.name} than this run began with; leave its files "
            "alone while it runs, give every machine the same contactbench, and run it again."
        )
    return [scorer]
