"""HiC-spector: the distance between the raw maps' leading eigenvectors."""

import numpy as np

from contactbench.maps import Map, Track
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.kernels.contacts import Contacts, Mask, Matrix, read_pair
from contactbench.scoring.kernels.eigenvectors import iterated_eigenvectors, leading_eigenvectors
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.methods.published import FAMILY
from contactbench.scoring.traits import Traits

ORDER = 30
CITATION = "HiC-spector: the repository gersteinlab/HiC-spector."

# A vector spread over no more bins than this describes those bins, and not the map.
_LOCAL_BINS = 5
_MOST_DENSE_BINS = 1000


def disruption(reference: Matrix, perturbed: Matrix, n_vectors: int = 20) -> float:
    """1 less the reproducibility score of two samples' raw counts, from 0 to 1."""
    first, second = paired_eigenvectors(reference, perturbed, n_vectors)
    distances = np.sqrt(np.nansum((first - second) ** 2, axis=1))
    return float(min(distances.mean() / np.sqrt(2), 1))


def paired_eigenvectors(
    reference: Matrix, perturbed: Matrix, n_vectors: int = 20
) -> tuple[Map, Map]:
    """Each map's eigenvectors as rows, paired by rank, with NaN at the bins that were dropped.

    A reference vector's largest entry is positive, and its partner has the nearer sign.
    """
    n_vectors = require_bins("n_vectors", n_vectors)
    pair = read_pair(reference, perturbed)
    sums = [each.row_sums() for each in pair]
    kept = sums[0] + sums[1] > 0
    for contacts, row_sums in zip(pair, sums, strict=True):
        kept &= (row_sums == 0) | (row_sums != contacts.main_diagonal())

    first, second = (_spread_eigenvectors(each, kept, n_vectors) for each in pair)
    n_pairs = min(len(first), len(second))
    if not n_pairs:
        raise Undefined(f"no eigenvector of a map is spread over more than {_LOCAL_BINS} bins")
    first, second = first[:n_pairs], second[:n_pairs]
    first[first.max(axis=1) < -first.min(axis=1)] *= -1
    second[(first * second).sum(axis=1) < 0] *= -1
    first[:, ~kept] = second[:, ~kept] = np.nan
    return first, second


def _spread_eigenvectors(contacts: Contacts, kept: Mask, n_vectors: int) -> Map:
    """The leading eigenvectors of X / sqrt(r r') among the kept bins, less the local ones."""
    row_sums = contacts.times(kept.astype(np.float64))
    bins = np.flatnonzero(kept & (row_sums > 0))
    if len(bins) < n_vectors:
        raise Undefined(f"a map has fewer than {n_vectors} bins with contacts")
    scale = row_sums[bins] ** -0.5

    def multiply(vector: Track) -> Track:
        whole = np.zeros(contacts.n_bins)
        whole[bins] = scale * vector
        return scale * contacts.times(whole)[bins]

    vectors = np.zeros((n_vectors, contacts.n_bins))
    if len(bins) <= max(_MOST_DENSE_BINS, 2 * n_vectors):
        matrix = contacts.square(bins) * np.outer(scale, scale)
        vectors[:, bins] = leading_eigenvectors(matrix, n_vectors)
    else:
        vectors[:, bins] = iterated_eigenvectors(multiply, len(bins), n_vectors)
    return vectors[1 / (np.square(vectors) ** 2).sum(axis=1) > _LOCAL_BINS]


@scorer(family=FAMILY)
@Traits(citation=CITATION)
def spector(
    reference: Map, perturbed: Map, *, counts: tuple[Map, Map], n_vectors: int = 20
) -> float:
    """1 - HiC-spector's likeness of the leading eigenvectors."""
    return disruption(*counts, n_vectors)
