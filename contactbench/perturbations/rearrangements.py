"""Telling inversions and tandem duplications from an edit's sequence, whatever it is called."""

from typing import NamedTuple

import numpy as np

from contactbench.perturbations.edits import Edit
from contactbench.perturbations.genome import Genome, encode, reverse_complement

# An inversion that was read from an assembly carries a few point changes too.
_MOST_MISMATCHES_PER_CHANGE = 0.1


class Inversion(NamedTuple):
    """[start, end) runs from the first base that an inversion changes to the last.

    `flank_bp` more bases on each side are each other's reverse complement, so the sequence does
    not say whether they were turned too.
    """

    start: int
    end: int
    flank_bp: int


def find_inversion(
    edit: Edit, genome: Genome, chrom: str, most_flank_bp: int = 0
) -> Inversion | None:
    """The inversion that an edit makes, or None if it makes none.

    The answer is the same whether or not the edit includes unchanged bases at its ends. Its
    `flank_bp` is measured up to `most_flank_bp`.
    """
    if edit.growth_bp:
        return None
    old, new = genome.codes(chrom, edit.position, edit.end), encode(edit.inserted)
    changed = np.flatnonzero(old != new)
    if not len(changed):
        return None
    first, last = int(changed[0]), int(changed[-1]) + 1
    mismatches = np.count_nonzero(new[first:last] != reverse_complement(old[first:last]))
    if mismatches > _MOST_MISMATCHES_PER_CHANGE * len(changed):
        return None
    start, end = edit.position + first, edit.position + last
    before = reverse_complement(genome.codes(chrom, start - most_flank_bp, start))
    unlike = np.flatnonzero(before != genome.codes(chrom, end, end + most_flank_bp))
    return Inversion(start, end, int(unlike[0]) if len(unlike) else most_flank_bp)


def repeats_what_precedes(edit: Edit, genome: Genome, chrom: str) -> bool:
    """Whether the edit is a tandem duplication, written as a copy put in after the original."""
    original = genome.text(chrom, edit.position - len(edit.inserted), edit.position)
    return not edit.deleted_length and original == edit.inserted
