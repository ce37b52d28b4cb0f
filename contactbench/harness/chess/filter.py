"""`chess filter`: the regions whose scores pass thresholds, as BED."""

import operator
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.chess.tables import File, output_path, read_pairs, write_rows
from contactbench.harness.console import say
from contactbench.perturbations.text import numbers, read_table, refuse_rows

MODES = {"geq": operator.ge, "leq": operator.le, "g": operator.gt, "l": operator.lt}


def chess_filter(
    results: File,
    pairs: File,
    out: File,
    *,
    tests: Mapping[str, tuple[str, float]],
    score: str = "ssim",
    genome_scan: bool = False,
) -> pd.DataFrame:
    """Write OUT_REF and OUT_QRY, or OUT_genome_scan, and return the rows that pass.

    `tests` gives a mode and a number for each column, as in `{"SN": ("geq", 0.6)}`. NaN fails.
    """
    if not tests:
        raise InputError("there is no threshold to filter on; give one, as in --z-ssim leq -1.2.")
    path, listed = Path(results), {pair.id: pair for pair in read_pairs(pairs)}
    table = read_table(path, ["ID", *dict.fromkeys([*tests, score])])
    refuse_rows(table, ~table["ID"].isin(listed), "ID", path, f"is not a pair of {pairs}")
    for column in {*tests, score} - {"ID"}:
        table[column] = numbers(table, column, path)
    passes = pd.Series(True, table.index)
    for column, (mode, threshold) in tests.items():
        if mode not in MODES:
            raise InputError(f"the test of {column} is {mode!r}; choose from {', '.join(MODES)}.")
        passes &= MODES[mode](table[column], threshold)
    kept = table[passes].reset_index(drop=True)
    sides = {"genome_scan": "reference"} if genome_scan else {"REF": "reference", "QRY": "query"}
    for suffix, side in sides.items():
        regions = [getattr(listed[name], side) for name in kept["ID"]]
        rows = zip(regions, kept["ID"], kept[score], strict=True)
        bed = sorted((*region[:3], name, value, region.strand) for region, name, value in rows)
        write_rows(output_path(f"{out}_{suffix}", [results, pairs]), bed)
    say(f"result: {len(kept):,} of {len(table):,} pairs pass.")
    return kept
