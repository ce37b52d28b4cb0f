"""The baseline: Akita in plain Keras on TensorFlow, layer for layer as basenji builds it.

Every map costs a whole window. Nothing is folded, shared or skipped.
"""

import os
from functools import cache
from pathlib import Path

import numpy as np

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras
from keras import layers, ops

from benchmarks.timing import timed
from contactbench.models.akita import weights
from contactbench.models.akita.keras_engine import use_full_precision
from contactbench.models.catalogue import AKITA
from contactbench.perturbations.genome import one_hot

ARCHITECTURE, GEOMETRY = AKITA.architecture, AKITA.geometry


def build(path: Path) -> keras.Model:
    use_full_precision()
    tensors = weights.read_tensors(path, AKITA)
    remaining = enumerate(weights.convolution_shapes(ARCHITECTURE).items())

    def block(x, dilation=1):
        number, (name, (*taps, _, filters)) = next(remaining)
        kind = layers.Conv1D if len(taps) == 1 else layers.Conv2D
        convolution = kind(filters, taps, padding="same", dilation_rate=dilation, use_bias=False)
        norm = layers.BatchNormalization(epsilon=weights.NORM_EPSILON)
        x = norm(convolution(ops.relu(x)))
        convolution.set_weights([tensors[name, "kernel"]])
        norm_name = weights.numbered("batch_normalization", number)
        norm.set_weights([tensors[norm_name, part] for part in weights.NORM_TENSORS])
        return x

    def symmetrise(y):
        return (y + ops.swapaxes(y, 1, 2)) / 2

    n, crop = GEOMETRY.window_bins, GEOMETRY.crop_bins
    x = sequences = keras.Input((GEOMETRY.window_bp, 4))
    for _ in range(ARCHITECTURE.tower_layers):
        x = layers.MaxPooling1D(2)(block(x))
    for dilation in ARCHITECTURE.dilations_1d:
        x = x + block(block(x, dilation))
    x = ops.relu(block(x))
    y = (ops.expand_dims(x, 1) + ops.expand_dims(x, 2)) / 2
    distance = np.abs(np.subtract.outer(range(n), range(n))).astype("float32")[None, :, :, None]
    y = symmetrise(block(ops.concatenate([y, ops.zeros_like(y[..., :1]) + distance], axis=-1)))
    for dilation in ARCHITECTURE.dilations_2d:
        y = symmetrise(y + block(block(y, dilation)))
    rows, columns = np.array(np.triu_indices(GEOMETRY.n_bins, GEOMETRY.first_diagonal)) + crop
    dense = layers.Dense(ARCHITECTURE.n_outputs)
    maps = dense(ops.take(layers.Reshape((n * n, -1))(y), rows * n + columns, axis=1))
    dense.set_weights([tensors["dense", "kernel"], tensors["dense", "bias"]])
    return keras.Model(sequences, maps)


@cache
def seconds_a_map(path: Path) -> float:
    """Wall time on every core at the best batch size, with the model built and traced."""
    network = build(path)
    rng = np.random.default_rng()
    times = []
    for batch in (1, 2, 4):
        codes = rng.integers(4, size=(batch, GEOMETRY.window_bp), dtype="u1")
        network.predict_on_batch(one_hot(codes))
        took = timed(lambda codes=codes: network.predict_on_batch(one_hot(codes)), repeats=5)
        times.append(took.wall_s / batch)
    return min(times)
