"""From the tasks' scores to their results: the scorecard, and comparisons between scorers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from contactbench.analysis.earlier_scorecard import statistics
from contactbench.analysis.statistics.bootstrap import (
    FEWEST_BLOCKS,
    Blocks,
    Floats,
    block_draws,
    genome_blocks,
)

RESAMPLES = 1000
ALPHA = 0.05
AUROC, CORRELATION, SHARE = "AUROC", "rank correlation", "share above floor"


@dataclass(frozen=True, eq=False)
class Measure:
    """One task at one setting. Those that are not `on_card` break a task down, and are not tested.

    `values` is (1 + resample, scorer): the estimate, then each resample that holds a case.
    """

    name: str
    task: str
    setting: str
    metric: str
    chance: float
    on_card: bool
    values: Floats
    n_cases: int
    n_blocks: int
    n_missing: Floats

    def summary(self, values: Floats, null: float = 0) -> dict[str, Floats]:
        """The estimate, its 95% interval and its p against `null`, for columns like `values`."""
        estimate, resampled = values[0], values[1:]
        low = high = p = np.full(len(estimate), np.nan)
        if self.n_blocks >= FEWEST_BLOCKS:
            low, high = np.percentile(resampled, [2.5, 97.5], axis=0)
            if self.on_card:
                p = statistics.two_sided_p(estimate - null, resampled, self.n_blocks)
        return {"value": estimate, "value_low": low, "value_high": high, "p": p}


def _setting(change: str, level: float) -> tuple[str, str]:
    """A degradation's name in a column, and in words."""
    return {
        "reads": (f"reads_{level:.0f}", f"{level:,.0f} reads"),
        "noise": (f"noise_{level:g}", f"noise sd {level:g}"),
        "resolution": (f"bins_{level:.0f}", f"{level:,.0f} bp bins"),
    }[change]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The scores of the tasks of release 0.1.0, and the scorecard that follows from them.

    `values` has a row for each of `pairs` and a column for each scorer in `about`.
    """

    pairs: pd.DataFrame
    values: pd.DataFrame
    about: Mapping[str, Mapping[str, Any]]
    window_bp: int

    @cached_property
    def controls(self) -> list[str]:
        """The names of the controls, which check the tasks themselves."""
        return [name for name in self.values if self.about[name]["family"] == "control"]

    @cached_property
    def methods(self) -> list[str]:
        """The names of all the scorers but the controls."""
        return [name for name in self.values if name not in self.controls]

    @cached_property
    def new(self) -> list[str]:
        """The names of the methods marked as new, which are compared with the built-in ones."""
        return [name for name in self.methods if self.about[name]["new"]]

    @cached_property
    def built_in(self) -> list[str]:
        """The names of the methods that are not new."""
        return [name for name in self.methods if name not in self.new]

    @cached_property
    def frames(self) -> list[str]:
        """The frame in reference coordinates, then the shifted one."""
        return sorted(set(self.pairs["frame"]) - {""})

    def rows(self, **wanted: Any) -> pd.DataFrame:
        """The pairs whose columns have these values, by case and level."""
        matches = np.all([self.pairs[name] == value for name, value in wanted.items()], axis=0)
        return self.pairs[matches].sort_values(["case", "level"])

    def scores(self, rows: pd.DataFrame) -> Floats:
        """The scores of these rows of the table of pairs, of shape (rows, scorers)."""
        return self.values.loc[rows.index].to_numpy()

    @cached_property
    def blocks(self) -> Blocks:
        """The blocks that the cases lie in.

        Every task and scorer is resampled with the same draws.
        """
        cases = self.pairs[self.pairs["task"] == "detection"].groupby("case").first()
        starts = cases["window_start"]
        return genome_blocks(cases["chrom"], starts, starts + self.window_bp)

    @cached_property
    def _weights(self) -> Floats:
        total = self.blocks.total
        draws = block_draws(total, RESAMPLES)
        return np.vstack([np.ones(total), draws], dtype=np.float32)[:, self.blocks.of_pair]

    def _measure(
        self,
        names: tuple[str, str, str],
        metric: str,
        *parts: pd.DataFrame,
        on_card: bool = True,
    ) -> Iterator[Measure]:
        if parts[0].empty:
            return
        cases = parts[0]["case"].unique()
        scores = [self.scores(part) for part in parts]
        statistic: Callable[[Floats], Floats]
        if metric == CORRELATION:
            doses = scores[0].reshape(len(cases), -1, self.values.shape[1])
            statistic, chance = partial(statistics.dose_correlation, doses), 0.0
        elif metric == SHARE:
            statistic = partial(statistics.share_above, *scores)
            chance = statistics.chance_above(len(cases))
        else:
            statistic, chance = partial(statistics.auroc, *scores), 0.5
        weights = self._weights[:, cases]
        values = statistic(weights[weights.any(axis=1)])
        missing = np.isnan(np.vstack(scores))
        values[:, missing.all(axis=0)] = np.nan
        sizes = len(cases), self.blocks[cases].occupied, missing.sum(axis=0)
        yield Measure(*names, metric, chance, on_card, values, *sizes)

    def _detection(
        self, names: tuple[str, str, str], rows: pd.DataFrame, on_card: bool = True
    ) -> Iterator[Measure]:
        parts = (rows[rows["role"] == role] for role in ("edit", "control"))
        return self._measure(names, AUROC, *parts, on_card=on_card)

    def _measures(self) -> Iterator[Measure]:
        for frame in self.frames:
            rows = self.rows(task="detection", frame=frame)
            yield from self._detection((f"detection_{frame}", "detection", frame), rows)
            for kind, some in rows.groupby("kind", sort=False):
                names = (f"detection_{frame}_{kind}", "detection", f"{frame}, {kind}")
                yield from self._detection(names, some, on_card=False)

        names = ("dose_response", "dose response", "0 to 8 copies")
        yield from self._measure(names, CORRELATION, self.rows(task="dose response"))

        moved = self.rows(role="floor", change="move")
        for frame in self.frames:
            for role in ("edit", "control"):
                above = self.rows(task="detection", frame=frame, role=role)
                on_card = frame != "shifted" and role == "edit"
                name, setting = "floor_moved", "window moved"
                if not on_card:
                    name, setting = f"{name}_{frame}_{role}s", f"{setting}, {frame} {role}s"
                names = (name, "noise floor", setting)
                yield from self._measure(names, SHARE, above, moved, on_card=on_card)
        for level, floor in self.rows(role="floor", change="reads").groupby("level"):
            # Edits are sampled too, or the noise alone would tell them from the floor.
            edits = self.rows(task="robustness", role="edit", change="reads", level=level)
            names = ("floor_reads", "noise floor", _setting("reads", level)[1])
            yield from self._measure(names, SHARE, edits, floor)

        degraded = self.pairs[self.pairs["task"] == "robustness"]
        clean = self.pairs[self.pairs["id"].isin(degraded["source"])]
        yield from self._detection(("undegraded", "robustness", "none"), clean, on_card=False)
        for (change, level), rows in degraded.groupby(["change", "level"], sort=False):
            name, setting = _setting(change, level)
            yield from self._detection((name, "robustness", setting), rows)

    @cached_property
    def measures(self) -> list[Measure]:
        """Every measure that is taken of each scorer."""
        return list(self._measures())

    @property
    def card_measures(self) -> list[Measure]:
        """The measures that the scorecard shows."""
        return [measure for measure in self.measures if measure.on_card]

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each scorer and measure. A scorer's p values are corrected over its tasks."""
        tables = [
            pd.DataFrame(
                {"scorer": self.values.columns, "measure": each.name, "task": each.task}
                | {"setting": each.setting, "metric": each.metric, "chance": each.chance}
                | {"n_cases": each.n_cases, "n_missing": each.n_missing}
                | each.summary(each.values, each.chance)
            )
            for each in self.measures
        ]
        table = pd.concat(tables, ignore_index=True)
        table["p_holm"] = table.groupby("scorer")["p"].transform(statistics.holm)
        passed = (table["p_holm"] < ALPHA) & (table["value"] > table["chance"])
        return table.assign(beats_chance=passed.astype(object).where(table["p"].notna()))

    @cached_property
    def nearest(self) -> pd.DataFrame:
        """The other built-in that ranks the edits, controls and doses most as each scorer does."""
        clean = self.pairs["task"].isin(["detection", "dose response"])
        values = self.values.loc[clean & (self.pairs["frame"] != "shifted"), self.methods]
        alike = values.corr("spearman", min_periods=10)
        alike = alike.mask(np.eye(len(alike), dtype=bool))[self.built_in].dropna(how="all")
        best = {name: (row.idxmax(), row.max()) for name, row in alike.iterrows()}
        table = pd.DataFrame(best.values(), list(best), ["nearest", "nearest_spearman"])
        return table.reindex(self.values.columns).fillna({"nearest": ""})

    @cached_property
    def scorecard(self) -> pd.DataFrame:
        """A row for each scorer: new, built-in (best at detection first), then controls."""
        about = pd.DataFrame(list(self.about.values()), list(self.about))
        columns = {"family": about["family"]}
        for measure in self.card_measures:
            rows = self.results[self.results["measure"] == measure.name].set_index("scorer")
            columns |= {measure.name + end: rows[f"value{end}"] for end in ("", "_low", "_high")}
        columns["cpu_ms_per_pair"] = about.reindex(columns=["cpu_ms_per_pair"]).iloc[:, 0]
        card = pd.DataFrame(columns).astype({"cpu_ms_per_pair": float}).join(self.nearest)
        ranked = card.sort_values(self.measures[0].name, ascending=False, kind="stable").index
        order = [name for group in (self.new, self.built_in) for name in ranked if name in group]
        return card.loc[[*order, *self.controls]].rename_axis("scorer").reset_index()

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each new scorer less each built-in, on the same pairs and the same resamples.

        The verdict is corrected over all of a new scorer's comparisons, on every task.
        """
        place = self.values.columns.get_indexer
        tables = []
        for name in self.new if self.built_in else ():
            for each in self.card_measures:
                own, others = each.values[:, place([name])], each.values[:, place(self.built_in)]
                labels = {"scorer": name, "built_in": self.built_in, "measure": each.name}
                table = pd.DataFrame(labels | each.summary(own - others))
                tables.append(table.assign(p_holm_in_task=statistics.holm(table["p"].to_numpy())))
        if not tables:
            return pd.DataFrame()
        table = pd.concat(tables, ignore_index=True)
        table = table.rename(columns=lambda name: name.replace("value", "difference"))
        table["p_holm"] = table.groupby("scorer")["p"].transform(statistics.holm)
        cases = [table["p"].isna(), table["p_holm"] >= ALPHA, table["difference"] > 0]
        return table.assign(verdict=np.select(cases, ["untested", "unclear", "better"], "worse"))
