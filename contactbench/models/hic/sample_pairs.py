"""Every pair of several samples, in every window."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from contactbench.errors import InputError
from contactbench.maps import MAX_PAIRS
from contactbench.models.hic.contacts import ContactFile
from contactbench.models.hic.reader import split_source
from contactbench.models.hic.windows import WindowPairs, announce_reach, pair_windows
from contactbench.regions import Region

MOST_SAMPLES = 100


class NamedSample(NamedTuple):
    """A Hi-C file as `open_contacts` takes it, and what it is. The condition may be unknown."""

    location: str
    name: str
    condition: str = ""
    replicate: str = ""


def named_by_file(locations: Sequence[str]) -> list[NamedSample]:
    """Samples named after their files, and their folders or numbers where that is not enough."""
    paths = [split_source(location)[0].absolute() for location in locations]
    stems = [Path(re.sub(r"\.gz$", "", path.name)).stem for path in paths]
    names = _told_apart(stems, [path.parent.name for path in paths])
    numbers = [str(number) for number in range(1, len(names) + 1)]
    return list(map(NamedSample, locations, _told_apart(names, numbers)))


def _told_apart(names: Sequence[str], prefixes: Sequence[str]) -> list[str]:
    uses = Counter(names)
    return [
        name if uses[name] == 1 else f"{prefix}_{name}"
        for name, prefix in zip(names, prefixes, strict=True)
    ]


def require_comparable(samples: Sequence[NamedSample]) -> None:
    """Stop if there are too few or too many samples, or one is given twice."""
    if len(samples) < 2:
        raise InputError(f"{samples[0].name} is the only sample; a comparison needs at least two.")
    if len(samples) > MOST_SAMPLES:
        raise InputError(
            f"{len(samples):,} samples make {math.comb(len(samples), 2):,} pairs, and the limit is "
            f"{MOST_SAMPLES} samples; merge libraries, or compare smaller sets."
        )
    seen = set()
    for sample in samples:
        path, group, suffixes = split_source(sample.location)
        if (source := (path.resolve(), group, *suffixes)) in seen:
            raise InputError(
                f"{sample.location} is given twice, and would pass for a perfect replicate; list "
                "each file once."
            )
        seen.add(source)


def require_few_pairs(n_samples: int, n_windows: int) -> None:
    """Stop if every pair of samples in every window is more than a run may hold."""
    n_pairs = math.comb(n_samples, 2)
    if n_pairs * n_windows > MAX_PAIRS:
        raise InputError(
            f"{n_samples} samples in {n_windows:,} windows make {n_pairs * n_windows:,} pairs of "
            f"maps, and the limit is {MAX_PAIRS:,}; use at most {MAX_PAIRS // n_pairs:,} windows "
            "(a longer --step, or fewer --chroms), or fewer samples."
        )


def pair_all_samples(
    files: Sequence[ContactFile],
    samples: Sequence[NamedSample],
    regions: Mapping[str, Region],
    max_missing: float,
    crop_bins: int,
) -> WindowPairs:
    """A row for each window and pair of samples. The earlier sample is the reference."""
    announce_reach(files, regions)
    tables, windows = [], []
    for first, second in combinations(range(len(samples)), 2):
        one, other = samples[first], samples[second]
        pairs = pair_windows(files, (first, second), regions, max_missing, crop_bins)
        labelled = pairs.table.assign(
            window_id=pairs.table["id"],
            id=pairs.table["id"] + f" {one.name} vs {other.name}",
            kind=_kind(one, other),
            sample_reference=one.name,
            sample_perturbed=other.name,
            condition_reference=one.condition,
            condition_perturbed=other.condition,
        )
        tables.append(labelled)
        windows += pairs.windows
    # A window's rows lie together, so that scoring reuses its maps and counts.
    order = np.arange(len(windows)).reshape(len(tables), -1).T.ravel()
    table = pd.concat(tables).iloc[order].reset_index(drop=True)
    return WindowPairs(table, [windows[row] for row in order])


def _kind(one: NamedSample, other: NamedSample) -> str:
    if not one.condition:
        return "window"
    return "replicates" if one.condition == other.condition else "between_conditions"


def shared_chromosomes(pairs: WindowPairs, n_samples: int) -> list[str]:
    """The chromosomes on which every sample has a map.

    Depth is matched on these alone: a file that lacks a chromosome is not the shallower for it.
    """
    samples_on: dict[str, set[int]] = defaultdict(set)
    for chrom, windows in zip(pairs.table["chrom"], pairs.windows, strict=True):
        samples_on[chrom].update(window.sample for window in windows)
    shared = [chrom for chrom, samples in samples_on.items() if len(samples) == n_samples]
    if not shared:
        raise InputError(
            "no chromosome has scorable windows in every sample, so they cannot be brought to one "
            "depth; compare samples that cover the same chromosomes."
        )
    return shared
