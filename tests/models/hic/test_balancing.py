"""Files of counts without weights get cooler's, whatever their format."""

import gzip

import cooler
import numpy as np
import pandas as pd
import pytest

from contactbench.errors import InputError
from contactbench.models.hic import balancing, cool, juicer, sparse
from contactbench.models.hic.band import Band
from contactbench.models.hic.contacts import BinRange, require_same_assembly
from contactbench.models.hic.reader import open_contacts


def genome_weights(file):
    return np.concatenate([file.weights(chrom) for chrom in file.lengths])


def coolers_weights(path):
    return cooler.balance_cooler(cooler.Cooler(str(path)), max_iters=1000)[0]


@pytest.mark.parametrize(
    "row",
    [row if row in (0, 6) else pytest.param(row, marks=pytest.mark.slow) for row in range(10)],
)
def test_every_published_original_gives_its_coolers_counts_and_weights(data, row):
    folder = data / "measured"
    samples = pd.read_csv(folder / "samples.tsv", sep="\t").query("set in ('runx1', 'rad21')")
    sample, (bed,) = samples.iloc[row], (folder / "originals").glob("*.bed")
    (original,) = set((folder / "originals").glob(f"*{sample.source_library}*")) - {bed}
    ours = open_contacts(original, bed if sample.set == "runx1" else None)
    theirs = open_contacts(folder / sample.file)
    assert ours.bin_bp == sample.bin_bp and "balanced here" in ours.describe()
    assert list(ours.lengths) == ["chr16" if sample.set == "runx1" else "chr1"]
    np.testing.assert_allclose(genome_weights(ours), genome_weights(theirs), rtol=1e-10)
    np.testing.assert_array_equal(
        *(Band(f, 400).counts(BinRange(*f.lengths, 50, 450)) for f in (ours, theirs))
    )


def random_genome(seed, folder):
    """A cooler with trans reads, faint and empty bins and an empty chromosome, and its tables."""
    random = np.random.default_rng(seed)
    sizes = pd.Series(random.integers(15_000, 60_000, 4), ["chr1", "chr2", "chr3", "chr4"])
    bins = cooler.binnify(sizes, 1000)
    bias = random.lognormal(0, 0.4, len(bins)) * random.choice(
        [1, 0.02, 0], len(bins), p=[0.9, 0.05, 0.05]
    )
    bias[bins["chrom"] == "chr3"] = 0
    bias[-1] = 1
    i, j = np.triu_indices(len(bins))
    is_cis = bins["chrom"].to_numpy()[i] == bins["chrom"].to_numpy()[j]
    counts = random.poisson(bias[i] * bias[j] * np.where(is_cis, 60 / (1 + j - i), 0.3))
    pixels = pd.DataFrame({"bin1_id": i, "bin2_id": j, "count": counts}).query("count > 0")
    cooler.create_cooler(str(folder / "a.cool"), bins, pixels)
    return bins, pixels


@pytest.mark.filterwarnings("ignore::RuntimeWarning:numpy")  # cooler's, on the empty chromosome
@pytest.mark.parametrize("seed", range(3))
def test_a_random_genome_gets_coolers_weights_in_every_format(tmp_path, monkeypatch, seed):
    for module, name in [(cool, "_PIXELS_AT_ONCE"), (balancing, "_PIXELS_AT_ONCE")]:
        monkeypatch.setattr(module, name, 777)
    monkeypatch.setattr(sparse, "_BYTES_PER_PILE", 5000)
    bins, pixels = random_genome(seed, tmp_path)
    expected = coolers_weights(tmp_path / "a.cool")
    assert 0.3 < np.isfinite(expected).mean() < 0.95
    files = [open_contacts(tmp_path / "a.cool")]

    rows = pixels.to_numpy()
    both_triangles = np.random.default_rng(0).permutation(np.r_[rows, rows[:, [1, 0, 2]]])
    for k, (matrix, first, is_named) in enumerate(
        [(rows, 0, True), (rows, 1, True), (rows, 0, False), (both_triangles, 1, False)]
    ):
        np.savetxt(tmp_path / f"{k}.matrix", matrix + np.array([first, first, 0]), "%d", "\t")
        bed = bins.assign(name=bins.index + first) if is_named else bins
        bed.to_csv(tmp_path / f"{k}.bed", sep="\t", header=False, index=False)
        files.append(open_contacts(tmp_path / f"{k}.matrix", tmp_path / f"{k}.bed"))
    for file in files:
        np.testing.assert_allclose(genome_weights(file), expected, rtol=1e-10)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning:numpy")
