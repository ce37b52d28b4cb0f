"""`chess pairs`, `background`, `oe` and `synthetic`: files for the other commands to read."""

import re
from collections import defaultdict
from dataclasses import KW_ONLY, dataclass
from itertools import count
from pathlib import Path
from typing import Annotated

import numpy as np

from contactbench.harness.chess.options import OutFile
from contactbench.harness.chess.outputs import (
    BACKGROUND,
    OBSERVED_OVER_EXPECTED,
    PAIRS,
    output_path,
    reserve,
)
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, Options, command
from contactbench.harness.running.shared_options import Seed
from contactbench.harness.storage.rows import write_rows
from contactbench.maps import pack
from contactbench.models.hic.reader import open_contacts
from contactbench.models.hic.sparse_expected import divide_sparse_text
from contactbench.models.synthetic.design import DEEP, one_synthetic_map
from contactbench.models.synthetic.domains import BIN_BP, MOST_BINS
from contactbench.models.synthetic.trials import Condition
from contactbench.regions import Region, slide, whole_chromosomes
from contactbench.scoring.chess.alignment import MIN_BINS
from contactbench.text.sizes import assembly_sizes, read_sizes


@dataclass(frozen=True)
class WindowOptions(Options):
    """The options of the commands that write sliding windows along a genome."""

    genome: Annotated[Location, Option("Chromosome sizes, a Hi-C file, or a name like hg38.")]
    window: Annotated[int | str, Option("The windows' length, in bp or like 250kb.")]
    step: Annotated[int | str, Option("From one window's start to the next, likewise.")]
    out: OutFile


@dataclass(frozen=True, kw_only=True)
class PairsOptions(WindowOptions):
    """The options of `chess pairs`."""

    chromosome: Annotated[str | None, Option("Only this chromosome.")] = None
    file_input: Annotated[bool, Option("GENOME is a file, never a name.")] = False


@command(PairsOptions)
def write_scan_pairs(options: PairsOptions) -> None:
    """Write sliding windows as BEDPE, each paired with itself, for a genome scan."""
    sizes = _chromosome_sizes(str(options.genome), options.file_input)
    spans = whole_chromosomes(sizes, [options.chromosome] if options.chromosome else [])
    windows = slide(spans, options.window, options.step)
    rows = ((*region[:3], *region[:3], k, ".", "+", "+") for k, region in enumerate(windows))
    write_rows(output_path(options.out, [options.genome], PAIRS), rows)


@dataclass(frozen=True, kw_only=True)
class BackgroundOptions(WindowOptions):
    """The options of `chess background`."""

    strand: Annotated[str | None, Option("+ or -. Default: both.", choices=("+", "-"))] = None


@command(BackgroundOptions)
def write_background(options: BackgroundOptions) -> None:
    """Write sliding windows over a genome, or chrom:start-end, as a background BED."""
    if span := re.fullmatch(r"(.+):(\d[\d,]*)-(\d[\d,]*)", str(options.genome)):
        spans = [Region(span[1], int(span[2].replace(",", "")), int(span[3].replace(",", "")))]
    else:
        spans = whole_chromosomes(_chromosome_sizes(str(options.genome)))
    row_numbers: dict[str, count[int]] = defaultdict(count)
    rows = (
        (*region[:3], next(row_numbers[region.chrom]), ".", strand)
        for region in slide(spans, options.window, options.step)
        for strand in options.strand or ("+", "-")
    )
    write_rows(output_path(options.out, [options.genome], BACKGROUND), rows)


def _chromosome_sizes(genome: str, is_file: bool = False) -> dict[str, int]:
    if re.search(r"\.(m?cool|hic)($|@|::)", genome):
        return open_contacts(genome, balance=False).lengths
    return read_sizes(Path(genome)) if is_file or Path(genome).is_file() else assembly_sizes(genome)


@dataclass(frozen=True)
class ExpectedOptions(Options):
    """The options of `chess oe`."""

    matrix: Annotated[Location, Option("Rows of bin, bin and value.")]
    regions: Annotated[Location, Option("BED of its bins.")]
    out: OutFile


@command(ExpectedOptions)
def write_observed_over_expected(options: ExpectedOptions) -> None:
    """Divide a sparse text matrix by its expected values."""
    path = output_path(options.out, [options.matrix, options.regions], OBSERVED_OVER_EXPECTED)
    pixels = divide_sparse_text(Path(options.matrix), Path(options.regions))
    write_rows(path, ((row, column, f"{ratio:.6e}") for row, column, ratio in pixels))


@dataclass(frozen=True)
class SyntheticOptions(Options):
    """The options of `chess synthetic`."""

    out: Annotated[Location, Option("OUT.sparse and OUT.bed are written.")]
    _: KW_ONLY
    bins: Annotated[int, Option("Side, in bins of 10 kb.", limits=(MIN_BINS, MOST_BINS))] = 100
    depth: Annotated[int, Option("Reads per Mb.")] = DEEP
    noise: Annotated[float, Option("Share of reads moved at random.")] = 0.0
    factor: Annotated[
        float, Option("Paint the same domains on a map this many times as large.")
    ] = 1.0
    layout: Annotated[int, Option("Which domains and loops. True partners share it.")] = 0
    seed: Seed = 0


@command(SyntheticOptions)
def write_synthetic(options: SyntheticOptions) -> None:
    """Write one of the paper's synthetic maps, balanced, as sparse text."""
    condition = Condition(options.bins, options.depth, options.noise, options.factor)
    contacts, depth_reached = one_synthetic_map(condition, options.layout, options.seed)
    matrix_file, bin_file = Path(f"{options.out}.sparse"), Path(f"{options.out}.bed")
    reserve(matrix_file.parent, [matrix_file, bin_file])
    n_bins = len(contacts)
    write_rows(matrix_file, zip(*np.triu_indices(n_bins), pack(contacts).tolist(), strict=True))
    write_rows(bin_file, (("synthetic", k * BIN_BP, (k + 1) * BIN_BP) for k in range(n_bins)))
    say(f"result: {n_bins} bins at {depth_reached:,.0f} reads per Mb.")
