"""A suite's pairs and the distortions, in batches for the scorers.

Pairs are seeded functions of the stored maps and the libraries. They would take several GB, so
each is made again whenever a scorer needs it.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from contactbench import suite
from contactbench.digests import checksum, code_version, digest
from contactbench.errors import InputError
from contactbench.harness.evaluate.samples import (
    ListedSample,
    first_changed,
    open_libraries,
    recorded_samples,
)
from contactbench.harness.evaluate.suite_folder import SuiteFolder
from contactbench.harness.score.sources import PairSource, split_rows
from contactbench.harness.storage.store import open_pairs
from contactbench.maps import Geometry, Map, Packed
from contactbench.models import hic
from contactbench.perturbations import distortions
from contactbench.perturbations.edits import Edit, Window
from contactbench.scoring.facts import PairFacts
from contactbench.scoring.unpacking import frozen_pairs
from contactbench.scoring.wholes import ChromosomePair
from contactbench.seeds import seeded
from contactbench.suite.chromosomes import WholeComparison, make_chromosomes, whole_comparisons
from contactbench.suite.making import make_pairs
from contactbench.suite.pair import Materials
from contactbench.suite.table import VERSION, identify

# How the table of a suite's maps.h5 describes each map
NO_EDIT = Edit(-1, 0, "")
WINDOW_COLUMNS = ["chrom", "window_start", "frame", "position", "deleted_length", "inserted"]


@dataclass(frozen=True)
class PairMaker:
    """What any process needs to make a suite's pairs."""

    store: Path
    store_stamp: tuple[str, int]  # workers outlive a command, and the store may be made again
    geometry: Geometry
    samples: tuple[ListedSample, ...]

    def materials(self) -> Materials:
        """This thread's materials, which keep what they last read."""
        return _materials(self, threading.get_ident())

    def read(self, rows: pd.DataFrame) -> Iterator[tuple[Map, Map, PairFacts]]:
        """These rows of the table of pairs, as scorers receive them."""
        for pair in make_pairs(rows, self.materials()):
            yield pair.reference, pair.perturbed, pair.facts

    @contextmanager
    def read_whole(self, comparison: WholeComparison) -> Iterator[ChromosomePair]:
        """Give a comparison's two whole chromosomes, as scorers receive them."""
        yield make_chromosomes(comparison, self.materials())


@lru_cache(maxsize=4)
def _materials(maker: PairMaker, thread: int) -> Materials:
    stored = open_pairs(maker.store)
    numbers = _map_numbers(stored.table)
    libraries = open_libraries(maker.samples)
    return Materials(lambda window: stored.packed(numbers[window]), maker.geometry, libraries)


def _map_numbers(table: pd.DataFrame) -> dict[Window, int]:
    """Each window's map id, from the table of a suite's maps.h5."""
    numbers = {}
    for number, chrom, start, frame, *edit in table[WINDOW_COLUMNS].itertuples(name=None):
        is_edited = Edit(*edit) != NO_EDIT
        numbers[Window(chrom, start, Edit(*edit) if is_edited else None, frame)] = number
    return numbers


def why_no_pairs(folder: SuiteFolder) -> str:
    """Say why the suite's pairs cannot be made and what to do, or return "" if they can be."""
    if not folder.has_maps:
        return f"{folder.path} has no maps; `contactbench evaluate` predicts them again"
    design = folder.design()
    if design["suite_version"] != VERSION:
        return f"{folder.path} is another version's suite; `contactbench evaluate` makes this one's"
    if changed := first_changed(recorded_samples(design)):
        return (
            f"{changed} has gone or changed since the suite was drawn; restore it, or give its "
            "table to `contactbench evaluate --samples`"
        )
    return ""


def pair_maker(folder: SuiteFolder) -> PairMaker:
    """The `PairMaker` of a suite's folder, or an InputError that says why it can make no pairs."""
    if reason := why_no_pairs(folder):
        raise InputError(f"{reason}.")
    with open_pairs(folder.maps) as stored:
        stamp = stored.digest, folder.maps.stat().st_mtime_ns
    return PairMaker(folder.maps, stamp, folder.geometry(), recorded_samples(folder.design()))


def pair_source(maker: PairMaker, pairs: pd.DataFrame, split: str | None) -> PairSource:
    """Batch the suite's pairs, or one split's, for the scorers.

    They keep the table's order, in which neighbours share their work.
    """
    wanted = np.flatnonzero(pairs["split"] == split) if split else np.arange(len(pairs))
    return PairSource(
        pairs["id"].tolist(),
        split_rows(wanted, pairs["n_bins"].to_numpy()[wanted]),
        lambda rows: partial(maker.read, pairs.iloc[rows]),
        digest([code_version(suite, hic), identify(pairs).digest, split]),
        "Scoring the suite",
    )


def chromosome_source(maker: PairMaker, pairs: pd.DataFrame, split: str | None) -> PairSource:
    """Batch the pairs of real libraries for scorers of whole chromosomes.

    A batch is one chromosome of two libraries; the suite's other pairs are in no batch.
    """
    comparisons = {each.rows[0]: each for each in whole_comparisons(pairs, split)}
    source = pair_source(maker, pairs, split)
    return source._replace(
        batches=[np.array(each.rows) for each in comparisons.values()],
        read=lambda rows: partial(maker.read_whole, comparisons[rows[0]]),
        key=f"chromosomes {source.key}",
        label="Scoring the experiments' chromosomes",
        is_by_chromosome=True,
    )


@dataclass(frozen=True)
class Distorter:
    """Makes the paper's distortions of a suite's template."""

    template: tuple[Packed, Packed] = field(repr=False)
    geometry: Geometry
    seed: int

    def distorted(self, change: str, level: float) -> Packed:
        """The packed template after a change, or as it is if `change` is empty."""
        domain, subdivided = self.template
        if not change:
            return domain
        # Levels share their random numbers, so that a curve shows the level and not the luck.
        rng = seeded(self.seed, change)
        return distortions.distort(domain, change, level, self.geometry, rng, subdivided)

    def read(self, steps: Sequence[tuple[str, float]]) -> Iterator[tuple[Map, Map, PairFacts]]:
        """The template against each (change, level). It lies nowhere, and has only a bin size."""
        maps, geometry = [("", 0.0), *steps], self.geometry
        numbered = [(0, number, geometry.n_bins) for number in range(1, len(maps))]
        facts = PairFacts(bin_bp=geometry.bin_bp, predicted=True)
        for reference, perturbed in frozen_pairs(
            lambda number: self.distorted(*maps[number]), numbered, geometry.first_diagonal
        ):
            yield reference, perturbed, facts


def distorter(folder: SuiteFolder) -> Distorter:
    """The `Distorter` of a suite's stored template, with the suite's seed."""
    return Distorter(folder.read_template(), folder.geometry(), folder.design()["seed"])


def distortion_source(folder: SuiteFolder) -> PairSource:
    """Batch the distortions for the scorers, with a pair for each row of `distortion_steps`."""
    maker = distorter(folder)
    steps = list(distortions.distortion_steps(maker.geometry).itertuples(index=False, name=None))
    return PairSource(
        [f"{change} {level:g}" for change, level in steps],
        split_rows(np.arange(len(steps)), np.full(len(steps), maker.geometry.n_bins)),
        lambda rows: partial(maker.read, [steps[row] for row in rows]),
        digest([code_version(distortions), checksum(folder.template)]),
        "Scoring the distortions",
    )
