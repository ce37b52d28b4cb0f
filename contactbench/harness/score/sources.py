"""What there is to score, in batches: a store's pairs, its chromosomes, or the run as a whole."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.harness.compare.chromosomes import chromosome_reader
from contactbench.harness.running.batching import split_by_cost
from contactbench.harness.score.genome_tracks import read_tracks, tracks_file
from contactbench.harness.storage.counts import counts_file, open_counts
from contactbench.harness.storage.store import NO_MAP, Pairs
from contactbench.maps import Map
from contactbench.regions import chromosome_finder
from contactbench.scoring.contract import Undefined
from contactbench.scoring.facts import CONTACTS, PairFacts
from contactbench.scoring.places import facts_at, locate_pairs
from contactbench.scoring.sharing import freeze
from contactbench.scoring.unpacking import frozen_pairs
from contactbench.scoring.wholes import ChromosomePair, GenomeTracks, Rows, Run, blocks_of_rows

# Stored batches are known by their number, so these are part of the cache's key.
BATCH_ROWS, BATCH_PIXELS = 64, 64 * 448**2

_latest_table: dict[str, pd.DataFrame] = {}  # in a worker, by the digest of its store


class PairSource(NamedTuple):
    """Pairs to score, with an id for each row, and the rows of each batch."""

    ids: Sequence[str]
    batches: list[Rows]
    read: Callable[[Rows], Callable[[], Any]]
    """Makes a picklable job that yields those rows' (reference, perturbed, `PairFacts`), with
    the maps frozen. See `Batch.read` for chromosomes and runs."""
    key: str = ""
    """Tells apart different pairs that are made from one store."""
    label: str = "Scoring"
    store: Pairs | None = None
    """The store whose rows these are. Without one, there is no whole chromosome or run."""
    is_by_chromosome: bool = False
    """Whether each batch already reads a whole chromosome."""


def split_rows(rows: Rows, n_bins: NDArray[np.int64]) -> list[Rows]:
    """Batches of these rows, in order, whose maps have these sides."""
    pixels = np.maximum(n_bins**2, BATCH_PIXELS // BATCH_ROWS)
    return [rows[batch] for batch in split_by_cost(pixels, BATCH_PIXELS)]


def stored(pairs: Pairs) -> PairSource:
    """A store's rows that have maps, with those of one reference side by side."""
    maps = np.column_stack([pairs.map_ids, pairs.table["n_bins"]])
    places = locate_pairs(pairs.table)
    rows = np.argsort(pairs.map_ids[:, 0], kind="stable")
    rows = rows[pairs.map_ids[rows, 0] != NO_MAP]
    read = partial(_read_pairs, pairs.path.absolute(), pairs.finished)
    has_counts = not _is_predicted(pairs) and counts_file(pairs.path).exists()
    return PairSource(
        pairs.table["id"].tolist(),
        split_rows(rows, maps[rows, 2]),
        lambda some: partial(read, maps[some].tolist(), places[some]),
        key="with counts " if has_counts else "",
        store=pairs,
    )


def _is_predicted(pairs: Pairs) -> bool:
    return bool(pairs.provenance.get("source") != "compare")


def _read_pairs(
    store: Path, finished: bool, maps: list[tuple[int, int, int]], places: NDArray[np.void]
) -> Iterator[tuple[Map, Map, PairFacts]]:
    """Each (reference map, perturbed map, n_bins) of a store, with the facts of its place."""
    with Pairs(store, finished=finished) as pairs, ExitStack() as opened:

        @cache
        def kept_counts() -> Any:
            counts = open_counts(store)
            return counts and opened.enter_context(counts)

        def read(name: str, map_ids: Sequence[int]) -> tuple[Map, ...] | None:
            if kept_counts() is None:
                return None
            both = [getattr(kept_counts(), name)(map_id) for map_id in map_ids]
            return None if any(each is None for each in both) else tuple(map(freeze, both))

        def facts(map_ids: Sequence[int], place: np.void) -> PairFacts:
            if _is_predicted(pairs):
                return facts_at(place, predicted=True)
            readers = {name: cache(partial(read, name, map_ids)) for name in CONTACTS}
            return facts_at(place, **readers)

        unpacked = frozen_pairs(pairs.packed, maps, pairs.first_diagonal)
        for (*map_ids, _), place in zip(maps, places, strict=True):
            yield *next(unpacked), facts(map_ids, place)


