"""A run's evaluation/ folder (docs/evaluation.md): its file names, and reading its small files."""

from dataclasses import dataclass
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.storage.files import (
    read_record,
    read_written_table,
    require_readable_version,
)
from contactbench.harness.storage.folder import RunFolder
from contactbench.maps import Geometry, Packed

FORMAT_VERSION = 1

_TEXT_COLUMNS = ("id", "task", "kind", "role", "frame", "change", "chrom", "source")


@dataclass
class EvaluationFolder:
    run: RunFolder

    def __post_init__(self) -> None:
        self.path = self.run.evaluation
        self.design_file = self.path / "design.json"
        self.edits = self.path / "edits.tsv"
        self.pairs = self.path / "pairs.tsv"
        self.template = self.path / "template.npz"
        self.maps = self.path / "maps.h5"
        self.scores = self.path / "scores.tsv"
        self.missing = self.path / "missing.tsv"
        self.manifest = self.path / "scores.json"

    @property
    def has_maps(self) -> bool:
        return all(f.exists() for f in (self.design_file, self.pairs, self.template, self.maps))

    @property
    def has_scores(self) -> bool:
        files = (self.design_file, self.pairs, self.scores, self.missing, self.manifest)
        return all(file.exists() for file in files)

    def design(self) -> dict[str, Any]:
        design = read_record(self.design_file, {"version": int, "identity": dict, "geometry": dict})
        require_readable_version(self.path, design.get("version", 0), FORMAT_VERSION)
        return design

    def geometry(self) -> Geometry:
        return Geometry(**self.design()["geometry"])

    def read_pairs(self) -> pd.DataFrame:
        return read_written_table(self.pairs, _TEXT_COLUMNS)

    def read_template(self) -> tuple[Packed, Packed]:
        """The domain's map, and that with a boundary added."""
        try:
            with self.template.open("rb") as file, np.load(file) as maps:
                return maps["domain"], maps["subdivided"]
        except (BadZipFile, EOFError, FileNotFoundError, KeyError, ValueError) as error:
            raise InputError(
                f"{self.template} is missing or damaged; delete what is left of it, and run "
                "`contactbench evaluate` again."
            ) from error

    def read_scores(self, pairs: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, dict[str, Any]]]:
        """A column for each scorer, in the order of `pairs`, and what is known of each."""
        table = read_written_table(self.scores, ["id"])
        about = read_record(self.manifest, {"columns": dict}).get("columns", {})
        about = {name: entry for name, entry in about.items() if name in table}
        numeric = all(table[name].dtype.kind in "fi" for name in about)
        if not numeric or list(table.get("id", [])) != list(pairs["id"]):
            raise InputError(
                f"{self.scores} does not hold a score for each row of {self.pairs.name}; restore "
                "them, or run `contactbench evaluate` again."
            )
        return table[list(about)].astype(float), about

    def read_missing(self) -> pd.DataFrame:
        return read_written_table(self.missing, ["id", "score", "status", "reason"])
