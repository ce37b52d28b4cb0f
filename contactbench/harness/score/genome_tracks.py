"""A comparison's GC and transcription starts, from `--genome` and `--genes`, kept in its folder."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np

from contactbench.assemblies import published_chromosomes
from contactbench.digests import checksum, digest
from contactbench.errors import InputError
from contactbench.harness.running import downloads
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, Options
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import atomic
from contactbench.harness.storage.folder import RunFolder
from contactbench.maps import Track
from contactbench.models.hic.contacts import ContactFile
from contactbench.models.hic.samples import SampleFile
from contactbench.perturbations.genes import gc_shares, read_transcription_starts
from contactbench.perturbations.genome import read_fasta
from contactbench.regions import chromosome_finder, match_chromosomes
from contactbench.scoring.wholes import GenomeTracks

_FILE, _RECORD, _HG38 = "genome_tracks.npz", "genome_tracks", "hg38"


@dataclass(frozen=True, kw_only=True)
class GenomeTrackOptions(Options):
    """The options that say where a comparison's GC and transcription starts come from."""

    genome: Annotated[
        Location | None,
        Option("For dcHiC's GC: the Hi-C files' assembly, as a FASTA file or hg38."),
    ] = None
    genes: Annotated[
        Location | None, Option("For dcHiC's transcription starts: a BED or GTF of that assembly.")
    ] = None


class NewTracks(NamedTuple):
    """Tracks by chromosome that the folder does not hold yet, and their entry in run.json."""

    tracks: dict[str, GenomeTracks]
    record: dict[str, str]

    def keep(self, run: RunFolder) -> None:
        """Make these the folder's tracks."""
        ownership.reserve(run, [run.path / _FILE])
        with atomic(run.path / _FILE) as scratch, scratch.open("wb") as file:
            np.savez(file, *map(np.array, self.tracks.values()), chroms=list(self.tracks))
        run.update(**{_RECORD: self.record})


def first_sample(run: RunFolder) -> ContactFile | None:
    """A comparison's first Hi-C file, whose bins all its files share; None if it is not at hand."""
    samples = run.record().get("sources", {}).get("samples") if run.has_record else None
    try:
        return SampleFile(**samples[0]["file"]).open() if samples else None
    except InputError:
        return None


def new_tracks(
    run: RunFolder,
    options: GenomeTrackOptions,
    chroms: Iterable[str],
    file: ContactFile | None = None,
) -> NewTracks | None:
    """Read the genome and genes that are given or remembered, unless the folder's tracks hold.

    They also stand if a remembered file has gone. `file` is by default the run's first sample.
    """
    record: dict[str, Any] = run.record().get(_RECORD, {}) if run.has_record else {}
    is_given = bool(options.genome or options.genes)
    if not (is_given or record):
        return None
    genome, genes = (
        _absolute(options.genome) or record.get("genome"),
        _absolute(options.genes) or record.get("genes"),
    )
    if not (genome and genes):
        raise InputError(
            "--genome and --genes go together, since dcHiC needs both; give the other."
        )
    paths = [Path(genes)] if genome == _HG38 else [Path(genes), Path(genome)]
    if not is_given and not all(path.is_file() for path in paths):
        return None
    wanted = sorted(set(chroms))
    made = {"genome": genome, "genes": genes, "sha256": digest([checksum(path) for path in paths])}
    if made == record and (run.path / _FILE).exists():
        return None
    if (file := file or first_sample(run)) is None:
        if not is_given:
            return None
        raise InputError(
            "--genome and --genes are for a comparison of Hi-C files that are still in their "
            "place; leave them out, or repeat `compare`."
        )
    return NewTracks(_read_tracks(genome, Path(genes), file, wanted), made)


def _absolute(location: Location | None) -> str | None:
    if location is None:
        return None
    return _HG38 if location == _HG38 else str(Path(location).expanduser().absolute())


