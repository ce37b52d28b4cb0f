"""Random edits like a variant: of its kind, and within a factor of two of its length."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from contactbench.perturbations.edits import EDIT_COLUMNS, Edit
from contactbench.perturbations.eligibility import Eligibility
from contactbench.perturbations.genome import Codes, Genome, decode, reverse_complement
from contactbench.perturbations.variants.placing import LONGEST_SHARE
from contactbench.seeds import seeded


def background_classes(edits: pd.DataFrame) -> pd.Series:
    """Each edit's class, such as "deletion 64-127 bp"."""
    lengths = np.maximum(edits["deleted_length"], edits["inserted"].str.len()).clip(lower=1)
    least = 2 ** np.log2(lengths).astype(int)
    return edits["kind"] + " " + least.astype(str) + "-" + (2 * least - 1).astype(str) + " bp"


def draw_background(
    eligibility: Eligibility,
    classes: Sequence[str],
    count: int,
    window_bp: int,
    seed: int,
    crop_bp: int = 0,
) -> pd.DataFrame:
    """`count` edits of each class. All classes use the same windows, and so the same references.

    The edits lie on their maps, which leave out `crop_bp` at each end of the window.
    """
    windows = eligibility.draw(count, window_bp, seeded(seed, "background windows"))
    rows = []
    for name in classes:
        kind, lengths, _ = name.split()
        least, most = map(int, lengths.split("-"))
        most = min(most, int(LONGEST_SHARE * window_bp))
        if kind != "insertion":
            most = min(most, window_bp - 2 * crop_bp)
        least = min(least, most)
        rng = seeded(seed, name)
        for number, (chrom, start) in enumerate(windows.itertuples(index=False)):
            length_bp = int(rng.integers(least, most + 1))
            position = start + window_bp // 2 - length_bp // 2
            edit = _random_edit(kind, eligibility.genome, chrom, position, length_bp, rng)
            rows.append((f"{name} {number}", name, chrom, start, *edit))
    return pd.DataFrame(rows, columns=EDIT_COLUMNS)


def _random_edit(
    kind: str, genome: Genome, chrom: str, position: int, length_bp: int, rng: np.random.Generator
) -> Edit:
    """An edit of this kind and length at `position`, with random bases where it needs any."""
    old = genome.codes(chrom, position, position + length_bp)
    other_bases: Codes = (old + rng.integers(1, 4, length_bp, np.uint8)) % 4
    if kind == "deletion":
        return Edit(position, length_bp, "")
    if kind == "duplication":
        return Edit(position + length_bp, 0, decode(old))
    if kind == "inversion":
        return Edit(position, length_bp, decode(reverse_complement(old)))
    if kind == "insertion":
        # Real DNA from elsewhere, since a long random sequence is unlike anything inserted.
        source = int(rng.integers(genome.lengths[chrom] - length_bp))
        codes = genome.codes(chrom, source, source + length_bp)
        return Edit(position + length_bp // 2, 0, decode(np.where(codes < 4, codes, other_bases)))
    if kind == "indel":
        deleted_length, inserted_bp = rng.permutation([length_bp, int(rng.integers(1, length_bp))])
        return Edit(position, int(deleted_length), decode(other_bases[:inserted_bp]))
    return Edit(position, length_bp, decode(other_bases))
