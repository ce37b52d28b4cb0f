"""The paper's Figure 5 and Supplemental 8: scores as one map is distorted in one way at a time."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width, log_scale
from contactbench.analysis.figures.page import Page, Span
from contactbench.analysis.report.results import listed
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.maps import Geometry, Map, Packed, unpack
from contactbench.suite.report.responses import Responses, paper_claims

_SHOWN_STEPS = (20, 40, 60, 80, 99)
_PICTURE_BINS = 224
_LEVELS = {
    "noise": "sd of the noise",
    "resolution": "bin size (bp)",
    "contrast": "values times",
    "intensity": "values plus",
    "size": "times enlarged",
    "substructure": "share of the new boundary",
}
_LOWEST, _HIGHEST = 1e-3, 1e3  # fixed, so that no scorer's huge values can flatten the others
_FEW_VALUES = 20


@dataclass(frozen=True, eq=False)
class Pictures:
    """The template, and each distortion of it at a few steps, no finer than they are drawn."""

    template: Map
    distorted: Mapping[tuple[str, int], Map]
    span: Span


def make_pictures(
    steps: pd.DataFrame, distorted: Callable[[str, float], Packed], geometry: Geometry
) -> Pictures:
    """The maps to show. `distorted` gives the template after a distortion, or after none for ""."""

    def picture(distortion: str, level: float) -> Map:
        contacts = unpack(distorted(distortion, level), geometry.n_bins, geometry.first_diagonal)
        stride = math.ceil(len(contacts) / _PICTURE_BINS)
        return contacts[::stride, ::stride].copy()  # averaging would hide the noise

    shown = steps[steps["step"].isin(_SHOWN_STEPS)].itertuples()
    pictures = {(row.distortion, row.step): picture(row.distortion, row.level) for row in shown}
    span = Span(geometry.n_bins, "template", geometry.crop_bp, geometry.bin_bp)
    return Pictures(picture("", 0), pictures, span)


def _draw_lines(ax: Axes, rows: pd.DataFrame, column: str, colours: Mapping[str, str]) -> None:
    lines = {name: own[["level", column]].to_numpy() for name, own in rows.groupby("method")}
    # Scores that count calls jump between a few values, and would hide the rest if drawn as boldly.
    jumpy = {name: len(np.unique(line[:, 1])) < _FEW_VALUES for name, line in lines.items()}
    order = sorted(lines, key=jumpy.__getitem__, reverse=True)
    inks, widths = [colours[name] for name in order], [0.6 if jumpy[n] else 1.1 for n in order]
    ax.add_collection(LineCollection([lines[n] for n in order], colors=inks, linewidths=widths))
    ax.set(xlim=(rows["level"].min(), rows["level"].max()))
    ax.set_xlabel(_LEVELS[rows["distortion"].iloc[0]], labelpad=2)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    ax.xaxis.set_major_formatter("{x:,g}")


def _legend_height(colours: Mapping[str, str], width: float) -> float:
    return 0.17 * (1 + sum(label_width([name]) + 0.32 for name in colours) // (width - 3))


def _draw_overview(table: pd.DataFrame, pictures: Pictures, colours: dict[str, str]) -> Page:
    left, side, step, width = 0.9, 1.35, 1.85, 13.7
    page = Page(width, 4.45 + _legend_height(colours, width), "Simulated distortions")
    limit = style.colour_limit(pictures.template, *pictures.distorted.values())
    page.text(0.55 + side / 2, 0.08, "Template", ha="center", size=9)
    page.map(0.55, 0.25, side, style.paint(pictures.template, limit), pictures.span, "xy")
    page.contact_bar(0.25, 2.1, limit)
    table = table.assign(relative=table["relative"].clip(_LOWEST / 10, _HIGHEST * 10))
    for k, (name, rows) in enumerate(table.groupby("distortion", sort=False), 1):
        x = left + step * k
        page.text(x + 0.75, 0.08, name.capitalize(), ha="center", size=9)
        distorted = pictures.distorted[name, _SHOWN_STEPS[-1]]
        page.map(x + 0.07, 0.25, side, style.paint(distorted, limit), pictures.span)
        ax = page.axes(x, 2.05, 1.5, 1.9)
        ax.set(ylim=(_LOWEST, _HIGHEST))
        log_scale(ax, "y")
        ax.axhline(1, color=style.GREY, lw=0.6, ls=":")
        _draw_lines(ax, rows, "relative", colours)
        ax.tick_params(labelleft=k == 1)
        if k == 1:
            ax.set_ylabel("score / capped mean of strong sites")
    page.legend(left, 4.45, colours)
    return page


def _draw_steps(table: pd.DataFrame, pictures: Pictures, colours: dict[str, str]) -> Page:
    side, gap, row, maps_left = 1.1, 0.12, 1.7, 3.75
    width = maps_left + (side + gap) * (len(_SHOWN_STEPS) + 1) + 0.1
    bottom = row * len(_LEVELS)
    page = Page(width, bottom + 0.5 + _legend_height(colours, width), "Distortions, step by step")
    limit = style.colour_limit(pictures.template, *pictures.distorted.values())
    for k, (name, rows) in enumerate(table.groupby("distortion", sort=False)):
        top = row * k + 0.2
        page.text(0.65, top - 0.12, name.capitalize(), size=9)
        ax = page.axes(0.65, top, 2.5, side)
        ax.set(ylim=(min(table["of_largest"].min(), 0) - 0.02, 1.02), yticks=[0, 0.5, 1])
        ax.set_ylabel("score / largest")
        _draw_lines(ax, rows, "of_largest", colours)
        levels = rows.groupby("step")["level"].first()
        for column, number in enumerate((0, *_SHOWN_STEPS)):
            x, level = maps_left + (side + gap) * column, levels[number]
            label = f"{level:,.0f} bp" if name == "resolution" else f"{level:.3g}"
            page.text(x + side / 2, top - 0.08, label, ha="center", size=7)
            pixels = style.paint(pictures.distorted.get((name, number), pictures.template), limit)
            x_axis, y_axis = "x" if k == len(_LEVELS) - 1 else "", "y" if column == 0 else ""
            page.map(x, top, side, pixels, pictures.span, x_axis + y_axis)
    page.contact_bar(maps_left, bottom, limit)
    page.legend(0.65, bottom + 0.5, colours)
    return page


def distortion_section(
    table: pd.DataFrame, responses: Responses, pictures: Pictures, colours: dict[str, str]
) -> Section:
    """The two figures of `table`, the responses' `curves`, for the methods in `colours`."""
    claims = paper_claims(table, responses)
    table = table[table["method"].isin(colours)]
    unscaled = [name for name, n in table.groupby("method")["relative"].count().items() if not n]
    labels = ["distortion", "step", "level", "method", "score"]
    caption = (
        "Each distortion at its strongest, and every score on the way there. At the dotted line, "
        "a score is as large as its mean over the strong sites' edits, with their top tenth "
        f"capped. Only scores from {_LOWEST:g} to {_HIGHEST:,g} times that are drawn. The curves "
        "depend on each score's scale, so they grade nothing."
    )
    if unscaled:
        caption += f" Without a positive mean, and so left out: {listed(unscaled)}."
    overview = Plot(
        "distortions",
        partial(_draw_overview, table, pictures, colours),
        table[[*labels, "relative", "normalised"]],
        caption,
    )
    steps = Plot(
        "distortion_steps",
        partial(_draw_steps, table, pictures, colours),
        table[[*labels, "of_largest"]],
        "The maps along the way. Each method is scaled to its own largest response, which shows "
        "what it is most sensitive to.",
    )
    return Section(
        "Simulated distortions",
        "The template is the model's map of random DNA with convergent CTCF motifs at a quarter "
        "and three quarters of the window. Each distortion is applied in 100 steps and scored "
        "against it. Noise and resolution are technical; size and substructure are biological; "
        "contrast and intensity can be either.",
        [overview, steps],
        [Table("distortion_claims", claims, "The paper's findings, and whether they hold here.")],
    )
