"""Users' own edits through the usual stages: a file of variants, or a region tiled with edits."""

import time
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.predict.command import predict_into
from contactbench.harness.predict.predictor import Predictor, find_predictor
from contactbench.harness.run import finish, score_run
from contactbench.harness.running.console import say
from contactbench.harness.running.settings import Settings, resolve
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

_MOST_BACKGROUND = 100_000


def score_variants(
    file: str | PathLike[str],
    out: str | PathLike[str],
    *,
    background: int = 100,
    reverse_complement: bool = False,
    shifts: Sequence[int] = (),
    dry_run: bool = False,
    report: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Score each variant of a file alone, into a run folder, and return the scores.

    The parameters are the options of `contactbench variants`. A `dry_run` checks the file, states
    the cost and returns the table of edits. `report=False` stops after the scores.
    """
    began, folder = time.monotonic(), RunFolder(out)
    if not 0 <= background <= _MOST_BACKGROUND:
        raise InputError(f"--background is {background}; give 0 to {_MOST_BACKGROUND:,} edits.")
    with folder.lock():
        settings, predictor = _prepare(folder, options, shifts, reverse_complement)
        genome, geometry = predictor.genome.open(), predictor.geometry
        variants = read_variants(Path(file))
        edits = variant_edits(variants, genome, geometry.window_bp, geometry.crop_bp, say)
        usable = _usable(folder, edits, genome, "variants", dry_run, [file])
        if n_far := (usable["caveat"] != "").sum():
            say(f"{n_far:,} of those lie far from their map's centre; see the column `caveat`.")
        like = Background(usable, background, settings, predictor) if background else None
        if not folder.record_file.exists() or dry_run:
            _state_cost(folder, usable, predictor, len(like.uncached()) if like else 0, dry_run)
        if dry_run:
            return edits
        _require_same_checks(folder)
        identity = {"command": "variants"} | (like.identity if like else {"background": 0})
        predict_into(folder, edits, settings, predictor, identity)
        if like:
            like.save(folder.background)
        scores = score_run(folder, settings)
        if report:
            finish(folder, scores, settings, began)
    return scores


def mutagenesis(
    region: str,
    out: str | PathLike[str],
    *,
    edit: str = "deletion",
    tile: int = 200,
    step: int | None = None,
    reverse_complement: bool = False,
    shifts: Sequence[int] = (),
    report: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Tile a region with edits, into a run folder, and return their scores.

    The parameters are the options of `contactbench mutagenesis`. `report=False` stops after
    the scores and their tracks.
    """
    began, folder = time.monotonic(), RunFolder(out)
    with folder.lock():
        settings, predictor = _prepare(folder, options, shifts, reverse_complement)
        sizes = tile, tile if step is None else step
        genome, geometry = predictor.genome.open(), predictor.geometry
        edits = tile_region(genome, region, geometry, edit, *sizes, settings.seed)
        _usable(folder, edits, genome, "tiles", dry_run=False)
        identity = {"command": "mutagenesis", "region": region, "edit": edit, "tile, step": sizes}
        predict_into(folder, edits, settings, predictor, identity)
        scores = score_run(folder, settings)
        if report:
            finish(folder, scores, settings, began)
            say(f"  {'tracks':<10}  {folder.tracks}")
    return scores


def _prepare(
    folder: RunFolder, options: dict[str, Any], shifts: Sequence[int], both_strands: bool
) -> tuple[Settings, Predictor]:
    settings = replace(resolve(options, folder), frame="aligned")
    check_scorers(settings.scorer, settings.score_settings)
    return settings, find_predictor(settings).averaging(shifts, both_strands)


def _require_same_checks(folder: RunFolder) -> None:
    """Refuse to go on with variants that were not checked against their maps' ends."""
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
    inputs: Sequence[str | PathLike[str]] = (),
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
    sentence, n_bytes = estimate(edits, predictor, further)
    say(sentence)
    if not dry_run:
        require_space(folder.path, n_bytes, "their maps")
