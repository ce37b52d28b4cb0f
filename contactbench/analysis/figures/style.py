"""How every figure looks: the theme, the colours, maps with genomic axes, and the saved formats.

Figures are laid out by hand, in inches from the top left, on a `Page`. Layout engines draw a figure
several times over, and an Axes costs as much as forty labels, so maps and colour bars are drawn
straight onto the page.
"""

import gc
import io
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import AxesImage
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray
from PIL import Image, ImageOps

from contactbench.maps import Map

DPI = 150
_LARGEST_WEBP_PX = 16_383
FONT_PT = 8.0
SMALL_PT = 6.5
INK, GREY, MISSING = "#222222", "#6b6b6b", "#bdbdbd"
REFERENCE_COLOUR, PERTURBED_COLOUR = "#aaaaaa", "#0072b2"

CONTACT_COLOURS = mpl.colormaps["RdBu_r"].with_extremes(bad=MISSING)
DIFFERENCE_COLOURS = mpl.colormaps["PuOr_r"].with_extremes(bad=MISSING)
CORRELATION_COLOURS = sns.color_palette("vlag", as_cmap=True).with_extremes(bad=MISSING)
AMOUNT_COLOURS = sns.color_palette("mako_r", as_cmap=True).with_extremes(bad=MISSING)

THEME: dict[Any, Any] = {
    **sns.axes_style("ticks"),
    "font.family": "DejaVu Sans",
    "font.size": FONT_PT,
    "text.color": INK,
    "text.parse_math": False,  # a `$` in a user's name is a dollar sign
    "axes.titlesize": FONT_PT,
    "axes.labelsize": FONT_PT,
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.0,
    "legend.frameon": False,
    **{f"{axis}tick.labelsize": 7 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    "pdf.fonttype": 42,  # text stays text
    "pdf.compression": 3,
    "image.composite_image": False,
}

# Okabe and Ito's colours and two of Tol's, extended one at a time with the colour furthest from all
# before it under normal vision and simulated protanopia, deuteranopia and tritanopia.
_BUILT_IN_COLOURS = {
    "mse": "#0072b2",
    "spearman": "#56b4e9",
    "pearson": "#9988ff",
    "ssim": "#332288",
    "scc": "#6655cc",
    "chess_ssim": "#ccbbdd",
    "insulation_corr": "#e69f00",
    "insulation_mse": "#d55e00",
    "directionality_corr": "#882255",
    "dixon_corr": "#cc79a7",
    "eigenvector_corr": "#553311",
    "decay_corr": "#886633",
    "triangle_corr": "#eebbbb",
    "triangle_mse": "#ff4477",
    "tads": "#009e73",
    "loops": "#aacc77",
}
_FURTHER_COLOURS = (
    *("#000000", "#bb9944", "#553377", "#446644", "#aa4488", "#993300", "#88dd99", "#113322"),
    *("#cccc55", "#551144", "#cc1155", "#7788dd", "#999955", "#ff7799", "#bb77bb", "#444499"),
    *("#770033", "#aaccff", "#441166", "#006611"),
)
_KIND_COLOURS = {
    "ctcf_insertion": "#332288",
    "ctcf_deletion": "#56b4e9",
    "random_deletion": "#cc79a7",
    "random_insertion": "#999955",
}
_FURTHER_KIND_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#882255", "#aacc77", "#553311", "#9988ff"),
)


def _assign(names: Iterable[str], fixed: Mapping[str, str], spare: Sequence[str]) -> dict[str, str]:
    names = list(names)
    further = cycle([*spare, *(colour for name, colour in fixed.items() if name not in names)])
    return {name: fixed.get(name) or next(further) for name in names}


def method_colours(methods: Iterable[str]) -> dict[str, str]:
    """A built-in's colour is fixed. Others are given out in order, so pass the run's whole list."""
    return _assign(methods, _BUILT_IN_COLOURS, _FURTHER_COLOURS)


def kind_colours(kinds: Iterable[str]) -> dict[str, str]:
    return _assign(kinds, _KIND_COLOURS, _FURTHER_KIND_COLOURS)


def shorten(text: str, length: int = 30) -> str:
    """A user's name as a one-line label. Both ends are kept, as either may tell two names apart."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"


@lru_cache(maxsize=4096)
def text_width(text: str, size_pt: float = FONT_PT) -> float:
    """In inches, with a little to spare, since hinting widens small text."""
    font = FontProperties(family="DejaVu Sans", size=size_pt)
    return 1.05 * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def label_width(names: Iterable[str], size_pt: float = FONT_PT) -> float:
    """Inches that the longest of these names takes once shortened."""
    return max((text_width(shorten(name), size_pt) for name in names), default=0.0)


def number(value: float, digits: int = 3) -> str:
    """Few characters for a value of any size: 0.012, 340, 1.2e-5."""
    rounded = float(f"{value:.{digits}g}") + 0.0
    if rounded == 0 or 1e-3 <= abs(rounded) < 1e5:
        return f"{rounded:g}"
    return np.format_float_scientific(rounded, trim="-", exp_digits=1).replace("+", "")


def round_ticks(most: int) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 5, 10])


def tick_label(value: float, _place: int | None = None) -> str:
    return number(value, 7)


def log_scale(ax: Axes, axis: str) -> None:
    """Make "x" or "y" logarithmic. Matplotlib's own labels need the mathtext that is turned off."""
    ax.set(**{f"{axis}scale": "log"})
    ticks = getattr(ax, f"{axis}axis")
    low, high = ticks.get_view_interval()
    if high > 300 * low:
        ticks.set_major_locator(LogLocator(numticks=5))
    else:
        ticks.set_major_locator(LogLocator(subs=(1, 3)) if high > 10 * low else round_ticks(3))
    ticks.set_major_formatter(tick_label)
    ticks.set_minor_locator(NullLocator())


