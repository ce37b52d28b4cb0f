"""The head: tower bins to pixels. The 2D layers are symmetric, so only i <= j is computed."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from contactbench.models.akita.cpu.products import (
    Convolution,
    Vectors,
    as_panels,
    in_panels,
    inlined,
    kernel,
    multiply,
    padded,
    toom_cook,
    vector_starts,
)
from contactbench.models.akita.cpu.vectors import (
    LANES,
    aligned,
    aligned_zeros,
    lane_sum,
    linear_map,
    load,
    maximum,
    multiply_add,
    prefetch,
    splat,
    store,
    strided_load,
    strided_store,
)
from contactbench.models.akita.engine import Indices
from contactbench.models.akita.weights import (
    Floats,
    Layer,
    Residual,
    Weights,
    distance_terms,
    edges,
    line_layer,
)

_F43 = toom_cook([0, 1, -1, 2, -2])
_SIDE = 6
_POINTS = _SIDE**2
_to_points = linear_map(_F43.inputs)
_from_points = linear_map(_F43.outputs)
_load_side = strided_load(_SIDE)

_TILES = 8  # of 4 x 4 pixels each, in flight at once

# An image holds the upper triangle row by row, after a pixel of zeros that stands for the padding
# and one that takes the outputs that nobody wants.
_ZEROS, _DISCARD, _FIRST_PIXEL = range(3)


class Head:
    """`Engine.head`, for one map. The 2D channels are padded with zeros to whole vectors."""

    def __init__(self, weights: Weights) -> None:
        self._vectors = vector_starts(weights.architecture.channels_2d)
        self._hidden_vectors = vector_starts(2 * weights.architecture.inner_channels_2d)
        self._width = width = len(self._vectors) * LANES
        hidden_width = len(self._hidden_vectors) * LANES
        first_2d = Layer(*(padded(tensor, width) for tensor in weights.first_2d))

        self._dilated_1d = [
            (Convolution(block.narrow, block.dilation), Convolution(block.widen))
            for block in weights.dilated_1d
        ]
        self._bottleneck = Convolution(weights.bottleneck)
        self._line = Convolution(line_layer(first_2d))
        self._distance = lru_cache(2)(lambda n: aligned(distance_terms(first_2d, n)))
        self._dilated_2d = [
            (block.dilation, _folded(block, width, hidden_width)) for block in weights.dilated_2d
        ]
        self._output = Layer(padded(weights.output.kernel.T, width).T, weights.output.bias)
        self._images = [aligned_zeros(0, width)] * 2
        self._scratch = (
            aligned_zeros(_POINTS, _TILES + 1, width),  # the spare row spreads the cache's sets
            aligned_zeros(_POINTS, _TILES + 1, in_panels(hidden_width)),
            aligned_zeros(_POINTS, max(width, hidden_width)),
            aligned_zeros(1, 16 * _TILES + 1, hidden_width),
            aligned_zeros(1, 16 * _TILES, in_panels(width)),
            np.zeros((2, _TILES, _SIDE, _SIDE), np.int64),
        )

    def __call__(
        self, bins: Floats, rows: Indices, columns: Indices, outputs: Sequence[int]
    ) -> Floats:
        for narrow, widen in self._dilated_1d:
            bins = bins + widen.after_relu(narrow.after_relu(bins))
        line = self._line.after_relu(self._bottleneck.after_relu(bins))

        n = len(bins)
        if len(self._images[0]) < (size := _FIRST_PIXEL + n * (n + 1) // 2):
            self._images = [aligned_zeros(size, self._width), aligned_zeros(size, self._width)]
        image, spare = self._images
        _first_image(line, edges(n), self._distance(n), image, self._vectors)

        # Each block computes only what the later ones can carry into the wanted pixels.
        reach = sum(dilation for dilation, _ in self._dilated_2d)
        first, last = int(rows.min()), int(columns.max()) + 1
        for dilation, folded in self._dilated_2d:
            reach -= dilation
            strips = _strips(max(first - reach, 0), min(last + reach, n), dilation, n)
            _block(
                image, n, strips, folded, spare, self._scratch, self._vectors, self._hidden_vectors
            )
            image, spare = spare, image

        pixels = np.empty((len(outputs), len(rows)), np.float32)
        for values, output in zip(pixels, outputs, strict=True):
            weights = self._output.kernel[:, output].copy()
            bias = self._output.bias[output]
            _project(image, n, rows, columns, weights, bias, values, self._vectors)
        return pixels


# A block ends by averaging pixels (i, j) and (j, i). Its input is symmetric, so the convolution at
# (j, i) is that of the transposed kernel at (i, j), and the two are computed side by side as the
# hidden channels. The last layer is linear, so their ReLUs are added before it.
def _folded(
    block: Residual, width: int, hidden_width: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """The block's narrowing kernel and bias, and its widening ones, as `_block` takes them."""
    narrow = block.narrow.kernel
    both = np.concatenate([narrow, narrow.transpose(1, 0, 2, 3)], axis=3)
    at_points = np.einsum("pa,qb,abio->pqio", _F43.taps, _F43.taps, both)
    return (
        as_panels(padded(at_points, width, hidden_width).reshape(_POINTS, width, hidden_width)),
        aligned(padded(np.tile(block.narrow.bias, 2), hidden_width)),
        as_panels(padded(block.widen.kernel[0] / 2, width)),
        aligned(padded(block.widen.bias, width)),
    )


