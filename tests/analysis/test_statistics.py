"""Each analysis against a slow, obvious version."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from contactbench.analysis.statistics import bootstrap
from contactbench.analysis.statistics.agreement import Weighted, agreement, cluster_methods, square
from contactbench.analysis.statistics.bootstrap import genome_blocks
from contactbench.analysis.statistics.components import principal_components
from contactbench.analysis.statistics.normalisation import (
    baselines,
    empirical_p,
    normalised,
    summary,
)
from contactbench.analysis.statistics.tables import part, statistics
from tests.analysis import made_up
from tests.analysis.made_up import METHODS


def one_block(values):
    return genome_blocks(["chr1"] * len(values), np.zeros(len(values)), np.ones(len(values)))


def with_gaps(n_pairs, seed):
    values = made_up.table(n_pairs, seed=seed)[METHODS]
    return values.mask(np.random.default_rng(seed).random(values.shape) < [0, 0.1, 0.2, 0])


def plain_overlap(values):
    tops = {
        name: set(np.flatnonzero((column >= np.nanpercentile(column, 95)) & (column != 0)))
        for name, column in values.items()
    }
    return np.array(
        [[len(a & b) / len(a) if a else np.nan for b in tops.values()] for a in tops.values()]
    )


@given(st.integers(25, 130), st.integers(0, 1000))
def test_concordance_and_overlap_match_scipy_and_sets(n_pairs, seed):
    values = with_gaps(n_pairs, seed)
    concordance, overlap = agreement(values, one_block(values))
    for row in concordance.query("method < other").itertuples():
        both = values[[row.method, row.other]].dropna().to_numpy().T
        assert row.n_pairs == both.shape[1]
        assert row.spearman == pytest.approx(stats.spearmanr(*both)[0], abs=1e-12)
        assert row.pearson == pytest.approx(stats.pearsonr(*both)[0], abs=1e-12)
    np.testing.assert_allclose(square(overlap, "overlap"), plain_overlap(values))


@given(st.integers(25, 130), st.integers(0, 1000))
def test_weights_act_as_repeated_pairs(n_pairs, seed):
    weights = np.random.default_rng(seed).poisson(1.2, (1, n_pairs)).astype(np.float32)
    complete, gappy = made_up.table(n_pairs, seed=seed)[METHODS], with_gaps(n_pairs, seed)
    rows = np.repeat(np.arange(n_pairs), weights[0].astype(int))
    with np.errstate(invalid="ignore", divide="ignore"):
        spearman = Weighted(complete).spearman_and_overlap(weights)[0, 0]
        overlap = Weighted(gappy).spearman_and_overlap(weights)[0, 1]
        pearson = Weighted(gappy).pearson(weights)[0]
    np.testing.assert_allclose(spearman, complete.iloc[rows].corr("spearman"), atol=1e-5)
    np.testing.assert_allclose(overlap, plain_overlap(gappy.iloc[rows]), atol=1e-6)
    np.testing.assert_allclose(pearson, gappy.iloc[rows].corr(), atol=1e-9)


def test_intervals_are_those_of_resampled_blocks():
    scores = made_up.scores(made_up.table(120))
    values, blocks = scores.values, scores.blocks
    resamples = [
        values.iloc[np.repeat(np.arange(120), drawn[blocks.of_pair].astype(int))]
        for drawn in bootstrap.block_draws(blocks.total)
    ]
    found = statistics(scores)

    def assert_interval(table, column, statistic):
        expected = np.percentile(list(map(statistic, resamples)), [2.5, 97.5], method="nearest")
        np.testing.assert_allclose(table[[f"{column}_low", f"{column}_high"]], expected, atol=1e-4)

    def normalised_mean(each):
        return each["mse"].mean() / each["mse"][scores.in_baseline[each.index]].mean()

    pair = part(found.concordance, scores).iloc[1].iloc[5:-1].astype(float)
    assert_interval(pair, "spearman", lambda v: v.corr("spearman").iat[0, 1])
    assert_interval(pair, "pearson", lambda v: v.corr().iat[0, 1])
    pair = part(found.top_overlap, scores).select_dtypes(float).iloc[1]
    assert_interval(pair, "overlap", lambda v: plain_overlap(v)[0, 1])
    first = part(found.pca_variance, scores).select_dtypes(float).iloc[0]
    assert_interval(first, "variance_explained", lambda v: np.linalg.eigvalsh(v.corr())[-1] / 4)
    mse = part(found.summary, scores).select_dtypes(float).iloc[0]
    assert_interval(mse, "normalised_mean", normalised_mean)


def test_copies_of_a_window_do_not_narrow_an_interval():
    once = made_up.table(120)
    copies = pd.concat([once] * 10)
    narrow, wide = (
        summary(made_up.scores(rows)).iloc[0] for rows in (copies.assign(chrom=""), copies)
    )
    single = summary(made_up.scores(once)).iloc[0]
    assert wide["mean_high"] == pytest.approx(single["mean_high"])
    assert narrow["mean_high"] - narrow["mean_low"] < 0.5 * (wide["mean_high"] - wide["mean_low"])


def test_blocks_shrink_to_one_window_on_a_small_genome_and_never_span_chromosomes():
    starts = np.tile(np.arange(0, 1000, 10), 2)
    chroms = np.repeat(["a", "b"], 100)
    assert genome_blocks(chroms, starts, starts + 10).length_bp == 40
    small = genome_blocks(chroms, starts, starts + 200)
    assert small.length_bp == 200
    assert not set(small.of_pair[:100]) & set(small.of_pair[100:])


def test_too_few_blocks_give_no_interval():
    rows = summary(made_up.scores(made_up.table(50).assign(map_start=0)))
    assert rows["mean"].notna().all()
    assert rows.filter(regex="_low|_high").isna().all(axis=None)


def test_top_sets_take_ties_and_never_zeros():
    values = pd.DataFrame(
        {"plain": np.arange(100.0), "tied": [0.0] * 80 + [1.0] * 20, "rare": [0.0] * 99 + [1.0]}
    ).assign(zero=0.0)
    table = agreement(values, one_block(values))[1].set_index(["method", "other"])
    assert list(table.xs("plain", level="other")["n_top"]) == [5, 20, 1, 0]
    assert tuple(table.loc[("plain", "tied"), ["overlap", "chance"]]) == (1, 0.2)
    assert tuple(table.loc[("tied", "plain"), ["overlap", "chance"]]) == (0.25, 0.05)
    assert table.loc["zero", "overlap"].isna().all()
    assert "all 0" in table.at[("zero", "plain"), "reason"]


def test_constant_and_missing_scores_have_reasons_and_stay_out_of_the_tree():
    values = made_up.table(30)[METHODS].assign(flat=0.1, gone=np.nan)
    table = agreement(values, one_block(values))[0]
    with_mse = table[table["other"] == "mse"].set_index("method")
    assert with_mse.loc[["flat", "gone"], ["spearman", "pearson"]].isna().all(axis=None)
    assert "constant" in with_mse.at["flat", "reason"]
    assert "fewer than 3" in with_mse.at["gone", "reason"]
    order, tree = cluster_methods(square(table, "spearman"))
    assert (order[-2:], len(tree)) == (["flat", "gone"], 3)


@given(st.integers(20, 80), st.integers(0, 1000), st.sampled_from([1e-200, 1, 1e200]))
def test_pca_matches_an_svd_at_any_scale(n_pairs, seed, scale):
    values = with_gaps(n_pairs, seed).drop(columns="loops")
    found = principal_components(values * [scale, 1, 1], one_block(values))
    standard = stats.zscore(values.dropna().to_numpy())
    _, singular, components = np.linalg.svd(standard, full_matrices=False)
    components *= np.sign([row[np.abs(row).argmax()] for row in components])[:, None]
    shares = singular**2 / np.sum(singular**2)
    np.testing.assert_allclose(found.variance["variance_explained"], shares, atol=1e-10)
    np.testing.assert_allclose(found.loadings["loading"], components.T.ravel(), atol=1e-8)
    np.testing.assert_allclose(found.coordinates, standard @ components.T, atol=1e-7)
    assert list(found.coordinates.index) == list(values.dropna().index)


def test_pca_drops_methods_by_name_before_any_pair():
    values = made_up.table(40)[METHODS].assign(flat=1.0)
    values["sparse"] = values["mse"].where(values.index < 15)
    values.loc[0, "flat"] = values.loc[1, "scc"] = np.nan
    found = principal_components(values, one_block(values))
    assert dict(found.dropped.to_numpy()) == {"flat": "constant", "sparse": "mostly missing"}
    assert list(found.coordinates.index) == [0, *range(2, 40)]


def test_normalised_scores_and_p_by_hand():
    kinds = ["random_deletion"] * 3 + ["edit"] * 3
    rows = made_up.labels(6, kinds).assign(
        mse=[1, 2, 3, 2, 8, np.nan], loops=[0, 0, 0, 0, 1, 1], gone=[np.nan] * 3 + [1, 2, 3]
    )
    scores = made_up.scores(rows)
    np.testing.assert_array_equal(normalised(scores)["mse"], [0.5, 1, 1.5, 1, 4, np.nan])
    assert normalised(scores)[["loops", "gone"]].isna().all(axis=None)
    assert list(baselines(scores)["reason"]) == [
        "",
        "its mean over the random deletions is 0",
        "no random deletion has this score",
    ]
    p = empirical_p(scores)
    np.testing.assert_allclose(p["mse"], [1, 2 / 3, 1 / 3, 3 / 4, 1 / 4, np.nan])
    np.testing.assert_allclose(p["loops"], [1, 1, 1, 1, 1 / 4, 1 / 4])
    assert p["gone"].isna().all()


def test_frames_and_kinds_are_analysed_apart():
    rows = made_up.table(30, frames=("shifted", "aligned"))
    rows.loc[rows["frame"] == "aligned", "mse"] *= 1e-3
    scores = made_up.scores(rows)
    found, aligned = statistics(scores), scores.strata[1]
    own = rows.query("frame == 'aligned' and kind == 'random_deletion'")
    concordance = part(found.concordance, aligned, "random_deletion")
    np.testing.assert_allclose(square(concordance, "pearson"), own[METHODS].corr())
    assert set(concordance["n_pairs"]) == {10}
    assert list(part(found.pca_coordinates, aligned, "random_deletion")["id"]) == list(own["id"])
    assert part(found.baselines, aligned, None)["mean"].iloc[0] == pytest.approx(own["mse"].mean())
