"""The principal components of the scores: methods, pairs and variance explained."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width, shorten
from contactbench.analysis.figures.matrices import Scale, draw_cells, draw_method_rows, method_order
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.scatter import draw_points
from contactbench.analysis.figures.style import SMALL_PT
from contactbench.analysis.report.results import Results, count, finding, with_interval
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.scores import POOLED, ScoreTable
from contactbench.analysis.selection import drawn_kinds
from contactbench.analysis.statistics.tables import part

_FIRST = ["PC1", "PC2", "PC3"]
_LABEL_STEP = 0.125


@dataclass(frozen=True, eq=False)
class _Fit:
    """The PCA of one frame and kind, as it is drawn."""

    name: str
    variance: pd.DataFrame  # by component
    loadings: pd.DataFrame  # method by component

    @property
    def size(self) -> str:
        if self.variance.empty:
            return "too few pairs or methods"
        return count(int(self.variance["n_pairs"].iloc[0]), "pair")

    def axis(self, component: str) -> str:
        return f"{component} ({self.variance.at[component, 'variance_explained']:.0%})"


def _fit(results: Results, stratum: ScoreTable, kind: str) -> _Fit:
    variance = part(results.statistics.pca_variance, stratum, kind).set_index("component")
    loadings = part(results.statistics.pca_loadings, stratum, kind)
    wide = loadings.pivot(index="method", columns="component", values="loading")
    name = shorten(stratum.name if kind == POOLED else kind, 24)
    return _Fit(name, variance, wide.reindex(columns=_FIRST))


def _first_share_of_ranks(stratum: ScoreTable, methods: list[str]) -> float:
    """The share of variance in the first component, if ranks replace the scores."""
    ranks = stratum.values[methods].dropna().rank()
    return float(np.linalg.eigvalsh(np.corrcoef(ranks.T))[-1] / len(methods))


def _draw_loadings(ax: Axes, fit: _Fit, colours: dict[str, str], height: float) -> None:
    """Names stand in a column beside the plot, in the order of their points, so none overlap."""
    points = fit.loadings.sort_values("PC2")
    ax.scatter(points["PC1"], points["PC2"], s=34, c=[colours[m] for m in points.index], zorder=3)
    ax.margins(0.1)
    ax.locator_params(nbins=4)
    low, high = ax.get_ylim()
    step, n = _LABEL_STEP / height, len(points)
    wanted = (points["PC2"].to_numpy() - low) / (high - low) - step * np.arange(n)
    upward, downward = np.maximum.accumulate(wanted), np.minimum.accumulate(wanted[::-1])[::-1]
    places = np.clip((upward + downward) / 2, 0, 1 - step * (n - 1)) + step * np.arange(n)
    left, right = ax.get_xlim()
    edge = right + 0.08 * (right - left)
    ax.set(xlim=(left, right), ylim=(low, high))
    for (method, point), y in zip(points.iterrows(), low + places * (high - low), strict=True):
        leader = [point["PC1"], right, edge], [point["PC2"], y, y]
        ax.plot(*leader, color=colours[str(method)], linewidth=0.6, clip_on=False)
        ax.text(edge, y, f" {shorten(str(method))}", size=7, va="center")
    ax.set(xlabel=f"loading on {fit.axis('PC1')}", ylabel=f"loading on {fit.axis('PC2')}")


def _draw_variance(ax: Axes, variance: pd.DataFrame) -> None:
    percent = 100 * variance.filter(like="variance_explained")[:8]
    numbers = np.arange(len(percent)) + 1
    ax.bar(numbers, percent["variance_explained"], color="#9db7cc", linewidth=0)
    ax.vlines(numbers, *percent.iloc[:, 1:].to_numpy().T, color=style.INK)
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    ax.set(xlabel="component", ylabel="variance explained (%)", xlim=(0.4, len(percent) + 0.6))


def _draw(
    rows: list[tuple[_Fit, pd.DataFrame]], colours: dict[str, str], kind_colours: dict[str, str]
) -> Page:
    side = max(2.6, _LABEL_STEP * len(colours))
    names = label_width(colours, 7)
    page = Page(
        10.1 + names, len(rows) * (side + 0.85) + 0.35, "Principal components of the scores"
    )
    for k, (fit, pairs) in enumerate(rows):
        top = k * (side + 0.85) + 0.25
        page.text(
            0.75, top - 0.13, f"{fit.name}, {fit.size}" + ("" if pairs.empty else ": methods")
        )
        if pairs.empty:
            continue
        _draw_loadings(page.axes(0.75, top, 2.8, side), fit, colours, side)
        ax = page.axes(4.55 + names, top, 2.8, side)
        draw_points(ax, pairs["PC1"], pairs["PC2"], pairs["kind"], kind_colours, log_axes=())
        ax.set(xlabel=fit.axis("PC1"), ylabel=fit.axis("PC2"))
        page.text(4.55 + names, top - 0.13, "pairs")
        _draw_variance(page.axes(8.1 + names, top, 1.8, side), fit.variance)
    page.legend(0.75, page.height - 0.3, kind_colours)
    return page


def _draw_by_kind(rows: list[tuple[str, list[str], list[_Fit]]], colours: dict[str, str]) -> Page:
    cell, names = 0.24, label_width(colours) + 0.3
    step = max(3 * cell, label_width([f.name for *_, fits in rows for f in fits], 7)) + 0.2
    block = names + step * max(len(fits) for *_, fits in rows) + 0.2
    across = 2 if block < 7 and len(rows) > 1 else 1
    height = cell * len(colours) + 1.1
    down = math.ceil(len(rows) / across)
    page = Page(across * block, down * height + 0.4, "Loadings of the first components, by kind")
    scale = Scale(style.CORRELATION_COLOURS, -1, 1, "loading")
    for k, (name, order, fits) in enumerate(rows):
        start, top = k % across * block + names, k // across * height + 0.6
        page.text(start, top - 0.48, shorten(name))
        draw_method_rows(page, start, top, cell, order, colours)
        for column, fit in enumerate(fits):
            left = start + column * step
            size = "too few pairs" if fit.variance.empty else fit.size
            page.text(left, top - 0.04, f"{fit.name}\n{size}", size=7, va="bottom")
            draw_cells(page, left, top, cell, fit.loadings.reindex(order).to_numpy(), scale, True)
            for c, (component, share) in enumerate(fit.variance["variance_explained"][:3].items()):
                x, y = left + cell * (c + 0.5), top + cell * len(order) + 0.04
                label = f"{component}\n{share:.0%}"
                page.text(x, y, label, size=SMALL_PT, ha="center", va="top")
    scale.bar(page, names, down * height - 0.05)
    return page


def pca_section(results: Results) -> Section:
    """The section on principal components, pooled and by kind."""
    tables = results.statistics
    pooled, by_kind, findings, sources = [], [], [], []
    for stratum in results.strata:
        fit = _fit(results, stratum, POOLED)
        pairs = part(tables.pca_coordinates, stratum).filter(
            ["frame", "cell_type", "id", "PC1", "PC2"]
        )
        pairs.insert(2, "kind", results.drawn_kind(stratum).loc[pairs.index])
        pooled.append((fit, pairs))
        if kinds := drawn_kinds(stratum):
            fits = [_fit(results, stratum, kind) for kind in kinds]
            by_kind.append((stratum.name, method_order(results, stratum)[0], fits))
        if len(fit.variance) and stratum in results.headline_strata:
            first, second = fit.variance.iloc[0], fit.variance.iloc[1]
            sentence = (
                "one principal component holds "
                f"{with_interval(first, 'variance_explained', '.0%')} of the variance of "
                f"{first['n_methods']} methods, and the next {second['variance_explained']:.0%}. "
                "With ranks in place of scores, which no single pair can sway, the first holds "
                f"{_first_share_of_ranks(stratum, list(fit.loadings.index)):.0%}."
            )
            findings.append(finding(stratum, sentence))
        of_methods = part(tables.pca_loadings, stratum).pivot(
            index=["frame", "cell_type", "method"], columns="component", values="loading"
        )
        sources += [of_methods.filter(_FIRST[:2]).reset_index(), pairs]
    figures = []
    if any(len(pairs) for _, pairs in pooled):
        caption = (
            "Left, each method's loadings: methods that lie together vary together. Middle, each "
            "pair's coordinates. Right, the variance that each component explains, with its "
            "interval."
        )
        draw = partial(_draw, pooled, results.colours, results.kind_colours)
        figures.append(Plot("pca", draw, pd.concat(sources), caption))
    if any(len(fit.variance) for *_, fits in by_kind for fit in fits):
        source = tables.pca_loadings.query("kind != @POOLED and component in @_FIRST")
        caption = "Each kind's own PCA, with the variance explained. Grey methods were dropped."
        draw = partial(_draw_by_kind, by_kind, results.colours)
        figures.append(Plot("pca_by_kind", draw, source, caption))
    hidden = ("pca_variance", "pca_loadings", "pca_coordinates")
    return Section(
        "Principal components",
        "PCA of the scores, each standardised to mean 0 and sd 1, over the pairs that have them "
        "all."
        + ("" if figures else " This table has too few pairs, or too few methods that vary."),
        figures,
        [
            *(Table(name, getattr(tables, name), shown=False) for name in hidden),
            Table("pca_dropped", tables.pca_dropped, "Methods left out of a PCA."),
        ],
        findings,
    )
