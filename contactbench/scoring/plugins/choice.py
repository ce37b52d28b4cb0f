"""Which scorers and tables a run uses: those it remembers, with what a command adds or drops."""

import math
import shlex
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from contactbench.errors import InputError
from contactbench.scoring.catalogue import (
    PUBLISHED,
    built_in_scorers,
    published_for,
    published_scorers,
    settings_name,
)
from contactbench.scoring.columns import Column, about
from contactbench.scoring.contract import Scorer
from contactbench.scoring.inputs import Inputs
from contactbench.scoring.plugins.portable import PortableScorer, portable_object, portable_scorers
from contactbench.scoring.plugins.specs import NotFound, ScorerLike, Spec, listed, parse_spec
from contactbench.scoring.signatures import RUN
from contactbench.scoring.traits import traits_of

ALL = "all"  # the spec of every built-in scorer, which undoes `only`
FROM_PYTHON = "a Python object"

_LABELS = ("id", "frame", "cell_type", "kind", "chrom", "position", "reason")


@dataclass
class Choice:
    """The scorers to run, and their entries in scores.json, by name.

    An entry's `source` is the spec that brought it.
    """

    settings: str | None
    built_ins: bool = False
    scorers: dict[str, PortableScorer] = field(default_factory=dict)
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)
    specs: list[str] = field(default_factory=list)
    not_run: dict[str, str] = field(default_factory=dict)  # remembered specs, and why
    inputs: Callable[[], Inputs] | None = None
    """Describes what will be scored. Without it, `published` adds every published scorer."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The published scorers that do not apply to the inputs, and why."""
    built_in: dict[str, Scorer] = field(default_factory=dict)
    """Those of the scorers that are contactbench's own, loaded."""
    _modules: dict[Path, ModuleType] = field(default_factory=dict)

    def add_built_ins(self) -> None:
        """Add every built-in scorer."""
        self.built_ins = True
        for name in built_in_scorers():
            self._add_built_in(name)

    def _add_published(self) -> None:
        scorers = list(published_scorers().values())
        if self.inputs:
            scorers, self.left_out = published_for(self.inputs())
        for scorer in scorers:
            self._add_built_in(scorer.name, PUBLISHED)
        if PUBLISHED not in self.specs:
            self.specs.append(PUBLISHED)

    def _means_published(self, item: ScorerLike) -> bool:
        return item == PUBLISHED and PUBLISHED not in self.scorers  # a plug-in may be called that

    def _add_built_in(self, name: str, source: str = "") -> None:
        ((portable, scorer),) = portable_scorers(Spec(name=name), self.settings, self._modules)
        self._add(portable, scorer, source)

    def add_remembered(self, specs: Iterable[str], is_allowed: Callable[[Spec], bool]) -> None:
        """Add a folder's scorers, but none whose file has gone or that the user has never named."""
        for text in specs:
            if self._means_published(text):
                self._add_published()
                continue
            try:
                spec = parse_spec(text, self._known())
                if is_allowed(spec):
                    self._add_spec(spec)
                else:
                    advice = f"to run it, give --scorer {shlex.quote(text)}"
                    self.not_run[text] = f"you have not named ({advice})"
            except NotFound:
                self.not_run[text] = "is not at hand"
            except InputError as error:
                raise InputError(f"{error}\nCorrect it, or forget it: --drop {text}") from error

    def add(self, item: ScorerLike, allow: Callable[[Spec], None]) -> None:
        """Add a scorer that the user has named, and tell `allow` of it if it is in a file."""
        if self._means_published(item):
            self._add_published()
            return
        if isinstance(item, Scorer) and item.is_built_in and not item.defaults:
            item = str(Spec(name=item.name.partition("[")[0], parameters=item.chosen))
        if isinstance(item, Scorer):
            self._add(portable_object(item), item, FROM_PYTHON)
            return
        spec = parse_spec(item, self._known())
        if spec.file:
            allow(spec)
        self._add_spec(spec)
        self.not_run.pop(str(spec), None)

    def add_related(self) -> None:
        """Add the built-in scores that the run's scorers need, and those that follow from them."""
        built_in = built_in_scorers()
        for scorer in [each for each in self.scorers.values() if each.needs]:
            if scorer.needs not in self.scorers and scorer.needs in built_in:
                self._add_built_in(scorer.needs)
            if scorer.needs not in self.scorers or self.scorers[scorer.needs].whole == RUN:
                raise InputError(
                    f"{scorer.name} needs {scorer.needs!r}, which is not among this run's scorers "
                    f"of a pair or a chromosome; add that with --scorer, or --drop {scorer.name}."
                )
        for name, follower in built_in.items():
            if follower.needs in self.scorers:
                self._add_built_in(name)

    def remembered(self, earlier: dict[str, Any], columns: Mapping[str, Column]) -> dict[str, Any]:
        """What scores.json keeps. A new spec that gave no column is forgotten, to spoil no run."""
        sources = {column.about.get("source") for column in columns.values()}
        failed = {entry["source"] for entry in self.entries.values()} - sources
        specs = [spec for spec in self.specs if spec in earlier["scorers"] or spec not in failed]
        joined = [each.about for each in columns.values() if each.about["family"] == "external"]
        return {
            "score_settings": self.settings,
            "built_ins": self.built_ins,
            "scorers": specs + [spec for spec in self.not_run if spec in sources],
            "tables": list(dict.fromkeys(entry["source"] for entry in joined)),
        }

    def _known(self) -> dict[str, Spec]:
        return {n: r.source for n, r in self.scorers.items() if isinstance(r.source, Spec)}

    def _add_spec(self, spec: Spec) -> None:
        for portable, scorer in portable_scorers(spec, self.settings, self._modules):
            self._add(portable, scorer, str(spec))
        if str(spec) not in self.specs:
            self.specs.append(str(spec))

    def _add(self, portable: PortableScorer, scorer: Scorer, source: str) -> None:
        if portable.name in _LABELS:
            raise name_clash(portable.name, source, {"role": "label"})
        if portable.is_plug_in and portable.name in built_in_scorers():
            raise name_clash(portable.name, source, {})
        if portable.name in self.scorers:
            if self.scorers[portable.name].key != portable.key:
                raise name_clash(portable.name, source, self.entries[portable.name])
            return
        role, direction = (
            ("statistic", scorer.direction) if scorer.statistic else ("score", "higher")
        )
        parameters = {name: _plain(value) for name, value in scorer.parameters.items()}
        self.scorers[portable.name] = portable
        self.entries[portable.name] = about(
            role, direction, scorer.family, scorer.description, parameters=parameters
        ) | {"source": source, "key": portable.key, "label": scorer.label}
        if not portable.is_plug_in:
            self.built_in[portable.name] = scorer
            if citation := traits_of(scorer).citation:
                self.entries[portable.name]["citation"] = citation

    def require_possible(self) -> None:
        """Stop if a scorer that was asked for by name cannot score the inputs' chromosomes."""
        for name, scorer in self.built_in.items():
            obstacle = traits_of(scorer).obstacle
            inputs = self.inputs() if obstacle and self.inputs else Inputs()
            if obstacle and inputs.has_chromosomes and (reason := obstacle(inputs)):
                raise InputError(f"{name} cannot be used: {reason}.")

    def notices(self, finished: Container[str] = ()) -> list[str]:
        """What a user should hear before scoring starts: what is left out, and what is slow.

        Nothing is said of the scores that are `finished` already.
        """
        names_by_text: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            if name not in self.scorers:
                names_by_text.setdefault(f"left out ({reason})", []).append(name)
        for name, scorer in self.built_in.items():
            if name not in finished and self.inputs and (notice := traits_of(scorer).notice):
                inputs = self.inputs()
                if scorer.lengths_bp and not inputs.bin_bp:
                    continue
                if text := notice(inputs, **scorer.in_bins(inputs.bin_bp).parameters):
                    names_by_text.setdefault(text, []).append(name)
        return [f"{', '.join(names)}: {text}." for text, names in names_by_text.items()]


