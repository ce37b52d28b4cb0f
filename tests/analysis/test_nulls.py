"""Percentiles and p against a null, beside counting one by one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench.analysis.statistics.nulls import percentiles, upper_tail_p


@given(st.integers(0, 5), st.lists(st.integers(0, 5), min_size=1))
def test_a_value_is_placed_as_counting_places_it(value, null):
    values, with_gap, null = np.array([value, np.nan]), np.array([*null, np.nan]), np.array(null)
    share = np.mean(null < value) + np.mean(null == value) / 2
    p = (1 + np.sum(null >= value)) / (1 + len(null))
    assert percentiles(values, with_gap) == pytest.approx([100 * share, np.nan], nan_ok=True)
    assert upper_tail_p(values, with_gap) == pytest.approx([p, np.nan], nan_ok=True)


def test_a_member_of_the_null_is_not_its_own_control():
    values = np.array([2.0, 2.0])
    p = upper_tail_p(values, values[:1], in_null=np.array([True, False]))
    assert p == pytest.approx([np.nan, 1], nan_ok=True)
