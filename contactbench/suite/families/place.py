"""Which window along two maps holds the change.

Every window takes its turn at holding one, against the others unchanged. So a scorer earns
nothing by favouring some windows, and loses if its scores are not comparable between them.
"""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from contactbench.models.hic.contacts import BinRange
from contactbench.suite import measures, planting
from contactbench.suite.family import Family, Inputs, in_turn
from contactbench.suite.shapes import SHAPES
from contactbench.suite.splits import SPLITS, places
from contactbench.suite.table import NO_PLACE, Row

_WINDOWS = 500
_Z_RANGE = (2.0, 30.0)


def draw(inputs: Inputs) -> Iterator[Row]:
    """Yield a control and a planted change for each window of each stretch, with no place told."""
    rng = inputs.rng("place")
    shapes, place_in = in_turn(list(SHAPES), rng), {split: places(rng) for split in SPLITS}
    strengths = planting.strengths(*_Z_RANGE, rng)
    for number, stretch in enumerate(_stretches(inputs, rng)):
        for position, row in enumerate(stretch):
            name = f"stretch {number}"
            named = row._replace(task="window", group=name, case=f"{name} window {position}")
            spot = planting.Spot(named, next(place_in[row.split]))
            for planted in planting.plant(spot, next(shapes), next(strengths), rng):
                yield planted._replace(edit_start=NO_PLACE, edit_stop=NO_PLACE)


def _stretches(inputs: Inputs, rng: np.random.Generator) -> Iterator[list[Row]]:
    """Runs of windows side by side, each run from one map or library and in one split."""
    count, sets = inputs.count(_WINDOWS), planting.plantable_sets(inputs)
    n_predicted = count // 2 if sets else count
    map_bins = inputs.geometry.n_bins
    n_bins = min(planting.WINDOW_BINS, map_bins // 2)
    n_stretches = max(n_predicted // (map_bins // n_bins), 2)
    for _, block in zip(range(n_stretches), cycle(inputs.blocks)):
        starts = range(rng.integers(map_bins % n_bins + 1), map_bins - n_bins + 1, n_bins)
        yield [planting.predicted_row(inputs, block, start, n_bins, rng) for start in starts]

    for measured in sets:
        binned = measured.binned[0]
        n_bins = min(planting.WINDOW_BINS, binned.n_bins)
        windows = [
            (block, BinRange(window.chrom, window.first, window.first + n_bins))
            for block in measured.blocks
            for window in binned.windows_in(block)[:1]
        ]
        rounds = max((count - n_predicted) // len(sets) // max(len(windows), 1), 1)
        for _, library in zip(range(rounds), cycle(binned.libraries)):
            # One share for all, so that windows differ in depth as they do along a real map.
            shares = [planting.usable_share(binned, library, window) for _, window in windows]
            rows = [
                planting.measured_row(binned, library, *each, float(np.median(shares)), rng)
                for each in windows
            ]
            for split in SPLITS:
                if len(stretch := [row for row in rows if row and row.split == split]) > 1:
                    yield stretch


FAMILY = Family(
    "place",
    "Does it point to the window that holds the change?",
    draw,
    planting.make,
    planting.true_change,
    measures.auroc_across_cases,
)
