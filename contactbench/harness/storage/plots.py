"""A figure on disk: its picture in two formats, and the table that it was drawn from."""

from pathlib import Path

from contactbench.analysis.figures.rendering import render
from contactbench.analysis.report.sections import Plot
from contactbench.harness.storage.files import atomic, write_table

Preview = tuple[bytes, tuple[int, int]]
"""A figure as the report embeds it: WebP bytes, and the PNG's width and height in pixels."""


def plot_files(stem: Path) -> list[Path]:
    """The files that `save_plot` writes."""
    return [Path(f"{stem}.{suffix}") for suffix in ("png", "pdf", "tsv")]


def save_plot(stem: Path, plot: Plot, footer: str) -> Preview:
    """Write STEM.png, STEM.pdf and the source table STEM.tsv."""
    rendered = render(plot.draw, footer)
    for suffix, content in (("png", rendered.png), ("pdf", rendered.pdf)):
        with atomic(Path(f"{stem}.{suffix}")) as scratch:
            scratch.write_bytes(content)
    write_table(Path(f"{stem}.tsv"), plot.source)
    return rendered.preview, rendered.size_px
