"""CHESS's two statistics of a pair of maps, taken on exp(map) with missing pixels set to 1."""

import numpy as np

from contactbench.errors import InputError
from contactbench.maps import Map
from contactbench.scoring.chess.alignment import ChessSettings, Rejected, align
from contactbench.scoring.chess.similarity import Matrix, square_width
from contactbench.scoring.contract import Undefined, require_bins, scorer
from contactbench.scoring.kernels.comparison import extent
from contactbench.scoring.kernels.neighbourhoods import mean_ssim, signal_to_noise
from contactbench.scoring.kernels.pixels import chess_window
from contactbench.scoring.sharing import frozen

FAMILY = "basic"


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
