"""A trained network for a run: where its weights are, and which engine runs them."""

import importlib.util
import os
import shutil
import subprocess
import threading
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from contactbench import models
from contactbench.cache import cache_folder
from contactbench.digests import checksum, code_version, digest
from contactbench.errors import InputError
from contactbench.harness.running import downloads
from contactbench.harness.running.console import say
from contactbench.harness.running.setting_groups import Settings
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.files import read_json, write_json
from contactbench.models.akita.model import Akita, load_network
from contactbench.models.akita.network import Network
from contactbench.models.akita.weights import read_tensors, tensors_sha256
from contactbench.models.probe import gives_known_answer

BY_WORKER = "chosen by each worker"


@dataclass(frozen=True)
class NetworkSource:
    """How any worker loads a network. `engine` is cpu, keras or BY_WORKER."""

    network: Network
    weights: Path
    sha256: str
    engine: str

    def load(self) -> Akita:
        """The model, which each thread loads once."""
        return _load(self, threading.get_ident())  # an engine's scratch space is not for sharing


@lru_cache(maxsize=16)
def _load(source: NetworkSource, _thread: int) -> Akita:
    engine = _engine_here(source.engine)
    if engine == "keras":
        _require_keras()
    model = load_network(source.network, source.weights, engine)
    if checksum(source.weights) != source.sha256:
        raise InputError(f"{source.weights} changed during the run; restore it, and run again.")
    return model


def find_network(network: Network, settings: Settings) -> tuple[NetworkSource, str, Workers]:
    """Find a network's weights and engine.

    Returns its source, the name that results give it, and the workers that suit its engine.
    """
    if settings.weights:
        weights = Path(settings.weights)
    else:
        is_good = partial(_is_good_download, network)
        weights = downloads.weights(network.weights, is_good, settings.mirror)
    is_published, sha256, name = _are_published(network, weights), checksum(weights), network.name
    if not is_published:
        name = f"modified {network.name} (weights {sha256[:8]})"
        say(
            f"Warning: the weights in {weights} are not {network.name}'s published weights, for "
            f"they give other maps. Results name the model '{name}'."
        )

    asked = {None: BY_WORKER, "tensorflow": "keras"}.get(settings.engine, str(settings.engine))
    if settings.scheduler:  # this machine's hardware says nothing of the workers'
        return NetworkSource(network, weights, sha256, asked), name, settings.pool
    source = NetworkSource(network, weights, sha256, _engine_here(asked))
    if source.engine == "cpu":
        return source, name, settings.pool
    _require_keras()
    # On a GPU, one thread computes while the other reads and writes. On a CPU, Keras has its own.
    return source, name, Workers(2, threads=True) if _keras_has_gpu() else Workers(1)


def mention_unused_gpu(source: NetworkSource, workers: Workers) -> None:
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
    """cpu or keras: the engine that was asked for, or else the best on this machine."""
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
    """Whether this process has a GPU. A cluster's nodes often have the driver and grant none."""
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


def _are_published(network: Network, weights: Path) -> bool:
    """Whether a file has the network's published weights, or others that give the same maps.

    Running the model takes a second or so, so a file's verdict is remembered.
    """
    if tensors_sha256(read_tensors(weights, network)) == network.weights.tensors_sha256:
        return True
    sha256 = checksum(weights)
    verdict = cache_folder() / "weights" / digest([network.name, sha256, code_version(models)])
    if not verdict.exists():
        model = NetworkSource(network, weights, sha256, "cpu").load()
        write_json(verdict, gives_known_answer(model, network.weights))
    return read_json(verdict) is True


def _is_good_download(network: Network, weights: Path) -> bool:
    try:
        return _are_published(network, weights)
    except InputError:
        return False
