"""Scoring a suite with its own yardsticks, its controls and the run's scorers."""

import pickle
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from contactbench.harness.evaluate.results import (
    CONTROL,
    NEW,
    PUBLISHED,
    YARDSTICK,
    Entry,
    StoredSuite,
    write_entries,
)
from contactbench.harness.evaluate.sources import (
    chromosome_source,
    distortion_source,
    pair_maker,
    pair_source,
    why_no_pairs,
)
from contactbench.harness.evaluate.suite_folder import SuiteFolder, current_suite
from contactbench.harness.running import consent
from contactbench.harness.running.console import say
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.batches import ScoredColumns, run_scorers
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_cache import open_cache
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.harness.storage.store import open_pairs
from contactbench.scoring import catalogue
from contactbench.scoring.outcomes import ERROR
from contactbench.scoring.plugins.choice import FROM_PYTHON, Choice, choose
from contactbench.scoring.plugins.portable import PortableScorer
from contactbench.scoring.signatures import RUN
from contactbench.suite.catalogue import yardstick_names
from contactbench.suite.controls import CONTROLS, Control
from contactbench.suite.verdict import BLIND, TOLD, WHOLE_CHROMOSOME

_CONTROLS = [
    PortableScorer(name, name, False, None, pickle.dumps(Control(function, name)))
    for name, function in CONTROLS.items()
]


def score_tasks(run: RunFolder, choice: Choice, workers: Workers, strict: bool = False) -> None:
    """Bring the current suite's scores level with the run's scorers, if the run has a suite.

    Only what is new or changed is computed, and the model is never needed. The caller holds the
    folder's lock.
    """
    if (folder := current_suite(run)) is None:
        return
    if not (reason := why_no_pairs(folder)):
        score_suite(folder, choice, workers, strict)
    elif folder.has_scores:
        say(f"New and changed scorers stay out of the leaderboard, as {reason}.")
        ownership.reserve(run, [table := run.tables / "leaderboard.tsv"])
        write_table(table, StoredSuite(folder).verdict().leaderboard)


def score_suite(folder: SuiteFolder, choice: Choice, workers: Workers, strict: bool) -> None:
    """Score a suite that has its maps, and write its scores and the leaderboard."""
    pairs, in_run = folder.read_pairs(), read_manifest(folder.run)["columns"]
    everyone = _with_published(choice)
    scorers = [
        scorer
        for scorer in rankable(everyone)
        # A plug-in that the run does not list has failed on its maps, which is reported already.
        if scorer.name in in_run or not (scorer.is_plug_in and folder.run.maps.exists())
    ]
    scored = score_pairs(folder, pairs, [*scorers, *_CONTROLS], workers, strict)
    worked = [each for each in scorers if each.name in scored.columns]
    with open_pairs(folder.maps) as stored, open_cache(stored) as cache:
        of_pairs = [each for each in worked if track_of(each) == BLIND]
        distorted = run_scorers(distortion_source(folder), of_pairs, cache, workers, strict)
    for failure in [*scored.failures.values(), *distorted.failures.values()]:
        say(f"warning: in the suite, {failure}")

    entries, yardsticks = {}, yardstick_names()
    for scorer in worked:
        name, column = scorer.name, scored.columns[scorer.name]
        column.about = everyone.entries[name] | column.about | {"track": track_of(scorer)}
        if name in yardsticks:
            column.about["standing"] = YARDSTICK
        else:
            is_new = scorer.is_plug_in or "[" in name
            column.about["standing"] = NEW if is_new else PUBLISHED
            column.about["key_in_run"] = in_run.get(name, {}).get("key")
        entries[name] = Entry(column, distorted.columns.get(name))
    for name in CONTROLS:
        scored.columns[name].about |= {"family": "control", "standing": CONTROL, "track": BLIND}
        entries[name] = Entry(scored.columns[name])
    entries |= _not_computed(folder, choice, taken=everyone.scorers)
    write_entries(folder, pairs, entries, scored.failures)


