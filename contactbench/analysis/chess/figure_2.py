"""Figure 2 of Galan et al. 2020, redrawn for one scorer, with a verdict on each claim."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import shorten
from contactbench.analysis.figures.page import Page, Span
from contactbench.analysis.figures.palette import kind_colours
from contactbench.maps import Map

_VERDICT_COLOURS = {"seen": "#009e73", "partly seen": "#b87700", "not seen": "#d55e00"}
_ROW_INCHES = 2.9


def draw_figure_2(
    scorer: str,
    summary: pd.DataFrame,
    claims: pd.DataFrame,
    examples: tuple[Mapping[str, Map], Mapping[str, Map]],
) -> Page:
    """Noise above and size below: example maps of ln(O/E), then p and z with their sd."""
    title = f"Finding a map's true partner among decoys, by {shorten(scorer)}"
    page = Page(10, 2 * _ROW_INCHES + 0.2 * len(claims) + 0.2, title)
    plain = summary.query("transform == 'oe' and query_noise == 0")
    rows = (
        (plain.query("factor == 1"), "noise", ["bins", "depth"], "{depth:,} reads/Mb"),
        (
            plain,
            "factor",
            ["bins", "depth", "noise"],
            "{bins} bins, {depth:,}/Mb, {noise:.0%} noise",
        ),
    )
    labels = {"noise": "share of reads that are noise", "factor": "query size / reference size"}
    for row, (table, x, keys, label) in enumerate(rows):
        top = row * _ROW_INCHES
        for letter, left in zip("abcdef"[3 * row :], (0.15, 3.2, 6.6), strict=False):
            page.text(left, top + 0.05, letter, weight="bold", size=10)
        _draw_examples(page, top + 0.25, examples[row])
        curves = {
            label.format(**dict(zip(keys, key, strict=True))): curve.sort_values(x)
            for key, curve in table.groupby(keys, sort=False)
            if len(curve) > 1
        }
        colours = kind_colours(curves)
        for left, y in ((3.8, "p"), (7.1, "z")):
            ax = page.axes(left, top + 0.1, 2.6, 1.85)
            for name, curve in curves.items():
                _draw_curve(ax, curve, x, y, colours[name])
            ax.set(xlabel=labels[x], ylabel={"p": "p: share of decoys as similar", "z": "z"}[y])
        for k, (name, colour) in enumerate(colours.items()):
            page.text(3.8 + 3.1 * (k % 2), top + 2.45 + 0.14 * (k // 2), f"— {name}", color=colour)
    for k, claim in enumerate(claims.itertuples()):
        line = 2 * _ROW_INCHES + 0.15 + 0.2 * k
        colour = _VERDICT_COLOURS.get(claim.verdict, style.GREY)
        page.text(0.15, line, claim.verdict, color=colour, weight="bold")
        page.text(1.1, line, claim.claim)
    return page


def _draw_examples(page: Page, top: float, maps: Mapping[str, Map]) -> None:
    largest = max(map(len, maps.values()))
    for k, (name, contacts) in enumerate(maps.items()):
        left, above = 0.4 + 1.35 * (k % 2), top + 1.25 * (k // 2)
        page.text(left, above - 0.08, name, size=7)
        pixels = style.paint(contacts, style.colour_limit(contacts))
        page.map(left, above, len(contacts) / largest, pixels, Span(len(contacts)), "")


def _draw_curve(ax: Axes, curve: pd.DataFrame, x: str, y: str, colour: str) -> None:
    mean, sd = curve[f"{y}_mean"].to_numpy(), curve[f"{y}_sd"].to_numpy()
    low, high = (0, 1) if y == "p" else (-np.inf, np.inf)
    band = (mean - sd).clip(low, high), (mean + sd).clip(low, high)
    ax.fill_between(curve[x], *band, color=colour, alpha=0.15, linewidth=0)
    ax.plot(curve[x], mean, "o-", color=colour, markersize=2.5)
