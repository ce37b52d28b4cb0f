"""Against the outputs of CHESS 0.3.8, by the commands that made them."""

import shlex

import h5py
import numpy as np
import pandas as pd
import pytest

from contactbench.scoring.chess.similarity import signal_to_noise, ssim

SIM_CASES = """scan_mcool scan_hic real_bg mixed mixed_a7 mixed_r05 mixed_keep coarse bg_query
bg_limit_a7 bg_regions bg_swapped nanweight sparse_1based sparse_0based oe_input""".split()  # noqa: SIM905

# Where the original is at fault, the right answer is that of another case.
CORRECTED = {"nanweight": "mixed", "sparse_0based": "sparse_1based"}


@pytest.fixture
def rerun(chess_data, tmp_path, monkeypatch, run):
    """Run a case's command with the prefix added; returns our output and the original's."""
    monkeypatch.chdir(chess_data)
    commands = pd.read_csv("commands.tsv", sep="\t", index_col="case")["command"]

    def rerun(case, keep_dot=False):
        words = shlex.split(commands[case])
        place = max(k for k, word in enumerate(words) if word.startswith("expected/"))
        theirs = chess_data / words[place]
        words[place] = ours = tmp_path / theirs.name
        if "inputs/mixed.bedpe" in words and not keep_dot:
            # The original takes a dot for the strand opposite to +, so it scored these as + and -.
            pairs = (chess_data / "inputs/mixed.bedpe").read_text().replace("\t+\t.\n", "\t+\t-\n")
            words[words.index("inputs/mixed.bedpe")] = copy = tmp_path / "mixed.bedpe"
            copy.write_text(pairs)
        assert run(*words)[0] == 0
        return ours, theirs

    return rerun


def read(path):
    return pd.read_csv(path, sep="\t", index_col="ID")


@pytest.mark.parametrize("case", SIM_CASES)
def test_sim_gives_the_originals_scores(rerun, case):
    ours, theirs = rerun(case)
    ours, theirs = read(ours), read(theirs.with_stem(CORRECTED.get(case, case)))
    assert list(ours.columns[: theirs.shape[1]]) == list(theirs.columns)
    assert ((ours["reason"] != ".") == ours["ssim"].isna()).all()
    ours = ours.drop(index="unknown_chrom", errors="ignore")
    assert list(ours.index) == list(theirs.index)
    np.testing.assert_allclose(ours["SN"], theirs["SN"], rtol=1e-9)
    np.testing.assert_allclose(ours[["ssim", "z_ssim"]], theirs[["ssim", "z_ssim"]], 0, 1e-9)


def test_a_dot_gives_the_originals_score_for_the_forward_strand(rerun, chess_data):
    ours, theirs = map(read, rerun("mixed", keep_dot=True))
    pairs = pd.read_csv(chess_data / "inputs/mixed.bedpe", sep="\t", header=None, comment="#")
    pairs = pairs.set_index(6)
    forward = (pairs == pairs.loc["strand_dot"].mask(pairs.columns == 9, "+")).all(axis=1).idxmax()
    assert ours["ssim"]["strand_dot"] == pytest.approx(theirs["ssim"][forward], abs=1e-9)
    assert abs(ours["ssim"]["strand_dot"] - theirs["ssim"]["strand_dot"]) > 0.1


def test_the_originals_results_are_filtered_with_their_own_pairs_alone(chess_data, tmp_path, run):
    def filtered(results, pairs):
        files = chess_data / "expected" / results, chess_data / pairs, tmp_path / "out"
        return run("chess filter -s geq -1 --genome-scan", *files)

    assert filtered("mixed.tsv", "inputs/mixed.bedpe")[0] == 0  # which lacks one pair's row
    scored = read(chess_data / "expected/mixed.tsv")["ssim"].dropna()
    kept = pd.read_csv(tmp_path / "out_genome_scan", sep="\t", header=None)
    assert set(kept[3]) == set(scored.index)
    assert "is not a pair of" in filtered("scan_mcool.tsv", "inputs/extract.bedpe")[1]


def test_every_unscored_pair_has_its_cause(rerun):
    causes = read(rerun("mixed")[0])["reason"].str.partition(":")[0]
    assert causes[["bins19", "mask_block", "outside", "unknown_chrom"]].tolist() == [
        "too small",
        "too many missing bins",
        "past the end",
        "unknown chromosome",
    ]


