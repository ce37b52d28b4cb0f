"""How a scorer reaches a worker, and the key that says whether its stored results still hold."""

import hashlib
import inspect
import pickle
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from contactbench import map_scale, maps, scoring
from contactbench.digests import code_version, digest
from contactbench.errors import InputError
from contactbench.own_code.sources import (
    import_root,
    importing_from,
    local_imports,
    source_digest,
)
from contactbench.own_code.watch import Watch
from contactbench.scoring.contract import Scorer
from contactbench.scoring.plugins.specs import Spec, load_spec
from contactbench.scoring.signatures import GENOME_TRACKS, PAIR


@dataclass(frozen=True)
class PortableScorer:
    """One scorer as a spec to load or, if it was given as an object, pickled."""

    name: str
    key: str
    """Changes whenever its code or its parameters do."""
    is_plug_in: bool = field(compare=False)
    settings: str | None = field(compare=False)
    source: Spec | bytes = field(hash=False)
    recompute: bool = field(default=False, compare=False)
    """Whether a plug-in's stored results are to be dropped."""
    whole: str = field(default=PAIR, compare=False)
    needs: str = field(default="", compare=False)
    in_blocks: bool = field(default=False, compare=False)
    has_pair_form: bool = field(default=False, compare=False)
    """Whether a chromosome's scorer can score a pair that is part of none."""
    asks_for_genome: bool = field(default=False, compare=False)
    asks_for_edit: bool = field(default=False, compare=False)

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
    return code_version(map_scale, maps, scoring)


@cache
def library_versions() -> str:
    """The versions of the libraries that do the built-in scorers' arithmetic."""
    return " ".join(version(library) for library in ("numpy", "numba", "scipy"))


def portable_scorers(
    spec: Spec, settings: str | None, modules: dict[Path, ModuleType]
) -> list[tuple[PortableScorer, Scorer]]:
    """Each scorer that a spec picks, both ready to send and loaded. Fills in `modules`."""
    code = source_digest(spec.file, spec.module_name) if spec.file else ""
    return [
        (_portable(scorer, code, bool(spec.file), settings, alone), scorer)
        for alone, scorer in load_spec(spec, settings, modules)
    ]


def portable_object(scorer: Scorer) -> PortableScorer:
    """A scorer pickled, with the user's own modules inside, since a worker may not find them."""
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
    code += hashlib.sha256(pickled).hexdigest()
    return _portable(scorer, code, not scorer.is_built_in, None, pickled)


def _is_source(module: ModuleType | None) -> bool:
    return str(getattr(module, "__file__", "")).endswith(".py")


def _portable(
    scorer: Scorer, code: str, is_plug_in: bool, settings: str | None, source: Spec | bytes
) -> PortableScorer:
    parameters = repr(sorted({**scorer.defaults, **scorer.chosen}.items()))
    key = digest([package_digest(), code, scorer.name, parameters])
    return PortableScorer(
        scorer.name,
        key,
        is_plug_in,
        settings,
        source,
        whole=scorer.whole,
        needs=scorer.needs,
        in_blocks=scorer.in_blocks,
        has_pair_form=scorer.of_pair is not None,
        asks_for_genome=GENOME_TRACKS in scorer.asks,
        asks_for_edit="edit_bins" in scorer.for_pairs.asks,
    )


@lru_cache(maxsize=1)
def load_in_worker(
    portables: tuple[PortableScorer, ...], token: str = ""
) -> tuple[list[Scorer], Watch | None]:
    """The scorers, loaded once in each worker for each `token`, and a watch if any is a plug-in."""
    modules: dict[Path, ModuleType] = {}
    watch = Watch() if any(portable.is_plug_in for portable in portables) else None
    with watch.active() if watch else nullcontext():
        scorers = [_loaded(portable, modules) for portable in portables]
    for portable, scorer in zip(portables, scorers, strict=True):
        if watch and portable.is_plug_in:
            watch.add_named_files(portable.file, scorer.parameters.values())
    return scorers, watch


def _loaded(portable: PortableScorer, modules: dict[Path, ModuleType]) -> Scorer:
    """The scorer itself, provided that its code here is what the run began with."""
    if isinstance(portable.source, bytes):
        return pickle.loads(portable.source)
    ((found, scorer),) = portable_scorers(portable.source, portable.settings, modules)
    if found.key != portable.key:
        raise InputError(
            f"a worker has other code for {portable.name} than this run began with; leave its "
            "files alone while it runs, give every machine the same contactbench, and run it "
            "again."
        )
    return scorer
