"""Edits, the windows that hold them, and the DNA that results."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contactbench.errors import InputError
from contactbench.maps import MAX_PAIRS, Geometry
from contactbench.perturbations.genome import (
    Codes,
    Genome,
    N,
    decode,
    encode,
    reverse_complement,
)
from contactbench.regions import match_chromosomes
from contactbench.text.cells import numbers, refuse_rows, whole_numbers
from contactbench.text.tables import read_table

EDIT_COLUMNS = ["id", "kind", "chrom", "window_start", "position", "deleted_length", "inserted"]


class Edit(NamedTuple):
    """`deleted_length` bases at `position` are replaced by `inserted`."""

    position: int
    deleted_length: int
    inserted: str

    @property
    def end(self) -> int:
        """The position just after the last deleted base."""
        return self.position + self.deleted_length

    @property
    def growth_bp(self) -> int:
        """How much longer the edit makes the DNA; negative if it shortens it."""
        return len(self.inserted) - self.deleted_length


class Piece(NamedTuple):
    """A stretch of DNA: [start, end) of a chromosome, or of the bases `literal` if given."""

    start: int
    end: int
    literal: Codes | None = None


@dataclass(frozen=True)
class Dna:
    """A sequence that remembers which of its stretches are plain genome, so work can be shared."""

    chrom: str
    pieces: tuple[Piece, ...]

    def __len__(self) -> int:
        return sum(piece.end - piece.start for piece in self.pieces)

    def cut(self, start: int, end: int) -> "Dna":
        """[start, end) of this sequence, with N where that runs past its ends."""
        pieces = [_unknown(min(end, 0) - start)] if start < 0 else []
        offset = 0
        for piece in self.pieces:
            first = piece.start + max(start - offset, 0)
            last = min(piece.start + end - offset, piece.end)
            if first < last:
                pieces.append(piece._replace(start=first, end=last))
            offset += piece.end - piece.start
        if end > offset:
            pieces.append(_unknown(end - max(start, offset)))
        return replace(self, pieces=tuple(pieces))

    def codes(self, genome: Genome) -> Codes:
        """The bases of the whole sequence, with its plain stretches read from `genome`."""
        parts = [
            genome.codes(self.chrom, start, end) if literal is None else literal[start:end]
            for start, end, literal in self.pieces
        ]
        return np.concatenate([np.empty(0, np.uint8), *parts])


def _unknown(length_bp: int) -> Piece:
    return Piece(0, length_bp, np.full(length_bp, N, np.uint8))


class Window(NamedTuple):
    """One map to predict: a window of the genome, perhaps edited, in a frame."""

    chrom: str
    start: int
    edit: Edit | None = None
    frame: str = "shifted"
    seam_bin: int | None = None
    """Where bins are masked or dropped, if not where the frame would choose."""

    def edited(self, window_bp: int) -> Dna:
        """The window with its edit, neither cut nor filled."""
        return self._up_to(self.start + window_bp)

    def shifted(self, window_bp: int) -> Dna:
        """The edited window, cut or filled from the genome at its 3' end to `window_bp`."""
        deleted_length = self.edit.deleted_length if self.edit else 0
        return self._up_to(self.start + window_bp + deleted_length).cut(0, window_bp)

    def on_other_strand(self, window_bp: int, chrom_length: int) -> "Window":
        """The same window and edit in the coordinates of `genome.OtherStrand`."""
        edit = self.edit
        if edit:
            inserted = decode(reverse_complement(encode(edit.inserted)))
            edit = Edit(chrom_length - edit.end, edit.deleted_length, inserted)
        return self._replace(start=chrom_length - self.start - window_bp, edit=edit)

    def _up_to(self, end: int) -> Dna:
        """The edited DNA from the window's start up to the genome position `end`."""
        if self.edit is None:
            return Dna(self.chrom, (Piece(self.start, end),))
        inserted = Piece(0, len(self.edit.inserted), encode(self.edit.inserted))
        pieces = (Piece(self.start, self.edit.position), inserted, Piece(self.edit.end, end))
        return Dna(self.chrom, pieces)


