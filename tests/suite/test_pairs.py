import json

import numpy as np
import pandas as pd
import pytest

from contactbench.errors import InputError
from contactbench.maps import Geometry
from contactbench.models.frames import align
from contactbench.suite.catalogue import FAMILIES
from contactbench.suite.controls import AT_CHANCE
from contactbench.suite.drawing import draw_suite
from contactbench.suite.making import make_pairs, true_changes, windows_to_predict
from contactbench.suite.predicted import windows_of
from contactbench.suite.table import TEXT_COLUMNS, as_pairs, identify, rows_of
from contactbench.suite.verdict import judge


def test_a_seed_decides_the_suite(tiny):
    assert list(tiny.pairs["family"].unique()) == list(FAMILIES)
    assert tiny.draw().pairs.equals(tiny.pairs)
    for other in tiny.draw(seed=1).pairs, tiny.draw(made_from="other weights").pairs:
        assert identify(other).digest != identify(tiny.pairs).digest
        assert not set(other["id"]) & set(tiny.pairs["id"])


def test_without_measured_files_the_name_says_so(tiny):
    pairs = tiny.draw(libraries=()).pairs
    assert identify(pairs).name == "predicted maps only"
    assert identify(tiny.pairs).name == "predicted maps and mine"
    assert set(pairs["family"]) == set(FAMILIES) - {"experiments"}


def test_any_pair_is_made_again_from_the_saved_table_in_any_order(tiny, tmp_path):
    tiny.pairs.to_csv(tmp_path / "pairs.tsv", sep="\t", index=False)
    text = dict.fromkeys(TEXT_COLUMNS, str)
    back = as_pairs(pd.read_csv(tmp_path / "pairs.tsv", sep="\t", dtype=text))
    assert identify(back) == identify(tiny.pairs)
    some = back.sample(120, random_state=0)
    for number, pair in zip(some.index, make_pairs(some, tiny.materials()), strict=True):
        first = tiny.made[number]
        assert pair.id == first.id
        assert np.array_equal(pair.reference, first.reference, equal_nan=True)
        assert np.array_equal(pair.perturbed, first.perturbed, equal_nan=True)


def test_a_set_named_like_a_frame_is_in_register(tiny):
    rows = tiny.pairs[tiny.pairs["family"].isin(["sites", "experiments"])].assign(task="shifted")
    in_register = [pair.in_register for pair in make_pairs(rows, tiny.materials())]
    assert in_register == list(rows["family"] == "experiments") and any(in_register)


def test_only_the_listed_windows_are_asked_for(tiny):
    materials, asked = tiny.materials(), set()
    predict = materials.predicted_map
    materials.predicted_map = lambda window: asked.add(window) or predict(window)
    list(make_pairs(tiny.pairs, materials))
    assert asked == set(windows_to_predict(tiny.pairs))


def test_a_case_differs_only_in_its_perturbed_map(tiny):
    for rows in tiny.pairs.groupby(["family", "task", "case", "depth"]).indices.values():
        first, *others = (tiny.made[number] for number in rows)
        assert others
        for pair in others:
            for name in "bin_bp", "chrom", "map_start", "edit_bins":
                assert getattr(pair, name) == getattr(first, name)
            assert np.array_equal(pair.reference, first.reference, equal_nan=True)
            if first.counts is not None:
                for ours, theirs in zip(pair.balanced, first.balanced, strict=True):
                    assert np.array_equal(np.isnan(ours), np.isnan(theirs))
                for diagonal in range(3):
                    totals = {np.triu(c, diagonal).sum() for c in (*pair.counts, *first.counts)}
                    assert len(totals) == 1


def test_controls_are_exactly_at_chance_and_a_real_scorer_is_not(tiny):
    scorers = {name: each for name, each in AT_CHANCE.items() if name != "control: random"}
    scorers["mse"] = lambda pair: np.nanmean((pair.reference - pair.perturbed) ** 2)
    scores = {name: [each(pair) for pair in tiny.made] for name, each in scorers.items()}
    verdict = judge(tiny.pairs, pd.DataFrame(scores, tiny.pairs["id"]), ["mse"])
    assert (verdict.tasks.query("scorer != 'mse'")["skill"] == 0).all()
    assert (verdict.families.query("scorer == 'mse'")["skill"] > 0.1).all()


