"""Pairs files that could be taken for something else, and files of unequal depth."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench.errors import InputError
from contactbench.harness.chess import contrasts
from contactbench.harness.chess.sim import chess_sim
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


@pytest.fixture(scope="module")
def samples(tmp_path_factory, make_counts, write_cool):
    """Replicates: two deep, two with 15% of their reads, and one that is balanced values."""
    folder = tmp_path_factory.mktemp("depths")
    for seed, (name, reads) in enumerate(
        {"deep": 300, "deep2": 300, "low": 45, "low2": 45}.items()
    ):
        write_cool(folder / f"{name}.cool", {"1": make_counts(reads=reads, seed=seed)})
    values = make_counts() * np.random.default_rng(0).uniform(0.9, 1.1, (150, 150))
    rows, columns = np.triu_indices(150)
    np.savetxt(folder / "balanced.txt", np.c_[rows, columns, values[rows, columns]], "%g")
    (folder / "bins.bed").write_text("".join(f"1 {k}0000 {k + 1}0000\n" for k in range(150)))
    (folder / "scan.bed").write_text("".join(f"1 {k}00000 {k + 4}00000\n" for k in range(12)))
    return folder


def test_unknown_chromosomes_are_shown_beside_the_files_own(samples, saved, capsys):
    files = samples / "deep.cool", samples / "deep2.cool"
    names = r"deep\.cool has no NC01 \(it has 1\)"
    with pytest.raises(InputError, match=names):
        chess_sim(*files, saved("NC01 0 400000"))
    chess_sim(*files, saved("NC01 0 400000\n1 0 400000"))
    assert re.search(f"warning: .*{names}", capsys.readouterr().err)


def test_both_depths_are_stated_and_only_unequal_ones_warn(samples, saved, make_counts, capsys):
    chess_sim(samples / "deep.cool", samples / "low.cool", saved("1 0 400000"))
    said = capsys.readouterr().err
    for role, counts in (("reference", make_counts()), ("query", make_counts(reads=45, seed=2))):
        per_mb = np.triu(counts[:40, :40], 2).sum() / 0.4
        assert re.search(f"{role}: .* about {per_mb:,.0f} reads per Mb", said)
    assert re.search("warning: the depths differ: low.cool .* 15% .* --thin", said)
    chess_sim(samples / "deep.cool", samples / "deep2.cool", samples / "scan.bed")
    assert "warning" not in capsys.readouterr().err


def test_a_thinned_file_scores_like_one_sequenced_to_that_depth(samples):
    def scan(reference, query, **options):
        files = (samples / f"{name}.cool" for name in (reference, query))
        return chess_sim(*files, samples / "scan.bed", **options)["ssim"]

    thinned, shallow = scan("deep", "low", thin=True), scan("low2", "low")
    assert thinned.mean() == pytest.approx(shallow.mean(), abs=0.02)
    assert scan("deep", "low").mean() > shallow.mean() + 0.05
    pd.testing.assert_series_equal(scan("low", "deep", thin=True), thinned)
    pd.testing.assert_series_equal(scan("deep", "low", thin=True, processes=2), thinned)


def test_a_shallow_query_is_no_change_once_thinned(samples, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(contrasts, "save_plot", lambda *_: None)
    files = [samples / name for name in ("deep.cool", "low.cool", "deep2.cool", "scan.bed")]
    assert contrasts.chess_control(*files, tmp_path / "out")["difference"].mean() < -0.1
    assert "warning: the depths differ" in capsys.readouterr().err
    thinned = contrasts.chess_control(*files, tmp_path / "out", thin=True)
    assert abs(thinned["difference"].mean()) < 0.02
    assert not thinned["changed"].any()


def test_permute_thins_as_sim_does(samples, tmp_path, monkeypatch):
    monkeypatch.setattr(contrasts, "save_plot", lambda *_: None)
    files = samples / "deep.cool", samples / "low.cool", samples / "scan.bed"
    summary = contrasts.chess_permute(*files, tmp_path, permutations=2, statistic="ssim", thin=True)
    assert summary["true_mean"] == pytest.approx(chess_sim(*files, thin=True)["ssim"].mean())


def test_balanced_values_have_no_depth_and_are_not_thinned(samples, capsys):
    files = samples / "deep.cool", samples / "balanced.txt", samples / "scan.bed"
    chess_sim(*files, query_regions=samples / "bins.bed")
    assert re.search("query: .*depth unknown", capsys.readouterr().err)
    with pytest.raises(InputError, match=r"balanced\.txt does not hold read counts"):
        chess_sim(*files, query_regions=samples / "bins.bed", thin=True)
