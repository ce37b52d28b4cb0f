"""How every figure looks: its theme, its inks, and the colour scales of its maps."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import Colormap, LinearSegmentedColormap
from numpy.typing import NDArray

from contactbench.maps import Map

DPI = 150
FONT_PT = 8.0
SMALL_PT = 6.5
INK, GREY, MISSING = "#222222", "#6b6b6b", "#bdbdbd"
REFERENCE_COLOUR, PERTURBED_COLOUR = "#aaaaaa", "#0072b2"

CONTACT_COLOURS = mpl.colormaps["RdBu_r"].with_extremes(bad=MISSING)
DIFFERENCE_COLOURS = mpl.colormaps["PuOr_r"].with_extremes(bad=MISSING)

# Evenly spaced colours of seaborn's vlag and mako, since importing it takes a second per process.
_BLUE_TO_RED = (
    *("#2369bd", "#678bbe", "#9baecb", "#cfd4e0", "#faf5f4"),
    *("#e8cac8", "#d49896", "#c06967", "#a9373b"),
)
_LIGHT_TO_DARK = (
    *("#def5e5", "#bbe7c8", "#91dbb4", "#60ceac", "#45bdad", "#38aaac", "#3497a9", "#3484a5"),
    *("#3671a0", "#395d9c", "#40498e", "#403872", "#382a54", "#2d1d38", "#1d111d", "#0b0405"),
)
CORRELATION_COLOURS = LinearSegmentedColormap.from_list("correlation", _BLUE_TO_RED, bad=MISSING)
AMOUNT_COLOURS = LinearSegmentedColormap.from_list("amount", _LIGHT_TO_DARK, bad=MISSING)

THEME: dict[Any, Any] = {
    **dict.fromkeys(["axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"], "#262626"),
    "axes.axisbelow": True,
    "grid.color": "#cccccc",
    "lines.solid_capstyle": "round",
    "patch.edgecolor": "white",
    "patch.force_edgecolor": True,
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


def colour_limit(*maps: Map) -> float:
    """A round limit for a symmetric colour scale, which a few extreme pixels do not set."""
    sizes = np.concatenate([np.abs(contacts).ravel() for contacts in maps], dtype=np.float32)
    sizes = sizes[sizes > 0]
    return float(f"{np.percentile(sizes, 99.8):.2g}") if sizes.size else 1.0


def paint(contacts: Map, limit: float, colours: Colormap = CONTACT_COLOURS) -> NDArray[np.uint8]:
    """A map's RGB pixels, on a scale from -limit to limit."""
    return colours(0.5 + contacts.astype(np.float32) / (2 * limit), bytes=True)[..., :3]
