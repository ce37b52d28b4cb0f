"""From settings to a genome, its CTCF sites and its blacklist, through the cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from types import ModuleType

import pandas as pd

from contactbench import perturbations
from contactbench.cache import cache_folder
from contactbench.digests import checksum, code_version, digest
from contactbench.errors import InputError
from contactbench.harness.running import downloads
from contactbench.harness.running.console import progress, say
from contactbench.harness.running.setting_groups import Settings
from contactbench.harness.storage.files import atomic, read_written_table, sweep, write_table
from contactbench.harness.storage.locks import exclusive
from contactbench.perturbations.eligibility import Eligibility
from contactbench.perturbations.genome import UnpackedGenome, read_fasta, unpack
from contactbench.perturbations.screen import Design
from contactbench.perturbations.simulated import simulate_genome
from contactbench.perturbations.sites import read_regions, read_sites, scan_genome


@dataclass(frozen=True)
class GenomeSource:
    """How any worker opens the genome: FASTA files, or the seed of a simulated one."""

    name: str
    sha256: str
    files: tuple[Path, ...] = ()
    seed: int = 0

    def open(self) -> UnpackedGenome:
        """Open the genome, first unpacking or simulating it into the cache if it is not there."""
        return _open(self, cache_folder())


def find_genome(settings: Settings) -> GenomeSource:
    """Find the genome that the settings name: simulated, a FASTA file, or hg38 to download."""
    if settings.genome == "simulated":
        return GenomeSource(
            "simulated genome", digest(["simulated", settings.seed]), (), settings.seed
        )
    if settings.genome == "hg38":
        chroms = settings.chroms and (*settings.chroms, *settings.insertion_chroms)
        files = downloads.hg38(chroms, settings.mirror)
        name = " ".join(["hg38", *settings.chroms])
        return GenomeSource(name, digest([checksum(file) for file in files]), tuple(files))
    path = Path(settings.genome)
    if not path.is_file():
        raise InputError(f"the genome {path} is not a file; give a FASTA file, hg38 or simulated.")
    return GenomeSource(path.name, checksum(path), (path,))


@lru_cache(maxsize=2)
def _open(source: GenomeSource, cache: Path) -> UnpackedGenome:
    path = cache / "genomes" / source.sha256[:32] / "bases"

    def write() -> None:
        say(f"Unpacking {source.name} into {path.parent}")
        records = chain.from_iterable(map(read_fasta, source.files))
        with atomic(path) as scratch:
            unpack(records if source.files else simulate_genome(source.seed), scratch)

    _keep_fresh(path, code_version(*_makers(is_simulated=not source.files)), write)
    return UnpackedGenome(path)


def _makers(is_simulated: bool) -> list[ModuleType]:
    """The code that decides a genome's bases, and no more, as unpacking hg38 takes a while."""
    if is_simulated:
        return [perturbations.genome, perturbations.simulated, perturbations.sites]
    return [perturbations.genome]


def _keep_fresh(path: Path, version: str, write: Callable[[], None]) -> None:
    """Call `write` unless the cached file is just as this `version` of the code left it."""
    stamp = path.with_name(f"{path.name}.stamp")

    def is_fresh() -> bool:
        return (
            stamp.is_file()
            and path.is_file()
            and stamp.read_bytes().split() == [version.encode(), checksum(path).encode()]
        )

    if is_fresh():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with exclusive(path.with_name(".lock")):  # of a cluster's workers, one does it for all
        if not is_fresh():
            sweep(path.parent)
            write()
            with atomic(stamp) as scratch:
                scratch.write_text(f"{version}\n{checksum(path)}\n")


def blacklist_file(settings: Settings) -> Path | None:
    """The BED file of regions to avoid, downloaded if it is hg38's; None if there is none."""
    if settings.blacklist == "hg38":
        return downloads.hg38_blacklist(settings.mirror)
    return Path(settings.blacklist) if settings.blacklist else None


def find_eligibility(settings: Settings, genome: UnpackedGenome) -> Eligibility:
    """Where windows may lie: on the chosen chromosomes, clear of the blacklist."""
    blacklist = blacklist_file(settings)
    regions = read_regions(blacklist, genome) if blacklist else None
    return Eligibility(genome, genome.choose(settings.chroms), regions)


def find_design(settings: Settings, genome: UnpackedGenome, window_bp: int) -> Design:
    """Gather what edits are drawn from: the eligible windows and the CTCF sites.

    The sites are the user's, or else come from a scan of the genome for the motif.
    """
    eligibility = find_eligibility(settings, genome)
    eligibility.require_windows(1, window_bp)
    if settings.sites:
        sites = read_sites(Path(settings.sites), genome)
    else:
        sites = _scanned_sites(genome, eligibility.chroms)
    insertion_chroms = settings.insertion_chroms and genome.choose(settings.insertion_chroms)
    return Design(eligibility, sites, window_bp, insertion_chroms)


def _scanned_sites(genome: UnpackedGenome, chroms: Sequence[str]) -> pd.DataFrame:
    """Scan these chromosomes for the CTCF motif, or read the cached table of an earlier scan."""
    path = genome.path.with_name(f"sites-{digest(chroms)[:16]}.tsv")

    def write() -> None:
        tables = []
        total_bp = sum(genome.lengths[chrom] for chrom in chroms)
        with progress("Scanning for CTCF sites, bp", total_bp) as advance:
            for chrom in chroms:
                tables.append(scan_genome(genome, [chrom]))
                advance(genome.lengths[chrom])
        write_table(path, pd.concat(tables))

    _keep_fresh(path, digest([code_version(perturbations.sites), checksum(genome.path)]), write)
    sites = read_written_table(path, ["chrom", "strand"])
    return sites.astype({"start": "int64", "end": "int64", "motif_score": float})
