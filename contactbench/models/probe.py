"""A model's map of one fixed, made-up sequence: a quick way to tell models apart."""

import hashlib

import numpy as np

from contactbench.models.contract import Model, Prediction
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome

# No file hash is published for Akita's weights, so a download is checked by its answer:
# every 20,000th pixel of the HFF map.
_AKITA_ANSWER = [7e-05, -0.36765, -0.10036, -0.15142, -0.22796]


def probe(model: Model) -> Prediction:
    noise = hashlib.shake_256(b"contactbench").digest(model.geometry.window_bp)
    genome = Genome({"probe": np.frombuffer(noise, np.uint8) % 4})
    return next(model.predict(genome, [Window("probe", 0)], model.cell_types[:1]))


def is_published_akita(model: Model) -> bool:
    return np.allclose(probe(model)[0, ::20_000], _AKITA_ANSWER, rtol=0, atol=1e-3)
