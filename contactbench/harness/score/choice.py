"""Which scorers and tables a run uses: those it remembers, with what a command adds or drops."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from contactbench.errors import InputError
from contactbench.harness.running import consent
from contactbench.harness.score.chess import STATISTICS
from contactbench.harness.score.portable import PortableScorer, object_recipe, spec_recipes
from contactbench.harness.storage.score_columns import about
from contactbench.harness.storage.store import ROW_KEY
from contactbench.scoring.catalogue import built_in_scorers
from contactbench.scoring.contract import Scorer
from contactbench.scoring.plugins.specs import NotFound, ScorerLike, Spec, parse_spec

FROM_PYTHON = "a Python object"

_LABELS = (*ROW_KEY, "kind", "chrom", "position", "reason")


@dataclass
class Choice:
    """The scorers to run, by name. Each entry's `source` is the spec that brought it."""

    settings: str | None
    built_ins: bool = False
    recipes: dict[str, PortableScorer] = field(default_factory=dict)
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)
    specs: list[str] = field(default_factory=list)
    not_run: dict[str, str] = field(default_factory=dict)  # remembered specs, and why
    _modules: dict[Path, ModuleType] = field(default_factory=dict)

    def add_built_ins(self) -> None:
        self.built_ins = True
        for name in built_in_scorers():
            ((recipe, scorer),) = spec_recipes(Spec(name=name), self.settings, self._modules)
            self._add(recipe, scorer, "")

    def add_remembered(self, specs: Iterable[str]) -> None:
        """Add a folder's scorers, but none whose file has gone or that the user has never named."""
        for text in specs:
            try:
                spec = parse_spec(text, self._known())
                if consent.is_allowed(spec):
                    self._add_spec(spec)
                else:
                    advice = f"to run it, give --scorer {shlex.quote(text)}"
                    self.not_run[text] = f"you have not named ({advice})"
            except NotFound:
                self.not_run[text] = "is not at hand"
            except InputError as error:
                raise InputError(f"{error}\nCorrect it, or forget it: --drop {text}") from error

    def add(self, item: ScorerLike) -> None:
        """Add a scorer that the user has named."""
        if isinstance(item, Scorer) and item.is_built_in and not item.defaults:
            item = str(Spec(name=item.name.partition("[")[0], parameters=item.chosen))
        if isinstance(item, Scorer):
            self._add(object_recipe(item), item, FROM_PYTHON)
            return
        spec = parse_spec(item, self._known())
        if spec.file:
            consent.allow(spec)
        self._add_spec(spec)
        self.not_run.pop(str(spec), None)

    def _known(self) -> dict[str, Spec]:
        return {n: r.source for n, r in self.recipes.items() if isinstance(r.source, Spec)}

    def _add_spec(self, spec: Spec) -> None:
        for recipe, scorer in spec_recipes(spec, self.settings, self._modules):
            self._add(recipe, scorer, str(spec))
        if str(spec) not in self.specs:
            self.specs.append(str(spec))

    def _add(self, recipe: PortableScorer, scorer: Scorer, source: str) -> None:
        if recipe.name in _LABELS:
            raise name_clash(recipe.name, source, {"role": "label"})
        if recipe.name in STATISTICS or (recipe.is_plug_in and recipe.name in built_in_scorers()):
            raise name_clash(recipe.name, source, {})
        if recipe.name in self.recipes:
            if self.recipes[recipe.name].key != recipe.key:
                raise name_clash(recipe.name, source, self.entries[recipe.name])
            return
        role, direction = ("statistic", "none") if scorer.statistic else ("score", "higher")
        parameters = {name: _plain(value) for name, value in scorer.parameters.items()}
        self.recipes[recipe.name] = recipe
        self.entries[recipe.name] = about(
            role, direction, scorer.family, scorer.description, parameters=parameters
        ) | {"source": source, "key": recipe.key}


def _plain(value: Any) -> Any:
    """A parameter as strict JSON can hold it."""
    finite = isinstance(value, int | float) and abs(value) < float("inf")
    return value if finite or value is None or isinstance(value, str) else repr(value)


def name_clash(name: str, source: str, taken: dict[str, Any]) -> InputError:
    owner = taken.get("source") or (
        "a label" if taken.get("role") == "label" else "a built-in score"
    )
    advice = f", or drop the earlier one: --drop {name}" if taken.get("source") else ""
    return InputError(f"the column {name!r} from {source} clashes with {owner}; rename it{advice}.")


def without(manifest: dict[str, Any], drop: Sequence[str]) -> dict[str, Any]:
    """A manifest less the plug-ins and tables named, each by its spec, path or a column."""
    columns, gone = manifest["columns"], set()
    sources = [*manifest["scorers"], *manifest["tables"]]
    for item in drop:
        path = str(Path(item).expanduser().absolute())
        named = {each for each in sources if each == item or f"{each}:".startswith(f"{path}:")}
        if source := columns.get(item, {}).get("source"):
            named.add(item if source == FROM_PYTHON else source)
        if not named:
            added = [name for name, entry in columns.items() if entry.get("source")]
            added += sources
            choices = f"Choose from {', '.join(added)}" if added else "It has none"
            raise InputError(f"{item!r} is no plug-in or table of this run. {choices}.")
        gone |= named
    return manifest | {
        "scorers": [spec for spec in manifest["scorers"] if spec not in gone],
        "tables": [table for table in manifest["tables"] if table not in gone],
        "columns": {
            n: entry for n, entry in columns.items() if not gone & {n, entry.get("source")}
        },
    }
