"""Akita for a run: whether its weights are the published ones, and which engine runs them."""

import importlib.util
import os
import shutil
import subprocess
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from contactbench import models
from contactbench.cache import cache_folder
from contactbench.errors import InputError
from contactbench.harness.running import downloads
from contactbench.harness.running.console import say
from contactbench.harness.running.setting_groups import Settings
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.files import checksum, code_version, digest, read_json, write_json
from contactbench.models.akita.model import Akita
from contactbench.models.akita.weights import are_published, read_tensors, read_weights
from contactbench.models.probe import is_published_akita

BY_WORKER = "chosen by each worker"


@dataclass(frozen=True)
class AkitaSource:
    """`engine` is cpu, keras or BY_WORKER."""

    weights: Path
    sha256: str
    engine: str

    def load(self) -> Akita:
        return _load(self, threading.get_ident())  # an engine's scratch space is not for sharing


@lru_cache(maxsize=16)
def _load(source: AkitaSource, _thread: int) -> Akita:
    weights = read_weights(source.weights)
    if checksum(source.weights) != source.sha256:
        raise InputError(f"{source.weights} changed during the run; restore it, and run again.")
    if _engine_here(source.engine) == "cpu":
        from contactbench.models.akita.cpu.engine import CpuEngine

        return Akita(CpuEngine(weights))
    _require_keras()
    from contactbench.models.akita.keras_engine import KerasEngine

    return Akita(KerasEngine(weights))


def find_akita(settings: Settings) -> tuple[AkitaSource, str, Workers]:
    """Its source, the name that results give it, and the workers that suit its engine."""
    if settings.weights:
        weights = Path(settings.weights)
    else:
        weights = downloads.akita_weights(_is_good_download, settings.mirror)
    is_published, sha256, name = _are_published(weights), checksum(weights), Akita.name
    if not is_published:
        name = f"modified Akita (weights {sha256[:8]})"
        say(
            f"Warning: the weights in {weights} are not Akita's published weights, for they give "
            f"other maps. Results name the model '{name}'."
        )

    asked = {None: BY_WORKER, "tensorflow": "keras"}.get(settings.engine, str(settings.engine))
    if settings.scheduler:  # this machine's hardware says nothing of the workers'
        return AkitaSource(weights, sha256, asked), name, settings.pool
    source = AkitaSource(weights, sha256, _engine_here(asked))
    if source.engine == "cpu":
        return source, name, settings.pool
    _require_keras()
    # On a GPU, one thread computes while the other reads and writes. On a CPU, Keras has its own.
    return source, name, Workers(2, threads=True) if _keras_has_gpu() else Workers(1)


def mention_unused_gpu(source: AkitaSource, workers: Workers) -> None:
    """Say so if there is a GPU where the maps will be made, and it will not make them."""
    where, asked = ("A worker", workers) if workers.scheduler else ("This machine", Workers(1))
    ((_, why),) = asked.map(_why_gpu_is_unused, [source.engine])
    if why:
        say(f"{where} has an NVIDIA GPU that will not be used: {why}.")


def _why_gpu_is_unused(engine: str) -> str:
    if not _has_nvidia_gpu():
        return ""
    if not importlib.util.find_spec("keras"):
        return "Keras is not installed; add the `tensorflow` extra and tensorflow[and-cuda]"
    if engine == "cpu":
        return "the cpu engine runs; --engine keras uses a GPU if tensorflow[and-cuda] is installed"
    return "" if _keras_has_gpu() else "Keras does not find it; install tensorflow[and-cuda]"


def _engine_here(engine: str) -> str:
    if engine != BY_WORKER:
        return engine
    return "keras" if _keras_has_gpu() else "cpu"


def _require_keras() -> None:
    if not importlib.util.find_spec("keras"):
        raise InputError(
            "the keras engine needs Keras; install contactbench with its `tensorflow` extra, or "
            "use --engine cpu."
        )


def _has_nvidia_gpu() -> bool:
    """A cluster's nodes often have the driver's tools whether or not they have, or grant, a GPU."""
    tool = shutil.which("nvidia-smi")
    if not tool or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles"):
        return False
    try:
        return subprocess.run([tool, "-L"], capture_output=True, timeout=30).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _keras_has_gpu() -> bool:
    if not (importlib.util.find_spec("keras") and _has_nvidia_gpu()):
        return False  # known without the seconds that importing Keras takes
    try:
        from contactbench.models.akita.keras_engine import use_full_precision
    except ImportError:  # Keras without its backend
        return False
    return use_full_precision()


def _are_published(weights: Path) -> bool:
    """Running the model takes a second or so, so a file's verdict is remembered."""
    if are_published(read_tensors(weights)):
        return True
    sha256 = checksum(weights)
    verdict = cache_folder() / "weights" / digest([sha256, code_version(models)])
    if not verdict.exists():
        write_json(verdict, is_published_akita(AkitaSource(weights, sha256, "cpu").load()))
    return read_json(verdict) is True


def _is_good_download(weights: Path) -> bool:
    try:
        return _are_published(weights)
    except InputError:
        return False
