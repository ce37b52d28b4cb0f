"""Reading the scores that `analyze` works on: a run's own, or a bare table."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from contactbench.analysis import columns
from contactbench.analysis.scores import IDENTITY, ScoreTable, split_columns
from contactbench.errors import InputError
from contactbench.harness.analyze.records import check_places, checked_manifest, checked_table
from contactbench.harness.running.console import say
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.store import ROW_KEY
from contactbench.maps import MAX_PAIRS
from contactbench.text.cells import MISSING_CELLS, numbers
from contactbench.text.tables import read_table

_COORDINATES = ("start", "end", "position", "window_start", "map_start", "n_bins", "bin_bp")

# Wider than what can be read, so that 1,234.5 or 12% is refused rather than taken for a label.
_NUMBER_LIKE = r"[^\w]*\d[\d\s.,']*([eE][+-]?\d+)?[^\w]*|[+-]?[iI]nf"
_SUMMARY_ROW = r"((grand )?totals?|sum|mean|average|median):?"


def run_scores(
    run: RunFolder, scores: Sequence[str] = (), group_by: Sequence[str] = ()
) -> ScoreTable:
    """scores.tsv, split by the roles in scores.json."""
    if not (run.scores.exists() and run.manifest.exists()):
        raise InputError(
            f"{run.path} lacks {run.scores.name} or {run.manifest.name}; run `contactbench score` "
            "on it first, or give `analyze` a table of scores and --out."
        )
    about = checked_manifest(run)["columns"]
    table = checked_table(run.scores, [*IDENTITY, "chrom", "reason"], needed=[*ROW_KEY, "reason"])
    check_places(table, run.scores)
    numeric = [name for name, entry in about.items() if entry["role"] != "label"]
    if broken := [n for n in numeric if n not in table or table[n].dtype.kind not in "fiu"]:
        raise InputError(
            f"{run.scores} does not hold the numbers of {broken[0]} that {run.manifest.name} "
            "lists; run `contactbench score` again, or restore both files."
        )
    methods = _named(scores, numeric, "--scores")
    methods = methods or [name for name in numeric if about[name]["role"] == "score"]
    statistics = [name for name in numeric if name not in methods]
    groups = _named(group_by, table.columns.drop(numeric), "--group-by")
    return split_columns(table, methods, statistics, about, groups)


def bare_scores(
    path: Path, scores: Sequence[str] = (), group_by: Sequence[str] = ()
) -> tuple[ScoreTable, list[str]]:
    """Any table with a row per pair, and the columns that group it. Says how it was read."""
    text = read_table(path, most_rows=MAX_PAIRS)
    if text.empty or all(pd.Series(text.columns).str.fullmatch(_NUMBER_LIKE)):
        raise InputError(f"{path} needs a header line that names its columns, then a row a pair.")
    if re.fullmatch(_SUMMARY_ROW, text.iat[-1, 0].lower()):
        raise InputError(
            f"{path} line {text.index[-1]} is a {text.iat[-1, 0]!r} row, not a pair; remove it."
        )
    groups = _named(group_by, text.columns, "--group-by")
    chosen = _named(scores, text.columns.drop(groups), "--scores")
    table = text.copy()
    methods, statistics = list(chosen), []
    for name in text.columns.drop(groups):
        wanted = not chosen or columns.is_statistic(name)
        if name in chosen or (wanted and not columns.is_label(name) and _holds_numbers(text[name])):
            table[name] = numbers(text, name, path)
            if name not in chosen and columns.is_statistic(name):
                statistics.append(name)
            elif not chosen and columns.is_score(name, table[name]):
                methods.append(name)
    if not methods:
        raise InputError(
            f"none of the columns of {path} ({', '.join(text.columns)[:150]}) looks like a score; "
            "put the header on its first line, or name the scores with --scores."
        )
    labels = list(text.columns.drop([*methods, *statistics]))
    renames = columns.usual_names(labels)
    renames = {old: new for old, new in renames.items() if new not in text.columns}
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
    table, renamed_groups = table.rename(columns=renames), [renames.get(g, g) for g in groups]
    require_few_enough(methods, path, columns.MOST_TABLE_METHODS)
    read = split_columns(table, methods, statistics, group_by=renamed_groups)
    sizes = ", ".join(f"{n:,} {kind!r}" for kind, n in read.groups.value_counts()[:12].items())
    grouping = f"{', '.join(groups)} ({sizes})" if groups else "nothing"
    say(f"Grouped by: {grouping}. --scores and --group-by change these.")
    return read, groups


def _holds_numbers(cells: pd.Series) -> bool:
    filled = cells[~cells.str.lower().isin(MISSING_CELLS)][:1000]
    return bool(2 * filled.str.fullmatch(_NUMBER_LIKE).sum() >= max(len(filled), 1))


def _named(given: Sequence[str], columns: Iterable[str], option: str) -> list[str]:
    """The columns that an option names, one at a time or separated by commas."""
    known = list(columns)
    names = [
        name
        for item in ([given] if isinstance(given, str) else given)
        for name in ([item] if item in known else map(str.strip, item.split(",")))
    ]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"{option} cannot be {unknown[0]!r}. Choose from {', '.join(known)}.")
    return list(dict.fromkeys(names))


def require_few_enough(methods: Sequence[str], source: Path, most: int) -> None:
    if len(methods) > most:
        raise InputError(
            f"{source} has {len(methods):,} scores, and one report can compare at most "
            f"{most}; give it to `contactbench analyze` with --scores and the "
            "names of some."
        )
