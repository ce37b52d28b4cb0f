"""The built-in models. Each is one entry of MODELS, under the name that `--model` takes."""

from contactbench.models.akita.architecture import Architecture
from contactbench.models.akita.network import Network, WeightFile
from contactbench.models.contract import Model
from contactbench.models.extrusion import Extrusion

__all__ = ["AKITA", "DEFAULT", "MODELS", "OFFLINE", "Network", "cell_type_listing", "listing"]

# Fudenberg, Kelley and Pollard 2020
AKITA = Network(
    name="Akita",
    assembly="hg38",
    cell_types=("HFF", "H1hESC", "GM12878", "IMR90", "HCT116"),
    architecture=Architecture(
        window_bins=512,
        crop_bins=32,
        first_diagonal=2,
        first_taps=11,
        tower_layers=11,
        tower_channels=96,
        dilations_1d=(1, 2, 3, 5, 9, 16, 29, 50),
        inner_channels_1d=48,
        bottleneck_channels=64,
        has_distance_channel=True,
        channels_2d=48,
        dilations_2d=(1, 2, 3, 5, 9, 16),
        inner_channels_2d=24,
        n_outputs=5,
    ),
    weights=WeightFile(
        name="model_best.h5",
        addresses=(
            "https://storage.googleapis.com/basenji_hic/1m/models/9-14",
            "https://raw.githubusercontent.com/ketringjoni/SuPreMo/"
            "9799281ec9b4ea5ea03702931e57950903f75424/Akita_model",
        ),
        tensors_sha256="3b9741efc5bedfefad91e36c716b874177cb9b16a696d1173d1978f2c3f12068",
        # No hash of the file is published, so other copies are known by their answer.
        answer=(
            (7e-05, -0.20334, -0.12899, -0.24006, -0.39721, -0.12832, -0.44322, -0.36702),
            (0.01798, -0.1133, -0.10285, -0.16197, -0.25425, -0.05678, -0.28947, -0.23859),
            (0.02226, -0.17091, -0.05458, -0.21453, -0.24993, -0.13546, -0.27053, -0.22005),
            (0.07371, -0.20462, -0.06522, -0.28733, -0.35623, -0.15792, -0.3986, -0.3148),
            (-0.05415, -0.13024, -0.12568, -0.18411, -0.26041, -0.11778, -0.28186, -0.25983),
        ),
    ),
)

MODELS: dict[str, Network | Model] = {"akita": AKITA, "extrusion": Extrusion()}
"""An entry is a trained network, or else a model that needs no file and is ready to predict."""

DEFAULT = "akita"
OFFLINE = "extrusion"
"""The model of runs that download nothing."""


def listing() -> str:
    """The models' names for a sentence, each network with the assembly that it was trained on."""
    return ", ".join(
        f"{name} (trained on {entry.assembly})" if isinstance(entry, Network) else name
        for name, entry in MODELS.items()
    )


def cell_type_listing() -> str:
    """A sentence for each model that has cell types, naming them."""
    return " ".join(
        f"{entry.name} has {', '.join(entry.cell_types)}."
        for entry in MODELS.values()
        if any(entry.cell_types)
    )
