"""Whether a larger change gets a larger score, within one window."""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np

from contactbench.maps import Map
from contactbench.suite import comparing, measures, planting, predicted
from contactbench.suite.family import Family, Inputs, in_turn, new_draw
from contactbench.suite.libraries import Library
from contactbench.suite.measured import Binned, MeasuredSet
from contactbench.suite.pair import Materials, Side
from contactbench.suite.shapes import SHAPES
from contactbench.suite.site_edits import COPIES
from contactbench.suite.table import Row

_COPIES_CASES, _STRENGTH_CASES, _TIME_CASES = 40, 100, 120
_COPIES_READS = 50_000
_STRENGTHS = (0, 0.125, 0.25, 0.5, 1)
_LARGEST_Z = 16.0
_FEWEST_TIMES = 3


def draw(inputs: Inputs) -> Iterator[Row]:
    """Yield series of rising doses: copies of a site, strengths of a change, and time courses."""
    for doses in *_copies(inputs), *_strengths(inputs):
        yield from _both_ways(doses)
    for measured in inputs.sets:
        yield from _time_course(inputs, measured)


def _both_ways(doses: list[Row]) -> Iterator[Row]:
    """Yield a series of doses twice, the second time with their seeds of noise in reverse order.

    So luck that happens to rise with the dose in one falls with it in the other.
    """
    for row, opposite in zip(doses, reversed(doses), strict=True):
        yield row._replace(group=row.case)
        details = {**row.details, "draws": opposite.details["draws"]}
        yield row._replace(group=f"{row.case}, reversed", details=details)


def _copies(inputs: Inputs) -> Iterator[list[Row]]:
    """Yield, for each place, a row for each number of copies of a CTCF site."""
    rng, wanted = inputs.rng("dose of copies"), inputs.count(_COPIES_CASES)
    cases = inputs.site_edits.copies(wanted)
    if len(cases) < wanted:
        inputs.notes.append(f"Only {len(cases)} of {wanted} places had room for copies of a site.")
    for number, case in enumerate(cases):
        reference_draw = new_draw(rng)
        name, frame = f"copies {number}", inputs.reference_frame
        yield [
            predicted.sampled(row, _COPIES_READS, (reference_draw, new_draw(rng)))
            for row in predicted.edit_rows(inputs, case, name, "copies", frame, COPIES)
        ]


def _strengths(inputs: Inputs) -> Iterator[list[Row]]:
    """Yield, for each window, a row for each strength of one planted change."""
    rng = inputs.rng("dose of strength")
    shapes = in_turn(list(SHAPES), rng)
    for spot in planting.spots(inputs, "strength", _STRENGTH_CASES, rng):
        _, strongest = planting.plant(spot, next(shapes), _LARGEST_Z, rng)
        doses = []
        for strength in _STRENGTHS:
            log_fold = round(strength * strongest.details["log_fold"], 6)
            details = {**strongest.details, "log_fold": log_fold}
            details["draws"] = details["draws"][0], new_draw(rng)
            doses.append(strongest._replace(answer=strength, details=details))
        yield doses


def _time_course(inputs: Inputs, measured: MeasuredSet) -> Iterator[Row]:
    """The first time against each later one, at the finest bins that have enough times."""
    courses = ((binned, _by_time(binned)) for binned in measured.binned)
    found = next((course for course in courses if len(course[1]) >= _FEWEST_TIMES), None)
    if found is None:
        return
    binned, by_time = found
    rng, task = inputs.rng(f"time course {measured.name}"), f"time course: {measured.name}"
    windows = [(block, each) for block in measured.blocks for each in binned.windows_in(block)]
    for number, (block, window) in enumerate(islice(cycle(windows), inputs.count(_TIME_CASES))):
        timed = [(some[rng.integers(len(some))], time) for time, some in by_time.items()]
        if far_reads := comparing.shallowest(binned, [each for each, _ in timed], window)[-1]:
            (first, _), *later = timed
            case = f"{task} {number}"
            for row in comparing.library_rows(binned, block, window, first, later, far_reads, rng):
                yield row._replace(task=task, case=case, group=case)


def _by_time(binned: Binned) -> dict[float, list[Library]]:
    times = np.unique([each.time for each in binned.libraries if each.time is not None]).tolist()
    return {time: [each for each in binned.libraries if each.time == time] for time in times}


def make(row: Row, materials: Materials) -> tuple[Side, Side]:
    """Make a row's two maps, from predictions, a planted change or real libraries, by its task."""
    makers = {"copies": predicted.make, "strength": planting.make}
    return makers.get(row.task, comparing.make)(row, materials)


def true_change(row: Row, materials: Materials) -> Map | None:
    """What was done to the perturbed map, as ln(fold change); None in a real time course."""
    known = {"copies": predicted.true_change, "strength": planting.true_change}
    return known[row.task](row, materials) if row.task in known else None


FAMILY = Family(
    "dose",
    "Does its score grow with the size of the change?",
    draw,
    make,
    true_change,
    measures.rank_correlation,
)
