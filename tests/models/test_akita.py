from dataclasses import replace

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contactbench import InputError
from contactbench.maps import unpack
from contactbench.models.akita import sharing
from contactbench.models.akita.model import Akita, load_network
from contactbench.models.akita.weights import read_weights
from contactbench.models.catalogue import AKITA
from contactbench.models.probe import gives_known_answer
from contactbench.perturbations.edits import Edit, Window
from contactbench.perturbations.genome import Genome, decode, reverse_complement
from contactbench.perturbations.sites import find_matches
from tests.models.plain_akita import PlainAkita

# The network is all convolutions, so a short window tests the same arithmetic.
SHORT = replace(AKITA, architecture=replace(AKITA.architecture, window_bins=26, crop_bins=2))
SIZE = SHORT.geometry.window_bp
CODES = np.random.default_rng(0).integers(4, size=120_000, dtype="u1")
CODES[40_000:47_000] = 4
GENOME, LAST_START = Genome({"c": CODES}), len(CODES) - SIZE
INVERSION = Window(
    "c", 50_000, Edit(60_500, 20_000, decode(reverse_complement(CODES[60_500:80_500]))), "aligned"
)
DUPLICATION = Window("c", 50_000, Edit(80_500, 0, decode(CODES[70_000:80_500])), "aligned")


def engine(name, path):
    if name == "keras":
        pytest.importorskip("keras", reason="the tensorflow extra is not installed")
    return load_network(AKITA, path, name).engine


def predict(model, windows, genome=GENOME, cell_types=AKITA.cell_types):
    return np.array(list(model.predict(genome, windows, cell_types)))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4)


@pytest.fixture(scope="module")
def cpu(random_weights):
    return engine("cpu", random_weights)


@pytest.fixture(autouse=True)
def short_chunks(request, monkeypatch):
    if "data" not in request.fixturenames:
        monkeypatch.setattr(sharing, "CHUNK_BINS", 32)


@st.composite
def windows(draw):
    start = draw(st.sampled_from([0, LAST_START]) | st.integers(0, LAST_START))
    offset = draw(st.sampled_from([0, 2047, SIZE - 1]) | st.integers(0, SIZE - 1))
    lengths = st.sampled_from([0, 1, 19, 1024, 2048]) | st.integers(0, 9000)
    edit = Edit(start + offset, min(draw(lengths), SIZE - offset), decode(CODES[: draw(lengths)]))
    return Window("c", start, edit, draw(st.sampled_from(["shifted", "aligned"])))


@pytest.mark.parametrize(
    "window",
    [
        Window("c", 0),
        Window("c", 30_001, Edit(55_000, 19, "")),
        Window("c", LAST_START, Edit(100_000, 5000, "")),
        Window("c", 777, Edit(20_000, 1, "ACGT" * 800), "aligned"),
        Window("c", 12_345, Edit(38_000, 7168, ""), "aligned"),
        Window("c", 3, Edit(3, 700, ""), "aligned"),
        Window("c", 9, Edit(9 + SIZE - 1500, 1500, ""), "aligned"),
        Window("c", 0, Edit(10 * 2048, 4096, ""), "aligned"),
        INVERSION,
        DUPLICATION,
    ],
    ids=range(10),
)
def test_the_cpu_engine_matches_the_plain_network(random_weights, cpu, window):
    expected = PlainAkita(random_weights, SHORT).predict(decode(CODES), window)
    assert np.nanstd(expected[0]) > 0.05
    assert_close(predict(Akita(cpu, SHORT), [window])[0], expected)


@pytest.mark.slow
def test_the_engines_agree_on_random_edits(random_weights, cpu):
    keras = Akita(engine("keras", random_weights), SHORT)
    keras.engine.head_batch = 5  # as on a GPU

    @settings(max_examples=8)
    @given(st.lists(windows(), min_size=3, max_size=7))
    def agree(some):
        assert_close(predict(keras, some), predict(Akita(cpu, SHORT), some))

    agree()
    both = [INVERSION, DUPLICATION]
    assert_close(predict(keras, both), predict(Akita(cpu, SHORT), both))


@settings(max_examples=20)
@given(st.lists(windows(), min_size=2, max_size=8))
def test_a_map_does_not_depend_on_the_other_windows_by_one_bit(cpu, some):
    together = predict(Akita(cpu, SHORT), some)
    for window, maps in zip(some, together, strict=True):
        np.testing.assert_array_equal(predict(Akita(cpu, SHORT), [window])[0], maps)


def test_the_frames_agree_on_a_substitution(cpu):
    window = Window("c", 5, Edit(30_000, 4, "TTTT"))
    shifted, aligned = predict(Akita(cpu, SHORT), [window, window._replace(frame="aligned")])
    assert_close(aligned, shifted)


def test_deleting_the_whole_window_leaves_no_pixel(cpu):
    assert np.isnan(
        predict(Akita(cpu, SHORT), [Window("c", 0, Edit(0, SIZE, ""), "aligned")])
    ).all()


def test_later_edits_of_a_window_reuse_its_tower(cpu, monkeypatch):
    model = Akita(cpu, SHORT)
    predict(model, [Window("c", 5)])
    monkeypatch.setattr(sharing.SharedTower, "_walk_chunk", None)
    maps = predict(model, [Window("c", 5, Edit(30_000, 50, ""), "aligned")])
    assert np.isfinite(maps).all()


