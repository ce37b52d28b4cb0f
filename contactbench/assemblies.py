"""The published genome assemblies, under UCSC's names, from the table that bioframe ships."""

from functools import cache
from typing import NamedTuple


class PublishedChromosome(NamedTuple):
    """A chromosome of a published assembly. `aliases` are its other names and accessions."""

    assembly: str
    name: str
    length_bp: int
    aliases: tuple[str, ...]


@cache
def assembly_names() -> tuple[str, ...]:
    """The assemblies that are known, such as hg38."""
    import bioframe

    return tuple(bioframe.assemblies_available().query("provider == 'ucsc'")["provider_build"])


@cache
def published_chromosomes(assembly: str) -> tuple[PublishedChromosome, ...]:
    """The main chromosomes of one of `assembly_names()`, in their usual order."""
    import bioframe

    rows = bioframe.assembly_info(assembly).seqinfo[["name", "length", "aliases"]]
    return tuple(
        PublishedChromosome(assembly, name, int(length_bp), tuple(str(aliases).split(",")))
        for name, length_bp, aliases in rows.itertuples(index=False)
    )
