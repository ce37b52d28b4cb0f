"""Pairs files that could be taken for something else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench.errors import InputError
from contactbench.text.bedpe import read_pairs, read_regions
from contactbench.text.strands import bedpe_labels

BOTH = "1 0 400000 1 0 400000"


@pytest.fixture
def saved(tmp_path):
    """A file with tabs for the spaces of some text, and spaces for its underscores."""

    def saved(text):
        (tmp_path / "rows.txt").write_text(text.replace(" ", "\t").replace("_", " "))
        return tmp_path / "rows.txt"

    return saved


@pytest.mark.parametrize(
    ("text", "name", "flip"),
    [
        (f"{BOTH} x . + .", "x", False),
        (f"{BOTH} x . . +", "x", False),
        (f"{BOTH} x . . .", "x", False),
        (f"{BOTH} x . . -", "x", True),
        (f"{BOTH} my_locus . + -", "my locus", True),
        (f"{BOTH} x - + - extra +", "x", True),
        (f"{BOTH} x 0.9 0.3 0.2", "x", False),
        (f"{BOTH} 255,255,0", "0", False),
        (f"{BOTH} 255,255,0 0.9 0.0 0.0 1.0 1.0", "0", False),
        (f"chr1 x1 x2 chr2 y1 y2 color score uVarScore\n{BOTH} 255,255,0 0.9 0.3", "0", False),
        (f"#chr1 x1 x2 chr2 y1 y2 name score\n# juicer\n{BOTH} . . . . 0,0,0 0.9", "0", False),
        (f"c1 start1 end1 c2 start2 end2 strand1 strand2 name\n{BOTH} + - x", "x", True),
        (f"c1 start1 end1 c2 start2 end2 name score a b\n{BOTH} x . + -", "x", True),
        (f"c1 start1 end1 c2 start2 end2 count gene note\n{BOTH} 12 Sox2 new", "0", False),
    ],
)
def test_names_and_strands_are_found(saved, text, name, flip):
    [pair] = read_pairs(saved(text))
    assert (pair.id, pair.flip, str(pair.query)) == (name, flip, "1:0-400000")


@pytest.mark.parametrize(
    "labels",
    ["my locus . + +", "locus 1 . - -", "a b c . + -", "x_._+_-", "+ -", ". - - .", "x 0 1 -1"],
)
def test_strands_out_of_place_are_refused_with_their_line(saved, labels):
    with pytest.raises(InputError, match="line 2"):
        read_pairs(saved(f"{BOTH} plain . + +\n{BOTH} {labels}"))


@given(
    st.lists(st.sampled_from(["gene", "1", "0.5"]), max_size=4),
    st.sampled_from([".", "0", "12.5"]),
    st.lists(st.sampled_from("+-."), min_size=2, max_size=2),
)
def test_no_name_changes_whether_a_pair_is_reversed(words, score, strands):
    try:
        _, *read = bedpe_labels([*BOTH.split(), *words, score, *strands], [], "")
    except InputError:
        assert len(words) != 1
    else:
        assert read.count("-") % 2 == strands.count("-") % 2


@pytest.mark.parametrize("labels", ["my locus . -", "x -", "x_._-"])
def test_a_background_strand_out_of_place_is_refused(saved, labels):
    with pytest.raises(InputError, match="line 1 has a strand outside column 6"):
        read_regions(saved(f"1 0 400000 {labels}"))
