"""The score stage: from a run's maps.h5 to scores.tsv, missing.tsv and scores.json."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.evaluate.scores import score_tasks
from contactbench.harness.predict.frame_rules import outdated_notice
from contactbench.harness.running.console import say
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.batches import ScoredColumns, run_scorers, stored, unfinished
from contactbench.harness.score.chess import STATISTICS, chess_statistics
from contactbench.harness.score.choice import FROM_PYTHON, Choice, name_clash, without
from contactbench.harness.score.derived import write_derived
from contactbench.harness.score.percentiles import percentile_columns
from contactbench.harness.score.portable import PortableScorer
from contactbench.harness.score.tables import external_columns
from contactbench.harness.storage import ownership
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.locks import exclusive
from contactbench.harness.storage.score_cache import ScoreCache, open_cache
from contactbench.harness.storage.score_columns import (
    Column,
    read_columns,
    read_manifest,
    score_table,
    write_scores,
)
from contactbench.harness.storage.store import Pairs, open_pairs
from contactbench.scoring.catalogue import settings_name
from contactbench.scoring.pair import ERROR
from contactbench.scoring.plugins.specs import ScorerLike, listed

ALL = "all"  # the spec of every built-in scorer, which undoes `only`

Location = str | PathLike[str]
Scorers = ScorerLike | Iterable[ScorerLike]


class ScorerFailure(InputError):
    """A scorer failed on every pair or crashed its worker. All other scores were saved."""


def score(
    folder: Location,
    *,
    scorers: Scorers = (),
    score_settings: str | int | None = None,
    tables: Location | Iterable[Location] = (),
    drop: Location | Iterable[Location] = (),
    only: bool = False,
    recompute: bool = False,
    strict: bool = False,
    workers: Workers | int | None = None,
) -> pd.DataFrame:
    """Score a run's stored maps, and return the table that is written to scores.tsv.

    The folder remembers its scorers, tables and settings, and only what is new or changed is
    computed.

    Parameters
    ----------
    scorers
        Specs or `Scorer` objects, to add to the built-in scorers.
    score_settings
        "2023" for the parameters behind the paper's figures, or "default".
    tables
        Files of scores made elsewhere, joined by `id`.
    drop
        Plug-ins or tables to forget, by file or by one of their columns.
    only
        Use `scorers` and `tables` alone, without the built-in and remembered ones.
    recompute
        Compute the plug-ins again, even if nothing that they are known to use has changed.
    strict
        Stop at a scorer's first exception, rather than record it.
    """
    run, workers = RunFolder(Path(folder)), _workers(workers)
    run.record()
    with run.lock(), open_pairs(run.maps) as pairs:
        new_tables = [str(Path(table).expanduser().absolute()) for table in _paths(tables)]
        ownership.require_free(run, _outputs(run), inputs=new_tables)
        earlier = without(read_manifest(run), _paths(drop))
        if only:
            earlier |= {"built_ins": False, "scorers": [], "tables": [], "columns": {}}
        choice = choose_scorers(earlier, scorers, score_settings)
        if recompute:
            choice.recipes = {n: replace(r, recompute=True) for n, r in choice.recipes.items()}
        joined = _joined_columns(run, pairs, choice, earlier, new_tables)
        if not choice.recipes and not joined:
            raise InputError("that leaves no score; add one with --scorer, or --scorer all.")
        if notice := outdated_notice(pairs.provenance, pairs.table):
            say(f"warning: {notice}")
        stage = _Stage(run, pairs, choice, earlier, joined, workers, strict)
        recipes = list(choice.recipes.values())
        with open_cache(pairs) as cache:
            to_do = unfinished(stored(pairs), recipes, cache, workers)
        waiting = [recipe for recipe in to_do if recipe.is_plug_in]
        if waiting and (len(waiting) < len(to_do) or not run.scores.exists()):
            # A plug-in may never return, so the other scores are saved before it starts.
            stage.score([recipe for recipe in recipes if recipe not in waiting])
        table, results = stage.score(recipes)
        if results.columns:
            score_tasks(run, choice, workers, strict)
    _report(results.columns, results.failures)
    return table


def _outputs(run: RunFolder) -> list[Path]:
    return [run.scores, run.manifest, run.missing, run.showcase]


@dataclass(frozen=True)
class _Stage:
    """One call of `score` on a locked folder. `joined` has the columns that are not computed."""

    run: RunFolder
    pairs: Pairs
    choice: Choice
    earlier: dict[str, Any]
    joined: dict[str, Column]
    workers: Workers
    strict: bool

    def score(self, recipes: list[PortableScorer]) -> tuple[pd.DataFrame, ScoredColumns]:
        """Score with these scorers, and write the score table and every file derived from it."""
        run, pairs = self.run, self.pairs
        with open_cache(pairs) as cache:
            results = _run(pairs, self.choice, recipes, cache, self.workers, self.strict)
            if "chess_ssim" in results.columns:
                chess_ssim = results.columns["chess_ssim"]
                results.columns |= chess_statistics(pairs, chess_ssim, cache, self.workers)
        score_other = partial(self._score_other, [r for r in recipes if r.name in results.columns])
        if run.background.exists():
            background = score_other(run.background)
            results.columns = percentile_columns(pairs.table, results.columns, background)
        results.columns |= self.joined
        if not results.columns:
            return pairs.table, results
        remembered = _to_remember(self.earlier, self.choice, results.columns)
        ownership.reserve(run, _outputs(run))
        table = write_scores(run, pairs.table, results.columns, remembered | {"maps": pairs.digest})
        write_derived(run, table, score_other, self.workers)
        return table, results

    def _score_other(self, recipes: list[PortableScorer], store: Path) -> pd.DataFrame:
        with open_pairs(store) as pairs, open_cache(pairs) as cache:
            results = _run(pairs, self.choice, recipes, cache, self.workers, self.strict)
            return score_table(pairs.table, results.columns)


def score_store(
    store: Location,
    folder: Location | None = None,
    *,
    scorers: Scorers = (),
    workers: Workers | int | None = None,
) -> pd.DataFrame:
    """Any store's table with a column for each of a run's scorers, and of `scorers`.

    Results are cached beside the store. The run-wide CHESS statistics are left out, as are
    tables and objects that the run was given. With no `folder`, the built-in scorers are used.
    """
    earlier = read_manifest(RunFolder(Path(folder)) if folder else None)
    choice = choose_scorers(earlier, scorers, None)
    for spec, why in choice.not_run.items():
        say(f"{spec}, which {why}, is left out.")
    with (
        open_pairs(store) as pairs,
        exclusive(pairs.path.parent.resolve() / ".lock"),
        open_cache(pairs) as cache,
    ):
        _refuse_labels(list(pairs.table), choice.entries)
        recipes = list(choice.recipes.values())
        results = _run(pairs, choice, recipes, cache, _workers(workers), strict=False)
        _report(results.columns, results.failures)
        return score_table(pairs.table, results.columns)


def check_scorers(
    scorers: Scorers = (), score_settings: str | int | None = None, labels: Iterable[str] = ()
) -> None:
    """Raise now whatever `score` would about these, on a pair table with the columns `labels`."""
    _refuse_labels(
        list(labels), choose_scorers(read_manifest(None), scorers, score_settings).entries
    )


def _paths(given: Location | Iterable[Location]) -> list[str]:
    return [fspath(each) for each in ([given] if isinstance(given, str | PathLike) else given)]


def _workers(workers: Workers | int | None) -> Workers:
    return workers if isinstance(workers, Workers) else Workers(workers)


def choose_scorers(earlier: dict[str, Any], scorers: Scorers, settings: str | int | None) -> Choice:
    choice = Choice(settings_name(earlier["score_settings"] if settings is None else settings))
    given = listed(scorers)
    if earlier["built_ins"] or ALL in given:
        choice.add_built_ins()
    choice.add_remembered(earlier["scorers"])
    for item in given:
        if item != ALL:
            choice.add(item)
    return choice


def _joined_columns(
    run: RunFolder, pairs: Pairs, choice: Choice, earlier: dict[str, Any], new_tables: list[str]
) -> dict[str, Column]:
    """The columns that are not computed: tables', and earlier ones whose source is out of reach."""
    entries, columns = dict(choice.entries), {}
    out_of_reach = {FROM_PYTHON: "is not at hand"} | choice.not_run
    for table in dict.fromkeys([*earlier["tables"], *new_tables]):
        if table not in new_tables and not Path(table).exists():
            out_of_reach[table] = "is not at hand"
            continue
        for name, column in external_columns(Path(table), pairs.table).items():
            if name in entries or name in STATISTICS:
                raise name_clash(name, table, entries.get(name, {}))
            columns[name], entries[name] = column, column.about
    _refuse_labels(list(pairs.table), entries)

    orphans = {
        name: entry
        for name, entry in earlier["columns"].items()
        if entry.get("source") in out_of_reach and name not in entries
    }
    ranked = {f"{name}_percentile" for name in orphans} - set(entries)
    wanted = {n: entry for n, entry in earlier["columns"].items() if n in orphans or n in ranked}
    kept = read_columns(run, pairs.table, wanted) if earlier.get("maps") == pairs.digest else {}
    for name, entry in orphans.items():
        fate = "its stored values are kept" if name in kept else "it is left out"
        source = entry["source"]
        say(f"{name} came from {source}, which {out_of_reach[source]}, so {fate}.")
    for spec, why in choice.not_run.items():
        if all(entry.get("source") != spec for entry in earlier["columns"].values()):
            say(f"{spec}, which {why}, is left out.")
    return kept | columns


