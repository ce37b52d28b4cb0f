"""Akita's maps beside plain Keras, both on every core. All of `predict` is timed, writing too."""

import os
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import numpy as np
import pandas as pd

import contactbench as cb
from benchmarks.plain_keras import seconds_a_map
from benchmarks.timing import DATA, Row, command, peak_memory_gb, random_genome, timed
from contactbench.models.akita.cpu.engine import CpuEngine
from contactbench.models.akita.cpu.products import as_panels, multiply
from contactbench.models.akita.cpu.vectors import aligned
from contactbench.models.akita.model import Akita
from contactbench.models.akita.weights import read_weights
from contactbench.models.catalogue import AKITA
from contactbench.models.frames import align
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome

WEIGHTS = DATA / "akita/model_best.h5"
SAMPLE = DATA / "sample.toml"
WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",  # the name alone leaves the host's features switched on
    "OPENBLAS_CORETYPE": "Haswell",
}
# The matrix products that remain after Toom-Cook, for a window and its cropped triangle.
TOWER_GFLOP = 2 * 2 * 96 * 96 * (2**20 - 2**10) / 1e9
HEAD_GFLOP = (
    2 * (2.25 * 48 * 48 + 24 * 48) * sum(n * n / 2 for n in (512, 512, 508, 498, 480, 448)) / 1e9
)


def rows() -> Iterator[Row]:
    baseline_s = seconds_a_map(WEIGHTS)
    with TemporaryDirectory() as name:
        scratch = Path(name)
        out = scratch / "out"

        def by_command(edits: Path, *more: object, env: dict[str, str] | None = None) -> None:
            shutil.rmtree(out, ignore_errors=True)
            command("predict", edits, "--out", out, *more, env=env)

        def by_python(edits: Path) -> None:
            shutil.rmtree(out, ignore_errors=True)
            cb.predict(edits, out)

        def row(work: str, seconds: float, n_maps: int, target: str = "") -> Row:
            return Row(work, seconds, "s", n_maps * baseline_s, "plain Keras", target)

        def both_ways(work: str, edits: Path, n_maps: int, target: str) -> Iterator[Row]:
            yield row(f"{work}, command", timed(partial(by_command, edits)).wall_s, n_maps, target)
            yield row(f"{work}, Python", timed(partial(by_python, edits)).wall_s, n_maps, target)

        genome = random_genome(scratch / "random.fa", 106_000_000)
        few, maps, pairs = (_apart(scratch, genome, *size) for size in [(2, 19), (96, 0), (60, 19)])
        by_command(few)  # compiles, and unpacks the genome
        by_python(_screen(scratch, 2))
        yield from both_ways("2 pairs", few, 4, "")
        yield from both_ways("96 maps whose windows do not overlap", maps, 96, "3.5x")
        yield from both_ways("60 pairs whose windows do not overlap", pairs, 120, "4.5x")
        sparse = _screen(scratch, 20)
        yield from both_ways("sparse screen: 60 pairs over the sample", sparse, 120, "6x")

        dense = _screen(scratch, 200, chroms="chr20")
        dense_s = timed(partial(by_command, dense)).wall_s
        yield row("dense screen: 600 pairs on chr20, command", dense_s, 1200, "10x")
        alone_s = timed(partial(by_command, dense, "--workers", 1)).wall_s
        yield Row("the same, every core against one", dense_s, "s", alone_s, "1 worker", "1.8x")

        slower = os.environ | WITHOUT_AVX512
        by_command(few, env=slower)
        took = timed(partial(by_command, sparse, env=slower))
        yield row("sparse screen with AVX2 only (the baseline keeps AVX-512)", took.wall_s, 120)

        for per_kind in (100, 1000):
            took, peak_gb = peak_memory_gb(partial(by_command, _screen(scratch, per_kind)))
            yield row(f"{3 * per_kind:,} pairs over the sample, command", took.wall_s, 6 * per_kind)
            yield Row("its largest process", peak_gb, "GB", target="1.5 GB")
    yield from _share_of_peak()


def _screen(scratch: Path, per_kind: int, **options: str) -> Path:
    folder = scratch / f"screen {per_kind}"
    seed = int(np.random.default_rng().integers(2**31))
    cb.generate(folder, config=SAMPLE, per_kind=per_kind, seed=seed, frame="shifted", **options)
    return folder / "perturbations.tsv"


def _apart(scratch: Path, genome: Path, count: int, deleted_length: int) -> Path:
    """A run folder's edits in windows that do not overlap. Deleting nothing leaves one map."""
    folder = scratch / f"apart {count}"
    options = {"genome": genome, "weights": WEIGHTS, "frame": "shifted", "engine": "cpu"}
    cb.generate(folder, kinds="random_deletion", per_kind=1, **options)
    starts = 1_100_000 * np.arange(count) + np.random.default_rng().integers(50_000, size=count)
    columns = {"id": range(count), "kind": "deletion", "chrom": "chr1", "window_start": starts}
    columns |= {"position": starts + 2**19, "deleted_length": deleted_length, "inserted": ""}
    pd.DataFrame(columns).to_csv(folder / "apart.tsv", sep="\t", index=False)
    return folder / "apart.tsv"


@numba.njit
def _keep_multiplying(left, right, out, times):
    for _ in range(times):
        multiply(left, right, out, 0, left.shape[1])


def _share_of_peak() -> Iterator[Row]:
    """Peak is the rate of matrix products that never leave the first-level cache."""

    def cpu_ms(work) -> float:
        times = []
        for _ in range(9):
            began = time.thread_time()
            work()
            times.append(1000 * (time.thread_time() - began))
        return float(np.median(times))

    rng = np.random.default_rng()
    left, right = aligned(rng.random((1, 40, 96))), as_panels(rng.random((1, 96, 48)))
    products = partial(_keep_multiplying, left, right, aligned(np.zeros((1, 40, 48))), 50_000)
    peak_gflops = 2 * 40 * 96 * 48 * 50_000 / cpu_ms(products) / 1e6

    engine = CpuEngine(read_weights(WEIGHTS, AKITA))
    genome, windows = Genome({"c": rng.integers(4, size=2**20, dtype="u1")}), [Window("c", 0)]
    alignments = [align(windows[0], genome, AKITA.geometry)]
    towers = Akita(engine, AKITA)._towers(genome, windows, alignments)
    for part, gflop, work in (
        ("tower", TOWER_GFLOP, lambda: Akita(engine, AKITA)._towers(genome, windows, alignments)),
        ("head", HEAD_GFLOP, lambda: list(Akita(engine, AKITA)._heads(alignments, towers, [0]))),
    ):
        at_peak = f"its {gflop:.1f} GFLOP at the peak of {peak_gflops:.0f} GFLOP/s"
        yield Row(f"one {part}", cpu_ms(work), "CPU-ms", 1000 * gflop / peak_gflops, at_peak)
