"""The lengths of a genome's chromosomes, from a file or by the name of its assembly."""

from pathlib import Path

from contactbench.assemblies import assembly_names, published_chromosomes
from contactbench.errors import InputError
from contactbench.text.bed import read_fields
from contactbench.text.cells import whole_number


def read_sizes(path: Path) -> dict[str, int]:
    """Each chromosome's length in bp, from a file of two columns."""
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


def assembly_sizes(name: str) -> dict[str, int]:
    """The length in bp of each main chromosome of a published assembly, such as hg38."""
    if name not in assembly_names():
        raise InputError(
            f"{name!r} is neither a file nor a known assembly; give a file of chromosome sizes, "
            f"a Hi-C file, or one of {', '.join(assembly_names())}."
        )
    return {each.name: each.length_bp for each in published_chromosomes(name)}
