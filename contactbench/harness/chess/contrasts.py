"""`chess control` and `chess permute`: a scan against a control sample, or shuffled partners."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd

from contactbench.analysis.chess.contrasts import Vector, control_table, shuffle_partners
from contactbench.analysis.chess.figures import draw_control, draw_permutations
from contactbench.analysis.report.sections import Plot
from contactbench.errors import InputError
from contactbench.harness.chess.options import (
    BinFile,
    Contacts,
    OutFile,
    OutFolder,
    Pairs,
    ScanOptions,
)
from contactbench.harness.chess.outputs import CONTROL, output_path, reserve
from contactbench.harness.chess.scanning import run_scan, state_depths
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Option, command
from contactbench.harness.running.shared_options import Seed
from contactbench.harness.running.unscored import report_unscored
from contactbench.harness.storage.files import write_json
from contactbench.harness.storage.plots import plot_files, save_plot
from contactbench.harness.storage.rows import is_stream, write_columns
from contactbench.maps import MAX_PAIRS
from contactbench.models.hic.paired_files import MatrixSource, PairedFiles
from contactbench.region_pairs import NO_REASON, RegionPair
from contactbench.scoring.chess.background_windows import QueryBackground
from contactbench.scoring.chess.scan import one_statistic, ssim_and_sn
from contactbench.text.bedpe import read_pairs


@dataclass(frozen=True)
class ControlOptions(ScanOptions):
    """The options of `chess control`."""

    reference: Contacts
    query: Contacts
    control: Contacts
    pairs: Pairs
    out: OutFile
    _: KW_ONLY
    threshold: Annotated[float, Option("Highest difference that is a change.")] = -0.1
    control_regions: BinFile = None


@command(ControlOptions)
def chess_control(options: ControlOptions) -> pd.DataFrame:
    """Find where the query is less like the reference than a third, control sample is.

    Returns a row for each window; `changed` marks the local minima of ssim_query - ssim_control.
    """
    settings, pairs = options.settings(), read_pairs(Path(options.pairs))
    reference, query = options.sources(options.reference, options.query)
    control = MatrixSource(options.control, options.control_regions, options.oe_input)
    inputs = [*reference.paths, *query.paths, *control.paths, options.pairs]
    path = output_path(options.out, inputs, CONTROL)
    scans = {"query": PairedFiles(reference, query, pairs)}
    scans["control"] = PairedFiles(reference, control, pairs)
    of_reference, *of_others = state_depths(scans, options)
    stem = path.with_name(f"{path.stem}_track")
    if has_track := not is_stream(path):
        reserve(path.parent, plot_files(stem), inputs)
    query_scores, control_scores = (
        ssim_and_sn(run_scan(paired, (of_reference, thinning), settings, None, options.processes))
        for paired, thinning in zip(scans.values(), of_others, strict=True)
    )
    table = control_table(pairs, query_scores, control_scores, options.threshold)
    table = table.assign(**scans["query"].region_columns())
    write_columns(path, table.to_dict("list"))
    report_unscored([text for text in table["reason"] if text != NO_REASON], len(pairs), "pairs")
    if has_track:
        names = (Path(source.name).name for source in (reference, query, control))
        footer = "Reference: {}. Query: {}. Control: {}.".format(*names)
        track = table.loc[:, ["chrom", "start", "end", "difference", "changed"]]
        draw = partial(draw_control, table, options.threshold)
        save_plot(stem, Plot("control", draw, track), footer)
    say(f"result: {table['changed'].sum():,} of {len(table):,} windows changed.")
    return table


@dataclass(frozen=True)
class PermuteOptions(ScanOptions):
    """The options of `chess permute`."""

    reference: Contacts
    query: Contacts
    pairs: Pairs
    out: OutFolder
    _: KW_ONLY
    permutations: Annotated[int, Option("How many times to shuffle partners.")] = 100
    statistic: Annotated[
        str, Option("What is averaged: z_bg, or ssim with no background.", choices=("z_bg", "ssim"))
    ] = "z_bg"
    seed: Seed = 0


@command(PermuteOptions)
def chess_permute(options: PermuteOptions) -> dict[str, Any]:
    """Test whether syntenic pairs are more alike than the same regions paired at random.

    Returns the summary. z_bg is taken against the query region's own chromosome, as in the paper.
    """
    settings, pairs = options.settings(), read_pairs(Path(options.pairs))
    folder, statistic, permutations = Path(options.out), options.statistic, options.permutations
    if not 0 < permutations <= MAX_PAIRS // len(pairs):
        raise InputError(
            f"--permutations is {permutations:,}; for {len(pairs):,} pairs, give 1 to "
            f"{MAX_PAIRS // len(pairs):,}."
        )
    reference, query = options.sources(options.reference, options.query)
    paired = PairedFiles(reference, query, pairs)
    thinnings = state_depths({"query": paired}, options)
    true_file, stem = folder / "true_pairs.tsv", folder / "permutation_test"
    outputs = [true_file, stem.with_suffix(".json"), *plot_files(stem)]
    reserve(folder, outputs, [*reference.paths, *query.paths, options.pairs])
    background = QueryBackground(own_chromosome=True) if statistic == "z_bg" else None

    def score(some: PairedFiles) -> tuple[Vector, list[str]]:
        results = run_scan(some, thinnings, settings, background, options.processes)
        return one_statistic(results, statistic)

    true, reasons = score(paired)
    columns = {"ID": [pair.id for pair in pairs], statistic: true.tolist()}
    columns["reason"] = [reason or NO_REASON for reason in reasons]
    write_columns(true_file, columns | paired.region_columns())
    report_unscored(list(filter(None, reasons)), len(pairs), "pairs")
    if (n_pairs := int(np.count_nonzero(~np.isnan(true)))) < 2:
        raise InputError(
            f"only one pair of {options.pairs} has a score; shuffling needs two or more."
        )

    def score_pairings(pairings: list[RegionPair]) -> Vector:
        return score(PairedFiles(reference, query, pairings))[0]

    test = shuffle_partners(pairs, true, score_pairings, permutations, options.seed)
    summary: dict[str, Any] = {"statistic": statistic, "n_pairs": n_pairs}
    summary |= {"permutations": permutations, "seed": options.seed} | test.summary()
    write_json(stem.with_suffix(".json"), summary)
    names = Path(reference.name).name, Path(query.name).name
    footer = f"Reference: {names[0]}. Query: {names[1]}. {n_pairs:,} pairs."
    draw = partial(draw_permutations, test.true, test.shuffled, statistic, summary["p"])
    save_plot(stem, Plot("permute", draw, test.table(statistic)), footer)
    say(
        f"result: mean {statistic} is {summary['true_mean']:.3g} for the true pairs and "
        f"{summary['shuffled_mean']:.3g} for shuffled ones; p = {summary['p']:.3g}."
    )
    return summary
