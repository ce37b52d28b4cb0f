"""Scorers of a whole chromosome or a whole run: what they are given, and how they are called.

Such a scorer has two steps. Its `on` function looks at the whole once. The scorer itself then
reads each pair's value from what `on` returned.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import Chromosome, Map, Packed, Track
from contactbench.scoring.chess.run_products import references_per_block
from contactbench.scoring.contract import Scorer, Undefined
from contactbench.scoring.given_maps import Scoring
from contactbench.scoring.outcomes import Outcome, failure, outcome_of
from contactbench.scoring.signatures import GENOME_TRACKS
from contactbench.scoring.unpacking import frozen_pairs

if TYPE_CHECKING:  # score_pair starts faster without pandas
    import pandas as pd

Rows = NDArray[np.intp]

_MOST_ROWS_IN_A_BLOCK = 20_000  # variants may share a reference by the thousand


@dataclass(frozen=True, eq=False)
class Run:
    """Every pair of a run, as a scorer with `whole="run"` sees them."""

    table: "pd.DataFrame"
    """A row for each pair, with the labels of scores.tsv."""
    rows: Rows
    """The rows whose values are wanted now."""
    scores: NDArray[np.float64]
    """Every row's value of the score that the scorer `needs`, NaN where it has none; else 0s."""
    seed: int
    map_ids: NDArray[np.int64]
    """[row, (reference, perturbed)]: the maps' numbers, or -1 for a row without maps."""
    packed: Callable[[int], Packed]
    """Reads the upper triangle of the map with that number, from `first_diagonal` on."""
    first_diagonal: int

    @property
    def set_apart_by(self) -> list[str]:
        """The labels whose rows are never pooled: frame, cell type and any pair of samples."""
        labels = ["frame", "cell_type", "sample_reference", "sample_perturbed"]
        return [name for name in labels if name in self.table]

    def maps(self, row: int) -> tuple[Map, Map]:
        """One row's reference and perturbed maps, as a scorer of a pair receives them."""
        reference, perturbed = self.map_ids[row]
        if reference < 0:
            raise Undefined(f"row {row} has no maps")
        wanted = [(reference, perturbed, self.table["n_bins"].iloc[row])]
        return next(frozen_pairs(self.packed, wanted, self.first_diagonal))

    @property
    def inputs(self) -> tuple[Any, ...]:
        """What `on` receives."""
        return (self,)

    @property
    def places(self) -> list[tuple[Any, ...]]:
        """For each value that is wanted, what the scorer receives after the result of `on`."""
        return [(row,) for row in self.rows.tolist()]

    def find(self, name: str) -> None:
        """Give nothing for any name, since a run's scorer finds where each map lies in `table`."""


NO_GENOME_TRACKS = "it needs GC and transcription starts: give --genome and --genes"


class GenomeTracks(NamedTuple):
    """A value for each bin of a chromosome. GC is NaN where the bin's DNA is not known."""

    gc_share: Track
    n_transcription_starts: Track


@dataclass(frozen=True, eq=False)
class ChromosomePair:
    """One chromosome of two samples, and the (start, end) in bp of each window to score on it."""

    chrom: str
    reference: Chromosome
    perturbed: Chromosome
    windows_bp: Sequence[Sequence[int]]
    genome_tracks: GenomeTracks | None = None

    @property
    def inputs(self) -> tuple[Any, ...]:
        """What `on` receives."""
        return self.reference, self.perturbed

    @property
    def places(self) -> list[tuple[Any, ...]]:
        """Each window's ends in bins, which need not be whole."""
        offsets_bp = np.asarray(self.windows_bp) - self.reference.start_bp
        return list(map(tuple, (offsets_bp / self.reference.bin_bp).tolist()))

    def find(self, name: str) -> Any:
        """What a name gives; `counts` and `balanced` are both samples' sparse upper triangles."""
        if name == GENOME_TRACKS:
            if self.genome_tracks is None:
                raise Undefined(f"{NO_GENOME_TRACKS} that have {self.chrom}")
            return self.genome_tracks
        if name == "counts":
            return self.reference.counts, self.perturbed.counts
        if name == "balanced":
            return _balanced(self.reference), _balanced(self.perturbed)
        return {"chrom": self.chrom, "bin_bp": self.reference.bin_bp}[name]


def _balanced(chromosome: Chromosome) -> Any:
    """Each count times both its bins' weights, so NaN where one of them has none."""
    contacts, weights = chromosome.counts.tocoo().astype(np.float64), chromosome.weights
    contacts.data = contacts.data * weights[contacts.row] * weights[contacts.col]
    return contacts.tocsr()


def attempt_whole(
    scorers: Sequence[Scorer], whole: Run | ChromosomePair, *, strict: bool = False
) -> Iterator[list[Outcome]]:
    """For each scorer in turn, an outcome for each of the whole's places.

    Scorers with the same `on` and the same parameters for it share one call.
    """
    found: dict[tuple[Any, str], Any] = {}
    for scorer in scorers:
        in_bp = bool(scorer.lengths_bp)
        if isinstance(whole, ChromosomePair):
            scorer = scorer.in_bins(whole.reference.bin_bp)
        key = scorer.on, repr(scorer.on_arguments)
        try:
            if key not in found:
                found[key] = first_step(scorer, whole)
            asked = {name: whole.find(name) for name in scorer.own_asks}
        except (Exception, SystemExit) as error:
            if isinstance(error, InputError) and in_bp:  # as for a pair, it may suit other bins
                error = Undefined(f"in this map's bins, {error}")
            yield [failure(error, strict)] * len(whole.places)
            continue
        read = partial(scorer.function, *found[key], **asked, **scorer.own_arguments)
        yield [outcome_of(scorer, partial(read, *place), strict) for place in whole.places]


def first_step(scorer: Scorer, whole: Run | ChromosomePair) -> tuple[Any, ...]:
    """The scorer's first arguments: the result of `on`, or without one the whole itself."""
    if scorer.on is None:
        return whole.inputs
    asked = {name: whole.find(name) for name in scorer.on_asks}
    with Scoring():
        return (scorer.on(*whole.inputs, **asked, **scorer.on_arguments),)


def blocks_of_rows(run: Run) -> list[Rows]:
    """The run's wanted rows in short jobs, each of one size of map and alike in `set_apart_by`.

    Rows that share a reference lie together, and a block's references fit in a worker's memory.
    """
    blocks = []
    for group in run.table.groupby([*run.set_apart_by, "n_bins"]).indices.values():
        rows = np.intersect1d(group, run.rows)
        rows = rows[np.argsort(run.map_ids[rows, 0], kind="stable")]
        n_references = references_per_block(max(int(run.table["n_bins"].iloc[group[0]]), 1))
        firsts = np.unique(run.map_ids[rows, 0], return_index=True)[1]
        starts = np.union1d(firsts[::n_references], range(0, len(rows), _MOST_ROWS_IN_A_BLOCK))
        blocks += np.split(rows, starts.astype(int))[1:]
    return blocks
