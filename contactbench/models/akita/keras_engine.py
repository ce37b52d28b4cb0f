"""Akita in plain Keras 3 layers, on TensorFlow, JAX or PyTorch, and on a GPU if there is one."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from contactbench.models.akita.engine import Branches, Indices
from contactbench.models.akita.weights import (
    Floats,
    Layer,
    Weights,
    distance_terms,
    edges,
    line_layer,
)
from contactbench.models.precision import turn_off_tf32
from contactbench.perturbations.genome import Codes, N

# Several of a cluster's workers may share a GPU, so none may reserve all of its memory.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras
from keras import ops

_GPU_BATCH = 16


def use_full_precision() -> bool:
    """Turn off TF32, and say whether Keras has a GPU."""
    turn_off_tf32()
    if keras.backend.backend() == "jax":
        import jax

        return bool(jax.default_backend() == "gpu")
    if keras.backend.backend() == "torch":
        import torch

        return bool(torch.cuda.is_available())
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))


def _convolution(layer: Layer, dilation: int = 1) -> Any:
    """A frozen Keras convolution, 1D or 2D, with the weights of this layer."""
    *taps, inputs, filters = layer.kernel.shape
    kind = keras.layers.Conv1D if len(taps) == 1 else keras.layers.Conv2D
    convolution = kind(
        filters,
        taps,
        padding="same",
        dilation_rate=dilation,
        data_format="channels_last",
        dtype="float32",
    )
    convolution.build((None, *[None] * len(taps), inputs))
    convolution.set_weights(list(layer))
    convolution.trainable = False
    return convolution


def _few_sizes(indices: Indices) -> Indices:
    """Pad indices with zeros to a length of 1, 2, 3, 4, 6, 8, 12 and so on.

    Backends tune or compile for every new shape, so there should be few.
    """
    step = 1 << max((len(indices) - 1).bit_length() - 2, 0)
    return np.pad(indices, (0, -len(indices) % step))


class KerasEngine:
    """An `Engine` of Keras layers."""

    def __init__(self, weights: Weights) -> None:
        self.head_batch = _GPU_BATCH if use_full_precision() else 1
        self._tower = [_convolution(layer) for layer in weights.tower]
        self._pool = keras.layers.MaxPooling1D(2, data_format="channels_last", dtype="float32")
        self._dilated_1d, self._dilated_2d = (
            [(_convolution(b.narrow, b.dilation), _convolution(b.widen)) for b in blocks]
            for blocks in (weights.dilated_1d, weights.dilated_2d)
        )
        self._bottleneck = _convolution(weights.bottleneck)
        self._line = _convolution(line_layer(weights.first_2d))
        self._output = weights.output
        self._first_2d = weights.first_2d
        self._constants = lru_cache(2)(self._make_constants)

    def tower(self, codes: Codes, layers: Sequence[Branches], wanted: Indices) -> list[Floats]:
        """Run the tower on DNA, giving a [bin, channel] array for each branch."""
        letters = ops.convert_to_tensor(codes[_few_sizes(np.arange(len(codes)))])
        x = ops.take(np.eye(N + 1, N, dtype=np.float32), ops.cast(letters, "int32"), axis=0)
        for convolution, (parent, offset) in zip(self._tower, layers, strict=True):
            x = convolution(ops.relu(x))
            pooled = self._pool(x)
            if offset.any():  # the base that wraps around lies in the chunk's margin
                pooled = ops.concatenate([pooled, self._pool(ops.roll(x, -1, axis=1))])
            x = ops.take(pooled, _few_sizes(parent + offset * x.shape[0]), axis=0)
        bins = ops.convert_to_numpy(x)
        return [bins[branch, first:last] for branch, (first, last) in enumerate(wanted)]

    def head(self, bins: Floats, rows: Indices, columns: Indices, outputs: Sequence[int]) -> Floats:
        """Run the head on the tower's bins, giving [map, output, pixel]."""
        count, n, _ = bins.shape
        x = ops.convert_to_tensor(bins[_few_sizes(np.arange(count))])
        for narrow, widen in self._dilated_1d:
            x = x + widen(ops.relu(narrow(ops.relu(x))))
        line = self._line(ops.relu(self._bottleneck(ops.relu(x))))

        edge, distance = self._constants(n)
        y = ops.take(ops.reshape(line, (x.shape[0], n, 3, -1)), edge, axis=2)
        y = y + ops.swapaxes(y, 1, 2) + distance
        for narrow, widen in self._dilated_2d:
            y = y + widen(ops.relu(narrow(ops.relu(y))))
            y = (y + ops.swapaxes(y, 1, 2)) / 2

        maps = ops.matmul(y, self._output.kernel[:, outputs]) + ops.array(
            self._output.bias[outputs]
        )
        pixels = ops.take(ops.reshape(maps, (x.shape[0], n * n, -1)), rows * n + columns, axis=1)
        values: Floats = ops.convert_to_numpy(pixels)[:count].swapaxes(1, 2)
        return values

    def _make_constants(self, n: int) -> tuple[Any, Any]:
        """For n bins: each bin's edge, and the first 2D layer's distance term, [i, j, channel]."""
        edge = edges(n)
        i, j = np.sort(np.indices((n, n)), axis=0)
        distance = distance_terms(self._first_2d, n)[edge[i], edge[j], j - i]
        return ops.convert_to_tensor(edge), ops.convert_to_tensor(distance)
