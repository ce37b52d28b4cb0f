"""For a score that is empty for every pair: a value of one of its lengths that would fill it."""

from collections.abc import Iterator, Sequence

from contactbench.maps import Map
from contactbench.scoring.contract import Scorer
from contactbench.scoring.facts import PairFacts
from contactbench.scoring.lengths import RESIZE, written_bp
from contactbench.scoring.outcomes import attempt

# A reach of a quarter of the map leaves half of its bins with a value.
_SHARE_OF_MAP = 4


def working_spec(scorer: Scorer, pairs: Sequence[tuple[Map, Map, PairFacts]]) -> str | None:
    """A spec, like `dixon_corr[window_bp=500kb]`, that has been seen to score one of these pairs.

    It differs from the scorer in one length. There is None if no such change helps.
    """
    for reference, perturbed, facts in pairs:
        for change in _changes(scorer, len(reference), facts.bin_bp):
            changed = scorer.with_parameters(**change)
            if not attempt(changed, reference, perturbed, facts).status:
                return _as_typed(changed)
    return None


def _changes(scorer: Scorer, n_bins: int, bin_bp: int | None) -> Iterator[dict[str, int]]:
    """Values to try, one length at a time: in bp if the bin size is known, the likeliest first."""
    in_use = scorer.in_bins(bin_bp, n_bins).parameters if bin_bp else scorer.parameters
    for name_bp, name_bins in sorted(scorer.lengths.items(), key=lambda n: n[0] != "window_bp"):
        now = in_use.get(name_bins)
        start = n_bins // _SHARE_OF_MAP if now is None else min(now, n_bins // _SHARE_OF_MAP)
        for bins in dict.fromkeys([start, start - 1, start // 2, 3, 2, 1]):
            if bins > 0 and bins != now:
                by_bp = bin_bp and not in_use.get(RESIZE)
                yield {name_bp: bins * bin_bp} if bin_bp and by_bp else {name_bins: bins}


def _as_typed(scorer: Scorer) -> str:
    settings = [
        f"{name}={written_bp(value) if name in scorer.lengths else repr(value)}"
        for name, value in sorted(scorer.chosen.items())
    ]
    return f"{scorer.name.partition('[')[0]}[{','.join(settings)}]"
