"""Reading the evaluation/ folder of release 0.1.0 (format version 1). Nothing writes one now."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from contactbench.analysis.earlier_scorecard.evaluation import Evaluation
from contactbench.errors import InputError
from contactbench.harness.evaluate.sources import Distorter
from contactbench.harness.storage.files import (
    read_record,
    read_written_table,
    require_readable_version,
)
from contactbench.harness.storage.folder import RunFolder
from contactbench.maps import Geometry
from contactbench.suite.report.responses import Responses

_FORMAT_VERSION = 1
_FILES = ("design.json", "pairs.tsv", "scores.tsv", "scores.json")
_TEXT_COLUMNS = ("id", "task", "kind", "role", "frame", "change", "chrom", "source")
_WAY_OUT = "restore it, or delete that folder and run `contactbench evaluate`"


@dataclass(frozen=True, eq=False)
class EarlierEvaluation:
    """The scores of the earlier tasks, and what their design.json says."""

    path: Path
    evaluation: Evaluation
    geometry: Geometry
    seed: int
    cell_type: str
    notes: list[str]

    def responses(self) -> Responses:
        """The scores of the distortions, which today's figures draw."""
        evaluation = self.evaluation
        steps = evaluation.pairs[evaluation.pairs["task"] == "distortion"]
        sites = evaluation.rows(task="detection", role="edit", frame=evaluation.frames[0])
        names = {"change": "distortion", "case": "step", "level": "level"}
        return Responses(
            steps[list(names)].rename(columns=names),
            evaluation.values.loc[steps.index, evaluation.methods],
            evaluation.values.loc[sites.index, evaluation.methods],
            {name: evaluation.about[name]["family"] for name in evaluation.built_in},
        )

    def distorter(self) -> Distorter:
        """What makes the distorted maps, for those figures."""
        path = self.path / "template.npz"
        try:
            with path.open("rb") as file, np.load(file) as maps:
                return Distorter((maps["domain"], maps["subdivided"]), self.geometry, self.seed)
        except (BadZipFile, EOFError, FileNotFoundError, KeyError, ValueError) as error:
            raise InputError(f"{path} is missing or damaged; {_WAY_OUT}.") from error


def read_earlier_evaluation(run: RunFolder) -> EarlierEvaluation | None:
    """The run's evaluation/, or None if release 0.1.0 did not finish one there."""
    files = [run.evaluation / name for name in _FILES]
    if not all(file.exists() for file in files):
        return None
    design_file, pairs_file, scores_file, manifest = files
    design = read_record(design_file, {"version": int, "identity": dict, "geometry": dict})
    require_readable_version(run.evaluation, design.get("version", 0), _FORMAT_VERSION)
    pairs = read_written_table(pairs_file, _TEXT_COLUMNS)
    scores = read_written_table(scores_file, ["id"])
    columns = read_record(manifest, {"columns": dict}).get("columns", {})
    about = {name: entry for name, entry in columns.items() if name in scores}
    is_numeric = all(scores[name].dtype.kind in "fi" for name in about)
    if not is_numeric or list(scores.get("id", [])) != list(pairs["id"]):
        raise InputError(
            f"{scores_file} does not hold a score for each row of {pairs_file.name}; {_WAY_OUT}."
        )
    geometry = Geometry(**design["geometry"])
    return EarlierEvaluation(
        run.evaluation,
        Evaluation(pairs, scores[list(about)].astype(float), about, geometry.window_bp),
        geometry,
        design["identity"]["seed"],
        design["cell_type"],
        list(design["notes"]),
    )
