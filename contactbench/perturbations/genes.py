"""GC content and transcription starts, which tell the active compartment from the inactive."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.perturbations.genome import Codes, N
from contactbench.text.bed import read_bed, read_fields

_C, _G = 1, 2
_GTF_FIELDS = 9
_TRANSCRIPT_ID = re.compile(r'transcript_id[ =]"?([^";]+)')
# The rows of a GTF that stand for transcripts, the best first. UCSC's may list only exons.
_LEVELS = {"transcript": 0, "mRNA": 0, "gene": 1, "exon": 2}


def gc_shares(
    codes: Codes, starts_bp: NDArray[np.int64], ends_bp: NDArray[np.int64]
) -> NDArray[np.float64]:
    """The share of G and C among each bin's known bases, or NaN if it has none."""
    shares = np.full(len(starts_bp), np.nan)
    for k, (start, end) in enumerate(zip(starts_bp.tolist(), ends_bp.tolist(), strict=True)):
        bases = codes[start:end]
        if n_known := np.count_nonzero(bases != N):
            shares[k] = np.count_nonzero((bases == _C) | (bases == _G)) / n_known
    return shares


def read_transcription_starts(path: Path) -> dict[str, NDArray[np.int64]]:
    """For each chromosome of a BED or GTF, the sorted 0-based first base of every transcript.

    One on the minus strand starts at its far end.
    """
    _, first_row = next(read_fields(path), (0, []))
    is_gtf = len(first_row) >= _GTF_FIELDS and first_row[6] in ("+", "-", ".", "?")
    spans = _read_gtf(path) if is_gtf and not first_row[1].isdecimal() else read_bed(path)
    positions = spans["start"].where(spans["strand"] != "-", spans["end"] - 1)
    return {
        str(chrom): np.sort(some.to_numpy(np.int64))
        for chrom, some in positions.groupby(spans["chrom"])
    }


def _read_gtf(path: Path) -> pd.DataFrame:
    """The chrom, start, end and strand of each transcript, in BED's coordinates."""
    best_level = max(_LEVELS.values())
    rows: list[tuple[str, str, str, int, int]] = []
    for line, fields in read_fields(path):
        if len(fields) < _GTF_FIELDS or not (fields[3].isdecimal() and fields[4].isdecimal()):
            raise InputError(
                f"{path} line {line} is {' '.join(fields)[:60]!r}; a GTF row has nine fields "
                "between tabs, with the start and end in the fourth and fifth."
            )
        level = _LEVELS.get(fields[2], len(_LEVELS))
        if level < best_level:
            best_level, rows = level, []
        if level == best_level:
            of_transcript = _TRANSCRIPT_ID.search(fields[8]) if fields[2] == "exon" else None
            name = of_transcript[1] if of_transcript else str(line)
            rows.append((fields[0], name, fields[6], int(fields[3]) - 1, int(fields[4])))
    if not rows:
        raise InputError(f"{path} has no transcript, gene or exon rows; give a GTF of genes.")
    table = pd.DataFrame(rows, columns=["chrom", "name", "strand", "start", "end"])
    by_transcript = table.groupby(["chrom", "name", "strand"], as_index=False)
    return by_transcript.agg({"start": "min", "end": "max"})
