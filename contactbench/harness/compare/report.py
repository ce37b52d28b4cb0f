"""The sections that open the report of a comparison."""

from collections.abc import Mapping
from typing import Any

from contactbench.analysis.figures.conditions import conditions_section
from contactbench.analysis.figures.replicates import null_section
from contactbench.analysis.figures.samples import samples_section
from contactbench.analysis.report.sections import Section
from contactbench.analysis.scores import ScoreTable
from contactbench.analysis.statistics.samples import by_sample, has_samples
from contactbench.harness.analyze.records import checked_table, damaged
from contactbench.harness.compare.derived import REPLICATE_SCORES
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.store import ROW_KEY


def comparison_sections(
    run: RunFolder | None, scores: ScoreTable, provenance: Mapping[str, Any]
) -> list[Section]:
    """What measured samples show against their replicates; nothing for any other run."""
    if run is None or "reads_kept" not in provenance:
        return []
    if has_samples(scores.labels):
        samples = by_sample(scores.labels, scores.values)
        return [conditions_section(samples), samples_section(samples)]
    path = run.path / REPLICATE_SCORES
    if not (path.exists() and run.record().get("replicates", True)):  # release 0.1.0 names none
        return [null_section(scores, None)]
    null = checked_table(path, ROW_KEY, needed=["replicate_of"])
    if broken := [n for n in scores.methods if n in null and null[n].dtype.kind not in "fiu"]:
        raise damaged(path, f"its column {broken[0]} does not hold numbers")
    return [null_section(scores, null)]
