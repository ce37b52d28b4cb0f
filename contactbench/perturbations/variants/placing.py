"""Variants as edits, each in a window centred on it, or with the reason why it cannot be one."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from contactbench.errors import InputError
from contactbench.perturbations.edits import EDIT_COLUMNS, Edit, centred_start
from contactbench.perturbations.eligibility import covered_bp
from contactbench.perturbations.genome import Genome
from contactbench.perturbations.variants.alleles import PAST_END, WRONG_REF, AlleleReader, Unusable
from contactbench.perturbations.variants.assemblies import (
    from_accession,
    length_conflict,
    may_be_start_of_hg38,
)
from contactbench.perturbations.variants.files import Variant

LONGEST_SHARE = 2 / 3  # of the window; a longer event leaves too little beside it to compare
OFF_CENTRE = "it is far from its map's centre, unlike the background's edits"

_MOST_OFF_CENTRE_SHARE = 0.1  # of the map
# On another assembly a base agrees one time in four, so ten REFs that agree are proof enough.
_FEWEST_CONFIRMING_REFS = 10


def variant_edits(
    variants: Iterable[Variant],
    genome: Genome,
    window_bp: int,
    crop_bp: int = 0,
    note: Callable[[str], None] = lambda _: None,
) -> pd.DataFrame:
    """A row for every variant: its edit and window, its own columns, a `caveat` and a `reason`.

    The last two are "" where there is none. A map leaves out `crop_bp` at each end of its window.
    `note` is told of a chromosome length that differs from the genome's but is accepted.
    """
    reader = AlleleReader(genome, int(LONGEST_SHARE * window_bp))
    rows = []
    header_lengths: dict[str, int | None] = {}
    for variant in variants:
        chrom = reader.chromosome(variant.chrom)
        header_lengths[variant.chrom] = variant.chrom_bp
        try:
            kind, edit = reader.edit(variant, chrom)
            reason = ""
        except Unusable as why:
            kind, edit, reason = "unusable", Edit(max(variant.pos - 1, 0), 0, ""), str(why)
        as_written = (variant.name, variant.pos, variant.ref, variant.alt)
        rows.append((kind, chrom or variant.chrom, *edit, *as_written, reason))
    names = ["kind", "chrom", *Edit._fields, "variant_id", "pos", "ref", "alt", "reason"]
    table = pd.DataFrame(rows, columns=names)

    n_wrong = int((table["reason"] == WRONG_REF).sum())
    is_confirmed = reader.n_stated - n_wrong >= max(_FEWEST_CONFIRMING_REFS, 9 * n_wrong)
    if conflicts := _length_conflicts(header_lengths, reader, genome, window_bp):
        doubtful = [each for each in conflicts if not may_be_start_of_hg38(*each[1:])]
        if doubtful and not is_confirmed:
            raise InputError(
                f"{length_conflict(*doubtful[0])}, so the assembly looks wrong; give the genome "
                "that the variants were called on, with whole chromosomes, or lift them over."
            )
        why_kept = "the REFs agree with it" if is_confirmed else "it is taken for hg38, cut short"
        note(f"{length_conflict(*conflicts[0])}; {why_kept}.")
    _require_agreement(table, [WRONG_REF], reader.n_stated, "variants that state a REF")
    _require_agreement(table, [WRONG_REF, PAST_END], reader.n_located, "variants")
    _place_windows(table, genome, window_bp, crop_bp)
    table["id"] = _unique_ids(table)
    return table[[*EDIT_COLUMNS, "variant_id", "pos", "ref", "alt", "caveat", "reason"]]


def _length_conflicts(
    header_lengths: Mapping[str, int | None], reader: AlleleReader, genome: Genome, window_bp: int
) -> list[tuple[str, int, int]]:
    """(name, its length by the file's header or its accession, the genome's) where they differ."""
    conflicts = []
    for name, stated_bp in header_lengths.items():
        if not stated_bp and (published := from_accession(name)):
            stated_bp = published.length_bp
        genome_bp = genome.lengths.get(reader.chromosome(name) or "", 0)
        # Nothing is scored on a short one, and chrM differs even between hg19 and GRCh37.
        if stated_bp and stated_bp != genome_bp and genome_bp >= window_bp:
            conflicts.append((name, stated_bp, genome_bp))
    return conflicts


def _require_agreement(table: pd.DataFrame, reasons: list[str], n_checked: int, noun: str) -> None:
    """Raise InputError if over half of the `n_checked` variants have one of these reasons."""
    wrong = table[table["reason"].isin(reasons)]
    if 2 * len(wrong) > n_checked:
        example = wrong.iloc[0]
        raise InputError(
            f"{len(wrong):,} of {n_checked:,} {noun} disagree with the genome (at "
            f"{example['chrom']}:{example['pos']}, {example['reason']}), so the assembly looks "
            "wrong; give the genome that they were called on, with 1-based positions."
        )


def _place_windows(table: pd.DataFrame, genome: Genome, window_bp: int, crop_bp: int) -> None:
    """Add `window_start` and `caveat` to the table, and a `reason` where no window will do."""
    # A duplication's copy goes in at its end, but what it changes is the stretch that it copies.
    copied_bp = table["inserted"].str.len().where(table["kind"] == "duplication", 0)
    first = (table["position"] - copied_bp).to_numpy()
    last = (table["position"] + table["deleted_length"]).to_numpy()
    centres = (first + last) // 2
    lengths = table["chrom"].map(genome.lengths).fillna(0).astype(int).to_numpy()
    table["window_start"] = starts = centred_start(centres, window_bp, lengths)

    n_in_window, n_changed = np.zeros((2, len(table)), np.int64)
    for chrom, rows in table.groupby("chrom").indices.items():
        if chrom in genome.lengths:
            gaps = genome.gaps(chrom)
            n_in_window[rows] = covered_bp(gaps, starts[rows], starts[rows] + window_bp)
            n_changed[rows] = covered_bp(gaps, first[rows], last[rows])
    inserts_only_n = (table["inserted"].str.strip("N") == "").to_numpy(bool)
    is_off_map = (first < starts + crop_bp) | (last > starts + window_bp - crop_bp)
    faults = {
        "its chromosome is shorter than the window": lengths < window_bp,
        "its window is mostly N": 2 * n_in_window > window_bp,
        "it inserts after its chromosome's last base": table["position"] >= lengths,
        "it changes only N": np.where(last > first, n_changed == last - first, inserts_only_n),
        "it is not wholly on its map, which leaves out the window's ends": is_off_map,
    }
    for reason, fault in faults.items():
        table.loc[fault & (table["reason"] == ""), "reason"] = reason
    off_centre_bp = abs(centres - starts - window_bp // 2)
    is_far = off_centre_bp > _MOST_OFF_CENTRE_SHARE * (window_bp - 2 * crop_bp)
    table["caveat"] = np.where(is_far & (table["reason"] == ""), OFF_CENTRE, "")


def _unique_ids(table: pd.DataFrame) -> list[str]:
    """A distinct id for each variant: its own, with its allele and then a number if needed."""
    columns = (table[name].tolist() for name in ("variant_id", "chrom", "pos", "ref", "alt"))
    uses = Counter(table["variant_id"].tolist())
    ids: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for name, chrom, pos, ref, alt in zip(*columns, strict=True):
        if not name:
            name = f"{chrom}:{pos}:{ref[:20]}:{alt[:20]}"
        elif uses[name] > 1:
            name = f"{name}:{alt[:20]}"
        chosen = name
        while chosen in ids:
            repeats[name] += 1
            chosen = f"{name}#{repeats[name] + 1}"
        ids[chosen] = None
    return list(ids)
