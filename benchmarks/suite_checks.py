"""`python -m benchmarks.suite_checks FOLDER FOLDER` checks that the suite's verdict can be trusted.

Give it two run folders that were evaluated with different seeds, or two subfolders of a `suite/`.
It reads only `pairs.tsv` and `scores.tsv`, prints each check, and exits with 1 if any fails.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from contactbench.harness.evaluate.suite_folder import current_suite
from contactbench.harness.storage.files import read_written_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.scoring.catalogue import built_in_scorers
from contactbench.suite.controls import AT_CENTRE, AT_CHANCE, OFF_CENTRE
from contactbench.suite.skill import SkillMeter
from contactbench.suite.splits import DEVELOPMENT, TEST
from contactbench.suite.table import TEXT_COLUMNS, as_pairs, identify
from contactbench.suite.verdict import judge

ALPHA = 0.05


class Run(NamedTuple):
    """`scores` has a row for each of `pairs`, in their order."""

    pairs: pd.DataFrame
    scores: pd.DataFrame

    @property
    def built_in(self) -> list[str]:
        scorers = built_in_scorers()
        return [name for name in self.scores if name in scorers and not scorers[name].statistic]


class Check(NamedTuple):
    claim: str
    seen: str
    holds: bool


def read_run(folder: Path) -> Run:
    if current := current_suite(RunFolder(folder)):
        folder = current.path
    pairs = as_pairs(read_written_table(folder / "pairs.tsv", TEXT_COLUMNS))
    scores = read_written_table(folder / "scores.tsv", ["id"]).set_index("id")
    return Run(pairs, scores.reindex(pairs["id"]))


def memoriser(run: Run) -> np.ndarray:
    """A scorer that has kept every development pair with its answer, and learned nothing else.

    It knows a pair again by its scores, which stand in for its maps. Otherwise it answers as for
    the pairs that it kept with the same reference, then at the same place, then as for all.
    """
    pairs = run.pairs
    keys = [
        run.scores[run.built_in],
        run.scores[["control: reference only"]],
        pairs[["chrom", "map_start", "edit_start"]],
    ]
    answers = pairs["answer"].where(pairs["split"] == DEVELOPMENT)
    recalled = pd.Series(np.nan, pairs.index)
    for key in keys:
        alike = pd.util.hash_pandas_object(key, index=False).to_numpy()
        recalled = recalled.fillna(answers.groupby(alike).transform("mean"))
    return recalled.fillna(answers.mean()).to_numpy()


def checks_of_one(run: Run) -> Iterator[Check]:
    is_test = (run.pairs["split"] == TEST).to_numpy()
    meter = SkillMeter(run.pairs[is_test])
    scores = run.scores.assign(memoriser=memoriser(run))
    skills = {name: meter.measure(scores[name].to_numpy()[is_test]) for name in scores}

    apart = [
        meter.p_value(skills[one].overall - skills[other].overall) < ALPHA
        for one, other in combinations(run.built_in, 2)
    ]
    seen = f"{sum(apart)} of {len(apart)}"
    yield Check("two thirds of the pairs of scorers are told apart", seen, np.mean(apart) >= 2 / 3)

    centre, off = (skills[name].overall[0] for name in (AT_CENTRE, OFF_CENTRE))
    seen = f"{centre:.3f} against {off:.3f}"
    yield Check("a local scorer gains nothing at the centre", seen, abs(centre - off) <= 0.05)

    for name in ["memoriser", *AT_CHANCE]:
        families = skills[name].families
        worst = max(families, key=lambda family: abs(families[family][0]))
        least_p = min(map(meter.p_value, families.values()))
        seen = f"furthest from 0: {families[worst][0]:+.3f} in {worst}; least p {least_p:.2g}"
        yield Check(f"{name} is at chance in every family", seen, least_p > ALPHA / len(families))

    kept = SkillMeter(run.pairs[~is_test], resamples=0)
    recall = kept.measure(scores["memoriser"].to_numpy()[~is_test]).overall[0]
    yield Check("the memoriser does know the development pairs", f"{recall:.3f}", recall > 0.99)

    plain = judge(run.pairs, run.scores, run.built_in)
    more = run.scores.assign(cubed=run.scores["mse"] ** 3)
    changed = judge(run.pairs, more, run.built_in, hidden=[str(plain.best_published["blind"])])
    before, after = (
        each.leaderboard.set_index("scorer").drop(columns=["rank", "cpu_ms"])
        for each in (plain, changed)
    )
    same = after.loc["cubed"].equals(before.loc["mse"])
    yield Check("mse and mse ** 3 have identical rows", f"{after.at['cubed', 'overall']:.3f}", same)
    others = after.drop(index="cubed")
    same = others.equals(before.loc[others.index])
    yield Check("adding and hiding entries changes no other", f"{len(others)} rows", same)


def agreement(runs: Sequence[Run]) -> Check:
    names = runs[0].built_in
    boards = [judge(*run, names).leaderboard.set_index("scorer") for run in runs]
    one, other = (board.loc[names, "overall"] for board in boards)
    rho = one.corr(other, method="spearman")
    differ = identify(runs[0].pairs) != identify(runs[1].pairs)
    claim = f"two different suites order {len(names)} scorers alike"
    return Check(claim, f"Spearman {rho:.3f}", differ and rho >= 0.95)


def main(folders: Sequence[str]) -> int:
    if len(folders) != 2:
        sys.exit("error: give two folders that were evaluated with different seeds.")
    runs = [read_run(Path(folder)) for folder in folders]
    found = [("both", agreement(runs))]
    for folder, run in zip(folders, runs, strict=True):
        print(f"{folder}: {identify(run.pairs)}")
        found += [(folder, check) for check in checks_of_one(run)]
    print("\n| suite | claim | seen | holds |\n|---|---|---|---|")
    for folder, check in found:
        print(f"| {folder} | {check.claim} | {check.seen} | {'yes' if check.holds else 'NO'} |")
    return 0 if all(check.holds for _, check in found) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
