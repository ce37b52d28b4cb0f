import sys

import cooler
import h5py
import hictkpy
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench.errors import InputError
from contactbench.models.hic import band as band_module
from contactbench.models.hic import cool
from contactbench.models.hic.band import Band
from contactbench.models.hic.contacts import BinRange
from contactbench.models.hic.expected import ObservedOverExpected
from contactbench.models.hic.reader import open_contacts
from contactbench.regions import Region, base_pairs


def test_every_reference_file_opens_and_holds_contacts(data):
    sources = [
        f"{path}@100000" if "two_resolutions" in path.name else path
        for folder in ("hic", "chess/inputs")
        for path in (data / folder).iterdir()
        if path.suffix in (".cool", ".mcool", ".hic")
    ]
    assert len(sources) == 16
    for source in sources:
        file = open_contacts(source)
        blocks = (part for chrom in file.lengths for part in Band(file, 30).blocks(chrom))
        assert any(part.values.sum() > 0 for part in blocks), source


@pytest.mark.parametrize(
    ("name", "bin_bp", "method", "region"),
    [
        ("hic/fly_v9.hic", 100_000, "ICE", Region("chr3L", 2_000_000, 9_000_000)),
        ("hic/nsd2_low_50kb.hic", 50_000, "KR", Region("22", 17_000_000, 24_000_000)),
        ("hic/fly_two_resolutions.mcool", 100_000, "weight", Region("chrX", 0, 5_000_000)),
    ],
)
def test_default_balancing_agrees_with_hictk(data, monkeypatch, name, bin_bp, method, region):
    monkeypatch.setattr(band_module, "_BLOCK_PIXELS", 2000)  # so that a window spans several
    file = open_contacts(f"{data / name}@{bin_bp}")
    window = file.locate(region)
    ours = Band(file, window.n_bins).balanced(window)
    theirs = hictkpy.File(data / name, bin_bp).fetch(str(region), normalization=method).to_numpy()
    assert file.normalization == method
    np.testing.assert_allclose(np.nan_to_num(ours), np.nan_to_num(theirs), rtol=1e-6)


@pytest.mark.parametrize("method", ["KR", "VC", "SCALE"])
def test_weights_that_divide_are_not_multiplied(data, method):
    uri = f"{data}/hic/fly_two_resolutions.mcool::resolutions/100000"
    file = open_contacts(f"{uri}@{method}")
    counts = cooler.Cooler(uri).matrix(balance=False).fetch("chr2R:5000000-9000000")
    divisors = cooler.Cooler(uri).bins().fetch("chr2R:5000000-9000000")[method].to_numpy()
    balanced = Band(file, 40).balanced(BinRange("chr2R", 50, 90))
    np.testing.assert_allclose(balanced, counts / np.outer(divisors, divisors))


