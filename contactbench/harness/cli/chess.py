"""`contactbench chess ...`, with the arguments and flags of CHESS 0.3.8."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from contactbench import __version__
from contactbench.harness.cli.options import ScorerOption, WorkersOption

app = App(
    name="chess",
    help="CHESS, with the original's commands and flags.",
    version=f"contactbench {__version__}, with the commands of CHESS 0.3.8",
    default_parameter=Parameter(negative=()),
)

Contacts = Annotated[
    str, Parameter(help="FILE.cool, FILE.mcool@25000, FILE.hic@25000[@VC], or sparse text.")
]
Pairs = Annotated[Path, Parameter(help="BEDPE of 6 or 10 columns, or BED.")]
Bins = Annotated[Path | None, Parameter(help="BED of the bins, if the matrix is sparse text.")]
Genome = Annotated[str, Parameter(help="Chromosome sizes, a Hi-C file, or a name like hg38.")]
Length = Annotated[str, Parameter(help="In bp, or like 250kb.")]
OutFile = Annotated[Path, Parameter(help="The file to write.")]
OutFolder = Annotated[Path, Parameter(help="The folder to write in.")]
Relative = Annotated[
    float, Parameter(alias="-r", help="Width of ssim's squares, as a share of the window.")
]
Seed = Annotated[int, Parameter(help="Seed of the random draws.")]
Test = Annotated[
    tuple[str, float] | None, Parameter(help="geq, leq, g or l, then a number.", show_default=False)
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Scoring:
    """The options of every command that scores pairs.

    Parameters
    ----------
    oe_input
        The matrices are observed/expected already.
    absolute_windowsize
        Width of ssim's squares in bins; overrides -r.
    mappability_cutoff
        Largest share of unmappable bins in either window.
    keep_unmappable_bins
        Do not remove unmappable bins before scoring.
    data_range
        Fix ssim's L, which by default spans each pair's values. The paper used 2.
    fill
        The observed/expected of a pixel with no reads: 1 or 0.
    thin
        Drop reads at random, so that every file is as deep as the shallowest.
    processes
        Processes to run.
    """

    reference_regions: Bins = None
    query_regions: Bins = None
    oe_input: bool = False
    relative_windowsize: Relative = 1.0
    absolute_windowsize: Annotated[int | None, Parameter(alias="-a")] = None
    mappability_cutoff: float = 0.1
    keep_unmappable_bins: bool = False
    data_range: float | None = None
    fill: float = 1.0
    thin: bool = False
    processes: Annotated[int, Parameter(alias="-p")] = 1


_USUAL = Scoring()


def _with_scoring(options: dict[str, Any]) -> dict[str, Any]:
    # -p says how many cores to use, and idle BLAS threads would spin on the others.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return vars(options.pop("scoring")) | options


@app.default
def _with_logging(
    *command: Annotated[str, Parameter(allow_leading_hyphen=True, show=False)],
    verbose: Annotated[
        int, Parameter(alias="-v", count=True, help="-v: warnings only. -vv is the default.")
    ] = 0,
    log_file: Annotated[Path | None, Parameter(alias="-l", help="Also log to this file.")] = None,
) -> None:
    from contactbench.errors import InputError
    from contactbench.harness.chess.log import check_log_file, logged

    if not command:
        app.help_print([])
    elif command[0] not in app:
        raise InputError(f"there is no chess command {command[0]!r}; see `contactbench chess -h`.")
    else:
        if log_file:
            check_log_file(log_file, command[1:])
        with logged(log_file, quiet=verbose == 1):
            app(command, result_action="return_value")


@app.command(sort_key=0)
def sim(
    reference: Contacts,
    query: Contacts,
    pairs: Pairs,
    out: OutFile,
    /,
    *,
    background_query: bool = False,
    limit_background: bool = False,
    background_regions: Path | None = None,
    scoring: Scoring = _USUAL,
) -> None:
    """Score the structural similarity of each pair of regions.

    Parameters
    ----------
    background_query
        Also compare each reference with every query window of its partner's length.
    limit_background
        Take those windows from the partner's chromosome only.
    background_regions
        Take them from this BED instead.
    """
    options = _with_scoring(dict(locals()))
    from contactbench.harness.chess.sim import sim_columns

    sim_columns(**options)


@app.command(sort_key=1)
def pairs(
    genome: Genome,
    window: Length,
    step: Length,
    out: OutFile,
    /,
    *,
    chromosome: Annotated[str | None, Parameter(help="Only this chromosome.")] = None,
    file_input: Annotated[bool, Parameter(help="GENOME is a file, never a name.")] = False,
) -> None:
    """Write sliding windows as pairs, for a genome scan."""
    from contactbench.harness.chess.windows import write_scan_pairs

    write_scan_pairs(genome, window, step, out, chromosome=chromosome, file_input=file_input)


@app.command(sort_key=2)
def background(
    genome: Genome,
    window: Length,
    step: Length,
    out: OutFile,
    /,
    *,
    strand: Annotated[
        str | None, Parameter(help="+ or -. Default: both.", allow_leading_hyphen=True)
    ] = None,
) -> None:
    """Write sliding windows over a genome, or chrom:start-end, as a background BED."""
    from contactbench.harness.chess.windows import write_background

    write_background(genome, window, step, out, strand=strand)


@app.command(sort_key=3)
def oe(matrix: Path, regions: Path, out: OutFile, /) -> None:
    """Divide a sparse text matrix by its expected values.

    Parameters
    ----------
    matrix
        Rows of bin, bin and value.
    regions
        BED of its bins.
    """
    from contactbench.harness.chess.oe import write_observed_over_expected

    write_observed_over_expected(matrix, regions, out)


@app.command(sort_key=4)
def extract(
    pairs: Pairs,
    reference: Contacts,
    query: Contacts,
    out: OutFolder,
    /,
    *,
    reference_regions: Bins = None,
    query_regions: Bins = None,
    windowsize: int = 3,
    sigma_spatial: float = 3,
    size_medianfilter: int = 9,
    closing_square: int = 8,
    pictures: int = 50,
) -> None:
    """Find the features that the query has gained and lost, and draw them.

    Parameters
    ----------
    windowsize
        Side of the bilateral filter, in bins.
    sigma_spatial
        Its spatial standard deviation.
    size_medianfilter
        Side of the median filter.
    closing_square
        Side of the square that joins nearby changes into one feature.
    pictures
        Draw at most this many pairs, those with the most change first.
    """
    options = dict(locals())
    from contactbench.harness.chess.extract import chess_extract

    chess_extract(**options)


@app.command(sort_key=5)
def crosscorrelate(
    features: Path,
    pairs: Pairs,
    out: OutFolder,
    /,
    *,
    normalize: bool = False,
    clusters: int | None = None,
    seed: Seed = 0,
) -> None:
    """Cluster extracted features, and describe each cluster by its shape.

    Parameters
    ----------
    features
        gained_features.tsv or lost_features.tsv.
    normalize
        Correlate patterns whatever their total signal, which otherwise dominates.
    clusters
        How many clusters. Default: at the elbow.
    """
    options = dict(locals())
    from contactbench.harness.chess.crosscorrelate import chess_crosscorrelate

    chess_crosscorrelate(**options)


@app.command(name="filter", sort_key=6)
def filter_(
    results: Annotated[Path, Parameter(help="A table from `chess sim`.")],
    pairs: Pairs,
    out: Annotated[Path, Parameter(help="The start of the names of the files to write.")],
    /,
    *,
    p_bg: Annotated[Test, Parameter(alias="-p")] = None,
    q_bg: Annotated[Test, Parameter(alias="-q")] = None,
    z_bg: Annotated[Test, Parameter(alias="-z")] = None,
    ssim: Annotated[Test, Parameter(alias="-s")] = None,
    sn: Annotated[Test, Parameter(alias="-n")] = None,
    z_ssim: Test = None,
    score: Annotated[str, Parameter(help="The column that becomes the BED score.")] = "ssim",
    genome_scan: Annotated[bool, Parameter(help="Write one BED, not one for each side.")] = False,
) -> None:
    """Keep the pairs that pass every threshold, as in --z-ssim leq -1.2 -n geq 0.6."""
    from contactbench.harness.chess.filter import chess_filter

    tests = {"p_bg": p_bg, "q_bg": q_bg, "z_bg": z_bg, "ssim": ssim, "SN": sn, "z_ssim": z_ssim}
    given = {column: test for column, test in tests.items() if test}
    chess_filter(results, pairs, out, tests=given, score=score, genome_scan=genome_scan)


@app.command(sort_key=7)
def control(
    reference: Contacts,
    query: Contacts,
    control: Contacts,
    pairs: Pairs,
    out: OutFile,
    /,
    *,
    threshold: Annotated[float, Parameter(help="Highest difference that is a change.")] = -0.1,
    control_regions: Bins = None,
    scoring: Scoring = _USUAL,
) -> None:
    """Find where the query is less like the reference than a third, control sample is."""
    options = _with_scoring(dict(locals()))
    from contactbench.harness.chess.control import chess_control

    chess_control(**options)


@app.command(sort_key=8)
def permute(
    reference: Contacts,
    query: Contacts,
    pairs: Pairs,
    out: OutFolder,
    /,
    *,
    permutations: Annotated[int, Parameter(help="How many times to shuffle partners.")] = 100,
    statistic: Annotated[
        Literal["z_bg", "ssim"], Parameter(help="What is averaged. ssim needs no background.")
    ] = "z_bg",
    seed: Seed = 0,
    scoring: Scoring = _USUAL,
) -> None:
    """Test whether syntenic pairs are more alike than the same regions paired at random."""
    options = _with_scoring(dict(locals()))
    from contactbench.harness.chess.permute import chess_permute

    chess_permute(**options)


@app.command(sort_key=9)
def synthetic(
    out: Annotated[Path, Parameter(help="OUT.sparse and OUT.bed are written.")],
    /,
    *,
    bins: int = 100,
    depth: int = 1_500_000,
    noise: float = 0.0,
    factor: float = 1.0,
    layout: int = 0,
    seed: Seed = 0,
) -> None:
    """Write one of the paper's synthetic maps, balanced, as sparse text.

    Parameters
    ----------
    bins
        Side of the map, in bins of 10 kb.
    depth
        Reads per Mb.
    noise
        Share of reads moved at random.
    factor
        Paint the same domains on a map this many times as large.
    layout
        Which arrangement of domains and loops. Maps that share it are true partners.
    """
    options = dict(locals())
    from contactbench.harness.chess.synthetic import write_synthetic

    write_synthetic(**options)


@app.command(sort_key=10)
def experiment(
    *,
    out: OutFolder,
    contacts: str | None = None,
    regions: Bins = None,
    scorer: ScorerOption = (),
    bins: int = 100,
    references: int | None = None,
    decoys: int | None = None,
    depth: tuple[int, ...] = (),
    noise: tuple[float, ...] = (),
    factor: tuple[float, ...] = (),
    relative_windowsize: Relative = 1.0,
    seed: Seed = 0,
    workers: WorkersOption = None,
) -> None:
    """Run the paper's noise, depth and size experiments, and check its claims.

    Parameters
    ----------
    contacts
        Take maps from this Hi-C file. Default: synthetic maps.
    bins
        Side of the reference maps.
    references
        Maps whose partner is sought. Default: 100, or 20 with --scorer.
    decoys
        Other maps that the partner must beat. Default: 1,000, or 100 with --scorer.
    depth
        Reads per Mb; repeatable. Default: 1500000, 100000 and 25000.
    noise
        Share of reads moved at random; repeatable. Default: 0 to 1 in nine steps.
    factor
        The query's size over the reference's; repeatable. Default: 0.2 to 1 in six steps.
    """
    options = dict(locals())
    from contactbench.harness.chess.experiment import chess_experiment

    chess_experiment(**options)
