"""`contactbench run`, `generate` and `predict`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from contactbench.harness.cli.options import ModelOptions, ScoreOptions, chosen
from contactbench.harness.running.console import say

FrameOption = Annotated[
    str | None,
    Parameter(help="shifted (as published), aligned (no shift of the window) or both (default)."),
]


@Parameter(name="*")
@dataclass(kw_only=True)
class ScreenOptions:
    """
    Parameters
    ----------
    blacklist
        A BED file of regions that no window may touch, or hg38 for ENCODE's.
    sites
        A BED file or JASPAR track of CTCF sites. Default: scan the genome.
    chroms
        Chromosomes to use, with commas. Default: all but alt, random and unplaced contigs.
    insertion_chroms
        Chromosomes that take the insertions, if not all of them.
    kinds
        From ctcf_insertion, ctcf_deletion, random_deletion and random_insertion. Default: the
        first three.
    per_kind
        Pairs of each kind. Default: 100.
    """

    blacklist: str | None = None
    sites: str | None = None
    chroms: tuple[str, ...] = ()
    insertion_chroms: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    per_kind: int | None = None
    frame: FrameOption = None


def run(
    *,
    out: Path,
    model: ModelOptions | None = None,
    screen: ScreenOptions | None = None,
    scoring: ScoreOptions | None = None,
    evaluate: bool = True,
) -> None:
    """Run the whole benchmark, from a genome to the report. The same command resumes it.

    Parameters
    ----------
    out
        The run folder.
    evaluate
        Also test the scorers on distortions and on tasks with known answers.
    """
    from contactbench.harness import run as stage

    stage.run(out, evaluate=evaluate, **chosen(model, screen, scoring))


def generate(
    folder: Path,
    /,
    *,
    model: ModelOptions | None = None,
    screen: ScreenOptions | None = None,
    scoring: ScoreOptions | None = None,
) -> None:
    """Draw a screen's perturbations, and record the settings for the later stages.

    Parameters
    ----------
    folder
        The run folder.
    """
    from contactbench.harness import generate as stage

    edits = stage.generate(folder, **chosen(model, screen, scoring))
    say(f"{len(edits):,} edits are in {folder / 'perturbations.tsv'}; `predict` makes their maps.")


def predict(
    edits: Path,
    /,
    *,
    out: Path | None = None,
    model: ModelOptions | None = None,
    frame: FrameOption = None,
) -> None:
    """Predict the map pairs of a table of edits. The same command resumes it.

    Parameters
    ----------
    edits
        A table with id, kind, chrom, window_start, position, deleted_length and inserted, or a
        run folder that holds one as perturbations.tsv.
    out
        The run folder to write; not needed if EDITS is one.
    """
    from contactbench.errors import InputError
    from contactbench.harness.predict import command as stage

    if out is None and not edits.is_dir():
        raise InputError(f"{edits} is not a run folder; say where its maps go with --out.")
    maps = stage.predict(edits, out or edits, frame=frame, **chosen(model))
    say(f"The maps are in {maps}; `score` compares them.")
