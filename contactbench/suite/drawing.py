"""From a seed and the inputs to the table of pairs. Nothing is predicted yet."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from contactbench.errors import InputError
from contactbench.maps import Geometry
from contactbench.perturbations.screen import Design
from contactbench.seeds import seeded
from contactbench.suite.catalogue import FAMILIES
from contactbench.suite.family import Inputs
from contactbench.suite.libraries import Library
from contactbench.suite.measured import measured_sets
from contactbench.suite.site_edits import SiteEdits, longest_site_bp
from contactbench.suite.splits import TEST, genome_blocks
from contactbench.suite.table import make_table

SMALLEST_WINDOW_BP = 512
FEWEST_BINS = 8

_GENOME_BLOCKS, _FEWEST_GENOME_BLOCKS = 30, 6


class Suite(NamedTuple):
    """The table of pairs, and sentences for the user on where the inputs fell short."""

    pairs: pd.DataFrame
    notes: list[str]


class NoRoom(InputError):
    """The model's maps, or the genome, are too small to hold the tasks."""


def draw_suite(
    design: Design,
    geometry: Geometry,
    reference_frame: str,
    libraries: Sequence[Library] = (),
    *,
    seed: int = 0,
    size: float = 1.0,
    made_from: str = "",
) -> Suite:
    """Draw the table of pairs, for every family of tasks and both splits.

    Parameters
    ----------
    design
        The genome, its eligible windows and its CTCF sites.
    geometry, reference_frame
        The model's.
    libraries
        From `libraries.as_libraries`. With none, there are no experiments.
    size
        Scales the number of cases in every task; 0.02 is enough for a test.
    made_from
        Text that names the model, its weights and the files' contents. It changes only the ids
        and the digest, so that the scores of one suite are not taken for another's.
    """
    if geometry.window_bp < SMALLEST_WINDOW_BP or geometry.n_bins < FEWEST_BINS:
        raise NoRoom(
            f"the model's window is {geometry.window_bp:,} bp and its map {geometry.n_bins} bins; "
            f"the tasks need at least {SMALLEST_WINDOW_BP} bp and {FEWEST_BINS} bins."
        )
    if not 0 < size <= 10:
        raise InputError(f"the suite's size is {size}; give a number above 0 and at most 10.")
    span_bp = geometry.window_bp + longest_site_bp(geometry)
    try:
        design.eligibility.require_windows(1, span_bp)
    except InputError as error:
        raise NoRoom(f"with room for the sites that the tasks insert, {error}") from error
    most_blocks = max(round(_GENOME_BLOCKS * size), _FEWEST_GENOME_BLOCKS)
    blocks = genome_blocks(design.eligibility, span_bp, most_blocks, seeded(seed, "genome blocks"))
    site_edits = SiteEdits(design, geometry, blocks, seed)
    sets = measured_sets(libraries, seeded(seed, "measured blocks"))
    inputs = Inputs(seed, size, geometry, reference_frame, blocks, site_edits, sets)
    if len(blocks) < most_blocks:
        inputs.notes.append(
            f"The genome has room for {len(blocks)} of {most_blocks} windows that do not overlap, "
            "so the intervals are wider."
        )
    rows = [
        row._replace(family=name)
        for name, family in FAMILIES.items()
        for row in family.draw(inputs)
    ]
    pairs = make_table(rows, made_from, seeded(seed, "order of pairs"))
    if not (pairs["split"] == TEST).any():
        raise NoRoom("the genome has no window for the test split; give a larger genome.")
    return Suite(pairs, site_edits.notes + inputs.notes)