@lru_cache(maxsize=24)
def _strips(first: int, last: int, dilation: int, n: int) -> Indices:
    """[first, last) as strips of four bins, `dilation` apart, with a neighbour at each end.

    Any two strips make a tile. A bin is -1 if it is padding or not needed.
    """
    starts = [
        start for residue in range(dilation) for start in range(first + residue, last, 4 * dilation)
    ]
    bins = np.array(starts)[:, None] + dilation * np.arange(-1, 5)
    return np.where((bins >= 0) & (bins < min(last + dilation, n)), bins, -1)


@inlined
def _pixel(i: int, j: int, n: int, width: int) -> int:
    """Where the channels of pixel (i, j) start in an image of n bins."""
    low, high = min(i, j), max(i, j)
    return (_FIRST_PIXEL + (low * (2 * n - low - 1) >> 1) + high) * width


@kernel
def _first_image(
    line: Floats, edge: Indices, distance: Floats, image: Floats, vectors: Vectors
) -> None:
    """Fill the image with the first 2D layer, from the terms that weights.py describes."""
    n, width = len(line), len(vectors) * LANES
    for i in range(n):
        for j in range(i, n):
            of_i, of_j = (3 * i + edge[j]) * width, (3 * j + edge[i]) * width
            apart = ((3 * edge[i] + edge[j]) * n + j - i) * width
            for c in range(0, width, LANES):
                total = load(line, of_i + c) + load(line, of_j + c) + load(distance, apart + c)
                store(image, _pixel(i, j, n, width) + c, total)


@inlined
def _locate(
    strips: Indices, n: int, s: int, t: int, places: Indices, width: int
) -> tuple[int, int, int]:
    """Find the pixels of the next tiles, from strips (s, t) on; returns their count and (s, t)."""
    tiles = 0
    while tiles < _TILES and s < len(strips):
        for a in range(_SIDE):
            for b in range(_SIDE):
                i, j = strips[s, a], strips[t, b]
                places[tiles, a, b] = _pixel(i, j, n, width) if min(i, j) >= 0 else _ZEROS
        tiles += 1
        s, t = (s, t + 1) if t + 1 < len(strips) else (s + 1, s + 1)
    return tiles, s, t


