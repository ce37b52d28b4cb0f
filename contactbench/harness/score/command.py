"""The score stage: from a run's maps.h5 to scores.tsv, missing.tsv and scores.json."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, partial
from os import fspath
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.running import consent
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, command
from contactbench.harness.running.shared_options import (
    LocalWorkerOptions,
    ScorerOptions,
    Scorers,
    WorkerOptions,
)
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.batches import ScoredColumns, run_scorers, unfinished
from contactbench.harness.score.derived import write_derived
from contactbench.harness.score.genome_tracks import GenomeTrackOptions, new_tracks
from contactbench.harness.score.inputs import advise_on_empty, inputs_of_store
from contactbench.harness.score.percentiles import percentile_columns
from contactbench.harness.score.sources import stored
from contactbench.harness.storage import ownership
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.locks import exclusive
from contactbench.harness.storage.score_cache import open_cache
from contactbench.harness.storage.score_columns import (
    read_columns,
    read_manifest,
    score_table,
    write_scores,
)
from contactbench.harness.storage.store import ROW_KEY, Pairs, open_pairs
from contactbench.models.frame_rules import outdated_notice
from contactbench.scoring.columns import Column
from contactbench.scoring.inputs import Inputs
from contactbench.scoring.outcomes import ERROR
from contactbench.scoring.plugins.choice import (
    FROM_PYTHON,
    Choice,
    choose,
    name_clash,
    refuse_labels,
    without,
)
from contactbench.scoring.plugins.portable import PortableScorer
from contactbench.scoring.signatures import RUN
from contactbench.scoring.tables import external_columns


class ScorerFailure(InputError):
    """A scorer failed on every pair or crashed its worker. All other scores were saved."""


@dataclass(frozen=True)
class ScoreOptions(ScorerOptions, GenomeTrackOptions, WorkerOptions):
    """The options of `score`."""

    folder: Annotated[
        Location,
        Option("A run folder. It remembers the scorers, tables and settings that it is given."),
    ]
    _: KW_ONLY
    tables: Annotated[
        Sequence[Location] | Location,
        Option(
            "A TSV or CSV of scores made elsewhere, joined by its id column; repeatable.",
            flag="--table",
        ),
    ] = ()
    drop: Annotated[
        Sequence[Location] | Location,
        Option("A plug-in or table to forget, by its file or one of its columns; repeatable."),
    ] = ()
    only: Annotated[
        bool,
        Option(
            "Use just the scorers and tables given now. `--scorer all` brings the built-in ones "
            "back."
        ),
    ] = False
    recompute: Annotated[
        bool,
        Option("Compute the plug-ins again, even if nothing they are known to use has changed."),
    ] = False
    strict: Annotated[
        bool, Option("Stop at a scorer's first exception and show its traceback.")
    ] = False


def _say_where(options: ScoreOptions, scores: pd.DataFrame) -> None:
    say(
        f"The scores of {len(scores):,} pairs are in {Path(options.folder) / 'scores.tsv'}. "
        "`contactbench analyze` draws the tables, figures and report from them."
    )


@command(ScoreOptions, then=_say_where)
def score(options: ScoreOptions) -> pd.DataFrame:
    """Score a run's stored maps. Only what is new or changed is computed.

    Returns the table that is written to scores.tsv.
    """
    run, workers = RunFolder(Path(options.folder)), options.pool
    tables, drop = ([fspath(each) for each in given] for given in (options.tables, options.drop))  # type: ignore[union-attr]
    run.record()
    with run.lock(), open_pairs(run.maps) as pairs:
        new_tables = [str(Path(table).expanduser().absolute()) for table in tables]
        ownership.require_free(run, _outputs(run), inputs=new_tables)
        earlier = without(read_manifest(run), drop)
        if options.only:
            earlier |= {"built_ins": False, "scorers": [], "tables": [], "columns": {}}
        if tracks := new_tracks(run, options, pairs.table["chrom"]):
            tracks.keep(run)
        inputs = cache(partial(inputs_of_store, pairs))
        choice = choose_scorers(earlier, options.scorers, options.score_settings, inputs)
        if options.recompute:
            choice.scorers = {n: replace(s, recompute=True) for n, s in choice.scorers.items()}
        joined = _joined_columns(run, pairs, choice, earlier, new_tables)
        if not choice.scorers and not joined:
            raise InputError("that leaves no score; add one with --scorer, or --scorer all.")
        if notice := outdated_notice(pairs.provenance, pairs.table):
            say(f"warning: {notice}")
        for notice in choice.notices(finished=earlier["columns"]):
            say(notice)
        stage = _Stage(run, pairs, choice, earlier, joined, workers, options.strict)
        stage.save_others_before_plug_ins()
        table, results = stage.score(list(choice.scorers.values()))
        advise_on_empty(pairs, choice, results.columns)
        if results.columns and "suite" in run.record():
            from contactbench.harness.evaluate.scores import score_tasks  # slow to import

            score_tasks(run, choice, workers, options.strict)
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

    def save_others_before_plug_ins(self) -> None:
        """A plug-in may never return, so whatever else is new is scored and saved first."""
        scorers = list(self.choice.scorers.values())
        if not any(scorer.is_plug_in for scorer in scorers):
            return
        with open_cache(self.pairs) as cache:
            of_pairs = [scorer for scorer in scorers if not scorer.whole]
            to_do = unfinished(stored(self.pairs), of_pairs, cache, self.workers)
        waiting = [each for each in scorers if each.is_plug_in and (each.whole or each in to_do)]
        has_news = not self.run.scores.exists() or any(each not in waiting for each in to_do)
        if waiting and has_news:
            self.score([scorer for scorer in scorers if scorer not in waiting])

    def score(self, scorers: list[PortableScorer]) -> tuple[pd.DataFrame, ScoredColumns]:
        """Score with these scorers, and write the score table and every file derived from it."""
        run, pairs = self.run, self.pairs
        results = _columns(pairs, self.choice, scorers, self.workers, self.strict)
        score_other = partial(self._score_other, [s for s in scorers if s.name in results.columns])
        if run.background.exists():
            background = score_other(run.background)
            results.columns = percentile_columns(pairs.table, results.columns, background)
        results.columns |= self.joined
        if not results.columns:
            return pairs.table, results
        remembered = self.choice.remembered(self.earlier, results.columns)
        ownership.reserve(run, _outputs(run))
        table = write_scores(run, pairs.table, results.columns, remembered | {"maps": pairs.digest})
        write_derived(run, table, score_other, self.workers)
        return table, results

    def _score_other(self, scorers: list[PortableScorer], store: Path) -> pd.DataFrame:
        with open_pairs(store) as pairs:
            results = _columns(pairs, self.choice, _comparable(scorers), self.workers, self.strict)
            return score_table(pairs.table, results.columns)


def score_store(
    store: Location,
    folder: Location | None = None,
    *,
    scorers: Scorers = (),
    workers: Workers | int | None = None,
) -> pd.DataFrame:
    """Any store's table with a column for each of a run's scorers, and of `scorers`.

    Results are cached beside the store. Scorers of a whole run are left out, as are tables and
    objects that the run was given. With no `folder`, the built-in scorers are used.
    """
    earlier = read_manifest(RunFolder(Path(folder)) if folder else None)
    with open_pairs(store) as pairs, exclusive(pairs.path.parent.resolve() / ".lock"):
        choice = choose_scorers(earlier, scorers, None, cache(partial(inputs_of_store, pairs)))
        for spec, why in choice.not_run.items():
            say(f"{spec}, which {why}, is left out.")
        for notice in choice.notices():
            say(notice)
        refuse_labels(pairs.table.columns, choice.entries)
        pool = LocalWorkerOptions(workers=workers).pool
        results = _columns(pairs, choice, _comparable(choice.scorers.values()), pool, strict=False)
        _report(results.columns, results.failures)
        return score_table(pairs.table, results.columns)


def choose_scorers(
    earlier: dict[str, Any],
    scorers: Scorers,
    settings: str | int | None,
    inputs: Callable[[], Inputs] | None = None,
) -> Choice:
    """The scorers given now, and those of an `earlier` scores.json that the user has named.

    `inputs()` describes the pairs, so that `published` adds only the scorers that apply to them.
    """
    return choose(earlier, scorers, settings, consent.is_allowed, consent.allow, inputs)


def check_scorers(
    scorers: Scorers = (), score_settings: str | int | None = None, labels: Iterable[str] = ()
) -> None:
    """Raise now whatever `score` would about these, on a pair table with the columns `labels`."""
    refuse_labels(labels, choose_scorers(read_manifest(None), scorers, score_settings).entries)


def _comparable(scorers: Iterable[PortableScorer]) -> list[PortableScorer]:
    """The scorers whose values mean the same in another store, which a whole run's do not."""
    return [scorer for scorer in scorers if scorer.whole != RUN]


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
        for name, column in external_columns(Path(table), pairs.table, ROW_KEY, say).items():
            if name in entries:
                raise name_clash(name, table, entries.get(name, {}))
            columns[name], entries[name] = column, column.about
    refuse_labels(pairs.table.columns, entries)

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


def _columns(
    pairs: Pairs, choice: Choice, scorers: list[PortableScorer], workers: Workers, strict: bool
) -> ScoredColumns:
    """These scorers' columns for a store, each with its entry in scores.json."""
    with open_cache(pairs) as cache:
        results = run_scorers(stored(pairs), scorers, cache, workers, strict)
    for name, column in results.columns.items():
        column.about = choice.entries[name] | column.about
    return results


def _report(columns: Mapping[str, Column], failures: Mapping[str, str]) -> None:
    """Warn of scorers that raised on some pairs, and stop for those that gave nothing."""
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
