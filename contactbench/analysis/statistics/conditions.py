"""Whether two conditions differ by more than their own replicates do.

In each window, `between` is the mean score of the pairs with a sample of each condition, and
`within` is that of the replicates. The two conditions count equally in `within`, as they do in
`between`, so that one of them being noisier does not pass for a difference.
"""

import math
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.analysis.statistics.bootstrap import Blocks, Floats, Weights, genome_blocks
from contactbench.analysis.statistics.samples import (
    SampleScores,
    mean_of_present,
    symmetric,
)

CONTRAST = ["condition_reference", "condition_perturbed"]

_EFFECTS = ("excess", "ratio", "auroc")
_MOST_RELABELLINGS = 2000
_TOP_WINDOWS = 10


class Contrasts(NamedTuple):
    """The results of comparing conditions, as tables that start with the two conditions."""

    summary: pd.DataFrame
    """A row for each score: `between`, `within`, and each effect with its 95% interval."""
    windows: pd.DataFrame
    """A row for each window, and a column for each score's excess: `between` less `within`."""
    top_windows: pd.DataFrame
    """Each score's windows of greatest excess or, without replicates, of greatest score."""


def compare_conditions(scores: SampleScores) -> Contrasts | None:
    """Compare every two conditions; None unless there are at least two."""
    places = scores.windows
    blocks = genome_blocks(places["chrom"], places["window_start"], places["window_end"])
    conditions = dict.fromkeys(filter(None, scores.conditions.values()))
    parts = [_contrast(scores, blocks, *two) for two in combinations(conditions, 2)]
    if not parts:
        return None
    return Contrasts(*(pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True)))


def _contrast(scores: SampleScores, blocks: Blocks, one: str, other: str) -> Contrasts:
    of_sample = np.array(list(scores.conditions.values()))
    members = [np.flatnonzero(of_sample == condition) for condition in (one, other)]
    in_contrast = np.isin(scores.pairs, np.concatenate(members)).all(axis=1)
    pairs, values = scores.pairs[in_contrast], scores.values[:, in_contrast]
    values = np.where(np.isnan(values).any(axis=1, keepdims=True), np.nan, values)
    n_of_one = np.isin(pairs, members[0]).sum(axis=1)
    across = values[:, n_of_one == 1]
    replicates = [values[:, n_of_one == n] for n in (2, 0) if (n_of_one == n).any()]

    between = across.mean(axis=1)
    within = wins = np.full_like(between, np.nan)
    if replicates:
        within = np.mean([each.mean(axis=1) for each in replicates], axis=0)
        wins = np.mean([_share_of_wins(across, each) for each in replicates], axis=0)
    has_negatives = np.asarray((values < 0).any(axis=(0, 1)))
    is_scored = ~np.isnan(between)
    summary = pd.DataFrame(
        {
            "score": scores.names,
            "n_reference": len(members[0]),
            "n_perturbed": len(members[1]),
            "n_windows": is_scored.sum(axis=0),
            "n_blocks": [blocks[column].occupied for column in is_scored.T],
            "between": mean_of_present(between),
            "within": mean_of_present(within),
            **_effects(between, within, wins, blocks, has_negatives),
            "n_windows_apart": np.where(
                np.isnan(wins).all(axis=0), np.nan, (wins == 1).sum(axis=0)
            ),
        }
    )
    means = symmetric(pairs, mean_of_present(values), len(of_sample))
    summary["p_samples"], summary["lowest_p"] = _relabelling_p(means, *members)
    excess = pd.DataFrame(between - within, columns=scores.names)
    tables = summary, pd.concat([scores.windows, excess], axis=1), _top(scores, between, within)
    for table in tables:
        table.insert(0, CONTRAST[1], other)
        table.insert(0, CONTRAST[0], one)
    return Contrasts(*tables)


def _share_of_wins(across: Floats, replicates: Floats) -> Floats:
    """(window, score): how often a pair of `across` beats one of `replicates`; a tie is half."""
    wins = np.zeros_like(across[:, 0])
    for replicate in replicates.transpose(1, 0, 2):
        wins += np.sign(across - replicate[:, None]).sum(axis=1)
    return np.asarray(0.5 + wins / (2 * across.shape[1] * replicates.shape[1]))


