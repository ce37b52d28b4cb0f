"""Reading variants from VCF, BCF, a CHROM POS REF ALT table, or a BED of regions to delete."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from contactbench.errors import InputError
from contactbench.maps import MAX_PAIRS
from contactbench.perturbations.text import MISSING_CELLS, read_bed, read_table, whole_numbers

_SEQUENCE_KEYS = ("SEQ", "SVINSSEQ", "INSSEQ")


class Variant(NamedTuple):
    """One alternate allele, as VCF writes it.

    `pos` is 1-based. A symbolic allele follows that base: it covers [pos, end) counted from 0,
    or inserts `sequence` there.
    """

    name: str
    chrom: str
    pos: int
    ref: str
    alt: str
    end: int | None = None
    sequence: str = ""


def read_variants(path: Path) -> Iterator[Variant]:
    """Every alternate allele of a file, whose name tells its format."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; give a VCF, BCF, BED or table of variants.")
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".bgz")).suffix
    read = {".vcf": _from_vcf, ".bcf": _from_vcf, ".bed": _from_bed}.get(suffix, _from_table)
    count = 0
    for count, variant in enumerate(read(path), 1):
        if count > MAX_PAIRS:
            raise InputError(f"{path} has over {MAX_PAIRS:,} variants, the limit; split it.")
        yield variant
    if not count:
        raise InputError(f"{path} has no variants; it needs at least one record.")


def _from_vcf(path: Path) -> Iterator[Variant]:
    import pysam

    verbosity = pysam.set_verbosity(0)
    number = 0
    try:
        # Given a name, pysam would refuse plain gzip.
        with path.open("rb") as file, pysam.VariantFile(file, drop_samples=True) as records:
            for record in records:
                number += 1
                ref, *alts = record.alleles or ("",)
                plain = Variant(record.id or "", record.chrom, record.pos, ref, "")
                for allele, alt in enumerate(alts or ["."]):
                    if alt.startswith("<"):
                        # As text, because pysam hides an END that the header does not declare.
                        yield _symbolic(plain, alt, allele, _info(str(record).split("\t")[7]))
                    else:
                        yield Variant(*plain[:4], alt)
    except (OSError, ValueError) as error:
        where = f"after record {number:,}" if number else "at its start"
        raise InputError(
            f"{path} cannot be read {where} ({error}); give a whole VCF or BCF, with its header "
            "and tabs between columns."
        ) from error
    finally:
        pysam.set_verbosity(verbosity)


def _info(text: str) -> dict[str, str]:
    return dict(field.partition("=")[::2] for field in text.strip().split(";"))


def _symbolic(variant: Variant, alt: str, allele: int, info: Mapping[str, str]) -> Variant:
    def entries(key: str) -> list[str]:
        values = info.get(key, "").split(",")
        return ["" if value.lower() in MISSING_CELLS else value for value in values]

    def entry(key: str) -> str:
        values = entries(key)
        return values[allele] if 1 < len(values) > allele else values[0]

    # END is the whole record's, so only SVLEN can tell several alleles' lengths apart.
    length, end = entry("SVLEN").lstrip("-"), entry("END")
    if length.isdecimal() and (len(entries("SVLEN")) > 1 or not end):
        end = str(variant.pos + int(length))
    sequence = next(filter(None, map(entry, _SEQUENCE_KEYS)), "")
    return variant._replace(alt=alt, end=int(end) if end.isdecimal() else None, sequence=sequence)


def _from_table(path: Path) -> Iterator[Variant]:
    table = read_table(path, ["CHROM", "POS", "REF", "ALT"], most_rows=MAX_PAIRS)
    table["POS"] = whole_numbers(table, "POS", path)
    table = table.rename(columns=str.upper)
    table = table.loc[:, ~table.columns.duplicated()]
    keys = [key for key in ("INFO", "END", "SVLEN", *_SEQUENCE_KEYS) if key in table]
    columns = table.reindex(columns=["ID", "CHROM", "POS", "REF", "ALT", *keys], fill_value="")
    for name, chrom, pos, ref, alts, *more in zip(
        *(c.tolist() for _, c in columns.items()), strict=True
    ):
        plain = Variant("" if name.lower() in MISSING_CELLS else name, chrom, pos, ref, "")
        for allele, alt in enumerate(map(str.strip, alts.split(","))):
            if alt.startswith("<"):
                # pandas writes a column of whole numbers that has blanks as 1200.0.
                info = {key: cell.removesuffix(".0") for key, cell in zip(keys, more, strict=True)}
                yield _symbolic(plain, alt, allele, _info(info.get("INFO", "")) | info)
            else:
                yield Variant(*plain[:4], alt)


def _from_bed(path: Path) -> Iterator[Variant]:
    regions = read_bed(path)[["chrom", "start", "end", "name"]]
    for chrom, start, end, name in regions.itertuples(index=False):
        yield Variant("" if name == "." else name, chrom, start, "N", "<DEL>", end)
