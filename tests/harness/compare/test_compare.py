import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from contactbench.errors import InputError
from contactbench.harness.compare.command import compare
from contactbench.harness.storage.store import open_pairs
from contactbench.models.hic.preparation import coarsegrain, prepare
from contactbench.scoring.kernels.features import compare_boundaries, compare_loops
from contactbench.scoring.kernels.tracks import insulation_track

QUICK = {"report": False, "workers": 1}


@pytest.mark.parametrize("name", ["fly", "human"])
def test_unthinned_windows_and_their_scores_are_the_published_preparations(data, tmp_path, name):
    with h5py.File(data / "hic/expected_windows.h5") as file:
        expected, maps = (
            dict(file[name].attrs),
            [file[name][s][:] for s in ("reference", "perturbed")],
        )
    (tmp_path / "w.bed").write_text(expected.pop("region").replace(":", "\t").replace("-", "\t"))
    files = [data / path for path in expected.pop("files").split(", ")]
    options = {"windows": tmp_path / "w.bed", "thin": False, "max_missing": 0.2}
    scores = compare(*files, tmp_path / "run", **options, **QUICK)
    with open_pairs(tmp_path / "run") as pairs:
        np.testing.assert_allclose(pairs[0], maps, rtol=2**-24, atol=1e-12)  # stored as float32
    # Rounding to float32 ties a few pixels that had different ranks.
    assert scores.loc[0, "spearman"] == pytest.approx(expected.pop("spearman"), abs=2e-8)
    assert scores.loc[0, list(expected)].to_dict() == pytest.approx(expected, abs=1e-8)


def test_coarsegraining_keeps_the_signal_and_leaves_deep_areas_alone(make_counts):
    counts = make_counts(50, reads=30).astype(float)
    balanced = counts.copy()
    balanced[7] = balanced[:, 7] = np.nan
    smooth = coarsegrain(balanced, counts)
    np.testing.assert_array_equal(np.isnan(smooth), np.isnan(balanced))
    assert np.nansum(smooth) == pytest.approx(np.nansum(balanced))
    assert (smooth == 0).sum() < (balanced == 0).sum() / 10
    deep = make_counts(64, reads=5000).astype(float)
    np.testing.assert_array_equal(coarsegrain(deep, deep), deep)


def test_a_deep_window_is_its_blurred_log_ratio_to_the_diagonal_means(make_counts):
    counts = make_counts(16, reads=5000).astype(float)
    distance = abs(np.subtract.outer(*[np.arange(16)] * 2))
    ratio = np.log(counts / np.array([np.diagonal(counts, d).mean() for d in range(16)])[distance])
    plain = ndimage.gaussian_filter(ratio * (distance > 1), 1, mode="constant", radius=2)
    np.testing.assert_allclose(prepare(counts, counts), plain, atol=1e-12)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, make_counts, write_cool):
    """b has a new domain at 0.7 to 0.9 Mb, and a gap at its start. chr2 is empty."""
    folder, empty = tmp_path_factory.mktemp("hi c"), np.zeros((50, 50), int)
    write_cool(folder / "a.cool", {"chr1": make_counts(seed=1), "chr2": empty})
    write_cool(folder / "a2.cool", {"chr1": make_counts(seed=2), "chr2": empty})
    write_cool(folder / "deep.cool", {"chr1": make_counts(reads=2400, seed=3), "chr2": empty})
    changed = make_counts(seed=4)
    changed[70:90, 70:90] *= 3
    gap = np.where(np.arange(200) < 6, np.nan, 0.03)
    write_cool(folder / "b.cool", {"1": changed, "2": empty}, weight=gap)
    write_cool(folder / "longer.cool", {"chr1": make_counts(160)})
    write_cool(folder / "raw.cool", {"chr1": make_counts(), "chr2": empty}, gc=0.5)
    uneven = np.random.default_rng(0).uniform(0.02, 0.04, 150)
    fractions = make_counts() * np.outer(uneven, uneven)
    write_cool(folder / "fractions.cool", {"chr1": fractions, "chr2": empty}, gc=0.5)
    return folder


@pytest.fixture(scope="module")
def scanned(folder):
    options = {"window": "500kb", "step": "100kb", "reference_replicates": [folder / "a2.cool"]}
    return compare(folder / "a.cool", folder / "b.cool", folder / "run", **options, **QUICK)


def test_the_planted_change_tops_the_scan_and_the_replicates_null(folder, scanned):
    top = scanned.loc[scanned["mse"].idxmax()]
    assert top["window_start"] <= 700_000 and top["window_end"] >= 900_000
    ranked = pd.read_csv(folder / "run/percentiles.tsv", sep="\t", index_col="id")
    assert ranked.loc[top["id"], ["mse", "spearman", "chess_ssim"]].tolist() == [100] * 3
    null = pd.read_csv(folder / "run/replicates/null.tsv", sep="\t", index_col="score")
    assert null.loc["mse", "count"] == scanned["mse"].count() == 10
    assert null.loc["mse", "99%"] < top["mse"] / 3


