"""Every analysis of a score table, for each frame, pooled and per kind, as long tables."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from contactbench.analysis.scores import POOLED, ScoreTable
from contactbench.analysis.statistics import normalisation
from contactbench.analysis.statistics.agreement import agreement
from contactbench.analysis.statistics.bootstrap import Blocks
from contactbench.analysis.statistics.components import principal_components

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like the built-in `map`: it may work in parallel, and keeps the order."""


@dataclass(frozen=True, eq=False)
class Statistics:
    """The tables of statistics that a run's report is made from.

    Each starts with `frame` and `cell_type`, and all but `baselines` go on with `kind`.
    """

    concordance: pd.DataFrame
    top_overlap: pd.DataFrame
    pca_variance: pd.DataFrame
    pca_loadings: pd.DataFrame
    pca_coordinates: pd.DataFrame
    pca_dropped: pd.DataFrame
    summary: pd.DataFrame
    baselines: pd.DataFrame


def part(table: pd.DataFrame, stratum: ScoreTable, kind: str | None = POOLED) -> pd.DataFrame:
    """The rows for one frame and one kind, or with None, every kind."""
    wanted = stratum.stratum | ({} if kind is None else {"kind": kind})
    return table[table[list(wanted)].eq(pd.Series(wanted)).all(axis=1)]


def labelled(table: pd.DataFrame, stratum: ScoreTable, **more: str) -> pd.DataFrame:
    """The table, after columns that name its frame."""
    return pd.concat([pd.DataFrame(stratum.stratum | more, table.index), table], axis=1)


def _of_group(group: tuple[pd.DataFrame, Blocks]) -> list[pd.DataFrame]:
    """The tables of one frame and kind, in the order of the fields of `Statistics`."""
    pca = principal_components(*group)
    return [*agreement(*group), pca.variance, pca.loadings, pca.coordinates, pca.dropped]


def statistics(scores: ScoreTable, mapper: Mapper = map) -> Statistics:
    """Compute every table. `scores` must have at least one scored pair."""
    groups, jobs = [], []
    for stratum in scores.strata:
        for kind in (POOLED, *stratum.kinds):
            rows = stratum.rows_of(kind)
            if kind == POOLED or not rows.all():  # an only kind is the pooled pairs over again
                jobs.append((stratum.values[rows], stratum.blocks[rows]))
            groups.append((stratum, kind, len(jobs) - 1))
    results = list(mapper(_of_group, jobs))
    tables = [
        pd.concat([labelled(results[job][k], stratum, kind=kind) for stratum, kind, job in groups])
        for k in range(len(results[0]))
    ]
    for analysis in (normalisation.summary, normalisation.baselines):
        tables.append(pd.concat([labelled(analysis(each), each) for each in scores.strata]))
    result = Statistics(*tables)
    coordinates = result.pca_coordinates
    coordinates.insert(3, "id", scores.labels["id"].loc[coordinates.index].to_numpy())
    return result
