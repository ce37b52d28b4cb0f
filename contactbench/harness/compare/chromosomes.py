"""Going back to a comparison's files, for scorers that need a whole chromosome."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from contactbench.digests import checksum
from contactbench.errors import InputError
from contactbench.harness.storage.counts import StoredCounts, open_counts
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.store import NO_MAP, open_pairs
from contactbench.maps import Chromosome
from contactbench.models.hic.reader import split_source
from contactbench.models.hic.samples import Sample, SampleFile

ChromosomeReader = Callable[[str, int], tuple[Chromosome, Chromosome]]

_MOST_KEPT_PIXELS = 20_000_000  # about 300 MB
# This process's latest chromosome, by the digest of the maps and its name, and then by sample.
_kept: dict[tuple[str, str], dict[int, Chromosome]] = {}


def record_samples(run: RunFolder, samples: Sequence[Sample], replicates: str | None) -> None:
    """Note in run.json where the samples are and how they were thinned.

    `replicates` names the store that holds the samples after the first two.
    """
    records = [
        {
            "file": sample.source._asdict(),
            "sha256": {str(path): checksum(path) for path in _paths(sample)},
            "n_diagonals": sample.n_diagonals,
            "kept_share": sample.kept_share,
            "seed": sample.seed,
        }
        for sample in samples
    ]
    run.update(sources={"samples": records, "replicates": replicates})


def chromosome_reader(store: Path) -> ChromosomeReader | None:
    """A picklable `read(chrom, row)`, which gives a chromosome of that row's two samples.

    It is None unless the store is a comparison of Hi-C files. Reading raises InputError if a file
    has gone or changed.
    """
    with open_pairs(store) as pairs:
        is_measured = (
            pairs.provenance.get("source") == "compare" and "reads_kept" in pairs.provenance
        )
    return partial(_read_pair, store.absolute()) if is_measured else None


def _paths(sample: Sample) -> list[Path]:
    path, _, _ = split_source(sample.source.location)
    has_bins = sample.source.bins and sample.file and sample.file.is_text
    return [path, Path(str(sample.source.bins))] if has_bins else [path]


def _read_pair(store: Path, chrom: str, row: int) -> tuple[Chromosome, Chromosome]:
    with open_pairs(store) as pairs:
        map_ids = pairs.map_ids[row].tolist()
    if NO_MAP in map_ids:
        raise InputError(f"row {row} of {store} has no maps, and so no samples.")
    records = _sample_records(store)
    if not records or not (counts := open_counts(store)):
        raise InputError(
            f"{store} does not say where its reads are; repeat `compare` on its folder."
        )
    with counts:
        numbers = [counts.window(map_id).sample for map_id in map_ids]
        read = _read_once if len(records) > 2 else _read
        for number in numbers:
            _require_unchanged(records[number])
        one, other = (read(records[number], number, chrom, counts) for number in numbers)
    return one, other


def _sample_records(store: Path) -> list[dict[str, Any]]:
    """What run.json says of a store's samples, or nothing."""
    is_replicates = not RunFolder(store.parent).has_record
    run = RunFolder(store.parent.parent.parent if is_replicates else store.parent)
    sources = run.record().get("sources", {}) if run.has_record else {}
    if is_replicates and sources.get("replicates") != store.parent.name:
        return []
    return list(sources.get("samples", []))


def _require_unchanged(record: dict[str, Any]) -> None:
    for name, sha256 in record["sha256"].items():
        if not Path(name).is_file() or checksum(Path(name)) != sha256:
            raise InputError(
                f"{name} has gone or changed since it was compared, and a whole chromosome is "
                "read from it; restore it, or repeat `compare` with its new place."
            )


def _read_once(record: dict[str, Any], number: int, chrom: str, counts: StoredCounts) -> Chromosome:
    """A sample's chromosome, which is kept for its other pairs while there is room."""
    key = counts.maps_digest, chrom
    if key not in _kept:
        _kept.clear()
    by_sample = _kept.setdefault(key, {})
    if number not in by_sample:
        chromosome = _read(record, number, chrom, counts)
        if sum(each.counts.nnz for each in (chromosome, *by_sample.values())) > _MOST_KEPT_PIXELS:
            return chromosome
        by_sample[number] = chromosome
    return deepcopy(by_sample[number])  # a plug-in may change what it is given


def _read(record: dict[str, Any], number: int, chrom: str, counts: StoredCounts) -> Chromosome:
    source = SampleFile(**record["file"])
    file = source.open()
    if (spelled := file.chromosome(chrom)) is None:
        raise InputError(f"{file.path} has no chromosome {chrom}.")
    weights = counts.weights(number, spelled)
    sample = Sample(source, record["n_diagonals"], record["kept_share"], record["seed"], file)
    return sample.chromosome(spelled, file.weights(spelled) if weights is None else weights)
