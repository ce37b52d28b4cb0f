"""The tower: its convolutions, each fused with its pooling and the next layer's ReLU."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from contactbench.models.akita.cpu.products import (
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
    linear_map,
    load,
    maximum,
    pick,
    splat,
    store,
    strided_load,
    strided_store,
)
from contactbench.models.akita.engine import Branches, Indices
from contactbench.models.akita.weights import Floats, Layer
from contactbench.perturbations.genome import Codes, N

_F45 = toom_cook([0, 1, -1, 2, -2, 0.5, -0.5])
_POINTS = 8
_to_points = linear_map(_F45.inputs)
_from_points = linear_map(_F45.outputs)
_load_points = strided_load(_POINTS)

_TILES = 40  # of four positions each, in flight at once; with the weights they fit in 512 kB
_SPAN = 4 * _TILES
_LETTERS = N + 1
_WORD_BP = 4
_N_WORDS = _LETTERS**_WORD_BP

# A layer's branches are rows of (parent, offset, first, last, home): positions [first, last) are
# kept from row `home` of a [row, channel] arena on, and all others count as zero.
_PARENT, _OFFSET, _FIRST, _LAST, _HOME = range(5)


_Source = tuple[Floats, NDArray[np.uint16], Floats, tuple[int, ...]]
"""A layer's input: (arena, words, word table, the words' starts). If there are words, the input is
the first layer's output, which is looked up; otherwise it is in the arena."""