def _refuse_labels(labels: list[str], entries: Mapping[str, dict[str, Any]]) -> None:
    for name in filter(entries.__contains__, labels):
        if entries[name]["source"]:
            raise name_clash(name, entries[name]["source"], {"role": "label"})
    for name in filter({*entries, *STATISTICS}.__contains__, labels):
        raise InputError(
            f"the pair table has a column {name!r}, which is the name of a built-in score; rename "
            "it in your input."
        )


def _run(
    pairs: Pairs,
    choice: Choice,
    recipes: list[PortableScorer],
    cache: ScoreCache,
    workers: Workers,
    strict: bool,
) -> ScoredColumns:
    results = run_scorers(stored(pairs), recipes, cache, workers, strict)
    for name, column in results.columns.items():
        column.about = choice.entries[name] | column.about
    return results


def _to_remember(
    earlier: dict[str, Any], choice: Choice, columns: dict[str, Column]
) -> dict[str, Any]:
    """A new spec that gave no column is forgotten, so that it spoils no later run."""
    sources = dict.fromkeys(column.about.get("source") for column in columns.values())
    failed = {entry["source"] for entry in choice.entries.values()} - set(sources)
    specs = [spec for spec in choice.specs if spec in earlier["scorers"] or spec not in failed]
    tables = [
        each.about["source"] for each in columns.values() if each.about["family"] == "external"
    ]
    return {
        "score_settings": choice.settings,
        "built_ins": choice.built_ins,
        "scorers": specs + [spec for spec in choice.not_run if spec in sources],
        "tables": list(dict.fromkeys(tables)),
    }


def _report(columns: Mapping[str, Column], failures: Mapping[str, str]) -> None:
    for name, column in columns.items():
        errors = Counter(why for status, why in column.problems.values() if status == ERROR)
        if errors:
            say(
                f"warning: {name} raised on {errors.total():,} of {len(column.values):,} pairs, "
                f"most often {errors.most_common(1)[0][0]} (--strict shows the traceback)."
            )
    if failures:
        saved = "\nThe other scores were saved." if columns else ""
        raise ScorerFailure("\n".join(failures.values()) + saved)
