"""Where a pair's CHESS ssim stands among those of its reference with other windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from contactbench.scoring.chess.run_products import Array, Flags, PackedMaps, background_ssims

POOL_SIZE = 1000
FEWEST_BACKGROUND_MAPS = 20

_TIE = 1e-11  # the pair's own ssim is summed in another order, and a tie must survive that
_SPREAD_OVER_ERROR = 5000  # keeps z good to a millionth


class Case(NamedTuple):
    """A pair to place: its reference, its own ssim, and which of the pool are its background."""

    reference: int
    ssim: float
    background: Flags


def background_statistics(
    maps: PackedMaps, cases: Sequence[Case], pool: Sequence[int]
) -> list[tuple[float, float, int]]:
    """z and p of each case's ssim among its scored background, and how many maps that is.

    Float32 products are twice as fast, and their errors cancel in a mean and an sd. Whatever they
    leave in doubt (a near tie, a z near 0, or hardly any spread) is done again in float64.
    """
    references, rows = np.unique([case.reference for case in cases], return_inverse=True)
    ssims = np.full((len(references), len(pool)), np.nan)

    def compare(wanted: Flags, dtype: DTypeLike) -> float:
        i, j = np.flatnonzero(wanted.any(axis=1)), np.flatnonzero(wanted.any(axis=0))
        found, error = background_ssims(maps, references[i], np.asarray(pool)[j], dtype)
        ssims[np.ix_(i, j)] = found
        return error

    wanted, doubtful = np.zeros((2, *ssims.shape), bool)
    for row, case in zip(rows, cases, strict=True):
        wanted[row] |= case.background & (case.background.sum() >= FEWEST_BACKGROUND_MAPS)
    error = compare(wanted, np.float32)
    for row, case in zip(rows, cases, strict=True):
        if (scored := case.background & ~np.isnan(ssims[row])).any():
            spread, lead = ssims[row, scored].std(), abs(case.ssim - ssims[row, scored].mean())
            narrow = min(spread, lead) < _SPREAD_OVER_ERROR * error
            doubtful[row] |= scored & (narrow | (np.abs(ssims[row] - case.ssim) < error))
    compare(doubtful, np.float64)
    return [_placed(c.ssim, ssims[row, c.background]) for row, c in zip(rows, cases, strict=True)]


def _placed(ssim: float, background: Array) -> tuple[float, float, int]:
    scored = background[~np.isnan(background)]
    if len(scored) < FEWEST_BACKGROUND_MAPS:
        return np.nan, np.nan, len(scored)
    z = (ssim - scored.mean()) / scored.std() if np.ptp(scored) > _TIE else np.nan
    return z, (1 + np.count_nonzero(scored >= ssim - _TIE)) / (1 + len(scored)), len(scored)
