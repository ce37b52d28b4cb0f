import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from contactbench.analysis.earlier_scorecard import statistics
from contactbench.analysis.earlier_scorecard.evaluation import Evaluation
from contactbench.analysis.earlier_scorecard.section import scorecard_section

DOSES = (0, 1, 2, 4, 8)
DEGRADATIONS = [
    *(("reads", 1e6), ("reads", 1e5), ("noise", 0.05), ("noise", 0.2)),
    *(("resolution", 40), ("resolution", 160)),
]
seeds = st.integers(0, 10**6)


def tied_scores(seed, *shape):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 4, shape[0])
    weights[0] = 0
    return rng.integers(0, 9, shape).astype(float), weights


@given(seeds)
def test_weighted_auroc_is_mann_whitneys_on_the_repeated_cases(seed):
    scores, weights = tied_scores(seed, 15, 2)
    u = stats.mannwhitneyu(*scores.repeat(weights, axis=0).T).statistic
    found = statistics.auroc(scores[:, :1], scores[:, 1:], weights[None].astype(np.float32))
    assert found[0, 0] == pytest.approx(u / weights.sum() ** 2)


@given(seeds)
def test_dose_correlation_is_spearmans_within_each_window(seed):
    scores, weights = tied_scores(seed, 8, 5)
    scores[1] = 3
    within = [stats.spearmanr(row, DOSES).statistic if np.ptp(row) else 0 for row in scores]
    found = statistics.dose_correlation(scores[..., None], weights[None].astype(float))
    assert found[0, 0] == pytest.approx(np.average(within, weights=weights))


