"""`contactbench import`: a maps.h5 from maps that were predicted elsewhere."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass
from functools import partial
from os import fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.digests import checksum
from contactbench.errors import InputError
from contactbench.harness.running.batching import split_by_cost
from contactbench.harness.running.console import progress, say
from contactbench.harness.running.options import Location, Option, Options, command
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.command import check_scorers
from contactbench.harness.storage.batches import Batch, fill_store
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.store import StoreLayout
from contactbench.maps import MAX_BINS, Packed, pack
from contactbench.models.imported import StoredMap, find_pairs, split_location
from contactbench.models.imported_labels import read_labels, with_default_labels

_BATCH_VALUES = 30_000_000


@dataclass(frozen=True)
class ImportOptions(Options):
    """The options of `contactbench import`."""

    reference: Annotated[
        Location,
        Option(
            "A .npy, .npz or HDF5 file, or FILE::NAME for one array in it. Alone, it must hold "
            "arrays called reference and perturbed, at its top or in a group for each pair."
        ),
    ]
    perturbed: Annotated[Location | None, Option("The perturbed maps, in the same form.")] = None
    _: KW_ONLY
    out: Annotated[Location, Option("The run folder.")]
    table: Annotated[
        Location | None,
        Option(
            "A row for each pair, with an id and any of kind, chrom, map_start, bin_bp and your "
            "own."
        ),
    ] = None
    first_diagonal: Annotated[
        int | None,
        Option(
            "The first diagonal to keep. Packed upper triangles need it; it is often 2.",
            limits=(0, MAX_BINS),
        ),
    ] = None
    model: Annotated[str, Option("The model's name, for figures.")] = "imported maps"
    genome: Annotated[str, Option("The genome's name, for figures.")] = ""


def _say_where(options: ImportOptions, maps: Path) -> None:
    say(f"The maps are in {maps}; `score` compares them, and `analyze` draws the report.")


@command(ImportOptions, then=_say_where)
def import_maps(options: ImportOptions) -> Path:
    """Build a run folder's maps.h5 from ln(observed/expected) maps predicted elsewhere.

    Returns that file's path.
    """
    first_diagonal, model, genome = options.first_diagonal, options.model, options.genome
    given = (options.reference, options.perturbed)
    locations = [fspath(location) for location in given if location is not None]
    inputs = [(checksum(file), inside) for file, inside in map(split_location, locations)]
    folder = RunFolder(options.out)
    with folder.lock(), ExitStack() as files:
        scratch = files.enter_context(TemporaryDirectory(prefix=".unfinished-", dir=folder.path))
        names, *sides = zip(
            *find_pairs(locations, first_diagonal, files, Path(scratch)), strict=True
        )
        labels = pd.DataFrame({"id": names})
        if options.table:
            is_one_array = len({stored.name for stored in sides[1]}) == 1 and names[0] == "0"
            labels = read_labels(Path(options.table), names, is_one_array)
            check_scorers(labels=labels.columns)
        maps = list(dict.fromkeys(each for pair in zip(*sides, strict=True) for each in pair))
        numbers = {stored: number for number, stored in enumerate(maps)}
        map_ids = np.array([[numbers[stored] for stored in side] for side in sides]).T

        sizes = _checked_sizes(maps)[map_ids]
        if len(unequal := np.flatnonzero(sizes[:, 0] != sizes[:, 1])):
            raise InputError(
                f"pair {names[unequal[0]]!r} has maps of {sizes[unequal[0], 0]} and "
                f"{sizes[unequal[0], 1]} bins; a pair must cover the same bins."
            )
        provenance = {"source": "import", "model": model, "genome": genome, "seed": 0}
        labels = with_default_labels(labels).assign(n_bins=sizes[:, 0], reason="")
        layout = StoreLayout(labels, map_ids, min(first_diagonal or 0, sizes.min()), provenance)
        identity = {"command": "import", "maps": inputs, "first_diagonal": first_diagonal}
        identity |= {"table": layout.table_digest, "model": model, "genome": genome}
        folder.claim(identity, provenance=provenance)
        fill_store(folder.maps, layout, partial(_plan, maps, layout), Workers(1), "Storing maps")
    return folder.maps


def _checked_sizes(maps: list[StoredMap]) -> NDArray[np.int64]:
    """Each map's side in bins. Reading a map checks it, so a bad one stops the import early."""
    sizes = []
    with progress("Checking maps", len(maps)) as advance:
        for stored in maps:
            sizes.append(len(stored.read()))
            advance(1)
    return np.array(sizes)


def _plan(maps: list[StoredMap], layout: StoreLayout, map_ids: NDArray[np.intp]) -> list[Batch]:
    """Batches that read and pack these maps, each small enough for memory."""

    def read(some: NDArray[np.intp]) -> Iterator[tuple[int, Packed]]:
        return ((k, pack(maps[k].read(), layout.first_diagonal)) for k in some.tolist())

    n_values = np.diff(layout.offsets)[map_ids]
    return [partial(read, map_ids[part]) for part in split_by_cost(n_values, _BATCH_VALUES)]
