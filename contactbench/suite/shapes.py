"""The shapes of planted changes. No two are alike, and none has a hard edge.

Places and lengths are shares of the map's side. A shape is about 1 where it is strongest.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from contactbench.suite.reads import Values, pixel_order


class Shape(NamedTuple):
    """A change as flat pixels, and the stretch of the diagonal that anchors it."""

    pixels: Values
    start: float
    end: float


class _Canvas:
    """Paints pixels from two profiles along the map: one for their rows, one for their columns."""

    def __init__(self, n_bins: int, rng: np.random.Generator) -> None:
        self.x = (np.arange(n_bins) + 0.5) / n_bins
        self._order, self._rng = pixel_order(n_bins), rng
        self.distances = self._order.distances / n_bins
        self._softness = self.between(0.005, 0.02)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self._rng.random()

    def product(self, of_row: Values, of_column: Values) -> Values:
        """Flat pixels, each the product of its row's value in one profile and its column's in the
        other.
        """
        return of_row[self._order.rows] * of_column[self._order.columns]

    def after(self, place: float) -> Values:
        """A profile that rises smoothly from 0 to 1 at `place`."""
        return expit((self.x - place) / self._softness)

    def inside(self, start: float, end: float) -> Values:
        return self.after(start) - self.after(end)

    def bump(self, place: float, width: float) -> Values:
        """A profile that peaks at 1 at `place`, with a random form from pointed to flat-topped."""
        return np.exp(-0.5 * np.abs((self.x - place) / width) ** self.between(1.5, 3))

    def wave(self, shortest: float, longest: float) -> Values:
        """A sine profile with a random phase, and a random period between these lengths."""
        return np.sin(2 * np.pi * (self.x / self.between(shortest, longest) + self.between(0, 1)))

    def around(self, place: float, shortest: float, longest: float) -> tuple[float, float]:
        """A stretch centred on `place`, cut to stay on the map."""
        half = min(self.between(shortest, longest) / 2, 0.9 * place, 0.9 * (1 - place))
        return place - half, place + half


def _boundary(canvas: _Canvas, place: float) -> Shape:
    """The contacts across a place, fading with distance, and further on one side than the other."""
    left = (1 - canvas.after(place)) * canvas.bump(place, canvas.between(0.08, 0.25))
    right = canvas.after(place) * canvas.bump(place, canvas.between(0.08, 0.25))
    return Shape(canvas.product(left, right), place, place)


def _loop(canvas: _Canvas, place: float) -> Shape:
    start, end = canvas.around(place, 0.12, 0.3)
    rows, columns = (canvas.bump(anchor, canvas.between(0.025, 0.05)) for anchor in (start, end))
    return Shape(canvas.product(rows, columns), start, end)


def _stripe(canvas: _Canvas, place: float) -> Shape:
    """One anchor's contacts to one side. It runs to a side where the map has room."""
    anchor, length = canvas.bump(place, canvas.between(0.012, 0.03)), canvas.between(0.2, 0.5)
    if canvas.between(0.3, 0.7) > place:
        return Shape(canvas.product(anchor, canvas.inside(place, place + length)), place, place)
    return Shape(canvas.product(canvas.inside(place - length, place), anchor), place, place)


def _domain(canvas: _Canvas, place: float) -> Shape:
    """All contacts within a stretch, more so towards its corner."""
    start, end = canvas.around(place, 0.15, 0.35)
    inside = canvas.inside(start, end)
    to_corner = np.minimum(canvas.distances / (end - start), 1) ** canvas.between(0, 0.7)
    return Shape(canvas.product(inside, inside) * to_corner, start, end)


def _compartment(canvas: _Canvas, place: float) -> Shape:
    """A stretch meets one of two alternating kinds of chromatin more, and the other less."""
    start, end = canvas.around(place, 0.06, 0.16)
    inside = canvas.inside(start, end)
    kinds = np.tanh(2 * canvas.wave(0.25, 0.6) + canvas.wave(0.15, 0.3)) * (1 - inside)
    return Shape(canvas.product(inside, kinds) + canvas.product(kinds, inside), start, end)


SHAPES: dict[str, Callable[[_Canvas, float], Shape]] = {
    "boundary": _boundary,
    "loop": _loop,
    "stripe": _stripe,
    "domain": _domain,
    "compartment": _compartment,
}


def draw_shape(name: str, place: float, n_bins: int, draw: int) -> Shape:
    """One of SHAPES, whose size, softness and unevenness follow from the seed `draw`."""
    canvas = _Canvas(n_bins, np.random.default_rng(draw))
    shape = SHAPES[name](canvas, place)
    uneven = 1 + 0.15 * canvas.wave(0.07, 0.3)
    pixels = shape.pixels * canvas.product(uneven, uneven)
    return shape._replace(pixels=pixels / np.abs(pixels).max())
