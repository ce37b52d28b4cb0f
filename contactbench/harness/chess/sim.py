"""`chess sim`: structural similarity for each pair of regions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from contactbench.harness.chess.depths import match_depths
from contactbench.harness.chess.outputs import File, output_path
from contactbench.harness.chess.scan import QueryBackground, Result, Sources, locate, scan
from contactbench.harness.chess.tables import (
    NO_REASON,
    Columns,
    read_pairs,
    read_regions,
    write_columns,
)
from contactbench.harness.running.console import say
from contactbench.harness.running.unscored import report_unscored
from contactbench.scoring.chess.alignment import ChessSettings, z_scores
from contactbench.scoring.chess.background import benjamini_hochberg

if TYPE_CHECKING:
    import pandas as pd


def chess_sim(
    reference: File, query: File, pairs: File, out: File | None = None, **options: Any
) -> pd.DataFrame:
    """The table of `contactbench chess sim`, also written to `out` if that is given.

    `options` are the command's long flags, with underscores; `processes` is -p.
    """
    import pandas as pd

    return pd.DataFrame(sim_columns(reference, query, pairs, out, **options))


def sim_columns(
    reference: File,
    query: File,
    pairs: File,
    out: File | None = None,
    *,
    reference_regions: File | None = None,
    query_regions: File | None = None,
    oe_input: bool = False,
    background_regions: File | None = None,
    background_query: bool = False,
    limit_background: bool = False,
    thin: bool = False,
    processes: int = 1,
    **settings: Any,
) -> Columns:
    chosen, listed = ChessSettings(**settings), read_pairs(pairs)
    sources = Sources(reference, query, reference_regions, query_regions, oe_input)
    path = output_path(out, [*sources.paths, pairs, background_regions]) if out else None
    if limit_background and not background_query:
        say("warning: --limit-background has no effect without --background-query.")
    regions = None
    if background_regions and not background_query:
        regions = read_regions(background_regions)
    background = QueryBackground(limit_background) if background_query else regions
    located = locate(sources, listed)
    [thinnings] = match_depths({"query": located}, thin)
    results = scan(located, thinnings, chosen, background, processes)

    ssim = np.array([result.scores.ssim for result in results])
    columns: Columns = {
        "ID": [pair.id for pair in listed],
        "SN": [result.scores.sn for result in results],
        "ssim": ssim.tolist(),
        "z_ssim": z_scores(ssim).tolist(),
    }
    if has_background := bool(background_query or background_regions):
        columns["z_bg"] = [result.background.z for result in results]
        columns["p_bg"] = [result.background.p for result in results]
        columns["q_bg"] = benjamini_hochberg(np.array(columns["p_bg"])).tolist()
        columns["n_bg"] = [result.background.count for result in results]
    columns["n_bins"] = [result.scores.n_bins for result in results]
    columns["filled_fraction"] = [result.scores.filled_fraction for result in results]
    columns["reason"] = [
        result.reason or _explain_gaps(result, z_ssim, has_background)
        for result, z_ssim in zip(results, columns["z_ssim"], strict=True)
    ]
    columns |= located.region_columns(listed)
    if path:
        write_columns(path, columns)
    report_unscored([result.reason for result in results if result.reason], len(listed), "pairs")
    return columns


def _explain_gaps(result: Result, z_ssim: float, has_background: bool) -> str:
    """Why a pair that has an ssim lacks one of the other numbers."""
    gaps = {
        "no SN: the windows are identical": np.isnan(result.scores.sn),
        "no z_ssim: it needs two pairs that differ in ssim": np.isnan(z_ssim),
        f"no z_bg: {result.background.count} background windows were scored, with no spread": (
            has_background and np.isnan(result.background.z)
        ),
    }
    return "; ".join(reason for reason, applies in gaps.items() if applies) or NO_REASON
