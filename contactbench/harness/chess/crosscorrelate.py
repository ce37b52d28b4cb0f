"""`chess crosscorrelate`: clusters of extracted features."""

import glob
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from contactbench.analysis.chess.clusters import Matrix, cluster, correlation_matrix, standardise
from contactbench.analysis.chess.figures import draw_clusters, draw_elbow
from contactbench.analysis.report.sections import Plot
from contactbench.errors import InputError
from contactbench.harness.chess.matching import pairs_of_features
from contactbench.harness.chess.outputs import File, discard_others, plot_files, reserve
from contactbench.harness.chess.tables import Pair, write_rows
from contactbench.harness.running.console import say
from contactbench.harness.storage.plots import save_plot
from contactbench.text.cells import whole_numbers
from contactbench.text.lines import read_lines
from contactbench.text.tables import read_table

MAX_FEATURES = 10_000
_NO_SHAPE = "not known"


def chess_crosscorrelate(
    features: File,
    pairs: File,
    out: File,
    *,
    normalize: bool = False,
    clusters: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Write the correlations and clusters in `out`; return each feature's `cluster`."""
    path, folder = Path(features), Path(out)
    tag, inputs = path.stem.partition("_")[0], [features, pairs]
    if seed < 0:
        raise InputError(f"--seed is {seed}; it must be 0 or more.")
    table, patches, turned = _read_features(path)
    listed = pairs_of_features(table, path, pairs)
    correlation_file = folder / f"correlation_dataframe_{tag}.csv"
    elbow_stem, cluster_stem = folder / f"Elbow_index_{tag}", folder / f"clusters_{tag}"
    reserve(folder, [correlation_file, *plot_files(elbow_stem), *plot_files(cluster_stem)], inputs)

    compared = list(map(standardise, patches)) if normalize else patches
    # Read backwards, a turned patch flips sideways, and an upright one about its other diagonal.
    mirrored = [patch[:, ::-1] if turned else patch[::-1, ::-1].T for patch in compared]
    correlations = correlation_matrix(compared, mirrored)
    table["cluster"], sums_of_squares = cluster(correlations, clusters, seed)
    summary = pd.DataFrame([_describe(*group) for group in table.groupby("cluster")])
    member_file = folder / f"subregions_{len(summary)}_clusters_{tag}.tsv"
    reserve(folder, [member_file], inputs)
    discard_others(folder, f"subregions_*_clusters_{glob.escape(tag)}.tsv", [member_file], inputs)

    cells = ([value if value == value else "" for value in row.tolist()] for row in correlations)
    named = ([name, *row] for name, row in zip(table["feature"], cells, strict=True))
    write_rows(correlation_file, chain([["", *table["feature"]]], named), ",")
    write_rows(
        member_file,
        ((f"Cluster {r.cluster}", _label(listed[r.ID]), r.feature) for r in table.itertuples()),
    )

    by_line, members = dict(zip(table.index, patches, strict=True)), {}
    for row in summary.itertuples():
        shape = "" if row.shape == _NO_SHAPE else f", {row.shape_share:.0%} {row.shape}"
        description = f"Cluster {row.cluster}: {row.n_features} of {len(table)}{shape}"
        names = table.loc[table["cluster"] == row.cluster, "feature"]
        members[description] = {str(name): by_line[line] for line, name in names.items()}
        say(f"result: {description}")
    curve = pd.DataFrame(enumerate(sums_of_squares, 1), columns=["k", "sum_of_squares"])
    footer = f"Features: {path.name}. Correlation: {'normalised' if normalize else 'raw'}."
    save_plot(
        elbow_stem,
        Plot("crosscorrelate", partial(draw_elbow, sums_of_squares, len(summary)), curve),
        footer,
    )
    save_plot(
        cluster_stem,
        Plot("crosscorrelate", partial(draw_clusters, dict(list(members.items())[:20])), summary),
        footer,
    )
    return table[["ID", "feature", "shape", "cluster"]].reset_index(drop=True)


def _read_features(path: Path) -> tuple[pd.DataFrame, list[Matrix], bool]:
    """Our table, or the original's comma-separated rows, whose patches are turned by 45 degrees."""
    first = next(read_lines(path), "")
    turned = "\t" not in first and "n_rows" not in first
    if turned:
        rows = {k: line.strip().split(",", 6) for k, line in enumerate(read_lines(path), 1)}
        names = ["ID", "feature", "xmin", "xmax", "ymin", "ymax", "values"]
        cells = {line: (row + [""] * 7)[:7] for line, row in rows.items() if any(row)}
        table = pd.DataFrame(list(cells.values()), list(cells), names, dtype=str).assign(
            shape=_NO_SHAPE
        )
        heights, widths = (
            whole_numbers(table, f"{axis}max", path) - whole_numbers(table, f"{axis}min", path)
            for axis in "yx"
        )
    else:
        table = read_table(path, ["ID", "feature", "shape", "n_rows", "n_columns", "values"])
        heights, widths = (whole_numbers(table, name, path) for name in ("n_rows", "n_columns"))
    if not 0 < len(table) <= MAX_FEATURES:
        raise InputError(
            f"{path} has {len(table):,} features; clustering takes 1 to {MAX_FEATURES:,}, so "
            f"extract from {'fewer' if len(table) else 'other'} pairs."
        )
    table["feature"] = whole_numbers(table, "feature", path)
    patches = []
    for line, text, height, width in zip(
        table.index, table["values"], heights, widths, strict=True
    ):
        try:
            patches.append(np.nan_to_num(np.array(text.split(","), float).reshape(height, width)))
        except ValueError as error:
            raise InputError(
                f"{path} line {line} does not hold the {height} x {width} values of its box; run "
                "`contactbench chess extract` again."
            ) from error
    return table, patches, turned


def _describe(number: int, members: pd.DataFrame) -> dict[str, object]:
    shares = members["shape"].value_counts(normalize=True)
    counts = {
        f"n_{name}_like": int((members["shape"] == f"{name}-like").sum())
        for name in ("domain", "loop", "stripe")
    }
    described = {"shape": shares.index[0], "shape_share": shares.iloc[0]}
    return {"cluster": number, "n_features": len(members)} | described | counts


def _label(pair: Pair) -> str:
    """The original's way to name a pair, 1-based as genome browsers are."""
    return "-".join(f"{r.chrom}:{r.start + 1}-{r.end}:{r.strand}" for r in pair[1:])
