import shutil

import h5py
import hictkpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench.errors import InputError
from contactbench.models.hic.band import Band
from contactbench.models.hic.contacts import BinRange
from contactbench.models.hic.expected import ObservedOverExpected
from contactbench.models.hic.preparation import prepare
from contactbench.models.hic.reader import open_contacts
from contactbench.models.hic.reads import exact_reads
from contactbench.models.hic.samples import count_reads
from contactbench.models.hic.windows import coverage
from contactbench.models.synthetic.domains import balance
from contactbench.regions import Region


def biased(n_bins=60, reads=300, bias_sd=0.5):
    """Counts from bins of uneven coverage, and the factors that balance them."""
    random, bins = np.random.default_rng(0), np.arange(n_bins)
    bias = np.exp(random.normal(0, bias_sd, n_bins))
    upper = np.triu(random.poisson(reads / (1 + abs(bins - bins[:, None])) * np.outer(bias, bias)))
    counts = upper + np.triu(upper, 1).T
    return counts, np.sqrt(np.diagonal(balance(counts + 1e-9) / (counts + 1e-9)))


@pytest.mark.parametrize("bias_sd", [0, 0.5])
@pytest.mark.parametrize("name", ["weight", "KR"])
@pytest.mark.parametrize("power", [1, -1])
def test_weights_apply_the_way_that_balances_whatever_their_name(
    tmp_path, write_cool, name, power, bias_sd
):
    counts, factors = biased(bias_sd=bias_sd)
    file = open_contacts(write_cool(tmp_path / "a.cool", {"1": counts}, **{name: factors**power}))
    np.testing.assert_allclose(file.weights("1"), factors, rtol=1e-12)
    assert ("in this file" in file.describe()) == ((name == "KR") == (power == 1))


def test_real_weights_are_applied_as_named_and_turned_back_if_inverted(data, tmp_path):
    paths = [*data.glob("measured/*.cool"), *data.glob("hic/gm12878*.cool")]
    assert len(paths) == 31
    for path in paths:
        shutil.copyfile(path, tmp_path / "a.cool")
        with h5py.File(tmp_path / "a.cool", "r+") as file:
            file["bins/weight"][:] = 1 / file["bins/weight"][:]
        assert not open_contacts(path).divides, path.name
        assert open_contacts(tmp_path / "a.cool").divides, path.name


def with_other_weights(source, target, change):
    """A copy of a version 8 .hic in which the KR vector of chromosome X has been changed."""
    file = hictkpy.File(source, 25_000)
    vector = np.asarray(file.weights("KR"))[file.bins().get_id("X", 0) :]
    vector = vector[: len(open_contacts(source).edges("X")[0])]
    content, middle = bytearray(source.read_bytes()), len(vector) // 2
    start = content.index(vector[middle : middle + 4].tobytes()) - 8 * middle
    content[start : start + vector.nbytes] = change(vector).tobytes()
    target.write_bytes(content)
    return open_contacts(target)


def test_a_hic_whose_weights_multiply_is_balanced_all_the_same(chess_data, tmp_path):
    source, window = chess_data / "inputs/wt.hic", BinRange("X", 200, 260)
    turned = with_other_weights(source, tmp_path / "a.hic", np.reciprocal)
    np.testing.assert_allclose(turned.weights("X"), open_contacts(source).weights("X"), rtol=1e-12)
    plain = open_contacts(source)
    plain.stored_expected = lambda chrom: None  # it is not trusted beside weights that multiply
    ours, theirs = (ObservedOverExpected(file, 60)[window] for file in (turned, plain))
    np.testing.assert_allclose(ours, theirs, rtol=1e-12)


def test_failed_weights_are_told_from_an_empty_chromosome(tmp_path, write_cool):
    counts, factors = biased()
    chroms, none = {"1": counts, "2": counts, "3": 0 * counts}, np.full(60, np.nan)
    vectors = {"KR": np.r_[1 / factors, none, none], "VC": np.r_[1 / factors, 1 / factors, none]}
    file = open_contacts(write_cool(tmp_path / "a.cool", chroms, **vectors))
    reasons = [coverage((file, file), Region(name, 0, 600_000), 0.1).reason for name in chroms]
    assert [reason.partition(":")[0] for reason in reasons] == [
        "",
        "missing weights (KR is missing; @VC is available)",
        "empty chromosome",
    ]


def test_a_hic_with_reads_and_no_kr_vector_says_so(chess_data, tmp_path):
    file = with_other_weights(
        chess_data / "inputs/wt.hic", tmp_path / "a.hic", lambda v: v * np.nan
    )
    reason = coverage((file, file), Region("X", 5_000_000, 7_000_000), 0.1).reason
    assert reason.startswith("missing weights (KR is missing; @")


def test_balanced_values_are_not_balanced_twice(tmp_path, write_cool):
    counts, factors = biased()
    chroms = {"1": counts * np.outer(factors, factors)}
    file = open_contacts(write_cool(tmp_path / "a.cool", chroms, weight=factors))
    with pytest.raises(InputError, match="balanced already"):
        file.weights("1")


@given(
    log_factor=st.floats(-9, 6),
    reads=st.sampled_from([2, 30, 300, 3000]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_counts_are_recovered_from_any_multiple(make_counts, log_factor, reads, dtype):
    counts = make_counts(40, reads)
    scaled = (counts * 10**log_factor).astype(dtype).astype(float)
    np.testing.assert_array_equal(exact_reads(scaled), counts)


@pytest.mark.parametrize(
    "saved",
    [lambda v: v, np.float32, lambda v: v.round(6), lambda v: np.rint(v * 1e6)],
    ids=["float64", "float32", "six decimals", "scaled up and rounded"],
)
def test_balanced_values_are_never_thinned_as_reads(tmp_path, write_cool, saved):
    counts, factors = biased(reads=60)
    path = write_cool(tmp_path / "a.cool", {"1": saved(counts * np.outer(factors, factors))})
    file = open_contacts(f"{path}@NONE")
    assert not count_reads(file, ["1"], 60).is_counts
    with pytest.raises(InputError, match="cannot be thinned"):
        Band(file, 60, kept_share=0.5).counts(BinRange("1", 0, 60))


def test_balanced_values_are_pooled_by_their_depth_and_not_their_size():
    counts, factors = biased(reads=30_000)
    deep = counts * np.outer(factors, factors)
    np.testing.assert_array_equal(prepare(deep, deep), prepare(deep, counts))
    counts, factors = biased(reads=100)
    shallow = counts * np.outer(factors, factors)
    estimated, true = prepare(shallow, shallow), prepare(shallow, counts)
    np.testing.assert_allclose(prepare(1e6 * shallow, 1e6 * shallow), estimated, atol=1e-12)
    unpooled = prepare(shallow, np.full_like(counts, 1000))
    assert np.var(estimated - true) < np.var(unpooled - true) / 20
