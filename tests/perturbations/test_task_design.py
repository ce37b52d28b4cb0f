import numpy as np
import pytest

from contactbench.maps import Geometry
from contactbench.perturbations.edits import Edit, Window
from contactbench.perturbations.eligibility import Eligibility
from contactbench.perturbations.genome import Genome, decode, encode
from contactbench.perturbations.screen import Design
from contactbench.perturbations.sites import CONSENSUS, find_matches, scan_genome
from contactbench.perturbations.tasks import Sizes, draw_tasks, pairs_to_score

WINDOW_BP = 8192
FRAMES = ["shifted", "aligned"]


def design_with(n_sites, length_bp=400_000, window_bp=WINDOW_BP):
    codes = np.random.default_rng(0).choice(4, length_bp, p=[0.4, 0.1, 0.1, 0.4]).astype(np.uint8)
    for k in range(n_sites):
        site = CONSENSUS.copy()
        site[0], site[1], site[18] = k % 4, k // 4 % 4, k // 16 % 4
        codes[5000 + 3000 * k :][:19] = site
    genome = Genome({"chr1": codes})
    return Design(Eligibility(genome, ["chr1"]), scan_genome(genome, ["chr1"]), window_bp)


@pytest.fixture(scope="module")
def design():
    return design_with(120)


@pytest.fixture(scope="module")
def edits(design):
    edits, notes = draw_tasks(design, Sizes.following(100), FRAMES, seed=3)
    assert not notes
    return edits


def sites_gained(design, row, threshold=0.8):
    window = Window(row.chrom, row.window_start)
    edited = window._replace(edit=Edit(row.position, row.deleted_length, row.inserted))
    before, after = (w.edited(WINDOW_BP).codes(design.eligibility.genome) for w in (window, edited))
    return len(find_matches(after, threshold).start) - len(find_matches(before, threshold).start)


def test_sizes_follow_per_kind_and_are_capped():
    assert Sizes.following(100) == Sizes(100, 25, 50)
    assert Sizes.following(1) == Sizes(20, 6, 10)
    assert Sizes.following(7500) == Sizes.following(10**6) == Sizes(300, 75, 150)


def test_each_edit_changes_a_strong_site_and_its_control_changes_none(design, edits):
    rows = edits[(edits["task"] == "detection") & (edits["frame"] == "aligned")]
    assert rows.groupby(["kind", "role"]).size().tolist() == [50] * 4
    for _, case in rows.groupby("case"):
        edit, control = case.itertuples()
        assert sites_gained(design, edit, 0.9) == (1 if edit.inserted else -1)
        assert sites_gained(design, control) == 0
        assert control.window_start == edit.window_start
        assert control.deleted_length == edit.deleted_length
        assert sorted(control.inserted) == sorted(edit.inserted)
        distance = abs(control.position - edit.position)
        assert distance == 0 if edit.inserted else 200 < distance < 1100


def test_doses_differ_in_their_copies_alone(design, edits):
    doses = edits[edits["task"] == "dose response"]
    assert doses["case"].nunique() == 25
    for _, case in doses.groupby("case"):
        copies = [len(find_matches(encode(text), 0.9).start) for text in case["inserted"]]
        assert copies == list(case["level"]) == [0, 1, 2, 4, 8]
        assert len({"".join(sorted(text)) for text in case["inserted"]}) == 1
        assert (case["inserted"].str.len() == case["deleted_length"]).all()


def test_the_floor_is_the_same_window_a_few_bases_along(design, edits):
    genome = design.eligibility.genome
    for row in edits[edits["role"] == "floor"].itertuples():
        edit, start = Edit(row.position, row.deleted_length, ""), row.window_start + int(row.level)
        moved = Window(row.chrom, row.window_start, edit).shifted(WINDOW_BP).codes(genome)
        assert row.frame == "shifted" and 1 <= row.level <= 8
        np.testing.assert_array_equal(moved, genome.codes(row.chrom, start, start + WINDOW_BP))


def test_the_draw_depends_on_the_seed_alone(design, edits):
    sizes = Sizes.following(100)
    assert draw_tasks(design, sizes, FRAMES, seed=3)[0].equals(edits)
    assert not draw_tasks(design, sizes, FRAMES, seed=4)[0].equals(edits)


def test_degraded_pairs_are_detection_pairs_of_both_kinds(edits):
    pairs = pairs_to_score(edits, Sizes.following(100), Geometry(WINDOW_BP, 128))
    assert pairs["id"].is_unique
    degraded = pairs[pairs["task"] == "robustness"]
    assert degraded.groupby(["change", "level", "kind", "role"]).size().tolist() == [25] * 24
    sources = pairs.set_index("id").loc[degraded["source"]]
    assert set(sources["frame"]) == {"aligned"}
    assert list(sources["role"]) == list(degraded["role"])


def test_a_genome_with_few_strong_sites_uses_them_all_and_says_so():
    edits, notes = draw_tasks(design_with(3), Sizes.following(20), FRAMES, seed=0)
    cases = edits.groupby("case").first()
    assert cases["kind"].value_counts().to_dict() == {"ctcf_insertion": 17, "ctcf_deletion": 3}
    assert "3 strong sites" in notes[0] and "17 insertions share 3" in notes[1]


def test_a_genome_with_no_site_and_one_window_still_gives_a_case():
    edits, notes = draw_tasks(design_with(0, 512, 512), Sizes.following(20), FRAMES, seed=0)
    assert set(edits["case"]) == {0}
    assert edits["inserted"].iloc[0] == decode(CONSENSUS)
    assert (edits["position"] + edits["deleted_length"] <= 512).all()
    assert any("consensus" in note for note in notes) and any("1 of 20" in note for note in notes)
