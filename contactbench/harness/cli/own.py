"""`contactbench variants`, `mutagenesis` and `import`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from contactbench.harness.cli.options import ModelOptions, ScoreOptions, chosen
from contactbench.harness.running.console import say

Switch = Annotated[bool, Parameter(negative=())]


@Parameter(name="*")
@dataclass(kw_only=True)
class AveragingOptions:
    """
    Parameters
    ----------
    reverse_complement
        Average each map with that of the other strand.
    shifts
        Also average over the window moved by these many bp, as in --shifts -1 1.
    """

    reverse_complement: Switch = False
    shifts: Annotated[tuple[int, ...], Parameter(consume_multiple=True)] = ()


def variants(
    file: Path,
    /,
    *,
    out: Path,
    background: int = 100,
    blacklist: str | None = None,
    dry_run: Switch = False,
    report: bool = True,
    averaging: AveragingOptions | None = None,
    model: ModelOptions | None = None,
    scoring: ScoreOptions | None = None,
) -> None:
    """Score each variant alone, in a window centred on it. The same command resumes it.

    Parameters
    ----------
    file
        A .vcf, .vcf.gz or .bcf, a table with CHROM, POS, REF and ALT, or a .bed of regions,
        which are deleted unless it gives their types.
    out
        The run folder.
    background
        Random edits of each type and length, for the percentiles; 0 for none.
    blacklist
        A BED file of regions for the background to avoid, or hg38 for ENCODE's.
    dry_run
        Only check the variants, and state the cost in time and disk.
    report
        Draw the figures and report.
    """
    from contactbench.harness.variants.command import score_variants

    options = chosen(averaging, model, scoring)
    score_variants(
        file,
        out,
        background=background,
        blacklist=blacklist,
        dry_run=dry_run,
        report=report,
        **options,
    )


def mutagenesis(
    region: str,
    /,
    *,
    out: Path,
    edit: Literal["deletion", "shuffle"] = "deletion",
    tile: int = 200,
    step: int | None = None,
    report: bool = True,
    averaging: AveragingOptions | None = None,
    model: ModelOptions | None = None,
    scoring: ScoreOptions | None = None,
) -> None:
    """Tile a region with edits, and get each score as a bedGraph track and a figure.

    Parameters
    ----------
    region
        chrom:start-end, 0-based and half-open, no longer than one map.
    out
        The run folder.
    edit
        Delete each tile, or shuffle its bases in place.
    tile
        The length of a tile in bp.
    step
        The bp from one tile's start to the next. Default: the tile's length.
    report
        Draw the figures and report.
    """
    from contactbench.harness.variants import command as stage

    stage.mutagenesis(
        region,
        out,
        edit=edit,
        tile=tile,
        step=step,
        report=report,
        **chosen(averaging, model, scoring),
    )


def import_maps(
    reference: str,
    perturbed: str | None = None,
    /,
    *,
    out: Path,
    table: Path | None = None,
    first_diagonal: int | None = None,
    model: str = "imported maps",
    genome: str = "",
) -> None:
    """Build a run folder's maps.h5 from ln(observed/expected) maps predicted elsewhere.

    Parameters
    ----------
    reference
        A .npy, .npz or HDF5 file, or FILE::NAME for one array in it. Alone, it must hold arrays
        called reference and perturbed, at its top or in a group for each pair.
    perturbed
        The perturbed maps, in the same form.
    out
        The run folder.
    table
        A row for each pair, with an id and any of kind, chrom, map_start, bin_bp and your own.
    first_diagonal
        The first diagonal to keep. Packed upper triangles need it; Akita's is 2.
    model
        The model's name, for figures.
    genome
        The genome's name, for figures.
    """
    from contactbench.harness import importing

    maps = importing.import_maps(
        reference,
        perturbed,
        out=out,
        table=table,
        first_diagonal=first_diagonal,
        model=model,
        genome=genome,
    )
    say(f"The maps are in {maps}; `score` compares them, and `analyze` draws the report.")
