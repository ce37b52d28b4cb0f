"""The tower: eleven convolutions, each fused with its pooling and the next layer's ReLU."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from contactbench.models.akita.cpu.products import as_panels, inlined, kernel, multiply, toom_cook
from contactbench.models.akita.cpu.vectors import (
    LANES,
    aligned,
    aligned_zeros,
    linear_map,
    load,
    maximum,
    splat,
    store,
    strided_load,
    strided_store,
)
from contactbench.models.akita.engine import Branches, Indices
from contactbench.models.akita.weights import TOWER_CHANNELS, Floats, Layer
from contactbench.perturbations.genome import Codes, N

_F45 = toom_cook([0, 1, -1, 2, -2, 0.5, -0.5])
_POINTS = 8
_to_points = linear_map(_F45.inputs)
_from_points = linear_map(_F45.outputs)
_load_points = strided_load(_POINTS)

_WIDTH = TOWER_CHANNELS
_TILES = 40  # of four positions each, in flight at once; with the weights they fit in 512 kB
_SPAN = 4 * _TILES
_LETTERS = N + 1

# A layer's branches are rows of (parent, offset, first, last, home): positions [first, last) are
# kept from row `home` of a [row, channel] arena on, and all others count as zero.
_PARENT, _OFFSET, _FIRST, _LAST, _HOME = range(5)


class Tower:
    def __init__(self, layers: Sequence[Layer]) -> None:
        self._word_table = aligned(_word_table(layers[0]))
        self._layers = [
            (as_panels(np.einsum("pk,kio->pio", _F45.taps, layer.kernel)), aligned(layer.bias))
            for layer in layers[1:]
        ]
        self._arenas = [aligned_zeros(0, _WIDTH), aligned_zeros(0, _WIDTH)]
        self._points = aligned_zeros(_POINTS, _TILES, _WIDTH)
        self._products = aligned_zeros(_POINTS, _TILES, _WIDTH)
        self._inputs = aligned_zeros(_SPAN + 4, _WIDTH)
        self._convolved = aligned_zeros(_SPAN + 1, _WIDTH)

    def __call__(self, codes: Codes, layers: Sequence[Branches], wanted: Indices) -> list[Floats]:
        tables = _lay_out(layers, wanted, codes.shape[1])
        words = _words(codes)
        scratch = self._inputs, self._points, self._products, self._convolved
        for depth, (weights, bias) in enumerate(self._layers):
            parents, children = tables[depth : depth + 2]
            rows = int((children[:, _LAST] - children[:, _FIRST]).sum())
            if len(self._arenas[1]) < rows:
                self._arenas[1] = aligned_zeros(rows, _WIDTH)
            # The last layer feeds a residual sum, which takes it before any ReLU.
            floor = 0.0 if depth + 1 < len(self._layers) else -np.inf
            source = (self._arenas[0], words if depth == 0 else words[:0], self._word_table)
            _layer(source, parents, weights, bias, floor, self._arenas[1], children, scratch)
            self._arenas.reverse()
        bins = self._arenas[0]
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


# The first layer's input is one-hot, so its 11 taps are three rows of a table, looked up by the
# words of four letters that start 5 and 1 bases before the position and 3 after it.
def _word_table(layer: Layer) -> Floats:
    taps = np.zeros((12, _LETTERS, _WIDTH))
    taps[:11, :N] = layer.kernel
    words = np.array(list(product(range(_LETTERS), repeat=4)))
    table: Floats = taps.reshape(3, 4, _LETTERS, _WIDTH)[:, np.arange(4), words].sum(axis=2)
    table[0] += layer.bias
    return table


def _words(codes: Codes) -> NDArray[np.uint16]:
    """[sequence, p]: the word that starts 5 bases before p."""
    letters = np.pad(codes, [(0, 0), (5, 8)], constant_values=N).astype(np.uint16)
    pairs = letters[:, :-1] * _LETTERS + letters[:, 1:]
    words: NDArray[np.uint16] = pairs[:, :-2] * _LETTERS**2 + pairs[:, 2:]
    return words


@inlined
def _first_layer(words: NDArray[np.uint16], at: int, table: Floats, out: Floats, row: int) -> None:
    """out[row] = relu(max(first layer at `at`, at `at` + 1))."""
    part = _LETTERS**4 * _WIDTH
    a0, a1, a2 = words[at] * _WIDTH, words[at + 4] * _WIDTH, words[at + 8] * _WIDTH
    b0, b1, b2 = words[at + 1] * _WIDTH, words[at + 5] * _WIDTH, words[at + 9] * _WIDTH
    for c in range(0, _WIDTH, LANES):
        a = load(table, a0 + c) + load(table, part + a1 + c) + load(table, 2 * part + a2 + c)
        b = load(table, b0 + c) + load(table, part + b1 + c) + load(table, 2 * part + b2 + c)
        store(out, row * _WIDTH + c, maximum(maximum(a, b), splat(0)))


@kernel
def _gather(
    source: tuple[Floats, NDArray[np.uint16], Floats],
    branch: Indices,
    start: int,
    count: int,
    out: Floats,
) -> None:
    """Positions [start, start + count) of a branch, zero where it has none.

    Given words, the branch is of the first layer, which is cheaper to look up than to store.
    """
    arena, words, table = source
    letters = words[branch[_PARENT]] if len(words) else words.reshape(-1)
    for row in range(count):
        position = start + row
        if not branch[_FIRST] <= position < branch[_LAST]:
            for c in range(0, _WIDTH, LANES):
                store(out, row * _WIDTH + c, splat(0))
        elif len(words):
            _first_layer(letters, 2 * position + branch[_OFFSET], table, out, row)
        else:
            at = (branch[_HOME] + position - branch[_FIRST]) * _WIDTH
            for c in range(0, _WIDTH, LANES):
                store(out, row * _WIDTH + c, load(arena, at + c))


# Toom-Cook F(4, 5): four outputs of a five-tap convolution take 8 matrix products, not 20. Tiles
# start at multiples of four, so a position's rounding does not depend on what else is wanted.
@kernel
def _layer(
    source: tuple[Floats, NDArray[np.uint16], Floats],
    parents: Indices,
    weights: Floats,
    bias: Floats,
    floor: float,
    out: Floats,
    children: Indices,
    scratch: tuple[Floats, Floats, Floats, Floats],
) -> None:
    inputs, points, products, convolved = scratch
    plane = _TILES * _WIDTH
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
            _gather(source, parents[parent], start - 2, 4 * tiles + 4, inputs)
            for tile in range(tiles):
                for c in range(0, _WIDTH, LANES):
                    x = _load_points(inputs, 4 * tile * _WIDTH + c, _WIDTH)
                    strided_store(points, tile * _WIDTH + c, plane, _to_points(x))
            for point in range(_POINTS):
                multiply(points, weights, products, point, tiles)

            # Row r holds position start + r - 1; row 0 is carried over, for pooling at offset 1.
            for c in range(0, _WIDTH, LANES):
                store(convolved, c, load(convolved, _SPAN * _WIDTH + c))
            for tile in range(tiles):
                for c in range(0, _WIDTH, LANES):
                    y = _from_points(_load_points(products, tile * _WIDTH + c, plane))
                    strided_store(convolved, (4 * tile + 1) * _WIDTH + c, _WIDTH, y)
            for number in range(eldest, youngest + 1):
                _pool(convolved, start, 4 * tiles, bias, floor, out, children[number])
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
) -> None:
    offset = child[_OFFSET]
    first = max(child[_FIRST], start // 2 - offset)
    last = min(child[_LAST], (start + count) // 2 - offset)
    for position in range(first, last):
        at = (2 * position + offset - start + 1) * _WIDTH
        to = (child[_HOME] + position - child[_FIRST]) * _WIDTH
        for c in range(0, _WIDTH, LANES):
            larger = maximum(load(convolved, at + c), load(convolved, at + _WIDTH + c))
            store(out, to + c, maximum(larger + load(bias, c), splat(floor)))
