"""Arrowhead's corner score: how much each span of bins a..b looks like a domain."""

from typing import NamedTuple

import numpy as np

from contactbench.maps import Map
from contactbench.scoring.kernels.compiled import kernel

_GAP_BINS = 7


class Corners(NamedTuple):
    """n x n arrays indexed by [b, a], which are 0 unless a < b.

    `agreement` is the smaller of two mean signs: of -H in the upper triangle of the arrowhead,
    and of H in the lower.
    """

    score: Map
    agreement: Map
    variance: Map


def corner_scores(contacts: Map) -> Corners:
    """Compute Arrowhead's corner scores for a square tile of balanced contacts.

    Where nothing stands out, every score is 0.
    """
    n = len(contacts)
    contrasts, score, signs, agreement, variance = (np.zeros((n, n)) for _ in range(5))
    _write_contrasts(contacts, contrasts)
    _write_triangle_statistics(contrasts, score, signs, agreement, variance)
    largest = score.max(), signs.max(), variance.max()
    if min(largest) <= 0:
        return Corners(np.zeros((n, n)), agreement, variance)
    score /= largest[0]
    score += np.divide(signs, largest[1], out=signs)
    score -= np.divide(variance, largest[2], out=signs)
    return Corners(score, agreement, variance)


@kernel
def _write_contrasts(contacts: Map, contrasts: Map) -> None:
    """H[i, i + d] = (X[i, i - d] - X[i, i + d]) / (X[i, i - d] + X[i, i + d])."""
    n = len(contacts)
    for i in range(n):
        for d in range(_GAP_BINS, min(i, n - i) - _GAP_BINS + 1):
            before, after = contacts[i, i - d], contacts[i, i + d]
            contrasts[i, i + d] = (before - after) / (before + after) if before + after else 0.0


@kernel
def _write_triangle_statistics(
    contrasts: Map, means: Map, signs: Map, agreement: Map, variance: Map
) -> None:
    """Write l - u, sl - su, min(-su, sl) and the total variance of every span, at [b, a].

    With mid = a + (b - a + 1) // 2, a span's two sums of an array F grow with b:
    U(a, b) = U(a, b - 1) + sum F[a .. mid - 1, b], and
    L(a, b) = L(a, b - 1) + sum F[b, b .. min(2b - a, n - 1)] - sum F[mid .. b, b].
    Each term is a difference of running sums along column b or row b. The last axis of the
    working arrays is F: H, sign(H), H^2 and 1. The means are U(F) / U(1) and L(F) / L(1).
    """
    n = len(contrasts)
    upper, lower = np.zeros((n, 4)), np.zeros((n, 4))
    down, along = np.zeros((n + 1, 4)), np.zeros((n + 1, 4))
    for b in range(1, n):
        _write_running_sums(contrasts[: b + 1, b], down)
        _write_running_sums(contrasts[b, b:], along)
        for a in range(b):
            mid, length = a + (b - a + 1) // 2, min(b - a + 1, n - b)
            for f in range(4):
                upper[a, f] += down[mid, f] - down[a, f]
                lower[a, f] += along[length, f] - (down[b + 1, f] - down[mid, f])
            n_upper, n_lower = upper[a, 3], lower[a, 3] if lower[a, 3] else 1.0
            mean_upper, mean_lower = upper[a, 0] / n_upper, lower[a, 0] / n_lower
            sign_upper, sign_lower = upper[a, 1] / n_upper, lower[a, 1] / n_lower
            means[b, a] = mean_lower - mean_upper
            signs[b, a] = sign_lower - sign_upper
            agreement[b, a] = min(-sign_upper, sign_lower)
            variance[b, a] = (upper[a, 2] / n_upper - mean_upper**2) + (
                lower[a, 2] / n_lower - mean_lower**2
            )


@kernel
def _write_running_sums(values: Map, sums: Map) -> None:
    """sums[k] holds the sums of H, sign(H), H^2 and 1 over the first k values."""
    total = signs = squares = 0.0
    for k in range(len(values)):
        total += values[k]
        signs += int(values[k] > 0) - int(values[k] < 0)
        squares += values[k] ** 2
        sums[k + 1, 0], sums[k + 1, 1], sums[k + 1, 2] = total, signs, squares
        sums[k + 1, 3] = k + 1
