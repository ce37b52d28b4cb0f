"""One scorer's skill in each task of a split, and in resamples of that split's blocks.

The resamples depend only on the table of pairs, and each scorer is measured alone. So any two
scorers are paired, and no entry can change another's result.
"""

from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from contactbench.seeds import seeded
from contactbench.suite.catalogue import FAMILIES
from contactbench.suite.comparing import compares_libraries
from contactbench.suite.splits import PREDICTED
from contactbench.suite.table import NO_PLACE, rows_of

Resampled = NDArray[np.float64]
"""A value from all the pairs, followed by its value in each resample."""

Key = TypeVar("Key")

BLIND, TOLD, WHOLE_CHROMOSOME = "blind", "told", "chromosome"
"""The tracks: every task, those with a place to tell, and those that compare real libraries."""

RESAMPLES = 1000
FEWEST_BLOCKS = 3


class Level(NamedTuple):
    """A task at one depth, which is 0 for a task that has only one."""

    family: str
    task: str
    depth: int
    counted: bool
    has_place: bool
    compares_libraries: bool
    n_blocks: int
    rows: NDArray[np.intp]


class _Tally(NamedTuple):
    """A level's comparisons, in cells: one for each group and each two blocks that it compares.

    `worth` is (resample, cell): what a won comparison in that cell adds to the level's skill.
    """

    higher: NDArray[np.intp]
    lower: NDArray[np.intp]
    weight: NDArray[np.float64]
    cell: NDArray[np.intp]
    worth: NDArray[np.float64]


class Skill(NamedTuple):
    """One scorer's skill at each level, in each task, in each family and overall.

    `families` and `overall` leave out tasks that are not counted or not on the track.
    """

    levels: list[tuple[Level, Resampled]]
    tasks: dict[tuple[str, str], Resampled]
    families: dict[str, Resampled]
    overall: Resampled


