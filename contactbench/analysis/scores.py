"""The score table as the analyses see it: labels, scores and statistics, split by frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.analysis.statistics.bootstrap import Blocks, genome_blocks

POOLED = "pooled"
STRATUM = ["frame", "cell_type"]
IDENTITY = ["id", "kind", *STRATUM]
BASELINE_KIND = "random_deletion"
MOST_KINDS = 50

PairKey = tuple[str, str, str]
"""id, frame, cell type."""


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Tables with the same index, a row per pair, and what is known of each score.

    `labels` has at least IDENTITY as text, and `groups` each pair's kind, or what the user groups
    by instead. `values` has a column per method, NaN where missing.
    `statistics` are shown beside the top pairs and take no part in any analysis.
    """

    labels: pd.DataFrame
    groups: pd.Series
    values: pd.DataFrame
    statistics: pd.DataFrame
    about: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def methods(self) -> list[str]:
        """The names of the score columns."""
        return list(self.values.columns)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "ScoreTable":
        labels, groups, values = self.labels.loc[rows], self.groups.loc[rows], self.values.loc[rows]
        return ScoreTable(labels, groups, values, self.statistics.loc[rows], self.about)

    def first_methods(self, most: int) -> "ScoreTable":
        """The same pairs, with only the first `most` methods."""
        return replace(self, values=self.values.iloc[:, :most])

    @cached_property
    def strata(self) -> list["ScoreTable"]:
        """The scored pairs of each frame and cell type, which are never pooled."""
        scored = self.labels[self.values.notna().any(axis=1)]
        return [self[rows.index] for _, rows in scored.groupby(STRATUM, sort=False)]

    @property
    def stratum(self) -> dict[str, str]:
        """The frame and cell type of one of `strata`."""
        return {column: self.labels[column].iloc[0] for column in STRATUM}

    @property
    def name(self) -> str:
        """What titles call one of `strata`, such as "aligned frame, HFF"."""
        frame, cell_type = self.stratum.values()
        return ", ".join(filter(None, [frame and f"{frame} frame", cell_type])) or "whole table"

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds that get analyses of their own, largest first."""
        counts = self.groups.value_counts(sort=False).drop("", errors="ignore")
        return list(counts.sort_values(ascending=False, kind="stable").index[:MOST_KINDS])

    def rows_of(self, kind: str) -> NDArray[np.bool_]:
        """Which pairs are of this kind; all of them for POOLED."""
        return (self.groups == kind).to_numpy() | (kind == POOLED)

    @cached_property
    def in_baseline(self) -> NDArray[np.bool_]:
        """Which pairs are random deletions, against which scores are normalised."""
        return ((self.labels["kind"] == BASELINE_KIND) | (self.groups == BASELINE_KIND)).to_numpy()

    @cached_property
    def windows(self) -> pd.DataFrame:
        """chrom, start and end of what each pair's maps cover, as far as the labels say."""

        def column(*names: str) -> pd.Series:
            found = [name for name in names if name in self.labels]
            values = self.labels[found[0]] if found else pd.Series(np.nan, self.labels.index)
            return pd.to_numeric(values, errors="coerce").astype(float)

        chrom = self.labels.get("chrom", pd.Series("", self.labels.index)).astype(str)
        start = column("map_start", "window_start", "start", "position")
        end = start + column("n_bins") * column("bin_bp")
        start = start.mask((chrom == "") | (column("bin_bp") == 0))
        return pd.DataFrame({"chrom": chrom, "start": start, "end": end.fillna(column("end"))})

    @cached_property
    def blocks(self) -> Blocks:
        """The blocks of the genome that intervals resample."""
        return genome_blocks(*(self.windows[name] for name in ("chrom", "start", "end")))

    @cached_property
    def percentiles(self) -> pd.DataFrame:
        """Each score's rank among these pairs, from 0 to 100."""
        return 100 * (self.values.rank() - 0.5) / self.values.count()

    def key(self, row: Any) -> PairKey:
        """What identifies the pair with this index label in the run's other files."""
        pair_id, frame, cell_type = (self.labels.at[row, name] for name in ("id", *STRATUM))
        return pair_id, frame, cell_type


def split_columns(
    table: pd.DataFrame,
    methods: list[str],
    statistics: list[str],
    about: Mapping[str, Mapping[str, Any]] | None = None,
    group_by: list[str] | None = None,
) -> ScoreTable:
    """A table as a ScoreTable. The `group_by` columns, joined, take the place of `kind`."""
    table = table.reset_index(drop=True)
    labels = table.drop(columns=[*methods, *statistics])
    if "id" not in labels:
        labels.insert(0, "id", table.index + 1)
    for name in IDENTITY:
        labels[name] = _text(labels[name]) if name in labels else ""
    first, *others = (_text(labels[name]) for name in group_by or ["kind"])
    groups = first.str.cat(others, sep=" / ") if others else first
    groups = groups.replace(POOLED, f"{POOLED} (kind)").rename("kind")
    values = table[methods].astype(float)
    return ScoreTable(
        labels, groups, values.where(np.isfinite(values)), table[statistics], about or {}
    )


def _text(column: pd.Series) -> pd.Series:
    return column.astype(object).fillna("").astype(str)


def varies(values: pd.DataFrame) -> pd.Series:
    """Which columns hold values that differ by more than rounding."""
    return values.max() - values.min() > 1e-12 * values.abs().max()


def rescaled(values: pd.DataFrame) -> pd.DataFrame:
    """Columns centred on their medians and scaled to at most 1, so that squares are safe."""
    centred = values - values.median()
    return (centred / centred.abs().max()).where(values.isna() | varies(values), 0.0)
