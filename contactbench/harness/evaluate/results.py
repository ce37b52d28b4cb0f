"""A suite's stored scores, and the verdict that follows from them. Reading them runs no scorer."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contactbench.harness.evaluate.sources import distorter, pair_maker
from contactbench.harness.evaluate.suite_folder import FORMAT_VERSION, SuiteFolder, current_suite
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import (
    read_record,
    read_written_table,
    write_json,
    write_table,
)
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.maps import Geometry, Packed
from contactbench.perturbations.distortions import distortion_steps
from contactbench.scoring.columns import Column
from contactbench.suite.pair import Materials
from contactbench.suite.splits import TEST
from contactbench.suite.verdict import TOLD, WHOLE_CHROMOSOME, Verdict, judge

# An entry's `standing`. The best published scorer is picked among the suite's own yardsticks.
YARDSTICK, PUBLISHED, CONTROL, NEW = "yardstick", "published", "control", "new"

_MISSING_COLUMNS = ["id", "score", "status", "reason"]


class Distortions(NamedTuple):
    """The steps of the distortions, and each scorer's score at each step.

    `steps` has the columns change, level and step (from 0). `scores` has the same rows, and a
    column for each scorer.
    """

    steps: pd.DataFrame
    scores: pd.DataFrame


class Entry(NamedTuple):
    """One row of the leaderboard: its scores of the pairs, and of the distortions if it has any."""

    column: Column
    distortions: Column | None = None


@dataclass
class StoredSuite:
    """A suite that has been scored. Only `materials` needs its maps and its libraries."""

    folder: SuiteFolder

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The table of pairs of both splits, with their answers."""
        return self.folder.read_pairs()

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The suite's scores.json, with each entry's record and each failure."""
        return read_record(self.folder.manifest, {"columns": dict, "failures": dict})

    @cached_property
    def about(self) -> dict[str, dict[str, Any]]:
        """Each entry's record, with `standing` and `track`.

        A scorer that the run has changed or dropped since it was scored here is left out.
        """
        in_run = read_manifest(self.folder.run)["columns"]
        columns = self.manifest.get("columns", {})
        if not all(
            isinstance(e, dict) and {"standing", "track"} <= e.keys() for e in columns.values()
        ):
            raise self.folder.damaged(self.folder.manifest, "an entry is incomplete")
        return {
            name: entry
            for name, entry in columns.items()
            if entry.get("key_in_run") in (None, in_run.get(name, {}).get("key"))
        }

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The scores, with a row for each pair, by id and in order, and a column per entry."""
        table = read_written_table(self.folder.scores, ["id"])
        is_whole = all(name in table and table[name].dtype.kind in "fi" for name in self.about)
        if not is_whole or list(table.get("id", [])) != list(self.pairs["id"]):
            raise self.folder.damaged(self.folder.scores, "it lacks some scores")
        return table.set_index("id")[list(self.about)].astype(float)

    @cached_property
    def missing(self) -> pd.DataFrame:
        """The id, score, status and reason of each score that is missing."""
        return read_written_table(self.folder.missing, _MISSING_COLUMNS)

    @cached_property
    def distortions(self) -> Distortions:
        """The steps of the distortions, with their stored scores."""
        steps = distortion_steps(self.geometry)
        steps["step"] = steps.groupby("change").cumcount()
        table = read_written_table(self.folder.distortions, ["id"])
        if len(table) != len(steps):
            raise self.folder.damaged(self.folder.distortions, "rows have been lost or added")
        return Distortions(steps, table[[name for name in self.about if name in table]])

    @cached_property
    def design(self) -> dict[str, Any]:
        """design.json, with `seed`, `per_kind` and `cell_type`."""
        return self.folder.design()

    @property
    def geometry(self) -> Geometry:
        """The sizes of the window and the map of the model that predicted the suite."""
        return self.folder.geometry()

    @property
    def notes(self) -> list[str]:
        """Sentences on where the suite's inputs fell short."""
        return list(self.design["notes"])

    def verdict(self, split: str = TEST, hidden: Collection[str] = ()) -> Verdict:
        """Rank the stored scores on one split, leaving the `hidden` entries out of the tables."""
        return judge_entries(self.pairs, self.scores, self.about, split, hidden)

    def materials(self) -> Materials:
        """What `make_pairs` needs; an InputError if the maps or the libraries have gone."""
        return pair_maker(self.folder).materials()

    def template(self) -> tuple[Packed, Packed]:
        """The packed map that the distortions start from, and that with a boundary added."""
        return self.folder.read_template()

    def distorted(self, change: str = "", level: float = 0) -> Packed:
        """The packed template as it was scored at one step; with no change, as it is."""
        return distorter(self.folder).distorted(change, level)

    def entry(self, name: str) -> Entry:
        """An entry as `write_entries` took it."""
        own = self.missing[self.missing["score"] == name]
        rows = self.scores.index.get_indexer(pd.Index(own["id"])).tolist()
        problems = dict(zip(rows, zip(own["status"], own["reason"], strict=True), strict=True))
        steps = self.distortions.scores
        return Entry(
            Column(self.scores[name].to_numpy(), problems, self.about[name]),
            Column(steps[name].to_numpy()) if name in steps else None,
        )


def read_suite(run: RunFolder) -> StoredSuite | None:
    """The run's current suite, or None if it has none that is scored."""
    folder = current_suite(run)
    return StoredSuite(folder) if folder and folder.has_scores else None


def judge_entries(
    pairs: pd.DataFrame,
    scores: pd.DataFrame,
    about: Mapping[str, Mapping[str, Any]],
    split: str = TEST,
    hidden: Collection[str] = (),
) -> Verdict:
    """Call `judge`, with each entry's standing, track and cost taken from its record in `about`."""

    def having(key: str, value: str) -> list[str]:
        return [name for name, entry in about.items() if entry[key] == value]

    return judge(
        pairs,
        scores,
        having("standing", YARDSTICK),
        told=having("track", TOLD),
        of_chromosomes=having("track", WHOLE_CHROMOSOME),
        only_ranked=having("standing", PUBLISHED),
        hidden=hidden,
        cpu_ms={name: entry.get("cpu_ms_per_pair") or np.nan for name, entry in about.items()},
        split=split,
    )


def write_entries(
    folder: SuiteFolder,
    pairs: pd.DataFrame,
    entries: Mapping[str, Entry],
    failures: Mapping[str, str],
) -> None:
    """Write the suite's scores, and the run's tables/leaderboard.tsv."""
    ids, leaderboard = pairs["id"].tolist(), folder.run.tables / "leaderboard.tsv"
    ownership.reserve(folder.run, [*folder.files, leaderboard])
    problems = [
        (ids[row], name, *problem)
        for name, entry in entries.items()
        for row, problem in sorted(entry.column.problems.items())
    ]
    scores = pd.DataFrame({name: entry.column.values for name, entry in entries.items()}, ids)
    steps = distortion_steps(folder.geometry())
    distorted = {"id": steps["change"] + " " + steps["level"].map("{:g}".format)}
    distorted |= {
        name: each.distortions.values for name, each in entries.items() if each.distortions
    }
    about = {name: entry.column.about for name, entry in entries.items()}
    write_table(folder.missing, pd.DataFrame(problems, columns=_MISSING_COLUMNS))
    write_table(folder.distortions, pd.DataFrame(distorted))
    write_table(folder.scores, scores.reset_index(names="id"))
    write_json(folder.manifest, {"version": FORMAT_VERSION, "columns": about, "failures": failures})
    write_table(leaderboard, judge_entries(pairs, scores, about).leaderboard)
