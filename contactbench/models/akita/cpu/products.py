"""Matrix products, and the Toom-Cook identity that turns convolutions into fewer of them."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from contactbench.compiled import compiled
from contactbench.models.akita.cpu.vectors import (
    LANES,
    TILE_COLUMNS,
    TILE_ROWS,
    aligned,
    aligned_zeros,
    tile_product,
)
from contactbench.models.akita.weights import Floats, Layer

PANEL = 48  # a right-hand matrix is stored as panels this wide, each small enough for the cache
ROW_STEP = 8  # a left-hand matrix has room for a whole number of these rows

kernel = compiled(nogil=True, error_model="numpy")
inlined = numba.njit(inline="always")


Vectors = tuple[int, ...]
"""Where each vector of a row of channels starts: 0, 16, 32...

A tuple's length is part of its numba type. So a kernel that takes its width from one is written
once, and still compiled, with its loops unrolled, for each width that it meets.
"""


def vector_starts(channels: int) -> Vectors:
    """The vectors that hold this many channels; zeros fill the last."""
    return tuple(range(0, channels, LANES))


def padded(array: NDArray[Any], *sizes: int) -> NDArray[Any]:
    """The array with zeros added, so that its last axes have these sizes."""
    shape = array.shape[: array.ndim - len(sizes)] + sizes
    return np.pad(array, [(0, new - old) for old, new in zip(array.shape, shape, strict=True)])


@register_jitable
def in_panels(width: int) -> int:
    """The width of a product with this many columns, which is a whole number of panels."""
    return (width + PANEL - 1) // PANEL * PANEL


class ToomCook(NamedTuple):
    """y[i] = sum_k g[k] x[i + k] for four i at once: y = outputs @ ((taps @ g) * (inputs @ x))."""

    inputs: NDArray[np.float64]
    taps: NDArray[np.float64]
    outputs: NDArray[np.float64]


def toom_cook(points: list[float]) -> ToomCook:
    """The transposed form of multiplying polynomials by their values at `points` and infinity."""
    size = len(points) + 1
    others = [points[:k] + points[k + 1 :] for k in range(len(points))]
    inputs = [[*polynomial.polyfromroots(rest), 0] for rest in others]
    scales = [np.prod(point - np.array(rest)) for point, rest in zip(points, others, strict=True)]

    def evaluation(terms: int) -> NDArray[np.float64]:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    return ToomCook(
        inputs=np.array([*inputs, polynomial.polyfromroots(points)]),
        taps=evaluation(size - 3) / np.array([*scales, 1])[:, None],
        outputs=evaluation(4).T,
    )


def as_panels(matrices: NDArray[Any]) -> Floats:
    """[..., depth, width] as [..., panel, depth, PANEL], with zeros to fill the last panel."""
    spare = [(0, 0)] * (matrices.ndim - 1) + [(0, -matrices.shape[-1] % PANEL)]
    split = np.pad(matrices, spare).reshape(*matrices.shape[:-1], -1, PANEL)
    return aligned(split.swapaxes(-2, -3))


@inlined
def multiply(left: Floats, right: Floats, out: Floats, index: int, rows: int) -> None:
    """out[index, :rows] = left[index, :rows, :depth] @ right[index], which is in panels."""
    _, panels, depth, _ = right.shape
    left_stride, out_stride = left.shape[2], out.shape[2]
    for column in range(0, panels * PANEL, TILE_COLUMNS):
        right_at = (index * panels + column // PANEL) * depth * PANEL + column % PANEL
        for row in range(0, rows, TILE_ROWS):
            tile_product(
                (left, (index * left.shape[1] + row) * left_stride, left_stride),
                (right, right_at, PANEL),
                (out, (index * out.shape[1] + row) * out_stride + column, out_stride),
                depth,
            )


@kernel
def _product(left: Floats, right: Floats, out: Floats) -> None:
    multiply(left, right, out, 0, left.shape[1])


class Convolution:
    """A plain 1D convolution with zero padding, for the layers too small to need more."""

    def __init__(self, layer: Layer, dilation: int = 1) -> None:
        self._taps, _, self._width = layer.kernel.shape
        self._panels = as_panels(layer.kernel.reshape(1, -1, self._width))
        self._bias = layer.bias
        self._dilation = dilation

    def after_relu(self, x: Floats) -> Floats:
        """The convolution of relu(x), as [position, out], from x as [position, in]."""
        length, channels = x.shape
        rows = -(-length // ROW_STEP) * ROW_STEP
        unrolled = np.zeros((rows, self._taps, channels), np.float32)
        for tap in range(self._taps):
            shift = (tap - self._taps // 2) * self._dilation
            seen = x[max(shift, 0) : max(length + shift, 0)]
            np.maximum(seen, 0, out=unrolled[max(-shift, 0) :][: len(seen), tap])
        out = aligned_zeros(1, rows, self._panels.shape[1] * PANEL)
        _product(unrolled.reshape(1, rows, -1), self._panels, out)
        result: Floats = out[0, :length, : self._width] + self._bias
        return result
