"""A model's maps of one fixed, made-up sequence: a quick way to tell models apart."""

import hashlib
from collections.abc import Sequence

import numpy as np

from contactbench.models.contract import Model, Prediction
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome

# No file hash is published for Akita's weights, so they are known by their answer:
# every 12,500th pixel of each cell type's map.
_AKITA_ANSWER = [
    [7e-05, -0.20334, -0.12899, -0.24006, -0.39721, -0.12832, -0.44322, -0.36702],
    [0.01798, -0.1133, -0.10285, -0.16197, -0.25425, -0.05678, -0.28947, -0.23859],
    [0.02226, -0.17091, -0.05458, -0.21453, -0.24993, -0.13546, -0.27053, -0.22005],
    [0.07371, -0.20462, -0.06522, -0.28733, -0.35623, -0.15792, -0.3986, -0.3148],
    [-0.05415, -0.13024, -0.12568, -0.18411, -0.26041, -0.11778, -0.28186, -0.25983],
]
_ROUNDING = 1e-4  # more than float32 arithmetic differs by between machines
_SUMMARY_BLOCKS = 16


def probe(model: Model) -> Prediction:
    """[cell type, pixel], for all of the model's cell types."""
    noise = hashlib.shake_256(b"contactbench").digest(model.geometry.window_bp)
    genome = Genome({"probe": np.frombuffer(noise, np.uint8) % 4})
    return next(model.predict(genome, [Window("probe", 0)], model.cell_types))


def is_published_akita(model: Model) -> bool:
    return np.allclose(probe(model)[:, ::12_500], _AKITA_ANSWER, rtol=0, atol=_ROUNDING)


def summarise(answer: Prediction) -> list[float]:
    """A few numbers for each cell type: the mean of each block of its pixels, and one pixel."""
    n_blocks = min(_SUMMARY_BLOCKS, answer.shape[1])
    blocks = np.array_split(np.nan_to_num(answer).astype(float), n_blocks, axis=1)
    numbers = [(block.mean(axis=1), block[:, block.shape[1] // 2]) for block in blocks]
    return [float(f"{number:.7g}") for number in np.ravel(numbers)]


def same_but_for_rounding(one: Sequence[float], other: Sequence[float]) -> bool:
    """Whether two summaries could be one model's, on different machines."""
    tolerance = _ROUNDING * np.abs(one).max(initial=0)
    return len(one) == len(other) and np.allclose(one, other, rtol=0, atol=tolerance)
