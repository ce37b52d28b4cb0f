"""Users' own edits through the usual stages: a file of variants, or a region tiled with edits."""

import time
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Annotated

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.predict.command import predict_into
from contactbench.harness.predict.predictor import Predictor, find_predictor
from contactbench.harness.run import finish, score_run
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, command
from contactbench.harness.running.setting_groups import (
    BlacklistOptions,
    MachineOptions,
    ModelOptions,
    PresetOptions,
    ScreenOptions,
    Settings,
    without_flags,
)
from contactbench.harness.running.settings import resolve
from contactbench.harness.running.shared_options import Report, ScorerOptions
from contactbench.harness.score.command import check_scorers
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import require_space, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.variants.background import Background
from contactbench.harness.variants.cost import estimate
from contactbench.perturbations.genome import Genome
from contactbench.perturbations.variants.alleles import UNKNOWN_CHROMOSOME
from contactbench.perturbations.variants.files import read_variants
from contactbench.perturbations.variants.placing import variant_edits
from contactbench.perturbations.variants.tiling import tile_region
from contactbench.text.lines import read_lines


@dataclass(frozen=True, kw_only=True)
class OwnEditOptions(
    PresetOptions, ModelOptions, BlacklistOptions, ScreenOptions, ScorerOptions, MachineOptions
):
    """What `variants` and `mutagenesis` share. Their frame is always the reference's."""

    report: Report = True
    reverse_complement: Annotated[
        bool, Option("Average each map with that of the other strand.")
    ] = False
    shifts: Annotated[
        Sequence[int],
        Option(
            "Also average over the window moved by these many bp, as in --shifts -1 1.", many=True
        ),
    ] = ()


@dataclass(frozen=True)
class VariantOptions(OwnEditOptions):
    """The options of `contactbench variants`."""

    file: Annotated[
        Location,
        Option(
            "A .vcf, .vcf.gz or .bcf, a table with CHROM, POS, REF and ALT, or a .bed of regions, "
            "which are deleted unless it gives their types."
        ),
    ]
    out: Annotated[Location, Option("The run folder.", flag="--out")]
    _: KW_ONLY
    background: Annotated[
        int,
        Option(
            "Random edits of each type and length, for the percentiles; 0 for none.",
            limits=(0, 100_000),
        ),
    ] = 100
    dry_run: Annotated[
        bool, Option("Only check the variants, and state the cost in time and disk.")
    ] = False


@dataclass(frozen=True)
class MutagenesisOptions(OwnEditOptions):
    """The options of `contactbench mutagenesis`."""

    region: Annotated[
        str, Option("chrom:start-end, 0-based and half-open, no longer than one map.")
    ]
    out: Annotated[Location, Option("The run folder.", flag="--out")]
    _: KW_ONLY
    edit: Annotated[
        str,
        Option(
            "deletion removes each tile, and shuffle shuffles its bases in place.",
            choices=("deletion", "shuffle"),
        ),
    ] = "deletion"
    tile: Annotated[int, Option("The length of a tile in bp.")] = 200
    step: Annotated[
        int | None, Option("The bp from one tile's start to the next. Default: the tile's length.")
    ] = None


@without_flags(ScreenOptions)
@command(VariantOptions)
def score_variants(options: VariantOptions) -> pd.DataFrame:
    """Score each variant alone, in a window centred on it. The same command resumes it.

    Returns the scores or, for a `dry_run`, the table of edits.
    """
    began, folder = time.monotonic(), RunFolder(options.out)
    file, dry_run = options.file, options.dry_run
    with folder.lock():
        settings, predictor = _prepare(folder, options)
        genome, geometry = predictor.genome.open(), predictor.geometry
        variants = read_variants(Path(file))
        edits = variant_edits(variants, genome, geometry.window_bp, geometry.crop_bp, say)
        usable = _usable(folder, edits, genome, "variants", dry_run, [file])
        if n_far := (usable["caveat"] != "").sum():
            say(f"{n_far:,} of those lie far from their map's centre; see the column `caveat`.")
        background = None
        if options.background:
            background = Background(usable, options.background, settings, predictor)
        if not folder.record_file.exists() or dry_run:
            n_further = len(background.uncached()) if background else 0
            _state_cost(folder, usable, predictor, n_further, dry_run)
        if dry_run:
            return edits
        _require_same_checks(folder)
        identity = background.identity if background else {"background": 0}
        predict_into(folder, edits, settings, predictor, {"command": "variants"} | identity)
        if background:
            background.save(folder.background)
        scores = score_run(folder, settings)
        if options.report:
            finish(folder, scores, settings, began)
    return scores


