"""From settings to a model on a genome: checked here, then loaded afresh by each worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from contactbench.errors import InputError
from contactbench.harness.predict.network_source import NetworkSource, find_network
from contactbench.harness.predict.own_model import OwnModel, load_unchecked
from contactbench.harness.running.genomes import GenomeSource, find_genome
from contactbench.harness.running.setting_groups import Settings
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.folder import RunFolder
from contactbench.maps import Geometry
from contactbench.models import catalogue
from contactbench.models.akita.network import Network
from contactbench.models.averaging import checked_shifts, predict_averaged
from contactbench.models.contract import Model, Prediction, choose_cell_types
from contactbench.models.frames import RULE, choose_frames
from contactbench.perturbations.edits import Window


@dataclass(frozen=True)
class ReadyModel:
    """A built-in model that needs no file and no engine."""

    model: Model
    sha256 = engine = None

    def load(self) -> Model:
        """The model itself, which needs no loading."""
        return self.model


ModelSource = NetworkSource | ReadyModel | OwnModel


@dataclass(frozen=True)
class Predictor:
    """A model on a genome, in a form that can be sent to workers. Call it for windows' maps."""

    genome: GenomeSource
    source: ModelSource
    name: str
    geometry: Geometry
    reference_frame: str
    cell_types: tuple[str, ...]
    workers: Workers
    shifts_bp: tuple[int, ...] = ()
    both_strands: bool = False

    def __call__(self, windows: Sequence[Window]) -> Iterator[Prediction]:
        model, genome = self.source.load(), self.genome.open()
        return predict_averaged(
            model, genome, windows, self.cell_types, self.shifts_bp, self.both_strands
        )

    def frames(self, frame: str) -> list[str]:
        """The frames that a --frame means for this model."""
        return choose_frames(frame, self.reference_frame, self.name)

    def averaging(self, shifts_bp: Sequence[int], both_strands: bool) -> "Predictor":
        """A predictor that also averages over these shifts of the window, and maybe strands."""
        shifts_bp = checked_shifts(shifts_bp, self.geometry)
        return replace(self, shifts_bp=shifts_bp, both_strands=both_strands)

    @property
    def identity(self) -> dict[str, Any]:
        """The settings that decide a window's map.

        The engine is left out, because engines differ only in rounding.
        """
        source = self.source
        return {
            "model": self.name,
            "weights_sha256": source.sha256,
            "model_answer": source.mean_answer if isinstance(source, OwnModel) else None,
            "genome_sha256": self.genome.sha256,
            "cell_type": list(self.cell_types),
            "shifts_bp": list(self.shifts_bp),
            "reverse_complement": self.both_strands,
            "frame_rule": RULE,
        }

    def require_same_model(self, folder: RunFolder) -> dict[str, Any] | None:
        """Raise InputError if a user's model has changed since it began the folder.

        Returns the model's state for the folder to record, or None for a built-in model.
        """
        if not isinstance(self.source, OwnModel):
            return None
        earlier = folder.record().get("model_state") if folder.has_record else None
        if earlier and (change := self.source.change_since(earlier)):
            raise InputError(
                f"{folder.path} was made with another version of the model {self.name} ({change}); "
                "choose another folder, or delete that one."
            )
        return earlier or self.source.state


def find_geometry(settings: Settings) -> Geometry:
    """The model's geometry, without needing its weights."""
    return (_built_in(settings) or load_unchecked(settings.model)).geometry


def find_predictor(settings: Settings) -> Predictor:
    """The predictor for these settings. Its genome, model and cell types are checked here."""
    genome, built_in = find_genome(settings), _built_in(settings)
    source: ModelSource
    model: Model | Network
    if isinstance(built_in, Network):
        model = built_in
        source, name, workers = find_network(built_in, settings)
    elif settings.weights:
        raise InputError(
            "--weights is for built-in networks only; leave it out, or use "
            f"--model {catalogue.DEFAULT}."
        )
    else:
        source = ReadyModel(built_in) if built_in else OwnModel(settings.model)
        model = source.load()
        name, workers = model.name, settings.pool
        if isinstance(source, OwnModel):
            workers = source.workers_among(workers)
    cell_types = choose_cell_types(settings.cell_type, model.cell_types, name)
    return Predictor(
        genome, source, name, model.geometry, model.reference_frame, cell_types, workers
    )


def _built_in(settings: Settings) -> Network | Model | None:
    """The model's entry in the catalogue; None for a user's file or object."""
    return catalogue.MODELS.get(settings.model) if isinstance(settings.model, str) else None
