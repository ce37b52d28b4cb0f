"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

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


@Parameter(name="*")
@dataclass(kw_only=True)
class ModelOptions:
    """
    Parameters
    ----------
    preset
        quick (hg38 chr21 and Akita), paper (the published screen) or offline (no download).
    config
        A TOML file with these options' names as keys; the command line wins.
    genome
        A FASTA file (plain, gzip or bgzip), hg38 to download it, or simulated.
    model
        akita (the default), extrusion, or a .py file that defines `model`.
    weights
        basenji's model_best.h5. Default: download it.
    cell_type
        HFF (the default), H1hESC, GM12878, IMR90 or HCT116; several with commas, or all.
    engine
        cpu, or tensorflow (also called keras). Default: Keras if it has a GPU, else cpu.
    seed
        The seed of every random draw. Default: 0.
    mirror
        A server that has the files to download. Default: $CONTACTBENCH_MIRROR.
    """

    preset: str | None = None
    config: Path | None = None
    genome: str | None = None
    model: str | None = None
    weights: str | None = None
    cell_type: tuple[str, ...] = ()
    engine: str | None = None
    seed: int | None = None
    mirror: str | None = None
    workers: WorkersOption = None
    scheduler: SchedulerOption = None


@Parameter(name="*")
@dataclass(kw_only=True)
class ScoreOptions:
    scorer: ScorerOption = ()
    score_settings: ScoreSettingsOption = None


def chosen(*groups: Any) -> dict[str, Any]:
    """Groups of options as keyword arguments."""
    return {name: value for group in groups if group for name, value in vars(group).items()}
