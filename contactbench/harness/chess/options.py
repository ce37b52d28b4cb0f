"""The options that several CHESS commands share, under the flags of CHESS 0.3.8."""

from dataclasses import dataclass, fields
from typing import Annotated

from contactbench.harness.running.options import Location, Option, Options
from contactbench.models.hic.paired_files import MatrixSource
from contactbench.scoring.chess.alignment import DEFAULTS, ChessSettings

Contacts = Annotated[
    Location, Option("FILE.cool, FILE.mcool@25000, FILE.hic@25000[@VC], or sparse text.")
]
Pairs = Annotated[Location, Option("BEDPE of 6 or 10 columns, or BED.")]
BinFile = Annotated[Location | None, Option("BED of the bins, if the matrix is sparse text.")]
OutFile = Annotated[Location, Option("The file to write.")]
OutFolder = Annotated[Location, Option("The folder to write in.")]
RelativeWidth = Annotated[
    float, Option("Width of ssim's squares, as a share of the window.", short="-r")
]


@dataclass(frozen=True, kw_only=True)
class ScanOptions(Options):
    """The options of every command that scores pairs."""

    reference_regions: BinFile = None
    query_regions: BinFile = None
    oe_input: Annotated[bool, Option("The matrices are observed/expected already.")] = False
    relative_windowsize: RelativeWidth = DEFAULTS.relative_windowsize
    absolute_windowsize: Annotated[
        int | None, Option("Width of ssim's squares in bins; overrides -r.", short="-a")
    ] = None
    mappability_cutoff: Annotated[
        float, Option("Largest share of unmappable bins in either window.")
    ] = DEFAULTS.mappability_cutoff
    keep_unmappable_bins: Annotated[bool, Option("Score unmappable bins as they are.")] = False
    data_range: Annotated[
        float | None, Option("ssim's L. Default: each pair's range. The paper used 2.")
    ] = None
    fill: Annotated[float, Option("Observed/expected where there are no reads: 1 or 0.")] = 1.0
    thin: Annotated[bool, Option("Drop reads at random until the files are equally deep.")] = False
    processes: Annotated[int, Option("Processes to run.", short="-p", limits=(1, 10_000))] = 1

    def settings(self) -> ChessSettings:
        """The options that decide a pair's score, checked."""
        return ChessSettings(**{f.name: getattr(self, f.name) for f in fields(ChessSettings)})

    def sources(self, reference: Location, query: Location) -> tuple[MatrixSource, MatrixSource]:
        """The two files, each with its bins."""
        return (
            MatrixSource(reference, self.reference_regions, self.oe_input),
            MatrixSource(query, self.query_regions, self.oe_input),
        )
