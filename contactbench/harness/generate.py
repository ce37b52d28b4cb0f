"""The generate stage: from a genome to perturbations.tsv."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.predict.predictor import find_geometry
from contactbench.harness.running.genomes import blacklist_file, find_design, find_genome
from contactbench.harness.running.settings import Settings, resolve
from contactbench.harness.storage.files import checksum, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.perturbations.edits import read_edits
from contactbench.perturbations.screen import draw_screen


def generate(out: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Draw a screen's edits into OUT/perturbations.tsv, and return them.

    `options` are `preset`, `config` and the names of `Settings`.
    """
    folder = RunFolder(out)
    with folder.lock():
        settings = resolve(options, folder, default="quick")
        return generate_into(folder, settings, find_geometry(settings).window_bp)


def generate_into(folder: RunFolder, settings: Settings, window_bp: int) -> pd.DataFrame:
    """A table that this stage wrote earlier is kept, with whatever its user has changed in it."""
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
        folder.claim(identity, settings=settings.for_record())
        write_table(folder.perturbations, screen)
    return read_edits(folder.perturbations)
