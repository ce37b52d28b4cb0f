"""Which columns of a table are scores, and which group its rows: as named, or by guessing."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from contactbench.analysis.scores import IDENTITY
from contactbench.errors import InputError

MOST_TABLE_METHODS = 100
MOST_METHODS = 128  # in a run, that many of the user's own beside the built-in ones
_MOST_GUESSED_GROUPS = 8

# The last word of a name says what the column is: `window_start` and `pos1` locate a pair, while
# `window_mse` and `start_loss` score it.
_LOCATES = re.compile(
    r"(chrom|chromosome|chr|contig|seqnames?|(chrom|window|win|map|tx|bin)?(start|end|stop)|begin"
    r"|pos|position|coord|coordinates?|cent(er|re)|mid|midpoint|summit|locus|strand|bp|kb|mb|id)\d*"
)
# These are labels only if they hold whole numbers: `jaccard_index` is a score.
_COUNTS = re.compile(
    r"(windows?|(window|bin)?size|resolution|res|(sv)?len|length|width|bins?|region|offset|index"
    r"|idx|row|name|rep|replicate|seed|batch|sample|group|kind|frame)\d*"
)
_LABELS = (*IDENTITY, "reason", "caveat", "inserted", "motif_score", "copies", "from", "to")
_STATISTICS = re.compile(
    r"chess_(sn|z|z_bg|p_bg)|sn|z_ssim|[zpq]_bg|missing_.*|.*_(percentile|null|missing)"
)
_USUAL_SPELLINGS = {
    "chrom": ("chromosome", "chr", "seqnames", "seqname", "contig", "chrom1"),
    "start": ("chromstart", "start1"),
    "end": ("chromend", "stop", "end1"),
    "position": ("pos",),
    "id": ("pair", "pair_id", "window_id", "variant_id", "name"),
    "kind": (),
    "frame": (),
    "cell_type": (),
}


def _last_word(name: str) -> str:
    """A column name's last word in lower case, past any suffix such as 2, ref or hg38."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    while len(words) > 1 and re.fullmatch(r"\d+|[ab]|ref|alt|qry|hg\d+|mm\d+", words[-1]):
        words.pop()
    return words[-1] if words else ""


def is_label(name: str) -> bool:
    """Whether a column's name alone says that it locates or identifies a pair."""
    return name.lower() in _LABELS or bool(_LOCATES.fullmatch(_last_word(name)))


def is_statistic(name: str) -> bool:
    """Whether it is one of the columns that contactbench reports beside scores."""
    return bool(_STATISTICS.fullmatch(name.lower()))


def is_score(name: str, values: pd.Series) -> bool:
    """Whether a column of numbers is a score, and not base pairs, row numbers or the like."""
    present = values.dropna()
    if is_label(name) or is_statistic(name) or present.empty:
        return False
    if (present % 1 != 0).any():
        return True
    counts_rows = len(present) >= 10 and present.iloc[0] <= 1 and present.diff()[1:].eq(1).all()
    base_pairs = 1e5 <= present.median() < 1e11
    return not (counts_rows or base_pairs or _COUNTS.fullmatch(_last_word(name)))


def usual_names(labels: list[str]) -> dict[str, str]:
    """Renames that give label columns the names by which the analyses find them."""
    by_lower_case = {name.lower(): name for name in reversed(labels)}
    renames = {}
    for usual, others in _USUAL_SPELLINGS.items():
        found = [by_lower_case[name] for name in (usual, *others) if name in by_lower_case]
        if found and usual not in labels:
            renames[found[0]] = usual
    return renames


def guess_group(text_columns: pd.DataFrame) -> list[str]:
    """Guess which column groups the pairs.

    It is `kind`, or else the first that sorts the rows into a few groups and is no place.
    """
    candidates = [name for name in text_columns if name.lower() == "kind"]
    for name, column in text_columns.items():
        few = 2 <= column.nunique() <= min(_MOST_GUESSED_GROUPS, len(column) // 3)
        if few and not is_label(str(name)):
            candidates.append(name)
    return candidates[:1]


def named_columns(given: Sequence[str], columns: Iterable[str], option: str) -> list[str]:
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
    """Stop if there are more methods than one report can compare."""
    if len(methods) > most:
        raise InputError(
            f"{source} has {len(methods):,} scores, and one report can compare at most "
            f"{most}; give it to `contactbench analyze` with --scores and the "
            "names of some."
        )
