"""A user's model: loaded afresh for each command, sent to workers, and known again later."""

import hashlib
import os
import pickle
import runpy
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from contactbench.digests import checksum, digest
from contactbench.errors import InputError
from contactbench.harness.running.console import say
from contactbench.harness.running.workers import Workers
from contactbench.models import catalogue
from contactbench.models.black_box import BlackBox
from contactbench.models.probe import probe, same_but_for_rounding, summarise
from contactbench.own_code.modules import imported_afresh, importing_from, is_installed
from contactbench.own_code.watch import Watch

_USE_A_FILE = "define it in a .py file and give that file's path, or use workers=1"

_in_this_worker: dict[str, BlackBox] = {}  # the latest command's model, by its token
_loading = threading.Lock()


class OwnModel:
    """The model in a .py file, or a Python object, as it is at this moment."""

    engine = None

    def __init__(self, model: Any) -> None:
        self._path = _model_file(model) if isinstance(model, str) else None
        self._object = None if self._path else model
        self._pickled = b""
        self._token = uuid.uuid4().hex
        self.sha256 = checksum(self._path) if self._path else None
        with _importing_beside(self._path):
            watch = Watch()
            with watch.active():
                box = _run_file(self._path) if self._path else _boxed(model)
                answer = probe(box)
            watch.add_named_files(self._path, ())
            self._files = self._own_files(watch.found())
        self._box: BlackBox | None = box
        self._name = box.name
        self._summary = summarise(answer)
        self._answer_sha256 = hashlib.sha256(answer.tobytes()).hexdigest()
        self.mean_answer = f"{np.nanmean(np.abs(answer[:1])):.4g}"

    def _own_files(self, used: Mapping[str, str]) -> dict[str, str]:
        """The checksums of its modules and data, by their paths from the model's folder."""
        folder = self._path.parent if self._path else Path.cwd()
        files = {
            Path(name.removeprefix("file:")): sha256
            for name, sha256 in used.items()
            if name.startswith("file:") and sha256 != "absent"
        }
        return {
            os.path.relpath(file, folder): sha256
            for file, sha256 in sorted(files.items())
            if not is_installed(file)
        }

    @property
    def state(self) -> dict[str, Any]:
        """What a run records, to know the model again on any machine."""
        return {"files": self._files, "answer": self._summary}

    def change_since(self, state: Mapping[str, Any]) -> str:
        """How the model differs from a recorded `state`; empty if it does not."""
        for name, sha256 in state["files"].items():
            if self._files.get(name, sha256) != sha256:
                return f"{name} has changed"
        if not same_but_for_rounding(state["answer"], self._summary):
            return "its map of a fixed sequence has changed"
        return ""

    def exact_digest(self) -> str:
        """A checksum of the model's exact answer, its files and, for an object, its contents."""
        contents = b""
        if self._path is None:
            with suppress(InputError):
                contents = self._pickle()
        return digest([self._answer_sha256, self._files, hashlib.sha256(contents).hexdigest()])

    def workers_among(self, workers: Workers) -> Workers:
        """The workers to use: these, or just this process for an object that cannot be copied."""
        if self._path or (workers.count == 1 and not workers.scheduler):
            return workers
        try:
            self._pickled = self._pickle()
        except InputError:
            if workers.count or workers.scheduler:
                raise
            say(f"The model {self._name} cannot be copied to workers, so it runs in this process.")
            return Workers(1)
        return workers

    def _pickle(self) -> bytes:
        import cloudpickle

        try:
            return self._pickled or bytes(cloudpickle.dumps(self._object))
        except Exception as error:  # an object's own pickling code may raise anything
            raise self._cannot_be_sent(error) from error

    def _cannot_be_sent(self, error: Exception) -> InputError:
        return InputError(
            f"the model {self._name} cannot be sent to worker processes "
            f"({type(error).__name__}: {error}); {_USE_A_FILE}."
        )

    def __getstate__(self) -> dict[str, Any]:
        pickled = b"" if self._path else self._pickle()
        return vars(self) | {"_box": None, "_object": None, "_pickled": pickled}

    def load(self) -> BlackBox:
        """The model itself, which a worker loads once for each command."""
        if self._box:
            return self._box
        with _loading:
            if self._token not in _in_this_worker:
                _in_this_worker.clear()
                _in_this_worker[self._token] = self._load_in_worker()
            return _in_this_worker[self._token]

    def _load_in_worker(self) -> BlackBox:
        """Load the model afresh, and check that it answers as it did where the run began."""
        with _importing_beside(self._path) if self._path else imported_afresh():
            box = _run_file(self._path) if self._path else _boxed(self._unpickle())
            summary = summarise(probe(box))
        is_same = same_but_for_rounding(self._summary, summary)
        # A model that draws random numbers does not even agree with itself.
        if not is_same and same_but_for_rounding(summary, summarise(probe(box))):
            way_out = "leave its files as they are until the run ends, and seed any random weights"
            raise InputError(
                f"the model {self._name} gives other maps in a worker than where the run began; "
                f"{way_out if self._path else _USE_A_FILE}."
            )
        return box

    def _unpickle(self) -> Any:
        try:
            return pickle.loads(self._pickled)
        except Exception as error:
            raise self._cannot_be_sent(error) from error


def load_unchecked(model: Any) -> BlackBox:
    """The model of a .py file's path, or an object, without trying it on a sequence."""
    if not isinstance(model, str):
        return _boxed(model)
    path = _model_file(model)
    with _importing_beside(path):
        return _run_file(path)


def _model_file(name: str) -> Path:
    path = Path(name)
    if path.suffix != ".py" or not path.is_file():
        built_in = ", ".join(catalogue.MODELS)
        raise InputError(f"there is no model {path}; choose {built_in} or a .py file.")
    return path


@contextmanager
def _importing_beside(path: Path | None) -> Iterator[None]:
    """Within the block, the modules beside a model's file can be imported, and run afresh."""
    if path is None:
        yield
        return
    with importing_from(path.parent), imported_afresh():
        yield


def _run_file(path: Path) -> BlackBox:
    """Run a user's file, and return the `model` that it defines."""
    names = runpy.run_path(str(path), run_name=f"contactbench_model_{path.stem}")
    if "model" not in names:
        raise InputError(f"{path} defines nothing called `model`; give your model that name.")
    return BlackBox(names["model"], path.stem)


def _boxed(model: Any) -> BlackBox:
    return BlackBox(model, getattr(model, "__name__", type(model).__name__))
