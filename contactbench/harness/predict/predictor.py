"""From settings to a model on a genome: checked here, then loaded afresh by each worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from contactbench.errors import InputError
from contactbench.harness.predict.akita_source import AkitaSource, find_akita
from contactbench.harness.predict.own_model import OwnModel, load_unchecked
from contactbench.harness.running.genomes import GenomeSource, find_genome
from contactbench.harness.running.setting_groups import Settings
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.folder import RunFolder
from contactbench.maps import Geometry
from contactbench.models.akita.model import GEOMETRY, Akita
from contactbench.models.averaging import predict_averaged
from contactbench.models.contract import Model, Prediction
from contactbench.models.extrusion import Extrusion
from contactbench.models.frames import RULE
from contactbench.perturbations.edits import Window


class ExtrusionSource:
    sha256 = engine = None

    def load(self) -> Model:
        return Extrusion()


ModelSource = AkitaSource | ExtrusionSource | OwnModel


@dataclass(frozen=True)
class Predictor:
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
        """What decides a window's map. The engine does not: they differ only in rounding."""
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
        """Stop if a user's model has changed since it began the folder; returns what to record."""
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
    if settings.model in ("akita", "extrusion"):
        return GEOMETRY
    return load_unchecked(settings.model).geometry


def find_predictor(settings: Settings) -> Predictor:
    """Check the genome, the model and the cell types, before any long work."""
    genome = find_genome(settings)
    source: ModelSource
    model: Model | type[Akita]
    if settings.model == "akita":
        source, name, workers = find_akita(settings)
        model, geometry = Akita, GEOMETRY
    elif settings.weights:
        raise InputError("--weights is for Akita only; leave it out, or use --model akita.")
    else:
        source = ExtrusionSource() if settings.model == "extrusion" else OwnModel(settings.model)
        model = source.load()
        name, geometry, workers = model.name, model.geometry, settings.pool
        if isinstance(source, OwnModel):
            workers = source.workers_among(workers)

    known = {cell_type.lower(): cell_type for cell_type in model.cell_types}
    asked = [name.lower() for name in settings.cell_type or model.cell_types[:1]]
    if unknown := [name for name in settings.cell_type if name.lower() not in [*known, "all"]]:
        choices = f"choose from {', '.join(model.cell_types)}" if any(known) else "it has none"
        raise InputError(f"{name} has no cell type {unknown[0]!r}; {choices}.")
    cell_types = tuple(name for lower, name in known.items() if lower in asked or "all" in asked)
    return Predictor(genome, source, name, geometry, model.reference_frame, cell_types, workers)
