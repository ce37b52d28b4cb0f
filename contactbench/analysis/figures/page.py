"""A page on which a figure is laid out by hand, in inches from the top left.

Layout engines draw a figure several times over, and an Axes costs as much as forty labels, so maps
and colour bars are drawn straight onto the page.
"""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from contactbench.analysis.figures.labels import shorten, text_width
from contactbench.analysis.figures.style import CONTACT_COLOURS, DPI, GREY, SMALL_PT


@dataclass(frozen=True)
class Span:
    """What a map covers. With `bin_bp` 0 it has no coordinates, and its axis counts bins."""

    n_bins: int
    chrom: str = ""
    start: int = 0
    bin_bp: int = 0

    @property
    def limits(self) -> tuple[float, float]:
        """The axis's two ends, in Mb or in bins."""
        if not self.bin_bp:
            return 0, self.n_bins
        return self.start / 1e6, (self.start + self.n_bins * self.bin_bp) / 1e6

    @property
    def unit(self) -> str:
        """The axis's label."""
        name = f"chr {self.chrom}" if self.chrom.isdigit() else shorten(self.chrom, 16)
        return f"{name} (Mb)".strip() if self.bin_bp else "bin"

    def ticks(self, width: float) -> list[tuple[float, str]]:
        """Round positions that fit an axis this long: how far along each is, and its label."""
        low, high = self.limits
        for most in (5, 4, 3, 2):
            locator = MaxNLocator(most, steps=[1, 2, 4, 5, 10], integer=not self.bin_bp)
            places = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
            ticks = [(width * (tick - low) / (high - low), f"{tick:.9g}") for tick in places]
            needed = 0.06 * max(len(label) for _, label in ticks) + 0.1
            if len(ticks) < 2 or ticks[1][0] - ticks[0][0] >= needed:
                return ticks
        return ticks[:: max(2, len(ticks) - 1)]


class Page:
    """A figure of `width` x `height` inches, below its title and above its footer."""

    _HEAD, _FOOT = 0.45, 0.45

    def __init__(self, width: float, height: float, title: str) -> None:
        self.width = max(width, 6.0, text_width(title, 11) + 0.3)
        self.height = height
        self._full_height = self._HEAD + height + self._FOOT
        self.figure = Figure((self.width, self._full_height), dpi=DPI)
        # Data coordinates of the canvas are the page's inches.
        self.canvas = self.figure.add_axes((0, 0, 1, 1), zorder=1)
        self.canvas.set(xlim=(0, self.width), ylim=(height + self._FOOT, -self._HEAD))
        self.canvas.set_axis_off()
        self._rules = LineCollection([], colors=GREY, linewidths=0.5)
        self._segments: list[Any] = []
        self.canvas.add_collection(self._rules, autolim=False)
        self.text(0.15, -self._HEAD / 2, title, size=11)

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        """Add a matplotlib Axes in this rectangle."""
        bottom = self.height + self._FOOT - top - height
        across, up = self.width, self._full_height
        return self.figure.add_axes((left / across, bottom / up, width / across, height / up))

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        """Write a label, centred on y unless `style` (matplotlib's Text keywords) differs."""
        # Not `canvas.text`, which takes three times as long to make a label.
        self.canvas.add_artist(Text(x, y, text, **{"va": "center", "clip_on": False, **style}))

    def rule(self, *points: tuple[float, float]) -> None:
        """A thin grey line through the points."""
        self._segments.append(points)

    def image(
        self, left: float, top: float, width: float, height: float, pixels: NDArray[np.uint8]
    ) -> None:
        """Stretch (row, column, RGB) pixels over this rectangle."""
        image = AxesImage(self.canvas, interpolation="none", origin="upper", zorder=0)
        image.set_data(pixels)
        image.set_extent((left, left + width, top + height, top))
        self.canvas.add_image(image)

    def map(
        self,
        left: float,
        top: float,
        side: float,
        pixels: NDArray[np.uint8],
        span: Span,
        axes: str = "x",
    ) -> None:
        """A painted map. `axes` holds "x", "y", both or neither: they need 0.3 and 0.45 inches."""
        self.image(left, top, side, side, pixels)
        self.frame(left, top, side, side)
        if "x" in axes:
            self.genomic_axis(left, top + side, side, span)
        for along, label in span.ticks(side) if "y" in axes else ():
            self.rule((left - 0.03, top + along), (left, top + along))
            self.text(left - 0.05, top + along, label, size=SMALL_PT, ha="right")

    def frame(self, left: float, top: float, width: float, height: float) -> None:
        """Outline this rectangle."""
        right, bottom = left + width, top + height
        self.rule((left, top), (right, top), (right, bottom), (left, bottom), (left, top))

    def tick(self, x: float, y: float, label: str) -> None:
        """A tick that hangs from a horizontal axis at height y, with its label."""
        self.rule((x, y), (x, y + 0.03))
        self.text(x, y + 0.1, label, size=SMALL_PT, ha="center")

    def genomic_axis(self, left: float, y: float, width: float, span: Span) -> None:
        """Draw the ticks and label of a horizontal axis at height y; they take 0.3 inches."""
        for along, label in span.ticks(width):
            self.tick(left + along, y, label)
        self.text(left + width / 2, y + 0.22, span.unit, size=SMALL_PT, ha="center")

    def colour_bar(
        self, left: float, top: float, colours: Colormap, ticks: Sequence[str], label: str
    ) -> None:
        """A bar of 1.6 x 0.4 inches, labels included, with its ticks evenly spaced."""
        self.text(left + 0.8, top + 0.06, label, size=7, ha="center")
        self.image(left, top + 0.15, 1.6, 0.09, colours(np.linspace(0, 1, 128)[None], bytes=True))
        for x, tick in zip(np.linspace(left, left + 1.6, len(ticks)), ticks, strict=True):
            self.tick(x, top + 0.24, tick)

    def contact_bar(self, left: float, top: float, limit: float) -> None:
        """Draw the colour bar of maps that are painted from -limit to limit."""
        ticks = (f"-{limit:g}", "0", f"{limit:g}")
        self.colour_bar(left, top, CONTACT_COLOURS, ticks, "ln(observed/expected)")

    def dots(self, xs: Any, ys: Any, colours: Any, size: float = 28) -> None:
        """Draw dots at these places; `size` is in square points."""
        self.canvas.scatter(xs, ys, s=size, c=colours, linewidths=0)

    def legend(self, left: float, top: float, colours: Mapping[str, str]) -> None:
        """Names beside their colours, in as many lines of 0.17 inches as the page's width needs."""
        x, y, places = left, top + 0.08, []
        for name in colours:
            width = text_width(shorten(name)) + 0.32
            if x + width > self.width and x > left:
                x, y = left, y + 0.17
            places.append((x + 0.05, y))
            self.text(x + 0.14, y, shorten(name))
            x += width
        self.dots([x for x, _ in places], [y for _, y in places], list(colours.values()))

    def finish(self, footer: str) -> Figure:
        """Add the rules and the footer, and return the figure, ready to be saved."""
        self._rules.set_segments(self._segments)
        lines = textwrap.fill(shorten(footer, 200), int(self.width * 17))
        self.text(0.15, self.height + self._FOOT - 0.08, lines, size=7, color=GREY, va="bottom")
        # In a PDF a ligature is one odd character, and makes the font be embedded a second time.
        for ax in self.figure.axes:
            for text in (*ax.texts, ax.title, ax.xaxis.label, ax.yaxis.label):
                text.set_fontfeatures(["-liga"])
        return self.figure
