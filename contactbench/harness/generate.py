"""The generate stage: from a genome to perturbations.tsv."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pandas as pd

from contactbench.digests import checksum
from contactbench.errors import InputError
from contactbench.harness.predict.predictor import find_geometry
from contactbench.harness.running.console import say
from contactbench.harness.running.genomes import blacklist_file, find_design, find_genome
from contactbench.harness.running.options import Location, Option, command
from contactbench.harness.running.setting_groups import PresetOptions, Settings
from contactbench.harness.running.settings import for_record, resolve
from contactbench.harness.storage.files import write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.perturbations.edits import read_edits
from contactbench.perturbations.screen import draw_screen


@dataclass(frozen=True)
class GenerateOptions(PresetOptions, Settings):
    """The options of `contactbench generate`."""

    out: Annotated[Location, Option("The run folder.")]


def _say_where(options: GenerateOptions, edits: pd.DataFrame) -> None:
    table = RunFolder(options.out).perturbations
    say(f"{len(edits):,} edits are in {table}; `predict` makes their maps.")


@command(GenerateOptions, then=_say_where)
def generate(options: GenerateOptions) -> pd.DataFrame:
    """Draw a screen's perturbations, and record the settings for the later stages.

    Returns the edits, which are also in OUT/perturbations.tsv.
    """
    folder = RunFolder(options.out)
    with folder.lock():
        settings = resolve(options.given, folder, default="quick")
        return generate_into(folder, settings, find_geometry(settings).window_bp)


def generate_into(folder: RunFolder, settings: Settings, window_bp: int) -> pd.DataFrame:
    """Draw the screen into a locked folder, and return its edits.

    A table that this stage wrote earlier is kept, with whatever its user has changed in it.
    """
    genome = find_genome(settings)
    blacklist = blacklist_file(settings)
    identity = {
        "command": "run",
        "genome_sha256": genome.sha256,
        "blacklist_sha256": blacklist and checksum(blacklist),
        "sites_sha256": settings.sites and checksum(Path(settings.sites)),
        "chroms": settings.chroms,
        "insertion_chroms": settings.insertion_chroms,
        "kinds": sorted(settings.kinds),
        "per_kind": settings.per_kind,
        "seed": settings.seed,
        "window_bp": window_bp,
    }
    earlier = folder.require_same(identity)
    if folder.perturbations.exists() and "per_kind" not in earlier:
        raise InputError(
            f"{folder.perturbations} was not generated here and will not be overwritten; choose "
            "another folder, or give it to `contactbench predict`."
        )
    if not folder.perturbations.exists():
        design = find_design(settings, genome.open(), window_bp)
        screen = draw_screen(design, settings.kinds, settings.per_kind, settings.seed)
        folder.claim(identity, settings=for_record(settings))
        write_table(folder.perturbations, screen)
    return read_edits(folder.perturbations)
