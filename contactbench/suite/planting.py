"""Planting a change in reads whose truth is known.

A real library is split at random in two. One half is thinned evenly, and is the reference. The
other is thinned to the same total, in the shape of the change or, for a control, evenly. From a
predicted map, the two halves are independent draws.
"""

from collections.abc import Callable, Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np

from contactbench.maps import Map
from contactbench.models.hic.contacts import BinRange
from contactbench.suite.family import FEWEST_CASES, Inputs, in_turn, new_draw
from contactbench.suite.libraries import Library
from contactbench.suite.measured import Binned, MeasuredBlock, MeasuredSet
from contactbench.suite.pair import Materials, Side, WindowPixels, from_reads
from contactbench.suite.predicted import windows_of
from contactbench.suite.reads import (
    Counts,
    Values,
    draw_reads,
    pixel_order,
    plain_decay,
    plain_totals,
    square,
    thin_reads,
)
from contactbench.suite.shapes import draw_shape
from contactbench.suite.splits import PREDICTED, SPLITS, GenomeBlock, places
from contactbench.suite.table import Row

WINDOW_BINS = 80
READS_PER_PIXEL = 16
LARGEST_LOG_FOLD = 1.1
# Thinning can only raise a pixel above the others if they lose more, so a half has reads to spare.
MOST_LIBRARY_SHARE = 0.5 / np.exp(LARGEST_LOG_FOLD)

_FEWEST_READS = 200
_STRENGTH_STEPS = 6


class Spot(NamedTuple):
    """A window to plant in, as the row of a control, and where in it the change will lie."""

    row: Row
    place: float


def plantable_sets(inputs: Inputs) -> list[MeasuredSet]:
    """The measured sets in which changes may be planted.

    A set that is held out is kept for the experiments alone.
    """
    return [each for each in inputs.sets if not each.held_out]