@given(seeds)
def test_the_share_above_the_floor_matches_numpys_percentile(seed):
    scores, weights = tied_scores(seed, 60, 2)
    scores += np.random.default_rng(seed).integers(0, 4, (60, 2)) / 4 + [1, 0]
    edits, floor = scores.repeat(weights, axis=0).T
    expected = np.mean(edits > np.percentile(floor, 95, method="inverted_cdf"))
    found = statistics.share_above(scores[:, :1], scores[:, 1:], weights[None].astype(np.float32))
    assert found[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize("n", [10, 50])
def test_chance_above_the_floor_is_what_random_scores_get(n):
    edits, floor = np.random.default_rng(0).random((2, n, 3000))
    shares = statistics.share_above(edits, floor, np.ones((1, n)))
    assert shares.mean() == pytest.approx(statistics.chance_above(n), abs=0.005)


def test_abstaining_gains_nothing():
    ones, edits, nothing = np.ones((1, 4)), np.arange(1.0, 5)[:, None], np.full((4, 1), np.nan)
    assert statistics.auroc(edits, nothing, ones) == 0.5
    assert statistics.auroc(nothing, edits, ones) == 0.5
    assert statistics.share_above(edits, nothing, ones) == 0
    assert statistics.share_above(nothing, edits, ones) == 0
    two_doses = np.array([0, np.nan, np.nan, np.nan, 1])[None, :, None]
    assert 0 < statistics.dose_correlation(two_doses, np.ones((1, 1))) < 0.4


def test_holms_correction():
    found = statistics.holm(np.array([0.04, np.nan, 0.01, 0.03, 0.5]))
    np.testing.assert_allclose(found, [0.09, np.nan, 0.04, 0.09, 0.5])


def made_up_pairs(n_cases=60, n_blocks=20):
    rows = []
    for case in range(n_cases):
        kinds = [
            ("detection", role, frame, "", np.nan)
            for frame in ("shifted", "aligned")
            for role in ("edit", "control")
        ]
        kinds += [("noise floor", "floor", "shifted", "move", 3)]
        kinds += [("dose response", "dose", "aligned", "copies", n) for n in DOSES * (case < 20)]
        rows += [(case, 10**7 * (case % n_blocks), *each) for each in kinds]
    names = ["case", "window_start", "task", "role", "frame", "change", "level"]
    edits = pd.DataFrame(rows, columns=names).assign(kind="ctcf_insertion", chrom="chr1")
    edits["id"] = edits["source"] = edits.index.astype(str)
    clean = edits.query("task == 'detection' and frame == 'aligned' and case < 40")
    derived = [clean.assign(task="robustness", change=how, level=n) for how, n in DEGRADATIONS]
    floor = clean.query("role == 'edit'")
    derived.append(floor.assign(task="noise floor", role="floor", change="reads", level=1e6))
    steps = pd.DataFrame({"task": "distortion", "case": range(600), "frame": "", "window_start": 0})
    return pd.concat([edits, pd.concat([*derived, steps]).assign(id="")], ignore_index=True)


def evaluation_of(pairs, skills, new=(), seed=0):
    """Each scorer sees the truth times its skill, through noise that a block's pairs share."""
    rng = np.random.default_rng(seed)
    truth = np.where(pairs["role"] == "dose", pairs["level"] / 4, pairs["role"] == "edit")
    blocks = pairs["window_start"] // 10**7
    values = {
        name: skill * truth + rng.normal(size=len(pairs)) + 0.5 * rng.normal(size=100)[blocks]
        for name, skill in skills.items()
    }
    about = {
        name: {"family": "control" if ":" in name else "basic", "new": name in new}
        for name in skills
    }
    return Evaluation(pairs, pd.DataFrame(values), about, 10**6)


def test_a_better_scorer_is_called_better_and_a_worse_one_worse():
    evaluation = evaluation_of(made_up_pairs(), {"poor": 0, "mine": 1.5, "ideal": 30}, ["mine"])
    table = evaluation.comparisons.set_index(["measure", "built_in"])
    assert list(table.loc["detection_aligned", "verdict"]) == ["better", "worse"]
    card = evaluation.scorecard.set_index("scorer")["detection_aligned"]
    assert list(card.index) == ["mine", "ideal", "poor"]
    row = table.loc["detection_aligned", "poor"]
    assert row["difference"] == pytest.approx(card["mine"] - card["poor"])
    assert row["difference_low"] < row["difference"] < row["difference_high"]
    assert row["p"] < row["p_holm_in_task"] < row["p_holm"]
    assert evaluation.nearest.at["mine", "nearest"] == "ideal"


def test_equal_scorers_are_rarely_told_apart_once_corrected():
    new = [f"new_{k}" for k in range(60)]
    skills = dict.fromkeys([*new, *(f"old_{k}" for k in range(16))], 1.0)
    table = evaluation_of(made_up_pairs(), skills, new).comparisons
    assert (table["p"] < 0.05).groupby(table["scorer"]).any().mean() > 0.9
    assert (table["verdict"] != "unclear").groupby(table["scorer"]).any().mean() <= 0.1


def test_useless_scorers_rarely_beat_chance_and_their_intervals_hold_it():
    results = evaluation_of(made_up_pairs(), {f"s{k}": 0 for k in range(200)}).results
    assert results["beats_chance"].eq(True).groupby(results["scorer"]).any().mean() <= 0.05
    aurocs = results[results["metric"] == "AUROC"]
    assert 0.88 < ((aurocs["value_low"] <= 0.5) & (aurocs["value_high"] >= 0.5)).mean() < 0.98


def test_too_few_blocks_give_no_verdict():
    evaluation = evaluation_of(made_up_pairs(n_blocks=4), {"old": 0, "mine": 9}, ["mine"])
    assert set(evaluation.comparisons["verdict"]) == {"untested"}
    assert evaluation.results["value_low"].isna().all()


def test_a_task_that_a_control_passes_is_reported():
    evaluation = evaluation_of(made_up_pairs(), {"mse": 2, "control: reference only": 2})
    finding = scorecard_section(evaluation, {"mse": "red"}, [], []).findings[-1]
    assert finding.startswith("Do not trust detection_aligned") and "reference only" in finding
