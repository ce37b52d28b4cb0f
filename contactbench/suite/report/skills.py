"""Every entry's skill in every task, and its AUROC at every depth."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection, PolyCollection

from contactbench.analysis.figures import style
from contactbench.analysis.figures.labels import label_width, shorten
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.palette import kind_colours
from contactbench.analysis.figures.style import SMALL_PT
from contactbench.analysis.report.sections import Plot, Section, Table
from contactbench.suite.families import depth, experiments
from contactbench.suite.report import rows
from contactbench.suite.verdict import BLIND, WANTED_AUROC, Verdict

# Lengths are in inches.
_TASK_COLUMN = 0.38
_PANEL_WIDTH, _PANEL_HEIGHT, _STEP_ACROSS, _STEP_DOWN, _LEFT = 1.45, 0.85, 1.62, 1.3, 0.6
_PANELS_ACROSS = 7
_RIVAL_INK = "#999999"


def _draw_tasks(board: pd.DataFrame, tasks: pd.DataFrame) -> Page:
    columns = tasks.drop_duplicates(["family", "task"])
    keys = pd.MultiIndex.from_frame(columns[["family", "task"]])
    skills = tasks.pivot(index="scorer", columns=["family", "task"], values="skill")[keys]
    labels = [
        shorten(each.task, 28) if each.counted else f"({shorten(each.task, 26)})"
        for each in columns.itertuples()
    ]
    top = 0.4 + 0.72 * label_width(labels, 7)
    left, middles = rows.names_width(board), rows.row_middles(board, top)
    bottom = middles.max() + rows.ROW_INCHES / 2
    page = Page(left + _TASK_COLUMN * len(labels) + 1.3, bottom + 0.6, "Skill in each task")
    rows.draw_names(page, board, middles)
    rows.draw_skills(page, left, _TASK_COLUMN, middles, skills)
    edges = left + _TASK_COLUMN * np.arange(len(labels) + 1)
    slanted = {"rotation": 45, "rotation_mode": "anchor"}
    for x, label in zip(edges, labels, strict=False):
        page.text(x + _TASK_COLUMN / 2, top - 0.3, label, size=7, **slanted)
    for family, places in columns.groupby("family").indices.items():
        start, end = edges[places[0]], edges[places[-1] + 1]
        page.rule((start + 0.03, top - 0.22), (end - 0.03, top - 0.22))
        page.text((start + end) / 2, top - 0.11, family, ha="center", size=7, weight="bold")
    rows.SKILL.bar(page, left, bottom + 0.12)
    return page


def task_section(verdict: Verdict) -> Section:
    """The report's section on each entry's skill in the tasks that make up each family."""
    plot = Plot(
        "skill_by_task",
        partial(_draw_tasks, rows.entries(verdict), verdict.tasks),
        verdict.tasks,
        "A family's skill is the mean of its tasks. A task in brackets is shown as a ceiling, and "
        "is not counted. The table has the intervals, and how many scores were missing.",
    )
    caption = "Where each scorer's skill comes from, in the order of the leaderboard."
    tables = [Table("skill_by_task", verdict.tasks, shown=False)]
    return Section("Skill in each task", caption, [plot], tables)


def _short_reads(reads: float) -> str:
    return f"{reads / 1e6:g}M" if reads >= 1e6 else f"{reads / 1e3:g}k"


def _draw_panel(
    page: Page, left: float, top: float, curves: pd.DataFrame, own: pd.DataFrame
) -> None:
    """One entry's curves, each with its `ink`, on axes that would hold all of `curves`."""
    ends = np.log10(curves["reads"].agg(["min", "max"]).to_numpy(float)) + np.array([-0.1, 0.1])
    lowest, bottom = min(curves["auroc"].min(), 0.45) - 0.02, top + _PANEL_HEIGHT
    across = partial(np.interp, xp=ends, fp=(left, left + _PANEL_WIDTH))
    down = partial(np.interp, xp=(lowest, 1), fp=(bottom, top))
    page.frame(left, top, _PANEL_WIDTH, _PANEL_HEIGHT)
    for power in range(math.ceil(ends[0]), math.floor(ends[1]) + 1):
        page.tick(across(power), bottom, _short_reads(10.0**power))
    for level in (0.5, WANTED_AUROC):
        page.rule((left, down(level)), (left + _PANEL_WIDTH, down(level)))
    if left == _LEFT:
        page.text(left - 0.38, top + _PANEL_HEIGHT / 2, "AUROC", size=7, rotation=90)
        for level in (0.5, WANTED_AUROC, 1):
            page.text(left - 0.04, down(level), f"{level:g}", size=SMALL_PT, ha="right")
    lines, inks, bands = [], [], []
    for (ink, _), curve in own.groupby(["ink", "task"], sort=False):
        xs = across(np.log10(curve["reads"]))
        lines.append(np.column_stack([xs, down(curve["auroc"])]))
        inks.append(ink)
        if curve["low"].notna().all():
            lower, upper = (np.column_stack([xs, down(curve[end])]) for end in ("low", "high"))
            bands.append(np.vstack([lower, upper[::-1]]))
    shading = PolyCollection(bands, facecolors=style.PERTURBED_COLOUR, alpha=0.2, linewidths=0)
    page.canvas.add_collection(shading, autolim=False)
    page.canvas.add_collection(LineCollection(lines, colors=inks, linewidths=1.3), autolim=False)


