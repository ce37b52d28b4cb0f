"""CHESS and the preparation of Hi-C windows, beside chess-hic 0.3.8 and cooltools 0.7.1.

The peers run from an environment of their own, which $CONTACTBENCH_PEERS names. To make one:

    micromamba create -y -p ./peers -c conda-forge python=3.9 pip cython c-compiler
    ./peers/bin/pip install numpy==1.23.5 scipy==1.10.1 scikit-image==0.19.3 \\
        kneed==0.8.6 fanc==0.9.28 chess-hic==0.3.8 cooltools==0.7.1
    CONTACTBENCH_PEERS=./peers python -m benchmarks.hic

chess-hic is for non-commercial use. Without the peers, the rows have no baseline and say so.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.timing import DATA, Row, command, timed
from contactbench.harness.chess.inputs import write_scan_pairs
from contactbench.harness.chess.sim import chess_sim
from contactbench.models.hic.band import Band
from contactbench.models.hic.contacts import BinRange
from contactbench.models.hic.preparation import prepare
from contactbench.models.hic.reader import open_contacts

PEERS = (
    Path(os.environ["CONTACTBENCH_PEERS"]).absolute()
    if os.environ.get("CONTACTBENCH_PEERS")
    else None
)
NO_PEERS = "not run: set CONTACTBENCH_PEERS"

_BIN_BP, _WINDOW_BP = 5000, 1_000_000

_COOLTOOLS = """
import json, sys, time, warnings
import numpy as np
from cooltools.lib import numutils
from scipy.ndimage import gaussian_filter

def prepare(balanced, counts):
    present = ~np.isnan(balanced)
    m = numutils.adaptive_coarsegrain(balanced, counts, cutoff=3, max_levels=8)
    m = np.clip(np.log(numutils.observed_over_expected(m, present)[0]), -2, 2)
    m = np.clip(np.nan_to_num(numutils.interp_nan(m)), -2, 2)
    for diagonal in (-1, 0, 1):
        numutils.set_diag(m, 0, diagonal)
    return gaussian_filter(m, 1, mode="constant", truncate=2)

warnings.simplefilter("ignore")
seconds = []
for path in sys.argv[1:]:
    windows = np.load(path)
    prepare(*windows[0])
    began = time.process_time()
    maps = [prepare(*window) for window in windows]
    seconds.append((time.process_time() - began) / len(windows))
    np.save(path, maps)
