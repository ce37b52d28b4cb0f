"""The report's sections on a run's suite, and on any scorecard of the earlier release."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from contactbench.analysis.earlier_scorecard.section import scorecard_section
from contactbench.analysis.figures.palette import method_colours
from contactbench.analysis.report.disagreements import disagreement_section
from contactbench.analysis.report.results import listed
from contactbench.analysis.report.sections import Section
from contactbench.analysis.scores import ScoreTable
from contactbench.errors import InputError
from contactbench.harness.analyze.records import damaged
from contactbench.harness.evaluate.earlier_scorecard import (
    EarlierEvaluation,
    read_earlier_evaluation,
)
from contactbench.harness.evaluate.results import CONTROL, NEW, StoredSuite, read_suite
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.store import open_pairs
from contactbench.maps import Geometry, Packed
from contactbench.suite.families import sites
from contactbench.suite.report import choosing, distortions, rows, skills
from contactbench.suite.report.leaderboard import leaderboard_section
from contactbench.suite.report.planted import planted_section
from contactbench.suite.report.responses import Responses, curves
from contactbench.suite.report.strengths import strengths_section
from contactbench.suite.table import identify


@contextmanager
def fitting_together(folder: Path) -> Iterator[None]:
    """Report a folder as damaged if each of its files can be read, but they contradict."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise damaged(folder, f"its files do not fit together: {error!r:.100}") from error


@dataclass(frozen=True)
class Evaluations:
    """What a run holds of tasks with known answers: a suite, an earlier scorecard, both or none."""

    suite: StoredSuite | None = None
    earlier: EarlierEvaluation | None = None

    @property
    def scorers(self) -> list[str]:
        """Every entry of either, but for the controls, which are always shown."""
        about = self.suite.about if self.suite else {}
        names = [name for name, entry in about.items() if entry["standing"] != CONTROL]
        earlier = self.earlier.evaluation.methods if self.earlier else []
        return list(dict.fromkeys([*names, *earlier]))

    def provenance(self) -> dict[str, Any]:
        """What the report says of the suite, its model and its genome."""
        if self.suite is None:
            return {}
        folder = self.suite.folder
        found = {"model": folder.run.record().get("identity", {}).get("model")}
        if folder.maps.exists():
            with suppress(InputError), open_pairs(folder.maps) as stored:
                found = {name: stored.provenance.get(name) for name in ("model", "genome")}
        return found | {"suite": str(identify(self.suite.pairs))}

    def sections(self, scores: ScoreTable | None, chosen: Collection[str] = ()) -> list[Section]:
        """Make the report's sections on the tasks with known answers.

        `scores` are the run's own, if any. If some scorers are `chosen`, the rest are hidden.
        """
        hidden = [name for name in self.scorers if chosen and name not in chosen]
        sections: list[Section | None] = []
        if self.suite:
            with fitting_together(self.suite.folder.path):
                sections += _suite_sections(self.suite, scores, hidden)
        if self.earlier:
            with fitting_together(self.earlier.path):
                sections.append(_earlier_section(self.earlier, scores, hidden))
                if not self.suite:
                    sections += _earlier_distortions(self.earlier, scores, hidden)
        if sections and scores is not None:
            sections.append(disagreement_section(scores))
        return [section for section in sections if section]


def read_evaluations(run: RunFolder) -> Evaluations:
    """Read a run's suite and its earlier scorecard, whichever it has, without opening any maps."""
    with fitting_together(run.evaluation):
        earlier = read_earlier_evaluation(run)
    return Evaluations(read_suite(run), earlier)


def entry_colours(
    about: Mapping[str, Mapping[str, Any]], scores: ScoreTable | None
) -> dict[str, str]:
    """Each entry's colour, which is the one that it has in the figures of the run's own scores."""
    methods, described = ([], {}) if scores is None else (scores.methods, scores.about)
    return method_colours([*methods, *about], described or about)


def _about_cell_type(cell_type: str, scores: ScoreTable | None) -> list[str]:
    if scores is None or scores.labels["cell_type"].nunique() < 2:
        return []
    return [f"The tasks use {cell_type} alone."]


def _suite_sections(
    suite: StoredSuite, scores: ScoreTable | None, hidden: Collection[str]
) -> list[Section | None]:
    whole, pairs = suite.verdict(), suite.pairs
    verdict = rows.without(whole, hidden)
    notes = [*suite.notes, *_about_cell_type(suite.design["cell_type"], scores)]
    methods = [] if scores is None else scores.methods
    if unranked := [name for name in methods if name not in suite.about]:
        notes.append(
            f"Not scored on the suite: {listed(unranked)}. Give a scorer to `contactbench evaluate "
            "--scorer`; a method that runs elsewhere needs --export-pairs and --table."
        )
    try:
        planted = planted_section(pairs, suite.materials())
    except InputError:  # the maps or the libraries have gone, and the caption says so
        planted = planted_section(pairs, None)

    steps, values = suite.distortions
    is_clean_site = (pairs["family"] == sites.FAMILY.name) & ~pairs["counted"]
    responses = Responses(
        steps.rename(columns={"change": "distortion"})[["distortion", "step", "level"]],
        values,
        suite.scores.loc[pairs.loc[is_clean_site & (pairs["answer"] == 1), "id"], values.columns],
        {
            name: suite.about[name]["family"]
            for name in values
            if suite.about[name]["standing"] != NEW
        },
    )
    colours = entry_colours(suite.about, scores)
    return [
        leaderboard_section(verdict, pairs, notes),
        choosing.choice_section(verdict),
        skills.task_section(verdict),
        skills.depth_section(verdict, whole),
        planted,
        *_distortion_sections(responses, suite.distorted, suite.geometry, scores, colours, hidden),
    ]


def _distortion_sections(
    responses: Responses,
    distorted: Callable[[str, float], Packed],
    geometry: Geometry,
    scores: ScoreTable | None,
    colours: Mapping[str, str],
    hidden: Collection[str],
) -> list[Section]:
    shown = {name: colours[name] for name in responses.values if name not in hidden}
    if not shown:
        return []
    pictures = distortions.make_pictures(responses.steps, distorted, geometry)
    return [
        distortions.distortion_section(curves(responses, scores), responses, pictures, shown),
        strengths_section(responses, shown),
    ]


def _earlier_section(
    earlier: EarlierEvaluation, scores: ScoreTable | None, hidden: Collection[str]
) -> Section:
    notes = [*earlier.notes, *_about_cell_type(earlier.cell_type, scores)]
    colours = entry_colours(earlier.evaluation.about, scores)
    return scorecard_section(earlier.evaluation, colours, notes, hidden)


def _earlier_distortions(
    earlier: EarlierEvaluation, scores: ScoreTable | None, hidden: Collection[str]
) -> list[Section]:
    colours = entry_colours(earlier.evaluation.about, scores)
    responses, distorted = earlier.responses(), earlier.distorter().distorted
    sections = _distortion_sections(responses, distorted, earlier.geometry, scores, colours, hidden)
    note = "These scores are those of the earlier release."
    return [replace(section, caption=f"{section.caption} {note}") for section in sections]