def test_a_hic_file_without_weights_gets_coolers(data, tmp_path, monkeypatch):
    monkeypatch.setattr(juicer, "_ROWS_AT_ONCE", 128)
    monkeypatch.setattr(juicer, "_PREFERRED", ())  # so that its own weights are passed over
    file = open_contacts(data / "hic/fly_v9.hic")
    assert "balanced here" in file.describe()
    stored = juicer.hictkpy.File(file.path, file.bin_bp).fetch().to_coo()
    pixels = pd.DataFrame({"bin1_id": stored.row, "bin2_id": stored.col, "count": stored.data})
    bins = cooler.binnify(pd.Series(file.lengths), file.bin_bp)
    cooler.create_cooler(str(tmp_path / "a.cool"), bins, pixels, h5opts={"compression": None})
    expected = coolers_weights(tmp_path / "a.cool")
    np.testing.assert_allclose(genome_weights(file), expected, rtol=1e-10)


def test_a_file_too_sparse_to_balance_has_no_weights_unless_taken_as_it_is(tmp_path, write_cool):
    path = write_cool(tmp_path / "a.cool", {"1": np.eye(30, dtype=int)}, gc=0.5)
    assert np.isnan(open_contacts(path).weights("1")).all()
    assert (open_contacts(f"{path}@NONE").weights("1") == 1).all()


@pytest.fixture
def dump(tmp_path, make_counts):
    def dump(name, n_bins=40):
        counts = np.triu(make_counts(n_bins))
        rows = np.c_[np.argwhere(counts) * 5000, counts[counts > 0]]
        text = "".join(f"{i}\t{j}\t{count}.0\n" for i, j, count in rows).encode()
        (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
        return tmp_path / name

    return dump


def test_a_dumps_chromosome_and_bins_come_from_its_name_a_bed_or_an_option(dump, tmp_path):
    def bed(*chroms):
        rows = [f"{c}\t{k * 5000}\t{k * 5000 + 5000}\n" for c in chroms for k in range(45)]
        (tmp_path / "bins.bed").write_text("".join(rows))
        return tmp_path / "bins.bed"

    plain = open_contacts(dump("wt_chr2L.txt.gz"))
    assert (plain.lengths, plain.bin_bp) == ({"chr2L": 200_000}, 5000)
    for file, lengths in [
        (open_contacts(dump("wt.txt"), chrom="7"), {"7": 200_000}),
        (open_contacts(dump("wt.txt"), bed("X")), {"X": 225_000}),
        (open_contacts(dump("wt.chr2.txt"), bed("1", "2")), {"2": 225_000}),
    ]:
        assert file.lengths == lengths
        np.testing.assert_array_equal(genome_weights(file)[:40], genome_weights(plain))
    assert open_contacts(dump("chr1_5kb.txt", 4)).bin_bp == 5000
    assert open_contacts(f"{dump('chr1.txt', 4)}@2500").bin_bp == 2500
    assert (open_contacts(f"{dump('chr1.txt')}@NONE").weights("chr1") == 1).all()
    assert (open_contacts(dump("chr1.txt"), balance=False).weights("chr1") == 1).all()


@pytest.mark.parametrize(
    ("name", "n_bins", "options", "message"),
    [
        ("wt.txt", 40, {}, "does not say what chromosome"),
        ("chr1_chr2.txt", 40, {}, "one chromosome with itself"),
        ("chr1.txt", 40, {"chrom": "2"}, "named for chr1"),
        ("chr1.txt", 40, {"resolution": 1000}, "5,000 bp apart"),
        ("chr1.txt", 4, {}, "show its bin size"),
    ],
)
def test_an_ambiguous_dump_is_refused(dump, name, n_bins, options, message):
    with pytest.raises(InputError, match=message):
        open_contacts(dump(name, n_bins), **options)


def test_dumps_may_end_early_but_not_beyond_a_known_length(dump, tmp_path, write_cool):
    short, long = open_contacts(dump("a.chr1.txt", 30)), open_contacts(dump("b.chr1.txt", 60))
    known = open_contacts(write_cool(tmp_path / "a.cool", {"1": np.ones((20, 20), int)}))
    require_same_assembly(short, long, ["1"])
    require_same_assembly(short, known, ["1"])
    with pytest.raises(InputError, match="different assemblies"):
        require_same_assembly(long, known, ["1"])
