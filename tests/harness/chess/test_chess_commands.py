import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from contactbench.errors import InputError
from contactbench.harness.chess.contrasts import chess_control, chess_permute
from contactbench.harness.chess.crosscorrelate import chess_crosscorrelate
from contactbench.harness.chess.extract import chess_extract
from contactbench.harness.chess.inputs import write_background, write_scan_pairs
from contactbench.harness.chess.sim import chess_sim
from contactbench.scoring.chess import scan
from contactbench.text.bedpe import read_pairs


@pytest.fixture(scope="module")
def folder(tmp_path_factory, make_counts, write_cool):
    """Replicates a and b, each with an empty chromosome; `changed` has a new domain at 0.8 Mb."""
    folder = tmp_path_factory.mktemp("hi c")
    empty = np.zeros((50, 50), int)
    write_cool(folder / "a.cool", {"chr1": make_counts(seed=1), "chr2": empty})
    write_cool(folder / "b.cool", {"1": make_counts(seed=2), "2": empty})
    write_cool(folder / "backwards.cool", {"1": make_counts(seed=2)[::-1, ::-1], "2": empty})
    changed = make_counts(seed=3)
    changed[70:90, 70:90] *= 4
    write_cool(folder / "changed.cool", {"1": changed, "2": empty})
    write_cool(folder / "longer.cool", {"1": make_counts(160)})
    write_scan_pairs(str(folder / "a.cool"), "400kb", "100kb", folder / "scan.bedpe")
    return folder


@pytest.fixture
def sim(folder, tmp_path):
    def sim(pairs, query="b.cool", **options):
        (tmp_path / "pairs.txt").write_bytes(pairs.encode())
        return chess_sim(folder / "a.cool", folder / query, tmp_path / "pairs.txt", **options)

    return sim


@pytest.mark.parametrize(
    "saved",
    [
        "1\t0\t400000\n",
        "chr1 0 400000 chr1 0 400000",
        "1 0 4.0e+05 1 0 4.00000E+05",
        "\ufefftrack name=x\r\n# note\r\n\r\nchr1\t0\t400000\t.\t0\t-\r\n",
        "chrom1\tstart1\tend1\tchrom2\tstart2\tend2\n1\t0\t4e+05\t1\t0\t400000.0\n",
    ],
)
def test_pairs_as_people_save_them(sim, saved):
    pd.testing.assert_frame_equal(sim(saved), sim("chr1 0 400000 1 0 400000 0 . + +"))


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("1:0-400000", "separated by tabs"),
        ("1 0 400.000", "line 1: '400.000' is not a whole number"),
        ("1 0 4.01E+05", "write all its digits"),
        ("1 9 5", "not after start"),
        ("1 0 400000 x\n1 0 500000 x", "lines 1 and 2 are both called 'x'"),
        ("1 0 400000 1 0 400000\n1 0 400000 1 0", "line 2 has 5 columns"),
        ("1 0 400000 1 0 400000 x + -", "BEDPE has 10"),
        ("1 0 400000 1 0 400000 x . + minus", "strand 'minus'"),
        ("", "no regions"),
    ],
)
def test_bad_pairs_are_refused_with_their_line(sim, saved, message):
    with pytest.raises(InputError, match=message):
        sim(saved)


def test_an_empty_chromosome_and_a_square_that_does_not_fit_only_cost_their_rows(sim):
    table = sim("1 0 400000\n2 0 400000\n1 0 250000\n1 0 600000", absolute_windowsize=31)
    assert table["reason"].str.partition(":")[0].tolist() == [
        ".",
        "empty chromosome",
        "too small",
        ".",
    ]


def test_a_nan_beside_a_score_is_explained_too(sim):
    row = sim("1 0 400000", "a.cool", mappability_cutoff=0).loc[0]
    assert row["ssim"] == pytest.approx(1)
    assert row["reason"].startswith("no SN: the windows are identical; no z_ssim")


def test_a_run_that_scores_nothing_fails_and_names_the_main_cause(folder, tmp_path, run):
    (tmp_path / "p.bed").write_text("1 0 50000\n1 0 60000\n9 0 400000\n")
    out = tmp_path / "out.tsv"
    status, said = run("chess sim", folder / "a.cool", folder / "b.cool", tmp_path / "p.bed", out)
    assert status == 1
    assert "main cause (2 of them) is too small" in said
    assert len(pd.read_csv(out, sep="\t")) == 3


def test_a_scan_of_two_assemblies_is_refused_but_syntenic_pairs_are_not(sim):
    with pytest.raises(InputError, match="1 is 1,500,000 and 1,600,000 bp long"):
        sim("1 0 400000", "longer.cool")
    assert sim("1 0 400000 1 10000 420000", "longer.cool")["ssim"].notna().all()


def test_an_input_is_never_overwritten(folder):
    with pytest.raises(InputError, match="is an input"):
        chess_sim(
            folder / "a.cool", f"{folder}/b.cool@10000", folder / "scan.bedpe", folder / "b.cool"
        )


