"""The evaluate stage: from a run's model to evaluation/, and so to the scorecard."""

from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.evaluate.folder import EvaluationFolder
from contactbench.harness.evaluate.maps import predict_tasks
from contactbench.harness.evaluate.scores import score_tasks
from contactbench.harness.predict.predictor import Predictor, find_predictor
from contactbench.harness.running.console import say
from contactbench.harness.running.genomes import blacklist_file
from contactbench.harness.running.options import Location, Option, command
from contactbench.harness.running.setting_groups import Settings
from contactbench.harness.running.settings import resolve
from contactbench.harness.running.shared_options import Report, Scorers, WorkerOptions
from contactbench.harness.score.command import choose_scorers, score
from contactbench.harness.storage.files import checksum
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.perturbations.tasks import SMALLEST_WINDOW_BP

# What the run and its task maps must have in common. Both engines give the same maps.
_MODEL_AND_GENOME = ("model", "weights_sha256", "model_answer", "genome_sha256")
_OF_THE_RUN = (*_MODEL_AND_GENOME, "blacklist_sha256", "sites_sha256", "seed")


@dataclass(frozen=True)
class EvaluateOptions(WorkerOptions):
    folder: Annotated[Location, Option("A run folder. Its model and genome make the task maps.")]
    _: KW_ONLY
    scorers: Scorers = ()
    per_kind: Annotated[
        int | None, Option("How many pairs of each kind the tasks follow. Default: the run's own.")
    ] = None
    model: Annotated[
        Any,
        Option(
            "The run's model again, if it is a Python object or a file that you have not named.",
            str | None,
        ),
    ] = None
    report: Report = True


def _print_scorecard(options: EvaluateOptions, card: pd.DataFrame) -> None:
    brief = card.filter(regex=r"^(scorer|nearest|(detection|dose|floor)_[a-z]+)$")
    print(brief.to_string(index=False, float_format="{:.2f}".format, na_rep=""))
    if options.report and (report := RunFolder(options.folder).report).exists():
        say(f"The whole scorecard, with its intervals, is in {report}.")


@command(EvaluateOptions, then=_print_scorecard)
def evaluate(options: EvaluateOptions) -> pd.DataFrame:
    """Test a run's scorers on distortions and tasks with known answers.

    Returns the scorecard. The task maps are predicted once, and kept in evaluation/.
    """
    from contactbench.harness.analyze.command import analyze
    from contactbench.harness.evaluate.report import read_evaluation

    run, workers = RunFolder(options.folder), options.pool
    scorers: Any = options.scorers
    record = run.record()
    if "settings" not in record or "genome_sha256" not in record.get("identity", {}):
        raise InputError(
            f"{run.path} has no model and genome to predict the tasks with; evaluate a folder from "
            "`contactbench run`, such as one made with --preset offline."
        )
    if "model" not in record["identity"]:
        raise InputError(f"{run.path} has no maps yet; run `contactbench predict` on it first.")
    with run.lock():
        choice = choose_scorers(read_manifest(run), scorers, None)
        tasks = EvaluationFolder(run)
        identity = _identity(tasks, options.per_kind)
        if not tasks.has_maps:
            given = {
                "model": options.model,
                "workers": workers.count,
                "scheduler": workers.scheduler,
            }
            settings = resolve(given | {"per_kind": identity["per_kind"]}, run)
            identity["per_kind"] = settings.per_kind
            _predict(tasks, settings, find_predictor(settings), identity)
        if run.maps.exists():
            score(run, scorers=scorers, score_settings=choice.settings, workers=workers)
        else:
            score_tasks(run, choice, workers)
        if options.report and run.scores.exists():
            analyze(run.path, workers=workers)
        return read_evaluation(tasks).scorecard


def evaluate_run(run: RunFolder, settings: Settings, predictor: Predictor) -> None:
    """The stage as `run` takes it, on a locked folder that has just been scored."""
    tasks = EvaluationFolder(run)
    if predictor.geometry.window_bp < SMALLEST_WINDOW_BP:
        say(f"No scorecard: {_too_small(predictor)}.")
    elif not tasks.has_maps:  # otherwise the score stage has scored them
        _predict(tasks, settings, predictor, _identity(tasks, None))
        score_tasks(run, choose_scorers(read_manifest(run), settings.scorers, None), settings.pool)


def _too_small(predictor: Predictor) -> str:
    return (
        f"the tasks need a window of at least {SMALLEST_WINDOW_BP} bp to hold their CTCF sites, "
        f"and {predictor.name} has {predictor.geometry.window_bp}"
    )


def _identity(tasks: EvaluationFolder, per_kind: int | None) -> dict[str, Any]:
    """What decides the task maps, or an error if those in the folder were made otherwise."""
    record = tasks.run.record()
    earlier = tasks.design()["identity"] if tasks.design_file.exists() else {}
    if not earlier and any(tasks.path.glob("[!.]*")):
        raise InputError(
            f"{tasks.path} holds files from elsewhere, which will not be overwritten; move it away."
        )
    identity = {name: record["identity"].get(name) for name in _OF_THE_RUN}
    usual = earlier.get("per_kind", record["settings"]["per_kind"])
    identity |= {"per_kind": usual if per_kind is None else per_kind}
    identity |= {"seed": record["settings"]["seed"]}
    if differ := [name for name in earlier if earlier[name] != identity.get(name)]:
        raise InputError(
            f"{tasks.path} was made with other settings or inputs ({differ[0]} was "
            f"{earlier[differ[0]]} and is now {identity.get(differ[0])}); delete that folder to "
            "make the tasks again."
        )
    return identity


def _predict(
    tasks: EvaluationFolder, settings: Settings, predictor: Predictor, identity: dict[str, Any]
) -> None:
    if predictor.geometry.window_bp < SMALLEST_WINDOW_BP:
        raise InputError(f"{_too_small(predictor)}; evaluate a run of another model.")
    blacklist = blacklist_file(settings)
    inputs = {
        "blacklist_sha256": blacklist and checksum(blacklist),
        "sites_sha256": settings.sites and checksum(Path(settings.sites)),
    }
    tasks.run.require_same(inputs | {name: predictor.identity[name] for name in _MODEL_AND_GENOME})
    predictor.require_same_model(tasks.run)
    predict_tasks(
        tasks, settings, replace(predictor, cell_types=predictor.cell_types[:1]), identity
    )
    for note in tasks.design()["notes"]:
        say(note)
