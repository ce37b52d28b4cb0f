"""How large each method's scores are: raw, and against the random deletions."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection, PolyCollection

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width, log_scale, short_number, shorten
from contactbench.analysis.figures.matrices import draw_method_rows
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.scatter import spans_decades
from contactbench.analysis.figures.style import SMALL_PT
from contactbench.analysis.report.results import Results, count, finding, pair_rows, with_interval
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.analysis.scores import BASELINE_KIND, POOLED, ScoreTable
from contactbench.analysis.statistics.normalisation import empirical_p, normalised
from contactbench.analysis.statistics.tables import labelled, part

_BINS = 40
_ROW, _PLOT_WIDTH = 0.5, 3.6
_RATIOS = ["median_ratio", "median_ratio_low", "median_ratio_high", "normalised_mean"]
_FEWEST_FOR_A_FINDING = 5


def histograms(stratum: ScoreTable, kinds: pd.Series) -> pd.DataFrame:
    """Each method's scores in bins shared by the kinds. On a log scale, zeros get a bin apart."""
    names, codes = np.unique(kinds.to_numpy(str), return_inverse=True)
    tables = []
    for method, scores in stratum.values.items():
        present = scores.notna().to_numpy()
        values, low, high = scores.to_numpy()[present], scores.min(), scores.max()
        if not present.any():
            continue
        if logarithmic := spans_decades(scores):
            edges = np.geomspace(max(values[values > 0].min(), 1e-14), high, _BINS + 1)
        else:
            edges = np.linspace(low, high if high > low else low + max(1, abs(low)), _BINS + 1)
        bins = np.searchsorted(edges[:-1], values, "right")  # 0 is below the first edge
        n_pairs = np.bincount(codes[present] * (_BINS + 1) + bins, None, len(names) * (_BINS + 1))
        columns = {
            "method": method,
            "kind": names.repeat(_BINS + 1),
            "scale": "log" if logarithmic else "linear",
            "from": np.tile([min(0, low), *edges[:-1]], len(names)),
            "to": np.tile(edges, len(names)),
            "n_pairs": n_pairs,
            "kind_median": scores.groupby(codes).median().to_numpy().repeat(_BINS + 1),
            "kind_mean": scores.groupby(codes).mean().to_numpy().repeat(_BINS + 1),
        }
        tables.append(pd.DataFrame(columns))
    return labelled(pd.concat(tables, ignore_index=True), stratum)


