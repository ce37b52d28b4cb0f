"""`chess pairs` and `chess background`: sliding windows along a genome."""

import re
from collections.abc import Iterator
from pathlib import Path

from contactbench.errors import InputError
from contactbench.harness.chess.outputs import REGIONS, File, output_path
from contactbench.harness.chess.tables import write_rows
from contactbench.models.hic.reader import open_contacts
from contactbench.regions import Region, slide, whole_chromosomes
from contactbench.text.bed import read_fields
from contactbench.text.cells import whole_number


def chromosome_sizes(genome: str, file_only: bool = False) -> dict[str, int]:
    """From a two-column file, a Hi-C file, or one of the assemblies that bioframe ships."""
    if re.search(r"\.(m?cool|hic)($|@|::)", genome):
        return open_contacts(genome).lengths
    if file_only or Path(genome).is_file():
        return _read_sizes(Path(genome))
    import bioframe

    known = bioframe.assemblies_available().query("provider == 'ucsc'")["provider_build"].tolist()
    if genome not in known:
        raise InputError(
            f"{genome!r} is neither a file nor a known assembly; give a file of chromosome sizes, "
            f"a Hi-C file, or one of {', '.join(known)}."
        )
    return {name: int(size) for name, size in bioframe.assembly_info(genome).chromsizes.items()}


def _read_sizes(path: Path) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for line, fields in read_fields(path):
        if not sizes and len(fields) > 1 and fields[1].lower() in ("size", "length"):
            continue  # a header
        if len(fields) < 2 or fields[0] in sizes:
            raise InputError(
                f"{path} line {line} is {' '.join(fields)[:60]!r}; a sizes file lists each "
                "chromosome once, with a tab and then its length."
            )
        sizes[fields[0]] = whole_number(fields[1], path, line)
    if not sizes:
        raise InputError(f"{path} is empty; it needs rows of a chromosome and its length.")
    return sizes


def write_scan_pairs(
    genome: str,
    window: int | str,
    step: int | str,
    out: File,
    *,
    chromosome: str | None = None,
    file_input: bool = False,
) -> None:
    """BEDPE that compares each sliding window with itself."""
    spans = whole_chromosomes(
        chromosome_sizes(genome, file_input), [chromosome] if chromosome else []
    )
    windows = slide(spans, window, step)
    rows = ((*region[:3], *region[:3], k, ".", "+", "+") for k, region in enumerate(windows))
    write_rows(output_path(out, [genome], REGIONS), rows)


def write_background(
    genome: str, window: int | str, step: int | str, out: File, *, strand: str | None = None
) -> None:
    """BED6 of sliding windows over a genome, or over `chrom:start-end`, on one strand or both."""
    if strand not in (None, "+", "-"):
        raise InputError(f"--strand is {strand!r}; give + or -, or leave it out for both.")
    if span := re.fullmatch(r"(.+):(\d[\d,]*)-(\d[\d,]*)", genome):
        spans = [Region(span[1], int(span[2].replace(",", "")), int(span[3].replace(",", "")))]
    else:
        spans = whole_chromosomes(chromosome_sizes(genome))
    windows = slide(spans, window, step)

    def rows() -> Iterator[tuple[object, ...]]:
        written: dict[str, int] = {}
        for region in windows:
            for sign in strand or "+-":
                written[region.chrom] = written.get(region.chrom, -1) + 1
                yield *region[:3], written[region.chrom], ".", sign

    write_rows(output_path(out, [genome], REGIONS), rows())
