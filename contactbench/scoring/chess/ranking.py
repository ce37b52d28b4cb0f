"""How alike many references and candidates are, as the CHESS paper's experiments measure it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np

from contactbench.errors import InputError
from contactbench.scoring.chess.alignment import enlarging_index, take_bins
from contactbench.scoring.chess.similarity import Matrix, square_width, ssim, ssim_from_sums
from contactbench.scoring.contract import Scorer
from contactbench.scoring.facts import PairFacts
from contactbench.scoring.given_maps import frozen_pair
from contactbench.scoring.outcomes import ERROR, attempt

CHESS = "CHESS"

Measure = Callable[[Matrix, Matrix], Matrix]
"""From two stacks of maps of one size to their (references, candidates) similarities."""

# The paper was written when L was fixed, and its squares were never narrower than this.
PAPER_DATA_RANGE = 2.0
_NARROWEST = 7

PAPER_RELATIVE_WIDTHS = (0.01, 0.05, 0.1, 0.2, 0.4, 0.5, 0.6, 0.8, 1.0)


def paper_width(n_bins: int, relative: float) -> int:
    """The side of ssim's squares in the paper, in bins, for a share of the map's side."""
    return max(_NARROWEST, square_width(n_bins, relative))


def ssim_table(references: Matrix, candidates: Matrix, width: int, data_range: float) -> Matrix:
    """table[r, c] = ssim(references[r], candidates[c]), for stacks of maps of one size."""
    offsets = range(references.shape[1] - width + 1)
    if len(offsets) > 2:
        return np.array([[ssim(x, y, width, data_range) for y in candidates] for x in references])
    # With so few squares, the products of all pairs are one matrix product for each square.
    squares = []
    for top, left in product(offsets, offsets):
        x, y = (
            maps[:, top : top + width, left : left + width].reshape(len(maps), -1) - 1
            for maps in (references, candidates)
        )
        sum_squares = np.vecdot(x, x)[:, None] + np.vecdot(y, y)
        sums = x.sum(axis=1)[:, None], y.sum(axis=1), sum_squares, x @ y.T
        squares.append(ssim_from_sums(*sums, width**2, data_range))
    return np.mean(squares, axis=0)


def measures(
    n_bins: int, relative_width: float, scorers: Sequence[Scorer], bin_bp: int
) -> dict[str, Measure]:
    """CHESS as the paper ran it and each scorer, by name, for O/E maps of `n_bins` bins."""
    width = paper_width(n_bins, relative_width)
    chess: Measure = partial(ssim_table, width=width, data_range=PAPER_DATA_RANGE)
    return {CHESS: chess} | {each.name: partial(_scorer_table, each, bin_bp) for each in scorers}


def _scorer_table(scorer: Scorer, bin_bp: int, references: Matrix, candidates: Matrix) -> Matrix:
    """Minus the scorer's disruption. Each map is frozen once, so its tracks are made once."""
    xs, ys = ([frozen_pair(m, m)[0] for m in np.log(maps)] for maps in (references, candidates))
    facts = PairFacts(bin_bp=bin_bp)
    table = np.empty((len(xs), len(ys)))
    for row, column in np.ndindex(table.shape):
        outcome = attempt(scorer, xs[row], ys[column], facts)
        if outcome.status == ERROR:
            raise InputError(f"the scorer {scorer.name} failed; mend it.\n{outcome.traceback}")
        table[row, column] = -outcome.value
    return table


def similarities(
    named: Mapping[str, Measure], references: Matrix, partners: Matrix, decoys: Iterable[Matrix]
) -> dict[str, tuple[Matrix, Matrix]]:
    """Compute each reference's similarity with its partner and every decoy, by each measure.

    The shapes are (references,) and (references, decoys). `decoys` come a stack at a time, and
    they and the partners are enlarged to the references' size.
    """
    index = enlarging_index(partners.shape[1], references.shape[1])

    def enlarged(stack: Matrix) -> Matrix:
        return np.array([take_bins(contacts, index) for contacts in stack])

    with_decoys: dict[str, list[Matrix]] = {name: [] for name in named}
    for stack in map(enlarged, decoys):
        for name, measure in named.items():
            with_decoys[name].append(measure(references, stack))
    pairs = list(zip(references[:, None], enlarged(partners)[:, None], strict=True))
    return {
        name: (np.array([measure(*pair).item() for pair in pairs]), np.hstack(with_decoys[name]))
        for name, measure in named.items()
    }


def formula_figures(reference: Matrix, decoy: Matrix) -> tuple[float, float]:
    """Two figures behind the paper's claims about ssim itself, for O/E maps of one size.

    They are the furthest that a map's ssim with itself is from 1 at any of the paper's widths, and
    the factor of ssim that compares the two maps' means.
    """
    widths = [paper_width(len(reference), relative) for relative in PAPER_RELATIVE_WIDTHS]
    worst = max(abs(ssim(reference, reference, width, PAPER_DATA_RANGE) - 1) for width in widths)
    flat_reference, flat_decoy = np.full((3, 3), reference.mean()), np.full((3, 3), decoy.mean())
    return worst, ssim(flat_reference, flat_decoy, data_range=PAPER_DATA_RANGE)