@without_flags(ScreenOptions, BlacklistOptions)
@command(MutagenesisOptions)
def mutagenesis(options: MutagenesisOptions) -> pd.DataFrame:
    """Tile a region with edits, and get each score as a bedGraph track and a figure.

    Returns the scores.
    """
    began, folder = time.monotonic(), RunFolder(options.out)
    region, edit = options.region, options.edit
    with folder.lock():
        settings, predictor = _prepare(folder, options)
        step_bp = options.tile if options.step is None else options.step
        sizes = (options.tile, step_bp)
        genome, geometry = predictor.genome.open(), predictor.geometry
        edits = tile_region(genome, region, geometry, edit, *sizes, settings.seed)
        _usable(folder, edits, genome, "tiles", dry_run=False)
        identity = {"command": "mutagenesis", "region": region, "edit": edit, "tile, step": sizes}
        predict_into(folder, edits, settings, predictor, identity)
        scores = score_run(folder, settings)
        if options.report:
            finish(folder, scores, settings, began)
            say(f"  {'tracks':<10}  {folder.tracks}")
    return scores


def _prepare(folder: RunFolder, options: OwnEditOptions) -> tuple[Settings, Predictor]:
    """Check the settings, the scorers and the model, before any long work."""
    settings = replace(resolve(options.given, folder), frame="aligned")
    check_scorers(settings.scorers, settings.score_settings)
    return settings, find_predictor(settings).averaging(options.shifts, options.reverse_complement)


def _require_same_checks(folder: RunFolder) -> None:
    """Refuse to resume a folder from a release that did not check variants against map ends."""
    if folder.record_file.exists() and folder.perturbations.exists():
        names = next(read_lines(folder.perturbations), "").split()
        if "variant_id" in names and "caveat" not in names:
            raise InputError(
                f"{folder.path} was made by an earlier release, which read variants by other "
                "rules; choose another folder. `score` and `analyze` still work on that one."
            )


def _usable(
    folder: RunFolder,
    edits: pd.DataFrame,
    genome: Genome,
    noun: str,
    dry_run: bool,
    inputs: Sequence[Location] = (),
) -> pd.DataFrame:
    """The edits that can be scored, after saying why the others cannot."""
    usable, unusable = edits[edits["reason"] == ""], edits[edits["reason"] != ""]
    say(f"{len(usable):,} of {len(edits):,} {noun} can be scored.")
    unknown = edits.loc[edits["reason"] == UNKNOWN_CHROMOSOME, "chrom"].unique()
    names = f"the file has {', '.join(unknown[:4])}; the genome has {genome.listing}"
    reasons = unusable["reason"].value_counts()
    reasons = reasons.rename({UNKNOWN_CHROMOSOME: f"{UNKNOWN_CHROMOSOME} ({names})"})
    for reason, count in reasons.items():
        say(f"  {count:,}: {reason}")
    listing = folder.path / f"unusable_{noun}.tsv"
    if len(unusable) and (dry_run or usable.empty):
        ownership.reserve(folder.path, [listing], inputs)
        write_table(listing, unusable)
        say(f"They are listed in {listing}.")
    elif unusable.empty and not any(listing.exists() and listing.samefile(each) for each in inputs):
        ownership.discard(folder.path, [listing])  # left by a check of an earlier file
    if usable.empty:
        raise InputError(
            f"none of the {noun} can be scored, most often because {reasons.index[0]}."
        )
    return usable


def _state_cost(
    folder: RunFolder, edits: pd.DataFrame, predictor: Predictor, further: int, dry_run: bool
) -> None:
    """Say what the edits and `further` random ones will cost, and stop if the disk lacks room."""
    sentence, n_bytes = estimate(edits, predictor, further)
    say(sentence)
    if not dry_run:
        require_space(folder.path, n_bytes, "their maps")
