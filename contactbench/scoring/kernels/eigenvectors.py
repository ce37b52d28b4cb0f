"""The leading eigenvectors of a symmetric matrix."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import dsymv
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from contactbench.maps import Map, Track
from contactbench.scoring.contract import Undefined

# With fewer rows than this for each vector wanted, decomposing is quicker than iterating.
_ROWS_PER_VECTOR = 10


def leading_eigenvectors(matrix: Map, n_vectors: int) -> Map:
    """Unit eigenvectors of the largest eigenvalues, as rows, the largest first."""
    n = len(matrix)
    if n <= _ROWS_PER_VECTOR * n_vectors:
        _, vectors = eigh(matrix.T, subset_by_index=(n - n_vectors, n - 1), check_finite=False)
        if vectors.shape[1] < n_vectors:  # LAPACK can lose some of many equal eigenvalues
            vectors = np.linalg.eigh(matrix)[1][:, -n_vectors:]
        return vectors.T[::-1]
    return iterated_eigenvectors(lambda vector: dsymv(1.0, matrix.T, vector), n, n_vectors)


def iterated_eigenvectors(multiply: Callable[[Track], Track], n: int, n_vectors: int) -> Map:
    """Find `leading_eigenvectors` of an n x n matrix from a function that multiplies by it."""
    operator = LinearOperator((n, n), multiply, dtype=np.float64)
    try:
        values, vectors = eigsh(operator, n_vectors, which="LA", tol=1e-14, rng=0)
    except ArpackError as error:
        raise Undefined("the map's leading eigenvectors cannot be told apart") from error
    return vectors.T[np.argsort(-values, kind="stable")]
