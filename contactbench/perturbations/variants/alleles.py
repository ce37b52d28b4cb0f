"""One variant's alleles as an edit of the genome, or the reason why they cannot be one."""

import re
from functools import cache, lru_cache

from contactbench.perturbations.edits import Edit
from contactbench.perturbations.genome import Genome, decode, encode, reverse_complement
from contactbench.perturbations.rearrangements import find_inversion
from contactbench.perturbations.variants.assemblies import ChromosomeNames
from contactbench.perturbations.variants.files import NO_ALLELE, Variant
from contactbench.perturbations.variants.sv_types import sv_type

WRONG_REF = "its REF disagrees with the genome"
PAST_END = "it lies past the end of its chromosome"
UNKNOWN_CHROMOSOME = "its chromosome is not in the genome"

_KINDS = {"DEL": "deletion", "DUP": "duplication", "INV": "inversion", "INS": "insertion"}
_NO_ALLELE = {cell.upper() for cell in NO_ALLELE}
_DNA = re.compile("[ACGTN]+")
_BLOCK_BP = 4096
_SHORTEST_INVERSION_BP = 20  # fewer changed bases can be a reverse complement by chance


class Unusable(Exception):
    """A variant that cannot be an edit; the message is its reason."""


class AlleleReader:
    """Turns variants into edits, and counts those that it could compare with the genome.

    `n_located` are on a known chromosome, and `n_stated` of those have a REF that is not just N.
    """

    def __init__(self, genome: Genome, longest_bp: int) -> None:
        self._genome, self._longest_bp = genome, longest_bp
        self.n_located = self.n_stated = 0
        self.chromosome = cache(ChromosomeNames(genome.lengths).find)
        self._block = lru_cache(4096)(
            lambda chrom, block: genome.text(chrom, block * _BLOCK_BP, (block + 1) * _BLOCK_BP)
        )

    def edit(self, variant: Variant, chrom: str | None) -> tuple[str, Edit]:
        """The variant's kind and edit, on `chrom` as the genome spells it."""
        ref, alt = variant.ref.upper(), variant.alt.upper()
        # R writes a missing cell as NA. Only after a REF of N is that two bases.
        ref = "" if ref in _NO_ALLELE else ref
        alt = "" if alt in _NO_ALLELE and not (ref == "N" and _DNA.fullmatch(alt)) else alt
        event = _event(variant, ref, alt)
        if event or variant.svtype == "INS":
            ref = ref or "N"
        if not _DNA.fullmatch(ref):
            raise Unusable("its REF is not DNA" if ref else "it has no REF")
        if chrom is None:
            raise Unusable(UNKNOWN_CHROMOSOME)
        self.n_located += 1
        end = variant.end if event and event != "INS" else None
        if max(variant.pos - 1 + len(ref), end or 0) > self._genome.lengths[chrom]:
            raise Unusable(PAST_END)
        if ref.strip("N"):
            self.n_stated += 1
        if alt == "N" and len(ref) > 1 and ref[0] != "N":
            return "deletion", self._deleted_ref(variant, chrom, ref)
        if not self._agrees(chrom, variant.pos - 1, ref) or (variant.pos < 1 and not event):
            raise Unusable(WRONG_REF)
        if event:
            return _KINDS[event], self._structural(variant, chrom, event)
        if "N" in ref:  # the caller did not look these bases up
            true_ref = self._text(chrom, variant.pos - 1, len(ref))
            if ref == "N" and _is_inserted_alone(variant, alt, true_ref):
                self._require_fit(len(alt))
                return "insertion", Edit(variant.pos, 0, alt)
            if ref[0] == "N" and (alt[0] == "N" or (ref == "N" and len(alt) > 1)):
                alt = true_ref[0] + alt[1:]
            ref = true_ref
        edit = _trimmed(variant.pos - 1, ref, alt)
        self._require_fit(max(edit.deleted_length, len(edit.inserted)))
        is_long = edit.deleted_length >= _SHORTEST_INVERSION_BP
        is_inversion = is_long and find_inversion(edit, self._genome, chrom)
        kind = "inversion" if is_inversion else _kind(edit)
        return kind, edit

    def _agrees(self, chrom: str, start: int, ref: str) -> bool:
        """Whether the genome has these bases at `start`. An N in `ref` matches any base."""
        if ref == "N":
            return True
        text = self._text(chrom, start, len(ref))
        return text == ref or all(base in ("N", true) for base, true in zip(ref, text, strict=True))

    def _deleted_ref(self, variant: Variant, chrom: str, ref: str) -> Edit:
        """A deletion as Sniffles writes it: ALT is N, and REF starts at POS or just after it."""
        self._require_fit(len(ref))
        if self._agrees(chrom, variant.pos - 1, ref):
            if variant.length_bp == len(ref) - 1:  # REF starts with the base before the deletion
                return Edit(variant.pos, len(ref) - 1, "")
            return Edit(variant.pos - 1, len(ref), "")
        if variant.svtype == "DEL" and self._agrees(chrom, variant.pos, ref):
            return Edit(variant.pos, len(ref), "")
        raise Unusable(WRONG_REF)

    def _structural(self, variant: Variant, chrom: str, event: str) -> Edit:
        """The edit of a variant that is given by its type, `event`, and not by its bases."""
        start, end, inserted = variant.pos, variant.end, variant.sequence.upper()
        if inserted and not _DNA.fullmatch(inserted):
            raise Unusable("its inserted sequence is not DNA")
        self._require_fit(len(inserted))
        if event == "INS":
            if not inserted:
                raise Unusable("it is an insertion with no sequence")
            return Edit(start, 0, inserted)
        if end is None:
            raise Unusable("it has no END or SVLEN")
        if end <= start:
            raise Unusable("its END is not after its POS")
        self._require_fit(end - start)
        if event == "DEL":
            return Edit(start, end - start, inserted)
        text = self._text(chrom, start, end - start)
        if event == "DUP":
            self._require_fit(len(inserted + text))
            return Edit(end, 0, inserted + text)
        if inserted:
            raise Unusable("it is an inversion with bases inserted at one of its two junctions")
        return Edit(start, end - start, decode(reverse_complement(encode(text))))

    def _require_fit(self, length_bp: int) -> None:
        if length_bp > self._longest_bp:
            raise Unusable(f"it is too long for the window (over {self._longest_bp:,} bp)")

    def _text(self, chrom: str, start: int, length_bp: int) -> str:
        """The genome's bases, from a cached block where they fit in one."""
        block, offset = divmod(start, _BLOCK_BP)
        if offset + length_bp > _BLOCK_BP:
            return self._genome.text(chrom, start, start + length_bp)
        return self._block(chrom, block)[offset : offset + length_bp]


