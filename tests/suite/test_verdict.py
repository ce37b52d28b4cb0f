import numpy as np
import pandas as pd
import pytest
from scipy import stats

from contactbench.errors import InputError
from contactbench.suite.catalogue import FAMILIES
from contactbench.suite.skill import SkillMeter
from contactbench.suite.verdict import judge, reads_needed

PUBLISHED = ["weak", "fair"]


@pytest.fixture(scope="module")
def pairs(tiny):
    return tiny.draw(size=0.25).pairs


@pytest.fixture(scope="module")
def scores(pairs):
    rng = np.random.default_rng(0)
    sds = {"weak": 3, "fair": 1, "sharp": 0.2, "blunt": 10}
    columns = {name: rng.normal(pairs["answer"], sd) for name, sd in sds.items()}
    return pd.DataFrame(columns, pairs["id"]).assign(twin=lambda table: table["fair"] ** 3)


@pytest.fixture(scope="module")
def verdict(pairs, scores):
    return judge(pairs, scores, PUBLISHED, cpu_ms={"sharp": 1.5})


def by_scorer(table):
    return table.set_index("scorer").drop(columns="rank", errors="ignore")


def test_the_leaderboard(verdict):
    board = verdict.leaderboard
    first = ["scorer", "track", "rank", "overall", "overall_low", "overall_high"]
    assert list(board) == [*first, *FAMILIES, "reads_needed", "cpu_ms"]
    assert list(board["scorer"]) == ["sharp", "fair", "twin", "weak", "blunt"]
    assert list(board["rank"]) == [1, 2, 2, 4, 5]
    assert board["overall"].to_numpy() == pytest.approx(board[list(FAMILIES)].mean(axis=1))
    assert by_scorer(board).loc["fair"].equals(by_scorer(board).loc["twin"])
    assert board.loc[0, ["reads_needed", "cpu_ms"]].tolist() == [10_000, 1.5]


def test_measures_agree_with_scipy(pairs, scores, verdict):
    test = pairs.assign(score=scores["fair"].to_numpy()).query("split == 'test'")
    skill = verdict.tasks.query("scorer == 'fair'").set_index("task")["skill"]
    controls, changes = (s for _, s in test.query("task == 'shifted'").groupby("answer")["score"])
    auroc = stats.mannwhitneyu(changes, controls).statistic / len(changes) / len(controls)
    assert skill["shifted"] == pytest.approx(2 * auroc - 1)
    assert verdict.leaderboard.set_index("scorer").at["fair", "sites"] == skill["shifted"]
    doses = test.query("task == 'copies'").groupby("group")
    rhos = [stats.spearmanr(case["answer"], case["score"]).statistic for _, case in doses]
    assert skill["copies"] == pytest.approx(np.mean(rhos))
    percentiles = [
        (own.loc[(own["answer"] == 0) & (own["case"] != row.case), "score"] < row.score).mean()
        for _, own in test.query("family == 'place'").groupby("group")
        for row in own[own["answer"] == 1].itertuples()
    ]
    assert skill["window"] == pytest.approx(2 * np.mean(percentiles) - 1)


def test_each_plug_in_gets_a_sentence(verdict):
    said = verdict.comparisons.set_index("scorer")
    assert verdict.best_published["blind"] == "fair"
    wanted = {"sharp": "better", "blunt": "worse", "twin": "not told apart"}
    assert said["verdict"].to_dict() == wanted
    assert said.at["sharp", "sentence"].startswith("sharp is better than fair, the best published")
    assert "planted" in said.at["sharp", "gains"]
    assert said.at["sharp", "sentence"].endswith("and loses in no family.")
    assert said.at["twin", "p"] == 1


def test_adding_or_hiding_an_entry_changes_no_other(pairs, scores, verdict):
    other = judge(pairs, scores.assign(new=1.0), PUBLISHED, hidden=["fair"], cpu_ms={"sharp": 1.5})
    kept = by_scorer(verdict.leaderboard).drop(index="fair")
    assert by_scorer(other.leaderboard).drop(index="new").equals(kept)
    assert by_scorer(other.comparisons).drop(index="new").equals(by_scorer(verdict.comparisons))


