"""Arrowhead: the domains of each balanced map, and how many ends they share."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from contactbench.maps import Chromosome, Map
from contactbench.scoring.contract import scorer
from contactbench.scoring.exports import Called, Export
from contactbench.scoring.kernels.contacts import Bins, Contacts, Mask, Matrix, Weights, read_pair
from contactbench.scoring.kernels.corners import corner_scores
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.methods.published import FAMILY
from contactbench.scoring.signatures import CHROMOSOME
from contactbench.scoring.traits import Traits

ORDER = 90
CITATION = "Arrowhead: the repository aidenlab/Juicebox."

Domain = tuple[int, int]

_STRICT_AGREEMENT, _STRICT_VARIANCE = 0.5, 0.2
_LOOSE_AGREEMENTS = (0.4, 0.3, 0.2, 0.1, 0.0)
_LOOSE_LONGER_THAN_BINS = 60
_MERGE_RADII_BINS = (5, 10)
_SAME_END_BINS = 5


class Domains(NamedTuple):
    """Each map's domains, as rows of first bin and last bin."""

    reference: Bins
    perturbed: Bins


def disruption(domains: Domains, start_bin: float, stop_bin: float) -> float:
    """The share of domain ends that have no match, among the domains that lie in a window.

    The window's ends are in bp divided by the bin size, so they need not be whole.
    """
    first, second = (_end_intervals(each, start_bin, stop_bin) for each in domains)
    if not len(first) and not len(second):
        return 0.0
    distances = np.abs(first[:, None, :, None] - second[None, :, None, :])
    matches = (distances <= _SAME_END_BINS).any(axis=(2, 3))
    n_matched = max(matches.any(axis=0).sum(), matches.any(axis=1).sum())
    return float(1 - n_matched / max(len(first), len(second)))


def _end_intervals(domains: Bins, start_bin: float, stop_bin: float) -> Bins:
    """Chains of nearby domain ends, as rows of first bin and last bin plus 1."""
    ends = np.unique(domains[(domains[:, 0] >= start_bin) & (domains[:, 1] + 1 <= stop_bin)])
    opens = np.diff(ends, prepend=-np.inf) > _SAME_END_BINS
    closes = np.diff(ends, append=np.inf) > _SAME_END_BINS
    return np.column_stack([ends[opens], ends[closes] + 1])


def compare_chromosomes(
    reference: Matrix, perturbed: Matrix, weights: Weights | None = None, tile_bins: int = 2000
) -> Domains:
    """Call the domains of two samples, from balanced values or from raw counts and `weights`."""
    pair = read_pair(reference, perturbed, weights)
    return Domains(*(call_domains(each, tile_bins) for each in pair))


def call_domains(contacts: Contacts, tile_bins: int = 2000) -> Bins:
    """One map's domains, found in tiles that overlap by half."""
    tile_bins = require_bins("tile_bins", tile_bins, least=2)
    step = tile_bins // 2
    size = contacts.n_bins + 1 if contacts.n_bins <= step else tile_bins + 1
    strict: list[Domain] = []
    loose: dict[float, list[Domain]] = {}
    for start in range(0, contacts.n_bins, step):
        tile = range(start, start + size)
        score, agreement, variance = corner_scores(contacts.block(tile, tile))
        positive = score > 0
        marked = positive & (agreement >= _STRICT_AGREEMENT) & (variance <= _STRICT_VARIANCE)
        strict += _peaks(score, marked, start)
        for threshold in _LOOSE_AGREEMENTS:
            if found := _peaks(score, positive & (agreement >= threshold), start):
                loose.setdefault(threshold, []).extend(found)
                break

    domains = _with_long_domains(strict, loose[max(loose)] if loose else [])
    for radius in _MERGE_RADII_BINS:
        domains = _merged(domains, radius)
    return np.array(domains, np.int64).reshape(-1, 2)


def _peaks(score: Map, marked: Mask, tile_start: int) -> list[Domain]:
    """The best (a, b) of each marked patch of [b, a], in the order of the patches' least (a, b)."""
    b, a = np.divmod(np.flatnonzero(marked), len(marked))
    if not len(a):
        return []
    order = np.lexsort((b, a))
    a, b = a[order], b[order]
    patches = ndimage.label(marked, np.ones((3, 3)))[0][b, a]
    _, firsts = np.unique(patches, return_index=True)
    by_score = np.lexsort((-score[b, a], patches))
    _, bests = np.unique(patches[by_score], return_index=True)
    peaks = by_score[bests][np.argsort(firsts)]
    return list(
        zip((tile_start + a[peaks]).tolist(), (tile_start + b[peaks]).tolist(), strict=True)
    )


def _with_long_domains(strict: list[Domain], loose: list[Domain]) -> list[Domain]:
    """Add each long loose domain that holds no end of a domain listed before it."""
    listed = list(strict)
    for a, b in loose:
        if b - a > _LOOSE_LONGER_THAN_BINS and not any(
            a <= first <= b or a <= last <= b for first, last in listed
        ):
            listed.append((a, b))
    return listed


def _merged(domains: list[Domain], radius: int) -> list[Domain]:
    """Each domain joins the first group with an extreme a and an extreme b near its own."""
    groups = np.empty((len(domains), 2, 2), np.int64)  # group, least or greatest, a or b
    n_groups = 0
    for domain in domains:
        near = (np.abs(groups[:n_groups] - domain) < radius).any(axis=1).all(axis=1)
        if near.any():
            group = groups[near.argmax()]
            group[:] = np.minimum(group[0], domain), np.maximum(group[1], domain)
        else:
            groups[n_groups] = domain
            n_groups += 1
    return [(a, b) for a, b in groups[:n_groups, 1].tolist()]


def _domains(reference: Chromosome, perturbed: Chromosome, tile_bins: int = 2000) -> Domains:
    weights = reference.weights, perturbed.weights
    return compare_chromosomes(reference.counts, perturbed.counts, weights, tile_bins)


def _of_pair(
    reference: Map, perturbed: Map, *, balanced: tuple[Map, Map], tile_bins: int = 2000
) -> float:
    """The score of a pair that is part of no chromosome, from the domains of its own maps."""
    return disruption(compare_chromosomes(*balanced, tile_bins=tile_bins), 0, len(reference))


def _exported(domains: Domains) -> list[Called]:
    return [Called(each[:, 0], each[:, 1], ["domain"] * len(each)) for each in domains]


@scorer(whole=CHROMOSOME, on=_domains, of_pair=_of_pair, family=FAMILY)
@Traits(citation=CITATION, export=Export(("_reference.bed", "_perturbed.bed"), _exported))
def arrowhead(domains: Domains, start_bin: float, stop_bin: float) -> float:
    """1 - the share of the ends of Arrowhead's domains that the two maps have in common."""
    return disruption(domains, start_bin, stop_bin)
