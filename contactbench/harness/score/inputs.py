"""Describing what is to be scored, and advising on scores that stay empty."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from contactbench.harness.compare.chromosomes import chromosome_reader
from contactbench.harness.running.console import say
from contactbench.harness.score.genome_tracks import first_sample, tracks_file
from contactbench.harness.score.sources import stored
from contactbench.harness.storage.counts import counts_file
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.store import NO_MAP, Pairs
from contactbench.models.hic.contacts import ContactFile
from contactbench.scoring.advice import working_spec
from contactbench.scoring.columns import Column
from contactbench.scoring.inputs import Inputs
from contactbench.scoring.places import locate_pairs
from contactbench.scoring.plugins.choice import Choice
from contactbench.scoring.signatures import RUN

_PAIRS_TRIED = 3


def inputs_of_store(pairs: Pairs) -> Inputs:
    """What a store's pairs offer a scorer."""
    table = pairs.table[pairs.map_ids[:, 0] != NO_MAP]
    places = locate_pairs(table)
    has_counts = pairs.provenance.get("source") != "compare" or counts_file(pairs.path).exists()
    has_chromosomes = has_counts and chromosome_reader(pairs.path.absolute()) is not None
    file = first_sample(RunFolder(pairs.path.parent)) if has_chromosomes else None
    is_aligned_edit = places["in_register"] & (places["first_bin"] < places["stop_bin"])
    return Inputs(
        has_counts=has_counts,
        has_balanced=has_counts,
        has_chromosomes=has_chromosomes,
        has_genome_tracks=tracks_file(pairs.path) is not None,
        has_aligned_edits=bool(is_aligned_edit.any()),
        chromosome_bins=_chromosome_bins(file, table["chrom"]) if file else {},
        bin_bp=int(places["bin_bp"].max(initial=0)),
        pairs_by_size=table["n_bins"].value_counts().to_dict(),
    )


def inputs_of_files(file: ContactFile, chroms: Iterable[str], has_genome_tracks: bool) -> Inputs:
    """What a comparison of Hi-C files will offer, as far as is known before it has maps."""
    return Inputs(
        has_chromosomes=True,
        has_genome_tracks=has_genome_tracks,
        chromosome_bins=_chromosome_bins(file, chroms),
        bin_bp=file.bin_bp,
    )


def _chromosome_bins(file: ContactFile, chroms: Iterable[str]) -> dict[str, int]:
    known = filter(None, map(file.chromosome, dict.fromkeys(chroms)))
    return {chrom: len(file.edges(chrom)[0]) for chrom in known}


def advise_on_empty(pairs: Pairs, choice: Choice, columns: Mapping[str, Column]) -> None:
    """For each built-in score without a value, name a length that gives one.

    If there is none, the reason is given only for a score that the user added.
    """
    for name, scorer in choice.built_in.items():
        column = columns.get(name)
        if (
            not column
            or not column.problems
            or scorer.whole == RUN
            or not np.isnan(column.values).all()
        ):
            continue
        spec = None
        if scorer.lengths and not scorer.whole:
            rows = np.array(sorted(column.problems))
            tried = np.unique(rows[np.linspace(0, len(rows) - 1, _PAIRS_TRIED).astype(int)])
            spec = working_spec(scorer, list(stored(pairs).read(tried)()))
        reason = Counter(why for _, why in column.problems.values()).most_common(1)[0][0]
        empty = f"{name} is empty for every pair ({reason.rstrip('.')})."
        if spec:
            say(f"{empty} This gives a value: --scorer '{spec}'")
        elif column.about.get("source"):
            say(empty)