print(json.dumps(seconds))
"""


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if DATA.is_dir():
            yield from _against_chess(folder)
            yield from _against_cooltools(folder)
        yield from _large_chromosome(folder)
        yield _many_samples(folder)


def _environment() -> dict[str, str]:
    """One core for both sides, and compiled bytecode kept, as in any installation."""
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    one_core = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    return kept | one_core


def _against_chess(folder: Path) -> Iterator[Row]:
    inputs, env, fifty = DATA / "chess/inputs", _environment(), folder / "fifty.bedpe"
    fly = f"{inputs}/wt.mcool@25000", f"{inputs}/zld.mcool@25000"
    cut = inputs / "ref.cool", inputs / "qry.cool"
    scan = DATA / "chess/expected/scan.bedpe"
    fifty.write_text("".join(scan.read_text().splitlines(keepends=True)[::4][:50]))
    # The original takes a dot for the strand opposite to +, so both tools are given the + it means.
    mixed = folder / "mixed.bedpe"
    mixed.write_text((inputs / "mixed.bedpe").read_text().replace("\t+\t.\n", "\t+\t+\n"))
    ours, theirs = folder / "ours.tsv", folder / "theirs.tsv"

    def peer(*arguments: object) -> None:
        assert PEERS
        words = [PEERS / "bin/chess", "sim", *map(str, arguments)]
        subprocess.run(words, env=env, check=True, capture_output=True)

    for warm_up in (lambda *a: command("chess", "sim", *a, env=env), *([peer] if PEERS else [])):
        warm_up(*cut, inputs / "bg.bedpe", theirs)
    cases = (
        ("scan of 216 windows", (*fly, scan), (), "10x"),
        ("background of 50 windows of 2 Mb", (*fly, fifty), ("--background-query",), "50x"),
        (
            "background of 50 small, unequal pairs",
            (*cut, mixed),
            ("--background-query",),
            "50x",
        ),
    )
    for name, files, flags, target in cases:
        cpu_s = timed(lambda: command("chess", "sim", *files, ours, *flags, env=env), 5).cpu_s  # noqa: B023
        baseline = timed(lambda: peer(*files, theirs, *flags)).cpu_s if PEERS else None  # noqa: B023
        if PEERS:
            a, b = (pd.read_csv(path, sep="\t", index_col="ID")["ssim"] for path in (ours, theirs))
            np.testing.assert_allclose(a[b.index], b, rtol=0, atol=1e-9)
        yield Row(
            f"chess sim, {name}",
            cpu_s,
            "CPU s",
            baseline,
            "chess-hic" if PEERS else NO_PEERS,
            target,
        )
    with threadpool_limits(1):
        yield Row(
            "chess_sim() in Python, scan of 216 windows",
            timed(lambda: chess_sim(*fly, scan), 3).cpu_s,
            "CPU s",
        )


def _against_cooltools(folder: Path) -> Iterator[Row]:
    file, stacks = open_contacts(DATA / "hic/gm12878_rep2_50kb.cool"), {}
    for n_bins in (100, 448):
        band, firsts = Band(file, n_bins), np.linspace(330, 950 - n_bins, 20).astype(int).tolist()
        windows = [BinRange("21", first, first + n_bins) for first in firsts]
        stacks[n_bins] = np.array(
            [(band.balanced(window), band.counts(window)) for window in windows]
        )
        np.save(folder / f"{n_bins}.npy", stacks[n_bins])
    baselines = [None] * len(stacks)
    if PEERS:
        words = [PEERS / "bin/python", "-c", _COOLTOOLS, *(folder / f"{n}.npy" for n in stacks)]
        done = subprocess.run(words, env=_environment(), check=True, capture_output=True)
        baselines = [1000 * seconds for seconds in json.loads(done.stdout)]
    for (n_bins, stack), baseline in zip(stacks.items(), baselines, strict=True):
        maps = [prepare(*window) for window in stack]
        if PEERS:
            np.testing.assert_allclose(maps, np.load(folder / f"{n_bins}.npy"), rtol=0, atol=1e-6)
        repeated = list(stack) * (2000 // n_bins)
        cpu_s = timed(lambda: [prepare(*window).shape for window in repeated], 3).cpu_s  # noqa: B023
        name = "cooltools" if PEERS else NO_PEERS
        yield Row(
            f"prepare a {n_bins}-bin window",
            1000 * cpu_s / len(repeated),
            "CPU ms",
            baseline,
            name,
            "3x",
        )


def _simulate(path: Path, length_bp: int, seed: int) -> None:
    """A cooler in which every pixel within 1.25 windows of the diagonal is stored."""
    n_bins, reach = length_bp // _BIN_BP, _WINDOW_BP * 5 // 4 // _BIN_BP
    columns = np.arange(n_bins, dtype=np.int32)[:, None] + np.arange(reach, dtype=np.int32)
    counts = 1 + np.random.default_rng(seed).poisson(200 / np.arange(1, reach + 1), columns.shape)
    stored = columns < n_bins
    with h5py.File(path, "w") as file:
        file.attrs["bin-size"] = _BIN_BP
        file["chroms/name"], file["chroms/length"] = [b"chr1"], [length_bp]
        file["indexes/chrom_offset"] = [0, n_bins]
        file["indexes/bin1_offset"] = np.r_[0, stored.sum(axis=1).cumsum()]
        file["bins/weight"] = np.where(np.arange(n_bins) % 97, 0.02, np.nan)
        for name, values in (("bin2_id", columns), ("count", counts.astype(np.int32))):
            packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
            file.create_dataset(f"pixels/{name}", data=values[stored], **packing)


def _measure(*arguments: object) -> tuple[float, float]:
    """A command's CPU seconds and peak GB. It reports its own peak, free of this process's."""
    script = (
        "import sys; from contactbench.harness.cli import main; main(sys.argv[1:]);"
        "print(next(s.split()[1] for s in open('/proc/self/status') if s.startswith('VmHWM')))"
    )
    words, peaks_kb = [sys.executable, "-c", script, *map(str, arguments)], []
    env = _environment()
    time = timed(
        lambda: peaks_kb.append(subprocess.check_output(words, env=env, stderr=subprocess.DEVNULL))
    )
    return time.cpu_s, int(peaks_kb[0]) * 1024 / 1e9


def _large_chromosome(folder: Path) -> Iterator[Row]:
    for length_mb in (25, 250):
        files, pairs = (
            [folder / f"{length_mb}_{seed}.cool" for seed in (0, 1)],
            folder / "scan.bedpe",
        )
        for seed, path in enumerate(files):
            _simulate(path, length_mb * 10**6, seed)
        n_windows = (length_mb * 10**6 - _WINDOW_BP) // 250_000 + 1
        write_scan_pairs(str(files[0]), _WINDOW_BP, 250_000, pairs)
        sliding = "--window", _WINDOW_BP, "--step", 250_000, "--no-report", "--workers", 1
        for name, arguments in (
            ("chess sim", ("chess", "sim", *files, pairs, folder / "scan.tsv")),
            ("compare", ("compare", *files, "--out", folder / f"run_{length_mb}", *sliding)),
        ):
            cpu_s, peak_gb = _measure(*arguments)
            work = f"{name}, {length_mb} Mb at 5 kb, {n_windows} windows"
            yield Row(work, 1000 * cpu_s / n_windows, "CPU ms a window", target="does not grow")
            yield Row(f"{work}: memory", peak_gb, "GB", target="under 2")


def _many_samples(folder: Path) -> Row:
    """Six samples in one run, beside a run for each of their 15 pairs."""
    files = [folder / f"sample_{seed}.cool" for seed in range(6)]
    for seed, path in enumerate(files):
        _simulate(path, 25 * 10**6, seed)
    options = "--window", _WINDOW_BP, "--no-report", "--workers", 1

    def cpu_s(some: Sequence[Path]) -> float:
        out = folder / "_".join(path.stem for path in some)
        return _measure("compare", *some, "--out", out, *options)[0]

    apart = sum(map(cpu_s, combinations(files, 2)))
    work = "compare, 6 samples of 25 Mb at 5 kb, 25 windows"
    return Row(work, cpu_s(files), "CPU s", apart, "a run for each pair")


if __name__ == "__main__":
    for row in rows():
        print(row, flush=True)