# Toom-Cook F(4 x 4, 3 x 3): 16 outputs of a 3 x 3 convolution take 36 matrix products, not 144.
@kernel
def _block(
    image: Floats,
    n: int,
    strips: Indices,
    folded: tuple[Floats, Floats, Floats, Floats],
    out: Floats,
    scratch: tuple[Floats, Floats, Floats, Floats, Floats, Indices],
    vectors: Vectors,
    hidden_vectors: Vectors,
) -> None:
    """Write one dilated block of the image to `out`, for every tile that two strips make."""
    width, hidden_width = len(vectors) * LANES, len(hidden_vectors) * LANES
    narrow, narrow_bias, widen, widen_bias = folded
    points, products, half_done, hidden, change, both_places = scratch
    places, next_places = both_places[0], both_places[1]
    tiles, s, t = _locate(strips, n, 0, 0, places, width)
    while tiles:
        next_tiles, s, t = _locate(strips, n, s, t, next_places, width)
        for tile in range(tiles):
            _transform_tile(image, places, tile, half_done, points, width)
        for point in range(_POINTS):
            # Dilated tiles are scattered, so the processor cannot foresee them by itself.
            a, b = divmod(point, _SIDE)
            for tile in range(next_tiles):
                for c in range(0, width, LANES):
                    prefetch(image, next_places[tile, a, b] + c)
                    if 0 < a < 5 and 0 < b < 5:
                        prefetch(out, next_places[tile, a, b] + c)
            multiply(points, narrow, products, point, tiles)
        for tile in range(tiles):
            _restore_tile(products, tile, narrow_bias, half_done, hidden, hidden_width)

        # Add each row's second half to its first. Lanes past the inner channels are never used.
        inner_channels = widen.shape[2]
        for at in range(0, 16 * tiles * hidden_width, hidden_width):
            for c in range(0, hidden_width // 2, LANES):
                store(hidden, at + c, load(hidden, at + c) + load(hidden, at + inner_channels + c))
        multiply(hidden, widen, change, 0, 16 * tiles)
        for row in range(16 * tiles):
            at = places[row >> 4, (row >> 2 & 3) + 1, (row & 3) + 1]
            to = _DISCARD * width if at == _ZEROS else at
            for c in range(0, width, LANES):
                step = load(change, row * in_panels(width) + c) + load(widen_bias, c)
                store(out, to + c, load(image, at + c) + step)
        tiles, places, next_places = next_tiles, next_places, places


@inlined
def _transform_tile(
    image: Floats, places: Indices, tile: int, half_done: Floats, points: Floats, width: int
) -> None:
    """points[:, tile] = inputs @ relu(tile) @ inputs.T"""
    plane = points.shape[1] * width
    zero = splat(0)
    for a in range(_SIDE):
        for c in range(0, width, LANES):
            row = (
                maximum(load(image, places[tile, a, 0] + c), zero),
                maximum(load(image, places[tile, a, 1] + c), zero),
                maximum(load(image, places[tile, a, 2] + c), zero),
                maximum(load(image, places[tile, a, 3] + c), zero),
                maximum(load(image, places[tile, a, 4] + c), zero),
                maximum(load(image, places[tile, a, 5] + c), zero),
            )
            strided_store(half_done, a * _SIDE * width + c, width, _to_points(row))
    for b in range(_SIDE):
        for c in range(0, width, LANES):
            column = _to_points(_load_side(half_done, b * width + c, _SIDE * width))
            strided_store(points, b * plane + tile * width + c, _SIDE * plane, column)


@inlined
def _restore_tile(
    products: Floats, tile: int, bias: Floats, half_done: Floats, hidden: Floats, width: int
) -> None:
    """The tile's 16 rows of `hidden` = relu(outputs @ products[:, tile] @ outputs.T + bias)"""
    plane = products.shape[1] * in_panels(width)
    zero = splat(0)
    for b in range(_SIDE):
        for c in range(0, width, LANES):
            column = _load_side(products, b * plane + tile * in_panels(width) + c, _SIDE * plane)
            strided_store(half_done, b * width + c, _SIDE * width, _from_points(column))
    for a in range(4):
        for c in range(0, width, LANES):
            row = _from_points(_load_side(half_done, a * _SIDE * width + c, width))
            for b in range(4):
                at = (16 * tile + 4 * a + b) * width + c
                store(hidden, at, maximum(row[b] + load(bias, c), zero))


@kernel
def _project(
    image: Floats,
    n: int,
    rows: Indices,
    columns: Indices,
    weights: Floats,
    bias: float,
    out: Floats,
    vectors: Vectors,
) -> None:
    """The last layer: one output's value at each of the pixels (rows, columns)."""
    width = len(vectors) * LANES
    for pixel in range(len(rows)):
        at = _pixel(rows[pixel], columns[pixel], n, width)
        terms = splat(0)
        for c in range(0, width, LANES):
            terms = multiply_add(load(image, at + c), load(weights, c), terms)
        out[pixel] = lane_sum(terms) + bias
