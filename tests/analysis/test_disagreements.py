import numpy as np
import pandas as pd
import pytest

from contactbench.analysis.report.disagreements import disagreements
from contactbench.analysis.scores import split_columns


def test_the_largest_disagreements_are_found_in_both_directions():
    rising = np.arange(100.0)
    odd = rising.copy()
    odd[[3, 90]] = 1000, -1
    table = pd.DataFrame({"id": rising.astype(int), "a": rising, "b": rising, "odd": odd})
    found = disagreements(split_columns(table, ["a", "b", "odd"], []))
    own = found[found["scorer"] == "odd"]
    assert list(own["id"][:2]) == ["3", "90"]
    assert list(own["gap"][:2]) == pytest.approx([96, -90])
