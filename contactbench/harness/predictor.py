"""From settings to a model on a genome: checked here, then loaded afresh by each worker."""

import importlib.util
import runpy
import shutil
import sys
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from contactbench.errors import InputError
from contactbench.harness import downloads
from contactbench.harness.files import checksum
from contactbench.harness.genomes import GenomeSource, find_genome
from contactbench.harness.settings import Settings
from contactbench.harness.workers import Workers
from contactbench.maps import Geometry
from contactbench.models.akita.model import GEOMETRY, Akita
from contactbench.models.akita.weights import read_tensors, read_weights
from contactbench.models.averaging import predict_averaged
from contactbench.models.black_box import BlackBox
from contactbench.models.contract import Model, Prediction
from contactbench.models.extrusion import Extrusion
from contactbench.models.probe import is_published_akita, probe
from contactbench.perturbations.edits import Window


@dataclass(frozen=True)
class ModelSource:
    """`model` is akita, extrusion, the path of a .py file, or a Python object."""

    model: Any
    weights: Path | None = None
    engine: str | None = None
    sha256: str | None = None

    def load(self) -> Model:
        if not isinstance(self.model, str):
            return BlackBox(self.model, getattr(self.model, "__name__", type(self.model).__name__))
        return _load(self, threading.get_ident())  # an engine's scratch space is not for sharing


@lru_cache(maxsize=16)
def _load(source: ModelSource, _thread: int) -> Model:
    if source.model == "extrusion":
        return Extrusion()
    if source.weights is None:
        return _load_file(Path(source.model))
    if source.engine == "cpu":
        from contactbench.models.akita.cpu.engine import CpuEngine

        return Akita(CpuEngine(read_weights(source.weights)))
    from contactbench.models.akita.keras_engine import KerasEngine

    return Akita(KerasEngine(read_weights(source.weights)))


def _load_file(path: Path) -> Model:
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the modules beside it
    names = runpy.run_path(str(path), run_name=f"contactbench_model_{path.stem}")
    if "model" not in names:
        raise InputError(f"{path} defines nothing called `model`; give your model that name.")
    return BlackBox(names["model"], path.stem)


@dataclass(frozen=True)
class Predictor:
    genome: GenomeSource
    source: ModelSource
    name: str
    geometry: Geometry
    reference_frame: str
    cell_types: tuple[str, ...]
    workers: Workers
    answer: str | None = None
    shifts_bp: tuple[int, ...] = ()
    both_strands: bool = False

    def __call__(self, windows: Sequence[Window]) -> Iterator[Prediction]:
        model, genome = self.source.load(), self.genome.open()
        return predict_averaged(
            model, genome, windows, self.cell_types, self.shifts_bp, self.both_strands
        )

    def frames(self, frame: str) -> list[str]:
        """The frames that a --frame means for this model."""
        if frame == "remapped" != self.reference_frame:
            raise InputError(f"the remapped frame is for black boxes; {self.name} has aligned.")
        both = ["shifted", self.reference_frame]
        return both if frame == "both" else both[:1] if frame == "shifted" else both[1:]

    def averaging(self, shifts_bp: Sequence[int], both_strands: bool) -> "Predictor":
        most_bp = self.geometry.bin_bp // 2
        if too_far := [shift for shift in shifts_bp if abs(shift) > most_bp]:
            raise InputError(
                f"a shift of {too_far[0]} bp would blur the map; keep within half a bin, {most_bp}."
            )
        return replace(
            self, shifts_bp=tuple(sorted(set(shifts_bp) - {0})), both_strands=both_strands
        )

    @property
    def identity(self) -> dict[str, Any]:
        """Everything that decides a window's map."""
        return {
            "model": self.name,
            "weights_sha256": self.source.sha256,
            "model_answer": self.answer,
            "engine": self.source.engine,
            "genome_sha256": self.genome.sha256,
            "cell_type": list(self.cell_types),
            "shifts_bp": list(self.shifts_bp),
            "reverse_complement": self.both_strands,
        }


def find_geometry(settings: Settings) -> Geometry:
    """The model's geometry, without needing its weights."""
    if settings.model in ("akita", "extrusion"):
        return GEOMETRY
    return _own_model(settings).load().geometry


def find_predictor(settings: Settings) -> Predictor:
    """Check the genome, the model and the cell types, before any long work."""
    genome = find_genome(settings)
    workers, answer = settings.pool, None
    model: Model | type[Akita]
    if settings.model == "akita":
        source, workers = _akita(settings)
        model, geometry = Akita, GEOMETRY
    elif settings.weights:
        raise InputError("--weights is for Akita only; leave it out, or use --model akita.")
    else:
        source = ModelSource("extrusion") if settings.model == "extrusion" else _own_model(settings)
        model = source.load()
        geometry = model.geometry
        if isinstance(model, BlackBox):  # its weights are its own affair, but they show here
            answer = f"{np.nanmean(np.abs(probe(model))):.4g}"

    known = {cell_type.lower(): cell_type for cell_type in model.cell_types}
    asked = [name.lower() for name in settings.cell_type or model.cell_types[:1]]
    if unknown := [name for name in settings.cell_type if name.lower() not in [*known, "all"]]:
        choices = f"choose from {', '.join(model.cell_types)}" if any(known) else "it has none"
        raise InputError(f"{model.name} has no cell type {unknown[0]!r}; {choices}.")
    cell_types = tuple(name for lower, name in known.items() if lower in asked or "all" in asked)
    return Predictor(
        genome, source, model.name, geometry, model.reference_frame, cell_types, workers, answer
    )


def _own_model(settings: Settings) -> ModelSource:
    if not isinstance(settings.model, str):
        return ModelSource(settings.model)
    path = Path(settings.model)
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"there is no model {path}; choose akita, extrusion or a .py file.")
    return ModelSource(settings.model, sha256=checksum(path))


def _akita(settings: Settings) -> tuple[ModelSource, Workers]:
    if settings.weights:
        weights = Path(settings.weights)
    else:
        weights = downloads.akita_weights(_gives_published_answer, settings.mirror)
    read_tensors(weights)

    on_gpu = settings.engine != "cpu" and _keras_has_gpu()
    if settings.engine == "cpu" or (settings.engine is None and not on_gpu):
        return ModelSource("akita", weights, "cpu", checksum(weights)), settings.pool
    if not importlib.util.find_spec("keras"):
        raise InputError(
            f"the {settings.engine} engine needs Keras; install contactbench with its "
            "`tensorflow` extra, or use --engine cpu."
        )
    source = ModelSource("akita", weights, "keras", checksum(weights))
    # On a GPU, one thread computes while the other reads and writes. On a CPU, Keras has its own.
    if on_gpu and not settings.scheduler:
        return source, Workers(2, threads=True)
    return source, Workers(1, settings.scheduler)


def _keras_has_gpu() -> bool:
    if not (shutil.which("nvidia-smi") and importlib.util.find_spec("keras")):
        return False  # known without the seconds that importing Keras takes
    try:
        from contactbench.models.akita.keras_engine import use_full_precision
    except ImportError:  # Keras without its backend
        return False
    return use_full_precision()


def _gives_published_answer(weights: Path) -> bool:
    try:
        return is_published_akita(ModelSource("akita", weights, "cpu", checksum(weights)).load())
    except InputError:
        return False
