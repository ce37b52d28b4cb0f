"""Text on figures: short names and numbers, their widths, and the ticks of axes."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from contactbench.analysis.figures.style import FONT_PT


def shorten(text: str, length: int = 30) -> str:
    """A user's name as a one-line label. Both ends are kept, as either may tell two names apart."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"


@lru_cache(maxsize=4096)
def text_width(text: str, size_pt: float = FONT_PT) -> float:
    """The text's width in inches, with a little to spare, since hinting widens small text."""
    font = FontProperties(family="DejaVu Sans", size=size_pt)
    return 1.05 * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def label_width(names: Iterable[str], size_pt: float = FONT_PT) -> float:
    """Inches that the longest of these names takes once shortened."""
    return max((text_width(shorten(name), size_pt) for name in names), default=0.0)


def short_number(value: float, digits: int = 3) -> str:
    """Few characters for a value of any size: 0.012, 340, 1.2e-5."""
    rounded = float(f"{value:.{digits}g}") + 0.0  # adding 0 turns -0 into 0
    if rounded == 0 or 1e-3 <= abs(rounded) < 1e5:
        return f"{rounded:g}"
    return np.format_float_scientific(rounded, trim="-", exp_digits=1).replace("+", "")


def round_ticks(most: int) -> MaxNLocator:
    """A locator of ticks at multiples of 1, 2 or 5, with at most `most` steps between them."""
    return MaxNLocator(most, steps=[1, 2, 5, 10])


def tick_label(value: float, _place: int | None = None) -> str:
    """A tick's text, in the form of a matplotlib formatter."""
    return short_number(value, 7)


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
