"""The report's sections on the tasks and distortions, from evaluation/'s small files alone."""

from collections.abc import Collection

from contactbench.analysis.figures.page import Span
from contactbench.analysis.figures.palette import method_colours
from contactbench.analysis.report.results import listed
from contactbench.analysis.report.sections import Section
from contactbench.analysis.scores import ScoreTable
from contactbench.analysis.tasks import distortions, scorecard, strengths
from contactbench.analysis.tasks.evaluation import Evaluation
from contactbench.harness.evaluate.folder import EvaluationFolder
from contactbench.harness.evaluate.pairs import TEMPLATE, Derived, TaskMaps
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.maps import Map, unpack


def read_evaluation(folder: EvaluationFolder, without: Collection[str] = ()) -> Evaluation:
    """Scores from a scorer that the run has since changed or dropped are left out."""
    pairs = folder.read_pairs()
    values, about = folder.read_scores(pairs)
    in_run = read_manifest(folder.run)["columns"]
    about = {
        name: entry
        for name, entry in about.items()
        if entry.get("key_in_run") == in_run.get(name, {}).get("key") and name not in without
    }
    return Evaluation(pairs, values[list(about)], about, folder.geometry().window_bp)


def task_sections(run: RunFolder | None, scores: ScoreTable) -> list[Section]:
    """Nothing, if the run has not been evaluated."""
    if run is None or not (folder := EvaluationFolder(run)).has_scores:
        return []
    evaluation = read_evaluation(folder, without=list(scores.statistics))
    design = folder.design()
    notes = list(design["notes"])
    if scores.labels["cell_type"].nunique() > 1:
        notes.append(f"The tasks use {design['cell_type']} alone.")
    if untested := [name for name in scores.methods if name not in evaluation.methods]:
        notes.append(
            f"Not scored on the tasks: {listed(untested)}. A table made elsewhere cannot be; for "
            "a scorer, run `contactbench evaluate` again."
        )
    if not evaluation.methods:
        return [Section("Scorecard", " ".join(notes))]

    colours = method_colours([*scores.methods, *evaluation.methods], scores.about)
    curves = distortions.curves(evaluation, scores)
    new = [name for name in scores.methods if name not in evaluation.built_in]
    sections = [
        scorecard.scorecard_section(evaluation, colours, notes),
        scorecard.comparison_section(evaluation, colours),
        scorecard.disagreement_section(scores, new),
        distortions.distortion_section(curves, evaluation, _pictures(folder, evaluation), colours),
        strengths.strengths_section(evaluation, curves, colours),
    ]
    return [section for section in sections if section]


def _pictures(folder: EvaluationFolder, evaluation: Evaluation) -> distortions.Pictures:
    geometry, seed = folder.geometry(), folder.design()["identity"]["seed"]
    maps = TaskMaps(folder.maps, folder.read_template(), geometry, seed)

    def picture(change: str = "", level: float = 0) -> Map:
        packed = maps.make(Derived(TEMPLATE, change, level))
        contacts = unpack(packed, geometry.n_bins, geometry.first_diagonal)
        stride = -(-len(contacts) // distortions.PICTURE_BINS)
        return contacts[::stride, ::stride].copy()  # averaging would hide the noise

    steps = evaluation.rows(task="distortion")
    shown = steps[steps["case"].isin(distortions.SHOWN_STEPS)]
    distorted = {
        (row.change, row.case): picture(row.change, row.level) for row in shown.itertuples()
    }
    span = Span(geometry.n_bins, "template", geometry.crop_bp, geometry.bin_bp)
    return distortions.Pictures(picture(), distorted, span)
