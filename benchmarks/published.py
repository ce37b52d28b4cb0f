"""The ten published tools, beside the CPU time that their originals took on the same inputs."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.timing import DATA, Row, peak_memory_gb
from contactbench.scoring.kernels.dense_limit import most_bins
from contactbench.scoring.methods.published import (
    arrowhead,
    dchic,
    ent3c,
    genomedisco,
    hic1dmetrics,
    hiccompare,
    hicrep,
    selfish,
    spector,
    tadcompare,
)
from contactbench.scoring.pair import score_pair
from contactbench.scoring.plugins.made_up import made_up_pair
from tests.scoring.methods.published.inputs import SAMPLES, example_pair, measured

# The originals were timed on a core that takes this long over score_pair's 14 default scores.
SCORE_PAIR_THERE_MS = 20
BASELINE = "the original, scaled to this core"

LONG_BINS, LONG_DEPTH = 25_000, 250  # 250 Mb at 10 kb, with 25 million pixels in each sample
DENSE_TOOLS = ["genomedisco", "dchic"]
ONE_TOOL = """
import sys
from benchmarks.published import run_on_saved_pair
run_on_saved_pair(*sys.argv[1:])
"""


def cpu_ms(work: Callable[[], object], repeats: int = 3) -> float:
    """The median of some runs, after one that loads the compiled code."""
    work()
    runs = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        runs.append(time.process_time() - start)
    return 1000 * float(np.median(runs))


def all_of_hic1dmetrics(*balanced) -> list[np.ndarray]:
    changes = [
        hic1dmetrics.insulation_change,
        hic1dmetrics.contrast_change,
        hic1dmetrics.separation_change,
        hic1dmetrics.distal_to_local_change,
        hic1dmetrics.row_correlations,
    ]
    return [change(*balanced) for change in changes]


def tools(counts, balanced, last_diagonal=None, genome_tracks=None) -> dict[str, Callable]:
    """Each tool's work on one input, under its column's name in cpu_seconds.tsv."""
    work = {
        "hicrep": partial(hicrep.disruption, *counts, last_diagonal=last_diagonal),
        "genomedisco": partial(genomedisco.disruption, *counts),
        "spector": partial(spector.disruption, *counts),
        "ent3c": partial(ent3c.disruption, *counts),
        "h1d_all_five": partial(all_of_hic1dmetrics, *balanced),
        "tadcompare": partial(tadcompare.compare_chromosomes, *counts),
        "hiccompare": partial(hiccompare.compare_chromosomes, *counts),
        "selfish": partial(selfish.compare_chromosomes, *balanced),
        "arrowhead": partial(arrowhead.compare_chromosomes, *balanced),
    }
    if genome_tracks is not None:
        work["dchic"] = partial(dchic.compare_chromosomes, *counts, *genome_tracks)
    return work


def rows_for(name: str, ours_ms: pd.Series, theirs_ms: pd.Series) -> Iterator[Row]:
    for tool, value in ours_ms.items():
        yield Row(f"{tool}, {name}", value, "CPU ms", theirs_ms[tool], BASELINE, "1x")
    total = theirs_ms[ours_ms.index].sum()
    yield Row(f"all {len(ours_ms)} tools, {name}", ours_ms.sum(), "CPU ms", total, BASELINE, "20x")


def speed_rows() -> Iterator[Row]:
    with threadpool_limits(1):
        here_ms = cpu_ms(partial(score_pair, *made_up_pair(448)), repeats=21)
        yield Row("score_pair, 448 bins, which sets the scale", here_ms, "CPU ms")
        theirs_ms = pd.read_csv(DATA / "more_scores/cpu_seconds.tsv", sep="\t", index_col=0)
        theirs_ms *= 1000 * here_ms / SCORE_PAIR_THERE_MS

        for sample, (chrom, *_) in SAMPLES.items():
            pair = measured(DATA, sample)
            work = tools(pair.triangles, (*pair.triangles, pair.weights), 100, pair.genome_tracks)
            ours_ms = pd.Series({tool: cpu_ms(run) for tool, run in work.items()})
            yield from rows_for(f"{sample} {chrom}", ours_ms, theirs_ms.loc[f"{sample}:{chrom}"])

        theirs_ms = theirs_ms[theirs_ms.index.str.startswith("chr")]
        each_pair = pd.DataFrame(
            {tool: cpu_ms(run, 1) for tool, run in tools(*example_pair(DATA, name)).items()}
            for name in theirs_ms.index
        )
        yield from rows_for("a 448-bin pair", each_pair.median(), theirs_ms.median())


def save_pair(folder: Path, n_bins: int, depth: float) -> int:
    """Two sparse triangles of Poisson counts with compartments. Returns their number of pixels."""
    random, bins, n_pixels = np.random.default_rng(), np.arange(n_bins), 0
    compartment = np.sin(bins / 70)
    for name in "reference", "perturbed":
        columns, counts = [], []
        for i in bins:
            rates = depth / (1 + bins[: n_bins - i]) * (1 + 0.4 * compartment[i] * compartment[i:])
            reads = random.poisson(rates)
            columns.append(i + np.flatnonzero(reads))
            counts.append(reads[reads > 0])
        starts = np.cumsum([0, *map(len, counts)])
        parts = tuple(
            part.astype(np.int32) for part in (np.hstack(counts), np.hstack(columns), starts)
        )
        sparse.save_npz(folder / name, sparse.csr_array(parts, (n_bins, n_bins)), compressed=False)
        n_pixels += starts[-1]
    return n_pixels


def run_on_saved_pair(tool: str, folder: str) -> None:
    counts = [sparse.load_npz(f"{folder}/{name}.npz") for name in ("reference", "perturbed")]
    bins = np.arange(counts[0].shape[0])
    weights, genome_tracks = np.full((2, len(bins)), 0.02), (np.sin(bins / 70), bins % 3)
    work = tools(counts, (*counts, weights), 500, genome_tracks)
    # Each of its 2,000 blocks takes as long, and as much memory, as these do.
    work["ent3c"] = partial(ent3c.entropies, *counts, most_blocks=3)
    with threadpool_limits(1):
        work[tool]()


def memory_rows(names: list[str], n_bins: int, depth: float) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        n_pixels = save_pair(Path(folder), n_bins, depth)
        for tool in names:
            program = [sys.executable, "-c", ONE_TOOL, tool, folder]
            spent, peak_gb = peak_memory_gb(partial(subprocess.run, program, check=True))
            name = "6 blocks of ent3c" if tool == "ent3c" else tool
            work = f"{name}, {n_bins:,} bins and {n_pixels / 1e6:.0f} million pixels"
            yield Row(work, spent.cpu_s, "CPU s")
            yield Row(f"{work}, peak memory", peak_gb, "GB", target="2 GB")


def rows() -> Iterator[Row]:
    yield from speed_rows()
    names = [tool for tool in tools([], []) if tool not in DENSE_TOOLS]
    yield from memory_rows(names, LONG_BINS, LONG_DEPTH)
    yield from memory_rows(DENSE_TOOLS, most_bins(), 10 * most_bins())  # no pixel is empty
