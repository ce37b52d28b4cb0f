"""CTCF sites, from a motif scan or from a BED file.

A table of sites has `chrom, start, end, motif_score, strand`; the score runs from 0 to 1.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.compiled import compiled
from contactbench.errors import InputError
from contactbench.perturbations.genome import Codes, Genome, N
from contactbench.regions import match_chromosomes
from contactbench.text.bed import BED_COLUMNS, read_bed
from contactbench.text.cells import MISSING_CELLS, numbers, refuse_rows

# JASPAR MA0139.1 (CC BY 4.0); the rows are A, C, G and T.
CTCF_COUNTS = np.array(
    [
        [87, 167, 281, 56, 8, 744, 40, 107, 851, 5, 333, 54, 12, 56, 104, 372, 82, 117, 402],
        [291, 145, 49, 800, 903, 13, 528, 433, 11, 0, 3, 12, 0, 8, 733, 13, 482, 322, 181],
        [76, 414, 449, 21, 0, 65, 334, 48, 32, 903, 566, 504, 890, 775, 5, 507, 307, 73, 266],
        [459, 187, 134, 36, 2, 91, 11, 324, 18, 3, 9, 341, 8, 71, 67, 17, 37, 396, 59],
    ]
)
MOTIF_BP = CTCF_COUNTS.shape[1]
CONSENSUS: Codes = CTCF_COUNTS.argmax(axis=0).astype(np.uint8)
SITE_THRESHOLD = 0.8

_PART_BP = 5
_PARTS = 4
_SCAN_BP = 2**24


class Matches(NamedTuple):
    """Matches to the CTCF motif: the first base, score from 0 to 1, and strand of each."""

    start: NDArray[np.int64]
    motif_score: NDArray[np.float64]
    is_forward: NDArray[np.bool_]


def motif_weights() -> NDArray[np.int64]:
    """JASPAR's integer log-odds, with a pseudocount of the root of the mean column total."""
    totals = CTCF_COUNTS.sum(axis=0)
    pseudocount = np.sqrt(totals.mean())
    odds = 4 * (CTCF_COUNTS + pseudocount / 4) / (totals + pseudocount)
    return np.rint(100 * np.log2(odds)).astype(np.int64)


@cache
def _part_scores() -> NDArray[np.int16]:
    """[strand, part, word]: what five bases add to the score; part 0 is the motif's last five."""
    weights = motif_weights()
    words = np.arange(4**_PART_BP)
    tables = np.zeros((2, _PARTS, len(words)), np.int16)
    for strand, matrix in enumerate([weights, weights[::-1, ::-1]]):
        for from_end in range(MOTIF_BP):
            part, place = divmod(from_end, _PART_BP)
            tables[strand, part] += matrix[words >> 2 * place & 3, MOTIF_BP - 1 - from_end]
    return tables


# The last 20 bases are kept as two bits each, so a 19-mer's score is four look-ups a strand.
@compiled(nogil=True)
def _scan(codes: Codes, tables: NDArray[np.int16], least: int) -> NDArray[np.int64]:
    """A (start, score, strand) row for each 19-mer that scores at least `least`."""
    found: list[int] = []
    word = clean_bp = 0
    for end in range(len(codes)):
        word = (word << 2 | codes[end] & 3) & (4 ** (_PARTS * _PART_BP) - 1)
        clean_bp = 0 if codes[end] == N else clean_bp + 1
        for strand in range(2):
            score = 0
            for part in range(_PARTS):
                score += tables[strand, part, word >> 2 * _PART_BP * part & 4**_PART_BP - 1]
            if score >= least and clean_bp >= MOTIF_BP:
                found.extend((end + 1 - MOTIF_BP, score, strand))
    return np.array(found, np.int64).reshape(-1, 3)


def find_matches(codes: Codes, threshold: float = SITE_THRESHOLD) -> Matches:
    """Every 19-mer, on either strand, whose relative motif score reaches `threshold`."""
    weights = motif_weights()
    lowest, highest = weights.min(axis=0).sum(), weights.max(axis=0).sum()
    least = int(np.ceil(lowest + threshold * (highest - lowest) - 1e-9))
    start, score, strand = _scan(np.require(codes, np.uint8, ["C", "W"]), _part_scores(), least).T
    return Matches(start, (score - lowest) / (highest - lowest), strand == 0)


def scan_genome(genome: Genome, chroms: Sequence[str]) -> pd.DataFrame:
    """Find the CTCF sites on both strands of these chromosomes, as a table of sites."""
    tables = []
    for chrom in chroms:
        for offset in range(0, max(genome.lengths[chrom], 1), _SCAN_BP):
            end = min(offset + _SCAN_BP + MOTIF_BP - 1, genome.lengths[chrom])
            matches = find_matches(genome.codes(chrom, offset, end))
            columns = {
                "chrom": chrom,
                "start": offset + matches.start,
                "end": offset + matches.start + MOTIF_BP,
                "motif_score": matches.motif_score,
                "strand": np.where(matches.is_forward, "+", "-"),
            }
            tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def read_regions(path: Path, genome: Genome, columns: Sequence[str] = BED_COLUMNS) -> pd.DataFrame:
    """A BED file's rows on this genome's chromosomes, in the genome's spelling."""
    bed = read_bed(path, columns)
    spelling = match_chromosomes(bed["chrom"].unique(), genome.lengths)
    if not spelling:
        raise InputError(
            f"no chromosome of {path} (such as {bed['chrom'].iloc[0]!r}) is in the genome, which "
            f"has {genome.listing}; give a file made for this genome."
        )
    return bed.assign(chrom=bed["chrom"].map(spelling)).dropna(subset="chrom")


def read_sites(path: Path, genome: Genome) -> pd.DataFrame:
    """Sites from a BED file or a JASPAR track, whose score is 1,000 times the motif score."""
    bed = read_regions(path, genome, [*BED_COLUMNS, "column 7"])
    past_end = bed["end"] > bed["chrom"].map(genome.lengths)
    rule = "is past its chromosome's end; give sites of the genome's own assembly"
    refuse_rows(bed, past_end, "end", path, rule)
    score = numbers(bed, "score", path)
    bed["motif_score"] = score / 1000 if score.max() > 1 else score
    bed["strand"] = _strands(bed, path)
    return bed[["chrom", "start", "end", "motif_score", "strand"]].reset_index(drop=True)


def _strands(bed: pd.DataFrame, path: Path) -> pd.Series:
    """+, - or a dot for each site. JASPAR's track has a p-value in column 6, and strands in 7."""
    columns = [name for name in ("strand", "column 7", "name") if bed[name].isin(["+", "-"]).any()]
    if not columns:
        numbered = bed["strand"].map({"1": "+", "+1": "+", "-1": "-"})  # as Ensembl writes them
        return numbered if numbered.notna().all() else pd.Series(".", bed.index)
    column = columns[0]
    unstated = bed[column].str.lower().isin([*MISSING_CELLS, "*"])
    is_strand = bed[column].isin(["+", "-"])
    refuse_rows(bed, ~is_strand & ~unstated, column, path, "is not a strand; write +, - or a dot")
    return bed[column].where(is_strand, ".")
