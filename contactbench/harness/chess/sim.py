"""`chess sim`: structural similarity for each pair of regions."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from contactbench.errors import InputError
from contactbench.harness.chess.options import Contacts, Pairs, ScanOptions
from contactbench.harness.chess.outputs import SIM, output_path
from contactbench.harness.chess.scanning import run_scan, state_depths
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, command
from contactbench.harness.running.unscored import report_unscored
from contactbench.harness.storage.rows import write_columns
from contactbench.models.hic.paired_files import PairedFiles
from contactbench.region_pairs import Columns
from contactbench.scoring.chess.background_windows import (
    BackgroundPlan,
    ListedBackground,
    QueryBackground,
)
from contactbench.scoring.chess.scan import result_columns
from contactbench.text.bedpe import read_pairs, read_regions

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class SimOptions(ScanOptions):
    """The options of `chess sim`."""

    reference: Contacts
    query: Contacts
    pairs: Pairs
    out: Annotated[Location | None, Option("The file to write. Only Python may omit it.")] = None
    _: KW_ONLY
    background_query: Annotated[
        bool, Option("Also compare each reference with every query window of its partner's length.")
    ] = False
    limit_background: Annotated[bool, Option("Take those from the partner's chromosome.")] = False
    background_regions: Annotated[Location | None, Option("Take them from this BED.")] = None


@command(SimOptions)
def chess_sim(options: SimOptions) -> "pd.DataFrame":
    """Score the structural similarity of each pair of regions, and return a row for each."""
    import pandas as pd

    return pd.DataFrame(_sim(options))


@command(SimOptions)
def write_sim(options: SimOptions) -> None:
    """Score the structural similarity of each pair of regions."""
    # The command line makes no DataFrame: a scan takes less time than importing pandas.
    if not options.out:
        raise InputError("OUT is missing; write `chess sim REFERENCE QUERY PAIRS OUT`.")
    _sim(options)


def _sim(options: SimOptions) -> Columns:
    settings, pairs = options.settings(), read_pairs(Path(options.pairs))
    reference, query = options.sources(options.reference, options.query)
    inputs = [*reference.paths, *query.paths, options.pairs, options.background_regions]
    path = output_path(options.out, inputs, SIM) if options.out else None
    paired = PairedFiles(reference, query, pairs)
    background = _background(options, paired)
    thinnings = state_depths({"query": paired}, options)
    results = run_scan(paired, thinnings, settings, background, options.processes)
    columns: Columns = {"ID": [pair.id for pair in pairs]}
    columns |= result_columns(results, background is not None) | paired.region_columns()
    if path:
        write_columns(path, columns)
    report_unscored([result.reason for result in results if result.reason], len(pairs), "pairs")
    return columns


def _background(options: SimOptions, paired: PairedFiles) -> BackgroundPlan | None:
    if options.background_query:
        return QueryBackground(options.limit_background)
    if options.limit_background:
        say("warning: --limit-background has no effect without --background-query.")
    if not options.background_regions:
        return None
    windows, reasons = paired.locate_background(read_regions(Path(options.background_regions)))
    if reasons:
        say(f"warning: {len(reasons):,} background regions are left out ({reasons[0]}).")
    return ListedBackground(windows)