def test_the_best_published_is_picked_without_the_test_split(pairs, scores):
    is_test = (pairs["split"] == "test").to_numpy()
    lucky = scores.assign(weak=np.where(is_test, scores["sharp"], scores["weak"]))
    assert judge(pairs, lucky, PUBLISHED).best_published["blind"] == "fair"
    sweep = judge(pairs, scores[~is_test], PUBLISHED, split="development")
    assert sweep.leaderboard.at[0, "scorer"] == "sharp"
    assert sweep.comparisons["sentence"].str.startswith("On the development split").all()


def test_withholding_scores_gains_nothing(pairs, scores):
    fair = scores["fair"]
    rng = np.random.default_rng(0)
    withheld = {
        "all": fair * np.nan,
        "half": fair.where(rng.random(len(fair)) < 0.5),
        "unsure": fair.where(abs(fair - 0.5) > 1),
        "low": fair.where(fair > 0.5),
    }
    board = by_scorer(judge(pairs, scores.assign(**withheld), PUBLISHED).leaderboard)
    assert (board.loc["all", list(FAMILIES)] == 0).all()
    assert (board.loc[list(withheld), "overall"] < board.at["fair", "overall"]).all()


def test_told_scorers_are_ranked_apart_on_tasks_with_a_place(pairs, scores):
    verdict = judge(pairs, scores, PUBLISHED, told=["twin"])
    board = verdict.leaderboard.set_index("scorer")
    assert board.loc["twin", ["track", "rank"]].tolist() == ["told", 1]
    assert board.loc["twin", ["place", "experiments"]].isna().all()
    placed = board.loc["fair", ["sites", "depth", "planted", "nuisance", "dose"]]
    assert board.at["twin", "overall"] == pytest.approx(placed.mean())
    assert by_scorer(verdict.comparisons).at["twin", "difference"] == 0


def test_equally_good_scorers_are_seldom_told_apart(pairs):
    """Each is better in some blocks than in others, which resampling pairs would overlook."""
    test = pairs.query("split == 'test'")
    meter, rng = SkillMeter(test, resamples=200), np.random.default_rng(0)
    blocks = pd.factorize(test["block"])[0]

    def overall():
        signal = rng.uniform(0, 2, blocks.max() + 1)[blocks]
        return meter.measure(rng.normal(signal * test["answer"])).overall

    p = np.array([meter.p_value(overall() - overall()) for _ in range(200)])
    assert (p < 0.05).mean() <= 0.07
    assert (p < 0.5).mean() > 0.3


def test_reads_needed_are_interpolated_in_log_reads():
    reads = [100, 10_000, 1_000_000]
    assert reads_needed(reads, [0.7, 0.9, 0.95]) == 1000
    assert reads_needed(reads, [0.85, 0.9, 0.95]) == 100
    assert reads_needed(reads, [0.5, 0.81, 0.7]) == np.inf


def test_scores_of_another_suite_are_refused(tiny, pairs, scores):
    with pytest.raises(InputError, match="not in this suite"):
        judge(tiny.pairs, scores, PUBLISHED)
    with pytest.raises(InputError, match="two rows of scores"):
        judge(pairs, pd.concat([scores, scores.head(1)]), PUBLISHED)
    with pytest.raises(InputError, match="no scores of fair"):
        judge(pairs, scores.drop(columns="fair"), PUBLISHED)


def test_one_window_gives_scores_but_no_verdict(pairs, scores):
    one = pairs[pairs["block"] == pairs.query("split == 'test'")["block"].iloc[0]]
    verdict = judge(one, scores.loc[one["id"]], PUBLISHED)
    assert verdict.leaderboard["overall"].notna().all()
    assert verdict.leaderboard["overall_low"].isna().all()
    assert set(verdict.comparisons["verdict"]) == {"untested"}
