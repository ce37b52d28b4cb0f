"""From the table of pairs and a table of scores to the leaderboard and each plug-in's verdict."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.suite.catalogue import FAMILIES
from contactbench.suite.controls import CONTROLS
from contactbench.suite.families import depth
from contactbench.suite.sentences import Comparison, sentence
from contactbench.suite.skill import (
    BLIND,
    TOLD,
    WHOLE_CHROMOSOME,
    Level,
    Resampled,
    Skill,
    SkillMeter,
)
from contactbench.suite.splits import DEVELOPMENT, SPLITS, TEST
from contactbench.suite.table import Identity, identify

WANTED_AUROC = 0.8

_ESTIMATE = ["skill", "low", "high"]


@dataclass(frozen=True)
class Verdict:
    """What a suite says on one split. Intervals are 95%.

    leaderboard  scorer, track, rank, overall, overall_low, overall_high, each family,
                 reads_needed (inf if no depth is enough), cpu_ms
    families     scorer, family, skill, low, high
    tasks        scorer, family, task, counted, skill, low, high, pairs, missing
    depths       scorer, family, task, reads, auroc, low, high
    comparisons  a row for each plug-in: scorer, track, overall, against, difference, low, high, p,
                 verdict, gains, loses, sentence
    best_published  by track; None if there is no development split or no published scorer
    """

    suite: Identity
    split: str
    leaderboard: pd.DataFrame
    families: pd.DataFrame
    tasks: pd.DataFrame
    depths: pd.DataFrame
    comparisons: pd.DataFrame
    best_published: dict[str, str | None]


def judge(
    pairs: pd.DataFrame,
    scores: pd.DataFrame,
    published: Sequence[str],
    *,
    told: Collection[str] = (),
    of_chromosomes: Collection[str] = (),
    only_ranked: Collection[str] = (),
    hidden: Collection[str] = (),
    cpu_ms: Mapping[str, float] | None = None,
    split: str = TEST,
) -> Verdict:
    """Rank every column of `scores`, and compare each plug-in with the best published scorer.

    Parameters
    ----------
    pairs
        The whole table of pairs.
    scores
        Indexed by the pairs' ids, with a column for each entry. An absent row is a missing score.
    published
        The columns from which the best is picked, on the development split. Keep this list fixed,
        whatever else is scored or shown. Any other column but a control is a plug-in.
    told
        The columns whose scorers ask for `edit_bins`.
    of_chromosomes
        Those that need a whole chromosome, and so are ranked on real libraries alone.
    only_ranked
        Further published scorers. They are not compared, and are never picked as the best.
    hidden
        Columns to leave out of the tables. They can still be the best published.
    split
        The development split is for sweeps; only the test split gives a verdict to report.
    """
    values = _checked(pairs, scores, published, split)
    in_split = (pairs["split"] == split).to_numpy()
    meter = SkillMeter(pairs[in_split])
    contested = [BLIND, TOLD, WHOLE_CHROMOSOME] if of_chromosomes else [BLIND, TOLD]
    best = _best_published(pairs, values, published, told, contested)
    shown = [name for name in values if name not in hidden]
    tracks = {name: TOLD if name in told else BLIND for name in shown}
    tracks |= {name: WHOLE_CHROMOSOME for name in shown if name in of_chromosomes}
    own = {name: values[name][in_split] for name in values}
    skills = {name: meter.measure(own[name], tracks[name]) for name in shown}

    rivals = {track: meter.measure(own[name], track) for track, name in best.items() if name}
    comparisons = []
    for name in shown:
        if name not in published and name not in CONTROLS and name not in only_ranked:
            track = tracks[name]
            found = _compare(meter, skills[name], rivals.get(track), best[track])
            row = {"scorer": name, "track": track, **found._asdict()}
            row |= {"gains": ", ".join(found.gains), "loses": ", ".join(found.loses)}
            said = sentence(name, found, track=track, split=split)
            comparisons.append(row | {"sentence": said})
    return Verdict(
        identify(pairs),
        split,
        _leaderboard(meter, skills, tracks, cpu_ms or {}),
        _family_table(meter, skills),
        _task_table(meter, skills, own),
        _depth_table(meter, skills),
        pd.DataFrame(comparisons, columns=["scorer", "track", *Comparison._fields, "sentence"]),
        best,
    )


def reads_needed(reads: Sequence[float], aurocs: Sequence[float]) -> float:
    """The reads at which AUROC reaches 0.8, interpolated in log reads; inf if it never does.

    More reads cannot hurt, so a dip is noise: the curve is first made to rise, as the mean of the
    rising curves just above and just below it. The fewest reads tried is the least it can give.
    """
    curve = np.asarray(aurocs)
    rising = (np.maximum.accumulate(curve) + np.minimum.accumulate(curve[::-1])[::-1]) / 2
    if rising[-1] < WANTED_AUROC:
        return np.inf
    reached = int(np.argmax(rising >= WANTED_AUROC))
    step = slice(max(reached - 1, 0), reached + 1)
    return float(np.rint(np.exp(np.interp(WANTED_AUROC, rising[step], np.log(reads)[step]))))


def _checked(
    pairs: pd.DataFrame, scores: pd.DataFrame, published: Sequence[str], split: str
) -> dict[str, NDArray[np.float64]]:
    """Each entry's scores, in the order of `pairs`."""
    if split not in SPLITS:
        raise InputError(f"there is no split {split!r}; choose from {', '.join(SPLITS)}.")
    if not (pairs["split"] == split).any():
        raise InputError(
            f"this suite has no {split} pairs, since its genome holds only one window; "
            "give a larger genome."
        )
    if len(unknown := scores.index[~scores.index.isin(pairs["id"])]):
        raise InputError(
            f"{len(unknown):,} scores are of pairs that are not in this suite, such as "
            f"{str(unknown[0])[:40]!r}; score the pairs of this suite, and keep their ids."
        )
    if len(twice := scores.index[scores.index.duplicated()]):
        raise InputError(f"the pair {twice[0]} has two rows of scores; keep one.")
    if absent := [name for name in published if name not in scores]:
        raise InputError(
            f"there are no scores of {', '.join(absent)}, so the best published method cannot be "
            "picked; score the suite with them first."
        )
    ordered = scores.reindex(pairs["id"])
    return {name: ordered[name].to_numpy(np.float64, na_value=np.nan) for name in ordered}


