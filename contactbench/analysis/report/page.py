"""report.html: one file, with its pictures, styles and script inside it."""

import base64
import hashlib
import io
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from contactbench.analysis.figures import style
from contactbench.analysis.figures.rendering import as_webp
from contactbench.analysis.report import contents
from contactbench.analysis.report.sections import Section, Table
from contactbench.analysis.scores import ScoreTable

_MOST_ROWS = 500
_PICTURE_BYTES = 8_000_000  # with base64 and the tables, a report then stays under 15 MB
_SCREEN_PX_PER_INCH = 105


def _text(value: Any) -> str:
    """A table's cell as the report prints it."""
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, int | float | np.number):
        return str(value)
    return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e12 else f"{value:.3g}"


def _cells(table: Table) -> dict[str, Any]:
    """A table as the template takes it. A cell is its text and, if it is a number, its sort key."""
    rows = table.rows.iloc[:_MOST_ROWS]
    named = dict(rows.items())
    has_interval = [name for name in named if {f"{name}_low", f"{name}_high"} <= set(named)]
    ends = {f"{name}_{end}" for name in has_interval for end in ("low", "high")}
    columns = []
    for name, column in rows.items():
        texts = list(map(_text, column))
        if name in ends or not any(texts):
            continue
        if name in has_interval:
            lows, highs = (map(_text, named[f"{name}_{end}"]) for end in ("low", "high"))
            texts = [
                f"{text} ({low} to {high})" if text and low else text
                for text, low, high in zip(texts, lows, highs, strict=True)
            ]
        is_number = column.dtype.kind in "iuf"
        keys = column.to_numpy(float, na_value=np.nan).tolist() if is_number else [None] * len(rows)
        columns.append((name, is_number, list(zip(texts, keys, strict=True))))
    pictures = [picture and _embedded(picture) for picture in table.pictures[:_MOST_ROWS]]
    return {
        "name": table.name,
        "caption": table.caption,
        "header": [(name, is_number) for name, is_number, _ in columns],
        "rows": list(zip(*(cells for *_, cells in columns), strict=True)),
        "pictures": pictures if any(pictures) else [],
        "left_out": len(table.rows) - len(rows),
    }


def _embedded(webp: bytes) -> str:
    """A picture as a data URL."""
    return f"data:image/webp;base64,{base64.b64encode(webp).decode()}"


def _shrunk(webp: bytes, scale: float) -> bytes:
    if scale == 1:
        return webp
    return as_webp(ImageOps.scale(Image.open(io.BytesIO(webp)), scale), quality=70)


def report(
    scores: ScoreTable | None,
    provenance: Mapping[str, Any],
    sections: Sequence[Section],
    previews: Mapping[str, tuple[bytes, tuple[int, int]]],
) -> str:
    """The page. `previews` holds each figure's WebP picture and its size in pixels, by name.

    `scores` is None for a folder that has been evaluated and has no scores of its own.
    """
    package = files(__package__)
    template, script = (
        package.joinpath(name).read_text(encoding="utf-8")
        for name in ("report.html.jinja", "report.js")
    )
    total_bytes = sum(len(webp) for webp, _ in previews.values())
    scale = 0.9 * (_PICTURE_BYTES / total_bytes) ** 0.5 if total_bytes > _PICTURE_BYTES else 1
    pictures = {
        name: (
            _embedded(_shrunk(webp, scale)),
            *(round(px * _SCREEN_PX_PER_INCH / style.DPI) for px in size),
        )
        for name, (webp, size) in previews.items()
    }
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["cells"] = _cells
    environment.filters["anchor"] = lambda title: re.sub(r"\W+", "-", title.lower())
    paragraph, references = contents.methods(scores, provenance)
    return environment.from_string(template).render(
        notice=provenance.get("notice"),
        overview=contents.overview(scores, provenance),
        counts=None if scores is None else Table("", contents.counts(scores)),
        cautions=[] if scores is None else contents.cautions(scores),
        sections=sections,
        pictures=pictures,
        methods=paragraph,
        references=references,
        script=script,
        script_sha256=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