def _effects(
    between: Floats, within: Floats, wins: Floats, blocks: Blocks, has_negatives: NDArray[np.bool_]
) -> dict[str, Floats]:
    """Each score's effects and their intervals. A ratio needs a score that is never negative."""
    estimates = np.full((3, len(_EFFECTS), between.shape[1]), np.nan)  # (value, low, high)
    for k in np.flatnonzero(~np.isnan(within).all(axis=0)):
        rows = ~np.isnan(within[:, k])
        terms = np.column_stack([between[rows, k], within[rows, k], wins[rows, k]])

        def effects(weights: Weights, terms: Floats = terms) -> Floats:
            across, inside, won = (weights @ terms).T / weights.sum(axis=1)
            ratio = across / np.where(inside > 0, inside, np.nan)
            return np.column_stack([across - inside, ratio, won])

        estimates[0, :, k] = effects(np.ones((1, len(terms)), np.float32))[0]
        estimates[1:, :, k] = blocks[rows].interval(effects)
    estimates[:, _EFFECTS.index("ratio"), has_negatives] = np.nan
    return {
        f"{effect}{end}": estimates[i, j]
        for j, effect in enumerate(_EFFECTS)
        for i, end in enumerate(("", "_low", "_high"))
    }


def _relabelling_p(
    means: Floats, one: NDArray[np.intp], other: NDArray[np.intp]
) -> tuple[Floats, float]:
    """For each score, the share of the ways to label the samples that give as great an excess.

    Also the lowest share that so many samples allow. `means` is (sample, sample, score).
    """
    if len(one) == len(other) == 1:
        return np.full(means.shape[2], np.nan), np.nan
    members = np.concatenate([one, other])
    means = means[np.ix_(members, members)].transpose(2, 0, 1)
    is_one = _relabellings(len(one), len(other))

    def total(rows: Floats, columns: Floats) -> Floats:
        return np.asarray((rows @ np.nan_to_num(means) * columns).sum(axis=2))

    sides = (is_one, len(one)), (1 - is_one, len(other))
    within = np.mean([total(side, side) / (n * (n - 1)) for side, n in sides if n > 1], axis=0)
    between = total(is_one, 1 - is_one) / (len(one) * len(other))
    excess, rounding = between - within, 1e-12 * abs(between[:, :1])
    p = (excess >= excess[:, :1] - rounding).mean(axis=1)
    is_same_split = (is_one == is_one[0]).all(axis=1) | (is_one != is_one[0]).all(axis=1)
    return np.where(np.isnan(means).all(axis=(1, 2)), np.nan, p), float(is_same_split.mean())


@lru_cache(maxsize=8)
def _relabellings(n_one: int, n_other: int) -> Floats:
    """(labelling, sample): 1 for the first condition. The truth, then all others or a sample."""
    n_samples = n_one + n_other
    if math.comb(n_samples, n_one) <= _MOST_RELABELLINGS:
        chosen = combinations(range(n_samples), n_one)
        return np.array([np.isin(range(n_samples), some) for some in chosen], float)
    true = np.repeat([1.0, 0.0], [n_one, n_other])
    drawn = np.random.default_rng(0).permuted(np.tile(true, (_MOST_RELABELLINGS - 1, 1)), axis=1)
    return np.vstack([true, drawn])


def _top(scores: SampleScores, between: Floats, within: Floats) -> pd.DataFrame:
    ranked = between if np.isnan(within).all() else between - within
    rows = np.argsort(-ranked, axis=0, kind="stable")[:_TOP_WINDOWS].T
    columns = np.arange(len(rows)).repeat(rows.shape[1])
    cells = rows.ravel(), columns
    top = scores.windows.iloc[rows.ravel()].assign(between=between[cells], within=within[cells])
    top.insert(0, "score", np.array(scores.names)[columns])
    return top.assign(excess=top["between"] - top["within"]).dropna(subset="between")