def test_order_says_nothing_of_the_answer(tiny):
    two = tiny.pairs[tiny.pairs["family"] != "dose"]
    first_is_changed = two.groupby(["family", "task", "case", "depth"])["answer"].first()
    assert first_is_changed.mean() == pytest.approx(0.5, abs=0.1)
    assert tiny.pairs["id"].is_unique
    assert tiny.pairs["id"].str.fullmatch("p[0-9a-f]{14}").all()


def test_no_window_is_in_both_splits_even_of_two_seeds(tiny):
    pairs = pd.concat([tiny.pairs, tiny.draw(seed=1).pairs])
    pairs["end"] = pairs["map_start"] + pairs["n_bins"] * pairs["bin_bp"]
    for _, own in pairs.groupby(["source", "chrom"]):
        development, test = (rows[["map_start", "end"]].values for _, rows in own.groupby("split"))
        assert not ((development[:, :1] < test[:, 1]) & (development[:, 1:] > test[:, 0])).any()


def test_planted_reads_differ_as_the_true_change_says(tiny):
    planted = tiny.pairs.query("family == 'planted' and answer == 1")
    for _, rows in planted.groupby("source"):
        seen = expected = 0.0
        for number, change in zip(rows.index, true_changes(rows, tiny.materials()), strict=True):
            before, after = (np.triu(counts, 2) for counts in tiny.made[number].counts)
            scaled = before * np.exp(change)
            seen += ((after - before) * change).sum()
            expected += ((scaled * before.sum() / scaled.sum() - before) * change).sum()
        assert seen == pytest.approx(expected, rel=0.1)


def test_what_does_not_exist_is_none(tiny):
    for row, pair in zip(rows_of(tiny.pairs), tiny.made, strict=True):
        assert (pair.counts is None) == (pair.balanced is None) == (row.family == "sites")
        assert (pair.edit_bins is None) == (row.family in ("place", "experiments"))
        assert not pair.perturbed.flags.writeable
        offered = pair.facts.find("counts", (pair.reference, pair.perturbed))
        assert pair.facts.predicted or offered[1] is pair.counts[1]
        assert pair.facts.edit_bins == pair.edit_bins
    real = tiny.pairs.query("family == 'experiments'").head(2)
    assert list(true_changes(real, tiny.materials())) == [None, None]


@pytest.mark.parametrize("geometry", [Geometry(8192, 256, 2, 2), Geometry(2048, 32)])
def test_edits_lie_anywhere_and_leave_the_same_seam_as_their_controls(make_design, geometry):
    design = make_design(100_000, geometry.window_bp, 1009)
    pairs = draw_suite(design, geometry, "aligned", size=0.3).pairs.query("family == 'sites'")
    places = (pairs["edit_start"] + 0.5) / geometry.n_bins
    assert places.between(0.08, 0.92).all()
    assert np.histogram(places, 4, (0.08, 0.92))[0].min() > len(places) / 8
    inserted = {"development": set(), "test": set()}
    for _, case in pairs.query("task == 'aligned'").groupby("case"):
        control, change = (windows_of(row)[1] for row in rows_of(case.sort_values("answer")))
        genome = design.eligibility.genome
        assert align(control, genome, geometry) == align(change, genome, geometry)
        assert sorted(control.edit.inserted) == sorted(change.edit.inserted)
        inserted[case["split"].iloc[0]].add(change.edit.inserted)
    assert inserted["development"] & inserted["test"] <= {""}
    if geometry.bin_bp > 100:  # smaller bins have no room for a deletion's control
        assert "" in inserted["test"]


def test_a_genome_with_no_strong_site_gets_made_up_ones(make_design):
    design = make_design(20_000, 2048, 10**6)
    pairs, notes = draw_suite(design, Geometry(2048, 128), "aligned", size=0.02)
    assert any("no strong site" in note for note in notes)
    edits = [json.loads(text)["windows"][1] for text in pairs.query("family == 'sites'")["details"]]
    assert {len(edit[-1]) for edit in edits} == {19}


def test_bad_sizes_are_refused(tiny, make_design):
    with pytest.raises(InputError, match="size is 0"):
        tiny.draw(size=0)
    with pytest.raises(InputError, match="at least 512 bp"):
        draw_suite(make_design(5000, 256, 1000), Geometry(256, 16), "aligned")