def test_exported_tracks_are_sorted_and_never_overlap(folder, scanned):
    def read(name):
        return pd.read_csv(folder / "run/tracks" / name, sep="\t", header=None, comment="#")

    for path in (folder / "run/tracks").glob("*.bedGraph"):
        if path.stat().st_size:
            track = read(path.name)
            assert (track[1].to_numpy()[1:] >= track[2].to_numpy()[:-1]).all(), path.name
    np.testing.assert_allclose(read("score_mse.bedGraph")[3], scanned["mse"].dropna(), rtol=5e-6)
    assert read("boundaries.bed")[1].is_unique
    assert not read("loops.bedpe").duplicated([1, 4]).any()


def test_one_windows_exports_are_its_tracks_and_calls_in_genomic_coordinates(data, tmp_path):
    (tmp_path / "w.bed").write_text("X 5000000 10000000")
    files = [data / f"chess/inputs/{name}.mcool" for name in ("wt", "zld")]
    compare(*files, tmp_path, windows=tmp_path / "w.bed", **QUICK)
    with open_pairs(tmp_path) as pairs:
        maps = pairs[0]

    def read(name):
        table = pd.read_csv(tmp_path / "tracks" / name, sep="\t", header=None, comment="#")
        starts = table.columns.intersection([1, 4])
        return table.assign(bins=((table[starts] - 5_000_000) // 25_000).to_numpy().tolist())

    for name, calls in (("boundaries.bed", compare_boundaries), ("loops.bedpe", compare_loops)):
        table = read(name)
        for change in ("shared", "gained", "lost"):
            listed = table.loc[table.iloc[:, -2] == change, "bins"].tolist()
            assert np.ravel(listed).tolist() == getattr(calls(*maps), change).ravel().tolist()
        assert table.iloc[:, -2].nunique() > 1
    track = read("insulation_perturbed.bedGraph")
    expected = insulation_track(maps[1].astype(float))[np.ravel(track["bins"].tolist())]
    np.testing.assert_allclose(track[3], expected, rtol=5e-5)  # five digits
    header = (tmp_path / "tracks/loops.bedpe").read_text().splitlines()[0]
    assert header.split("\t") == ["#chr1", "x1", "x2", "chr2", "y1", "y2", "name"]


def test_every_window_has_a_row_and_a_score_or_a_reason(folder, tmp_path):
    rows = {
        "": "1 200000 700000",
        "too small": "1 200000 300000",
        "too many missing bins": "1 0 500000",
        "past the end": "1 1200000 1700000",
        "unknown chromosome": "Z 0 500000",
        "empty chromosome": "2 0 500000",
    }
    (tmp_path / "w.bed").write_text("\n".join(rows.values()))
    options = {"windows": tmp_path / "w.bed", **QUICK}
    table = compare(folder / "a.cool", folder / "b.cool", tmp_path / "run", **options)
    assert table["reason"].str.partition(":")[0].tolist() == list(rows)
    assert table["mse"].notna().tolist() == [True] + [False] * 5
    assert table["missing_perturbed"][2] == 0.12
    with pytest.raises(InputError, match=r"max_missing was 0\.1 and is now 0\.2"):
        compare(folder / "a.cool", folder / "b.cool", tmp_path / "run", max_missing=0.2, **options)


def test_thinning_makes_a_deep_sample_as_noisy_as_a_shallow_one_either_way_round(
    folder, tmp_path, make_counts
):
    def maps(name, *files, **options):
        compare(
            *(folder / file for file in files),
            tmp_path / name,
            window=1_500_000,
            **options,
            **QUICK,
        )
        with open_pairs(tmp_path / name) as pairs:
            return *pairs[0], pairs.provenance["reads_kept"]

    shallow, thinned, kept = maps("thinned", "a.cool", "deep.cool")
    _, deep, _ = maps("whole", "a.cool", "deep.cool", thin=False)
    totals = [np.triu(make_counts(reads=n, seed=k), 2).sum() for n, k in ((300, 1), (2400, 3))]
    assert kept == [1, totals[0] / totals[1]]
    # In units of the shallow map's variance: 1 - 1/8 from its own source, 1 + 1/8 from another.
    assert np.std(thinned - deep) / np.std(shallow - deep) == pytest.approx(
        (7 / 9) ** 0.5, rel=0.05
    )
    np.testing.assert_array_equal(maps("swapped", "deep.cool", "a.cool")[0], thinned)


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        ("longer.cool", "--window 500kb", "chr1 is 1,500,000 and 1,600,000 bp long"),
        ("fractions.cool", "--window 500kb", "no balancing weights"),
        ("b.cool", "--window 50kb", "main cause (30 of them) is too small"),
        ("b.cool", "--window 9Mb", "past the end of every chromosome"),
        ("b.cool", "", "say which windows"),
        ("b.cool", "--window 500kb --chroms 7", "no chromosome '7'"),
        ("b.cool", "--window 500kb --max-missing 10", "a share, from 0 to 1"),
        ("b.cool", "--window 500kb --scorer sim", "no scorer called 'sim'"),
    ],
)
def test_bad_input_stops_before_any_map_is_made(folder, tmp_path, run, other, options, message):
    status, said = run(f"compare {options} --out", tmp_path, folder / "a.cool", folder / other)
    assert status == 1 and message in said
    assert not {"run.json", "maps.h5"} & {path.name for path in tmp_path.iterdir()}


