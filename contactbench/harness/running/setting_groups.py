"""The options of the commands that predict maps, in groups. Together they are a run's `Settings`.

Each field is a flag, a Python keyword, a config file's key and an entry of run.json.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

from contactbench.harness.running.options import Location, Option, Options, declared
from contactbench.harness.running.shared_options import ScorerOptions, Seed, WorkerOptions
from contactbench.maps import MAX_PAIRS
from contactbench.models import catalogue

Command = TypeVar("Command")
Names = Sequence[str] | str


@dataclass(frozen=True)
class Setting(Option):
    """An option with more to say about how a config file or a preset gives it."""

    is_path: bool = False
    """Whether it names a file, which a config file gives from its own folder."""
    words: Collection[str] = ()
    """What it may hold instead of a path."""
    follows_genome: bool = False
    """Whether a preset's value is dropped when another genome is chosen."""


@dataclass(frozen=True, kw_only=True)
class PresetOptions(Options):
    """Where settings come from, besides the options."""

    preset: Annotated[
        str | None,
        Option("quick (hg38 chr21), paper (the published screen) or offline (no download)."),
    ] = None
    config: Annotated[
        Location | None,
        Option("A TOML file with these options' names as keys. Options that you give outrank it."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    """Which model predicts the maps, from which genome."""

    genome: Annotated[
        Location,
        Setting(
            "A FASTA file (plain, gzip or bgzip), hg38 to download it, or simulated.",
            is_path=True,
            words=("hg38", "simulated"),
        ),
    ] = ""
    model: Annotated[
        Any,
        Setting(
            f"{catalogue.listing()}, or a .py file that defines `model`. In Python, also an "
            "object.",
            typed=str,
            is_path=True,
            words=catalogue.MODELS,
        ),
    ] = catalogue.DEFAULT
    weights: Annotated[
        Location | None,
        Setting("The weight file of a built-in network. Default: download it.", is_path=True),
    ] = None
    cell_type: Annotated[
        Names,
        Option(
            "The model's cell types to predict, with commas, or all. Default: its first. "
            f"{catalogue.cell_type_listing()}"
        ),
    ] = ()
    engine: Annotated[
        str | None,
        Option(
            "cpu, or tensorflow (also called keras). Default: Keras if it has a GPU, else cpu.",
            choices=("cpu", "tensorflow", "keras"),
        ),
    ] = None
    seed: Seed = 0


@dataclass(frozen=True, kw_only=True)
class BlacklistOptions(Options):
    """What random edits must avoid."""

    blacklist: Annotated[
        Location | None,
        Setting(
            "A BED file of regions that no random edit's window may touch, or hg38 for ENCODE's.",
            is_path=True,
            words=("hg38",),
            follows_genome=True,
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ScreenOptions(Options):
    """The design of a screen of random edits."""

    sites: Annotated[
        Location | None,
        Setting(
            "A BED file or JASPAR track of CTCF sites. Default: scan the genome.", is_path=True
        ),
    ] = None
    chroms: Annotated[
        Names,
        Setting(
            "Chromosomes to use, with commas. Default: all but alt, random and unplaced contigs.",
            follows_genome=True,
        ),
    ] = ()
    insertion_chroms: Annotated[
        Names,
        Setting("Chromosomes that take the insertions, if not all of them.", follows_genome=True),
    ] = ()
    kinds: Annotated[
        Names, Option("From ctcf_insertion, ctcf_deletion, random_deletion and random_insertion.")
    ] = ("ctcf_insertion", "ctcf_deletion", "random_deletion")
    per_kind: Annotated[int, Option("Pairs of each kind.", limits=(1, MAX_PAIRS // 8))] = 100


@dataclass(frozen=True, kw_only=True)
class FrameOptions(Options):
    """The coordinates of the perturbed maps."""

    frame: Annotated[
        str,
        Option(
            "shifted (as published), aligned (no shift of the window) or both.",
            choices=("shifted", "aligned", "remapped", "both"),
        ),
    ] = "both"


@dataclass(frozen=True, kw_only=True)
class SampleOptions(Options):
    """The measured experiments of the suite."""

    samples: Annotated[
        Sequence[Location] | Location,
        Setting(
            "Measured experiments to add to the suite: a table with file, set, condition and "
            "replicate, or runx1 or rad21 to download; repeatable. none drops those before it.",
            follows_genome=True,
        ),
    ] = ()


@dataclass(frozen=True, kw_only=True)
class MachineOptions(WorkerOptions):
    """How this machine does the work. These change no result, and run.json never holds them."""

    mirror: Annotated[
        str | None,
        Option("A server that has the files to download. Default: $CONTACTBENCH_MIRROR."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class Settings(
    ModelOptions,
    BlacklistOptions,
    ScreenOptions,
    FrameOptions,
    ScorerOptions,
    SampleOptions,
    MachineOptions,
):
    """Everything that a preset, a config file or the options can say about a run."""


def without_flags(*groups: Any) -> Callable[[Command], Command]:
    """Keep these groups of a `@command`'s options off the command line.

    It is for settings that a command mostly records for later stages. Python still takes them.
    """

    def decorate(function: Any) -> Any:
        for group in groups:
            for name, field in declared(group).items():
                hidden = replace(field.option, python_only=True)
                function.options[name] = field._replace(option=hidden)
        return function

    return decorate
