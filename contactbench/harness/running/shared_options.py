"""The options that several commands share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from contactbench.harness.running.options import Location, Option, Options
from contactbench.harness.running.workers import Workers

ScorerGiven = Location | Callable[..., Any]

Scorers = Annotated[
    Sequence[ScorerGiven] | ScorerGiven,
    Option(
        "A .py file, package.module:function, a scorer's name with parameters, or `published` for "
        "every published tool that applies; repeatable. In Python, also functions.",
        flag="--scorer",
    ),
]
Report = Annotated[bool, Option("Also draw the tables, figures and report.")]
Seed = Annotated[int, Option("The seed of every random draw.", limits=(0, 2**63 - 1))]


@dataclass(frozen=True, kw_only=True)
class LocalWorkerOptions(Options):
    """The options of a command whose jobs run on this machine."""

    workers: Annotated[
        Workers | int | None,
        Option("Processes to run. Default: every core that is allowed and has memory.", int | None),
    ] = None

    @property
    def pool(self) -> Workers:
        """Where the command's jobs run."""
        return self.workers if isinstance(self.workers, Workers) else Workers(self.workers)


@dataclass(frozen=True, kw_only=True)
class WorkerOptions(LocalWorkerOptions):
    """The options of a command whose jobs may also run on a cluster."""

    scheduler: Annotated[
        str | None, Option("The address of a Dask scheduler whose workers share the run folder.")
    ] = None

    @property
    def pool(self) -> Workers:
        """Where the command's jobs run."""
        return replace(super().pool, scheduler=self.scheduler) if self.scheduler else super().pool


@dataclass(frozen=True, kw_only=True)
class ScorerOptions(Options):
    """The options of a command that scores pairs."""

    scorers: Scorers = ()
    score_settings: Annotated[
        str | int | None,
        Option(
            "2023 selects the score parameters behind the paper's figures, and default the "
            "authors' current ones."
        ),
    ] = None
