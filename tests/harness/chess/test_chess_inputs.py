"""Files with other chromosomes than the pairs, or of unequal depth."""

import re

import numpy as np
import pandas as pd
import pytest

from contactbench.errors import InputError
from contactbench.harness.chess import contrasts
from contactbench.harness.chess.sim import chess_sim
from contactbench.models.hic import read_ahead
from contactbench.models.hic.reader import open_contacts


@pytest.fixture
def saved(tmp_path):
    """A file with tabs for the spaces of some text, and spaces for its underscores."""

    def saved(text):
        (tmp_path / "rows.txt").write_text(text.replace(" ", "\t").replace("_", " "))
        return tmp_path / "rows.txt"

    return saved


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


def test_stating_depths_reads_nothing_that_the_scan_does_not(samples, monkeypatch):
    reader = type(open_contacts(samples / "deep.cool"))
    read, reads = reader.pixels, []

    def counted(file, rows, n_diagonals):
        reads.append((file.path.name, *rows))
        return read(file, rows, n_diagonals)

    monkeypatch.setattr(reader, "pixels", counted)
    monkeypatch.setattr(read_ahead, "_MOST_PIXELS", 0)
    files = samples / "deep.cool", samples / "low.cool", samples / "scan.bed"
    apart, reads_apart = chess_sim(*files), len(reads)
    monkeypatch.setattr(read_ahead, "_MOST_PIXELS", 10**6)
    reads.clear()
    pd.testing.assert_frame_equal(chess_sim(*files), apart)
    assert len(reads) == reads_apart - 2 * 3
