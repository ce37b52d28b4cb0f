"""Where a pair's CHESS ssim stands among those of its reference with other windows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from contactbench.scoring.chess.run_products import Array, Flags, PackedMaps, background_ssims
from contactbench.scoring.wholes import Run
from contactbench.significance import NullTally

if TYPE_CHECKING:  # score_pair starts faster without pandas
    import pandas as pd

POOL_SIZE = 1000
FEWEST_BACKGROUND_MAPS = 20

_TIE = 1e-11  # the pair's own ssim is summed in another order, and a tie must survive that
_SPREAD_OVER_ERROR = 5000  # keeps z good to a millionth


class Case(NamedTuple):
    """A pair to place: its reference, its own ssim, and which of the pool are its background."""

    reference: int
    ssim: float
    background: Flags


def place_in_background(run: Run) -> dict[int, tuple[float, float, int]]:
    """(z, p, number of background maps) for each row of a block; `run.scores` is 1 - ssim.

    The pool is drawn from the perturbed maps of the block's frame, cell type, samples and size. A
    row's background is those of another window or, without coordinates, of another reference.
    """
    kinds = run.table[[*run.set_apart_by, "n_bins"]]
    is_alike = (kinds == kinds.iloc[run.rows[0]]).all(axis=1).to_numpy()
    group = np.flatnonzero(is_alike & (run.map_ids[:, 0] >= 0))
    pool = group[np.sort(np.random.default_rng(run.seed).permutation(len(group))[:POOL_SIZE])]

    chroms, starts, ends = _windows(run.table)
    references = run.map_ids[:, 0]
    cases = []
    for row in run.rows:
        overlaps = (starts[pool] < ends[row]) & (starts[row] < ends[pool])
        same_window = overlaps & (chroms[pool] == chroms[row])
        apart = ~same_window & (references[pool] != references[row])
        cases.append(Case(references[row], 1 - run.scores[row], apart))
    maps = PackedMaps(run.packed, int(kinds["n_bins"].iloc[run.rows[0]]), run.first_diagonal)
    placed = background_statistics(maps, cases, run.map_ids[pool, 1].tolist())
    return dict(zip(run.rows.tolist(), placed, strict=True))


def _windows(table: "pd.DataFrame") -> tuple[NDArray[np.int64], ...]:
    """Each row's chromosome number, and its window's start and end in bp.

    A window reaches as far past its map on the right as it does on the left.
    """
    place = table.reindex(columns=["window_start", "map_start", "bin_bp", "n_bins"]).fillna(0)
    start, map_start, bin_bp, n_bins = place.to_numpy(np.int64).T
    chroms = table["chrom"].factorize()[0] if "chrom" in table else np.zeros_like(start)
    return chroms, start, np.where(bin_bp > 0, 2 * map_start - start + n_bins * bin_bp, start)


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
    tally = NullTally(ssim, _TIE).add(scored)
    return tally.z, tally.p, tally.count
