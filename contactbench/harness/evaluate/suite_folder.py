"""A run's suite/ folder, which has a subfolder for each suite: file names, and the small files."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from contactbench.digests import digest
from contactbench.errors import InputError
from contactbench.harness.storage.files import (
    read_record,
    read_written_table,
    require_readable_version,
)
from contactbench.harness.storage.folder import RunFolder
from contactbench.maps import Geometry, Packed
from contactbench.suite.table import TEXT_COLUMNS, VERSION, as_pairs

FORMAT_VERSION = 1

_DESIGN_TYPES = {
    "version": int,
    "suite_version": int,
    "seed": int,
    "per_kind": int,
    "sample_sources": list,
    "samples": list,
    "cell_type": str,
    "geometry": dict,
    "notes": list,
}


class Request(NamedTuple):
    """What decides a suite, besides the run's model and genome."""

    seed: int
    per_kind: int
    samples_digest: str

    @property
    def folder_name(self) -> str:
        """The name of this suite's subfolder: its seed, and a digest of the whole request."""
        return f"seed{self.seed}-{digest([VERSION, *self])[:10]}"


@dataclass
class SuiteFolder:
    """The files of one suite, which need not exist yet."""

    run: RunFolder
    name: str

    def __post_init__(self) -> None:
        self.path = self.run.path / "suite" / self.name
        self.design_file = self.path / "design.json"
        self.pairs = self.path / "pairs.tsv"
        self.template = self.path / "template.npz"
        self.maps = self.path / "maps.h5"
        self.scores = self.path / "scores.tsv"
        self.missing = self.path / "missing.tsv"
        self.distortions = self.path / "distortions.tsv"
        self.manifest = self.path / "scores.json"

    @property
    def files(self) -> list[Path]:
        """Everything that is written here, caches aside."""
        made = [self.design_file, self.pairs, self.template, self.maps]
        scored = [self.scores, self.missing, self.distortions, self.manifest]
        return [*made, self.path / "maps.h5.partial", *scored]

    @property
    def is_drawn(self) -> bool:
        """Whether the design and the table of pairs have been written."""
        return self.design_file.exists() and self.pairs.exists()

    @property
    def has_maps(self) -> bool:
        """Whether the suite is drawn, and its maps and template are all predicted."""
        return self.is_drawn and self.template.exists() and self.maps.exists()

    @property
    def has_scores(self) -> bool:
        """Whether the suite is drawn, and all its files of scores have been written."""
        scored = self.scores, self.missing, self.distortions, self.manifest
        return self.is_drawn and all(file.exists() for file in scored)

    def design(self) -> dict[str, Any]:
        """design.json: what the suite was drawn from."""
        design = read_record(self.design_file, _DESIGN_TYPES)
        require_readable_version(self.path, design.get("version", 0), FORMAT_VERSION)
        if absent := [name for name in _DESIGN_TYPES if name not in design]:
            raise self.damaged(self.design_file, f"it has no {absent[0]}")
        return design

    def geometry(self) -> Geometry:
        """The sizes of the model's window and map, from design.json."""
        return Geometry(**self.design()["geometry"])

    def read_pairs(self) -> pd.DataFrame:
        """The table of pairs, with their answers."""
        pairs = as_pairs(read_written_table(self.pairs, TEXT_COLUMNS))
        if len(pairs) != self.design().get("n_pairs"):
            raise self.damaged(self.pairs, "rows have been lost or added")
        return pairs

    def read_template(self) -> tuple[Packed, Packed]:
        """The map that the distortions start from, and that with a boundary added."""
        try:
            with self.template.open("rb") as file, np.load(file) as maps:
                return maps["domain"], maps["subdivided"]
        except (BadZipFile, EOFError, FileNotFoundError, KeyError, ValueError) as error:
            raise self.damaged(self.template, "it cannot be read") from error

    def damaged(self, file: Path, sign: str) -> InputError:
        """The error to raise for a damaged file; `sign` says what is wrong with it."""
        return InputError(
            f"{file} is damaged ({sign}); restore it, or delete it and run `contactbench "
            "evaluate` again."
        )


def current_suite(run: RunFolder) -> SuiteFolder | None:
    """The suite that run.json names, which is the last one that was evaluated."""
    name = run.record().get("suite") if run.has_record else None
    if name is None:
        return None
    if not re.fullmatch(r"seed\d+-[0-9a-f]+", str(name)):
        raise InputError(f"{run.record_file} is damaged (its suite is {name!r}); remove that line.")
    folder = SuiteFolder(run, name)
    return folder if folder.design_file.exists() else None