def spots(inputs: Inputs, task: str, usual_count: int, rng: np.random.Generator) -> Iterator[Spot]:
    """Yield random windows to plant a task's changes in.

    About half are from predicted maps if there are measured sets too, and otherwise all.
    """
    count, sets = inputs.count(usual_count), plantable_sets(inputs)
    # Even the smallest suite needs two cases in each split, to compare with each other.
    n_predicted = max(count // 2, FEWEST_CASES) if sets else count
    n_bins = min(WINDOW_BINS, inputs.geometry.n_bins)
    place_in = {split: places(rng) for split in SPLITS}
    for number, block in zip(range(n_predicted), cycle(inputs.blocks)):
        first_bin = int(rng.integers(inputs.geometry.n_bins - n_bins + 1))
        row = predicted_row(inputs, block, first_bin, n_bins, rng)
        yield Spot(row._replace(task=task, case=f"{task} {number}"), next(place_in[row.split]))
    for measured in sets:
        binned = measured.binned[0]
        wide = [(block, each) for block in measured.blocks for each in binned.windows_in(block)]
        n_bins = min(WINDOW_BINS, binned.n_bins)
        n_measured = max((count - n_predicted) // len(sets), 2)
        for number, (region, window) in zip(range(n_measured), cycle(wide)):
            first = int(rng.integers(window.first, window.stop - n_bins + 1))
            part = BinRange(window.chrom, first, first + n_bins)
            library = binned.libraries[rng.integers(len(binned.libraries))]
            share = usable_share(binned, library, part)
            if found := measured_row(binned, library, region, part, share, rng):
                named = found._replace(task=task, case=f"{task} {measured.name} {number}")
                yield Spot(named, next(place_in[region.split]))


def predicted_row(
    inputs: Inputs, block: GenomeBlock, first_bin: int, n_bins: int, rng: np.random.Generator
) -> Row:
    """An unchanged pair, drawn from part of the block's predicted map. It has no task yet."""
    geometry = inputs.geometry
    details = {
        "windows": [[block.window_start]],
        "first_bin": first_bin,
        "totals": plain_totals(READS_PER_PIXEL * n_bins**2 / 2, n_bins),
        "draws": [new_draw(rng), new_draw(rng)],
    }
    map_start = block.window_start + geometry.crop_bp + first_bin * geometry.bin_bp
    where = block.chrom, map_start, geometry.bin_bp, n_bins
    return Row("", block.split, PREDICTED, block.name, PREDICTED, "", 0, *where, details)


def usable_share(binned: Binned, library: Library, window: BinRange) -> float:
    """The share of a library's reads that each map of a planted pair gets."""
    far_reads = binned.totals(library, window)[-1]
    wanted = plain_totals(READS_PER_PIXEL * window.n_bins**2 / 2, window.n_bins)[-1]
    return min(wanted / max(far_reads, 1), MOST_LIBRARY_SHARE)


def measured_row(
    binned: Binned,
    library: Library,
    block: MeasuredBlock,
    window: BinRange,
    share: float,
    rng: np.random.Generator,
) -> Row | None:
    """An unchanged pair, split from a library; None if the window has too few reads."""
    totals = [int(share * total) for total in binned.totals(library, window)]
    if totals[-1] < _FEWEST_READS:
        return None
    details = {
        "library": library.name,
        "missing": binned.missing(window),
        # A diagonal with a handful of reads might have too few of them in one half.
        "totals": [total if total >= 10 else 0 for total in totals],
        "draws": [new_draw(rng), new_draw(rng)],
    }
    where = window.chrom, binned.start_bp(window), binned.bin_bp, window.n_bins
    return Row("", block.split, binned.set, block.name, binned.set, "", 0, *where, details)


def strengths(weakest: float, strongest: float, rng: np.random.Generator) -> Iterator[float]:
    """Yield strengths z for `plant` without end, spread evenly in their logarithm.

    The range is wide, so that some defeat the best scorer, and few the worst.
    """
    for step in in_turn(range(_STRENGTH_STEPS), rng):
        yield weakest * (strongest / weakest) ** ((step + rng.random()) / _STRENGTH_STEPS)


def plant(spot: Spot, shape: str, z: float, rng: np.random.Generator) -> tuple[Row, Row]:
    """Make the rows of a control and of a planted change, in that order.

    They share their reference, their place and the seed of their noise.

    The change, of random sign, is as strong as makes it `z` standard errors of counting noise to
    someone who knows its shape. So a task is about as hard with any library or model.
    """
    row, draw = spot.row, new_draw(rng)
    pixels, start, end = draw_shape(shape, spot.place, row.n_bins, draw)
    far = pixel_order(row.n_bins).parts[-1]
    decay = plain_decay(row.n_bins)[far]
    information = row.details["totals"][-1] * (decay * pixels[far] ** 2).sum() / decay.sum() / 2
    log_fold = min(z / np.sqrt(information), LARGEST_LOG_FOLD) * rng.choice([-1, 1])
    control = row._replace(edit_start=int(start * row.n_bins), edit_stop=int(end * row.n_bins) + 1)
    change = {"shape": shape, "place": round(spot.place, 6), "shape_draw": draw}
    details = {**row.details, **change, "log_fold": round(float(log_fold), 6)}
    return control, control._replace(answer=1, details=details)


Sampler = Callable[[Values | None, np.random.Generator], Counts]
"""Gives a map's reads, with each flat pixel's chance multiplied by the given factor."""


def halves(row: Row, materials: Materials) -> tuple[Side, Sampler, Values]:
    """Split a row's reads in two, and make the reference from one half.

    Returns the reference, a function that draws reads from the other half, and each bin's weight.
    """
    n_bins, totals, draw = row.n_bins, row.details["totals"], row.details["draws"][0]

    def split() -> tuple[Side, WindowPixels]:
        rng = np.random.default_rng(draw)
        if row.source == PREDICTED:
            rest = materials.rates(windows_of(row)[0], row.details["first_bin"], n_bins)
            counts = draw_reads(rest.pixels, totals, n_bins, rng)
        else:
            library = materials.reads(row.details["library"], row)
            half = rng.binomial(library.pixels, 0.5).astype(np.int32)
            rest = library._replace(pixels=library.pixels - half)
            counts = thin_reads(half, None, totals, n_bins, rng)
        return from_reads(counts, rest.weights), rest

    reference, rest = materials.shared(draw, split)

    def sample(factor: Values | None, rng: np.random.Generator) -> Counts:
        if row.source != PREDICTED:
            return thin_reads(rest.pixels, factor, totals, n_bins, rng)
        rates = rest.pixels if factor is None else rest.pixels * factor
        return draw_reads(rates, totals, n_bins, rng)

    return reference, sample, rest.weights


def planted_factor(row: Row) -> Values | None:
    """By how much the change multiplies each flat pixel; None for a control."""
    details = row.details
    if "shape" not in details:
        return None
    shape = draw_shape(details["shape"], details["place"], row.n_bins, details["shape_draw"])
    return np.exp(details["log_fold"] * shape.pixels)


def make(row: Row, materials: Materials) -> tuple[Side, Side]:
    """Make a row's reference and its perturbed map, which holds any planted change."""
    reference, sample, weights = halves(row, materials)
    counts = sample(planted_factor(row), np.random.default_rng(row.details["draws"][1]))
    return reference, from_reads(counts, weights)


def true_change(row: Row, materials: Materials) -> Map:
    """The planted change as ln(fold change), of shape (bins, bins); all 0 for a control."""
    factor = planted_factor(row)
    if factor is None:
        return np.zeros((row.n_bins, row.n_bins))
    return square(np.log(factor), row.n_bins)
