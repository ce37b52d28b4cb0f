"""The score stage: from a run's maps.h5 to scores.tsv, missing.tsv and scores.json."""

from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.console import say
from contactbench.harness.evaluate_scores import score_tasks
from contactbench.harness.folder import RunFolder
from contactbench.harness.score_batches import Results, run_scorers, stored
from contactbench.harness.score_cache import ScoreCache, open_cache
from contactbench.harness.score_chess import STATISTICS, chess_statistics
from contactbench.harness.score_choice import FROM_PYTHON, Choice, name_clash, without
from contactbench.harness.score_columns import (
    Column,
    read_columns,
    read_manifest,
    score_table,
    write_scores,
)
from contactbench.harness.score_percentiles import percentile_columns
from contactbench.harness.score_tables import external_columns
from contactbench.harness.showcase import write_showcase
from contactbench.harness.store import Pairs, open_pairs
from contactbench.harness.tile_tracks import write_tile_tracks
from contactbench.harness.workers import Workers
from contactbench.scoring.catalogue import settings_name
from contactbench.scoring.pair import ERROR
from contactbench.scoring.plugins import ScorerLike, listed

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
    strict
        Stop at a scorer's first exception, rather than record it.
    """
    run = RunFolder(Path(folder))
    run.record()
    with run.lock(), open_pairs(run.maps) as pairs:
        earlier = without(read_manifest(run), _paths(drop))
        if only:
            earlier |= {"built_ins": False, "scorers": [], "tables": [], "columns": {}}
        choice = choose_scorers(earlier, scorers, score_settings)
        new_tables = [str(Path(table).expanduser().absolute()) for table in _paths(tables)]
        joined = _joined_columns(run, pairs, choice, earlier, new_tables)
        if not choice.recipes and not joined:
            raise InputError("that leaves no score; add one with --scorer, or --scorer all.")

        with open_cache(pairs) as cache:
            results = _run(pairs, choice, cache, _workers(workers), strict)
            columns = results.columns
            if "chess_ssim" in columns:
                columns |= chess_statistics(pairs, columns["chess_ssim"], cache, _workers(workers))
        if run.background.exists():
            with open_pairs(run.background) as background, open_cache(background) as cache:
                null = _run(background, choice, cache, _workers(workers), strict).columns
                columns = percentile_columns(
                    pairs.table, columns, score_table(background.table, null)
                )
        columns |= joined
        if columns:
            chosen = _to_remember(earlier, choice, results, columns) | {"maps": pairs.digest}
            table = write_scores(run, pairs.table, columns, chosen)
            write_tile_tracks(run, table, columns)
            write_showcase(run)
            score_tasks(run, choice, _workers(workers), strict)
    _report(columns, results.failures)
    return table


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
    with open_pairs(store) as pairs, open_cache(pairs) as cache:
        _refuse_labels(list(pairs.table), choice.entries)
        results = _run(pairs, choice, cache, _workers(workers), strict=False)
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
    out_of_reach = {FROM_PYTHON, *choice.lost_specs}
    for table in dict.fromkeys([*earlier["tables"], *new_tables]):
        if table not in new_tables and not Path(table).exists():
            out_of_reach.add(table)
            continue
        if Path(table).resolve() == run.scores.resolve():
            raise InputError(
                f"{table} is where the results go; save your table under another name."
            )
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
    kept = read_columns(run, pairs.table, orphans) if earlier.get("maps") == pairs.digest else {}
    for name, entry in orphans.items():
        fate = "its stored values are kept" if name in kept else "it is left out"
        say(f"{name} came from {entry['source']}, which is not at hand, so {fate}.")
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
    pairs: Pairs, choice: Choice, cache: ScoreCache, workers: Workers, strict: bool
) -> Results:
    results = run_scorers(stored(pairs), list(choice.recipes.values()), cache, workers, strict)
    for name, column in results.columns.items():
        column.about = choice.entries[name] | column.about
    return results


def _to_remember(
    earlier: dict[str, Any], choice: Choice, results: Results, columns: dict[str, Column]
) -> dict[str, Any]:
    """A new spec that gave nothing but failures is forgotten, so that it spoils no later run."""
    sources = dict.fromkeys(column.about.get("source") for column in columns.values())
    failed = {choice.entries[name]["source"] for name in results.failures} - set(sources)
    specs = [spec for spec in choice.specs if spec in earlier["scorers"] or spec not in failed]
    tables = [
        each.about["source"] for each in columns.values() if each.about["family"] == "external"
    ]
    return {
        "score_settings": choice.settings,
        "built_ins": choice.built_ins,
        "scorers": specs + [spec for spec in choice.lost_specs if spec in sources],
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
