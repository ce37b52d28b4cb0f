"""Starting up, `generate`, `import`, and the two whole runs that `make benchmark` may make."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import contactbench as cb
from benchmarks.timing import DATA, Row, command, peak_memory_gb, random_genome, timed
from contactbench.perturbations.sites import MOTIF_BP, motif_weights


def rows() -> Iterator[Row]:
    yield Row("`--help`", timed(partial(command, "--help"), 9).wall_s, "s", target="0.3 s")
    scan_s_per_bp = timed(partial(_plain_scan, 10**7)).wall_s / 10**7
    with TemporaryDirectory() as name:
        scratch = Path(name)
        command(
            "run", "--preset", "offline", "--per-kind", 3, "--seed", 1, "--out", scratch / "warm"
        )
        for length_bp, per_kind, target in ((25_000_000, 750, ""), (250_000_000, 7500, "30 s")):
            for way in ("command", "Python"):
                genome = random_genome(scratch / "new.fa", length_bp)
                out = scratch / f"{way} {per_kind}"
                work = partial(command, "generate", out, "--genome", genome, "--per-kind", per_kind)
                if way == "Python":
                    work = partial(cb.generate, out, genome=genome, per_kind=per_kind)
                label = f"generate {3 * per_kind:,} edits on {length_bp // 10**6} new Mb, {way}"
                baseline = length_bp * scan_s_per_bp, "a NumPy scan alone, scaled from 10 Mb"
                yield Row(label, timed(work).wall_s, "s", *baseline, target)

        for count in (50, 500):
            maps = np.random.default_rng().standard_normal((count, 448, 448), dtype="f4")
            np.save(file := scratch / "maps.npy", maps + maps.swapaxes(1, 2))
            took = timed(
                partial(command, "import", file, file, "--out", scratch / f"import {count}")
            )
            yield Row(f"import {count} pairs, command", took.wall_s, "s")

        for label, options, target in (
            ("the offline preset", ["--preset", "offline"], "about a minute"),
            ("the sample config", ["--config", DATA / "sample.toml"], "10 minutes"),
        ):
            took, peak_gb = peak_memory_gb(
                partial(command, "run", *options, "--out", scratch / label)
            )
            yield Row(f"run {label}, suite and report included", took.wall_s, "s", target=target)
            yield Row("its largest process", peak_gb, "GB", target="1.5 GB")


def _plain_scan(length_bp: int) -> None:
    codes, weights = (
        np.random.default_rng().integers(4, size=length_bp, dtype="u1"),
        motif_weights(),
    )
    for matrix in (weights.astype("i2"), weights[::-1, ::-1].astype("i2")):
        scores = sum(matrix[:, k].take(codes[k : k - MOTIF_BP]) for k in range(MOTIF_BP))
        np.flatnonzero(scores > 800)
