"""The authors' published pairs give the authors' numbers."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest

from contactbench.scoring.given_maps import frozen_pair
from contactbench.scoring.kernels import tracks
from contactbench.scoring.kernels.features import call_boundaries, call_loops
from contactbench.scoring.pair import score_pair


@pytest.fixture(scope="module")
def pairs(data):
    with h5py.File(data / "maps/example_pairs.h5") as file:
        return {name: (pair["reference"][:], pair["perturbed"][:]) for name, pair in file.items()}


@pytest.fixture(scope="module")
def expected(data):
    return pd.read_csv(data / "maps/expected_scores.tsv", sep="\t", index_col=0)


def test_scores_match(pairs, expected):
    current = expected.filter(regex="(?<!_2023)$")
    ours = pd.DataFrame({name: score_pair(*pairs[name]) for name in current.index}).T
    assert current.shape == (15, 14)
    pd.testing.assert_frame_equal(
        ours[current.columns], current, atol=1e-6, rtol=0, check_names=False
    )


def test_scores_match_at_the_2023_settings(pairs, expected):
    then = expected.filter(like="_2023").dropna().rename(columns=lambda name: name[:-5])
    ours = pd.DataFrame({n: score_pair(*pairs[n], then.columns, 2023) for n in then.index}).T
    assert then.shape == (13, 4)
    pd.testing.assert_frame_equal(ours, then, atol=1e-6, rtol=0, check_names=False)


def test_calls_match(pairs, data):
    for name, calls in json.loads((data / "maps/expected_calls.json").read_text()).items():
        for side, contacts in zip(
            ("reference", "perturbed"), frozen_pair(*pairs[name]), strict=True
        ):
            assert call_loops(contacts).tolist() == calls[f"loops_{side}"]
            boundaries = np.column_stack(call_boundaries(contacts))
            np.testing.assert_allclose(
                boundaries, np.reshape(calls[f"tads_{side}"], (-1, 2)), atol=1e-6
            )


def test_tracks_match(pairs, data):
    with h5py.File(data / "maps/example_pairs.h5") as file:
        for name, pair in pairs.items():
            reference, _ = frozen_pair(*pair)
            for kind, theirs in file[name]["reference_tracks"].items():
                ours = getattr(tracks, f"{kind}_track")(reference)
                sign = np.sign(ours @ theirs) if kind == "eigenvector" else 1
                np.testing.assert_allclose(sign * ours, theirs, rtol=1e-6, atol=1e-6)


def test_chess_matches(pairs, data):
    table = pd.read_csv(data / "chess/akita_pairs.tsv", sep="\t", index_col=0)
    for name, row in table.iterrows():
        ours = score_pair(*pairs[name], ["chess_ssim", "chess_ssim[window_bins=7]", "chess_sn"])
        theirs = [1 - row["ssim"], 1 - row["ssim_a7"], row["SN"]]
        assert list(ours.values()) == pytest.approx(theirs, rel=1e-9)


def test_scores_of_measured_windows_match(data):
    with h5py.File(data / "hic/expected_windows.h5") as file:
        for window in file.values():
            ours = score_pair(window["reference"][:], window["perturbed"][:])
            theirs = {name: value for name, value in window.attrs.items() if name in ours}
            assert len(theirs) == 14
            assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=1e-6)
