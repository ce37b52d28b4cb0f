"""Reading the scores that `analyze` works on: a run's own, or a bare table."""

from collections.abc import Sequence
from pathlib import Path

from contactbench.analysis.bare_table import interpret_table
from contactbench.analysis.run_table import (
    impossible_places,
    scores_without_numbers,
    split_by_roles,
)
from contactbench.analysis.scores import IDENTITY, ScoreTable
from contactbench.analysis.statistics.samples import SAMPLE_LABELS
from contactbench.errors import InputError
from contactbench.harness.analyze.records import checked_manifest, checked_table, damaged
from contactbench.harness.running.console import say
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.store import ROW_KEY
from contactbench.maps import MAX_PAIRS
from contactbench.text.tables import read_table


def run_scores(
    run: RunFolder, scores: Sequence[str] = (), group_by: Sequence[str] = ()
) -> ScoreTable:
    """Read a run's scores.tsv, and split its columns by their roles in scores.json."""
    if not (run.scores.exists() and run.manifest.exists()):
        raise InputError(
            f"{run.path} lacks {run.scores.name} or {run.manifest.name}; run `contactbench score` "
            "on it first, or give `analyze` a table of scores and --out."
        )
    about = checked_manifest(run)["columns"]
    table = checked_table(
        run.scores, [*IDENTITY, *SAMPLE_LABELS, "chrom", "reason"], needed=[*ROW_KEY, "reason"]
    )
    if impossible := impossible_places(table):
        raise damaged(run.scores, f"its column {impossible[0]} does not hold positions or sizes")
    if broken := scores_without_numbers(table, about):
        raise InputError(
            f"{run.scores} does not hold the numbers of {broken[0]} that {run.manifest.name} "
            "lists; run `contactbench score` again, or restore both files."
        )
    return split_by_roles(table, about, scores, group_by)


def bare_scores(
    path: Path, scores: Sequence[str] = (), group_by: Sequence[str] = ()
) -> tuple[ScoreTable, list[str]]:
    """Read any table of scores with a row per pair; returns it and the columns that group it.

    It tells the user how the table was read.
    """
    return interpret_table(read_table(path, most_rows=MAX_PAIRS), path, scores, group_by, say)
