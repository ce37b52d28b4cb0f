"""The tasks' statistics, for many resamples of the cases at once.

Scores are (case, scorer), NaN where missing; weights are (resample, case); results are (resample,
scorer). A missing score earns what chance would, or less, so no scorer gains by abstaining.
"""

from typing import Final

import numpy as np
from scipy import special

from contactbench.analysis.statistics.bootstrap import Floats

FLOOR_PERCENTILE = 95

_SIDES: Final = ("left", "right")


def auroc(edits: Floats, controls: Floats, weights: Floats) -> Floats:
    """The chance that an edit outscores a control, of any window; a tie counts half."""
    wins = np.empty((len(weights), edits.shape[1]))
    for k, (edit, control) in enumerate(zip(edits.T, controls.T, strict=True)):
        order = np.argsort(control)[: np.count_nonzero(~np.isnan(control))]
        running = np.pad(weights[:, order].cumsum(axis=1), ((0, 0), (1, 0)))
        below, up_to = (running[:, control[order].searchsorted(edit, side)] for side in _SIDES)
        margins = below - (running[:, -1:] - up_to)  # the controls that it beats, less the reverse
        wins[:, k] = (margins * weights).sum(axis=1, where=~np.isnan(edit))
    return 0.5 + wins / (2 * weights.sum(axis=1, keepdims=True) ** 2)


def dose_correlation(doses: Floats, weights: Floats) -> Floats:
    """The mean over windows of Spearman's correlation with the dose; 0 where all scores tie.

    `doses` is (case, dose, scorer), in rising order of dose.
    """
    a, b = doses[:, :, None], doses[:, None]
    ranks = (a > b).sum(axis=2) - (a < b).sum(axis=2)  # twice the rank, less its mean
    wanted = 2 * np.arange(doses.shape[1]) - (doses.shape[1] - 1)
    spread = np.sqrt((ranks**2).sum(axis=1) * (wanted**2).sum())
    within = np.einsum("cds,d->cs", ranks, wanted) / np.maximum(spread, 1)
    # Otherwise a scorer could keep the two doses that it finds easiest, and skip the rest.
    within *= (~np.isnan(doses)).mean(axis=1)
    return weights @ within / weights.sum(axis=1, keepdims=True)


def share_above(edits: Floats, floor: Floats, weights: Floats) -> Floats:
    """The share of edits strictly above the lowest floor score that 95% of them do not exceed.

    A missing floor score could have been anything, so it counts as the highest that was seen.
    """
    total = weights.sum(axis=1)
    shares = np.empty((len(weights), edits.shape[1]))
    for k, (edit, noise) in enumerate(zip(edits.T, floor.T, strict=True)):
        noise = np.where(np.isnan(noise), np.fmax.reduce(noise), noise)
        order = np.argsort(noise)
        reached = 100 * weights[:, order].cumsum(axis=1) >= FLOOR_PERCENTILE * total[:, None]
        limit = noise[order][reached.argmax(axis=1)]
        shares[:, k] = (weights * (edit > limit[:, None])).sum(axis=1) / total
    return shares


def chance_above(n_floor: int) -> float:
    """What `share_above` gives on average when edits score just as the floor does."""
    return float(1 - np.ceil(FLOOR_PERCENTILE * n_floor / 100) / (n_floor + 1))


def two_sided_p(estimate: Floats, resampled: Floats, n_blocks: int) -> Floats:
    """The two-sided p of a true value of 0, by Student's t with the resamples' standard error."""
    error = resampled.std(axis=0) * np.sqrt(n_blocks / (n_blocks - 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(abs(estimate) < 1e-9, 0, abs(estimate) / error)
    return 2 * special.stdtr(n_blocks - 1, -t)


def holm(p: Floats) -> Floats:
    """Holm's correction, which holds however the tests depend on each other. NaN is no test."""
    p = np.asarray(p, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected
