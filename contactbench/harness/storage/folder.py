"""A run folder: its file names, its record (run.json) and its lock."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from contactbench import __version__
from contactbench.digests import digest
from contactbench.errors import InputError
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import (
    read_record,
    require_readable_version,
    sweep,
    write_json,
)
from contactbench.harness.storage.locks import exclusive

FORMAT_VERSION = 1
_RECORD_TYPES = {"format_version": int, "identity": dict, "settings": dict, "provenance": dict}
_BOOKKEEPING = {".lock", ".lock-held", ownership.RECORD_NAME}


class RunFolder:
    """A folder of results, which need not exist yet. Its attributes are the paths of its files."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.record_file = self.path / "run.json"
        self.perturbations = self.path / "perturbations.tsv"
        self.maps = self.path / "maps.h5"
        self.background = self.path / "background.h5"
        self.tracks = self.path / "tracks"
        self.scores = self.path / "scores.tsv"
        self.manifest = self.path / "scores.json"
        self.missing = self.path / "missing.tsv"
        self.showcase = self.path / "showcase.h5"
        self.evaluation = self.path / "evaluation"
        self.tables = self.path / "tables"
        self.figures = self.path / "figures"
        self.report = self.path / "report.html"

    def __fspath__(self) -> str:
        return str(self.path)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the folder's lock, so that no other command writes to it during the block.

        Stages may nest it, and the system frees it if the process is killed.
        """
        if self.path.is_file():
            raise InputError(f"{self.path} is a file; results need a folder.")
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        with exclusive(self.path.resolve() / ".lock", wait=False) as is_outermost:
            try:
                if is_outermost:
                    self._sweep()
                yield
            finally:
                if is_new and {file.name for file in self.path.iterdir()} <= _BOOKKEEPING:
                    shutil.rmtree(self.path, ignore_errors=True)  # a refused command leaves nothing

    def _sweep(self) -> None:
        """Remove the scratch files of killed commands, but none of a run in a folder below."""
        ours = {*ownership.owned(self), self.record_file, self.perturbations}
        for folder in {file.parent for file in ours}:
            sweep(folder, lambda file: file in ours or file.suffix == ".partial")

    @property
    def has_record(self) -> bool:
        """Whether there is a run.json, and contactbench wrote it."""
        return self.record_file.exists() and "format_version" in read_record(self.record_file, {})

    def record(self) -> dict[str, Any]:
        """Read run.json or, in a folder that holds only a maps.h5, that file's provenance."""
        if self.has_record:
            record = read_record(self.record_file, _RECORD_TYPES)
            require_readable_version(self.path, record["format_version"], FORMAT_VERSION)
            return record
        if self.maps.exists():
            from contactbench.harness.storage.store import open_pairs

            with open_pairs(self.maps) as pairs:
                return {"provenance": pairs.provenance}
        raise InputError(
            f"{self.path} is not a run folder (it has no maps.h5, and no run.json of ours); make "
            "one with `contactbench run --out`."
        )

    def update(self, **sections: Any) -> None:
        """Replace top-level sections of run.json."""
        ownership.reserve(self, [self.record_file])
        record = self.record() if self.has_record or self.maps.exists() else {}
        made_by = {"format_version": FORMAT_VERSION, "contactbench": __version__}
        write_json(self.record_file, made_by | record | sections)

    def claim(self, identity: Mapping[str, Any], **sections: Any) -> None:
        """Take the folder for results that `identity` determines, or refuse, naming what differs.

        `identity` holds settings and input checksums; each stage may add names of its own.
        """
        self.update(identity=self.require_same(identity) | dict(identity), **sections)

    def require_same(self, identity: Mapping[str, Any]) -> dict[str, Any]:
        """Refuse as `claim` does, but write nothing. Returns the folder's identity so far."""
        earlier: dict[str, Any]
        if self.has_record and "identity" in (record := self.record()):
            earlier = record["identity"]
        else:
            earlier = {}
            stores = [self.maps, self.background]
            scores = [self.scores, self.manifest, self.missing, self.showcase]
            analyses = [self.tables, self.figures, self.report]
            if found := [path.name for path in (*stores, *scores, *analyses) if path.exists()]:
                raise InputError(
                    f"{self.path} already holds {', '.join(found)} from elsewhere, which will "
                    "not be overwritten; choose another folder."
                )
            ownership.require_free(self, [self.record_file])
        differences = [
            f"{name} was {_brief(earlier[name])} and is now {_brief(value)}"
            for name, value in identity.items()
            if name in earlier and digest(earlier[name]) != digest(value)
        ]
        if differences:
            raise InputError(
                f"{self.path} was made with other settings or inputs ({'; '.join(differences)}); "
                "choose another folder, or delete that one."
            )
        return earlier


def _brief(value: Any) -> str:
    text = "not set" if value is None else str(value)
    return text if len(text) < 60 else f"{text[:20]}..."
