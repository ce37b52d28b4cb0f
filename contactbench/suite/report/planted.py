"""The planted changes themselves."""

from functools import partial

import numpy as np
import pandas as pd

from contactbench.analysis.figures import style
from contactbench.analysis.figures.page import Page, Span
from contactbench.analysis.report.sections import Plot, Section
from contactbench.maps import Map
from contactbench.suite import planting
from contactbench.suite.families import planted
from contactbench.suite.making import make_pairs
from contactbench.suite.pair import Materials
from contactbench.suite.reads import square
from contactbench.suite.splits import PREDICTED
from contactbench.suite.table import rows_of

_SIDE, _STEP, _LEFT, _ROW = 1.3, 1.42, 0.45, 1.55
_CHANGES_SHOWN = 3


def examples(pairs: pd.DataFrame) -> pd.DataFrame:
    """For each shape, its strongest change in a predicted map, and the first few of the others."""
    changed = pairs[(pairs["family"] == planted.FAMILY.name) & (pairs["answer"] == 1)]
    changed = changed[changed["source"] == PREDICTED]
    changed = changed.assign(log_fold=[row.details["log_fold"] for row in rows_of(changed)])
    strongest = changed["log_fold"].abs().groupby(changed["task"]).idxmax()
    ordered = pd.concat([changed.loc[strongest], changed.drop(strongest)])
    return ordered.groupby("task").head(_CHANGES_SHOWN).sort_values("task", kind="stable")


def _draw(changes: dict[str, list[Map]], seen: dict[str, tuple[Map, Map]]) -> Page:
    """A row for each shape: its true changes, and then the pair that holds the first of them."""
    headings = ["true change", *["another"] * (_CHANGES_SHOWN - 1)]
    if seen:
        headings[:0] = ["reference", "perturbed", "their difference"]
    bottom = 0.2 + _ROW * len(changes)
    page = Page(_LEFT + _STEP * len(headings) + 0.1, bottom + 0.4, "The planted changes")
    for column, heading in enumerate(headings):
        page.text(_LEFT + _STEP * column + _SIDE / 2, 0.08, heading, ha="center")
    fold_limit = planting.LARGEST_LOG_FOLD
    paint_change = partial(style.paint, limit=fold_limit, colours=style.DIFFERENCE_COLOURS)
    limit = style.colour_limit(*(each for pair in seen.values() for each in pair)) if seen else 0
    for row, (shape, true_changes) in enumerate(changes.items()):
        top, pictures = 0.2 + _ROW * row, []
        page.text(_LEFT - 0.2, top + _SIDE / 2, shape, rotation=90, size=9)
        if seen:
            reference, perturbed = seen[shape]
            pictures = [style.paint(reference, limit), style.paint(perturbed, limit)]
            pictures.append(paint_change(perturbed - reference))
        for column, pixels in enumerate([*pictures, *map(paint_change, true_changes)]):
            page.map(_LEFT + _STEP * column, top, _SIDE, pixels, Span(len(pixels)), axes="")
    ticks = (f"-{fold_limit:g}", "0", f"{fold_limit:g}")
    page.colour_bar(_LEFT, bottom - 0.1, style.DIFFERENCE_COLOURS, ticks, "ln(fold change)")
    if seen:
        page.contact_bar(_LEFT + 2, bottom - 0.1, limit)
    return page


def planted_section(pairs: pd.DataFrame, materials: Materials | None) -> Section | None:
    """Examples of each shape. Without `materials`, only the true changes are drawn."""
    shown = examples(pairs)
    if shown.empty:
        return None
    changes: dict[str, list[Map]] = {}
    for row in rows_of(shown):
        if (factor := planting.planted_factor(row)) is not None:
            changes.setdefault(row.task, []).append(square(np.log(factor), row.n_bins))
    caption = f"Three changes of each shape, in windows of {shown['n_bins'].iloc[0]} bins."
    seen = {}
    if materials is None:
        caption += (
            " The pairs that hold them are left out, since the suite's maps are gone or changed."
        )
    else:
        made = make_pairs(shown.drop_duplicates("task"), materials)
        seen = {
            shape: (pair.reference, pair.perturbed)
            for shape, pair in zip(changes, made, strict=True)
        }
        caption += " The first is the strongest, and its pair is drawn as a scorer meets it."
    source = shown[["id", "task", "split", "chrom", "map_start", "bin_bp", "n_bins", "log_fold"]]
    return Section(
        "The planted changes",
        "Reads are split in two, and one half is thinned in the shape of a change, of random "
        "place, size, sign and strength. `contactbench show DIR ID` draws any pair of the suite.",
        [Plot("planted_changes", partial(_draw, changes, seen), source, caption)],
    )
