"""`chess filter`: the regions whose scores pass thresholds, as BED."""

import operator
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.chess.matching import pairs_of_scores
from contactbench.harness.chess.outputs import File, reserve
from contactbench.harness.chess.tables import write_rows
from contactbench.harness.running.console import say
from contactbench.text.cells import numbers
from contactbench.text.tables import read_table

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
    path = Path(results)
    table = read_table(path, ["ID", *dict.fromkeys([*tests, score])])
    listed = pairs_of_scores(table, path, pairs)
    for column in {*tests, score} - {"ID"}:
        table[column] = numbers(table, column, path)
    passes = pd.Series(True, table.index)
    for column, (mode, threshold) in tests.items():
        if mode not in MODES:
            raise InputError(f"the test of {column} is {mode!r}; choose from {', '.join(MODES)}.")
        passes &= MODES[mode](table[column], threshold)
    kept = table[passes].reset_index(drop=True)
    sides = {"genome_scan": "reference"} if genome_scan else {"REF": "reference", "QRY": "query"}
    beds = {side: Path(f"{out}_{suffix}") for suffix, side in sides.items()}
    reserve(beds["reference"].parent, list(beds.values()), [results, pairs])
    for side, bed_file in beds.items():
        regions = [getattr(listed[name], side) for name in kept["ID"]]
        rows = zip(regions, kept["ID"], kept[score], strict=True)
        bed = sorted((*region[:3], name, value, region.strand) for region, name, value in rows)
        write_rows(bed_file, bed)
    say(f"result: {len(kept):,} of {len(table):,} pairs pass.")
    return kept
