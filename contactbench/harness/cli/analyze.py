"""`contactbench analyze` and `contactbench show`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from contactbench.harness.cli.options import WorkersOption
from contactbench.harness.running.console import say

Columns = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]


def analyze(
    source: Path,
    /,
    *,
    out: Path | None = None,
    scores: Columns = (),
    group_by: Columns = (),
    workers: WorkersOption = None,
) -> None:
    """Draw the tables, figures and report from scores. Neither the model nor maps.h5 is needed.

    Parameters
    ----------
    source
        A run folder, or a TSV or CSV of scores with a row per pair.
    out
        Where to write. Default: the run folder. A table needs it.
    scores
        The columns to analyse, separated by commas or spaces. Default: every score.
    group_by
        The columns that split pairs into groups, each analysed as well as the whole. Default: kind.
    """
    from contactbench.harness.analyze import command as stage

    report = stage.analyze(source, out=out, scores=scores, group_by=group_by, workers=workers)
    say(f"The report is {report}; figures/ and tables/ are beside it.")


def show(
    folder: Path,
    pair_id: Annotated[str, Parameter(name="ID")],
    /,
    *,
    frame: str | None = None,
    cell_type: str | None = None,
    out: Path | None = None,
) -> None:
    """Draw one pair: reference, perturbed, difference, tracks, calls and scores.

    Parameters
    ----------
    folder
        A run folder, or any folder with a maps.h5, such as a run's evaluation/.
    pair_id
        The pair's id, as in scores.tsv.
    frame
        Only this frame. Default: each one that the pair has.
    cell_type
        Only this cell type. Default: each one that the pair has.
    out
        The folder to write to. Default: the run's figures/.
    """
    from contactbench.harness import show as drawing

    picture = drawing.show(folder, pair_id, frame=frame, cell_type=cell_type, out=out)
    say(f"The figure is {picture}; a PDF and its source table are beside it.")
