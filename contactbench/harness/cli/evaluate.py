"""`contactbench evaluate`."""

from pathlib import Path

from contactbench.harness.cli.options import SchedulerOption, ScorerOption, WorkersOption
from contactbench.harness.console import say


def evaluate(
    folder: Path,
    /,
    *,
    scorer: ScorerOption = (),
    per_kind: int | None = None,
    model: str | None = None,
    report: bool = True,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Test every scorer on distortions and tasks with known answers. The same command resumes it.

    Parameters
    ----------
    folder
        A run folder. Its model and genome make the task maps, once.
    per_kind
        What the tasks' sizes follow. Default: the run's own.
    model
        The run's model again, if it is a .py file that you have not yet named.
    report
        Also redraw the run's tables, figures and report.
    """
    from contactbench.harness import evaluate as stage
    from contactbench.harness.workers import Workers

    pool = Workers(workers, scheduler)
    card = stage.evaluate(
        folder, scorers=scorer, per_kind=per_kind, model=model, report=report, workers=pool
    )
    brief = card.filter(regex=r"^(scorer|nearest|(detection|dose|floor)_[a-z]+)$")
    print(brief.to_string(index=False, float_format="{:.2f}".format, na_rep=""))
    if report and (folder / "report.html").exists():
        say(f"The whole scorecard, with its intervals, is in {folder / 'report.html'}.")
