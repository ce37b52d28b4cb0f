"""What the built-in scorers see in a pair: their tracks and calls, to draw and to export."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import Map
from contactbench.scoring.catalogue import built_in_scorers
from contactbench.scoring.contract import Scorer, Undefined
from contactbench.scoring.facts import PairFacts
from contactbench.scoring.traits import traits_of
from contactbench.scoring.wholes import ChromosomePair, first_step


def drawn_scorers(settings: str | int | None) -> list[Scorer]:
    """The built-in scorers of one pair that label their track or calls, in the figures' order."""
    scorers = [scorer for scorer in built_in_scorers(settings).values() if not scorer.whole]
    labelled = [scorer for scorer in scorers if scorer.label and (scorer.on or scorer.calls)]
    return sorted(labelled, key=lambda scorer: (bool(scorer.calls), traits_of(scorer).figure_order))


def exported_scorers(settings: str | int | None) -> dict[str, Scorer]:
    """The drawn scorers whose track or calls lie along the genome, by the stem of their files."""
    exported = {}
    for scorer in drawn_scorers(settings):
        traits = traits_of(scorer)
        if traits.shows != "track by distance" and traits.per_bin is None:
            exported[traits.file_stem or scorer.name] = scorer
    return exported


def sweeps(scorers: Sequence[Scorer]) -> Iterator[tuple[Scorer, dict[str, Any]]]:
    """Each scorer with each set of parameters in its sweep. Those with calls come first."""
    for scorer in sorted(scorers, key=lambda scorer: not scorer.calls):
        for varied in scorer.sweep:
            yield scorer, dict(varied)


def detail_values(scorer: Scorer, reference: Map, perturbed: Map, facts: PairFacts) -> NDArray[Any]:
    """What a drawn scorer compares in a frozen pair. It may raise `Undefined`.

    That is the two maps' tracks, of shape (2, length), or their calls, of shape (n, 4). A call's
    row holds its map (0 for the reference, 1 for the perturbed), its row and column in bins, and 1
    if the other map lacks it.
    """
    if scorer.calls:
        asked = {name: facts.find(name, (reference, perturbed)) for name in scorer.asks}
        if any(value is None for value in asked.values()):
            raise Undefined("the pair lacks something that the scorer asks for")
        calls = scorer.calls(reference, perturbed, **asked, **scorer.parameters)
        of_reference = _call_rows(0, calls.reference, calls.lost)
        return np.concatenate([of_reference, _call_rows(1, calls.perturbed, calls.gained)])
    traits = traits_of(scorer)
    before, after = scorer.tracks(reference, perturbed, facts)
    if traits.arbitrary_sign and np.nansum(before * after) < 0:
        after = -after
    if traits.per_bin:
        before, after = traits.per_bin(before), traits.per_bin(after)
    return np.array([before, after], np.float64)


def _call_rows(map_number: int, calls: NDArray[Any], unmatched: NDArray[Any]) -> NDArray[np.int32]:
    """One map's calls, given as bins or as (row, column), in the form of `detail_values`."""
    if calls.ndim == 1:  # a boundary is a pixel on the diagonal
        calls, unmatched = calls[:, None], unmatched[:, None]
    alone = set(map(tuple, unmatched.tolist()))
    rows = [(map_number, call[0], call[-1], tuple(call) in alone) for call in calls.tolist()]
    return np.array(rows, np.int32).reshape(-1, 4)


def exported_of_pair(pair: tuple[Map, Map, PairFacts], scorer: Scorer) -> Sequence[Any]:
    """What a published tool's `Export` makes of a frozen pair. It may raise `Undefined`."""
    reference, perturbed, facts = pair
    export = traits_of(scorer).export
    assert export is not None
    asked = {name: facts.find(name, (reference, perturbed)) for name in scorer.asks}
    if any(value is None for value in asked.values()):
        raise Undefined("the pair lacks something that the scorer asks for")
    try:
        return export.make(**asked, **scorer.in_bins(facts.bin_bp).parameters)
    except InputError as error:  # a length in bp that does not suit these bins
        raise Undefined(str(error)) from error


def exported_of_chromosome(chromosome: ChromosomePair, scorer: Scorer) -> Sequence[Any]:
    """What a published tool's `Export` makes of a whole chromosome. It may raise `Undefined`."""
    export = traits_of(scorer).export
    assert export is not None
    try:
        return export.make(*first_step(scorer.in_bins(chromosome.reference.bin_bp), chromosome))
    except InputError as error:
        raise Undefined(str(error)) from error
