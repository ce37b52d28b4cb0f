"""Variants as edits, each in a window centred on it, or with the reason why it cannot be one."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from contactbench.errors import InputError
from contactbench.perturbations.edits import EDIT_COLUMNS, Edit, centred_start
from contactbench.perturbations.eligibility import covered_bp
from contactbench.perturbations.genome import Genome, decode, encode, reverse_complement
from contactbench.perturbations.text import match_chromosomes
from contactbench.perturbations.variant_files import Variant

LONGEST_SHARE = 2 / 3  # of the window; a longer event leaves too little beside it to compare

_WRONG_REF = "its REF disagrees with the genome"
_PAST_END = "it lies past the end of its chromosome"
_KINDS = {"DEL": "deletion", "DUP": "duplication", "INV": "inversion", "INS": "insertion"}
_SUPPORTED = re.compile(r"<(DEL(:.*)?|INS(:.*)?|DUP(:TANDEM)?|INV)>")
_DNA = re.compile("[ACGTN]+")
_BLOCK_BP = 4096


class Unusable(Exception):
    """A variant that cannot be an edit; the message is its reason."""


def variant_edits(variants: Iterable[Variant], genome: Genome, window_bp: int) -> pd.DataFrame:
    """A row for every variant: its edit and window, its own columns, and a `reason` or ""."""
    reader = _Reader(genome, int(LONGEST_SHARE * window_bp))
    rows = []
    for variant in variants:
        chrom = reader.chromosome(variant.chrom)
        try:
            kind, edit = reader.edit(variant, chrom)
            reason = ""
        except Unusable as why:
            kind, edit, reason = "unusable", Edit(max(variant.pos - 1, 0), 0, ""), str(why)
        rows.append((kind, chrom or variant.chrom, *edit, variant.name, *variant[2:5], reason))
    names = ["kind", "chrom", *Edit._fields, "variant_id", "pos", "ref", "alt", "reason"]
    table = pd.DataFrame(rows, columns=names)

    wrong = table["reason"].isin([_WRONG_REF, _PAST_END])
    if 2 * wrong.sum() > reader.checked:
        example = table[wrong].iloc[0]
        raise InputError(
            f"{wrong.sum():,} of {reader.checked:,} variants disagree with the genome (at "
            f"{example['chrom']}:{example['pos']}, {example['reason']}), so the assembly looks "
            "wrong; give the genome that they were called on, with 1-based positions."
        )
    _place_windows(table, genome, window_bp)
    table["id"] = _unique_ids(table)
    return table[[*EDIT_COLUMNS, "variant_id", "pos", "ref", "alt", "reason"]]


class _Reader:
    def __init__(self, genome: Genome, longest_bp: int) -> None:
        self._genome, self._longest_bp = genome, longest_bp
        self.checked = 0
        self.chromosome = cache(lambda name: match_chromosomes([name], genome.lengths).get(name))
        self._block = lru_cache(4096)(
            lambda chrom, block: genome.text(chrom, block * _BLOCK_BP, (block + 1) * _BLOCK_BP)
        )

    def edit(self, variant: Variant, chrom: str | None) -> tuple[str, Edit]:
        ref, alt = variant.ref.upper(), variant.alt.upper()
        symbolic = _SUPPORTED.fullmatch(alt)
        if not symbolic and not _DNA.fullmatch(alt):
            raise Unusable(_why_not(alt))
        if not (_DNA.fullmatch(ref) or (symbolic and ref in ("", "."))):
            raise Unusable("its REF is not DNA")
        if chrom is None:
            raise Unusable("its chromosome is not in the genome")
        self.checked += 1
        if max(variant.pos - 1 + len(ref), variant.end or 0) > self._genome.lengths[chrom]:
            raise Unusable(_PAST_END)
        unstated = symbolic and ref in ("N", "", ".")
        if not unstated and (
            variant.pos < 1 or self._text(chrom, variant.pos - 1, len(ref)) != ref
        ):
            raise Unusable(_WRONG_REF)
        if symbolic:
            return _KINDS[alt[1:4]], self._structural(variant, chrom, alt[1:4])
        edit = _trimmed(variant.pos - 1, ref, alt)
        self._require_fit(max(edit.deleted_length, len(edit.inserted)))
        return _kind(edit), edit

    def _structural(self, variant: Variant, chrom: str, event: str) -> Edit:
        start, end = variant.pos, variant.end
        if event == "INS":
            if not _DNA.fullmatch(inserted := variant.sequence.upper()):
                raise Unusable("it is an insertion with no sequence")
            self._require_fit(len(inserted))
            return Edit(start, 0, inserted)
        if end is None or end <= start:
            raise Unusable("it has no END or SVLEN")
        self._require_fit(end - start)
        if event == "DEL":
            return Edit(start, end - start, "")
        text = self._text(chrom, start, end - start)
        if event == "DUP":
            return Edit(end, 0, text)
        return Edit(start, end - start, decode(reverse_complement(encode(text))))

    def _require_fit(self, length_bp: int) -> None:
        if length_bp > self._longest_bp:
            raise Unusable(f"it is too long for the window (over {self._longest_bp:,} bp)")

    def _text(self, chrom: str, start: int, length_bp: int) -> str:
        block, offset = divmod(start, _BLOCK_BP)
        if offset + length_bp > _BLOCK_BP:
            return self._genome.text(chrom, start, start + length_bp)
        return self._block(chrom, block)[offset : offset + length_bp]


def _why_not(alt: str) -> str:
    if alt in ("", "."):
        return "it has no alternate allele"
    if alt == "*":
        return "it is a * allele, which stands for a deletion in another record"
    if "[" in alt or "]" in alt or "." in (alt[0], alt[-1]) or alt in ("<BND>", "<TRA>"):
        return "it is a breakend"
    if alt.startswith("<"):
        return "its symbolic allele is not DEL, DUP, DUP:TANDEM, INV or INS"
    return "its ALT is not DNA"


def _trimmed(start: int, ref: str, alt: str) -> Edit:
    """The edit without the bases that both alleles share, trimmed from the right first."""
    if ref == alt:
        raise Unusable("its ALT is the same as its REF")
    if len(ref) == len(alt) == 1:
        return Edit(start, 1, alt)
    suffix = _shared_start(ref[::-1], alt[::-1])
    ref, alt = ref[: len(ref) - suffix], alt[: len(alt) - suffix]
    prefix = _shared_start(ref, alt)
    return Edit(start + prefix, len(ref) - prefix, alt[prefix:])


def _shared_start(a: str, b: str) -> int:
    shorter = min(len(a), len(b))
    return next((k for k in range(shorter) if a[k] != b[k]), shorter)


def _kind(edit: Edit) -> str:
    if not edit.growth_bp:
        return "snv" if edit.deleted_length == 1 else "substitution"
    return "deletion" if not edit.inserted else "indel" if edit.deleted_length else "insertion"


def _place_windows(table: pd.DataFrame, genome: Genome, window_bp: int) -> None:
    # A duplication's copy goes in at its end, but its middle is what belongs at the centre.
    copied_bp = table["inserted"].str.len().where(table["kind"] == "duplication", 0)
    centres = table["position"] + (table["deleted_length"] - copied_bp) // 2
    lengths = table["chrom"].map(genome.lengths).fillna(0).astype(int)
    table["window_start"] = centred_start(centres.to_numpy(), window_bp, lengths.to_numpy())

    n_bp = np.zeros(len(table), np.int64)
    for chrom, rows in table.groupby("chrom").indices.items():
        if chrom in genome.lengths:
            starts = table["window_start"].to_numpy()[rows]
            n_bp[rows] = covered_bp(genome.gaps(chrom), starts, starts + window_bp)
    faults = {
        "its chromosome is shorter than the window": lengths < window_bp,
        "its window is mostly N": 2 * n_bp > window_bp,
        "it inserts after its chromosome's last base": table["position"] >= lengths,
    }
    for reason, fault in faults.items():
        table.loc[fault & (table["reason"] == ""), "reason"] = reason


def _unique_ids(table: pd.DataFrame) -> list[str]:
    """A variant's own id where that tells it apart; else with its allele, then with a number."""
    columns = (table[name].tolist() for name in ("variant_id", "chrom", "pos", "ref", "alt"))
    uses = Counter(table["variant_id"].tolist())
    ids: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for name, chrom, pos, ref, alt in zip(*columns, strict=True):
        if not name or uses[name] > 1:
            name = f"{name or f'{chrom}:{pos}:{ref[:20]}'}:{alt[:20]}"
        chosen = name
        while chosen in ids:
            repeats[name] += 1
            chosen = f"{name}#{repeats[name] + 1}"
        ids[chosen] = None
    return list(ids)
