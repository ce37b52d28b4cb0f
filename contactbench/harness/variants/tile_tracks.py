"""A mutagenesis run's scores as bedGraph tracks."""

import pandas as pd

from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import atomic, file_stems
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest


def write_tile_tracks(folder: RunFolder, scores: pd.DataFrame) -> None:
    """NAME.bedGraph for each score, or NAME.CELL_TYPE.bedGraph if there are several."""
    columns = read_manifest(folder)["columns"]
    names = [name for name, about in columns.items() if about["role"] != "label"]
    by_cell_type = scores.groupby("cell_type")
    tracks = {
        f"{name}.{cell_type}" if len(by_cell_type) > 1 else name: (name, tiles)
        for name in names
        for cell_type, tiles in by_cell_type
    }
    files = {key: folder.tracks / f"{stem}.bedGraph" for key, stem in file_stems(tracks).items()}
    earlier = {file for file in ownership.owned(folder) if file.parent == folder.tracks}
    ownership.discard(folder, earlier - set(files.values()))
    ownership.reserve(folder, files.values())
    for key, (name, tiles) in tracks.items():
        track = tiles[["chrom", "tile_start", "tile_end", name]].dropna()
        with atomic(files[key]) as scratch:
            track.to_csv(scratch, sep="\t", header=False, index=False, float_format="%.6g")
