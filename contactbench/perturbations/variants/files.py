"""Reading variants from VCF, BCF, a CHROM POS REF ALT table, or a BED of regions."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from contactbench.errors import InputError
from contactbench.maps import MAX_PAIRS
from contactbench.perturbations.variants.sv_types import bed_types, sv_type
from contactbench.text.bed import bed_header, bed_rows
from contactbench.text.cells import MISSING_CELLS, whole_number, whole_numbers
from contactbench.text.lines import open_bytes, read_lines, require_few_rows
from contactbench.text.tables import read_table

_AT_JUNCTION = ("SVINSSEQ", "INSSEQ")
_INFO_KEYS = ("SVTYPE", "END", "SVLEN", "SEQ", *_AT_JUNCTION)
_INFO_ENTRY = re.compile(rf"(?:^|;) ?({'|'.join(_INFO_KEYS)})=([^;]*)")
_VCF_COLUMNS = ["CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
NO_ALLELE = (*MISSING_CELLS, "-")
_CONTIG = re.compile(r"##contig=<(?=(?:.*,)?ID=([^,>]+))(?=(?:.*,)?length=(\d+))")
_BASES = frozenset("ACGTacgt")


class Variant(NamedTuple):
    """One alternate allele, as VCF writes it.

    `pos` is 1-based. A structural variant follows that base: it covers [pos, end) counted from
    0, and inserts `sequence` at its junction. `svtype` and `length_bp` are its SVTYPE and SVLEN.
    `chrom_bp` is the length that the file's header gives its chromosome.
    """

    name: str
    chrom: str
    pos: int
    ref: str
    alt: str
    end: int | None = None
    sequence: str = ""
    svtype: str = ""
    length_bp: int | None = None
    chrom_bp: int | None = None


def read_variants(path: Path) -> Iterator[Variant]:
    """Read every alternate allele of a file, whose format is told from its contents or name."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; give a VCF, BCF, BED or table of variants.")
    with open_bytes(path) as file:
        is_bcf = file.read(4) == b"BCF\x02"
    suffixes = path.name.lower().split(".")[1:]
    formats = [suffix for suffix in suffixes if suffix not in ("gz", "bgz", "gzip", "txt")]
    named_format = formats[-1] if formats else ""
    if is_bcf:
        variants = _from_vcf(_bcf_lines(path), path)
    elif named_format == "vcf" or _has_vcf_header(path):
        require_few_rows(path, MAX_PAIRS)
        variants = _from_vcf(read_lines(path), path)
    else:
        variants = _from_bed(path) if named_format == "bed" else _from_table(path)
    count = 0
    for count, variant in enumerate(variants, 1):
        if count > MAX_PAIRS:
            raise InputError(f"{path} has over {MAX_PAIRS:,} variants, the limit; split it.")
        yield variant
    if not count:
        raise InputError(f"{path} has no variants; it needs at least one record.")


def _has_vcf_header(path: Path) -> bool:
    for number, line in enumerate(read_lines(path)):
        if not line.startswith("##"):
            return number > 0 and line.startswith("#" + "\t".join(_VCF_COLUMNS))
    return False


def _bcf_lines(path: Path) -> Iterator[str]:
    import pysam

    verbosity = pysam.set_verbosity(0)
    try:
        with path.open("rb") as file, pysam.VariantFile(file, drop_samples=True) as records:
            yield from chain(str(records.header).splitlines(), map(str, records))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} ({error}); give a whole BCF file.") from error
    finally:
        pysam.set_verbosity(verbosity)


# htslib is not used for text: it refuses blank lines, UTF-16 and a header with no ##fileformat.
def _from_vcf(lines: Iterable[str], path: Path) -> Iterator[Variant]:
    lengths: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        if line.startswith(("#", '"#', "CHROM\t")):
            if contig := _CONTIG.search(line):
                lengths[contig[1]] = int(contig[2])
            elif re.match(r'"?#?CHROM\b', line):
                _check_columns(line, path, number)
            continue
        cells = line.rstrip("\n").split("\t", 8)[:8]
        if '"' in line or " " in line:  # a spreadsheet quotes cells that hold commas
            cells = [cell.strip(' "') for cell in cells]
        if not any(cells):
            continue
        if len(cells) < 8:
            raise InputError(
                f"{path} line {number} is {line.strip()[:60]!r}; a VCF record has at least 8 "
                "columns, with tabs between them. Check that the file is whole."
            )
        chrom, pos, name, ref, alts, _, _, info = cells
        position = whole_number(pos, path, number, "POS")
        name = "" if name == "." else name
        plain = Variant(name, chrom, position, ref, alts, chrom_bp=lengths.get(chrom))
        yield from _alleles(plain, info, {}, path, number)