def centred_start(centre: Any, window_bp: int, chrom_length: Any) -> Any:
    """The start of the window around each centre, moved to fit its chromosome."""
    return np.maximum(np.minimum(centre - window_bp // 2, chrom_length - window_bp), 0)


def read_edits(path: Path) -> pd.DataFrame:
    """Read a perturbations.tsv, indexed by line number. Further columns stay text."""
    return _typed(read_table(path, EDIT_COLUMNS, most_rows=MAX_PAIRS), path)


def as_edits(table: pd.DataFrame) -> pd.DataFrame:
    """Convert a user's DataFrame of edits to the form that `read_edits` gives."""
    if absent := [name for name in EDIT_COLUMNS if name not in table]:
        raise InputError(f"the table of edits has no column {', '.join(absent)}; add it.")
    text = table.astype(object).fillna("").astype(str).set_axis(range(2, len(table) + 2))
    return _typed(text, Path("the table of edits"))


def _typed(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Turn the text columns of a table of edits into numbers and upper-case DNA."""
    for column in ("window_start", "position", "deleted_length"):
        table[column] = whole_numbers(table, column, path)
    if "motif_score" in table:
        table["motif_score"] = numbers(table, "motif_score", path)
    # R writes an empty cell as NA, which must not be inserted as two bases.
    blank = table["inserted"].isin([".", "-", "NA", "NaN", "nan"])
    table["inserted"] = table["inserted"].mask(blank, "").str.upper()
    return table[EDIT_COLUMNS + [name for name in table.columns if name not in EDIT_COLUMNS]]


def check_edits(
    edits: pd.DataFrame, genome: Genome, geometry: Geometry, source: object, *, whole: bool
) -> pd.DataFrame:
    """Check every edit, and return the table with chromosomes named as the genome names them.

    An edit must overlap its map or, with `whole`, lie entirely on it. The InputError for a bad row
    names `source` and the line.
    """
    window_bp = geometry.window_bp

    def refuse(bad: pd.Series, column: str, rule: str) -> None:
        refuse_rows(edits, bad, column, source, rule)

    refuse(edits["id"] == "", "id", "is empty; give every edit a name")
    refuse(edits["id"].duplicated(), "id", "is used twice; give every edit its own name")
    chroms = edits["chrom"].map(match_chromosomes(edits["chrom"].unique(), genome.lengths))
    refuse(chroms.isna(), "chrom", f"is not in the genome, which has {genome.listing}")
    length = chroms.map(genome.lengths)
    window_end = edits["window_start"] + window_bp
    rule = f"puts a window of {window_bp:,} bp outside its chromosome; move the window"
    refuse((edits["window_start"] < 0) | (window_end > length), "window_start", rule)
    outside = (edits["position"] < edits["window_start"]) | (edits["position"] >= window_end)
    rule = "is outside its window; give a 0-based chromosome coordinate inside it"
    refuse(outside, "position", rule)
    end = edits["position"] + edits["deleted_length"]
    refuse(edits["deleted_length"] < 0, "deleted_length", "is negative; give 0 or more")
    refuse(end > length, "deleted_length", "runs past its chromosome's end; shorten it")
    rule = "is not DNA; use only A, C, G, T and N"
    refuse(~edits["inserted"].str.fullmatch("[ACGTN]*"), "inserted", rule)
    if whole:
        rule = "runs past its window's end; move the window, or use --frame shifted"
        refuse(end > window_end, "deleted_length", rule)
        rule = f"is longer than the window, {window_bp:,} bp; shorten it, or use --frame shifted"
        refuse(edits["inserted"].str.len() > window_bp, "inserted", rule)
    map_start, map_end = edits["window_start"] + geometry.crop_bp, window_end - geometry.crop_bp
    on_map = (edits["position"] >= map_start) & (end <= map_end)
    if not whole:
        on_map |= (end > map_start) & (edits["position"] < map_end)
    rule = (
        f"puts the edit off its map, which leaves out {geometry.crop_bp:,} bp at each end of the "
        "window; centre the window on the edit, or leave the edit out"
    )
    refuse(~on_map, "position", rule)
    return edits.assign(chrom=chroms)
