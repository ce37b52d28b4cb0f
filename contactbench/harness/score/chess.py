"""The three CHESS statistics that depend on the whole run: a second, streamed pass."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.harness.running.console import progress
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.portable import library_versions, package_digest
from contactbench.harness.storage.files import code_version, digest
from contactbench.harness.storage.score_cache import ScoreCache
from contactbench.harness.storage.score_columns import Column, about
from contactbench.harness.storage.store import NO_MAP, Pairs, open_pairs
from contactbench.scoring.chess.alignment import z_scores
from contactbench.scoring.chess.run_background import (
    FEWEST_BACKGROUND_MAPS,
    POOL_SIZE,
    Case,
    background_statistics,
)
from contactbench.scoring.chess.run_products import PackedMaps, references_per_block
from contactbench.scoring.pair import UNDEFINED

STATISTICS = {
    "chess_z": ("lower", "CHESS's ssim as a z-score among the pairs of its frame."),
    "chess_z_bg": ("lower", "CHESS's ssim as a z-score among the reference's with other windows."),
    "chess_p_bg": (
        "none",
        "The chance that another window is as like the reference as its partner.",
    ),
}

# What a worker needs to know of a row.
_ROW = np.dtype(
    [(name, np.int64) for name in ("row", "reference", "perturbed", "chrom", "start", "end")]
    + [("ssim", np.float64)]
)


@dataclass(frozen=True, eq=False)
class _Block:
    store: Path
    number: int
    n_bins: int
    rows: NDArray[np.void]
    pool: NDArray[np.void]


def chess_statistics(
    pairs: Pairs, chess_ssim: Column, cache: ScoreCache, workers: Workers
) -> dict[str, Column]:
    """chess_z, chess_z_bg and chess_p_bg, within each frame and cell type."""
    ssim = 1 - chess_ssim.values
    z, z_bg, p_bg, n_background = np.full((4, len(ssim)), np.nan)
    for rows in pairs.table.groupby(["frame", "cell_type"]).indices.values():
        z[rows] = z_scores(ssim[rows])

    blocks = _blocks(pairs, ssim)
    key = digest([package_digest(), library_versions(), code_version(sys.modules[__name__])])
    done = cache.get(key)
    if waiting := [block for block in blocks if block.number not in done]:
        total, left = (sum(len(block.rows) for block in some) for some in (blocks, waiting))
        with progress("CHESS background", total, total - left) as advance:
            for block, result in workers.map(_compare_block, waiting):
                cache.put(block.number, {key: result})
                done[block.number] = result
                advance(len(block.rows))
    for block in blocks:
        rows = block.rows["row"]
        z_bg[rows], p_bg[rows], n_background[rows] = np.transpose(done[block.number])

    def reason(name: str, row: int) -> str:
        if name == "chess_z":
            return "the frame has no two pairs whose ssim differs"
        if n_background[row] >= FEWEST_BACKGROUND_MAPS:
            return "the background's ssim is constant"
        return f"fewer than {FEWEST_BACKGROUND_MAPS} background maps lie outside the window"

    columns = {}
    for (name, (direction, text)), values in zip(STATISTICS.items(), (z, z_bg, p_bg), strict=True):
        unscored = np.flatnonzero(np.isnan(values) & ~np.isnan(ssim)).tolist()
        problems = chess_ssim.problems | {row: (UNDEFINED, reason(name, row)) for row in unscored}
        columns[name] = Column(values, problems, about("statistic", direction, "basic", text))
    return columns


def _blocks(pairs: Pairs, ssim: NDArray[np.float64]) -> list[_Block]:
    """The scored rows in blocks of references, each with the pool of its frame and size."""
    described, blocks = _describe(pairs, ssim), list[_Block]()
    for rows in pairs.table.groupby(["frame", "cell_type", "n_bins"]).indices.values():
        group = described[rows][pairs.map_ids[rows, 0] != NO_MAP]
        if len(group) <= FEWEST_BACKGROUND_MAPS:
            continue
        random = np.random.default_rng(abs(pairs.provenance.get("seed") or 0))
        pool = group[np.sort(random.permutation(len(group))[:POOL_SIZE])]
        n_bins = int(pairs.table["n_bins"].iloc[rows[0]])
        group = np.sort(group[~np.isnan(group["ssim"])], order=["reference", "row"])
        # Variants may share a reference by the thousand, and a block should stay a short job.
        firsts = np.unique(group["reference"], return_index=True)[1]
        starts = np.union1d(firsts[:: references_per_block(n_bins)], range(0, len(group), 20_000))
        for block in np.split(group, starts.astype(int))[1:]:
            blocks.append(_Block(pairs.path.absolute(), len(blocks), n_bins, block, pool))
    return blocks


def _describe(pairs: Pairs, ssim: NDArray[np.float64]) -> NDArray[np.void]:
    """A window reaches as far past its map on the right as it does on the left."""
    table, rows = pairs.table, np.zeros(len(pairs), _ROW)
    rows["row"], rows["ssim"] = np.arange(len(pairs)), ssim
    rows["reference"], rows["perturbed"] = pairs.map_ids.T
    place = table.reindex(columns=["window_start", "map_start", "bin_bp", "n_bins"]).fillna(0)
    start, map_start, bin_bp, n_bins = place.to_numpy(np.int64).T
    rows["chrom"] = pd.factorize(table["chrom"])[0] if "chrom" in table else 0
    rows["start"] = start
    rows["end"] = np.where(bin_bp > 0, 2 * map_start - start + n_bins * bin_bp, start)
    return rows


def _apart(row: np.void, pool: NDArray[np.void]) -> NDArray[np.bool_]:
    """Which pool maps are of another window. Without coordinates, that is another reference."""
    overlap = (pool["start"] < row["end"]) & (row["start"] < pool["end"])
    return ~(overlap & (pool["chrom"] == row["chrom"])) & (pool["reference"] != row["reference"])


def _compare_block(block: _Block) -> list[tuple[float, float, int]]:
    cases = [Case(row["reference"], row["ssim"], _apart(row, block.pool)) for row in block.rows]
    with open_pairs(block.store) as pairs:
        maps = PackedMaps(pairs.packed, block.n_bins, pairs.first_diagonal)
        return background_statistics(maps, cases, block.pool["perturbed"].tolist())
