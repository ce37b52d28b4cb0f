"""The analyze stage: from scores to tables/, figures/ and report.html."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from contactbench.analysis.columns import MOST_METHODS, named_columns, require_few_enough
from contactbench.analysis.figures.rendering import footer_line
from contactbench.analysis.report import contents
from contactbench.analysis.report.missing import missing_section
from contactbench.analysis.report.page import report
from contactbench.analysis.report.results import Results
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.scores import ScoreTable
from contactbench.analysis.selection import select
from contactbench.analysis.statistics.tables import statistics
from contactbench.errors import InputError
from contactbench.harness.analyze.input import bare_scores, run_scores
from contactbench.harness.analyze.records import checked_manifest, checked_table, damaged
from contactbench.harness.analyze.showcase import views_for
from contactbench.harness.compare.report import comparison_sections
from contactbench.harness.evaluate.report import Evaluations, read_evaluations
from contactbench.harness.running.console import progress, say
from contactbench.harness.running.options import Location, Option, command
from contactbench.harness.running.shared_options import LocalWorkerOptions
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage import ownership, previews
from contactbench.harness.storage.files import atomic, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.plots import Preview, plot_files, save_plot
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.harness.storage.store import ROW_KEY
from contactbench.models.frame_rules import outdated_notice


@dataclass(frozen=True)
class AnalyzeOptions(LocalWorkerOptions):
    """The options of `analyze`."""

    source: Annotated[
        Location, Option("A run folder, or a TSV or CSV of scores with a row per pair.")
    ]
    _: KW_ONLY
    out: Annotated[
        Location | None, Option("Where to write. Default: the run folder. A table needs it.")
    ] = None
    scores: Annotated[
        Sequence[str],
        Option(
            "The columns to analyse, separated by commas or spaces. Default: every score.",
            many=True,
        ),
    ] = ()
    group_by: Annotated[
        Sequence[str],
        Option(
            "The columns that split pairs into groups, each analysed as well as the whole. "
            "Default: kind.",
            many=True,
        ),
    ] = ()


def _say_where(options: AnalyzeOptions, report: Path) -> None:
    say(f"The report is {report}; figures/ and tables/ are beside it.")


@command(AnalyzeOptions, then=_say_where)
def analyze(options: AnalyzeOptions) -> Path:
    """Draw the tables, figures and report from scores. Neither the model nor maps.h5 is needed.

    Returns the report's path. A figure that has not changed is not drawn again.
    """
    path, workers = Path(options.source).absolute(), options.pool
    if not path.exists():
        raise InputError(f"{path} does not exist; give a run folder or a table of scores.")
    of_tasks: list[Section] = []
    table: ScoreTable | None
    if run := _run_at(path):
        table, provenance, of_tasks = _read_run(run, options)
        target = run if options.out is None else RunFolder(options.out)
    elif options.out is None:
        raise InputError(f"{path} is a table, not a run folder; say where results go with --out.")
    else:
        table, groups = bare_scores(path, options.scores, options.group_by)
        provenance = {"table": path.name, "grouped_by": ", ".join(groups)}
        target = RunFolder(options.out)
    inputs = [run.scores, run.manifest, run.missing] if run else [path]
    with target.lock():
        ownership.require_free(target, [target.report], inputs)
        if not (run and run.path.resolve() == target.path.resolve()):
            _claim(target, run.path if run else path)
        sections = of_tasks
        if table is not None:
            sections = _sections(run, table, provenance, of_tasks, workers)
        _take_files(target, sections, inputs)
        _write(target, table, provenance, sections, workers)
    return target.report


def _run_at(path: Path) -> RunFolder | None:
    """The run whose folder or scores.tsv this is, or None for a bare table."""
    if path.is_dir():
        return RunFolder(path)
    run = RunFolder(path.parent)
    return run if path == run.scores and run.manifest.exists() else None


def _read_run(
    run: RunFolder, options: AnalyzeOptions
) -> tuple[ScoreTable | None, dict[str, Any], list[Section]]:
    """A run's own scores, what the report says of their origin, and its sections on the tasks.

    There are no scores if the run has only been evaluated, or --scores names none of its own.
    """
    record, manifest = run.record(), checked_manifest(run)
    evaluations = read_evaluations(run)
    provenance = evaluations.provenance() | record.get("provenance", {})
    provenance["score_settings"] = manifest["score_settings"]
    table, chosen = _chosen_scores(run, evaluations, options)
    if table is not None:
        require_few_enough(table.methods, run.path, MOST_METHODS)
        provenance["notice"] = outdated_notice(provenance, table.labels)
        provenance["grouped_by"] = ", ".join(options.group_by)
    return table, provenance, evaluations.sections(table, chosen)


def _chosen_scores(
    run: RunFolder, evaluations: Evaluations, options: AnalyzeOptions
) -> tuple[ScoreTable | None, list[str]]:
    """The run's scores, and the names in --scores, some of which may be the tasks' alone."""
    if not evaluations.scorers:
        return run_scores(run, options.scores, options.group_by), []
    columns = read_manifest(run)["columns"]
    own = [name for name, entry in columns.items() if entry["role"] != "label"]
    chosen = named_columns(options.scores, dict.fromkeys([*own, *evaluations.scorers]), "--scores")
    chosen_own = [name for name in chosen if name in own]
    if (chosen and not chosen_own) or not (own or run.scores.exists()):
        return None, chosen
    return run_scores(run, chosen_own, options.group_by), chosen


def _claim(target: RunFolder, source: Path) -> None:
    """Take a folder other than the run's own, unless it holds results of something else."""
    if target.has_record and "analysed" not in target.record().get("identity", {}):
        raise InputError(
            f"{target.path} is another run's folder, and its figures will not be overwritten; "
            "choose another --out."
        )
    target.claim({"analysed": source.name, "its folder": str(source.resolve().parent)})


