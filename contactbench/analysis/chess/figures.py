"""Pictures of features, their clusters, the control comparison and the permutation test."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import shorten
from contactbench.analysis.figures.page import Page, Span
from contactbench.maps import Map

CHANGE_COLOURS = {"gained": "#d55e00", "lost": "#0072b2"}
_EXAMPLES = 6
_MOST_CLUSTERS = 20


def _paint_contacts(contacts: Map, low: float, high: float) -> NDArray[np.uint8]:
    with np.errstate(divide="ignore", invalid="ignore"):
        shades = np.where(contacts > 0, (np.log10(contacts) - low) / (high - low), np.nan)
    return style.AMOUNT_COLOURS(shades, bytes=True)[..., :3]


def _log_limits(*maps: Map) -> tuple[float, float]:
    values = np.concatenate([contacts[contacts > 0] for contacts in maps])
    low, high = np.log10(np.percentile(values, [2, 99.5])) if values.size else (0, 1)
    return low, max(high, low + 0.1)


def draw_features(
    title: str,
    windows: tuple[Map, Map],
    log_ratio: Map,
    boxes: Sequence[tuple[str, int, slice, slice]],
    span: Span,
) -> Page:
    """Both aligned windows and their ratio. A box is (change, feature number, rows, columns)."""
    page, side = Page(8.9, 3.6, shorten(title, 90)), 2.5
    low, high = _log_limits(*windows)
    limit, scale = style.colour_limit(log_ratio), side / len(log_ratio)
    panels = {
        "reference": _paint_contacts(windows[0], low, high),
        "query, aligned to the reference": _paint_contacts(windows[1], low, high),
        "ln(query / reference)": style.paint(log_ratio, limit, style.DIFFERENCE_COLOURS),
    }
    for number, (name, pixels) in enumerate(panels.items()):
        left = 0.55 + number * (side + 0.3)
        page.text(left + side / 2, 0.08, name, ha="center")
        page.map(left, 0.2, side, pixels, span, "x" if number else "xy")
        for change, feature, rows, columns in boxes:
            corner, colour = (
                (left + columns.start * scale, 0.2 + rows.start * scale),
                CHANGE_COLOURS[change],
            )
            size = (columns.stop - columns.start) * scale, (rows.stop - rows.start) * scale
            page.canvas.add_patch(Rectangle(corner, *size, fill=False, edgecolor=colour, lw=1.2))
            if not number:
                tag = {"boxstyle": "square,pad=0.1", "facecolor": colour, "linewidth": 0}
                page.text(*corner, str(feature), color="white", ha="right", va="top", bbox=tag)
    ticks = [f"{10**value:.2g}" for value in (low, (low + high) / 2, high)]
    page.colour_bar(1.0, 3.1, style.AMOUNT_COLOURS, ticks, "balanced contact")
    page.legend(3.3, 3.2, {f"{change} in the query": c for change, c in CHANGE_COLOURS.items()})
    page.colour_bar(
        6.6, 3.1, style.DIFFERENCE_COLOURS, (f"-{limit:g}", "0", f"{limit:g}"), "ln ratio"
    )
    return page


def draw_elbow(sums_of_squares: NDArray[np.float64], chosen: int) -> Page:
    """The within-cluster sum of squares for k = 1, 2, ..., with the chosen k marked."""
    page = Page(6, 3, f"Features fall into {chosen} {'clusters' if chosen > 1 else 'cluster'}")
    ax, ks = page.axes(0.8, 0.1, 4.8, 2.4), np.arange(1, len(sums_of_squares) + 1)
    ax.plot(ks, sums_of_squares, "o-", color=style.PERTURBED_COLOUR, markersize=3)
    ax.axvline(chosen, color=style.GREY, linestyle="--")
    ax.set(xlabel="clusters, k", ylabel="within-cluster sum of squares", xticks=ks)
    return page


def draw_clusters(members: Mapping[str, Mapping[str, Map]]) -> Page:
    """A row for each described cluster, with the patches of its first features."""
    shown = list(members.items())[:_MOST_CLUSTERS]
    page = Page(0.3 + 1.1 * _EXAMPLES, 1.45 * len(shown), "Examples from each cluster")
    for row, (description, patches) in enumerate(shown):
        page.text(0.15, 1.45 * row + 0.1, description)
        for column, (name, patch) in enumerate(list(patches.items())[:_EXAMPLES]):
            left, top = 0.15 + 1.1 * column, 1.45 * row + 0.22
            height, width = 0.95 * np.array(patch.shape) / max(patch.shape)
            page.image(left, top, width, height, _paint_contacts(patch, *_log_limits(patch)))
            page.text(left, top + 1.05, shorten(f"feature {name}", 18), size=style.SMALL_PT)
    return page


def draw_control(table: pd.DataFrame, threshold: float) -> Page:
    """The track of ssim(query) - ssim(control) on each chromosome that has scores."""
    chroms = table.dropna(subset="difference")["chrom"].unique()[:30]
    page = Page(8, 1.5 * len(chroms), "ssim(reference, query) - ssim(reference, control)")
    for row, chrom in enumerate(chroms):
        track = table[table["chrom"] == chrom].assign(mb=lambda t: (t["start"] + t["end"]) / 2e6)
        track, ax = track.sort_values("mb"), page.axes(0.7, 1.5 * row + 0.05, 7, 1)
        ax.plot("mb", "difference", data=track, color=style.GREY)
        ax.plot("mb", "difference", "o", data=track[track["changed"]], color="#d55e00", ms=3)
        ax.axhline(threshold, color=style.INK, linestyle="--", linewidth=0.6)
        ax.set_xlabel(f"{shorten(chrom)} (Mb); dots are changed windows")
    return page


def draw_permutations(
    true: NDArray[np.float64], shuffled: NDArray[np.float64], statistic: str, p: float
) -> Page:
    """Histograms of the true pairs' scores and the (permutations, pairs) shuffled ones."""
    page = Page(7.4, 2.9, f"True pairs against shuffled partners: p = {p:.3g}")
    pairs, means = page.axes(0.7, 0.3, 2.9, 2.1), page.axes(4.3, 0.3, 2.9, 2.1)
    colours = {"true pairs": "#d55e00", "shuffled": style.GREY}
    chance = shuffled[~np.isnan(shuffled)]
    edges = np.histogram_bin_edges(np.r_[true, chance], 30).tolist()
    for values, colour in zip((true, chance), colours.values(), strict=True):
        pairs.hist(values, edges, density=True, color=colour, alpha=0.6)
    pairs.set(xlabel=statistic, ylabel="density")
    means.hist(pd.DataFrame(shuffled).mean(axis=1).dropna(), 20, color=style.GREY)
    means.axvline(true.mean(), color=colours["true pairs"])
    means.set(xlabel=f"mean {statistic}", ylabel="permutations")
    page.legend(0.7, 0, colours)
    return page