def _draw_depths(
    title: str, board: pd.DataFrame, curves: pd.DataFrame, behind: pd.DataFrame, key: dict[str, str]
) -> Page:
    """A panel for each entry, since dozens of lines in one could not be told apart."""
    board = board[board["scorer"].isin(curves["scorer"])]
    bottom = _STEP_DOWN * math.ceil(len(board) / _PANELS_ACROSS)
    page = Page(_LEFT + _STEP_ACROSS * _PANELS_ACROSS, bottom + 0.45 + len(key) // 4 * 0.17, title)
    for number, entry in enumerate(board.itertuples()):
        row, column = divmod(number, _PANELS_ACROSS)
        left, top = _LEFT + _STEP_ACROSS * column, 0.2 + _STEP_DOWN * row
        rank = f"{entry.rank}." if entry.track == BLIND else f"{entry.track}, {entry.rank}."
        room = 22 if entry.role == "plug-in" else 32  # bold type is wider
        name = f"{rank} {shorten(entry.scorer, room - len(rank))}"
        page.text(left, top - 0.09, name, size=7, **rows.name_style(entry.role))
        own = pd.concat([behind, curves[curves["scorer"] == entry.scorer]])
        _draw_panel(page, left, top, pd.concat([behind, curves]), own)
    page.text(page.width / 2, bottom + 0.05, "reads in each map", ha="center")
    page.legend(_LEFT, bottom + 0.2, key)
    return page


def depth_section(verdict: Verdict, whole: Verdict) -> Section | None:
    """The report's section on AUROC against depth.

    `whole` is the verdict with its hidden entries too, as the best published may be one.
    """
    board, plots = rows.entries(verdict), []
    sites = verdict.depths[verdict.depths["family"] == depth.FAMILY.name]
    if len(sites):
        best, key = whole.best_published[BLIND], {"the scorer": style.PERTURBED_COLOUR}
        rival = whole.depths[whole.depths["family"] == depth.FAMILY.name]
        rival = rival[rival["scorer"] == best].assign(ink=_RIVAL_INK, low=np.nan)
        if best:
            key[f"best published: {best}"] = _RIVAL_INK
        title = "Strong CTCF sites against control edits, by depth"
        curves = sites.assign(ink=style.PERTURBED_COLOUR)
        caption = "The model's maps, sampled to so many reads. Bands are 95% intervals."
        draw = partial(_draw_depths, title, board, curves, rival, key)
        plots.append(Plot("auroc_by_depth", draw, sites, caption))
    real = verdict.depths[verdict.depths["family"] == experiments.FAMILY.name]
    if len(real):
        key = kind_colours(real["task"].unique())
        title = "Real conditions against real replicates, by depth"
        curves = real.assign(ink=real["task"].map(key), low=np.nan)
        caption = "Each experiment's libraries, thinned to so many reads in a window."
        draw = partial(_draw_depths, title, board, curves, curves.iloc[:0], key)
        plots.append(Plot("experiments_by_depth", draw, real, caption))
    caption = (
        "AUROC is the chance that a changed pair outscores a control. The lines across each panel "
        f"are chance, 0.5, and the {WANTED_AUROC} at which reads needed is read off."
    )
    tables = [Table("auroc_by_depth", verdict.depths, shown=False)]
    return Section("AUROC against depth", caption, plots, tables) if plots else None
