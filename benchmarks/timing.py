"""What every benchmark shares: a clock, the command, and a row of the table."""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Row:
    """One measurement, where less is better, beside its baseline from the same run."""

    work: str
    value: float
    unit: str
    baseline: float | None = None
    baseline_name: str = ""
    target: str = ""


@dataclass(frozen=True)
class Time:
    wall_s: float
    cpu_s: float


def _cpu_s() -> float:
    """CPU time of this process and all its descendants, living or finished."""
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [me, *me.children(recursive=True)])


def timed(work: Callable[[], object], repeats: int = 1) -> Time:
    """The median of `repeats` runs. CPU time ticks in 10 ms, so loop over anything shorter."""
    runs = []
    for _ in range(repeats):
        cpu_s, wall_s = _cpu_s(), time.perf_counter()
        work()
        runs.append(Time(time.perf_counter() - wall_s, _cpu_s() - cpu_s))
    return sorted(runs, key=lambda run: run.wall_s)[len(runs) // 2]


def command(*arguments: object, env: dict[str, str] | None = None) -> None:
    """Run `contactbench ARGUMENTS` as a user would."""
    program = Path(sys.executable).with_name("contactbench")
    done = subprocess.run([program, *map(str, arguments)], env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def peak_memory_gb(work: Callable[[], object]) -> tuple[Time, float]:
    """The time of `work`, and the most memory that any one process that it starts ever held."""
    me = psutil.Process()
    earlier, peak_bytes = set(me.children(recursive=True)), 0
    with ThreadPoolExecutor(1) as background:
        running = background.submit(timed, work)
        while not running.done():
            for process in set(me.children(recursive=True)) - earlier:
                with suppress(psutil.Error):
                    peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.2)
    return running.result(), peak_bytes / 1e9


def random_genome(path: Path, length_bp: int) -> Path:
    """A FASTA file with one random chromosome."""
    rng = np.random.default_rng()
    lines = np.frombuffer(b"ACGT", "u1")[rng.integers(4, size=(length_bp // 50, 51), dtype="u1")]
    lines[:, -1] = ord("\n")
    path.write_bytes(b">chr1\n" + lines.tobytes())
    return path
