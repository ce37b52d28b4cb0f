"""Reading a table that comes with no scores.json: its scores, labels and groups of pairs."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from contactbench.analysis import columns
from contactbench.analysis.scores import IDENTITY, ScoreTable, split_columns
from contactbench.errors import InputError
from contactbench.text.cells import MISSING_CELLS, numbers

_COORDINATES = ("start", "end", "position", "window_start", "map_start", "n_bins", "bin_bp")

# Wider than what can be read, so that 1,234.5 or 12% is refused rather than taken for a label.
_NUMBER_LIKE = r"[^\w]*\d[\d\s.,']*([eE][+-]?\d+)?[^\w]*|[+-]?[iI]nf"
_SUMMARY_ROW = r"((grand )?totals?|sum|mean|average|median):?"


def interpret_table(
    text: pd.DataFrame,
    path: Path,
    scores: Sequence[str],
    group_by: Sequence[str],
    say: Callable[[str], None],
) -> tuple[ScoreTable, list[str]]:
    """The scores in a table of text with a row per pair, and the columns that group its pairs.

    `text` is indexed by line of the file at `path`. `scores` and `group_by` are the columns that
    the user named, if any. `say` is told how the table was read.
    """
    _require_rows_of_pairs(text, path)
    groups = columns.named_columns(group_by, text.columns, "--group-by")
    ungrouped = text.drop(columns=groups)
    named = columns.named_columns(scores, ungrouped.columns, "--scores")
    methods, statistics = _numeric_columns(ungrouped, named, path)
    if not methods:
        raise InputError(
            f"none of the columns of {path} ({', '.join(text.columns)[:150]}) looks like a score; "
            "put the header on its first line, or name the scores with --scores."
        )
    labels = list(text.columns.drop([*methods, *statistics]))
    renames = columns.usual_names(labels)
    renames = {old: new for old, new in renames.items() if new not in text.columns}
    table = text.copy()
    for name, values in (methods | statistics).items():
        table[name] = values
    for name in labels:
        if renames.get(name, name) in _COORDINATES and _holds_numbers(text[name]):
            table[name] = numbers(text, name, path)
        elif renames.get(name, name) in IDENTITY[1:]:  # R writes an empty column back as NA
            table[name] = text[name].mask(text[name] == "NA", "")
    words = [name for name in labels if not _holds_numbers(text[name]) or name.lower() == "kind"]
    groups = groups or columns.guess_group(text[words])

    say(f"Scores ({len(methods)}, higher taken as more different): {', '.join(methods)}")
    if statistics:
        say(f"Statistics, shown but not analysed: {', '.join(statistics)}")
    say(f"Not scores: {', '.join(labels) or 'none'}")
    columns.require_few_enough(list(methods), path, columns.MOST_TABLE_METHODS)
    read = split_columns(
        table.rename(columns=renames),
        list(methods),
        list(statistics),
        group_by=[renames.get(name, name) for name in groups],
    )
    sizes = ", ".join(f"{n:,} {kind!r}" for kind, n in read.groups.value_counts()[:12].items())
    grouping = f"{', '.join(groups)} ({sizes})" if groups else "nothing"
    say(f"Grouped by: {grouping}. --scores and --group-by change these.")
    return read, groups


def _require_rows_of_pairs(text: pd.DataFrame, path: Path) -> None:
    if text.empty or all(pd.Series(text.columns).str.fullmatch(_NUMBER_LIKE)):
        raise InputError(f"{path} needs a header line that names its columns, then a row a pair.")
    if re.fullmatch(_SUMMARY_ROW, text.iat[-1, 0].lower()):
        raise InputError(
            f"{path} line {text.index[-1]} is a {text.iat[-1, 0]!r} row, not a pair; remove it."
        )


def _numeric_columns(
    text: pd.DataFrame, named: list[str], path: Path
) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    """The scores and the statistics, as numbers. Scores are guessed only if none are named."""
    methods = {name: numbers(text, name, path) for name in named}
    statistics = {}
    for name in text.columns.drop(named):
        if columns.is_label(name) or not _holds_numbers(text[name]):
            continue
        if columns.is_statistic(name):
            statistics[name] = numbers(text, name, path)
        elif not named and columns.is_score(name, values := numbers(text, name, path)):
            methods[name] = values
    return methods, statistics


def _holds_numbers(cells: pd.Series) -> bool:
    """Whether at least half of a column's first thousand filled cells look like numbers."""
    filled = cells[~cells.str.lower().isin(MISSING_CELLS)][:1000]
    return bool(2 * filled.str.fullmatch(_NUMBER_LIKE).sum() >= max(len(filled), 1))
