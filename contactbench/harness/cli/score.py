"""`contactbench score` and `contactbench check`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from contactbench.harness.cli.options import (
    SchedulerOption,
    ScorerOption,
    ScoreSettingsOption,
    WorkersOption,
)
from contactbench.harness.running.console import say

Switch = Annotated[bool, Parameter(negative=())]


def score(
    folder: Path,
    /,
    *,
    scorer: ScorerOption = (),
    score_settings: ScoreSettingsOption = None,
    table: tuple[Path, ...] = (),
    drop: tuple[str, ...] = (),
    only: Switch = False,
    recompute: Switch = False,
    strict: Switch = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Score a run's stored maps. Only what is new or changed is computed.

    Parameters
    ----------
    folder
        A run folder. It remembers the scorers, tables and settings that it is given.
    table
        A TSV or CSV of scores made elsewhere, joined by its id column; repeatable.
    drop
        A plug-in or table to forget, by its file or one of its columns; repeatable.
    only
        Use just the scorers and tables given now. `--scorer all` brings the built-in ones back.
    recompute
        Compute the plug-ins again, even if nothing that they are known to use has changed.
    strict
        Stop at a scorer's first exception and show its traceback.
    """
    from contactbench.harness.running.workers import Workers
    from contactbench.harness.score import command as stage

    scores = stage.score(
        folder,
        scorers=scorer,
        score_settings=score_settings,
        tables=table,
        drop=drop,
        only=only,
        recompute=recompute,
        strict=strict,
        workers=Workers(workers, scheduler),
    )
    say(
        f"The scores of {len(scores):,} pairs are in {folder / 'scores.tsv'}. "
        "`contactbench analyze` draws the tables, figures and report from them."
    )


def check(*scorers: str) -> None:
    """Try out scorers on small made-up maps; the exit status is 1 if any check fails.

    Parameters
    ----------
    scorers
        A .py file, package.module:function, or a scorer's name with parameters.
    """
    from contactbench.harness import check as checking

    reports = checking.check(scorers)
    print("\n\n".join(map(str, reports)))
    if not all(report.passed for report in reports):
        sys.exit(1)