def test_a_file_that_is_not_akita_is_refused(tmp_path, random_weights):
    (path := tmp_path / "model.h5").write_text("<html>Not Found</html>")
    with pytest.raises(InputError, match="not a whole HDF5 file"):
        read_weights(path, AKITA)
    path.write_bytes(random_weights.read_bytes())
    with h5py.File(path, "r+") as file:
        del file["dense/dense/kernel:0"]
        file["dense/dense/kernel:0"] = np.zeros((48, 6))
    with pytest.raises(InputError, match=r"dense kernel has shape \(48, 6\)"):
        read_weights(path, AKITA)


@pytest.mark.parametrize("name", ["cpu", pytest.param("keras", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("file", "frame"), [("expected_maps.h5", "shifted"), ("expected_aligned_maps.h5", "aligned")]
)
def test_both_engines_give_basenjis_maps(data, sample_genome, name, file, frame):
    model = Akita(engine(name, data / "akita/model_best.h5"), AKITA)
    with h5py.File(data / "akita" / file) as expected:
        for case in expected.values():
            reference = Window(case.attrs["chrom"], int(case.attrs["window_start"]))
            if "perturbed" not in case:
                assert_close(predict(model, [reference], sample_genome)[0].T, case["reference"])
                continue
            position, deleted, inserted = (case.attrs[name] for name in Edit._fields)
            edited = reference._replace(
                edit=Edit(int(position), int(deleted), inserted), frame=frame
            )
            maps = predict(model, [reference, edited], sample_genome, ["HFF"])[:, 0]
            assert_close(maps, [case["reference"], case["perturbed"]])


@pytest.fixture(scope="module")
def real_maps(data, sample_genome):
    model = Akita(engine("cpu", data / "akita/model_best.h5"), AKITA)

    def maps(start, *edits):
        some = [Window("chr20", start, edit, "aligned") for edit in (None, *edits)]
        return [unpack(packed[0], 448, 2) for packed in model.predict(sample_genome, some, ["HFF"])]

    return maps


def test_only_the_published_weights_give_the_known_answer(data, cpu):
    assert gives_known_answer(
        Akita(engine("cpu", data / "akita/model_best.h5"), AKITA), AKITA.weights
    )
    assert not gives_known_answer(Akita(cpu, AKITA), AKITA.weights)


SITE = 3_711_063


@pytest.mark.parametrize("place_in_bin", [0, 700, 1400, 2040])
def test_deleting_a_strong_site_agrees_with_shuffling_it(sample_genome, real_maps, place_in_bin):
    shuffled = np.random.default_rng(0).permutation(sample_genome.codes("chr20", SITE, SITE + 19))
    edits = Edit(SITE, 19, ""), Edit(SITE, 19, decode(shuffled))
    reference, deleted, replaced = real_maps(SITE - 2**19 - place_in_bin, *edits)
    assert np.nanmean((deleted - replaced) ** 2) < 0.05 * np.nanmean((deleted - reference) ** 2)


def test_centred_snvs_in_strong_sites_change_bin_224_most(sample_genome, real_maps):
    """The base is the first of bin 224, and Akita blurs, so any one peak may be a few bins off."""
    sites = find_matches(sample_genome.codes("chr20", 3_000_000, 6_000_000), threshold=0.9)
    peaks = []
    for position in (3_000_009 + sites.start[:9]).tolist():
        other = "ACGT"[(sample_genome.codes("chr20", position, position + 1)[0] + 1) % 4]
        reference, perturbed = real_maps(position - 2**19, Edit(position, 1, other))
        peaks.append(np.nanmean((perturbed - reference) ** 2, axis=0).argmax())
    assert np.median(peaks) == 224


def test_both_sides_of_a_long_deletion_line_up_with_the_reference(real_maps):
    reference, perturbed = real_maps(6_500_000, Edit(6_500_000 + 2**19 - 50_000, 100_000, ""))
    assert np.flatnonzero(np.isnan(perturbed).all(axis=0)).tolist() == list(range(200, 249))
    for side in (slice(0, 180), slice(270, 448)):
        before, after = (
            each[side, side][np.triu_indices(178, 2)] for each in (reference, perturbed)
        )
        assert np.corrcoef(before, after)[0, 1] > 0.9


@pytest.mark.parametrize("name", ["cpu", pytest.param("keras", marks=pytest.mark.slow)])
def test_an_snvs_effect_is_far_above_the_rounding_error(data, sample_genome, name):
    """A score is made of perturbed - reference, which can be smaller than the maps' tolerance."""
    weights = data / "akita/model_best.h5"
    codes = sample_genome.codes("chr20", SITE - 26_000, SITE + 30_000)
    snvs = [Edit(at, 1, "ACGT"[(codes[at] + 1) % 4]) for at in (26_009, 16_000)]  # a site, and none
    some = [Window("c", 0, edit) for edit in (None, *snvs)]
    fast = predict(Akita(engine(name, weights), SHORT), some, Genome({"c": codes}))
    exact = np.array([PlainAkita(weights, SHORT).predict(decode(codes), w) for w in some])
    assert np.abs(exact[1] - exact[0]).max() > 10 * np.abs(exact[2] - exact[0]).max() > 0
    for effect, expected in zip(fast[1:] - fast[0], exact[1:] - exact[0], strict=True):
        np.testing.assert_allclose(effect, expected, rtol=0, atol=1e-5)
        np.testing.assert_allclose(np.mean(effect**2), np.mean(expected**2), rtol=1e-3)