def test_a_name_that_is_a_formula_stays_text(sim, tmp_path):
    sim("1 0 400000 =SUM(A1)", out=tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text().splitlines()[1].startswith("'=SUM(A1)\t")


def test_listed_background_honours_strands(sim, tmp_path):
    pair = "1 0 400000 1 0 400000"
    write_background("1:0-1500000", 400000, 10000, tmp_path / "both.bed")
    listed, whole = (
        sim(pair, background_regions=tmp_path / "both.bed"),
        sim(pair, background_query=True),
    )
    pd.testing.assert_frame_equal(listed, whole)
    assert whole.loc[0, "n_bg"] == 2 * 111 - 1
    # In the file that runs backwards, the true partner is this window on the minus strand.
    for strand, p in (("\t0\t.\t-", 1), ("\t0\t.\t+", 0.5), ("", 0.5)):
        (tmp_path / "one.bed").write_text(f"1\t1100000\t1500000{strand}\n")
        nearly = "1 0 400000 1 1090000 1490000 x . + -"
        assert (
            sim(nearly, "backwards.cool", background_regions=tmp_path / "one.bed")["p_bg"][0] == p
        )


def test_results_do_not_depend_on_processes_stretches_or_batches(folder, monkeypatch):
    files = folder / "a.cool", folder / "b.cool", folder / "scan.bedpe"
    whole = chess_sim(*files, background_query=True)
    pd.testing.assert_frame_equal(chess_sim(*files, background_query=True, processes=2), whole)
    monkeypatch.setattr(scan, "_STRETCH_STARTS", 17)
    monkeypatch.setattr(scan, "_BATCH_PIXELS", 4000)
    pd.testing.assert_frame_equal(chess_sim(*files, background_query=True), whole, rtol=1e-10)


def test_empty_pixels_can_be_filled_with_0(tmp_path, make_counts, write_cool):
    files = [write_cool(tmp_path / f"{k}.cool", {"1": make_counts(40, 5, seed=k)}) for k in (0, 1)]
    (tmp_path / "p.bed").write_text("1 0 400000")
    ones, zeros = (chess_sim(*files, tmp_path / "p.bed", fill=fill).loc[0] for fill in (1, 0))
    empty = np.mean([make_counts(40, 5, seed=k) == 0 for k in (0, 1)])
    assert zeros["filled_fraction"] == pytest.approx(empty)
    assert abs(ones["ssim"] - zeros["ssim"]) > 0.01


def test_a_scan_imports_no_heavy_library(folder, tmp_path):
    script = (
        "import sys; from contactbench.harness.cli import main; main(sys.argv[1:]);"
        "print({'pandas', 'numba', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    files = folder / "a.cool", folder / "b.cool", folder / "scan.bedpe", tmp_path / "out.tsv"
    arguments = [sys.executable, "-c", script, "chess", "sim", *files, "--background-query"]
    assert subprocess.run(arguments, capture_output=True, text=True).stdout == "set()\n"


def test_options_before_the_command_quieten_and_log_it(folder, tmp_path, run):
    files = folder / "a.cool", folder / "b.cool", folder / "scan.bedpe", tmp_path / "out.tsv"
    status, said = run("chess -v -l", tmp_path / "log", "sim", *files, "-r", 0.5)
    assert (status, said) == (0, "warning: 2 of 14 pairs have no score (2 empty chromosome).\n")
    assert (tmp_path / "log").read_text() == said


def test_window_lists(tmp_path, run):
    sizes, out = tmp_path / "genome.sizes", tmp_path / "out"
    sizes.write_text("chr1\t250\nchr2\t100\n")
    run("chess pairs", sizes, 100, 75, out)
    assert [str(pair.query) for pair in read_pairs(out)] == [
        "chr1:0-100",
        "chr1:75-175",
        "chr1:150-250",
        "chr2:0-100",
    ]
    run("chess pairs --chromosome 2", sizes, 100, 75, out)
    assert out.read_text() == "chr2\t0\t100\tchr2\t0\t100\t0\t.\t+\t+\n"
    out.unlink()
    run("chess background --strand - chr1:50-200 100 60", out)
    assert out.read_text() == "chr1\t50\t150\t0\t.\t-\n"
    assert "neither a file nor a known assembly" in run("chess pairs hg99 100 10", out)[1]
    assert "over the limit" in run("chess background c:0-9000000 1 1", out)[1]


def test_oe_keeps_bin_names_and_merges_mirrored_entries(tmp_path, run):
    (tmp_path / "bins.bed").write_text("a 0 1 11\na 1 2 12\na 2 3 13\nb 0 1 14\n")
    (tmp_path / "m.txt").write_text("12 13 1\n11 12 3\n12 11 3\n11 14 6\n")
    run("chess oe", tmp_path / "m.txt", tmp_path / "bins.bed", tmp_path / "oe.txt")
    assert np.loadtxt(tmp_path / "oe.txt").tolist() == [[12, 13, 0.5], [11, 12, 1.5], [11, 14, 3]]


def test_filter_keeps_what_passes_every_test_sorted_and_scored(tmp_path, run):
    (tmp_path / "p").write_text("".join(f"c {9 - k} 20 d {k} 30 p{k} . + -\n" for k in range(4)))
    (tmp_path / "r").write_text(
        "ID\tSN\tssim\tz_ssim\np0\t.6\t.1\t-2\np1\t.5\t.2\t-2\np2\t.9\t.3\t-1.2\np3\tnan\tnan\tnan\n"
    )
    files = tmp_path / "r", tmp_path / "p", tmp_path / "out"
    assert run("chess filter --z-ssim leq -1.2 -n geq 0.6 --score SN", *files)[0] == 0
    assert (tmp_path / "out_REF").read_text() == "c\t7\t20\tp2\t0.9\t+\nc\t9\t20\tp0\t0.6\t+\n"
    assert (tmp_path / "out_QRY").read_text().startswith("d\t0\t30\tp0\t0.6\t-\n")
    run("chess filter -s g 0.2 --genome-scan", *files)
    assert (tmp_path / "out_genome_scan").read_text() == "c\t7\t20\tp2\t0.3\t+\n"
    assert "no column p_bg" in run("chess filter -p l 0.05", *files)[1]


def test_the_control_comparison_finds_the_planted_change(folder, tmp_path):
    files = [folder / name for name in ("a.cool", "changed.cool", "b.cool", "scan.bedpe")]
    table = chess_control(*files, tmp_path / "out.tsv")
    over_it = table[(table["start"] <= 700_000) & (table["end"] >= 900_000)]
    assert over_it["changed"].sum() == 1
    assert over_it["difference"].min() == table["difference"].min() < -0.1
    assert (tmp_path / "out_track.png").exists()


@pytest.mark.parametrize("statistic", ["z_bg", "ssim"])
def test_true_partners_beat_every_shuffle(folder, tmp_path, statistic):
    files = folder / "a.cool", folder / "b.cool", folder / "scan.bedpe"
    summary = chess_permute(*files, tmp_path, permutations=19, statistic=statistic)
    assert (summary["p"], summary["n_pairs"]) == (0.05, 12)
    assert json.loads((tmp_path / "permutation_test.json").read_text()) == summary


def test_features_are_placed_in_both_genomes_whatever_the_strand_and_size(folder, tmp_path):
    (tmp_path / "p").write_text(
        "1 500000 1100000 1 400000 1000000 ../$x$ . + -\n1 500000 1100000 1 400000 990000 y . + -\n"
        "1 0 100000 1 0 100000 tiny . + +\n"
    )
    files = tmp_path / "p", folder / "changed.cool", folder / "backwards.cool"
    found = chess_extract(*files, tmp_path, pictures=1)
    domain = found.query("ID == '../$x$' and change == 'lost in query'").squeeze()
    assert domain["shape"] == "domain-like"
    # The median filter rounds a square's corners, here those on the diagonal, by two bins.
    assert domain["reference_start1":"reference_end2"].tolist() == [700e3, 880e3, 720e3, 900e3]
    assert domain["query_start1":"query_end2"].tolist() == [620e3, 800e3, 600e3, 780e3]
    assert "y" in set(found["ID"])
    assert "too small" in (tmp_path / "extracted_pairs.tsv").read_text()
    assert len(list((tmp_path / "pictures").glob("*.png"))) == 1

    for _ in range(2):
        members = chess_crosscorrelate(tmp_path / "lost_features.tsv", files[0], tmp_path)
    assert len((tmp_path / "subregions_1_clusters_lost.tsv").read_text().splitlines()) == len(
        members
    )
    assert pd.read_csv(tmp_path / "clusters_lost.tsv", sep="\t")["shape"].tolist() == [
        "domain-like"
    ]


def test_depth_alone_is_not_a_gain(tmp_path, make_counts, write_cool):
    files = [
        write_cool(tmp_path / f"{reads}.cool", {"1": make_counts(60, reads)}, KR=1.0)
        for reads in (2000, 12000)
    ]
    (tmp_path / "p").write_text("1 0 600000")
    assert chess_extract(tmp_path / "p", *files, tmp_path, pictures=0)["n_pixels"].sum() < 100


def test_an_assembly_is_known_by_name(tmp_path, run):
    assert run("chess pairs --chromosome 21 hg38 46709983 1Mb", tmp_path / "out")[0] == 0
    assert [str(pair.query) for pair in read_pairs(tmp_path / "out")] == ["chr21:0-46709983"]


def test_an_error_is_shown_once_and_logged(tmp_path, run):
    status, said = run("chess -l", tmp_path / "log", "background", "c:0-9", 10, 1, tmp_path / "out")
    assert status == 1
    assert said.count("error: a window of 10 bp") == 1
    assert (tmp_path / "log").read_text() == said