def _read_tracks(
    genome: str, genes: Path, file: ContactFile, chroms: list[str]
) -> dict[str, GenomeTracks]:
    starts_bp = read_transcription_starts(genes)
    wanted = [spelled for chrom in chroms if (spelled := file.chromosome(chrom))]
    gc, lengths = _read_gc(genome, file, wanted)
    _require_genes_within(genes, starts_bp, lengths, genome)
    if file.knows_lengths:
        _require_genes_within(genes, starts_bp, file.lengths, str(file.path))
    tracks = {}
    for chrom, in_genes in match_chromosomes(gc, starts_bp).items():
        before_bin, before_end = (
            np.searchsorted(starts_bp[in_genes], edge) for edge in file.edges(chrom)
        )
        tracks[chrom] = GenomeTracks(gc[chrom], (before_end - before_bin).astype(np.float64))
    if not tracks:
        raise InputError(
            f"{genes if gc else genome} has none of the chromosomes that are compared "
            f"({', '.join(wanted[:5])}); give a file of the Hi-C files' assembly."
        )
    if lacking := [chrom for chrom in wanted if chrom not in tracks]:
        say(f"warning: the genome or the genes lack {', '.join(lacking[:8])}, so dcHiC skips them.")
    return tracks


def _read_gc(
    genome: str, file: ContactFile, wanted: list[str]
) -> tuple[dict[str, Track], dict[str, int]]:
    """The GC of those wanted chromosomes that the genome has, and the length of all that it has."""
    paths, lengths, gc = [Path(genome)], {}, {}
    find = chromosome_finder(wanted)
    if genome == _HG38:
        lengths = {each.name: each.length_bp for each in published_chromosomes(_HG38)}
        needed = [name for name in lengths if find(name) and name != "chrM"]
        for name in needed:  # before anything is downloaded
            _require_same_length(file, str(find(name)), lengths[name], genome)
        paths = downloads.hg38(needed, os.environ.get("CONTACTBENCH_MIRROR")) if needed else []
    for name, codes in chain.from_iterable(map(read_fasta, paths)):
        lengths[name] = len(codes)
        if chrom := find(name):
            _require_same_length(file, chrom, len(codes), genome)
            gc[chrom] = gc_shares(codes, *file.edges(chrom))
    return gc, lengths


def _require_same_length(file: ContactFile, chrom: str, length_bp: int, genome: str) -> None:
    """Stop if a chromosome has one length in the Hi-C file and another in the genome.

    Text gives only the end of its last bin, or without a BED of bins, of its last read.
    """
    excess_bp = file.lengths[chrom] - length_bp
    slack_bp = file.bin_bp if file.is_text else 0
    if excess_bp > slack_bp or (file.knows_lengths and -excess_bp > slack_bp):
        raise InputError(
            f"{genome} is another assembly than {file.path}'s: {chrom} is {length_bp:,} bp long "
            f"in one and {file.lengths[chrom]:,} in the other; give the genome that the reads "
            "were mapped to."
        )


def _require_genes_within(
    genes: Path, starts_bp: Mapping[str, Any], lengths: Mapping[str, int], owner: str
) -> None:
    for name, chrom in match_chromosomes(starts_bp, lengths).items():
        if starts_bp[name][-1] >= lengths[chrom]:
            raise InputError(
                f"{genes} is of another assembly: a transcript starts at {starts_bp[name][-1]:,} "
                f"on {name}, which is {lengths[chrom]:,} bp long in {owner}; give the genes of "
                "the assembly that the reads were mapped to."
            )


def tracks_file(store: Path) -> Path | None:
    """The genome tracks of the run that holds this store or its replicates', if it has any."""
    for folder in store.absolute().parents[:3]:
        if (run := RunFolder(folder)).has_record:
            return folder / _FILE if _RECORD in run.record() and (folder / _FILE).exists() else None
    return None


def read_tracks(path: Path) -> dict[str, GenomeTracks]:
    """The tracks in that file, by chromosome."""
    with np.load(path, allow_pickle=False) as saved:
        return {
            str(chrom): GenomeTracks(*saved[f"arr_{k}"]) for k, chrom in enumerate(saved["chroms"])
        }


def tracks_key(store: Path) -> str:
    """A digest of the values of a store's genome tracks."""
    path = tracks_file(store)
    tracks = read_tracks(path) if path else {}
    return digest({chrom: np.array(both).tobytes().hex() for chrom, both in tracks.items()})
