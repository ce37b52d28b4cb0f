from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contactbench.analysis.figures.conditions import conditions_section
from contactbench.analysis.statistics.conditions import compare_conditions
from contactbench.analysis.statistics.samples import (
    by_sample,
    cluster_samples,
    pair_means,
    sample_matrix,
)


def made_up(conditions, score, n_windows=40):
    """A score table with a sample for each letter of `conditions`; `score(window, i, j)`."""
    rows = [
        (f"w{w}", "chr1", 100 * w, 100 * w + 100, f"s{i}", f"s{j}", a, b, score(w, i, j))
        for w in range(n_windows)
        for (i, a), (j, b) in combinations(enumerate(conditions), 2)
    ]
    labels = ["window_id", "chrom", "window_start", "window_end"]
    labels += [
        f"{n}_{side}" for n in ("sample", "condition") for side in ("reference", "perturbed")
    ]
    return pd.DataFrame(rows, columns=[*labels, "x"])


def arranged(table):
    return by_sample(table, table[["x"]])


def plain_excess(table, conditions):
    of = {f"s{k}": condition for k, condition in enumerate(conditions)}
    a, b = table["sample_reference"].map(of), table["sample_perturbed"].map(of)
    return table["x"][a != b].mean() - table["x"][a == b].groupby(a).mean().mean()


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.sampled_from(["aab", "abab", "babaa"]), st.integers(0, 1000))
def test_effects_and_p_equal_their_plain_versions(conditions, seed):
    rng = np.random.default_rng(seed)
    table = made_up(conditions, lambda *_: float(rng.integers(4)), 6)
    row = compare_conditions(arranged(table)).summary.iloc[0]
    excess = plain_excess(table, conditions)
    assert row["excess"] == pytest.approx(excess)

    samples = range(len(conditions))
    relabelled = [
        plain_excess(table, [k in some for k in samples])
        for some in combinations(samples, conditions.count("a"))
    ]
    assert row["p_samples"] == pytest.approx(np.mean(np.array(relabelled) >= excess - 1e-9))

    is_within = table["condition_reference"] == table["condition_perturbed"]
    duels = table[~is_within].merge(table[is_within], on="window_id", suffixes=("", "_within"))
    wins = 0.5 + np.sign(duels["x"] - duels["x_within"]) / 2
    by_condition = wins.groupby(duels["condition_reference_within"]).mean()
    assert row["auroc"] == pytest.approx(by_condition.mean())


def test_a_noisier_condition_is_no_difference():
    noise = [1, 1, 1, 1, 5, 5]
    table = made_up("aaaabb", lambda _, i, j: noise[i] + noise[j])
    assert compare_conditions(arranged(table)).summary["excess"][0] == 0


def test_a_planted_window_comes_first():
    rng = np.random.default_rng(0)
    table = made_up("aabb", lambda w, i, j: rng.random() + 3 * (w == 7 and i // 2 != j // 2))
    assert compare_conditions(arranged(table)).top_windows["window_id"][0] == "w7"


def test_a_window_that_one_pair_lacks_does_not_make_that_pair_look_close():
    table = made_up("aab", lambda w, i, j: 1 if w else (np.nan if (i, j) == (0, 1) else 41))
    means = pair_means(arranged(table)).query("chrom == 'all'")
    assert means["mean"].tolist() == [1, 1, 1]
    assert means["own_mean"].tolist() == [1, 2, 2]


def test_replicates_cluster_together_even_on_a_negative_score():
    scores = arranged(made_up("abab", lambda _, i, j: (i + j) % 2 - 5))
    ordered, _ = cluster_samples(sample_matrix(scores, "x"))
    assert "".join(scores.conditions[name] for name in ordered.index) in ("aabb", "bbaa")
    assert np.isnan(compare_conditions(scores).summary["ratio"][0])


def test_one_odd_library_is_not_blamed_on_its_condition():
    table = made_up("aaabbb", lambda _, i, j: 1 + 5 * ((i, j) == (0, 3) or j == 5))
    (finding,) = conditions_section(arranged(table)).findings
    assert "the conditions may not be the cause" in finding


def test_nothing_is_concluded_without_replicates():
    section = conditions_section(arranged(made_up("abc", lambda w, i, j: w + j)))
    assert section.tables[0].rows[["excess", "auroc", "p_samples"]].isna().all(axis=None)
    (finding,) = section.findings
    assert "a, b and c have one sample each, so nothing is concluded" in finding
