"""Options that several commands share."""

from typing import Annotated

from cyclopts import Parameter

WorkersOption = Annotated[
    int | None,
    Parameter(help="Processes to run. Default: every core that is allowed and has memory."),
]
SchedulerOption = Annotated[
    str | None,
    Parameter(help="Address of a Dask scheduler whose workers share the run folder."),
]
ScorerOption = Annotated[
    tuple[str, ...],
    Parameter(
        help="A .py file, package.module:function, or a scorer's name with parameters; repeatable."
    ),
]
ScoreSettingsOption = Annotated[
    str | None, Parameter(help="2023 selects the score parameters behind the paper's figures.")
]
