"""`chess permute`: are syntenic pairs more alike than the same regions paired at random?"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contactbench.analysis.chess.contrasts import Vector, permutation_p
from contactbench.analysis.chess.figures import draw_permutations
from contactbench.analysis.report.sections import Plot
from contactbench.errors import InputError
from contactbench.harness.chess.depths import match_depths
from contactbench.harness.chess.outputs import File, plot_files, reserve
from contactbench.harness.chess.scan import Located, QueryBackground, Sources, locate, scan
from contactbench.harness.chess.tables import NO_REASON, Pair, read_pairs, write_columns
from contactbench.harness.running.console import say
from contactbench.harness.running.unscored import report_unscored
from contactbench.harness.storage.files import write_json
from contactbench.harness.storage.plots import save_plot
from contactbench.maps import MAX_PAIRS
from contactbench.scoring.chess.alignment import ChessSettings

_NO_BACKGROUND = "no background: too few windows were scored"


def chess_permute(
    reference: File,
    query: File,
    pairs: File,
    out: File,
    *,
    permutations: int = 100,
    statistic: str = "z_bg",
    seed: int = 0,
    reference_regions: File | None = None,
    query_regions: File | None = None,
    oe_input: bool = False,
    thin: bool = False,
    processes: int = 1,
    **settings: Any,
) -> dict[str, Any]:
    """Write the test in the folder `out`, and return its summary.

    z_bg is taken against the query region's own chromosome, as in the paper.
    """
    chosen, listed, folder = ChessSettings(**settings), read_pairs(pairs), Path(out)
    if statistic not in ("z_bg", "ssim"):
        raise InputError(f"the statistic is {statistic!r}; choose z_bg or ssim.")
    if not 0 < permutations <= MAX_PAIRS // len(listed) or seed < 0:
        raise InputError(
            f"--permutations is {permutations:,} and --seed {seed}; for {len(listed):,} pairs, "
            f"give 1 to {MAX_PAIRS // len(listed):,} permutations and a seed of 0 or more."
        )
    sources = Sources(reference, query, reference_regions, query_regions, oe_input)
    located = locate(sources, listed)
    [thinnings] = match_depths({"query": located}, thin)
    true_file, stem = folder / "true_pairs.tsv", folder / "permutation_test"
    summary_file = stem.with_suffix(".json")
    reserve(folder, [true_file, summary_file, *plot_files(stem)], [*sources.paths, pairs])

    def score(some: Located) -> tuple[Vector, list[str]]:
        background = QueryBackground(own_chromosome=True) if statistic == "z_bg" else None
        results = scan(some, thinnings, chosen, background, processes)
        values = np.array([r.background.z if background else r.scores.ssim for r in results])
        return values, [
            result.reason or (_NO_BACKGROUND if np.isnan(value) else "")
            for result, value in zip(results, values, strict=True)
        ]

    true, reasons = score(located)
    columns = {"ID": [pair.id for pair in listed], statistic: true.tolist()}
    columns["reason"] = [reason or NO_REASON for reason in reasons]
    write_columns(true_file, columns | located.region_columns(listed))
    report_unscored(list(filter(None, reasons)), len(listed), "pairs")
    scored = np.flatnonzero(~np.isnan(true))
    if len(scored) < 2:
        raise InputError(f"only one pair of {pairs} has a score; shuffling needs two or more.")

    partners = np.random.default_rng(seed).permuted(np.tile(scored, (permutations, 1)), axis=1)
    distinct, drawn = np.unique(scored * len(listed) + partners, return_inverse=True)
    couples = ((listed[code // len(listed)], listed[code % len(listed)]) for code in distinct)
    mismatched = [Pair(f"{a.id} with {b.id}", a.reference, b.query) for a, b in couples]
    shuffled = score(locate(sources, mismatched))[0][drawn.reshape(partners.shape)]
    means = pd.DataFrame(shuffled).mean(axis=1).to_numpy()
    p = permutation_p(true[scored].mean(), means)
    summary = {
        "statistic": statistic,
        "n_pairs": len(scored),
        "permutations": permutations,
        "seed": seed,
        "true_mean": float(true[scored].mean()),
        "shuffled_mean": float(np.nanmean(means)),
        "p": p,
    }
    drawn_means = pd.DataFrame(
        {f"mean_{statistic}": means, "n_scored": (~np.isnan(shuffled)).sum(axis=1)}
    )
    write_json(summary_file, summary)
    footer = f"Reference: {Path(reference).name}. Query: {Path(query).name}. {len(scored):,} pairs."
    draw = partial(draw_permutations, true[scored], shuffled, statistic, p)
    save_plot(
        stem,
        Plot("permute", draw, drawn_means.reset_index(names="permutation")),
        footer,
    )
    say(
        f"result: mean {statistic} is {summary['true_mean']:.3g} for the true pairs and "
        f"{summary['shuffled_mean']:.3g} for shuffled ones; p = {p:.3g}."
    )
    return summary