def test_version_9_expected_values_are_read_from_the_footer(data):
    file = open_contacts(f"{data}/hic/fly_v9.hic@NONE")
    sums, n_pixels, observed = np.zeros(400), np.zeros(400), {}
    for chrom, length_bp in file.lengths.items():
        rows, columns, values = file.pixels(BinRange(chrom, 0, 400), 400)
        sums += np.bincount(columns - rows, values, 400)
        # The format counts whole bins only, and scales one curve to each chromosome's reads.
        observed[chrom] = values.sum(), (length_bp // file.bin_bp - np.arange(400)).clip(0)
        n_pixels += observed[chrom][1]
    curve = sums / n_pixels.clip(1)
    reads, own_pixels = observed["chr2L"]
    expected = curve * reads / (curve @ own_pixels)
    np.testing.assert_allclose(file.stored_expected("chr2L")[:200], expected[:200], rtol=1e-6)


def test_ice_weights_give_the_same_observed_over_expected_in_either_format(data):
    hic, cooled = (
        ObservedOverExpected(open_contacts(data / "hic" / name), 80)[BinRange("chr3R", 100, 180)]
        for name in ("fly_v9.hic", "fly_two_resolutions.mcool@100000")
    )
    np.testing.assert_allclose(hic, cooled, rtol=1e-5)


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        ("", "several resolutions; choose from 100000, 1000000"),
        ("@5000", "no resolution of 5000 bp; choose from 100000, 1000000"),
        ("::resolutions/5000", "choose from 100000, 1000000"),
        ("@100000@ICE", "no normalisation 'ICE'; choose from KR, SCALE"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(data, suffix, message):
    with pytest.raises(InputError, match=message):
        open_contacts(f"{data}/hic/fly_two_resolutions.mcool{suffix}").weights("chrX")


def test_a_file_without_weights_gives_raw_counts_only_when_asked(data):
    path = data / "hic/mouse_capture_unbalanced.cool"
    with pytest.raises(InputError, match="no balancing weights"):
        open_contacts(path, balance=False).require_weights()
    assert "balanced here" in open_contacts(path).describe()
    assert "not balanced" in open_contacts(f"{path}@NONE").describe()


@pytest.mark.parametrize("name", ["wt.hic", "wt.mcool"])
def test_a_file_that_is_cut_short_is_refused(chess_data, tmp_path, name):
    content = (chess_data / "inputs" / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match="cut short"):
        open_contacts(tmp_path / name)


def test_an_error_page_saved_as_a_cooler_is_refused(tmp_path):
    (tmp_path / "a.cool").write_text("<html>Not found</html>")
    with pytest.raises(InputError, match="saved error page"):
        open_contacts(tmp_path / "a.cool")


@pytest.fixture(scope="module")
def small(tmp_path_factory, make_counts, write_cool):
    counts = make_counts(90, reads=20)
    path = tmp_path_factory.mktemp("with space") / "me@lab.cool"
    write_cool(
        path, {"chr1": make_counts(30), "chr2": counts, "chr3": make_counts(25)}, [(40, 130, 9)]
    )
    return path, counts


@given(first=st.integers(0, 89), n_bins=st.integers(1, 40), block=st.integers(1, 3000))
def test_a_window_does_not_depend_on_how_the_file_is_cut_into_blocks(small, first, n_bins, block):
    path, counts = small
    stop = min(first + n_bins, 90)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(band_module, "_BLOCK_PIXELS", block)
        patch.setattr(cool, "_PIXELS_AT_ONCE", 100 + block)
        window = Band(open_contacts(path), 40).counts(BinRange("chr2", first, stop))
    np.testing.assert_array_equal(window, counts[first:stop, first:stop])


def test_only_the_band_is_kept(small):
    rows, columns, values = open_contacts(small[0]).pixels(BinRange("chr2", 0, 90), 5)
    assert (columns - rows).max() == 4
    assert values.sum() == np.triu(np.tril(small[1], 4)).sum()


def test_thinning_agrees_between_overlapping_windows_and_follows_its_seed(small):
    def thinned(seed, first):
        return Band(open_contacts(small[0]), 60, 0.25, seed).counts(
            BinRange("chr2", first, first + 60)
        )

    np.testing.assert_array_equal(thinned(1, 0)[20:, 20:], thinned(1, 20)[:40, :40])
    assert (thinned(1, 0) != thinned(2, 0)).any()
    reads = np.triu(small[1][:60, :60]).sum()
    binomial_sd = (reads * 0.25 * 0.75) ** 0.5
    assert np.triu(thinned(1, 0)).sum() == pytest.approx(0.25 * reads, abs=3 * binomial_sd)


def test_a_bin_with_only_trans_reads_counts_towards_the_expected(tmp_path, write_cool):
    counts = np.full((4, 4), 6)
    counts[2:] = counts[:, 2:] = 0
    path = write_cool(tmp_path / "a.cool", {"1": np.ones((2, 2), int), "2": counts}, [(0, 4, 1)])
    file = open_contacts(path)
    assert np.isnan(file.weights("2")).tolist() == [False, False, False, True]
    # Three covered bins hold two diagonal pixels, and one of their two neighbouring pairs.
    assert ObservedOverExpected(file, 4)[BinRange("2", 0, 4)][0] == pytest.approx([1.5, 2, 1, 1])


def test_bins_of_varying_size_are_located_by_their_edges(tmp_path):
    bins = pd.DataFrame(
        {"chrom": "1", "start": [0, 10, 50, 55], "end": [10, 50, 55, 90], "weight": 1.0}
    )
    pixels = pd.DataFrame({"bin1_id": [0], "bin2_id": [1], "count": [3]})
    cooler.create_cooler(str(tmp_path / "a.cool"), bins, pixels)
    assert open_contacts(tmp_path / "a.cool").locate(Region("chr1", 10, 51)) == BinRange("1", 1, 3)


def test_an_older_mcools_numbered_levels_are_chosen_by_bin_size(tmp_path, small):
    path = tmp_path / "old.mcool"
    cooler.coarsen_cooler(str(small[0]), f"{path}::0", 2, chunksize=10**6)
    cooler.fileops.cp(str(small[0]), f"{path}::1")
    window = Band(open_contacts(f"{path}@10000"), 90).counts(BinRange("chr2", 0, 90))
    np.testing.assert_array_equal(window, small[1])
    assert open_contacts(f"{path}::0").bin_bp == 20_000
    with pytest.raises(InputError, match="choose from 10000, 20000"):
        open_contacts(path)


def test_a_square_cooler_is_read_only_if_it_is_symmetric(tmp_path, make_counts):
    def read(counts):
        i, j = np.nonzero(counts)
        pixels = pd.DataFrame({"bin1_id": i, "bin2_id": j, "count": counts[i, j]})
        bins = cooler.binnify(pd.Series({"1": 300}), 10)
        square = {"symmetric_upper": False, "triucheck": False}
        cooler.create_cooler(str(tmp_path / "a.cool"), bins, pixels, **square)
        return open_contacts(tmp_path / "a.cool").pixels(BinRange("1", 5, 15), 12)

    counts = make_counts(30, reads=10)
    assert read(counts).values.sum() == np.triu(np.tril(counts, 11))[5:15].sum()
    lopsided = counts.copy()
    lopsided[20, 12] += 1
    for matrix in (lopsided, lopsided.T, np.triu(counts), np.tril(counts)):
        with pytest.raises(InputError, match="not symmetric"):
            read(matrix)


def test_unsigned_indexes_are_read(tmp_path, make_counts, write_cool):
    counts = make_counts(30)
    counts[-1, -1] = counts[10] = counts[:, 10] = 0
    path = write_cool(tmp_path / "a.cool", {"1": make_counts(20), "2": counts})
    with h5py.File(path, "r+") as file:
        for name in ("indexes/bin1_offset", "indexes/chrom_offset", "pixels/bin2_id"):
            values = file[name][:].astype(np.uint64)
            del file[name]
            file[name] = values
    file = open_contacts(path)
    np.testing.assert_array_equal(Band(file, 30).counts(BinRange("2", 0, 30)), counts)
    assert np.flatnonzero(np.isnan(file.weights("2"))).tolist() == [10]


def test_without_hictkpy_only_hic_files_are_refused(tmp_path, small, monkeypatch):
    monkeypatch.setitem(sys.modules, "hictkpy", None)
    monkeypatch.delitem(sys.modules, "contactbench.models.hic.juicer", raising=False)
    assert open_contacts(small[0]).weights("chr2").shape == (90,)
    (tmp_path / "a.hic").write_bytes(b"HIC\0")
    with pytest.raises(InputError, match="needs hictkpy"):
        open_contacts(tmp_path / "a.hic")


@pytest.fixture
def sparse(tmp_path):
    def sparse(matrix, bins="c 0 10\nc 10 20\nc 20 30\n"):
        (tmp_path / "m.txt").write_bytes(matrix.encode())
        (tmp_path / "bins.bed").write_bytes(bins.encode())
        file = open_contacts(tmp_path / "m.txt", tmp_path / "bins.bed")
        return Band(file, 3).counts(file.locate(Region("c", 0, 20))).tolist()

    return sparse


@pytest.mark.parametrize(
    "saved",
    [
        ("0\t0\t4.5\n0\t1\t2\n1\t2\t1\n",),
        ("\ufeff# note\r\n0 0 4.5\r\n\r\n1 0 2\r\n0 1 2\r\n1 1 nan\r\n1 2 1",),
        ("0 0 4.5\n0 1 2\n", "c 1 10\nc 11 20\nc 21 30\n"),
        ("7 7 4.5\n3 7 2\n", "c 10 20 3\nc 0 10 7\nc 20 30 1\n"),
    ],
    ids=["plain", "both triangles and Windows", "1-based bins", "named bins in any order"],
)
def test_sparse_text_as_people_save_it(sparse, saved):
    assert sparse(*saved) == [[4.5, 2], [2, 0]]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ("0 1 2\n1 0 3\n", "both 2 and 3"),
        ("0 25000 2\n", "has a bin 25000"),
        ("0 0 1\n0 1 2,5\n", "line 2 is '0 1 2,5'"),
        ("0 0 1 7\n", "line 1"),
        ("# nothing\n", "no contacts"),
    ],
)
def test_bad_sparse_text_is_refused_with_its_cause(sparse, matrix, message):
    with pytest.raises(InputError, match=message):
        sparse(matrix)


def test_lengths_may_have_units_but_no_separators():
    assert [base_pairs(text, "x") for text in (25000, "25kb", "2.5Mb", "500bp")] == [
        25000,
        25000,
        2_500_000,
        500,
    ]
    for text in ("1.000", "1,000", "0", "-5", "big"):
        with pytest.raises(InputError, match="positive length"):
            base_pairs(text, "x")