class Tower:
    """`Engine.tower`, for these layers. Channels are padded with zeros to whole vectors."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self._first_taps, _, self._channels = layers[0].kernel.shape
        self._vectors = vector_starts(self._channels)
        self._width = width = len(self._vectors) * LANES
        self._word_starts = tuple(range(0, self._first_taps, _WORD_BP))
        self._word_table = aligned(padded(_word_table(layers[0], len(self._word_starts)), width))
        self._layers = [
            (
                as_panels(padded(np.einsum("pk,kio->pio", _F45.taps, layer.kernel), width, width)),
                aligned(padded(layer.bias, width)),
            )
            for layer in layers[1:]
        ]
        self._arenas = [aligned_zeros(0, width), aligned_zeros(0, width)]
        self._points = aligned_zeros(_POINTS, _TILES, width)
        self._products = aligned_zeros(_POINTS, _TILES, in_panels(width))
        self._inputs = aligned_zeros(_SPAN + 4, width)
        self._convolved = aligned_zeros(_SPAN + 1, width)

    def __call__(self, codes: Codes, layers: Sequence[Branches], wanted: Indices) -> list[Floats]:
        tables = _lay_out(layers, wanted, codes.shape[1])
        words = _words(codes, self._first_taps)
        scratch = self._inputs, self._points, self._products, self._convolved
        for depth, (weights, bias) in enumerate(self._layers):
            parents, children = tables[depth : depth + 2]
            rows = int((children[:, _LAST] - children[:, _FIRST]).sum())
            if len(self._arenas[1]) < rows:
                self._arenas[1] = aligned_zeros(rows, self._width)
            # The last layer feeds a residual sum, which takes it before any ReLU.
            floor = 0.0 if depth + 1 < len(self._layers) else -np.inf
            previous, out = self._arenas
            words_used = words if depth == 0 else words[:0]
            source = (previous, words_used, self._word_table, self._word_starts)
            _layer(source, parents, weights, bias, floor, out, children, scratch, self._vectors)
            self._arenas.reverse()
        bins = self._arenas[0][:, : self._channels]
        return [bins[home : home + last - first].copy() for *_, first, last, home in tables[-1]]


def _lay_out(layers: Sequence[Branches], wanted: Indices, length_bp: int) -> list[Indices]:
    """Each layer's branches, with only the positions that the wanted bins need."""
    tables = []
    first, last = wanted.T
    for depth, (parent, offset) in reversed(list(enumerate(layers))):
        home = np.cumsum(last - first) - (last - first)
        tables.append(np.column_stack([parent, offset, first, last, home]))
        eldest = np.flatnonzero(np.diff(parent, prepend=-1))
        start = np.minimum.reduceat(2 * first + offset, eldest) // 4 * 4
        end = -(-np.maximum.reduceat(2 * last + offset, eldest) // 4) * 4
        first, last = np.maximum(start - 2, 0), np.minimum(end + 2, length_bp >> depth)
    return tables[::-1]


# The first layer's input is one-hot, so every four of its taps are one row of a table, looked up by
# the word of four letters that lies under them.
def _word_table(layer: Layer, n_parts: int) -> Floats:
    """[part, word, channel]: what each word adds to the layer under each four of its taps."""
    n_taps, _, channels = layer.kernel.shape
    taps = np.zeros((n_parts * _WORD_BP, _LETTERS, channels))
    taps[:n_taps, :N] = layer.kernel
    words = np.array(list(product(range(_LETTERS), repeat=_WORD_BP)))
    parts = taps.reshape(n_parts, _WORD_BP, _LETTERS, channels)
    table: Floats = parts[:, np.arange(_WORD_BP), words].sum(axis=2)
    table[0] += layer.bias
    return table


def _words(codes: Codes, n_taps: int) -> NDArray[np.uint16]:
    """[sequence, p]: the word that starts under the first tap of the convolution at p."""
    margins = (n_taps // 2, n_taps // 2 + _WORD_BP - 1)
    letters = np.pad(codes, [(0, 0), margins], constant_values=N).astype(np.uint16)
    pairs = letters[:, :-1] * _LETTERS + letters[:, 1:]
    words: NDArray[np.uint16] = pairs[:, :-2] * _LETTERS**2 + pairs[:, 2:]
    return words


@inlined
def _first_layer(
    words: NDArray[np.uint16],
    at: int,
    table: Floats,
    word_starts: tuple[int, ...],
    out: Floats,
    row: int,
    width: int,
) -> None:
    """out[row] = relu(max(first layer at `at`, at `at` + 1))."""
    here, beside = pick(words, at, word_starts), pick(words, at + 1, word_starts)
    for c in range(0, width, LANES):
        a, b = load(table, here[0] * width + c), load(table, beside[0] * width + c)
        for part in range(1, len(word_starts)):
            a = a + load(table, (part * _N_WORDS + here[part]) * width + c)
            b = b + load(table, (part * _N_WORDS + beside[part]) * width + c)
        store(out, row * width + c, maximum(maximum(a, b), splat(0)))


@kernel
def _gather(
    source: _Source,
    branch: Indices,
    start: int,
    count: int,
    out: Floats,
    vectors: Vectors,
) -> None:
    """Positions [start, start + count) of a branch, zero where it has none.

    Given words, the branch is of the first layer, which is cheaper to look up than to store.
    """
    arena, words, table, word_starts = source
    width = len(vectors) * LANES
    letters = words[branch[_PARENT]] if len(words) else words.reshape(-1)
    for row in range(count):
        position = start + row
        if not branch[_FIRST] <= position < branch[_LAST]:
            for c in range(0, width, LANES):
                store(out, row * width + c, splat(0))
        elif len(words):
            _first_layer(
                letters, 2 * position + branch[_OFFSET], table, word_starts, out, row, width
            )
        else:
            at = (branch[_HOME] + position - branch[_FIRST]) * width
            for c in range(0, width, LANES):
                store(out, row * width + c, load(arena, at + c))


# Toom-Cook F(4, 5): four outputs of a five-tap convolution take 8 matrix products, not 20. Tiles
# start at multiples of four, so a position's rounding does not depend on what else is wanted.
@kernel
def _layer(
    source: _Source,
    parents: Indices,
    weights: Floats,
    bias: Floats,
    floor: float,
    out: Floats,
    children: Indices,
    scratch: tuple[Floats, Floats, Floats, Floats],
    vectors: Vectors,
) -> None:
    """Convolve each parent branch, and pool it into its one or two children in `out`."""
    inputs, points, products, convolved = scratch
    width = len(vectors) * LANES
    product_width = in_panels(width)
    plane, product_plane = _TILES * width, _TILES * product_width
    eldest = 0
    while eldest < len(children):
        parent = children[eldest, _PARENT]
        youngest = min(eldest + 1, len(children) - 1)
        youngest = youngest if children[youngest, _PARENT] == parent else eldest
        a, b = children[eldest], children[youngest]
        first = min(2 * a[_FIRST] + a[_OFFSET], 2 * b[_FIRST] + b[_OFFSET]) // 4 * 4
        last = max(2 * a[_LAST] + a[_OFFSET], 2 * b[_LAST] + b[_OFFSET])

        for start in range(first, last, _SPAN):
            tiles = min(_TILES, (last - start + 3) // 4)
            _gather(source, parents[parent], start - 2, 4 * tiles + 4, inputs, vectors)
            for tile in range(tiles):
                for c in range(0, width, LANES):
                    x = _load_points(inputs, 4 * tile * width + c, width)
                    strided_store(points, tile * width + c, plane, _to_points(x))
            for point in range(_POINTS):
                multiply(points, weights, products, point, tiles)

            # Row r holds position start + r - 1; row 0 is carried over, for pooling at offset 1.
            for c in range(0, width, LANES):
                store(convolved, c, load(convolved, _SPAN * width + c))
            for tile in range(tiles):
                for c in range(0, width, LANES):
                    y = _from_points(
                        _load_points(products, tile * product_width + c, product_plane)
                    )
                    strided_store(convolved, (4 * tile + 1) * width + c, width, y)
            for number in range(eldest, youngest + 1):
                _pool(convolved, start, 4 * tiles, bias, floor, out, children[number], width)
        eldest = youngest + 1


@inlined
def _pool(
    convolved: Floats,
    start: int,
    count: int,
    bias: Floats,
    floor: float,
    out: Floats,
    child: Indices,
    width: int,
) -> None:
    """Write the child's positions that these convolved ones cover, with bias and floor."""
    offset = child[_OFFSET]
    first = max(child[_FIRST], start // 2 - offset)
    last = min(child[_LAST], (start + count) // 2 - offset)
    for position in range(first, last):
        at = (2 * position + offset - start + 1) * width
        to = (child[_HOME] + position - child[_FIRST]) * width
        for c in range(0, width, LANES):
            larger = maximum(load(convolved, at + c), load(convolved, at + width + c))
            store(out, to + c, maximum(larger + load(bias, c), splat(floor)))
