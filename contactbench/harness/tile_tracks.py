"""A mutagenesis run's scores as bedGraph tracks."""

import re
from collections.abc import Iterable

import pandas as pd

from contactbench.harness.files import atomic
from contactbench.harness.folder import RunFolder


def write_tile_tracks(folder: RunFolder, scores: pd.DataFrame, names: Iterable[str]) -> None:
    """NAME.bedGraph for each score, or NAME.CELL_TYPE.bedGraph if there are several."""
    if folder.record().get("provenance", {}).get("source") != "mutagenesis":
        return
    by_cell_type = scores.groupby("cell_type")
    for name in names:
        for cell_type, tiles in by_cell_type:
            stem = f"{name}.{cell_type}" if len(by_cell_type) > 1 else name
            track = tiles[["chrom", "tile_start", "tile_end", name]].dropna()
            stem = re.sub(r"[^A-Za-z0-9.=,-]+", "_", stem).strip("_")[:100]
            with atomic(folder.tracks / f"{stem}.bedGraph") as scratch:
                track.to_csv(scratch, sep="\t", header=False, index=False, float_format="%.6g")