def _event(variant: Variant, ref: str, alt: str) -> str | None:
    """DEL, DUP, INV or INS for a variant given by its type; None for one given by its bases."""
    svtype = variant.svtype
    if _DNA.fullmatch(alt):
        if ref in ("", "N") and svtype in ("DEL", "DUP", "INV"):
            return svtype
        if alt != "N" or len(ref) > 1:
            return None
        if not svtype:
            raise Unusable("its ALT is N, an unknown base")
    elif alt == "*":
        raise Unusable("it is a * allele, which stands for a deletion in another record")
    elif alt and ("[" in alt or "]" in alt or "." in (alt[0], alt[-1])):
        svtype = "BND"
    elif alt.startswith("<CN") and svtype in ("DEL", "DUP"):
        # A copy number may count one chromosome or both, so SVTYPE decides.
        if alt not in {"DEL": ("<CN0>", "<CN1>", "<CNV>"), "DUP": ("<CN2>", "<CNV>")}[svtype]:
            svtype = "CNV"
    elif alt.startswith("<") or sv_type(alt):
        svtype = sv_type(alt) or alt
    elif alt:
        raise Unusable("its ALT is not DNA")
    elif not svtype:
        raise Unusable("it has no alternate allele")
    if svtype == "BND":
        raise Unusable("it is a breakend")
    if svtype not in _KINDS:
        raise Unusable("its type or symbolic allele is not DEL, DUP, INV, INS, CN0 or CN2")
    return svtype


def _is_inserted_alone(variant: Variant, alt: str, base_before: str) -> bool:
    """Whether the ALT of a record with REF N is an insertion without the base before it."""
    if alt[0] == "N" or (len(alt) == 1 and variant.svtype != "INS"):
        return False
    if variant.length_bp:
        return variant.length_bp != len(alt) - 1
    return len(alt) == 1 or alt[0] != base_before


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
    """How many letters two texts have in common at their start."""
    shorter = min(len(a), len(b))
    return next((k for k in range(shorter) if a[k] != b[k]), shorter)


def _kind(edit: Edit) -> str:
    if not edit.growth_bp:
        return "snv" if edit.deleted_length == 1 else "substitution"
    if not edit.inserted:
        return "deletion"
    return "indel" if edit.deleted_length else "insertion"
