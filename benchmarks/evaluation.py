"""The evaluate stage, and adding a plug-in to a large run, on the extrusion model."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import contactbench as cb
from benchmarks.scoring import CHEAP_SCORER
from benchmarks.timing import Row, command, peak_memory_gb, timed


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        small, large, plug_in = (Path(scratch, name) for name in ("small", "large", "peak.py"))
        cb.generate(small, preset="offline", per_kind=5, seed=2027)
        took = timed(partial(command, "evaluate", small, "--per-kind", 100, "--no-report"))
        yield Row("make and score the standard suite, no report", took.wall_s, "s")
        plug_in.write_text(CHEAP_SCORER)
        took = timed(partial(command, "evaluate", small, "--scorer", plug_in, "--no-report"))
        yield Row("a cheap scorer's verdict on it", took.wall_s, "s", target="15 s")

        options = "--preset", "offline", "--per-kind", 1000, "--seed", 2027, "--out", large
        whole, peak_gb = peak_memory_gb(partial(command, "run", *options))
        yield Row("run the offline preset with 1,000 a kind", whole.wall_s, "s")
        yield Row("its largest process", peak_gb, "GB", target="1.5 GB")
        took = timed(partial(command, "evaluate", large, "--scorer", plug_in))
        work = "add a cheap scorer to it: 3,000 pairs in two frames, suite and report"
        yield Row(work, took.wall_s, "s", whole.wall_s, "the run afresh", "30 s")