def test_sparse_text_gives_the_coolers_maps(folder, tmp_path, make_counts):
    (tmp_path / "bins.bed").write_text("".join(f"1\t{k}0000\t{k + 1}0000\n" for k in range(150)))
    counts, weights = make_counts(seed=1), np.random.default_rng(0).uniform(0.02, 0.04, 150)
    for name, scale in (("balanced", np.outer(weights, weights)), ("scaled", 9e-4), ("counts", 1)):
        np.savetxt(tmp_path / name, np.c_[*np.nonzero(counts), (counts * scale)[counts > 0]], "%g")
    options = {"bins": tmp_path / "bins.bed", "window": "1500kb", "crop": 8, **QUICK}
    with pytest.raises(InputError, match="--no-thin"):
        compare(folder / "a.cool", tmp_path / "balanced", tmp_path / "run", **options)
    both_balanced = compare(folder / "raw.cool", tmp_path / "counts", tmp_path / "y", **options)
    assert 0 < both_balanced["mse"][0] < 0.05
    row = compare(folder / "a.cool", f"{tmp_path}/counts@NONE", tmp_path / "run", **options).loc[0]
    assert (row["map_start"], row["n_bins"]) == (80_000, 134)
    assert row["mse"] < 1e-12
    assert (
        compare(folder / "a.cool", tmp_path / "scaled", tmp_path / "x", **options)["mse"][0] < 1e-12
    )


@pytest.mark.parametrize("thin", [True, False])
def test_a_constant_factor_on_a_coolers_values_changes_no_map(
    tmp_path, make_counts, write_cool, thin
):
    def maps(factor):
        files = []
        for reads in (60, 150):
            chroms = {"1": factor * make_counts(60, reads)}
            files.append(f"{write_cool(tmp_path / f'{reads} {factor}.cool', chroms)}@NONE")
        compare(*files, tmp_path / str(factor), window="600kb", thin=thin, **QUICK)
        with open_pairs(tmp_path / str(factor)) as pairs:
            return pairs[0]

    counted = maps(1)
    for factor in (0.001, 10):
        np.testing.assert_allclose(maps(factor), counted, rtol=0, atol=2e-7)


def test_juicers_domain_list_gives_windows_and_its_loop_list_is_refused(folder, tmp_path):
    header = "chr1\tx1\tx2\tchr2\ty1\ty2\tcolor\tscore\n"
    files, options = (folder / "a.cool", folder / "a2.cool"), {"windows": tmp_path / "w", **QUICK}
    (tmp_path / "w").write_text(header + "1\t200000\t700000\t1\t200000\t900000\t255,255,0\t0.9\n")
    with pytest.raises(InputError, match=r"line 2.* starts a second region"):
        compare(*files, tmp_path / "run", **options)
    (tmp_path / "w").write_text(header + "1\t200000\t700000\t1\t2e+05\t7e+05\t255,255,0\t0.9\n")
    scores = compare(*files, tmp_path / "run", **options)
    assert scores["id"].tolist() == ["1:200000-700000"] and scores["mse"][0] > 0


def test_unmatched_chromosomes_are_shown_beside_the_files_own(folder, tmp_path):
    (tmp_path / "w.bed").write_text("NC_000001.11 0 500000")
    with pytest.raises(InputError, match=r"has no NC_000001\.11 \(it has chr1, chr2\)"):
        compare(folder / "a.cool", folder / "b.cool", tmp_path, windows=tmp_path / "w.bed", **QUICK)


def test_two_npy_maps_with_a_plug_in_and_a_report(tmp_path, make_counts, run):
    counts = [make_counts(60, layout=k).astype(float) for k in (0, 1)]
    maps = [prepare(c, c) for c in counts]
    for name, values in (("a", maps[0]), ("b", maps[1]), ("counts", counts[0])):
        np.save(tmp_path / name, values)
    (tmp_path / "mine.py").write_text("def peak(a, b):\n    return abs(a - b).max()\n")
    options = "--workers", 1, "--scorer", f"{tmp_path}/mine.py:peak", "--out", tmp_path / "run"
    status, said = run("compare", tmp_path / "a.npy", tmp_path / "counts.npy", *options)
    assert status == 1 and "raw counts" in said
    assert run("compare", tmp_path / "a.npy", tmp_path / "b.npy", *options)[0] == 0
    row = pd.read_csv(tmp_path / "run/scores.tsv", sep="\t").loc[0]
    assert row["peak"] == pytest.approx(abs(maps[0] - maps[1]).max(), rel=1e-6)
    assert (tmp_path / "run/report.html").exists()
