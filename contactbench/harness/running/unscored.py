"""Telling the user how many pairs or windows have no score, and why."""

from collections import Counter
from collections.abc import Sequence

from contactbench.errors import InputError
from contactbench.harness.running.console import say

_WAYS_OUT = {
    "too small": "Use larger windows or finer bins.",
    "too many missing bins": "Use coarser bins, other regions or a higher limit.",
    "past the end": "Check that the regions are for this assembly.",
    "unknown chromosome": "Check that the regions are for this genome.",
    "empty chromosome": "Choose chromosomes that have contacts, or another normalisation.",
}


def report_unscored(reasons: Sequence[str], total: int, what: str) -> None:
    """Count the causes of the rows with no score, and stop if that is all of them."""
    causes = Counter(reason.partition(":")[0] for reason in reasons)
    if len(reasons) == total:
        cause, count = causes.most_common(1)[0]
        example = next(reason for reason in reasons if reason.startswith(cause))
        raise InputError(
            f"none of the {total:,} {what} could be scored. The main cause ({count:,} of them) is "
            f"{example}. {_WAYS_OUT.get(cause, '')}".strip()
        )
    if causes:
        counts = ", ".join(f"{count:,} {cause}" for cause, count in causes.most_common())
        warning = f"warning: {len(reasons):,} of {total:,} {what} have no score ({counts})."
        if "unknown chromosome" in causes:
            example = next(reason for reason in reasons if reason.startswith("unknown chromosome"))
            warning += f" {example.partition(': ')[2]}."
        say(warning)
