"""From a drawn page to the bytes of its PNG, its PDF and its picture in the report."""

import gc
import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image, ImageOps

from contactbench.analysis.figures.labels import shorten
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.style import DPI, THEME

_LARGEST_WEBP_PX = 16_383
_SHAPING_TABLES = ("GSUB", "GPOS", "GDEF", "MATH", "kern")


def as_webp(picture: Image.Image, quality: int = 80) -> bytes:
    """A picture as the report embeds it."""
    if max(picture.size) > _LARGEST_WEBP_PX:
        picture = ImageOps.contain(picture, (_LARGEST_WEBP_PX, _LARGEST_WEBP_PX))
    picture.save(buffer := io.BytesIO(), "webp", quality=quality, method=0)
    return buffer.getvalue()


def footer_line(provenance: Mapping[str, Any]) -> str:
    """The line that names the model and genome on every figure."""
    model, genome = (provenance.get(key) or "not stated" for key in ("model", "genome"))
    table = f" Table: {shorten(str(provenance['table']), 60)}." if "table" in provenance else ""
    return f"Model: {shorten(str(model), 90)}. Genome: {shorten(str(genome), 70)}.{table}"


@dataclass(frozen=True)
class Rendered:
    """A figure's files, and `preview`, the WebP picture that the report embeds."""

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
        with _fonts_without_shaping_tables():
            figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return Rendered(png.getvalue(), pdf.getvalue(), as_webp(picture), picture.size)


@contextmanager
def _fonts_without_shaping_tables() -> Iterator[None]:
    """Leave ligature and kerning tables out of the fonts that a PDF embeds.

    The PDF already places every glyph, and cutting these tables down to its glyphs takes a quarter
    of a figure's time. matplotlib has no setting for that, so fontTools' default is changed.
    """
    from fontTools.subset import Options

    usual = Options().drop_tables
    Options._drop_tables_default = [*usual, *_SHAPING_TABLES]
    try:
        yield
    finally:
        Options._drop_tables_default = usual
