"""The scores and the score stage, beside the plain versions that the tests check them against."""

import itertools
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.timing import Row, command, timed
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.command import score
from contactbench.harness.storage.batches import fill_store
from contactbench.harness.storage.store import StoreLayout
from contactbench.maps import Packed, pack
from contactbench.scoring.chess.run_background import POOL_SIZE, Case, background_statistics
from contactbench.scoring.chess.run_products import PackedMaps, references_per_block
from contactbench.scoring.pair import score_pair
from contactbench.scoring.plugins.made_up import made_up_pair
from tests.scoring import plain

PLAIN = "plain NumPy, SciPy and scikit-image"
N_BINS, SEED = 448, 2027

CHEAP_SCORER = """
import numpy as np
from contactbench import scorer

@scorer
def peak_change(reference, perturbed):
    return np.nanmax(np.abs(perturbed - reference))
"""
FIRST_RESULT = """
import sys, numpy as np
from contactbench import score_pair
score_pair(*np.load(sys.argv[1]))
"""


def cpu_ms_per_pair(function, pairs, rounds=1) -> float:
    function(*made_up_pair(60))
    work = pairs * rounds
    return 1000 * timed(lambda: [function(*pair) for pair in work]).cpu_s / len(work)


def pair_rows() -> Iterator[Row]:
    for n_bins, n_pairs, rounds, settings in [
        (448, 8, 20, None),
        (448, 8, 20, "2023"),
        (100, 20, 20, None),
        (2000, 1, 3, None),
    ]:
        pairs = [made_up_pair(n_bins, SEED + k) for k in range(n_pairs)]
        ours = cpu_ms_per_pair(partial(score_pair, settings=settings), pairs, rounds)
        theirs = cpu_ms_per_pair(partial(plain.all_scores, settings=settings), pairs)
        work = f"score_pair, all scores, {n_bins:,} bins" + ", 2023 settings" * bool(settings)
        yield Row(work, ours, "CPU ms a pair", theirs, PLAIN, "15 ms" if n_bins == N_BINS else "")


@cache
def _drawn(number: int) -> tuple[Packed, ...]:
    return tuple(pack(contacts, 2) for contacts in made_up_pair(N_BINS, SEED + number))


def packed_map(map_id: int) -> Packed:
    """Maps 3k, 3k + 1 and 3k + 2 are an edit's reference and its two perturbed maps."""
    edit, role = divmod(map_id, 3)
    reference, perturbed = _drawn(edit % 40)
    return (reference + (perturbed - reference) * (role / 2)) * (1 + edit / 10_000)


def background_row() -> Row:
    references = range(0, 3 * references_per_block(N_BINS), 3)
    maps, pool = PackedMaps(cache(packed_map), N_BINS, 2), range(1, 3 * POOL_SIZE, 3)
    cases = [Case(k, 0.9, np.ones(POOL_SIZE, bool)) for k in references]
    background_statistics(maps, cases, pool)
    ours = timed(lambda: background_statistics(maps, cases, pool)).cpu_s
    theirs = cpu_ms_per_pair(plain.chess_ssim, [made_up_pair(N_BINS, SEED)], 30) * POOL_SIZE
    work = f"CHESS background, a pool of {POOL_SIZE:,}"
    return Row(
        work, 1000 * ours / len(references), "CPU ms a reference", theirs, f"{PLAIN}, from 30"
    )


def make_run(folder: Path, n_edits: int) -> Path:
    """A store of edits in two frames, on windows that do not overlap."""
    edit = np.repeat(np.arange(n_edits), 2)
    table = pd.DataFrame({"id": [f"edit_{k}" for k in edit], "kind": "random_deletion"}).assign(
        chrom="chr1",
        window_start=edit * 2**20,
        frame=["shifted", "aligned"] * n_edits,
        cell_type="",
        map_start=edit * 2**20 + 2**16,
        bin_bp=2048,
        n_bins=N_BINS,
        reason="",
    )
    map_ids = np.column_stack([3 * edit, 3 * edit + np.tile([1, 2], n_edits)])
    provenance = {"source": "benchmark", "model": "made-up maps", "genome": "none", "seed": SEED}

    def plan(ids):
        chunks = np.array_split(ids, 1 + len(ids) // 100)
        return [lambda chunk=chunk: ((k, packed_map(int(k))) for k in chunk) for chunk in chunks]

    folder.mkdir()
    fill_store(
        folder / "maps.h5", StoreLayout(table, map_ids, 2, provenance), plan, Workers(1), "Maps"
    )
    return folder


def stage_rows(scratch: Path, plain_ms: float) -> Iterator[Row]:
    numbers = itertools.count()

    def unscored(run: Path) -> Path:
        folder = scratch / f"copy-{next(numbers)}"
        folder.mkdir()
        (folder / "maps.h5").symlink_to(run / "maps.h5")
        return folder

    small, medium = make_run(scratch / "small", 30), make_run(scratch / "medium", 400)
    score(unscored(small), workers=1)
    name = f"{PLAIN}, without the CHESS background"
    python = timed(partial(score, unscored(medium), workers=1))
    yield Row("score(), 800 rows, 1 worker", python.cpu_s / 0.8, "CPU ms a row", plain_ms, name)
    one, two = (timed(partial(command, "score", unscored(medium), "--workers", n)) for n in (1, 2))
    yield Row("contactbench score, 800 rows, 2 workers", two.wall_s, "s", one.wall_s, "1 worker")
    tiny = timed(partial(command, "score", unscored(small)))
    yield Row("contactbench score, 60 rows", tiny.wall_s, "s", 60 * plain_ms / 1000, name)
    shutil.rmtree(medium)

    large = make_run(scratch / "large", 3000)
    whole = timed(partial(command, "score", large))
    yield Row(
        "contactbench score, 6,000 rows", whole.cpu_s / 6, "CPU ms a row", plain_ms, name, "15 ms"
    )
    (scratch / "cheap.py").write_text(CHEAP_SCORER)
    added = timed(partial(command, "score", large, "--scorer", scratch / "cheap.py"))
    work = "contactbench score, a cheap scorer added to 3,000 pairs in two frames"
    yield Row(work, added.wall_s, "s", whole.wall_s, "scoring the run afresh")


def rows() -> Iterator[Row]:
    with threadpool_limits(1):
        per_pair = list(pair_rows())
        yield from per_pair
        yield background_row()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        np.save(scratch / "pair.npy", made_up_pair(N_BINS, SEED))
        program = [sys.executable, "-c", FIRST_RESULT, scratch / "pair.npy"]
        start = timed(lambda: subprocess.run(program, check=True), repeats=3)
        yield Row("a second score_pair process, start to result", start.wall_s, "s", target="2 s")
        yield from stage_rows(scratch, per_pair[0].baseline)
