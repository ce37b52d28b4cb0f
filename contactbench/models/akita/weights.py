"""Akita's layers, read from basenji's file, with batch normalisation folded into each kernel."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.hdf5 import open_hdf5
from contactbench.models.akita.architecture import Architecture
from contactbench.models.akita.network import Network

Floats = NDArray[np.float32]

NORM_EPSILON = 1e-3
NORM_TENSORS = ("gamma", "beta", "moving_mean", "moving_variance")

Tensors = dict[tuple[str, str], Floats]
"""A weight file's arrays, by (layer, name)."""


class Layer(NamedTuple):
    """A kernel of shape (taps..., in, out) and its bias."""

    kernel: Floats
    bias: Floats


class Residual(NamedTuple):
    """x + widen(relu(narrow(relu(x)))), where `narrow` is dilated and `widen` has one tap."""

    dilation: int
    narrow: Layer
    widen: Layer


@dataclass(frozen=True)
class Weights:
    """A network's layers in order. The last input channel of `first_2d` is the distance."""

    architecture: Architecture
    tower: list[Layer]
    dilated_1d: list[Residual]
    bottleneck: Layer
    first_2d: Layer
    dilated_2d: list[Residual]
    output: Layer


def numbered(name: str, number: int) -> str:
    """Keras's name for the nth layer of a type."""
    return f"{name}_{number}" if number else name


def convolution_shapes(architecture: Architecture) -> dict[str, tuple[int, ...]]:
    """Each convolution's name and kernel shape, in order; normalisation n follows the nth."""
    shapes: dict[str, tuple[int, ...]] = {}
    kinds = {"conv1d": architecture.kernel_shapes_1d(), "conv2d": architecture.kernel_shapes_2d()}
    for name, kernels in kinds.items():
        shapes |= {numbered(name, number): shape for number, shape in enumerate(kernels)}
    return shapes


def tensor_shapes(architecture: Architecture) -> dict[tuple[str, str], tuple[int, ...]]:
    """The shape of every tensor that the network needs, by (layer, name)."""
    shapes: dict[tuple[str, str], tuple[int, ...]] = {}
    for number, (name, shape) in enumerate(convolution_shapes(architecture).items()):
        shapes[name, "kernel"] = shape
        for tensor in NORM_TENSORS:
            shapes[numbered("batch_normalization", number), tensor] = shape[-1:]
    shapes[architecture.output_layer, "kernel"] = (architecture.channels_2d, architecture.n_outputs)
    shapes[architecture.output_layer, "bias"] = (architecture.n_outputs,)
    return shapes


def read_tensors(path: Path, network: Network) -> Tensors:
    """Tensors by (layer, name), from a whole-model or a weights-only Keras file."""

    def refusal(fault: str) -> InputError:
        return InputError(
            f"{path} is not {network.name}'s weights ({fault}); give basenji's "
            f"{network.weights.name} to --weights."
        )

    if not path.is_file():
        raise refusal("there is no such file")
    tensors = {}
    try:
        with open_hdf5(path) as file:
            layers = file.get("model_weights", file)
            for (layer, name), shape in tensor_shapes(network.architecture).items():
                stored = layers.get(f"{layer}/{layer}/{name}:0")
                if stored is None:
                    raise refusal(f"it has no {layer} {name}")
                if stored.shape != shape:
                    raise refusal(f"its {layer} {name} has shape {stored.shape}, not {shape}")
                tensors[layer, name] = stored[:].astype(np.float32)
                if not np.isfinite(tensors[layer, name]).all():
                    raise refusal(f"its {layer} {name} is not finite")
    except OSError as error:
        raise refusal("it is not a whole HDF5 file") from error
    return tensors


def tensors_sha256(tensors: Tensors) -> str:
    """A checksum of the numbers alone, which is the same however a file stores them."""
    values = b"".join(tensor.astype("<f4").tobytes() for tensor in tensors.values())
    return hashlib.sha256(values).hexdigest()


def read_weights(path: Path, network: Network) -> Weights:
    """The network's layers from its file, each convolution merged with its normalisation."""
    tensors, architecture = read_tensors(path, network), network.architecture
    layers = []
    for number, name in enumerate(convolution_shapes(architecture)):
        norm = numbered("batch_normalization", number)
        gamma, beta, mean, variance = (tensors[norm, part].astype(float) for part in NORM_TENSORS)
        scale = gamma / np.sqrt(variance + NORM_EPSILON)
        kernel, bias = tensors[name, "kernel"] * scale, beta - mean * scale
        layers.append(Layer(kernel.astype(np.float32), bias.astype(np.float32)))
    remaining = iter(layers)

    def blocks(dilations: tuple[int, ...]) -> list[Residual]:
        return [Residual(dilation, next(remaining), next(remaining)) for dilation in dilations]

    tower = [next(remaining) for _ in range(architecture.tower_layers)]
    dilated_1d = blocks(architecture.dilations_1d)
    bottleneck, first_2d = next(remaining), next(remaining)
    if not architecture.has_distance_channel:  # which is the same as one with weights of zero
        no_distance = np.pad(first_2d.kernel, [(0, 0), (0, 0), (0, 1), (0, 0)])
        first_2d = Layer(no_distance, first_2d.bias)
    dilated_2d = blocks(architecture.dilations_2d)
    last = architecture.output_layer
    output = Layer(tensors[last, "kernel"], tensors[last, "bias"])
    return Weights(architecture, tower, dilated_1d, bottleneck, first_2d, dilated_2d, output)


# The first 2D layer sees (x[i] + x[j]) / 2 and |i - j|, and is linear. Symmetrised, it gives
#
#     y[i, j] = line[i, edge(j)] + line[j, edge(i)] + distance[edge(i), edge(j), j - i]   (i <= j)
#
# where `line` is a three-tap convolution of x, and edge() is 0 for an inner bin, 1 for the first
# and 2 for the last: beside the zero padding, one row or column of taps drops out.
_TAPS_AT_EDGE = np.array([[1, 1, 1], [0, 1, 1], [1, 1, 0]], np.float32)


def edges(n_bins: int) -> NDArray[np.int64]:
    """Which edge of the map each bin is on: 1 for the first, 2 for the last, 0 for the rest."""
    return np.array([1, *[0] * (n_bins - 2), 2])


def _symmetrised(layer: Layer) -> Floats:
    kernel: Floats = (layer.kernel + layer.kernel.transpose(1, 0, 2, 3)) / 2
    return kernel


def line_layer(first_2d: Layer) -> Layer:
    """The 1D convolution that gives the first 2D layer's `line` term, for all three edges."""
    kernel = np.einsum("abio,eb->aieo", _symmetrised(first_2d)[:, :, :-1], _TAPS_AT_EDGE) / 2
    return Layer(kernel.reshape(3, kernel.shape[1], -1), np.tile(first_2d.bias / 2, 3))


def distance_terms(first_2d: Layer, n_bins: int) -> Floats:
    """The first 2D layer's `distance` term, as [edge(i), edge(j), j - i, channel]."""
    taps = np.arange(3)
    seen = np.abs(np.arange(n_bins)[:, None, None] + taps - taps[:, None])
    kernel = _symmetrised(first_2d)[:, :, -1].astype(float)
    per_edge = np.einsum("ea,fb,abo->efabo", _TAPS_AT_EDGE, _TAPS_AT_EDGE, kernel)
    return np.einsum("dab,efabo->efdo", seen, per_edge).astype(np.float32, order="C")