def _sections(
    run: RunFolder | None,
    scores: ScoreTable,
    provenance: Mapping[str, Any],
    of_tasks: Sequence[Section],
    workers: Workers,
) -> list[Section]:
    """Every section of the report, with its tables computed and its figures not yet drawn."""
    reasons = None
    if run and run.missing.exists():
        columns = [*ROW_KEY, "score", "status", "reason"]
        reasons = checked_table(run.missing, columns, needed=columns)
    missing = missing_section(scores, reasons)
    if not scores.strata:
        return [*of_tasks, missing]
    selections = select(scores)
    views = views_for(run, selections) if run else {}
    tables = statistics(scores, partial(_in_order, workers))
    results = Results(scores, tables, selections, views, provenance)
    opening = comparison_sections(run, scores, provenance)
    return [*opening, *contents.sections(results, of_tasks), missing]


def _in_order(workers: Workers, function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    """`function` of each job, computed in parallel and listed in the order of the jobs."""
    done = workers.map(partial(_apply_to_numbered, function), enumerate(jobs))
    results = {number: result for (number, _), result in done}
    return [results[number] for number in range(len(jobs))]


def _apply_to_numbered(function: Callable[[Any], Any], numbered: tuple[int, Any]) -> Any:
    return function(numbered[1])


def _save(folder: RunFolder, footer: str, item: Plot | Table) -> Preview | None:
    """Write a figure's files and return its preview, or write a table."""
    if isinstance(item, Plot):
        return save_plot(folder.figures / item.name, item, footer)
    write_table(folder.tables / f"{item.name}.tsv", item.rows)
    return None


def _take_files(folder: RunFolder, sections: Sequence[Section], inputs: Sequence[Path]) -> None:
    """Reserve this analysis's files, and remove an earlier one's, which would mislead."""
    files = []
    for section in sections:
        for plot in section.figures:
            files += plot_files(folder.figures / plot.name)
        files += [folder.tables / f"{table.name}.tsv" for table in section.tables]
    names = [file.relative_to(folder.path).as_posix() for file in files]
    earlier = folder.record().get("analysis_files", [])
    if not isinstance(earlier, list):
        raise damaged(folder.record_file, "analysis_files is not a list")
    listed = [
        file
        for file in (*folder.figures.glob("*"), *folder.tables.glob("*"))
        if file.relative_to(folder.path).as_posix() in earlier and not file.parent.is_symlink()
    ]
    kept = {*files, folder.tables / "leaderboard.tsv"}  # which `evaluate` writes too
    stale = [file for file in listed if file not in kept and file.is_file()]
    ownership.refuse_inputs(stale, inputs)
    ownership.reserve(folder, [*files, folder.report], inputs)
    ownership.discard(folder, stale)
    for file in stale:  # release 0.1.0 lists its files in run.json alone
        file.unlink(missing_ok=True)
    folder.update(analysis_files=names)


def _write(
    folder: RunFolder,
    scores: ScoreTable | None,
    provenance: Mapping[str, Any],
    sections: Sequence[Section],
    workers: Workers,
) -> None:
    """Write the tables, the figures that have changed, and the report."""
    footer = footer_line(provenance)
    plots = {plot.name: plot for section in sections for plot in section.figures}
    inputs, pictures = {}, {}
    if previews.reserve_previews(folder, plots):
        for name, plot in plots.items():
            inputs[name] = previews.inputs_digest(plot, footer)
            if kept := previews.kept_preview(folder, name, inputs[name]):
                pictures[name] = kept
    items: list[Plot | Table] = [plot for name, plot in plots.items() if name not in pictures]
    if len(items) <= 1:  # a worker would take longer to load matplotlib than the rest takes
        workers = Workers(1)
    items += [table for section in sections for table in section.tables]
    with progress("figures and tables", len(items)) as advance:
        for item, preview in workers.map(partial(_save, folder, footer), items):
            if preview:
                pictures[item.name] = preview
                if item.name in inputs:
                    previews.keep_preview(folder, item.name, inputs[item.name], preview[0])
            advance(1)
    with atomic(folder.report) as scratch:
        scratch.write_text(report(scores, provenance, sections, pictures), encoding="utf-8")