@pytest.mark.parametrize(
    ("case", "pair", "key"),
    [
        ("bg_query", "even", "even"),
        ("bg_query", "unequal_rev", "unequal_rev"),
        ("bg_query", "mask_few", "mask_few"),
        ("bg_swapped", "same", "swapped_same"),
    ],
)
def test_background_statistics_leave_out_the_partner_and_rejected_windows(
    rerun, chess_data, case, pair, key
):
    row = read(rerun(case)[0]).loc[pair]
    scores = np.load(chess_data / "expected/intermediates.npz")[f"{key}_background"]
    scores = np.delete(scores, np.nanargmin(abs(scores - row["ssim"])))
    scores = scores[~np.isnan(scores)]
    assert row["n_bg"] == len(scores)
    assert row["p_bg"] == pytest.approx((1 + (scores >= row["ssim"]).sum()) / (1 + len(scores)))
    assert row["z_bg"] == pytest.approx((row["ssim"] - scores.mean()) / scores.std(), abs=1e-9)


def test_pairs_and_oe_write_the_originals_files(rerun):
    ours, theirs = rerun("pairs")
    assert ours.read_text() == theirs.read_text()
    for case in ("oe_ref", "oe_qry"):
        np.testing.assert_allclose(*map(np.loadtxt, rerun(case)), rtol=1e-6)


def test_background_windows_are_the_originals_made_0_based(rerun):
    ours, theirs = (pd.read_csv(path, sep="\t", header=None) for path in rerun("background"))
    theirs[[1, 2]] -= 1
    pd.testing.assert_frame_equal(ours, theirs)


def test_statistics_of_the_published_akita_pairs(data):
    published = pd.read_csv(data / "chess/akita_pairs.tsv", sep="\t")
    assert len(published) == 13
    with h5py.File(data / "maps/example_pairs.h5") as maps:
        for row in published.itertuples():
            logs = (maps[row.stem][side][:].astype(float) for side in ("reference", "perturbed"))
            x, y = (np.nan_to_num(np.exp(log), nan=1) for log in logs)
            assert (ssim(x, y), ssim(x, y, 7)) == pytest.approx((row.ssim, row.ssim_a7), abs=1e-9)
            assert signal_to_noise(x, y) == pytest.approx(row.SN, rel=1e-9)


@pytest.mark.parametrize("tag", ["gained", "lost"])
def test_the_originals_feature_files_give_its_correlations_and_clusters(rerun, tag):
    ours, theirs = rerun(f"cc_{tag}")
    name = f"correlation_dataframe_{tag}.csv"
    matrices = (pd.read_csv(folder / name, index_col=0) for folder in (ours, theirs))
    pd.testing.assert_frame_equal(*matrices, rtol=1e-9, atol=0)
    name = f"subregions_2_clusters_{tag}.tsv"
    assert (ours / name).read_text() == (theirs / name).read_text()


def test_each_of_the_originals_features_is_found_at_its_place(chess_data, tmp_path, run):
    inputs = chess_data / "inputs"
    files = inputs / "extract.bedpe", inputs / "wt.mcool@25000", inputs / "zld.mcool@25000"
    assert run("chess extract --pictures 0", *files, tmp_path)[0] == 0
    pairs = pd.read_csv(files[0], sep="\t", header=None)
    shares = []
    for change in ("gained", "lost"):
        ours = pd.read_csv(tmp_path / f"{change}_features.tsv", sep="\t")
        boxes = ours.loc[:, "reference_start1":"reference_end2"]
        assert not boxes.duplicated().any()
        assert (ours["reference_start1"] <= ours["reference_start2"]).all()
        for line in (chess_data / f"expected/features/{change}_features.tsv").open():
            pair, _, left, right, top, bottom = map(int, line.split(",")[:6])
            start, end = pairs.loc[pair, [1, 2]]
            n_bins = (end - start) // 25_000
            centre = (n_bins - 1) / 2
            scale = (n_bins - 1) / ((round(0.7 * n_bins) - 1) * np.sqrt(2))
            x, y = np.mgrid[left:right, top:bottom]
            turned_back = [centre + scale * (x + y - 2 * centre), centre + scale * (x - y)]
            i, j = start + 25_000 * (np.sort(turned_back, axis=0) + 0.5)
            share, area_bp2 = max(
                (((a <= i) & (i <= b) & (c <= j) & (j <= d)).mean(), (b - a) * (d - c))
                for a, b, c, d in boxes[ours["ID"] == pair].to_numpy()
            )
            # Their box is turned by 45 degrees, so its corners may lie outside ours.
            assert share >= 0.5, (change, line[:20])
            assert area_bp2 < 0.2 * (end - start) ** 2, "so large a box would hold anything"
            shares.append(share)
    assert len(shares) == 44
    assert np.mean(shares) > 0.88
