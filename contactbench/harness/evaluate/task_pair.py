"""Finding and making one pair of a suite, for `show`."""

import difflib
import re

from contactbench.analysis.columns import MOST_METHODS
from contactbench.analysis.figures.pair import ShownPair
from contactbench.analysis.selection import DetailLevel
from contactbench.errors import InputError
from contactbench.harness.analyze.records import checked_manifest
from contactbench.harness.analyze.showcase import pair_details
from contactbench.harness.evaluate.results import CONTROL, StoredSuite, read_suite
from contactbench.harness.evaluate.suite_folder import SuiteFolder
from contactbench.harness.storage.folder import RunFolder
from contactbench.suite.making import make_pairs, true_changes
from contactbench.suite.report.task_pair import shown_task_pair
from contactbench.suite.table import rows_of

_TASK_ID = re.compile(r"p[0-9a-f]{10,}")
_COMPARED_WITHIN = ["family", "task", "split", "group", "depth"]


def suite_at(folder: RunFolder, pair_id: str) -> StoredSuite | None:
    """The suite in which to look for a pair, or None if the pair is one of the folder's own.

    The folder is a run's, its suite/, or one of the suites in that.
    """
    path = folder.path.resolve()
    if not folder.has_record:
        if path.name == "suite" and (run := RunFolder(path.parent)).has_record:
            return read_suite(run)
        if path.parent.name == "suite" and (run := RunFolder(path.parent.parent)).has_record:
            named = SuiteFolder(run, path.name)
            return StoredSuite(named) if named.has_scores else None
        return None
    if not (folder.maps.exists() or folder.scores.exists()):
        return read_suite(folder)
    suite = read_suite(folder) if _TASK_ID.fullmatch(pair_id) else None
    return suite if suite and (suite.pairs["id"] == pair_id).any() else None


def task_pair(suite: StoredSuite, pair_id: str) -> ShownPair:
    """The pair with its true change, its tracks, and its scores among those of its task."""
    pairs = suite.pairs
    own = pairs[pairs["id"] == pair_id]
    if own.empty:
        nearest = difflib.get_close_matches(pair_id, pairs["id"]) or list(pairs["id"][:3])
        raise InputError(
            f"{suite.folder.pairs} has no pair with id {pair_id!r}; try "
            f"{' or '.join(map(repr, nearest))}."
        )
    materials = suite.materials()
    pair, true_change = next(make_pairs(own, materials)), next(true_changes(own, materials))
    settings = checked_manifest(suite.folder.run)["score_settings"]
    maps = pair.reference, pair.perturbed, pair.facts
    details = pair_details(maps, DetailLevel.TRACKS, settings)
    methods = [name for name, entry in suite.about.items() if entry["standing"] != CONTROL]
    peers = pairs.merge(own[_COMPARED_WITHIN])["id"]
    scores = suite.scores.loc[peers, methods[:MOST_METHODS]]
    return shown_task_pair(next(rows_of(own)), pair, true_change, details, scores)