def rankable(choice: Choice) -> list[PortableScorer]:
    """The scorers that the suite can rank. It says why of any other, unless it is a statistic."""
    scorers = [s for name, s in choice.scorers.items() if choice.entries[name]["role"] == "score"]
    of_runs = [each for each in scorers if each.whole == RUN]
    of_genomes = [each for each in scorers if each.asks_for_genome and each.is_plug_in]
    _say_left_out([each for each in of_runs if each.is_plug_in], "each pair is scored alone there")
    _say_left_out(of_genomes, "the suite has no GC and genes for its experiments' assemblies")
    return [each for each in scorers if each not in of_runs + of_genomes]


def _say_left_out(scorers: Sequence[PortableScorer], reason: str) -> None:
    if scorers:
        say(f"{', '.join(each.name for each in scorers)}: not in the leaderboard, as {reason}.")


def track_of(scorer: PortableScorer) -> str:
    """A scorer's track on the leaderboard: whole chromosomes, told the place, or blind."""
    if scorer.whole and not scorer.has_pair_form:
        return WHOLE_CHROMOSOME
    return TOLD if scorer.asks_for_edit else BLIND


def score_pairs(
    folder: SuiteFolder,
    pairs: pd.DataFrame,
    scorers: Sequence[PortableScorer],
    workers: Workers,
    strict: bool,
    split: str | None = None,
) -> ScoredColumns:
    """Score the suite's pairs, reusing what its cache holds.

    With a `split`, the other split's scores are left NaN.
    """
    maker = pair_maker(folder)
    wholes = [each for each in scorers if track_of(each) == WHOLE_CHROMOSOME]
    of_pairs = [each for each in scorers if each not in wholes]
    with open_pairs(folder.maps) as stored, open_cache(stored) as cache:
        scored = run_scorers(pair_source(maker, pairs, split), of_pairs, cache, workers, strict)
        if wholes and (source := chromosome_source(maker, pairs, split)).batches:
            more = run_scorers(source, wholes, cache, workers, strict)
            scored = ScoredColumns(scored.columns | more.columns, scored.failures | more.failures)
        elif wholes:
            _say_left_out(wholes, "whole chromosomes need measured experiments (--samples)")
    for name, column in scored.columns.items():
        if errors := Counter(why for status, why in column.problems.values() if status == ERROR):
            say(
                f"warning: {name} raised on {errors.total():,} of the suite's pairs, "
                f"most often {errors.most_common(1)[0][0]}; such pairs earn it nothing."
            )
    return scored


def chosen_alone(specs: Sequence[Any], settings: str | None) -> Choice:
    """Choose just the scorers in `specs`, without any that a folder remembers."""
    nothing = read_manifest(None) | {"built_ins": False}
    return choose(nothing, specs, settings, consent.is_allowed, consent.allow)


def _with_published(choice: Choice) -> Choice:
    """Add the published scorers that every suite runs, ahead of the run's own.

    If the run asked for `published`, all of those are added, whether or not they suit its maps.
    """
    specs = yardstick_names()
    if catalogue.PUBLISHED in choice.specs:
        specs.append(catalogue.PUBLISHED)
    everyone = chosen_alone(specs, choice.settings)
    everyone.scorers |= choice.scorers
    everyone.entries |= choice.entries
    return everyone


def _not_computed(folder: SuiteFolder, choice: Choice, taken: Collection[str]) -> dict[str, Entry]:
    """The stored entries that came from a table, or from code that is no longer at hand."""
    if not folder.has_scores:
        return {}
    stored, out_of_reach = StoredSuite(folder), {FROM_PYTHON, *choice.not_run}
    return {
        name: stored.entry(name)
        for name, about in stored.about.items()
        if name not in taken
        and (about.get("family") == "external" or about.get("source") in out_of_reach)
    }
