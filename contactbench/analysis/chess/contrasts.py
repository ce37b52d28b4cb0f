"""Picking out changes: by thresholds, against a control sample, or against shuffled partners."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.region_pairs import NO_REASON, Columns, RegionPair
from contactbench.significance import NullTally

Vector = NDArray[np.float64]

_MODES = {"geq": operator.ge, "leq": operator.le, "g": operator.gt, "l": operator.lt}


def passing_rows(table: pd.DataFrame, tests: Mapping[str, tuple[str, float]]) -> pd.DataFrame:
    """The rows that pass every test, given by column as in `{"SN": ("geq", 0.6)}`. NaN fails."""
    passes = pd.Series(True, table.index)
    for column, (mode, threshold) in tests.items():
        if mode not in _MODES:
            raise InputError(f"the test of {column} is {mode!r}; choose from {', '.join(_MODES)}.")
        passes &= _MODES[mode](table[column], threshold)
    return table[passes].reset_index(drop=True)


def control_table(
    pairs: Sequence[RegionPair], query: Columns, control: Columns, threshold: float
) -> pd.DataFrame:
    """A row for each window, from the ssim, SN and reason of its two scans against the reference.

    `changed` marks the local minima of ssim_query - ssim_control at or below `threshold`.
    """
    places = [(pair.id, *pair.reference[:3]) for pair in pairs]
    table = pd.DataFrame(places, columns=["ID", "chrom", "start", "end"])
    for role, scan in (("query", query), ("control", control)):
        table[f"ssim_{role}"], table[f"SN_{role}"] = scan["ssim"], scan["SN"]
    table["difference"] = table["ssim_query"] - table["ssim_control"]
    tracks = table.sort_values(["start", "end"]).groupby("chrom")["difference"]
    table["changed"] = tracks.transform(lambda track: changed_windows(track.to_numpy(), threshold))
    table["reason"] = [
        of_query or of_control.replace("of the query", "of the control") or NO_REASON
        for of_query, of_control in zip(query["reason"], control["reason"], strict=True)
    ]
    return table


def changed_windows(difference: Vector, threshold: float) -> NDArray[np.bool_]:
    """The local minima at or below `threshold` of one chromosome's track, in genome order.

    Windows with no score are stepped over, and a flat minimum counts once.
    """
    scored = np.flatnonzero(~np.isnan(difference))
    runs = scored[np.diff(difference[scored], prepend=np.inf) != 0]
    track = np.r_[np.inf, difference[runs], np.inf]
    lowest = (track[1:-1] < track[:-2]) & (track[1:-1] < track[2:]) & (track[1:-1] <= threshold)
    return np.isin(np.arange(len(difference)), runs[lowest])


class PermutationTest(NamedTuple):
    """The true pairs' scores, and (permutations, pairs) scores with the partners shuffled."""

    true: Vector
    shuffled: NDArray[np.float64]

    @property
    def shuffled_means(self) -> Vector:
        """Each permutation's mean over the pairs that have a score."""
        return pd.DataFrame(self.shuffled).mean(axis=1).to_numpy()

    def summary(self) -> dict[str, float]:
        """Both means, and the one-sided p that shuffled partners do as well as the true ones."""
        true_mean, means = float(self.true.mean()), self.shuffled_means
        tally = NullTally(true_mean).add(means)
        p = tally.p if tally.count else 1.0
        return {"true_mean": true_mean, "shuffled_mean": float(np.nanmean(means)), "p": p}

    def table(self, statistic: str) -> pd.DataFrame:
        """A row for each permutation."""
        n_scored = (~np.isnan(self.shuffled)).sum(axis=1)
        table = pd.DataFrame({f"mean_{statistic}": self.shuffled_means, "n_scored": n_scored})
        return table.reset_index(names="permutation")


def shuffle_partners(
    pairs: Sequence[RegionPair],
    true_scores: Vector,
    score: Callable[[list[RegionPair]], Vector],
    permutations: int,
    seed: int,
) -> PermutationTest:
    """Shuffle the query regions among the scored pairs. `score` gets each distinct pairing once."""
    scored = np.flatnonzero(~np.isnan(true_scores))
    partners = np.random.default_rng(seed).permuted(np.tile(scored, (permutations, 1)), axis=1)
    grid = len(pairs), len(pairs)
    distinct, drawn = np.unique(np.ravel_multi_index((scored, partners), grid), return_inverse=True)
    pairings = [
        RegionPair(f"{pairs[i].id} with {pairs[j].id}", pairs[i].reference, pairs[j].query)
        for i, j in zip(*np.unravel_index(distinct, grid), strict=True)
    ]
    return PermutationTest(true_scores[scored], score(pairings)[drawn.reshape(partners.shape)])
