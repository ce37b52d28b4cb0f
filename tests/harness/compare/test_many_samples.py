import shutil

import numpy as np
import pandas as pd
import pytest

from contactbench.errors import InputError
from contactbench.harness.analyze.command import analyze
from contactbench.harness.compare.chromosomes import chromosome_reader
from contactbench.harness.compare.command import compare
from contactbench.harness.score.command import score
from contactbench.harness.storage.store import open_pairs
from contactbench.models.hic import sample_pairs
from contactbench.models.hic.samples import Sample

QUICK = {"window": "250kb", "report": False, "workers": 1}
ROWS = ["0.cool\twt\t1", "1.cool\twt\t2", "2.cool\tko\t1", "3.cool\tko\t2"]

PLUG_INS = """
import contactbench as cb

@cb.scorer
def deeper(a, b, *, counts):
    return counts[1].sum() - counts[0].sum()

@cb.scorer(whole="chromosome")
def deeper_overall(a, b, start, end):
    return b.counts.sum() - a.counts.sum()
"""


def table(path, **options):
    return pd.read_csv(path, sep="\t", **options)


def write_samples(path, rows, header="file\tcondition\treplicate"):
    path.write_text("\n".join([header, *rows]) + "\n")
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory, make_counts, write_cool):
    folder = tmp_path_factory.mktemp("samples")
    return [
        write_cool(
            folder / f"{k}.cool",
            {
                c: make_counts(100, 300 + 100 * k, c_seed + k // 2, k)
                for c_seed, c in enumerate("12")
            },
        )
        for k in range(4)
    ]


@pytest.fixture(scope="module")
def listed(files):
    return write_samples(files[0].with_name("samples.tsv"), ROWS)


@pytest.fixture(scope="module")
def compared(listed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    compare(samples=listed, out=folder, **QUICK)
    return folder


@pytest.fixture
def out(compared, tmp_path):
    return shutil.copytree(compared, tmp_path / "out")


def test_each_pair_has_the_scores_and_tracks_of_its_two_files_alone(files, tmp_path):
    options = QUICK | {"thin": False, "step": "50kb"}  # enough windows for CHESS's background
    options["scorers"] = ["tadcompare", "h1d_isc"]  # they have tracks of their own
    many = compare(*files[:3], out=tmp_path / "many", tracks_of="2,1", **options)
    two = compare(files[1], files[2], tmp_path / "two", **options)
    own = many.query("sample_reference == '1' and sample_perturbed == '2'")
    names = two.columns[two.columns.get_loc("reason") + 1 :]
    assert two["chess_z_bg"].notna().any()
    np.testing.assert_allclose(own[names], two[names], rtol=1e-5)
    assert [path.name for path in (tmp_path / "many/tracks").iterdir()] == ["1_vs_2"]
    for path in (tmp_path / "two/tracks").iterdir():
        if "_bg" not in path.name:  # its last digit depends on the order of a sum
            assert (tmp_path / "many/tracks/1_vs_2" / path.name).read_text() == path.read_text()


def test_maps_are_shared_and_thinned_to_one_depth(compared):
    with open_pairs(compared) as pairs:
        assert (len(pairs), pairs.map_ids.max() + 1) == (6 * 8, 4 * 8)
    depths = table(compared / "samples/depths.tsv")
    np.testing.assert_allclose(depths["reads"] * depths["kept_share"], depths["reads"].min())


def test_a_chromosome_that_one_file_lacks_is_not_taken_for_depth(make_counts, write_cool, tmp_path):
    paths = [
        write_cool(tmp_path / f"{k}.cool", {c: make_counts(50, seed=k) for c in chroms})
        for k, chroms in enumerate(["12", "12", "1"])
    ]
    compare(paths, tmp_path / "out", **QUICK)
    assert table(tmp_path / "out/samples/depths.tsv")["kept_share"].min() > 0.97


@pytest.mark.slow
def test_tables_and_figures_follow_scorers_of_every_kind(out, tmp_path):
    (tmp_path / "mine.py").write_text(PLUG_INS)
    scores = score(out, scorers=tmp_path / "mine.py", only=True, workers=1)
    assert {path.stem for path in (out / "samples/matrices").iterdir()} == {
        "deeper",
        "deeper_overall",
    }
    for name in ("deeper", "deeper_overall"):
        matrix = table(out / f"samples/matrices/{name}.tsv", index_col="sample")
        means = scores.groupby(["sample_reference", "sample_perturbed"])[name].mean()
        assert [matrix.loc[b, a] for a, b in means.index] == pytest.approx(means.tolist())
        # Differences add up only if each pair was given its own two samples.
        assert means["wt_1", "ko_2"] == pytest.approx(means["wt_1", "ko_1"] + means["ko_1", "ko_2"])
        assert means.abs().min() > 0
    analyze(out, scores=["deeper"], workers=1)
    drawn = {path.stem for path in (out / "figures").glob("samples*.png")}
    assert drawn == {"samples.deeper", "samples_by_chromosome.deeper"}


def test_a_chromosome_is_read_once_for_all_pairs_of_a_sample(out, monkeypatch):
    reads, read = [], Sample.chromosome

    def counted(sample, chrom, weights):
        reads.append(chrom)
        return read(sample, chrom, weights)

    monkeypatch.setattr(Sample, "chromosome", counted)
    totals = []
    for row in range(6):
        reference, _ = chromosome_reader(out / "maps.h5")("1", row)
        totals.append(reference.counts.sum())
        reference.counts.data[:] = 0
    assert len(reads) == 4
    assert min(totals) > 0


def test_the_report_opens_with_conditions_against_replicates(out):
    findings = analyze(out, scores=["mse"], workers=1).read_text().partition('class="findings"')[2]
    assert "By mse, wt and ko differ more than their replicates do" in findings[:300]
    assert "4 samples cannot give under 0.33" in findings


def test_other_tracks_replace_the_earlier_ones(listed, out):
    assert [path.name for path in (out / "tracks").iterdir()] == ["wt_1_vs_ko_1"]
    compare(samples=listed, out=out, tracks_of="wt_1,wt_2", **QUICK)
    assert [path.name for path in (out / "tracks").iterdir()] == ["wt_1_vs_wt_2"]


@pytest.mark.slow
def test_the_command_line_takes_many_files_and_says_what_they_cannot_show(files, run, tmp_path):
    status, _ = run("compare --window 1Mb --no-report --workers 1 --out", tmp_path, *files[:3])
    assert status == 0
    report = analyze(tmp_path, scores=["mse"], workers=1).read_text()
    assert "without replicates" in report
    assert not (tmp_path / "samples/conditions.tsv").exists()


@pytest.mark.slow
def test_names_that_look_like_numbers_headers_or_markup_stay_text(files, tmp_path):
    rows = [f"{files[0]},1,007", f"{files[1]},1,sample", f"{files[2]},<b>,=1+1"]
    path = write_samples(tmp_path / "s.csv", rows, "File,Condition,Name")
    compare(samples=path, out=tmp_path / "out", **QUICK | {"window": "1Mb"})
    header = (tmp_path / "out/samples/matrices/mse.tsv").read_text().splitlines()[0]
    assert header.split("\t")[1:] == ["007", "sample", "'=1+1"]
    report = analyze(tmp_path / "out", scores=["mse"], workers=1).read_text()
    assert "By mse, 1 and &lt;b&gt; share too few windows for a verdict" in report


@pytest.mark.slow
def test_the_report_of_two_files_shows_their_replicates_null(files, tmp_path):
    compare(files[0], files[2], tmp_path, reference_replicates=files[1], **QUICK)
    report = analyze(tmp_path, scores=["mse"], workers=1).read_text()
    n_above = (table(tmp_path / "percentiles.tsv")["mse"] > 95).sum()
    assert f"By mse, {n_above} of 8 windows lie above the 95th percentile" in report
    assert "The perturbed sample has no replicate" in report


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:1], "only sample"),
        ([*ROWS, "0.cool\tko\t3"], "given twice"),
        ([*ROWS, "9.cool\tko\t3"], "line 6: .* is not a file"),
        ([*ROWS[:3], "3.cool\tko\t1"], "line 5: replicate '1' is used twice"),
        ([*ROWS[:3], "3.cool\tKO\t2"], "only in its capitals"),
        ([*ROWS[:3], "3.cool\t\t2"], "condition '' is empty"),
        ([f"0.cool\twt\t{k}" for k in range(101)], "5,050 pairs"),
    ],
)
def test_a_bad_table_is_refused_before_anything_is_written(files, rows, message, tmp_path):
    path = write_samples(files[0].with_name("bad.tsv"), rows)
    with pytest.raises(InputError, match=message):
        compare(samples=path, out=tmp_path / "out", **QUICK)
    assert not (tmp_path / "out").exists()


