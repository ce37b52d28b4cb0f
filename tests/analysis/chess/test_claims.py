"""Ranking partners, and the paper's claims."""

import numpy as np
import pandas as pd

from contactbench.analysis.chess.claims import check_claims, rank_partners
from contactbench.models.synthetic import design


def test_ranking_among_decoys():
    p, z = rank_partners(np.array([3.0, np.nan]), np.array([[1, 3, np.nan, 5, 0], [1, 2, 3, 4, 5]]))
    pooled = np.array([3, 1, 3, 5, 0])
    np.testing.assert_allclose(
        [p, z], [[0.5, np.nan], [(3 - pooled.mean()) / pooled.std(), np.nan]]
    )


def test_the_default_design_bears_on_every_claim():
    rows = pd.DataFrame(design.conditions(120, is_measured=True)).assign(
        scorer="x", window_bp=3_000_000
    )
    rows["query_bins"] = (rows["bins"] * rows["factor"]).astype(int)
    trials = rows.assign(p=0.1, z=1.0, depth_reached=1, similarity=1, decoy_sd=1)
    assert "not tested" not in set(check_claims(trials, True, {})["verdict"])