def _draw_histogram(
    page: Page, left: float, floor: float, rows: pd.DataFrame, colours: dict[str, str]
) -> None:
    """Draw one method's rows of `histograms`, standing on the line at height `floor`."""
    counts = rows["n_pairs"].to_numpy().reshape(-1, _BINS + 1)
    edges, of_kind = rows["to"].to_numpy()[: _BINS + 1], rows.iloc[:: _BINS + 1]
    is_log = rows["scale"].iloc[0] == "log"
    start, width = left + 0.3, _PLOT_WIDTH - 0.3
    xs = np.linspace(start, start + width, _BINS + 1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    heights = (_ROW - 0.2) * np.sqrt(shares / shares.max())
    outline_x = np.concatenate([[left, left + xs[1] - xs[0]], xs]).repeat(2)
    outlines = [
        np.column_stack([outline_x, floor - np.concatenate([[0], steps.repeat(2), [0]])])
        for steps in np.insert(heights, 1, 0, axis=1)
    ]
    paints = [colours[kind] for kind in of_kind["kind"]]
    fills = [f"{colour}30" for colour in paints]
    bars = PolyCollection(outlines, facecolors=fills, edgecolors=paints, linewidths=0.7)
    page.canvas.add_collection(bars, autolim=False)
    at_median = np.interp(of_kind["kind_median"], edges, xs)
    medians = [[(x, floor), (x, floor - _ROW + 0.17)] for x in at_median]
    dashed = LineCollection(medians, colors=paints, linewidths=0.9, linestyles="dotted")
    page.canvas.add_collection(dashed, autolim=False)
    page.rule((left, floor), (start + width, floor))
    for k in (0, _BINS // 2, _BINS):
        page.tick(xs[k], floor, short_number(edges[k], 2 if is_log else 3))
    if counts[:, 0].any():
        page.tick(left + 0.04, floor, "0")
    if is_log:
        page.text(
            start + width / 4,
            floor + 0.1,
            "log scale",
            size=SMALL_PT,
            color=style.GREY,
            ha="center",
        )


def _panel_page(title: str, n_panels: int, names: float, height: float) -> tuple[Page, list]:
    """A page of panels, three to a row, with the left and top of each."""
    across, step = min(n_panels, 3), _PLOT_WIDTH + 0.5
    page = Page(names + across * step, math.ceil(n_panels / 3) * (height + 0.75) + 0.3, title)
    corners = [(names + k % 3 * step, k // 3 * (height + 0.75) + 0.25) for k in range(n_panels)]
    return page, corners


def _draw_distributions(
    titles: list[str],
    panels: list[pd.DataFrame],
    colours: dict[str, str],
    kind_colours: dict[str, str],
) -> Page:
    methods, names = list(colours), label_width(colours) + 0.45
    page, corners = _panel_page(
        "Distributions of raw scores", len(panels), names, _ROW * len(methods)
    )
    for (left, top), title, table in zip(corners, titles, panels, strict=True):
        page.text(left, top - 0.13, title)
        if left == names:
            draw_method_rows(page, left - 0.1, top, _ROW, methods, colours)
        by_method = dict(list(table.groupby("method")))
        for k, method in enumerate(methods):
            floor = top + _ROW * (k + 1) - 0.15
            if method in by_method:
                _draw_histogram(page, left, floor, by_method[method], kind_colours)
            else:
                page.text(left, floor - 0.1, "no scores", color=style.GREY)
    page.legend(names, page.height - 0.6, kind_colours)
    return page


def _draw_ratios(
    titles: list[str],
    panels: list[pd.DataFrame],
    colours: dict[str, str],
    kind_colours: dict[str, str],
) -> Page:
    methods, names, row = list(colours), label_width(colours) + 0.35, 0.26
    height = row * len(methods)
    page, corners = _panel_page("Scores against random deletions", len(panels), names, height)
    for (left, top), title, table in zip(corners, titles, panels, strict=True):
        page.text(left, top - 0.13, title)
        if left == names:
            draw_method_rows(page, left, top, row, methods, colours)
        ax = page.axes(left, top, _PLOT_WIDTH, height)
        kinds = [kind for kind in kind_colours if kind in set(table["kind"])]
        # An interval has no upper end if a resample's deletions can have a median of 0.
        ratios = table[_RATIOS].replace([np.inf, -np.inf], np.nan)
        edge = 1.5 * np.fmax(ratios.max(axis=None), 1)
        for place, pooled in enumerate(table[table["kind"] == POOLED].itertuples()):
            if np.isnan(pooled.median_ratio):
                note = "cannot be normalised" if np.isnan(pooled.normalised_mean) else "mean only"
                page.text(left + _PLOT_WIDTH, top + row * (place + 0.5), note, size=7, ha="right")
        for k, kind in enumerate(kinds):
            median, low, high, mean = table[table["kind"] == kind][_RATIOS].to_numpy().T
            y, ink = (
                np.arange(len(methods)) + 0.7 * ((k + 0.5) / len(kinds) - 0.5),
                kind_colours[kind],
            )
            ax.hlines(y, low, np.minimum(high, edge), color=ink)
            ax.scatter(median, y, s=16, color=ink, linewidths=0)
            ax.scatter(mean, y, s=9, color=ink, marker="x", linewidths=0.5)
        for k in range(0, len(methods), 2):
            ax.axhspan(k - 0.5, k + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
        ax.axvline(1, color=style.GREY, linewidth=0.6, zorder=0.5)
        drawn = ratios[["median_ratio", "normalised_mean"]].stack().dropna()
        if len(drawn) and drawn.min() >= 0 and drawn.max() > 10:
            ax.set_xlim(min(drawn[drawn > 0].min(), 1) / 3, edge)
            log_scale(ax, "x")
        ax.set(ylim=(len(methods) - 0.5, -0.5), yticks=[])
        ax.set_xlabel(
            "multiple of the random deletions' median (●) or mean (\N{MULTIPLICATION SIGN})"
        )
    page.legend(names, page.height - 0.3, kind_colours)
    return page


def _kinds_in_order(results: Results, stratum: ScoreTable) -> list[str]:
    """The finding on which kinds score highest, by medians or, if those are 0, by ranks."""
    rows = part(results.statistics.summary, stratum, None).dropna(subset="outscores_deletion")
    n_deletions = rows["method"].map(stratum.values[stratum.in_baseline].count())
    rows = rows[np.minimum(rows["n_pairs"], n_deletions) >= _FEWEST_FOR_A_FINDING]
    rows = rows[~rows["kind"].isin([POOLED, BASELINE_KIND])]
    if rows.empty:
        return []
    method = "mse" if "mse" in set(rows["method"]) else rows["method"].iloc[0]
    rows = rows[rows["method"] == method]
    if rows["median_ratio"].notna().all():
        lead = f"median {method}, as a multiple of the random deletions' median"
        highest = rows.nlargest(3, "median_ratio").iterrows()
        parts = [f"{row['kind']} {with_interval(row, 'median_ratio')}" for _, row in highest]
    else:
        lead = f"the chance that {method} is higher than a random deletion's, ties counting half"
        highest = rows.nlargest(3, "outscores_deletion").iterrows()
        parts = [f"{row['kind']} {row['outscores_deletion']:.0%}" for _, row in highest]
    return [finding(stratum, f"{lead}: {'; '.join(parts)}.")]


def distribution_section(results: Results) -> Section:
    """The section on the size of the scores, with the normalised tables."""
    tables, strata = results.statistics, results.scores.strata
    titles = [f"{shorten(each.name, 40)}, {count(len(each), 'pair')}" for each in results.strata]
    binned = [histograms(each, results.drawn_kind(each)) for each in results.strata]
    figures = [
        Plot(
            "distributions",
            partial(_draw_distributions, titles, binned, results.colours, results.kind_colours),
            pd.concat(binned),
            "Each method on its own scale. Height is the square root of the share of a kind's "
            "pairs, so that rare high scores show; dotted lines are the medians.",
        )
    ]
    unusable = tables.baselines[tables.baselines["reason"] != ""]
    caption = "Methods work on different scales, so each score is also given as a multiple of its "
    caption += "mean over the random deletions, and as an empirical p against them."
    if len(unusable) < len(tables.baselines):
        means = [part(tables.summary, each, None) for each in results.strata]
        draw = partial(_draw_ratios, titles, means, results.colours, results.kind_colours)
        about = (
            "Dots are each kind's median over that of the random deletions, with its interval. "
            "Crosses are the same for means, as published; one far from its dot is the work of a "
            "few pairs."
        )
        figures.append(Plot("normalised_means", draw, tables.summary, about))
    has_deletions = results.scores.in_baseline.any()
    if not has_deletions:
        caption = "There are no random deletions to normalise by, so scores are given raw."
    rows = results.scores.values.index
    per_pair = {
        name: pair_rows(results.scores, rows, pd.concat(map(analysis, strata)).reindex(rows))
        for name, analysis in (("normalised_scores", normalised), ("empirical_p", empirical_p))
    }
    return Section(
        "Size of the scores",
        caption,
        figures,
        [
            *(Table(name, table, shown=False) for name, table in per_pair.items()),
            Table("score_summary", tables.summary, shown=False),
            Table(
                "normalisation",
                tables.baselines,
                "The means that scores are divided by, and why some cannot be.",
                shown=bool(has_deletions and len(unusable)),
            ),
        ],
        [text for stratum in results.headline_strata for text in _kinds_in_order(results, stratum)],
    )
