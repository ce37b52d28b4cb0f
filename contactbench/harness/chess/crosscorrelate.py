"""`chess crosscorrelate`: clusters of extracted features."""

import glob
from dataclasses import KW_ONLY, dataclass
from functools import partial
from itertools import chain
from math import isnan
from pathlib import Path
from typing import Annotated

import pandas as pd

from contactbench.analysis.chess.clusters import cluster
from contactbench.analysis.chess.feature_tables import read_features
from contactbench.analysis.chess.figures import draw_clusters, draw_elbow
from contactbench.analysis.report.sections import Plot
from contactbench.harness.chess.options import OutFolder, Pairs
from contactbench.harness.chess.outputs import discard_others, reserve
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, Options, command
from contactbench.harness.running.shared_options import Seed
from contactbench.harness.storage.plots import plot_files, save_plot
from contactbench.harness.storage.rows import write_rows
from contactbench.region_pairs import RegionPair
from contactbench.text.pair_tables import pairs_of_features


@dataclass(frozen=True)
class CrosscorrelateOptions(Options):
    """The options of `chess crosscorrelate`."""

    features: Annotated[Location, Option("gained_features.tsv or lost_features.tsv.")]
    pairs: Pairs
    out: OutFolder
    _: KW_ONLY
    normalize: Annotated[bool, Option("Correlate patterns, whatever their total signal.")] = False
    clusters: Annotated[int | None, Option("How many clusters. Default: at the elbow.")] = None
    seed: Seed = 0


@command(CrosscorrelateOptions)
def chess_crosscorrelate(options: CrosscorrelateOptions) -> pd.DataFrame:
    """Cluster extracted features, and describe each cluster by its shape.

    Returns each feature's `cluster`.
    """
    path, folder = Path(options.features), Path(options.out)
    tag, inputs = path.stem.partition("_")[0], [options.features, options.pairs]
    features = read_features(path)
    table, pairs = features.rows, pairs_of_features(features.rows, path, Path(options.pairs))
    correlation_file = folder / f"correlation_dataframe_{tag}.csv"
    elbow_stem, cluster_stem = folder / f"Elbow_index_{tag}", folder / f"clusters_{tag}"
    reserve(folder, [correlation_file, *plot_files(elbow_stem), *plot_files(cluster_stem)], inputs)

    correlations = features.correlations(options.normalize)
    table["cluster"], sums_of_squares = cluster(correlations, options.clusters, options.seed)
    summary, patches = features.describe_clusters()
    member_file = folder / f"subregions_{len(summary)}_clusters_{tag}.tsv"
    reserve(folder, [member_file], inputs)
    discard_others(folder, f"subregions_*_clusters_{glob.escape(tag)}.tsv", [member_file], inputs)

    cells = (["" if isnan(value) else value for value in row.tolist()] for row in correlations)
    named = ([name, *row] for name, row in zip(table["feature"], cells, strict=True))
    write_rows(correlation_file, chain([["", *table["feature"]]], named), ",")
    members = ((f"Cluster {r.cluster}", _label(pairs[r.ID]), r.feature) for r in table.itertuples())
    write_rows(member_file, members)
    for caption in patches:
        say(f"result: {caption}")
    curve = pd.DataFrame(enumerate(sums_of_squares, 1), columns=["k", "sum_of_squares"])
    footer = f"Features: {path.name}. Correlation: {'normalised' if options.normalize else 'raw'}."
    draw = partial(draw_elbow, sums_of_squares, len(summary))
    save_plot(elbow_stem, Plot("crosscorrelate", draw, curve), footer)
    save_plot(
        cluster_stem, Plot("crosscorrelate", partial(draw_clusters, patches), summary), footer
    )
    return table[["ID", "feature", "shape", "cluster"]].reset_index(drop=True)


def _label(pair: RegionPair) -> str:
    """A pair's name in CHESS 0.3.8, which is 1-based as genome browsers are."""
    return "-".join(f"{r.chrom}:{r.start + 1}-{r.end}:{r.strand}" for r in pair[1:])