def _best_published(
    pairs: pd.DataFrame,
    values: Mapping[str, NDArray[np.float64]],
    published: Sequence[str],
    told: Collection[str],
    tracks: Sequence[str],
) -> dict[str, str | None]:
    """Pick each track's most skilled published scorer, on the development split.

    Scorers that are not told the change's place compete on every track, on that track's tasks.
    """
    in_split = (pairs["split"] == DEVELOPMENT).to_numpy()
    if not in_split.any():
        return dict.fromkeys(tracks)
    meter = SkillMeter(pairs[in_split], resamples=0)
    best = {}
    for track in tracks:
        overall = {
            name: meter.measure(values[name][in_split], track).overall[0]
            for name in sorted(published)
            if track == TOLD or name not in told
        }
        measured = [name for name in overall if not np.isnan(overall[name])]
        best[track] = max(measured, key=overall.__getitem__, default=None)
    return best


def _compare(
    meter: SkillMeter, skill: Skill, rival: Skill | None, against: str | None
) -> Comparison:
    """Test a plug-in's skill against that of `rival`, the published scorer named `against`."""
    if rival is None or against is None:
        return Comparison(overall=float(skill.overall[0]))
    difference = skill.overall - rival.overall
    ends = {
        family: meter.interval(value - rival.families[family])
        for family, value in skill.families.items()
    }
    low, high = meter.interval(difference)
    verdict = "better" if low > 0 else "worse" if high < 0 else "not told apart"
    return Comparison(
        float(skill.overall[0]),
        against,
        float(difference[0]),
        low,
        high,
        meter.p_value(difference),
        "untested" if np.isnan(low) else verdict,
        gains=tuple(family for family, (least, _) in ends.items() if least > 0),
        loses=tuple(family for family, (_, most) in ends.items() if most < 0),
    )


def _estimate(meter: SkillMeter, skill: Resampled, level: Level | None = None) -> list[float]:
    """A skill and the two ends of its 95% interval, which are kept within -1 and 1."""
    return [float(skill[0]), *np.clip(meter.interval(skill, level), -1, 1).tolist()]


def _leaderboard(
    meter: SkillMeter,
    skills: Mapping[str, Skill],
    tracks: Mapping[str, str],
    cpu_ms: Mapping[str, float],
) -> pd.DataFrame:
    rows: list[list[Any]] = []
    for name, skill in skills.items():
        families = [skill.families.get(family, [np.nan])[0] for family in FAMILIES]
        curve = {
            level.depth: (1 + value[0]) / 2
            for level, value in skill.levels
            if level.family == depth.FAMILY.name
        }
        needed = reads_needed(list(curve), list(curve.values())) if curve else np.nan
        overall = _estimate(meter, skill.overall)
        rows.append([name, tracks[name], *overall, *families, needed, cpu_ms.get(name, np.nan)])
    first = ["scorer", "track", "overall", "overall_low", "overall_high"]
    board = pd.DataFrame(rows, columns=[*first, *FAMILIES, "reads_needed", "cpu_ms"])
    ranks = board["overall"].astype(float).groupby(board["track"]).rank("min", ascending=False)
    board.insert(2, "rank", ranks.fillna(len(board)).astype(int))
    return board.sort_values(["track", "rank", "scorer"], ignore_index=True)


def _family_table(meter: SkillMeter, skills: Mapping[str, Skill]) -> pd.DataFrame:
    rows = [
        [name, family, *_estimate(meter, value)]
        for name, skill in skills.items()
        for family, value in skill.families.items()
    ]
    return pd.DataFrame(rows, columns=["scorer", "family", *_ESTIMATE])


def _task_table(
    meter: SkillMeter, skills: Mapping[str, Skill], scores: Mapping[str, NDArray[np.float64]]
) -> pd.DataFrame:
    rows = []
    for name, skill in skills.items():
        for key, value in skill.tasks.items():
            levels = [level for level, _ in skill.levels if (level.family, level.task) == key]
            own = scores[name][np.concatenate([level.rows for level in levels])]
            sizes = len(own), int(np.isnan(own).sum())
            estimate = _estimate(meter, value, levels[0])
            rows.append([name, *key, levels[0].counted, *estimate, *sizes])
    columns = ["scorer", "family", "task", "counted", *_ESTIMATE, "pairs", "missing"]
    return pd.DataFrame(rows, columns=columns)


def _depth_table(meter: SkillMeter, skills: Mapping[str, Skill]) -> pd.DataFrame:
    rows = [
        [name, level.family, level.task, level.depth]
        + [(1 + each) / 2 for each in _estimate(meter, value, level)]
        for name, skill in skills.items()
        for level, value in skill.levels
        if level.depth
    ]
    return pd.DataFrame(rows, columns=["scorer", "family", "task", "reads", "auroc", "low", "high"])