def _check_columns(line: str, path: Path, number: int) -> None:
    names = re.findall(r"\w+", line.upper())[:8]
    if names != _VCF_COLUMNS:
        raise InputError(
            f"{path} line {number} names the columns {', '.join(names)}, but a VCF's are "
            f"{', '.join(_VCF_COLUMNS)}; restore them, or save it as a .tsv."
        )


def _alleles(
    record: Variant, info: str, cells: Mapping[str, str], path: Path, line: int
) -> Iterable[Variant]:
    """Split a record into a variant for each allele in its `alt`.

    The `cells` of a table's own columns, such as END, override the same keys in `info`.
    """
    if record.alt in _BASES and record.ref in _BASES:
        return (record,)
    stated = dict(_INFO_ENTRY.findall(info))
    stated |= {key: cell for key, cell in cells.items() if cell.lower() not in NO_ALLELE}
    alts = [alt.strip() for alt in record.alt.split(",")]
    if not stated:
        return [record if alt == record.alt else record._replace(alt=alt) for alt in alts]
    return [
        _with_info(record._replace(alt=alt), allele, len(alts), stated, path, line)
        for allele, alt in enumerate(alts)
    ]


def _with_info(
    variant: Variant, allele: int, n_alleles: int, info: Mapping[str, str], path: Path, line: int
) -> Variant:
    """Add the type, end, length and sequence that INFO gives allele number `allele`."""

    def entry(key: str) -> str:
        values = info.get(key, "").split(",")
        value = values[allele] if allele < len(values) else values[0]
        return "" if value.lower() in NO_ALLELE else value

    def number(key: str) -> int | None:
        # With one allele, 4,000 is not a list; it goes on whole, to be refused.
        cell = entry(key)
        if n_alleles == 1 and re.fullmatch(r"-?\d{1,3}(,\d{3})+", info.get(key, "")):
            cell = info[key]
        return whole_number(cell.lstrip("+-"), path, line, key) if entry(key) else None

    svtype = sv_type(entry("SVTYPE")) or entry("SVTYPE")
    is_insertion = (sv_type(variant.alt) or svtype) == "INS"
    keys = ("SEQ", *_AT_JUNCTION) if is_insertion else _AT_JUNCTION
    sequence = next(filter(None, map(entry, keys)), "")
    length_bp, end = number("SVLEN") or None, number("END")
    # SVLEN outranks END, as in VCF 4.5, unless it is the older net change in length.
    if length_bp and not (end and sequence and end - variant.pos - len(sequence) == length_bp):
        end = variant.pos + length_bp
    return variant._replace(end=end, sequence=sequence, svtype=svtype, length_bp=length_bp)


def _from_table(path: Path) -> Iterator[Variant]:
    table = read_table(path, ["CHROM", "POS"], most_rows=MAX_PAIRS)
    table["POS"] = whole_numbers(table, "POS", path)
    table = table.rename(columns=lambda name: re.sub(r"^SV[_ ]", "SV", name.upper()))
    for name in ("REF", "ALT"):
        if name not in table and "SVTYPE" not in table:
            raise InputError(
                f"{path} has no column {name} in its header ({', '.join(table.columns)[:120]}); "
                "it must name CHROM, POS, REF and ALT, or CHROM, POS, END and SVTYPE."
            )
        if list(table.columns).count(name) > 1:
            raise InputError(f"{path} has two columns called {name!r}; rename one.")
    table = table.loc[:, ~table.columns.duplicated()]
    keys = [key for key in _INFO_KEYS if key in table]
    names = ["ID", "CHROM", "POS", "REF", "ALT", "INFO", *keys]
    columns = (cells.tolist() for _, cells in table.reindex(columns=names, fill_value="").items())
    for line, name, chrom, pos, ref, alts, info, *more in zip(table.index, *columns, strict=True):
        plain = Variant("" if name.lower() in MISSING_CELLS else name, chrom, pos, ref, alts)
        yield from _alleles(plain, info, dict(zip(keys, more, strict=True)), path, line)


def _from_bed(path: Path) -> Iterator[Variant]:
    rows = list(bed_rows(path, MAX_PAIRS))
    header = bed_header(path, rows[0][0])
    has_names = len(header) < 4 or "type" not in header[3].lower()
    for (line, fields), svtype in zip(rows, bed_types(path, header, rows), strict=True):
        start = whole_number(fields[1], path, line, "start")
        end = whole_number(fields[2], path, line, "end")
        if end <= start and svtype in ("DEL", "DUP", "INV"):
            raise InputError(
                f"{path} line {line}: end {fields[2]!r} is not after the start; BED regions are "
                "0-based and half-open."
            )
        if len(fields) >= 6 and fields[3] == fields[0] and fields[5].isdecimal():
            raise InputError(
                f"{path} line {line} has a second region, as BEDPE does; give one region a row."
            )
        name = fields[3] if has_names and len(fields) > 3 and fields[3] != "." else ""
        yield Variant(name, fields[0], start, "N", f"<{svtype}>" if svtype else ".", end)
