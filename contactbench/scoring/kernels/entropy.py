"""The von Neumann entropy of a correlation matrix, without finding its eigenvalues."""

import numpy as np
from scipy.linalg.lapack import dsytrd

from contactbench.maps import Map, Track
from contactbench.scoring.kernels.compiled import kernel

# The trapezoid rule in ln t errs by about exp(-2 pi^2 / step), and its ends by exp(-31) a row.
_STEP = 0.6
_NODES = np.exp(_STEP * np.arange(-52, 52))
_LAPACK_PANEL = 32


def von_neumann_entropy(correlations: Map) -> float:
    """-sum(l ln l) over the eigenvalues l of R / m, for an m x m correlation matrix R.

    Only R's lower triangle is read, and it may be overwritten.
    """
    m = len(correlations)
    work_size = m * _LAPACK_PANEL if m > 4 * _LAPACK_PANEL else m
    _, diagonal, beside, _, _ = dsytrd(correlations, lower=1, lwork=work_size, overwrite_a=1)
    return _tridiagonal_entropy(diagonal, beside, _NODES)


@kernel
def _tridiagonal_entropy(diagonal: Track, beside: Track, nodes: Track) -> float:
    """Integrate -l ln l = integral over t > 0 of l / (l + t) - l / (1 + t), for all l at once.

    Let T, divided by m, have diagonal a and off-diagonal b. The pivots of T + t are q = e + t,
    with e[k] = a[k] - b[k-1]^2 / q[k-1], and their derivatives in t are 1 + g, with
    g[k] = b[k-1]^2 (1 + g[k-1]) / q[k-1]^2. As det(T + t) is their product,
    sum(l / (l + t)) = sum((e - t g) / q). The eigenvalues sum to 1.
    """
    m = len(diagonal)
    inverse_q, g, sums = np.zeros(len(nodes)), np.zeros(len(nodes)), np.zeros(len(nodes))
    for k in range(m):
        a = diagonal[k] / m
        b_squared = (beside[k - 1] / m) ** 2 if k else 0.0
        for node in range(len(nodes)):
            t, ratio = nodes[node], b_squared * inverse_q[node]
            e = a - ratio
            g[node] = ratio * inverse_q[node] * (1 + g[node])
            inverse_q[node] = 1 / (e + t)
            sums[node] += (e - t * g[node]) * inverse_q[node]
    total = 0.0
    for node in range(len(nodes)):
        total += nodes[node] * (sums[node] - 1 / (1 + nodes[node]))
    return _STEP * total