class SkillMeter:
    """Measures scores on the pairs of one split."""

    def __init__(self, pairs: pd.DataFrame, resamples: int = RESAMPLES) -> None:
        self._answers = pairs["answer"].to_numpy()
        self._cases, self._groups = (pd.factorize(pairs[name])[0] for name in ("case", "group"))
        self._blocks, names = pd.factorize(pairs["block"], sort=True)
        sources = pairs.groupby("block")["source"].first()[names].to_numpy()
        self._drawn = _block_weights(sources, resamples)
        # Most of the variance is in the genome's blocks, so only they count as degrees of freedom.
        self.n_blocks = int((sources == PREDICTED).sum())
        self._levels = []
        counted, edit_start = pairs["counted"].to_numpy(), pairs["edit_start"].to_numpy()
        is_real = np.array([compares_libraries(row) for row in rows_of(pairs)])
        indices = pairs.groupby(["family", "task", "depth"]).indices
        for family in FAMILIES:
            for (name, task, depth), rows in indices.items():
                if name == family:
                    has_place = bool((edit_start[rows] != NO_PLACE).all())
                    is_counted, n_blocks = bool(counted[rows[0]]), len(set(self._blocks[rows]))
                    kind = is_counted, has_place, bool(is_real[rows[0]])
                    level = Level(name, task, int(depth), *kind, n_blocks, rows)
                    if len((tally := self._tally(level)).higher):  # a tiny task may compare none
                        self._levels.append((level, tally))

    def measure(self, scores: NDArray[np.float64], track: str = BLIND) -> Skill:
        """The skill on one track's tasks, from a value or NaN for each pair."""
        levels = []
        for level, tally in self._levels:
            on_track = {TOLD: level.has_place, WHOLE_CHROMOSOME: level.compares_libraries}
            if not on_track.get(track, True):
                continue
            higher, lower = scores[tally.higher], scores[tally.lower]
            won = tally.weight * ((higher > lower).astype(np.int8) - (higher < lower))
            skill = tally.worth @ np.bincount(tally.cell, won, tally.worth.shape[1])
            # A resample that holds none of a small task's blocks leaves that task as it was.
            skill = np.where(np.isnan(skill), skill[0], skill)
            levels.append((level, skill.round(12) + 0.0))  # adding 0 turns -0 into 0
        tasks = _means([((level.family, level.task), skill) for level, skill in levels])
        counted = {(level.family, level.task) for level, _ in levels if level.counted}
        families = _means([(key[0], skill) for key, skill in tasks.items() if key in counted])
        no_skill = [np.full(len(self._drawn), np.nan)]
        return Skill(levels, tasks, families, np.mean(list(families.values()) or no_skill, axis=0))

    def interval(self, value: Resampled, level: Level | None = None) -> tuple[float, float]:
        """The 95% interval, by Student's t with the resamples' spread; NaN with too few blocks.

        For a value of one task, give its level, which may lie in fewer blocks than the split.
        """
        n_blocks = min(level.n_blocks, self.n_blocks) if level else self.n_blocks
        if n_blocks < FEWEST_BLOCKS:
            return np.nan, np.nan
        reach = special.stdtrit(n_blocks - 1, 0.975) * value[1:].std()
        return float(value[0] - reach), float(value[0] + reach)

    def p_value(self, value: Resampled) -> float:
        """The two-sided p of a true value of 0. It is below 0.05 when the interval excludes 0."""
        if self.n_blocks < FEWEST_BLOCKS:
            return np.nan
        t = abs(value[0]) / max(value[1:].std(), 1e-9)
        return float(2 * special.stdtr(self.n_blocks - 1, -t))

    def _tally(self, level: Level) -> _Tally:
        """List a level's comparisons, and work out what each is worth in each resample.

        A level's skill is the mean over its groups, each weighted by its number of pairs.
        """
        drawn, n_blocks = self._drawn, self._drawn.shape[1]
        parts, worths, n_cells, total = [], [], 0, np.zeros(len(drawn))
        for group in np.unique(self._groups[level.rows]):
            rows = level.rows[self._groups[level.rows] == group]
            measure = FAMILIES[level.family].measure
            higher, lower, weight = measure(self._answers[rows], self._cases[rows])
            higher, lower = rows[higher], rows[lower]
            both = self._blocks[higher] * n_blocks + self._blocks[lower]
            cells, cell = np.unique(both, return_inverse=True)
            copies = drawn[:, cells // n_blocks] * drawn[:, cells % n_blocks]
            possible = copies @ np.bincount(cell, weight)
            n_pairs = drawn @ np.bincount(self._blocks[rows], minlength=n_blocks) * (possible > 0)
            worths.append(copies * (n_pairs / np.where(possible > 0, possible, 1))[:, None])
            parts.append((higher, lower, weight, cell + n_cells))
            n_cells, total = n_cells + len(cells), total + n_pairs
        worth = np.concatenate(worths, axis=1) / np.where(total > 0, total, np.nan)[:, None]
        higher, lower, weight, cell = map(np.concatenate, zip(*parts, strict=True))
        return _Tally(higher, lower, weight, cell, worth)


def _block_weights(sources: NDArray[np.str_], resamples: int) -> NDArray[np.float64]:
    """How much each block counts in each resample, of shape (1 + resamples, blocks).

    The first row is all 1. Each source is resampled on its own.

    Drawing n - 1 of n blocks keeps the variance unbiased when n is small (Rao and Wu, 1988).
    """
    weights = np.ones((1 + resamples, len(sources)))
    for source in np.unique(sources):
        own = sources == source
        if (n := int(own.sum())) > 1:
            drawn = seeded(0, source).multinomial(n - 1, np.full(n, 1 / n), resamples)
            weights[1:, own] = drawn * n / (n - 1)
    return weights


def _means(keyed: list[tuple[Key, Resampled]]) -> dict[Key, Resampled]:
    """Average the values that share a key."""
    keys = dict.fromkeys(key for key, _ in keyed)
    return {key: np.mean([value for own, value in keyed if own == key], axis=0) for key in keys}
