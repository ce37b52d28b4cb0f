"""The evaluate stage on the extrusion model, and what it adds to scoring a new plug-in."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.scoring import CHEAP_SCORER
from benchmarks.timing import Row, command, timed
from contactbench.harness.evaluate import evaluate
from contactbench.harness.generate import generate
from contactbench.harness.predict import predict
from contactbench.harness.score import score

SEED = 2027


def add_scorer(folder: Path, plug_in: Path) -> None:
    command("score", folder, "--scorer", plug_in)
    command("analyze", folder)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        plain, small, large = (Path(scratch, name) for name in ("plain", "small", "large"))
        (plug_in := Path(scratch, "peak.py")).write_text(CHEAP_SCORER)
        generate(plain, preset="offline", per_kind=5, seed=SEED)
        predict(plain, plain)
        score(plain)
        for folder in (small, large):
            shutil.copytree(plain, folder)

        took = timed(lambda: command("evaluate", small, "--per-kind", 100, "--no-report"))
        yield Row("contactbench evaluate, 100 a kind, no report", took.wall_s, "s", target="20 s")
        took = timed(partial(evaluate, large, per_kind=1000, report=False))
        yield Row("evaluate(), 1,000 a kind, no report", took.wall_s, "s")
        took = timed(partial(evaluate, large, report=False))
        yield Row("evaluate() again, with nothing new", took.wall_s, "s")

        without = timed(partial(add_scorer, plain, plug_in)).wall_s
        took = timed(partial(add_scorer, large, plug_in))
        work = "score and analyze a cheap plug-in, with the tasks of 1,000 a kind"
        yield Row(work, took.wall_s, "s", without, "the same run without tasks", "6 s more")