def choose(
    earlier: dict[str, Any],
    scorers: Any,
    settings: str | int | None,
    is_allowed: Callable[[Spec], bool],
    allow: Callable[[Spec], None],
    inputs: Callable[[], Inputs] | None = None,
) -> Choice:
    """The scorers that an `earlier` scores.json remembers, and those given now."""
    choice = Choice(settings_name(earlier["score_settings"] if settings is None else settings))
    choice.inputs = inputs
    given = listed(scorers)
    if earlier["built_ins"] or ALL in given:
        choice.add_built_ins()
    choice.add_remembered(earlier["scorers"], is_allowed)
    for item in given:
        if item != ALL:
            choice.add(item, allow)
    choice.add_related()
    choice.require_possible()
    return choice


def refuse_labels(labels: Iterable[str], entries: Mapping[str, dict[str, Any]]) -> None:
    """Stop if a column of the pair table has the name of a score."""
    clashing = [name for name in labels if name in entries]
    for name in clashing:
        if entries[name]["source"]:
            raise name_clash(name, entries[name]["source"], {"role": "label"})
    if clashing:
        raise InputError(
            f"the pair table has a column {clashing[0]!r}, which is the name of a built-in score; "
            "rename it in your input."
        )


def _plain(value: Any) -> Any:
    """A parameter as strict JSON can hold it."""
    finite = isinstance(value, int | float) and abs(value) < math.inf
    return value if finite or value is None or isinstance(value, str) else repr(value)


def name_clash(name: str, source: str, taken: dict[str, Any]) -> InputError:
    """The error for a column whose name already belongs to the entry `taken`."""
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