def colour_limit(*maps: Map) -> float:
    """A round limit for a symmetric colour scale, which a few extreme pixels do not set."""
    sizes = np.concatenate([np.abs(contacts).ravel() for contacts in maps], dtype=np.float32)
    sizes = sizes[sizes > 0]
    return float(f"{np.percentile(sizes, 99.8):.2g}") if sizes.size else 1.0


def paint(contacts: Map, limit: float, colours: Colormap = CONTACT_COLOURS) -> NDArray[np.uint8]:
    """A map's RGB pixels, on a scale from -limit to limit."""
    return colours(0.5 + contacts.astype(np.float32) / (2 * limit), bytes=True)[..., :3]


def webp(picture: Image.Image, quality: int = 80) -> bytes:
    """A picture as the report embeds it."""
    if max(picture.size) > _LARGEST_WEBP_PX:
        picture = ImageOps.contain(picture, (_LARGEST_WEBP_PX, _LARGEST_WEBP_PX))
    picture.save(buffer := io.BytesIO(), "webp", quality=quality, method=0)
    return buffer.getvalue()


@dataclass(frozen=True)
class Span:
    """What a map covers. With `bin_bp` 0 it has no coordinates, and its axis counts bins."""

    n_bins: int
    chrom: str = ""
    start: int = 0
    bin_bp: int = 0

    @property
    def limits(self) -> tuple[float, float]:
        if not self.bin_bp:
            return 0, self.n_bins
        return self.start / 1e6, (self.start + self.n_bins * self.bin_bp) / 1e6

    @property
    def unit(self) -> str:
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
        bottom = self.height + self._FOOT - top - height
        across, up = self.width, self._full_height
        return self.figure.add_axes((left / across, bottom / up, width / across, height / up))

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        # Not `canvas.text`, which takes three times as long to make a label.
        self.canvas.add_artist(Text(x, y, text, **{"va": "center", "clip_on": False, **style}))

    def rule(self, *points: tuple[float, float]) -> None:
        """A thin grey line through the points."""
        self._segments.append(points)

    def image(
        self, left: float, top: float, width: float, height: float, pixels: NDArray[np.uint8]
    ) -> None:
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
        right, bottom = left + width, top + height
        self.rule((left, top), (right, top), (right, bottom), (left, bottom), (left, top))

    def tick(self, x: float, y: float, label: str) -> None:
        """A tick that hangs from a horizontal axis at height y, with its label."""
        self.rule((x, y), (x, y + 0.03))
        self.text(x, y + 0.1, label, size=SMALL_PT, ha="center")

    def genomic_axis(self, left: float, y: float, width: float, span: Span) -> None:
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
        ticks = (f"-{limit:g}", "0", f"{limit:g}")
        self.colour_bar(left, top, CONTACT_COLOURS, ticks, "ln(observed/expected)")

    def dots(self, xs: Any, ys: Any, colours: Any, size: float = 28) -> None:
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
        self._rules.set_segments(self._segments)
        lines = textwrap.fill(shorten(footer, 200), int(self.width * 17))
        self.text(0.15, self.height + self._FOOT - 0.08, lines, size=7, color=GREY, va="bottom")
        # In a PDF a ligature is one odd character, and makes the font be embedded a second time.
        for ax in self.figure.axes:
            for text in (*ax.texts, ax.title, ax.xaxis.label, ax.yaxis.label):
                text.set_fontfeatures(["-liga"])
        return self.figure


def footer(provenance: Mapping[str, Any]) -> str:
    """The line that names the model and genome on every figure."""
    model, genome = (provenance.get(key) or "not stated" for key in ("model", "genome"))
    table = f" Table: {shorten(str(provenance['table']), 60)}." if "table" in provenance else ""
    return f"Model: {shorten(str(model), 90)}. Genome: {shorten(str(genome), 70)}.{table}"


@dataclass(frozen=True)
class Rendered:
    png: bytes
    pdf: bytes
    preview: bytes
    size_px: tuple[int, int]


def render(draw: Callable[[], Page], footer: str) -> Rendered:
    """Draw a page in the theme, whatever the user's matplotlib settings, which stay as they are."""
    # A figure is a tangle of cycles around large buffers. Kept in the youngest generation, it is
    # freed by one quick collection; left to age, several would pile up in a worker.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return _render(draw, footer)
    finally:
        gc.collect(0)
        if collecting:
            gc.enable()


def _render(draw: Callable[[], Page], footer: str) -> Rendered:
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(THEME)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = draw().finish(footer)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        FigureCanvasBase(figure)  # frees the pixels, even if something still holds the figure
        picture.save(png := io.BytesIO(), "png", compress_level=1, dpi=(DPI, DPI))
        figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return Rendered(png.getvalue(), pdf.getvalue(), webp(picture), picture.size)
