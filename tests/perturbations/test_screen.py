import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench import InputError
from contactbench.perturbations.edits import Edit, Window
from contactbench.perturbations.eligibility import Eligibility
from contactbench.perturbations.genome import (
    Genome,
    OtherStrand,
    decode,
    encode,
    reverse_complement,
)
from contactbench.perturbations.screen import Design, draw_screen
from contactbench.perturbations.sites import scan_genome

KINDS = ["ctcf_insertion", "ctcf_deletion", "random_deletion", "random_insertion"]
WINDOW_BP = 10_000


def test_an_edited_window_is_cut_or_filled_at_its_end():
    genome = Genome({"c": encode("TTAACCGGTA")})

    def shifted(*edit):
        return decode(Window("c", 2, Edit(*edit)).shifted(6).codes(genome))

    assert shifted(4, 0, "TT") == "AATTCC"
    assert shifted(4, 2, "") == "AAGGTA"
    assert shifted(4, 3, "") == "AAGTAN"


@given(st.text("ACGTN", min_size=30, max_size=30), st.integers(5, 24), st.text("ACGT"), st.data())
def test_an_edit_is_a_string_edit_on_either_strand(text, position, inserted, draws):
    end = draws.draw(st.integers(position, 25))
    genome, window = (
        Genome({"c": encode(text)}),
        Window("c", 5, Edit(position, end - position, inserted)),
    )
    expected = text[5:position] + inserted + text[end:25]
    assert decode(window.edited(20).codes(genome)) == expected
    assert decode(window.shifted(20).codes(genome)) == (expected + text[25:] + "N" * 20)[:20]
    turned = window.on_other_strand(20, 30).edited(20).codes(OtherStrand(genome))
    assert decode(reverse_complement(turned)) == expected


@given(
    st.lists(st.sampled_from(["A" * 30, "C" * 7, "N", "NNN"]), max_size=25).map("".join),
    st.lists(st.tuples(st.integers(0, 300), st.integers(1, 9)), min_size=1, max_size=3),
    st.integers(1, 70),
)
def test_eligible_starts_are_those_that_pass_one_by_one(text, blacklist, span):
    regions = pd.DataFrame(
        [("c", a, a + n) for a, n in blacklist], columns=["chrom", "start", "end"]
    )
    eligibility = Eligibility(Genome({"c": encode(text)}), ["c"], regions)
    expected = [
        start
        for start in range(len(text) - span + 1)
        if text[start : start + span].count("N") <= 0.05 * span
        and not any(a < start + span and start < a + n for a, n in blacklist)
    ]
    assert [s for a, b in eligibility.starts("c", span) for s in range(a, b)] == expected
    starts = pd.Series(range(-2, len(text) + 2))
    assert (
        starts[eligibility.allows(starts.map(lambda _: "c"), starts, starts + span)].tolist()
        == expected
    )
    if expected:
        drawn = eligibility.draw(len(expected), span, np.random.default_rng(0))
        assert sorted(drawn["start"]) == expected


@pytest.fixture(scope="module")
def design():
    rng = np.random.default_rng(0)
    genome = Genome({name: rng.integers(4, size=400_000, dtype="u1") for name in "ab"})
    blacklist = pd.DataFrame({"chrom": ["a"], "start": [100_000], "end": [300_000]})
    return Design(Eligibility(genome, "ab", blacklist), scan_genome(genome, "ab"), WINDOW_BP, ["b"])


def test_a_screen_follows_the_design(design):
    screen = draw_screen(design, KINDS, 30, seed=3)
    ends = screen["window_start"] + WINDOW_BP + screen["deleted_length"]
    assert (screen["position"] - screen["window_start"] == WINDOW_BP // 2).all()
    assert not (
        (screen["chrom"] == "a") & (screen["window_start"] < 300_000) & (ends > 100_000)
    ).any()
    assert screen["id"].is_unique
    assert not screen.duplicated(["kind", "chrom", "position"]).any()
    lengths = screen.assign(inserted=screen["inserted"].str.len())[
        ["kind", "deleted_length", "inserted"]
    ]
    assert lengths.value_counts().to_dict() == {
        ("ctcf_insertion", 0, 19): 30,
        ("ctcf_deletion", 19, 0): 30,
        ("random_deletion", 100, 0): 30,
        ("random_insertion", 0, 100): 30,
    }
    by_kind = dict(list(screen.groupby("kind")))
    assert set(by_kind["ctcf_insertion"]["chrom"]) == {"b"}
    assert set(by_kind["ctcf_insertion"]["inserted"]) <= set(design.texts(design.sites))
    assert set(by_kind["ctcf_deletion"]["position"]) <= set(design.sites["start"])


def test_draws_depend_on_the_seed_and_not_on_the_other_kinds(design):
    def deletions(kinds, seed):
        screen = draw_screen(design, kinds, 10, seed)
        return screen.loc[screen["kind"] == "random_deletion", "position"].tolist()

    assert deletions(KINDS, 1) == deletions(["random_deletion"], 1) != deletions(KINDS, 2)


def test_more_pairs_than_sites_are_refused(design):
    with pytest.raises(InputError, match=r"only \d+ CTCF sites"):
        draw_screen(design, KINDS, 5000, 0)
