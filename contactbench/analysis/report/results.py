"""Everything that the figures are drawn from, and the wording that their captions share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from contactbench.analysis.figures import style
from contactbench.analysis.figures.page import Span
from contactbench.analysis.figures.palette import kind_colours, method_colours
from contactbench.analysis.scores import IDENTITY, PairKey, ScoreTable
from contactbench.analysis.selection import MOST_KINDS_DRAWN, Selection
from contactbench.analysis.statistics.tables import Statistics
from contactbench.analysis.views import View

OTHER_KINDS = "other kinds"
_MOST_FINDINGS = 2


@dataclass(frozen=True, eq=False)
class Results:
    """A run's scores, statistics and selected pairs. `views` has those pairs' maps, if kept."""

    scores: ScoreTable
    statistics: Statistics
    selections: Sequence[Selection]
    views: Mapping[PairKey, View]
    provenance: Mapping[str, Any]

    @property
    def strata(self) -> list[ScoreTable]:
        """The frames that are drawn."""
        return [selection.stratum for selection in self.selections]

    @property
    def headline_strata(self) -> list[ScoreTable]:
        """The frames that the main findings speak of."""
        return self.strata[:_MOST_FINDINGS]

    @cached_property
    def colours(self) -> dict[str, str]:
        """Each method's colour."""
        return method_colours(self.scores.methods, self.scores.about)

    @cached_property
    def kind_colours(self) -> dict[str, str]:
        """The colour of each kind that is drawn, and one grey for all the others."""
        colours = kind_colours(self.scores.kinds[:MOST_KINDS_DRAWN])
        if self.scores.groups.isin(list(colours)).all():
            return colours
        return colours | {OTHER_KINDS if colours else "pairs": style.GREY}

    def drawn_kind(self, stratum: ScoreTable) -> pd.Series:
        """Each pair's entry in `kind_colours`."""
        names = list(self.kind_colours)
        return stratum.groups.where(stratum.groups.isin(names), names[-1])

    def file_name(self, stem: str, stratum: ScoreTable) -> str:
        """The name of a figure that is drawn once for each frame."""
        if len(self.strata) == 1:
            return stem
        parts = pd.DataFrame([each.stratum for each in self.strata])
        joined = parts.loc[:, parts.nunique() > 1].agg("_".join, axis=1)
        names = [re.sub(r"[^a-z0-9]+", "_", name.lower())[:40].strip("_") for name in joined]
        place = self.strata.index(stratum)
        unique = len(set(names)) == len(names) and all(names)
        return f"{stem}.{names[place] if unique else place + 1}"


def span_of(scores: ScoreTable, row: Any, view: View) -> Span:
    """The part of the genome that a pair's maps cover."""
    pair = scores.labels.loc[row]
    n_bins, start, bin_bp = (
        int(np.nan_to_num(pair.get(name, 0))) for name in ("n_bins", "map_start", "bin_bp")
    )
    return Span(n_bins or len(view.reference), str(pair.get("chrom", "")), start, bin_bp)


def pair_rows(scores: ScoreTable, rows: Any, *columns: pd.Series | pd.DataFrame) -> pd.DataFrame:
    """A source table: who these pairs are, then the columns, which are indexed like `scores`."""
    who = scores.labels[IDENTITY].assign(kind=scores.groups)
    table = pd.concat([each.loc[rows].reset_index(drop=True) for each in (who, *columns)], axis=1)
    # A user's score may be called `cluster`, or like any other column that is added here.
    return table.set_axis(
        table.columns.where(~table.columns.duplicated(), table.columns + "_"), axis=1
    )


def count(n: int, noun: str) -> str:
    """A number with its noun, such as "1 pair" or "1,200 pairs"."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """Names as a sentence lists them: "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def with_interval(row: Mapping[str, Any], column: str, form: str = ".2f") -> str:
    """A row's value with its interval, such as "0.85 (0.80 to 0.88)"."""
    value, low, high = (row[column + end] for end in ("", "_low", "_high"))
    return f"{value:{form}}" + ("" if np.isnan(low) else f" ({low:{form}} to {high:{form}})")


def finding(stratum: ScoreTable, sentence: str) -> str:
    """A sentence for the report's first screen, led by the frame that it is about."""
    name = stratum.name
    return f"{name[0].upper()}{name[1:]}: {sentence}"
