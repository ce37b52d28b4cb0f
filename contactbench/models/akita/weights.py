"""Akita's layers, read from basenji's file, with batch normalisation folded into each kernel."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.hdf5 import open_hdf5

Floats = NDArray[np.float32]

CELL_TYPES = ("HFF", "H1hESC", "GM12878", "IMR90", "HCT116")
TOWER_LAYERS = 11
TOWER_CHANNELS = 96
DILATIONS_1D = (1, 2, 3, 5, 9, 16, 29, 50)
DILATIONS_2D = (1, 2, 3, 5, 9, 16)
NORM_EPSILON = 1e-3
NORM_TENSORS = ("gamma", "beta", "moving_mean", "moving_variance")

_PUBLISHED_SHA256 = "3b9741efc5bedfefad91e36c716b874177cb9b16a696d1173d1978f2c3f12068"
_KERNELS_1D = [(11, 4, 96), *[(5, 96, 96)] * 10, *[(3, 96, 48), (1, 48, 96)] * 8, (5, 96, 64)]
_KERNELS_2D = [(3, 3, 65, 48), *[(3, 3, 48, 24), (1, 1, 24, 48)] * 6]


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
    tower: list[Layer]
    dilated_1d: list[Residual]
    bottleneck: Layer
    first_2d: Layer
    dilated_2d: list[Residual]
    output: Layer


def numbered(name: str, number: int) -> str:
    """Keras's name for the nth layer of a type."""
    return f"{name}_{number}" if number else name


def convolution_shapes() -> dict[str, tuple[int, ...]]:
    """Each convolution's name and kernel shape, in order; normalisation n follows the nth."""
    shapes: dict[str, tuple[int, ...]] = {}
    for name, kernels in (("conv1d", _KERNELS_1D), ("conv2d", _KERNELS_2D)):
        shapes |= {numbered(name, number): shape for number, shape in enumerate(kernels)}
    return shapes


def tensor_shapes() -> dict[tuple[str, str], tuple[int, ...]]:
    shapes: dict[tuple[str, str], tuple[int, ...]] = {}
    for number, (name, shape) in enumerate(convolution_shapes().items()):
        shapes[name, "kernel"] = shape
        for tensor in NORM_TENSORS:
            shapes[numbered("batch_normalization", number), tensor] = shape[-1:]
    return shapes | {("dense", "kernel"): (48, len(CELL_TYPES)), ("dense", "bias"): (5,)}


def read_tensors(path: Path) -> dict[tuple[str, str], Floats]:
    """Tensors by (layer, name), from a whole-model or a weights-only Keras file."""

    def refusal(fault: str) -> InputError:
        return InputError(
            f"{path} is not Akita's weights ({fault}); give basenji's model_best.h5 to --weights."
        )

    if not path.is_file():
        raise refusal("there is no such file")
    tensors = {}
    try:
        with open_hdf5(path) as file:
            layers = file.get("model_weights", file)
            for (layer, name), shape in tensor_shapes().items():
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


def are_published(tensors: dict[tuple[str, str], Floats]) -> bool:
    """Whether these are, bit for bit, tensors known to give the published model's maps."""
    values = b"".join(tensor.astype("<f4").tobytes() for tensor in tensors.values())
    return hashlib.sha256(values).hexdigest() == _PUBLISHED_SHA256


def read_weights(path: Path) -> Weights:
    tensors = read_tensors(path)
    layers = []
    for number, name in enumerate(convolution_shapes()):
        norm = numbered("batch_normalization", number)
        gamma, beta, mean, variance = (tensors[norm, part].astype(float) for part in NORM_TENSORS)
        scale = gamma / np.sqrt(variance + NORM_EPSILON)
        kernel, bias = tensors[name, "kernel"] * scale, beta - mean * scale
        layers.append(Layer(kernel.astype(np.float32), bias.astype(np.float32)))
    take = iter(layers).__next__
    return Weights(
        tower=[take() for _ in range(TOWER_LAYERS)],
        dilated_1d=[Residual(dilation, take(), take()) for dilation in DILATIONS_1D],
        bottleneck=take(),
        first_2d=take(),
        dilated_2d=[Residual(dilation, take(), take()) for dilation in DILATIONS_2D],
        output=Layer(tensors["dense", "kernel"], tensors["dense", "bias"]),
    )


# The first 2D layer sees (x[i] + x[j]) / 2 and |i - j|, and is linear. Symmetrised, it gives
#
#     y[i, j] = line[i, edge(j)] + line[j, edge(i)] + distance[edge(i), edge(j), j - i]   (i <= j)
#
# where `line` is a three-tap convolution of x, and edge() is 0 for an inner bin, 1 for the first
# and 2 for the last: beside the zero padding, one row or column of taps drops out.
_TAPS_AT_EDGE = np.array([[1, 1, 1], [0, 1, 1], [1, 1, 0]], np.float32)


def edges(n_bins: int) -> NDArray[np.int64]:
    return np.array([1, *[0] * (n_bins - 2), 2])


def _symmetrised(layer: Layer) -> Floats:
    kernel: Floats = (layer.kernel + layer.kernel.transpose(1, 0, 2, 3)) / 2
    return kernel


def line_layer(first_2d: Layer) -> Layer:
    """The convolution that gives `line`, its three edges side by side."""
    kernel = np.einsum("abio,eb->aieo", _symmetrised(first_2d)[:, :, :-1], _TAPS_AT_EDGE) / 2
    return Layer(kernel.reshape(3, kernel.shape[1], -1), np.tile(first_2d.bias / 2, 3))


def distance_terms(first_2d: Layer, n_bins: int) -> Floats:
    """`distance`, as [edge(i), edge(j), j - i, channel]."""
    taps = np.arange(3)
    seen = np.abs(np.arange(n_bins)[:, None, None] + taps - taps[:, None])
    kernel = _symmetrised(first_2d)[:, :, -1].astype(float)
    per_edge = np.einsum("ea,fb,abo->efabo", _TAPS_AT_EDGE, _TAPS_AT_EDGE, kernel)
    return np.einsum("dab,efabo->efdo", seen, per_edge).astype(np.float32, order="C")
