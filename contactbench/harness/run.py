"""Every stage in turn, from a genome to the report."""

import time
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import pandas as pd

from contactbench.harness.evaluate.command import evaluate_run, samples_for_run
from contactbench.harness.generate import generate_into
from contactbench.harness.predict.command import predict_screen
from contactbench.harness.predict.predictor import find_predictor
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, command
from contactbench.harness.running.setting_groups import (
    PresetOptions,
    Settings,
)
from contactbench.harness.running.settings import resolve
from contactbench.harness.score.command import check_scorers, score
from contactbench.harness.storage.folder import RunFolder


@dataclass(frozen=True)
class RunOptions(PresetOptions, Settings):
    """The options of `run`."""

    out: Annotated[Location, Option("The run folder.", flag="--out")]
    _: KW_ONLY
    evaluate: Annotated[
        bool, Option("Also rank the scorers on the suite of tasks with known answers.")
    ] = True


@command(RunOptions)
def run(options: RunOptions) -> pd.DataFrame:
    """Run the whole benchmark, from a genome to the report. The same command resumes it.

    Returns the scores.
    """
    began = time.monotonic()
    folder = RunFolder(options.out)
    with folder.lock():
        settings = resolve(options.given, folder, default="quick")
        check_scorers(settings.scorers, settings.score_settings)
        predictor = find_predictor(settings)
        samples = samples_for_run(settings) if options.evaluate else []
        edits = generate_into(folder, settings, predictor.geometry.window_bp)
        predict_screen(folder, edits, folder.perturbations, settings, predictor)
        scores = score_run(folder, settings)
        if options.evaluate:
            evaluate_run(folder, settings, predictor, samples)
        finish(folder, scores, settings, began)
    return scores


def score_run(folder: RunFolder, settings: Settings) -> pd.DataFrame:
    """Score a run's maps with the scorers of its settings."""
    return score(
        folder,
        scorers=settings.scorers,
        score_settings=settings.score_settings,
        workers=settings.pool,
    )


def finish(folder: RunFolder, scores: pd.DataFrame, settings: Settings, began: float) -> None:
    """Analyze a scored run, and say where its results are."""
    from contactbench.harness.analyze.command import analyze

    analyze(folder.path, workers=settings.pool)
    provenance = folder.record()["provenance"]
    scored = scores[scores["reason"] == ""]
    frames = " and ".join(scored["frame"].unique())
    say(
        f"\nDone in {time.monotonic() - began:.0f} s: {scored['id'].nunique():,} pairs, {frames}; "
        f"model: {provenance['model']}; genome: {provenance['genome']}."
    )
    for reason, ids in scores[scores["reason"] != ""].groupby("reason")["id"]:
        say(f"  not scored  {ids.nunique():,}: {reason}")
    for what in ("report", "figures", "tables", "scores", "maps"):
        say(f"  {what:<10}  {getattr(folder, what)}")
