"""Summaries that a few pairs cannot carry, and sections for any choice of scores."""

import itertools

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contactbench.analysis.figures import style
from contactbench.analysis.report import contents
from contactbench.analysis.statistics import bootstrap
from contactbench.analysis.statistics.normalisation import summary
from contactbench.analysis.statistics.paper import paper_section
from contactbench.suite.report.responses import capped_mean
from tests.analysis import made_up
from tests.analysis.test_figures import results_of


@given(st.integers(1, 300), st.integers(1, 12), st.integers(0, 99))
def test_resampled_medians_are_those_of_the_repeated_values(n_pairs, n_blocks, seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(n_pairs) < 0.2, np.nan, rng.normal(size=n_pairs).round(seed % 3))
    blocks = bootstrap.Blocks(rng.integers(n_blocks, size=n_pairs), n_blocks, 0)
    expected = [
        pd.Series(values.repeat(drawn[blocks.of_pair].astype(int))).dropna().median()
        for drawn in bootstrap.block_draws(n_blocks)[:20]
    ]
    np.testing.assert_allclose(blocks.resampled_medians(values)[:20], expected, atol=1e-15)


def one_huge_pair():
    """Every kind has the scores 1 to 41, but for the highest insertion."""
    rows = made_up.table(123).assign(mse=1.0 + np.arange(123) // 3)
    rows.loc[120, ["mse", "spearman", "scc"]] = 10_000
    return rows


def test_one_pair_moves_the_mean_but_not_the_median_or_the_ranks():
    scores = made_up.scores(one_huge_pair())
    row = summary(scores).set_index(["kind", "method"]).loc["ctcf_insertion", "mse"]
    assert row["normalised_mean"] == pytest.approx(10_820 / 861)
    assert row["largest_pair_share"] == pytest.approx(10_000 / 10_820)
    assert row["median_ratio"] == 1
    mse, ratios = scores.values["mse"].to_numpy(), []
    for drawn in bootstrap.block_draws(scores.blocks.total):
        times = drawn[scores.blocks.of_pair].astype(int)
        insertions, deletions = (np.median(mse[k::3].repeat(times[k::3])) for k in (0, 2))
        ratios.append(insertions / deletions)
    interval = np.percentile(ratios, [2.5, 97.5], method="nearest")
    assert [row["median_ratio_low"], row["median_ratio_high"]] == pytest.approx(interval)
    assert row["outscores_deletion"] == pytest.approx(0.5 + 0.5 / 41**2)


def test_no_finding_or_verdict_is_one_pairs():
    rows = one_huge_pair()
    results = results_of(rows, model="Akita")
    findings = {each.title: " ".join(each.findings) for each in contents.sections(results)}
    assert "ctcf_insertion 1.00 (" in findings["Size of the scores"]
    by_rank = rows["mse"].corr(rows["spearman"], "spearman")
    assert f"correlate {by_rank:.2f}" in findings["MSE against correlation"]
    table = paper_section(results).tables[0].rows
    ratios = table[table["result"].str.startswith("median mse")]
    assert list(ratios["this_run"]) == [1, 1] and set(ratios["agrees"]) == {"unclear"}


def test_a_median_of_zero_gives_a_finding_by_ranks():
    rows = made_up.table(30, ["mse"])
    rows["mse"] = (rows["kind"] == "ctcf_deletion").astype(float)
    (section,) = (s for s in contents.sections(results_of(rows)) if s.title.startswith("Size"))
    assert section.findings[0].endswith("ctcf_deletion 100%; ctcf_insertion 50%.")


def test_tied_pairs_are_not_named_as_the_most_disrupted():
    sections = contents.sections(results_of(made_up.table(12, ["mse"]).assign(mse=0.0)))
    assert not [finding for section in sections for finding in section.findings]


def test_the_unit_of_the_distortions_is_not_one_pairs():
    values = pd.DataFrame({"a": [1.0] * 19 + [1e6], "b": [0.0] * 15 + [1.0] * 5})
    assert list(capped_mean(values)) == [1, 0.25]


NAMES = ["mse", "spearman", "scc", "triangle_mse", "insulation_mse", "loops", "tads", "mine"]


@settings(max_examples=12, deadline=None)
@given(
    st.dictionaries(
        st.sampled_from(NAMES),
        st.sampled_from(["as it is", "as it is", 0.0, -1.0, np.nan, "one value"]),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([1, 2, 3, 4, 18]),
    st.sampled_from([k for n in (1, 3) for k in itertools.combinations(made_up.KINDS, n)]),
)
def test_any_choice_of_scores_can_be_drawn(columns, n_pairs, kinds):
    rows = made_up.table(n_pairs, list(columns), kinds=kinds)
    for name, change in columns.items():
        if change == "one value":
            rows.loc[1:, name] = np.nan
        elif change != "as it is":
            rows[name] = change
    if not made_up.scores(rows).strata:
        return
    sections = contents.sections(results_of(rows, model="Akita"))
    with mpl.rc_context(style.THEME):
        assert all(plot.draw().figure.axes for each in sections for plot in each.figures)
    words = " ".join(finding for each in sections for finding in each.findings).split()
    assert not {"nan", "nan%", "inf"} & {word.strip("().;,") for word in words}


@pytest.mark.parametrize("methods", [["mse", "triangle_mse"], ["loops"], ["mine"]])
def test_the_paper_is_compared_with_whichever_scores_there_are(methods):
    table = paper_section(results_of(made_up.table(30, methods), model="Akita")).tables[0].rows
    assert ("mean mse of random deletions" in set(table["result"])) == ("mse" in methods)
