"""`chess filter`: the regions whose scores pass thresholds, as BED."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

import pandas as pd

from contactbench.analysis.chess.contrasts import passing_rows
from contactbench.errors import InputError
from contactbench.harness.chess.options import Pairs
from contactbench.harness.chess.outputs import reserve
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, Options, command
from contactbench.harness.storage.rows import write_rows
from contactbench.text.cells import numbers
from contactbench.text.pair_tables import pairs_of_scores
from contactbench.text.tables import read_table

Test = tuple[str, float]
_HOW = "geq, leq, g or l, then a number."
_TESTED_COLUMNS = ("p_bg", "q_bg", "z_bg", "ssim", "SN", "z_ssim")


@dataclass(frozen=True)
class FilterOptions(Options):
    """The options of `chess filter`."""

    results: Annotated[Location, Option("A table from `chess sim`.")]
    pairs: Pairs
    out: Annotated[Location, Option("The start of the names of the files to write.")]
    _: KW_ONLY
    p_bg: Annotated[Test | None, Option(_HOW, short="-p")] = None
    q_bg: Annotated[Test | None, Option(_HOW, short="-q")] = None
    z_bg: Annotated[Test | None, Option(_HOW, short="-z")] = None
    ssim: Annotated[Test | None, Option(_HOW, short="-s")] = None
    sn: Annotated[Test | None, Option(_HOW, short="-n")] = None
    z_ssim: Annotated[Test | None, Option(_HOW)] = None
    tests: Annotated[
        Mapping[str, Test] | None,
        Option('Tests by column, as in {"SN": ("geq", 0.6)}.', python_only=True),
    ] = None
    score: Annotated[str, Option("The column that becomes the BED score.")] = "ssim"
    genome_scan: Annotated[bool, Option("Write one BED, not one for each side.")] = False


@command(FilterOptions)
def chess_filter(options: FilterOptions) -> pd.DataFrame:
    """Keep the pairs that pass every threshold, as in --z-ssim leq -1.2 -n geq 0.6.

    Writes OUT_REF and OUT_QRY, or OUT_genome_scan, and returns the rows that pass. NaN fails.
    """
    tests = {name: test for name in _TESTED_COLUMNS if (test := getattr(options, name.lower()))}
    tests.update(options.tests or {})
    if not tests:
        raise InputError("there is no threshold to filter on; give one, as in --z-ssim leq -1.2.")
    path, score = Path(options.results), options.score
    table = read_table(path, ["ID", *dict.fromkeys([*tests, score])])
    pairs = pairs_of_scores(table, path, Path(options.pairs))
    for column in {*tests, score} - {"ID"}:
        table[column] = numbers(table, column, path)
    kept = passing_rows(table, tests)
    beds = {"reference": Path(f"{options.out}_REF"), "query": Path(f"{options.out}_QRY")}
    if options.genome_scan:
        beds = {"reference": Path(f"{options.out}_genome_scan")}
    reserve(beds["reference"].parent, list(beds.values()), [path, options.pairs])
    for side, bed_file in beds.items():
        regions = [getattr(pairs[name], side) for name in kept["ID"]]
        rows = zip(regions, kept["ID"], kept[score], strict=True)
        bed = sorted((*region[:3], name, value, region.strand) for region, name, value in rows)
        write_rows(bed_file, bed)
    say(f"result: {len(kept):,} of {len(table):,} pairs pass.")
    return kept
