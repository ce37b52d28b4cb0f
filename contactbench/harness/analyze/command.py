"""The analyze stage: from scores to tables/, figures/ and report.html."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from contactbench.analysis.columns import MOST_METHODS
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
from contactbench.harness.analyze.input import bare_scores, require_few_enough, run_scores
from contactbench.harness.analyze.records import checked_table, damaged
from contactbench.harness.analyze.showcase import views_for
from contactbench.harness.evaluate.report import task_sections
from contactbench.harness.predict.frame_rules import outdated_notice
from contactbench.harness.running.console import progress
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import atomic, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.plots import Preview, plot_files, save_plot
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.harness.storage.store import ROW_KEY


def analyze(
    source: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    scores: Sequence[str] = (),
    group_by: Sequence[str] = (),
    workers: Workers | int | None = None,
) -> Path:
    """Write the tables, figures and report of a run folder or a score table; returns the report.

    Parameters
    ----------
    source
        A run folder, with or without its maps.h5, or a TSV or CSV with a row per pair.
    out
        Where to write. By default the run folder; a table needs one.
    scores
        The columns to analyse, instead of those that the run lists or that look like scores.
    group_by
        The columns whose values take the place of `kind`.
    """
    workers = workers if isinstance(workers, Workers) else Workers(workers)
    path = Path(source).absolute()
    if not path.exists():
        raise InputError(f"{path} does not exist; give a run folder or a table of scores.")
    run: RunFolder | None = RunFolder(path if path.is_dir() else path.parent)
    if run and (path.is_dir() or (path == run.scores and run.manifest.exists())):
        provenance = dict(run.record().get("provenance", {}))
        table = run_scores(run, scores, group_by)
        require_few_enough(table.methods, run.path, MOST_METHODS)
        provenance["notice"] = outdated_notice(provenance, table.labels)
        provenance["score_settings"] = read_manifest(run)["score_settings"]
        provenance["grouped_by"] = group_by if isinstance(group_by, str) else ", ".join(group_by)
    elif out is None:
        raise InputError(f"{path} is a table, not a run folder; say where results go with --out.")
    else:
        table, groups = bare_scores(path, scores, group_by)
        run, provenance = None, {"table": path.name, "grouped_by": ", ".join(groups)}
    target = run if run and out is None else RunFolder(Path(out or ""))
    inputs = [run.scores, run.manifest, run.missing] if run else [path]
    with target.lock():
        ownership.require_free(target, [target.report], inputs)
        if not (run and run.path.resolve() == target.path.resolve()):
            _claim(target, run.path if run else path)
        sections = _sections(run, table, provenance, workers)
        _take_files(target, sections, inputs)
        _write(target, table, provenance, sections, workers)
    return target.report


def _claim(target: RunFolder, source: Path) -> None:
    if target.has_record and "analysed" not in target.record().get("identity", {}):
        raise InputError(
            f"{target.path} is another run's folder, and its figures will not be overwritten; "
            "choose another --out."
        )
    target.claim({"analysed": source.name, "its folder": str(source.resolve().parent)})


def _sections(
    run: RunFolder | None, scores: ScoreTable, provenance: Mapping[str, Any], workers: Workers
) -> list[Section]:
    reasons = None
    if run and run.missing.exists():
        columns = [*ROW_KEY, "score", "status", "reason"]
        reasons = checked_table(run.missing, columns, needed=columns)
    missing = missing_section(scores, reasons)
    if not scores.strata:
        return [missing]
    selections = select(scores)
    views = views_for(run, selections) if run else {}
    tables = statistics(scores, partial(_in_order, workers))
    results = Results(scores, tables, selections, views, provenance)
    return [*contents.sections(results, _task_sections(run, scores)), missing]


def _task_sections(run: RunFolder | None, scores: ScoreTable) -> list[Section]:
    try:
        return task_sections(run, scores)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        assert run is not None  # without a run there is no evaluation to read
        raise damaged(run.evaluation, f"its files do not fit together: {error!r:.100}") from error


def _in_order(workers: Workers, function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    results = {id(job): result for job, result in workers.map(function, jobs)}
    return [results[id(job)] for job in jobs]


def _save(folder: RunFolder, footer: str, item: Plot | Table) -> Preview | None:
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
    stale = [file for file in listed if file not in files and file.is_file()]
    ownership.refuse_inputs(stale, inputs)
    ownership.reserve(folder, [*files, folder.report], inputs)
    ownership.discard(folder, stale)
    for file in stale:  # release 0.1.0 lists its files in run.json alone
        file.unlink(missing_ok=True)
    folder.update(analysis_files=names)


def _write(
    folder: RunFolder,
    scores: ScoreTable,
    provenance: Mapping[str, Any],
    sections: Sequence[Section],
    workers: Workers,
) -> None:
    items: list[Plot | Table] = [plot for section in sections for plot in section.figures]
    items += [table for section in sections for table in section.tables]
    previews = {}
    with progress("figures and tables", len(items)) as advance:
        for item, preview in workers.map(partial(_save, folder, footer_line(provenance)), items):
            if preview:
                previews[item.name] = preview
            advance(1)
    with atomic(folder.report) as scratch:
        scratch.write_text(report(scores, provenance, sections, previews), encoding="utf-8")
