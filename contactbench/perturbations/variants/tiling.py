"""Mutagenesis: a region tiled with deletions or in-place shuffles, all in one window."""

import re

import pandas as pd

from contactbench.errors import InputError
from contactbench.maps import Geometry
from contactbench.perturbations.edits import EDIT_COLUMNS, centred_start
from contactbench.perturbations.genome import Genome, N, decode
from contactbench.seeds import seeded


def tile_region(
    genome: Genome,
    region: str,
    geometry: Geometry,
    edit: str,
    tile_bp: int,
    step_bp: int,
    seed: int,
) -> pd.DataFrame:
    """Tile a region with edits, and return a table with a row for each tile.

    `tile_start` and `tile_end` give a tile's place in a track. A track's intervals may not overlap,
    so tiles that do are each shown as the `step_bp` at their middle.
    """
    if edit not in ("deletion", "shuffle"):
        raise InputError(f"there is no edit {edit!r}; choose deletion or shuffle.")
    chrom, start, end = _parse(region, genome, geometry)
    if not (0 < tile_bp <= end - start and step_bp > 0):
        raise InputError(
            f"--tile is {tile_bp} and --step {step_bp}; both must be positive, and a tile must fit "
            f"in the region's {end - start:,} bp."
        )
    window_start = int(centred_start((start + end) // 2, geometry.window_bp, genome.lengths[chrom]))
    map_start = window_start + geometry.crop_bp
    map_end = map_start + geometry.n_bins * geometry.bin_bp
    shown_bp = min(tile_bp, step_bp)
    rows = []
    for position in range(start, end - tile_bp + 1, step_bp):
        name = f"{chrom}:{position}-{position + tile_bp}"
        old = genome.codes(chrom, position, position + tile_bp)
        inserted = decode(seeded(seed, name).permutation(old)) if edit == "shuffle" else ""
        shown = position + (tile_bp - shown_bp) // 2
        change = (name, edit, chrom, window_start, position, tile_bp, inserted)
        reason = ""
        if (old == N).all():
            reason = "the tile is all N"
        elif position < map_start or position + tile_bp > map_end:
            reason = "the tile is too near its chromosome's end to lie on a map"
        rows.append((*change, shown, shown + shown_bp, reason))
    return pd.DataFrame(rows, columns=[*EDIT_COLUMNS, "tile_start", "tile_end", "reason"])


def _parse(region: str, genome: Genome, geometry: Geometry) -> tuple[str, int, int]:
    """The chromosome, start and end of a region's text, checked to fit on one map."""
    if not (parts := re.fullmatch(r"(.+):(\d+)-(\d+)", region.replace(",", "").strip())):
        raise InputError(f"the region is {region!r}; write it like chr20:3700000-3720000.")
    (chrom,), start, end = genome.choose([parts[1]]), int(parts[2]), int(parts[3])
    length, map_bp = genome.lengths[chrom], geometry.n_bins * geometry.bin_bp
    if length < geometry.window_bp:
        raise InputError(
            f"{chrom} has {length:,} bp, less than the model's window of {geometry.window_bp:,}; "
            "give a genome with the whole chromosome."
        )
    if not start < end <= length:
        raise InputError(f"{region} must end after its start, and within {chrom}'s {length:,} bp.")
    if end - start > map_bp:
        raise InputError(f"{region} is longer than one map, {map_bp:,} bp; split it.")
    return chrom, start, end
