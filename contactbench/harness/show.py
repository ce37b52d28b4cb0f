"""Drawing one pair of a run, or of its suite."""

import difflib
import re
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from contactbench.analysis.columns import MOST_METHODS
from contactbench.analysis.figures.labels import shorten
from contactbench.analysis.figures.pair import ShownPair, pair_plot, shown_pair
from contactbench.analysis.figures.palette import method_colours
from contactbench.analysis.figures.rendering import footer_line
from contactbench.analysis.scores import STRATUM, ScoreTable, split_columns
from contactbench.digests import digest
from contactbench.errors import InputError
from contactbench.harness.analyze.input import run_scores
from contactbench.harness.analyze.records import checked_manifest, is_evaluation
from contactbench.harness.analyze.showcase import full_views
from contactbench.harness.evaluate.earlier_scorecard import read_earlier_evaluation
from contactbench.harness.evaluate.report import Evaluations, fitting_together
from contactbench.harness.evaluate.task_pair import suite_at, task_pair
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, Options, command
from contactbench.harness.storage import ownership
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.plots import plot_files, save_plot
from contactbench.harness.storage.store import open_pairs


@dataclass(frozen=True)
class ShowOptions(Options):
    """The options of `show`."""

    folder: Annotated[
        Location, Option("A run folder, one of its suites, or any other folder with a maps.h5.")
    ]
    pair_id: Annotated[str, Option("The pair's id, as in scores.tsv or a suite's pairs.tsv.")]
    _: KW_ONLY
    frame: Annotated[
        str | None, Option("Only this frame. Default: each one that the pair has.")
    ] = None
    cell_type: Annotated[
        str | None, Option("Only this cell type. Default: each one that the pair has.")
    ] = None
    out: Annotated[
        Location | None, Option("The folder to write to. Default: the run's figures/.")
    ] = None


def _say_where(options: ShowOptions, picture: Path) -> None:
    say(f"The figure is {picture}; a PDF and its source table are beside it.")


@command(ShowOptions, then=_say_where)
def show(options: ShowOptions) -> Path:
    """Draw one pair: reference, perturbed, difference, tracks, calls and scores.

    A pair of the suite also gets its true change. Writes a PNG, whose path is returned, a PDF and
    their source table.
    """
    run, pair_id, out = RunFolder(Path(options.folder)), str(options.pair_id), options.out
    if out is not None and Path(out).suffix.lower() in (".png", ".pdf"):
        raise InputError(f"--out is {out}; it names a folder, which gets a PNG, a PDF and a table.")
    if suite := suite_at(run, pair_id):
        if options.frame or options.cell_type:
            raise InputError("a suite's pair has one frame and one cell type; give its id alone.")
        run = suite.folder.run
    provenance = Evaluations(suite).provenance() | run.record().get("provenance", {})
    name = _file_name([part for part in (pair_id, options.frame, options.cell_type) if part])
    pictures = run.figures if out is None else Path(out).absolute()
    target = run.path if pictures == run.figures else pictures
    stem = pictures / name
    inputs = [run.scores, run.maps, run.showcase]
    ownership.require_free(target, plot_files(stem), inputs)
    if suite:
        with fitting_together(suite.folder.path):
            pairs = [task_pair(suite, pair_id)]
        colours = method_colours(pairs[0].scores.index, suite.about)
    else:
        pairs, colours = _stored_pairs(run, options)
    plot = pair_plot(name, f"Pair {shorten(pair_id, 80)}", pairs, colours)
    ownership.reserve(target, plot_files(stem), inputs)
    save_plot(stem, plot, footer_line(provenance))
    return Path(f"{stem}.png")


def _stored_pairs(run: RunFolder, options: ShowOptions) -> tuple[list[ShownPair], dict[str, str]]:
    """The pair in each frame and cell type that is asked for, and each method's colour."""
    pair_id, (scores, settings) = str(options.pair_id), _scores(run)
    asked = {"id": pair_id, "frame": options.frame, "cell_type": options.cell_type}
    rows = _rows(scores, run, asked)
    views = full_views(run, map(scores.key, rows), settings)
    if not views:
        raise InputError(
            f"{run.path} no longer has {run.maps.name}, and {pair_id!r} is not among the few pairs "
            "kept for figures; restore that file, or show one from tables/top_pairs.tsv."
        )
    pairs = []
    for row in rows:
        if view := views.get(scores.key(row)):
            stratum = scores[scores.labels[STRATUM].eq(scores.labels.loc[row, STRATUM]).all(axis=1)]
            pairs.append(shown_pair(stratum, row, view, shorten(stratum.name, 40)))
    return pairs, method_colours(scores.methods, scores.about)


def _scores(run: RunFolder) -> tuple[ScoreTable, Any]:
    """The pairs of a run's folder or of any store's, and the score settings of their tracks."""
    outer = RunFolder(run.path.resolve().parent)
    of_tasks = is_evaluation(run)
    settings = checked_manifest(outer if of_tasks else run)["score_settings"]
    if not of_tasks and run.scores.exists() and run.manifest.exists():
        return run_scores(run).first_methods(MOST_METHODS), settings
    with open_pairs(run.maps) as store:
        table, methods = store.table, []
    if run.path.resolve() == outer.evaluation and (earlier := read_earlier_evaluation(outer)):
        evaluation = earlier.evaluation
        methods = evaluation.methods[:MOST_METHODS]
        values = evaluation.values[methods].set_axis(evaluation.pairs["id"])
        table = table.drop(columns=methods, errors="ignore").join(values, on="id")
    return split_columns(table, methods, []), settings


def _rows(scores: ScoreTable, run: RunFolder, asked: dict[str, str | None]) -> pd.Index:
    """The rows with maps whose labels have the values asked for; None allows any value."""
    labels = scores.labels
    for column, value in asked.items():
        if value is None:
            continue
        if not (found := labels[column] == value).any():
            known = list(labels[column].unique()[:20_000])
            nearest = difflib.get_close_matches(value, known) or known[:3]
            raise InputError(
                f"{run.path} has no pair with {column} {value!r}; try "
                f"{' or '.join(map(repr, nearest))}."
            )
        labels = labels[found]
    if not (has_maps := labels["reason"] == "").any():
        raise InputError(f"pair {asked['id']!r} has no maps: {labels['reason'].iloc[0]}.")
    return labels.index[has_maps]


def _file_name(parts: list[str]) -> str:
    """A safe name for the figure. An id that had to be changed gets a suffix, so none collide."""
    joined = ".".join(parts)
    plain = re.sub(r"[^A-Za-z0-9_.-]", "_", joined)[:100]
    return f"pair.{plain}" + ("" if plain == joined else f".{digest(parts)[:8]}")
