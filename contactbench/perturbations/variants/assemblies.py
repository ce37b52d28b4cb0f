"""What a chromosome's accession or length says about its assembly."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from contactbench.assemblies import PublishedChromosome, assembly_names, published_chromosomes
from contactbench.regions import chromosome_finder

_ACCESSION = re.compile(r"(NC_|CM|CP)\d+\.\d+")


def _published() -> Iterator[PublishedChromosome]:
    return (each for assembly in assembly_names() for each in published_chromosomes(assembly))


@cache
def _by_accession() -> dict[str, PublishedChromosome]:
    return {alias: chromosome for chromosome in _published() for alias in chromosome.aliases}


def from_accession(name: str) -> PublishedChromosome | None:
    """The chromosome that a RefSeq or GenBank accession, such as NC_000020.11, stands for."""
    return _by_accession().get(name) if _ACCESSION.fullmatch(name) else None


def assembly_with(length_bp: int) -> str | None:
    """The published assembly that has a chromosome of exactly this length."""
    return next((each.assembly for each in _published() if each.length_bp == length_bp), None)


class ChromosomeNames:
    """Finds a genome's chromosomes by name, where either side may use accessions."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = {name: name for name in known}
        for name in list(self._known):
            if published := from_accession(name):
                self._known.setdefault(published.name, name)
        self._find = chromosome_finder(self._known)

    def find(self, name: str) -> str | None:
        """The genome's own name for this chromosome, or None if it has no such chromosome."""
        found = self._find(name)
        if found is None and (published := from_accession(name)):
            found = self._find(published.name)
        return None if found is None else self._known[found]


def length_conflict(name: str, stated_bp: int, genome_bp: int) -> str:
    """A clause that shows a chromosome's two lengths, with the assemblies that they belong to."""

    def shown(length_bp: int) -> str:
        assembly = assembly_with(length_bp)
        return f"{length_bp:,} bp (as in {assembly})" if assembly else f"{length_bp:,} bp"

    return (
        f"{name} has {shown(stated_bp)} in the variants' file but {shown(genome_bp)} in the genome"
    )


def may_be_start_of_hg38(stated_bp: int, genome_bp: int) -> bool:
    """Whether the stated length is hg38's, and the genome's is shorter and no assembly's.

    A chromosome that was cut short has lost the mark of its assembly, so it is taken for hg38,
    the one that contactbench supplies and Akita was trained on.
    """
    is_cut_short = genome_bp < stated_bp and assembly_with(genome_bp) is None
    return is_cut_short and assembly_with(stated_bp) == "hg38"
