"""A comparison of several samples: which they are, and the store of all their pairs."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import pandas as pd

from contactbench.digests import digest
from contactbench.errors import InputError
from contactbench.harness.compare.chromosomes import record_samples
from contactbench.harness.compare.maps import store_files, write_measured
from contactbench.harness.compare.sample_files import DEPTHS
from contactbench.harness.compare.stores import (
    MapSettings,
    file_identity,
    require_scorable,
    say_depths,
)
from contactbench.harness.running.console import say
from contactbench.harness.running.unscored import report_unscored
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.models.hic.contacts import ContactFile
from contactbench.models.hic.reader import split_source
from contactbench.models.hic.sample_pairs import NamedSample, pair_all_samples, shared_chromosomes
from contactbench.models.hic.samples import SampleFile, match_depths
from contactbench.regions import Region
from contactbench.text.sample_tables import named_samples, one_set, read_samples

_MOST_TRACKED_BY_DEFAULT = 3


def listed_samples(path: Path, set_name: str | None, bin_bp: int | None) -> list[NamedSample]:
    """The samples of one set of a table, whose files all exist."""
    table = named_samples(one_set(read_samples(path), path, set_name, bin_bp), path)
    for line, location in table["file"].items():
        try:
            split_source(location)
        except InputError as error:
            raise InputError(
                f"{path} line {line}: {error} Paths start from the table's folder."
            ) from error
    rows = table[["file", "name", "condition", "replicate"]].itertuples(index=False)
    return [NamedSample(*row) for row in rows]


def tracked_pairs(samples: Sequence[NamedSample], wanted: Sequence[str]) -> list[tuple[str, str]]:
    """The pairs that get browser tracks: those `wanted`, each as "A,B", or else a few.

    Those few set the first sample against the first of each other condition.
    """
    names = [sample.name for sample in samples]
    if not wanted:
        conditions = [sample.condition or sample.name for sample in samples]
        firsts = [names[conditions.index(each)] for each in dict.fromkeys(conditions)]
        return [(names[0], name) for name in (firsts[1:] or names[1:])[:_MOST_TRACKED_BY_DEFAULT]]
    pairs = {",".join(way): pair for pair in combinations(names, 2) for way in (pair, pair[::-1])}
    if unknown := [text for text in wanted if text not in pairs]:
        raise InputError(
            f"--tracks-of is {unknown[0]!r}; give two samples with a comma between them, such as "
            f"{names[0]},{names[1]}. The samples are {', '.join(names)}."
        )
    return list(dict.fromkeys(pairs[text] for text in wanted))


def store_sample_pairs(
    run: RunFolder,
    named: Sequence[NamedSample],
    sources: Sequence[SampleFile],
    files: Sequence[ContactFile],
    regions: dict[str, Region],
    settings: MapSettings,
    workers: Workers,
) -> None:
    """Fill maps.h5 with a map of each sample in each window, and a row for each pair of them."""
    max_missing, thin, crop_bins, seed = settings
    names = [sample.name for sample in named]
    pairs = pair_all_samples(files, named, regions, max_missing, crop_bins)
    table, windows = pairs.table, pairs.distinct_windows()
    say(f"{len(named)} samples in {len(regions):,} windows make {len(table):,} pairs of maps.")
    require_scorable(run, pairs, "pairs of maps")
    first_windows = dict(reversed(windows))
    for name in (name for number, name in enumerate(names) if number not in first_windows):
        own = table[(table["sample_reference"] == name) | (table["sample_perturbed"] == name)]
        report_unscored(own["reason"].tolist(), len(own), f"pairs of maps with {name}")

    chroms = shared_chromosomes(pairs, len(named)) if thin else []
    widest = max(window.bins.n_bins for window in windows)
    samples, totals = match_depths(sources, files, chroms, widest, thin=thin, seed=seed)
    say_depths(names, files, samples, totals)

    shares = [sample.kept_share for sample in samples]
    contents = [file_identity(sources[k], file, first_windows[k]) for k, file in enumerate(files)]
    provenance = {
        "source": "compare",
        "model": f"measured, {len(named)} samples",
        "genome": "",
        "seed": seed,
        "samples": names,
        "reads_kept": shares,
    }
    identity = {
        "command": "compare",
        "reference": contents[0],
        "perturbed": f"{len(named) - 1} other samples {digest(contents[1:])[:12]}",
        "the samples' names and conditions": [[each.name, each.condition] for each in named],
        "windows": digest(regions),
        "the share of reads kept": shares,
    }
    run.claim(identity | settings._asdict(), provenance=provenance)
    record_samples(run, samples, None)

    ownership.reserve(run, [*store_files(run.maps), run.path / DEPTHS])
    depths = pd.DataFrame(named).drop(columns="location")
    depths["file"] = [file.describe() for file in files]
    depths["reads"] = [round(reads.total) if thin else None for reads in totals]
    write_table(run.path / DEPTHS, depths.assign(kept_share=shares))
    write_measured(run.maps, pairs, files, samples, crop_bins, provenance, workers)