def test_too_many_pairs_are_refused_with_the_number_that_fits(listed, tmp_path, monkeypatch):
    monkeypatch.setattr(sample_pairs, "MAX_PAIRS", 40)
    with pytest.raises(InputError, match=r"48 pairs of maps.* at most 6 windows"):
        compare(samples=listed, out=tmp_path / "out", **QUICK)


def test_a_table_of_several_sets_or_bin_sizes_needs_a_choice(data, tmp_path):
    options = {"samples": data / "measured/samples.tsv", "out": tmp_path, **QUICK}
    with pytest.raises(InputError, match=r"'ctcf', 'rad21', .* choose one with --set"):
        compare(**options)
    with pytest.raises(InputError, match="100000 and 50000 bp"):
        compare(sample_set="recovery", **options)


@pytest.mark.parametrize(
    ("name", "lowest_ratio", "fewest_apart"), [("ctcf", 1.2, 6), ("rad21", 3, 8)]
)
def test_real_conditions_separate_from_replicates(data, name, lowest_ratio, fewest_apart, tmp_path):
    windows = {"ctcf": {"windows": data / "measured/ctcf_windows.bed"}, "rad21": {"window": "20Mb"}}
    options = {"sample_set": name, "report": False, "workers": 1, **windows[name]}
    compare(samples=data / "measured/samples.tsv", out=tmp_path, **options)
    mse = table(tmp_path / "samples/conditions.tsv", index_col="score").loc["mse"]
    assert mse["ratio_low"] > lowest_ratio
    assert mse["n_windows_apart"] >= fewest_apart
    assert mse["p_samples"] == mse["lowest_p"]
