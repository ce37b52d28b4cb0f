"""The evaluate stage: from a run's model and any measured libraries to the leaderboard."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from os import fspath
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.evaluate import exchange, sweeps
from contactbench.harness.evaluate.maps import MOST_PER_KIND, STANDARD_PER_KIND, make_suite
from contactbench.harness.evaluate.results import NEW, Entry, StoredSuite, write_entries
from contactbench.harness.evaluate.samples import (
    ListedSample,
    find_samples,
    first_changed,
    open_libraries,
    recorded_samples,
    samples_digest,
)
from contactbench.harness.evaluate.scores import score_suite
from contactbench.harness.evaluate.sources import why_no_pairs
from contactbench.harness.evaluate.suite_folder import Request, SuiteFolder, current_suite
from contactbench.harness.evaluate.terminal import leaderboard_text
from contactbench.harness.predict.predictor import Predictor, find_predictor
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, command
from contactbench.harness.running.setting_groups import MachineOptions, SampleOptions, Settings
from contactbench.harness.running.settings import mirror_of, resolve, sample_sources
from contactbench.harness.running.shared_options import Report, Scorers
from contactbench.harness.score.command import ScorerFailure, choose_scorers, score
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import write_json, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.maps import MAX_PAIRS
from contactbench.scoring.plugins.choice import Choice, without
from contactbench.suite.catalogue import yardstick_names
from contactbench.suite.controls import CONTROLS
from contactbench.suite.drawing import NoRoom


@dataclass(frozen=True)
class EvaluateOptions(SampleOptions, MachineOptions):
    """The options of `evaluate`."""

    folder: Annotated[
        Location,
        Option("A folder from `run` or `generate`. Its model and genome make the suite's maps."),
    ]
    _: KW_ONLY
    scorers: Scorers = ()
    seed: Annotated[
        int | None,
        Option(
            "Draws another suite. Default: the last one's, or the run's.", limits=(0, 2**63 - 1)
        ),
    ] = None
    per_kind: Annotated[
        int | None,
        Option(
            "The suite's size: 100 is the standard, and 1,000 the most. Default: the last one's, "
            "or the run's own up to 100.",
            limits=(1, MAX_PAIRS),
        ),
    ] = None
    model: Annotated[
        Any,
        Option(
            "The run's model again, if it is a Python object or a file that you have not named.",
            str | None,
        ),
    ] = None
    export_pairs: Annotated[
        Location | None,
        Option(
            "An HDF5 file to write the pairs to, without answers, for a method in R or the like."
        ),
    ] = None
    tables: Annotated[
        Sequence[Location] | Location,
        Option("A TSV or CSV of scores of the exported pairs, by id; repeatable.", flag="--table"),
    ] = ()
    told: Annotated[
        bool,
        Option("With --export-pairs and --table: the method is told where each change is."),
    ] = False
    drop: Annotated[
        Sequence[Location] | Location,
        Option("A plug-in or table to forget, by its file or one of its columns; repeatable."),
    ] = ()
    strict: Annotated[
        bool, Option("Stop at a scorer's first exception and show its traceback.")
    ] = False
    report: Report = True


@command(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> pd.DataFrame:
    """Rank scorers on a suite of tasks with known answers, and give each plug-in its verdict.

    Prints and returns the leaderboard. A sweep such as --scorer 'my.py:f[w=20|40|80]' is ranked on
    the development split instead. A suite's maps are predicted once, and kept in suite/.
    """
    run, workers = RunFolder(options.folder), options.pool
    given: Any = options
    record = run.record()
    if "settings" not in record or "genome_sha256" not in record.get("identity", {}):
        raise InputError(
            f"{run.path} has no model and genome to predict the suite with; evaluate a folder from "
            "`contactbench generate` or `run`, such as one made with --preset offline."
        )
    export = Path(options.export_pairs).expanduser() if options.export_pairs else None
    if export:
        exchange.require_exportable(export)
    if options.told and not (export or options.tables):
        raise InputError(
            "--told goes with --export-pairs or --table; a plug-in asks for edit_bins."
        )
    with run.lock():
        ownership.require_free(run, [run.tables / "leaderboard.tsv"])
        scorers = [each for each in given.scorers if not sweeps.is_sweep(each)]
        dropped, drop_from_run = _to_drop(run, [fspath(each) for each in given.drop])
        earlier = without(read_manifest(run), drop_from_run)
        choice = choose_scorers(earlier, scorers, None)
        swept = sweeps.choose_variants(list(filter(sweeps.is_sweep, given.scorers)), choice)

        folder, tables = _find_or_make_suite(run, options, choice)
        if export:
            exchange.export_pairs(folder, export, options.told)
        run.update(suite=folder.name)
        failures = _score(folder, choice, scorers, drop_from_run, options)
        suite = _with_changes(StoredSuite(folder), tables, dropped)
        failures += suite.manifest.get("failures", {}).values()

        if scorers or tables or not swept.scorers:
            verdict = suite.verdict()
            print(leaderboard_text(verdict), flush=True)
        if swept.scorers:
            ownership.reserve(run, [sweep_table := run.tables / "sweep.tsv"])
            verdict = sweeps.judge_sweep(suite, swept, workers, options.strict)
            write_table(sweep_table, verdict.leaderboard)
            advice = sweeps.next_step(verdict, swept, fspath(options.folder))
            print(f"{leaderboard_text(verdict)}\n\n{advice}", flush=True)
        if failures:
            raise ScorerFailure("\n".join(failures))
        if options.report and (scorers or tables or not swept.scorers):
            _draw_report(run, options)
        return verdict.leaderboard


def samples_for_run(settings: Settings) -> list[ListedSample]:
    """Fetch and check the libraries that `run` will evaluate on, before its long work."""
    samples = find_samples(sample_sources(settings.samples), settings.mirror)
    open_libraries(samples)
    return samples


def evaluate_run(
    run: RunFolder, settings: Settings, predictor: Predictor, samples: Sequence[ListedSample]
) -> None:
    """Evaluate as the last stage of `run`, on a locked folder that has just been scored."""
    per_kind = min(settings.per_kind, STANDARD_PER_KIND)
    request = Request(settings.seed, per_kind, samples_digest(samples))
    folder = SuiteFolder(run, request.folder_name)
    is_scored = folder == current_suite(run) and not why_no_pairs(folder)  # by the score stage
    if not folder.has_maps:
        try:
            make_suite(folder, request, samples, settings, predictor)
        except NoRoom as error:
            say(f"No leaderboard: {error}")
            return
    _note_samples(folder, sample_sources(settings.samples), samples)
    run.update(suite=folder.name)
    if not is_scored:
        choice = choose_scorers(read_manifest(run), settings.scorers, None)
        score_suite(folder, choice, settings.pool, strict=False)
    print(leaderboard_text(StoredSuite(folder).verdict()), flush=True)


def _find_or_make_suite(
    run: RunFolder, options: EvaluateOptions, choice: Choice
) -> tuple[SuiteFolder, dict[str, Entry]]:
    """The suite that the options ask for, with its maps, and the entries of any --table."""
    current, recorded = current_suite(run), run.record()["settings"]
    last = current.design() if current else {}
    if last and not options.samples:
        sources, samples = last["sample_sources"], list(recorded_samples(last))
        if first_changed(samples):
            samples = find_samples(sources, mirror_of(options.mirror))
    else:
        sources = sample_sources(recorded.get("samples", ()), options.samples)
        samples = find_samples(sources, mirror_of(options.mirror))
    usual_size = last.get("per_kind", min(recorded["per_kind"], STANDARD_PER_KIND))
    request = Request(
        last.get("seed", recorded["seed"]) if options.seed is None else options.seed,
        min(options.per_kind or usual_size, MOST_PER_KIND),
        samples_digest(samples),
    )
    folder = SuiteFolder(run, request.folder_name)

    tables = {}
    if paths := [Path(each).expanduser().absolute() for each in options.tables]:  # type: ignore[union-attr]
        if not folder.is_drawn:
            raise InputError(
                f"{paths[0]} cannot hold this suite's scores, as the suite has not been drawn; "
                "first write its pairs with --export-pairs."
            )
        taken = {*choice.scorers, *yardstick_names(), *CONTROLS}
        tables = exchange.table_entries(paths, folder.read_pairs(), options.told, taken)
    if not folder.has_maps or options.model is not None:
        settings = replace(resolve(_machine_and_model(options), run), samples=tuple(sources))
        make_suite(folder, request, samples, settings, find_predictor(settings))
    _note_samples(folder, sources, samples)
    return folder, tables


def _machine_and_model(options: EvaluateOptions) -> dict[str, Any]:
    pool = options.pool
    machine = {"workers": pool.count, "scheduler": pool.scheduler, "mirror": options.mirror}
    return machine | {"model": options.model}


def _note_samples(
    folder: SuiteFolder, sources: Sequence[str], samples: Sequence[ListedSample]
) -> None:
    """Record where the suite's libraries are now, as they may have moved since it was drawn."""
    design = folder.design()
    if recorded_samples(design) != tuple(samples):
        ownership.reserve(folder.run, [folder.design_file])
        moved = {"sample_sources": sources, "samples": [each._asdict() for each in samples]}
        write_json(folder.design_file, design | moved)


