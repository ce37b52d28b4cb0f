"""The first principal component of a matrix, without decomposing it."""

import numpy as np

from contactbench.maps import Map, Track
from contactbench.scoring.kernels.compiled import summing_kernel

# The vector's error is at most the residual over the gap to the next eigenvalue. Close eigenvalues
# only take more steps: the residual stays as large as their gap until they are told apart, and
# once it is down to rounding a full decomposition would do no better.
_ERROR, _ROUNDING = 1e-10, 1e-13

# Testing is dearer than stepping, so the next test waits for longer the more digits are wanting.
_FIRST_TEST_STEP, _PATIENCE_DIGITS = 9, 20


def first_component_scores(matrix: Map) -> Track:
    """Each row's score on the first principal component. The largest loading is positive.

    With X the matrix less its column means, the component is the top eigenvector of X'X. Lanczos
    iteration finds it in about a dozen passes over the matrix.
    """
    n = len(matrix)
    means, scores, image = matrix.mean(axis=0), np.empty(n), np.empty(n)
    basis = np.empty((n, n))  # only the rows in use ever take memory
    start = np.sin(np.arange(1.0, n + 1) ** 2)  # fixed, and orthogonal to no pattern of a map
    basis[0] = start / np.linalg.norm(start)
    alphas, betas, test_step = np.empty(n), np.empty(n), _FIRST_TEST_STEP
    for step in range(1, n + 1):
        _multiply(matrix, means, basis[step - 1], scores, image)
        alphas[step - 1], betas[step - 1] = _orthogonalise(image, basis[:step])
        beta = betas[step - 1]
        exhausted = step == n or not beta > _ROUNDING * alphas[0]
        if exhausted or step == test_step:
            tridiagonal = np.diag(alphas[:step]) + np.diag(betas[: step - 1], -1)
            eigenvalues, vectors = np.linalg.eigh(tridiagonal)
            if exhausted:
                break
            enough = max(_ERROR * (eigenvalues[-1] - eigenvalues[-2]), _ROUNDING * eigenvalues[-1])
            excess = beta * abs(vectors[-1, -1]) / enough
            if not excess > 1:
                break
            test_step += 1 + int(np.log10(excess) * step / _PATIENCE_DIGITS)
        basis[step] = image / beta
    component = np.einsum("k,kj->j", vectors[:, -1], basis[:step])
    component *= np.sign(component[np.abs(component).argmax()])
    _multiply(matrix, means, component, scores, image)
    return scores


@summing_kernel
def _multiply(matrix: Map, means: Track, vector: Track, scores: Track, image: Track) -> None:
    """scores = X vector and image = X' scores, in one pass. Equal rows get equal scores."""
    for j in range(len(image)):
        image[j] = 0.0
    for i in range(len(matrix)):
        row, score = matrix[i], 0.0
        for j in range(len(row)):
            score += (row[j] - means[j]) * vector[j]
        scores[i] = score
        for j in range(len(row)):
            image[j] += (row[j] - means[j]) * score


@summing_kernel
def _orthogonalise(image: Track, basis: Map) -> tuple[float, float]:
    """Remove the basis from the image. Returns its part along the last vector, and what is left."""
    alpha = 0.0
    for _ in range(2):  # the second round removes the rounding of the first
        for k in range(len(basis) - 1, -1, -1):
            overlap = 0.0
            for j in range(len(image)):
                overlap += basis[k, j] * image[j]
            for j in range(len(image)):
                image[j] -= overlap * basis[k, j]
            if k == len(basis) - 1:
                alpha += overlap
    squares = 0.0
    for j in range(len(image)):
        squares += image[j] * image[j]
    return alpha, np.sqrt(squares)
