"""A model's maps of one fixed, made-up sequence: a quick way to tell models apart."""

import hashlib
from collections.abc import Sequence

import numpy as np

from contactbench.models.akita.network import WeightFile
from contactbench.models.contract import Model, Prediction
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome

_ROUNDING = 1e-4  # more than float32 arithmetic differs by between machines
_SUMMARY_BLOCKS = 16


def probe(model: Model) -> Prediction:
    """The model's maps of the fixed sequence, as [cell type, pixel], for all its cell types."""
    noise = hashlib.shake_256(b"contactbench").digest(model.geometry.window_bp)
    genome = Genome({"probe": np.frombuffer(noise, np.uint8) % 4})
    return next(model.predict(genome, [Window("probe", 0)], model.cell_types))


def gives_known_answer(model: Model, published: WeightFile) -> bool:
    """Whether the model's maps of the fixed sequence are those of the published weights."""
    if not published.answer:
        return False
    pixels = probe(model)[:, :: published.answer_step]
    return np.allclose(pixels, published.answer, rtol=0, atol=_ROUNDING)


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