def _to_drop(run: RunFolder, items: Sequence[str]) -> tuple[list[str], list[str]]:
    """The suite's entries that these items name, and the items for the run to forget."""
    current = current_suite(run)
    about = StoredSuite(current).about if items and current and current.has_scores else {}
    manifest, names, of_run = read_manifest(run), [], []
    for item in items:
        path = str(Path(item).expanduser().absolute())
        own = [
            name
            for name, entry in about.items()
            if entry["standing"] == NEW and (name == item or entry.get("source") == path)
        ]
        names += own
        if not own or any(name in manifest["columns"] for name in own):
            of_run.append(item)
        else:
            of_run += {about[name]["source"] for name in own} & set(manifest["scorers"])
    return names, of_run


def _score(
    folder: SuiteFolder,
    choice: Choice,
    scorers: Sequence[Any],
    drop: Sequence[str],
    options: EvaluateOptions,
) -> list[str]:
    """Score the run's own maps, if it has any, and the suite. Returns what failed on the run's."""
    run = folder.run
    if run.maps.exists():
        try:
            score(run, scorers=scorers, drop=drop, strict=options.strict, workers=options.pool)
        except ScorerFailure as failure:
            if not folder.has_scores:
                raise
            return [str(failure)]
        return []
    for spec, why in choice.not_run.items():
        say(f"{spec}, which {why}, is not run.")
    score_suite(folder, choice, options.pool, options.strict)
    # The score stage would remember these, and finds them here when it does run.
    scored = {entry.get("source") for entry in StoredSuite(folder).about.values()}
    earlier = read_manifest(run)["scorers"]
    specs = [spec for spec in [*choice.specs, *choice.not_run] if spec in {*scored, *earlier}]
    if run.manifest.exists():
        ownership.reserve(run, [run.manifest])
        write_json(run.manifest, read_manifest(run) | {"scorers": specs})
    else:
        run.update(settings=run.record()["settings"] | {"scorer": specs})
    return []


def _with_changes(
    suite: StoredSuite, tables: Mapping[str, Entry], dropped: Sequence[str]
) -> StoredSuite:
    if not tables and not dropped:
        return suite
    entries = {name: suite.entry(name) for name in suite.about if name not in dropped}
    failures = suite.manifest.get("failures", {})
    write_entries(suite.folder, suite.pairs, entries | dict(tables), failures)
    return StoredSuite(suite.folder)


def _draw_report(run: RunFolder, options: EvaluateOptions) -> None:
    from contactbench.harness.analyze.command import analyze

    analyze(run.path, workers=options.pool)
    say(f"The leaderboard's figures, and each task's results, are in {run.report}.")
