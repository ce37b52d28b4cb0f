"""Pairs of a model's maps, as they are or sampled to a number of reads."""

from collections.abc import Iterator, Sequence

import numpy as np

from contactbench.maps import Map
from contactbench.perturbations.edits import Edit, Window
from contactbench.scoring.unpacking import frozen_pairs
from contactbench.suite.family import Inputs
from contactbench.suite.pair import Materials, Side, from_reads
from contactbench.suite.reads import draw_reads, plain_totals
from contactbench.suite.site_edits import SiteCase
from contactbench.suite.splits import PREDICTED
from contactbench.suite.table import Row


def windows_of(row: Row) -> list[Window]:
    """The predicted maps that a row needs. Each is kept as [start] or [start, frame, *edit]."""
    return [
        Window(row.chrom, start, Edit(*edited[1:]), edited[0])
        if edited
        else Window(row.chrom, start)
        for start, *edited in row.details.get("windows", [])
    ]


def edit_rows(
    inputs: Inputs, case: SiteCase, name: str, task: str, frame: str, answers: Sequence[float]
) -> Iterator[Row]:
    """Yield a row for each of the case's edits, with the matching one of `answers`.

    Every row gives the last edit's bins as its place, so the place does not reveal the answer.
    """
    block, geometry = case.block, inputs.geometry
    map_start, told = block.window_start + geometry.crop_bp, case.edits[-1]
    for edit, answer in zip(case.edits, answers, strict=True):
        # An edit that keeps the length is the same in every frame, and is predicted as `shifted`.
        edited = [block.window_start, frame if edit.growth_bp else "shifted", *edit]
        yield Row(
            task,
            block.split,
            PREDICTED,
            block.name,
            group="all",
            case=name,
            answer=answer,
            chrom=block.chrom,
            map_start=map_start,
            bin_bp=geometry.bin_bp,
            n_bins=geometry.n_bins,
            details={"windows": [[block.window_start], edited]},
            edit_start=(told.position - map_start) // geometry.bin_bp,
            edit_stop=(max(told.end - 1, told.position) - map_start) // geometry.bin_bp + 1,
        )


def sampled(row: Row, reads: int, draws: tuple[int, int]) -> Row:
    """The row, with each of its maps drawn as `reads` reads, from its seed in `draws`."""
    return row._replace(details={**row.details, "reads": reads, "draws": draws})


def make(row: Row, materials: Materials) -> tuple[Side, Side]:
    """Make a row's two maps: as predicted or, if the row gives a number of reads, sampled."""
    if "reads" not in row.details:
        reference, perturbed = _as_predicted(row, materials)
        return Side(reference), Side(perturbed)

    def side(window: Window, draw: int) -> Side:
        rates, weights = materials.rates(window, 0, row.n_bins)
        totals = plain_totals(row.details["reads"], row.n_bins)
        counts = draw_reads(rates, totals, row.n_bins, np.random.default_rng(draw))
        return from_reads(counts, weights)

    first, second = zip(windows_of(row), row.details["draws"], strict=True)
    return materials.shared(first, lambda: side(*first)), side(*second)


def true_change(row: Row, materials: Materials) -> Map:
    """The predicted perturbed map less the reference, of shape (bins, bins), with no sampling."""
    reference, perturbed = _as_predicted(row, materials)
    return perturbed - reference


def _as_predicted(row: Row, materials: Materials) -> tuple[Map, Map]:
    packed = [materials.predicted_map(window) for window in windows_of(row)]
    pairs = [(0, 1, row.n_bins)]
    return next(frozen_pairs(packed.__getitem__, pairs, materials.geometry.first_diagonal))
