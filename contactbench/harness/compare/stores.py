"""Claiming a folder for a comparison, and making its store and that of its replicates."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from contactbench.digests import checksum, digest
from contactbench.errors import InputError
from contactbench.harness.compare.chromosomes import record_samples
from contactbench.harness.compare.derived import replicate_store, reserve_replicate_store
from contactbench.harness.compare.maps import store_files, write_finished, write_measured
from contactbench.harness.running.console import say
from contactbench.harness.running.unscored import report_unscored
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.map_scale import require_log_ratios
from contactbench.maps import Map, as_map
from contactbench.models.hic.contacts import BinRange, ContactFile
from contactbench.models.hic.samples import (
    ReadTotal,
    Sample,
    SampleFile,
    holds_plain_counts,
    match_depths,
)
from contactbench.models.hic.windows import (
    WindowPairs,
    join_replicates,
    pair_finished_maps,
    pair_with_replicates,
)
from contactbench.regions import Region

UNSCORED = "unscored_windows.tsv"

_CONDITIONS = ("reference", "perturbed")


class MapSettings(NamedTuple):
    """The options that decide the maps, under the names that run.json gives them."""

    max_missing: float
    thin: bool
    crop_bins: int
    seed: int


def store_measured_maps(
    run: RunFolder,
    sources: Sequence[SampleFile],
    files: Sequence[ContactFile],
    replicate_of: list[int],
    regions: dict[str, Region],
    settings: MapSettings,
    workers: Workers,
) -> str | None:
    """Fill maps.h5, and return the name of the store of the replicates, if there are any.

    The files after the first two are replicates of the files numbered `replicate_of`.
    """
    max_missing, thin, crop_bins, seed = settings
    pairs, replicates = pair_with_replicates(files, replicate_of, regions, max_missing, crop_bins)
    require_scorable(run, pairs)
    for file, some in zip(files[2:], replicates, strict=True):
        report_unscored(some.reasons, len(some.table), f"windows of {file.path.name}")

    windows = [window.bins for window in pairs.distinct_windows()]
    chroms = list(dict.fromkeys(pair[0].bins.chrom for pair in pairs.windows if pair))
    widest = max(window.n_bins for window in windows)
    samples, totals = match_depths(sources, files, chroms, widest, thin=thin, seed=seed)
    roles = [*_CONDITIONS, *["replicate"] * len(replicates)]
    say_depths(roles, files, samples, totals)

    first_windows: dict[int, BinRange] = {}
    for some in (*replicates, pairs):
        first_windows.update(some.distinct_windows()[:2])
    identities = [file_identity(sources[k], file, first_windows[k]) for k, file in enumerate(files)]
    shares = [sample.kept_share for sample in samples[:2]]
    provenance = {
        "source": "compare",
        "model": f"measured, {files[0].path.name} against {files[1].path.name}",
        "genome": "",
        "seed": seed,
        "reference": files[0].describe(),
        "perturbed": files[1].describe(),
        "reads_kept": shares,
    }
    identity = {
        "command": "compare",
        "reference": identities[0],
        "perturbed": identities[1],
        "windows": digest(regions),
        "the share of reads kept": shares,
    }
    run.claim(identity | settings._asdict(), provenance=provenance)
    # Named by its files, so that a run given other replicates never takes these for them.
    name = digest([identities, replicate_of])[:12] if replicates else None
    record_samples(run, samples, name)

    ownership.reserve(run, store_files(run.maps))
    write_measured(run.maps, pairs, files, samples, crop_bins, provenance, workers)
    if name:
        reserve_replicate_store(run, name)
        store = replicate_store(run, name)
        joined = join_replicates(replicates, [_CONDITIONS[number] for number in replicate_of])
        write_measured(store, joined, files, samples, crop_bins, provenance, workers)
    return name


def say_depths(
    names: Sequence[str],
    files: Sequence[ContactFile],
    samples: Sequence[Sample],
    totals: Sequence[ReadTotal],
) -> None:
    """Tell the user how each file is read, and how far it is thinned."""
    for name, file, sample, reads in zip(names, files, samples, totals, strict=True):
        thinned = f", thinned to {sample.kept_share:.1%} of its {reads.total:,.0f} reads in reach"
        say(f"{name}: {file.describe()}{thinned if sample.kept_share < 1 else ''}")


def store_finished_maps(run: RunFolder, paths: Sequence[Path], settings: MapSettings) -> None:
    """Fill maps.h5 with two .npy maps of ln(observed/expected)."""
    one, other = maps = [_read_map(path) for path in paths]
    if len(one) != len(other):
        raise InputError(
            f"{paths[0]} has {len(one)} bins and {paths[1]} has {len(other)}; a pair must cover "
            "the same bins."
        )
    name = f"{paths[0].stem} vs {paths[1].stem}"
    pair = pair_finished_maps(name, one, other, settings.max_missing)
    require_scorable(run, pair)
    model = f"maps from {paths[0].name} and {paths[1].name}"
    provenance = {"source": "compare", "model": model, "genome": "", "seed": settings.seed}
    identity = {"reference": checksum(paths[0]), "perturbed": checksum(paths[1])}
    run.claim({"command": "compare"} | identity, provenance=provenance)
    ownership.reserve(run, store_files(run.maps))
    write_finished(run.maps, pair.table, maps, provenance)


def _read_map(path: Path) -> Map:
    try:
        values = np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{path} is not an array of numbers saved by numpy.save ({error}); check the file."
        ) from error
    contacts = as_map(values, str(path))
    require_log_ratios(contacts, str(path))
    return contacts


def require_scorable(run: RunFolder, pairs: WindowPairs, what: str = "windows") -> None:
    """Count the windows that have no maps. If that is all, list them in a file and stop."""
    # The folder is not claimed, so that the mended command can use it.
    if len(pairs.reasons) == len(pairs.table) and not run.record_file.exists():
        ownership.reserve(run, [run.path / UNSCORED])
        write_table(run.path / UNSCORED, pairs.table)
    report_unscored(pairs.reasons, len(pairs.table), what)
    ownership.discard(run, [run.path / UNSCORED])


def file_identity(source: SampleFile, file: ContactFile, window: BinRange) -> str:
    """A file's content and how it is read. `window` is one that has contacts."""
    # Release 0.1.0 misread such files, and these marks keep its maps from being reused.
    marks = "turned over " if file.is_turned_over else ""
    marks += "" if holds_plain_counts(file, window) else "scaled "
    group = source.location.partition("::")[2].replace(f"resolutions/{file.bin_bp}", "")
    bins = checksum(Path(source.bins)) if source.bins and file.is_text else ""
    content = f"{checksum(file.path)}{bins}{group.strip('/')}"
    return f"{marks}{content} {file.bin_bp} {file.normalization}"
