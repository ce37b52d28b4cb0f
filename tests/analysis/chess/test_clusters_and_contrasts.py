"""Clusters of features, and changed windows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from contactbench.analysis.chess.clusters import cluster, correlation_matrix, elbow, standardise
from contactbench.analysis.chess.contrasts import changed_windows

seeds = st.integers(0, 2**32 - 1)


@given(seeds)
def test_patch_correlations_are_scipys(seed):
    random = np.random.default_rng(seed)
    patches = [random.normal(size=random.integers(1, 20, 2)) for _ in range(3)]
    ours = correlation_matrix(patches, [patch[:, ::-1] for patch in patches])
    a, b = patches[:2]
    ways = (a, b), (b, a), (a[:, ::-1], b), (b[:, ::-1], a)
    plain = max(signal.correlate2d(*way, mode="same").max() for way in ways)
    assert ours[0, 1] == ours[1, 0] == pytest.approx(plain)


def test_normalised_correlation_groups_by_pattern_whatever_the_strength():
    random = np.random.default_rng(0)
    stripe, dot = np.zeros((2, 9, 9))
    stripe[4], dot[3:6, 3:6] = 1, 1
    patches = [
        standardise(10 ** random.uniform(-2, 2) * (pattern + random.normal(0, 0.05, (9, 9))))
        for pattern in [stripe] * 12 + [dot] * 8
    ]
    correlations = correlation_matrix(patches, [patch[:, ::-1] for patch in patches])
    assert cluster(correlations, 2).labels.tolist() == [0] * 12 + [1] * 8


def test_the_elbow_is_where_the_curve_flattens_and_few_features_still_cluster():
    assert elbow(np.array([100, 55, 12, 10, 9, 8, 7, 6, 5, 4.0])) == 3
    assert elbow(np.arange(10.0)[::-1]) == 1
    assert cluster(np.array([[np.nan]])).labels.tolist() == [0]
    assert len(cluster(np.array([[np.nan, 1], [1, np.nan]])).labels) == 2


def test_changed_windows_are_the_deep_local_minima():
    track = np.array([-0.2, 0, -0.05, 0, -0.3, -0.3, -0.2, np.nan, -0.4, -0.4, -0.5, 0])
    assert np.flatnonzero(changed_windows(track, -0.1)).tolist() == [0, 4, 10]
