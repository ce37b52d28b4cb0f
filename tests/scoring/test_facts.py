"""What a scorer may ask for by name."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench.errors import InputError
from contactbench.scoring.contract import Undefined, scorer
from contactbench.scoring.facts import PairFacts
from contactbench.scoring.given_maps import frozen_pair
from contactbench.scoring.outcomes import attempt
from contactbench.scoring.pair import score_pair
from contactbench.scoring.places import facts_at, locate_pairs
from contactbench.scoring.plugins.made_up import made_up_pair

PAIR = made_up_pair(30)
READS = np.full((30, 30), 2), np.full((30, 30), 5)


@scorer
def width_bp(reference, perturbed, edit_bins, bin_bp=2048, scale=1):
    return scale * (edit_bins[1] - edit_bins[0]) * bin_bp


@scorer
def more_reads(reference, perturbed, *, counts):
    return counts[1].sum() - counts[0].sum()


def test_a_name_is_supplied_over_a_default_and_is_no_parameter():
    assert width_bp.asks == {"bin_bp", "edit_bins"} and width_bp.parameters == {"scale": 1}
    assert width_bp(*PAIR, bin_bp=50_000, edit_bins=(3, 5), scale=2) == 200_000
    assert score_pair(*PAIR, width_bp, bin_bp=10, edit_bins=(3, 5)) == {"width_bp": 20}
    assert score_pair(*PAIR, width_bp, edit_bins=(3, 5)).reasons == {
        "width_bp": "it asks for bin_bp, and the map's bin size is not known"
    }
    with pytest.raises(Undefined, match="no edit"):
        width_bp(*PAIR, bin_bp=10)
    with pytest.raises(InputError, match="bin_bp comes with each pair"):
        width_bp.with_parameters(bin_bp=10)


def test_model_counts_follow_their_formula_and_never_stand_in_for_reads():
    seen = {}

    def spy(reference, perturbed, counts, balanced):
        seen.update(counts=counts[0], balanced=balanced[0])
        return 0

    gappy = PAIR[1].copy()
    gappy[7] = gappy[:, 7] = np.nan
    score_pair(PAIR[0], gappy, spy)
    assert seen["counts"][2, 11] == pytest.approx(100 * np.exp(float(PAIR[0][2, 11])))
    assert seen["counts"][3, 3:5].tolist() == [1000, 500]
    assert not seen["counts"][7].any() and np.isnan(seen["balanced"][:, 7]).all()
    np.testing.assert_array_equal(np.nan_to_num(seen["balanced"]), seen["counts"])

    assert "no balanced" in score_pair(*PAIR, spy, counts=READS).reasons["spy"]
    inner = scorer(name="outer")(lambda x, y: more_reads(x, y))
    assert "no raw counts" in score_pair(*PAIR, inner, counts=READS).reasons["outer"]


def test_counts_are_read_only_if_asked_for():
    reads = []
    facts = PairFacts(10, edit_bins=(0, 1), counts=lambda: reads.append(1) or READS)
    assert attempt(width_bp, *frozen_pair(*PAIR), facts).value == 10 and not reads
    assert attempt(more_reads, *frozen_pair(*PAIR), facts).value == 3 * 900 and reads


def test_a_track_gets_its_own_maps_facts_and_is_not_reused_for_others():
    def scaled(contacts, bin_bp):
        return np.full(len(contacts), bin_bp)

    def reads(contacts, counts):
        return counts[0]

    by_size = scorer(name="size", on=scaled)(lambda x, y: x[0])
    by_reads = scorer(name="reads", on=reads)(lambda x, y: y[0] - x[0])
    pair = frozen_pair(*PAIR)
    assert [by_size(*pair, bin_bp=size) for size in (10, 20)] == [10, 20]
    assert [by_reads(*pair, counts=both) for both in (READS, READS[::-1])] == [3, -3]


@pytest.mark.parametrize(
    "facts",
    [
        {"bin_bp": "10kb"},
        {"bin_bp": 0},
        {"edit_bins": 3},
        {"edit_bins": (4, 4)},
        {"edit_bins": (4, 31)},
        {"counts": READS[0]},
        {"balanced": (READS[0], READS[1][1:])},
    ],
)
def test_facts_that_cannot_be_the_pairs_are_refused(facts):
    with pytest.raises(InputError, match=next(iter(facts))):
        score_pair(*PAIR, "mse", **facts)


@given(
    st.sampled_from(["deletion", "insertion", "duplication", "inversion"]),
    st.sampled_from(["shifted", "aligned", "remapped"]),
    st.integers(950, 1250),
    st.integers(1, 60),
)
def test_edit_bins_are_those_of_the_edits_bases(kind, frame, position, length):
    deleted = length if kind in ("deletion", "inversion") else 0
    inserted = "" if kind == "deletion" else "A" * length
    bases = set(range(position, position + deleted))
    if kind == "duplication":
        bases |= set(range(position - length, position))
    if frame == "shifted":
        bases |= set(range(position, position + len(inserted)))
    bins = {(base - 1003) // 10 for base in bases or {position}} & set(range(20))
    table = pd.DataFrame({"kind": [kind], "frame": frame, "position": position}).assign(
        deleted_length=deleted, inserted=inserted, chrom="2", map_start=1003, bin_bp=10, n_bins=20
    )
    expected = (min(bins), max(bins) + 1) if bins else None
    assert facts_at(locate_pairs(table)[0]) == PairFacts(
        10, "2", 1003, expected, frame == "aligned"
    )


def test_a_map_without_coordinates_has_no_facts():
    table = pd.DataFrame({"chrom": [""], "map_start": 0, "bin_bp": 0, "n_bins": 20})
    assert facts_at(locate_pairs(table)[0]) == PairFacts()
