"""CHESS's statistics, taken on exp(map) with missing pixels set to 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from contactbench.errors import InputError
from contactbench.maps import Map, Track
from contactbench.scoring.chess.alignment import ChessSettings, Rejected, align
from contactbench.scoring.chess.run_background import FEWEST_BACKGROUND_MAPS, place_in_background
from contactbench.scoring.chess.similarity import Matrix, square_width
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.kernels.comparison import extent
from contactbench.scoring.kernels.neighbourhoods import mean_ssim, signal_to_noise
from contactbench.scoring.kernels.pixels import chess_window
from contactbench.scoring.lengths import require_bins
from contactbench.scoring.sharing import frozen
from contactbench.scoring.signatures import RUN
from contactbench.scoring.wholes import Run
from contactbench.significance import z_scores

FAMILY, ORDER = "basic", 40

Placed = Mapping[int, tuple[float, float, int]]

_OF_THE_RUN: dict[str, Any] = {
    "whole": RUN,
    "needs": "chess_ssim",
    "statistic": True,
    "family": FAMILY,
}


def _aligned(reference: Map, perturbed: Map, mappability_cutoff: float) -> tuple[Matrix, Matrix]:
    if not 0 <= mappability_cutoff <= 1:
        raise InputError(f"mappability_cutoff is {mappability_cutoff}, but must be from 0 to 1.")
    settings = ChessSettings(mappability_cutoff=mappability_cutoff)
    try:
        x, y = align(
            frozen(chess_window(reference)), frozen(chess_window(perturbed)), False, settings
        )
    except Rejected as rejection:
        raise Undefined(f"{str(rejection).partition(':')[0]} for CHESS") from None
    return frozen(x), frozen(y)


@scorer(similarity=True, family=FAMILY)
def chess_ssim(
    reference: Map, perturbed: Map, window_bins: int | None = None, mappability_cutoff: float = 0.1
) -> float:
    """1 - CHESS's structural similarity, by default over the whole map at once."""
    width = None if window_bins is None else require_bins("window_bins", window_bins)
    x, y = _aligned(reference, perturbed, mappability_cutoff)
    width = square_width(len(x), absolute=width)
    if width > len(x):
        raise Undefined("the map is smaller than the window")
    data_range = float(np.ptp([extent(x), extent(y)]))
    if not data_range:
        raise Undefined("both maps are one constant")
    return mean_ssim(x, y, width, data_range, 1.0)


@scorer(statistic=True, family=FAMILY)
def chess_sn(reference: Map, perturbed: Map, mappability_cutoff: float = 0.1) -> float:
    """CHESS's signal-to-noise ratio of the difference between the maps."""
    ratio = signal_to_noise(*_aligned(reference, perturbed, mappability_cutoff))
    if np.isnan(ratio):
        raise Undefined("the maps are identical")
    if np.isinf(ratio):
        raise Undefined("the maps differ by a constant somewhere, so the ratio is infinite")
    return ratio


def _z_in_each_frame(run: Run) -> Track:
    """Each row's ssim as a z-score among the rows of its frame, cell type and pair of samples."""
    z = np.full(len(run.table), np.nan)
    for rows in run.table.groupby(run.set_apart_by).indices.values():
        z[rows] = z_scores(1 - run.scores[rows])
    return z


@scorer(**_OF_THE_RUN, on=_z_in_each_frame, direction="lower")
def chess_z(z: Track, row: int) -> float:
    """CHESS's ssim as a z-score among the pairs of its frame."""
    if np.isnan(z[row]):
        raise Undefined("the frame has no two pairs whose ssim differs")
    return float(z[row])


def _z_and_p(placed: Placed, row: int) -> tuple[float, float]:
    z, p, n_maps = placed[row]
    if n_maps < FEWEST_BACKGROUND_MAPS:
        raise Undefined(
            f"fewer than {FEWEST_BACKGROUND_MAPS} background maps lie outside the window"
        )
    return z, p


@scorer(**_OF_THE_RUN, on=place_in_background, in_blocks=True, direction="lower")
def chess_z_bg(placed: Placed, row: int) -> float:
    """CHESS's ssim as a z-score among the reference's with other windows."""
    z, _ = _z_and_p(placed, row)
    if np.isnan(z):
        raise Undefined("the background's ssim is constant")
    return z


@scorer(**_OF_THE_RUN, on=place_in_background, in_blocks=True)
def chess_p_bg(placed: Placed, row: int) -> float:
    """The chance that another window is as like the reference as its partner."""
    _, p = _z_and_p(placed, row)
    return p
