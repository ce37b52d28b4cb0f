"""`chess control`: changes in a query beyond those seen in a third, control sample."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from contactbench.analysis.chess.contrasts import changed_windows
from contactbench.analysis.chess.figures import draw_control
from contactbench.analysis.report.sections import Plot
from contactbench.harness.chess.depths import match_depths
from contactbench.harness.chess.outputs import File, is_stream, output_path, plot_files, reserve
from contactbench.harness.chess.scan import Sources, locate, scan
from contactbench.harness.chess.tables import NO_REASON, read_pairs, write_columns
from contactbench.harness.running.console import say
from contactbench.harness.running.unscored import report_unscored
from contactbench.harness.storage.plots import save_plot
from contactbench.scoring.chess.alignment import ChessSettings


def chess_control(
    reference: File,
    query: File,
    control: File,
    pairs: File,
    out: File,
    *,
    threshold: float = -0.1,
    reference_regions: File | None = None,
    query_regions: File | None = None,
    control_regions: File | None = None,
    oe_input: bool = False,
    thin: bool = False,
    processes: int = 1,
    **settings: Any,
) -> pd.DataFrame:
    """A row per window; `changed` marks the local minima of ssim_query - ssim_control."""
    chosen, listed = ChessSettings(**settings), read_pairs(pairs)
    runs = {
        "query": Sources(reference, query, reference_regions, query_regions, oe_input),
        "control": Sources(reference, control, reference_regions, control_regions, oe_input),
    }
    inputs = [*runs["query"].paths, control, control_regions, pairs]
    path = output_path(out, inputs)
    located = {name: locate(run, listed) for name, run in runs.items()}
    thinnings = match_depths(located, thin)
    stem = path.with_name(f"{path.stem}_track")
    if has_track := not is_stream(path):
        reserve(path.parent, plot_files(stem), inputs)
    results = {
        name: scan(located[name], thinning, chosen, None, processes)
        for name, thinning in zip(runs, thinnings, strict=True)
    }

    places = [(pair.id, *pair.reference[:3]) for pair in listed]
    table = pd.DataFrame(places, columns=["ID", "chrom", "start", "end"])
    for name, scored in results.items():
        table[f"ssim_{name}"] = [result.scores.ssim for result in scored]
        table[f"SN_{name}"] = [result.scores.sn for result in scored]
    table["difference"] = table["ssim_query"] - table["ssim_control"]
    tracks = table.sort_values(["start", "end"]).groupby("chrom")["difference"]
    table["changed"] = tracks.transform(lambda track: changed_windows(track.to_numpy(), threshold))
    reasons = [
        treated.reason or untreated.reason.replace("of the query", "of the control")
        for treated, untreated in zip(*results.values(), strict=True)
    ]
    table["reason"] = [reason or NO_REASON for reason in reasons]
    table = table.assign(**located["query"].region_columns(listed))
    write_columns(path, table.to_dict("list"))
    report_unscored(list(filter(None, reasons)), len(listed), "pairs")
    footer = "Reference: {}. Query: {}. Control: {}.".format(
        *(Path(source).name for source in (reference, query, control))
    )
    if has_track:
        track = table.loc[:, ["chrom", "start", "end", "difference", "changed"]]
        save_plot(stem, Plot("control", partial(draw_control, table, threshold), track), footer)
    say(f"result: {table['changed'].sum():,} of {len(table):,} windows changed.")
    return table
