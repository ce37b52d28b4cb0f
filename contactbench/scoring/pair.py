"""`score_pair`: every score of one pair of maps that a user holds."""

import warnings
from collections.abc import Iterable

from numpy.typing import ArrayLike

from contactbench.scoring.catalogue import PUBLISHED, built_in_scorers, published_for, settings_name
from contactbench.scoring.facts import given_facts
from contactbench.scoring.given_maps import given_pair
from contactbench.scoring.inputs import Inputs
from contactbench.scoring.outcomes import ERROR, Outcome, attempt
from contactbench.scoring.plugins.specs import ScorerLike, listed, load_scorers
from contactbench.scoring.sharing import is_scoring, keep_freed_memory


class PairScores(dict[str, float]):
    """Scores by name. `reasons` says why each NaN is one.

    `left_out` says why each scorer that "published" did not add does not apply.
    """

    def __init__(self, outcomes: dict[str, Outcome], left_out: dict[str, str]) -> None:
        super().__init__({name: outcome.value for name, outcome in outcomes.items()})
        self.reasons = {name: each.reason for name, each in outcomes.items() if each.status}
        self.left_out = left_out


def score_pair(
    reference: ArrayLike,
    perturbed: ArrayLike,
    scorers: ScorerLike | Iterable[ScorerLike] | None = None,
    settings: str | int | None = None,
    *,
    bin_bp: int | None = None,
    chrom: str | None = None,
    map_start: int | None = None,
    edit_bins: tuple[int, int] | None = None,
    counts: tuple[ArrayLike, ArrayLike] | None = None,
    balanced: tuple[ArrayLike, ArrayLike] | None = None,
    strict: bool = False,
) -> PairScores:
    """Every score of two n x n maps of ln(observed/expected): 0 if they are identical.

    Parameters
    ----------
    scorers
        Names, `name[parameter=value]`, plug-in files or `Scorer`s; by default the default
        columns that score a single pair. "published" gives every published tool that applies.
    settings
        "2023" selects the parameters behind the paper's figures.
    bin_bp, chrom, map_start
        Where the maps lie. A scorer that asks for one that is not given is undefined.
    edit_bins
        The edit's first bin, and its last plus one.
    counts, balanced
        Both samples' raw and balanced contacts, as two n x n arrays each. If neither is given,
        the maps are taken to be predicted, and a scorer that asks gets their model counts.
    strict
        Let a scorer's exception through. Otherwise it gives NaN and a warning.
    """
    keep_freed_memory()
    left_out: dict[str, str] = {}
    if scorers is None:
        chosen = [each for each in built_in_scorers(settings).values() if not each.whole]
    else:
        inputs = Inputs(
            has_counts=counts is not None or balanced is None,
            has_balanced=balanced is not None or counts is None,
            has_aligned_edits=edit_bins is not None,
        )
        given = listed(scorers)
        chosen = load_scorers(given, settings_name(settings), inputs)
        if PUBLISHED in given:
            left_out = published_for(inputs)[1]
    pair = given_pair(reference, perturbed)
    place = {"bin_bp": bin_bp, "chrom": chrom, "map_start": map_start, "edit_bins": edit_bins}
    contacts = {"counts": counts, "balanced": balanced}
    facts = given_facts({**place, **contacts}, len(pair[0]), predicted=not is_scoring.get())
    outcomes = {scorer.name: attempt(scorer, *pair, facts, strict=strict) for scorer in chosen}
    for name, outcome in outcomes.items():
        if outcome.status == ERROR:
            warnings.warn(f"{name} failed:\n{outcome.traceback}", RuntimeWarning, stacklevel=2)
    return PairScores(outcomes, left_out)