def chromosomes_of(source: PairSource) -> PairSource | None:
    """Batch the same rows by chromosome and pair of Hi-C files; None if there are no such files."""
    if source.is_by_chromosome:
        return source
    pairs = source.store
    if pairs is None or (reader := chromosome_reader(pairs.path.absolute())) is None:
        return None
    table, groups = pairs.table, defaultdict(list)
    # Without kept counts the samples are unknown, and the reader will say so.
    with open_counts(pairs.path) or nullcontext() as counts:
        for row, (chrom, map_ids) in enumerate(zip(table["chrom"], pairs.map_ids, strict=True)):
            if map_ids[0] != NO_MAP:
                samples = [counts.window(map_id).sample for map_id in map_ids] if counts else []
                groups[chrom, *samples].append(row)
    batches = [np.array(rows) for rows in groups.values()]

    path = tracks_file(pairs.path)
    genome_tracks = read_tracks(path) if path else {}
    spelled = chromosome_finder(genome_tracks)

    def read(rows: Rows) -> Callable[[], Any]:
        chrom = table["chrom"][rows[0]]
        tracks = genome_tracks.get(spelled(chrom) or "")
        windows_bp = table.loc[rows, ["window_start", "window_end"]].to_numpy().tolist()
        return partial(_read_chromosome, reader, chrom, int(rows[0]), windows_bp, tracks)

    return source._replace(batches=batches, read=read, key=f"chromosomes {source.key}")


@contextmanager
def _read_chromosome(
    reader: Callable[[str, int], Any],
    chrom: str,
    row: int,
    windows_bp: list[list[int]],
    tracks: GenomeTracks | None,
) -> Iterator[ChromosomePair]:
    try:
        reference, perturbed = reader(chrom, row)
    except InputError as error:  # a file has gone, which must not stop the other scores
        raise Undefined(str(error)) from error
    yield ChromosomePair(chrom, reference, perturbed, windows_bp, tracks)


def run_of(source: PairSource, scores: NDArray[np.float64], in_blocks: bool) -> PairSource | None:
    """The rows where `scores` is not NaN, in one batch or in blocks; None without a store."""
    if (pairs := source.store) is None:
        return None
    rows = np.flatnonzero((pairs.map_ids[:, 0] != NO_MAP) & ~np.isnan(scores))
    if in_blocks:
        batches = blocks_of_rows(_as_run(pairs, pairs.table, rows, scores))
    else:
        batches = [rows] if len(rows) else []
    read = partial(_read_run, pairs.path.absolute(), scores)
    key = f"run of {hashlib.sha256(scores.tobytes()).hexdigest()} "
    return source._replace(batches=batches, read=lambda some: partial(read, some), key=key)


@contextmanager
def _read_run(store: Path, scores: NDArray[np.float64], rows: Rows) -> Iterator[Run]:
    with Pairs(store) as pairs:
        if pairs.digest not in _latest_table:
            _latest_table.clear()
            _latest_table[pairs.digest] = pairs.table
        # A copy, since a plug-in may change what it is given.
        yield _as_run(pairs, _latest_table[pairs.digest].copy(), rows, scores)


def _as_run(pairs: Pairs, table: pd.DataFrame, rows: Rows, scores: NDArray[np.float64]) -> Run:
    seed = abs(pairs.provenance.get("seed") or 0)
    own = freeze(rows.copy()), freeze(scores.copy())
    return Run(table, *own, seed, pairs.map_ids, pairs.packed, pairs.first_diagonal)
