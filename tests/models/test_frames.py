from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contactbench import Geometry, InputError
from contactbench.maps import unpack
from contactbench.models.akita.model import Akita
from contactbench.models.averaging import predict_averaged
from contactbench.models.black_box import BlackBox
from contactbench.models.catalogue import AKITA
from contactbench.models.extrusion import Extrusion
from contactbench.models.frames import NO_BIN, align, turned_bins
from contactbench.perturbations.edits import EDIT_COLUMNS, Edit, Window, check_edits
from contactbench.perturbations.eligibility import Eligibility
from contactbench.perturbations.genome import Genome, decode, reverse_complement
from contactbench.perturbations.sites import CONSENSUS
from contactbench.perturbations.variants.backgrounds import draw_background
from contactbench.perturbations.variants.tiling import tile_region


class GcContent:
    """A pixel depends only on the GC content of its two bins."""

    def __init__(self, geometry):
        self.geometry = geometry

    def __call__(self, one_hot):
        crop, n = self.geometry.crop_bins, self.geometry.n_bins
        gc = one_hot[0, :, 1:3].reshape(self.geometry.window_bins, -1).sum(axis=1)[crop:][:n]
        return np.outer(gc + 1, gc + 1)[None]


class GcEngine:
    """The same model, as the arithmetic under Akita's towers and frames."""

    head_batch = 2

    def tower(self, codes, layers, wanted):
        branches = [(np.isin(sequence, (1, 2)).astype("f4")) for sequence in codes]
        for layer in layers:
            moved = [np.roll(branches[p], -offset) for p, offset in zip(*layer, strict=True)]
            branches = [branch.reshape(-1, 2).sum(axis=1) for branch in moved]
        return [bins[a:b, None] for bins, (a, b) in zip(branches, wanted, strict=True)]

    def head(self, bins, rows, columns, outputs):
        assert (rows <= columns).all()
        return ((bins[:, rows, 0] + 1) * (bins[:, columns, 0] + 1))[:, None]


def rearranged(genome, kind, start, end):
    old = genome.codes("c", start, end)
    return {
        "deletion": Edit(start, end - start, ""),
        "duplication": Edit(end, 0, decode(old)),
        "duplication, written at its start": Edit(start, 0, decode(old)),
        "inversion": Edit(start, end - start, decode(reverse_complement(old))),
    }[kind]


def trimmed(genome, edit):
    old = genome.text("c", edit.position, edit.end)
    changed = [k for k, (a, b) in enumerate(zip(old, edit.inserted, strict=True)) if a != b] or [0]
    inserted = edit.inserted[changed[0] : changed[-1] + 1]
    return Edit(edit.position + changed[0], len(inserted), inserted)


def random_genome(length_bp, seed=0):
    return Genome({"c": np.random.default_rng(seed).integers(4, size=length_bp, dtype="u1")})


KINDS = ["deletion", "duplication", "duplication, written at its start", "inversion"]


@pytest.mark.parametrize("bin_bp", [4, 50, 2048])
@settings(max_examples=60)
@given(
    kind=st.sampled_from(KINDS),
    first=st.integers(2, 12),
    n_bins=st.integers(1, 8),
    start=st.integers(0, 3000),
    trim=st.booleans(),
    both_strands=st.booleans(),
)
def test_no_rearrangement_on_the_grid_changes_a_pixel_that_is_kept(
    bin_bp, kind, first, n_bins, start, trim, both_strands
):
    geometry = Geometry(22 * bin_bp, bin_bp, crop_bins=2, first_diagonal=2)
    short = replace(AKITA, architecture=replace(AKITA.architecture, window_bins=22, crop_bins=2))
    model = Akita(GcEngine(), short) if bin_bp == 2048 else BlackBox(GcContent(geometry), "gc")
    genome = random_genome(3000 + 40 * bin_bp, start)
    edit = rearranged(genome, kind, start + first * bin_bp, start + (first + n_bins) * bin_bp)
    if trim and kind == "inversion":
        edit = trimmed(genome, edit)
    windows = [Window("c", start), Window("c", start, edit, model.reference_frame)]
    (reference,), (perturbed,) = predict_averaged(
        model, genome, windows, model.cell_types[:1], [], both_strands
    )
    kept = ~np.isnan(perturbed)
    np.testing.assert_array_equal(perturbed[kept], reference[kept])
    can_lose_both_ends = both_strands and kind.startswith("dup") and bin_bp != 2048
    assert kept.any() or can_lose_both_ends


SMALL = Geometry(window_bp=2000, bin_bp=100, crop_bins=2, first_diagonal=2)
GENOME = random_genome(4000)


def sources(edit):
    return np.array(align(Window("c", 0, edit, "aligned"), GENOME, SMALL).sources)


@pytest.mark.parametrize(
    ("position", "masked"), [(800, [8, 9]), (849, [8, 9]), (850, [9, 10]), (899, [9, 10])]
)
def test_a_deletion_masks_the_bins_that_are_most_deleted(position, masked):
    assert (np.flatnonzero(sources(Edit(position, 200, "")) == NO_BIN) + 2).tolist() == masked


@given(start=st.integers(200, 1000), length_bp=st.integers(1, 800))
def test_each_bin_of_an_inversion_takes_the_bin_with_most_of_its_dna(start, length_bp):
    edit = rearranged(GENOME, "inversion", start, start + length_bp)
    places = np.arange(2000)
    places[start : edit.end] = places[start : edit.end][::-1]
    held_bp = np.array([np.bincount(each // 100, minlength=20) for each in places.reshape(20, -1)])
    is_clear = np.diff(np.sort(held_bp)[2:-2, -2:]).ravel() > 8  # unchanged ends are in both
    np.testing.assert_array_equal(sources(edit)[is_clear], held_bp.argmax(axis=1)[2:-2][is_clear])

    padded = GENOME.text("c", start - 7, start) + edit.inserted
    for spelling in (trimmed(GENOME, edit), Edit(start - 7, len(padded), padded)):
        np.testing.assert_array_equal(sources(spelling), sources(edit))


def test_an_inversion_with_a_point_change_is_turned_back_and_a_shuffle_is_not():
    edit = rearranged(GENOME, "inversion", 500, 900)
    changed = edit._replace(inserted=f"{edit.inserted[:77]}N{edit.inserted[78:]}")
    assert turned_bins(Window("c", 0, changed), GENOME, SMALL) == {5: 8, 6: 7, 7: 6, 8: 5}
    shuffled = decode(np.random.default_rng(0).permutation(GENOME.codes("c", 500, 900)))
    assert not turned_bins(Window("c", 0, edit._replace(inserted=shuffled)), GENOME, SMALL)


@pytest.mark.parametrize("edit", [Edit(849, 230, ""), Edit(850, 250, ""), Edit(900, 149, "")])
def test_averaging_masks_the_same_bins_in_every_view(edit):
    model, windows = BlackBox(GcContent(SMALL), "gc"), [Window("c", 100, edit, "remapped")]
    (alone,) = model.predict(GENOME, windows, [""])
    (averaged,) = predict_averaged(model, GENOME, windows, [""], [-3, 3], both_strands=True)
    np.testing.assert_array_equal(np.isnan(averaged), np.isnan(alone))


def test_a_pixel_that_one_strand_lacks_is_not_compared_with_the_mean_of_two():
    window = Window("c", 500, Edit(1450, 0, "A" * 200), "remapped")
    model = BlackBox(GcContent(SMALL), "gc")
    ((packed,),) = predict_averaged(model, GENOME, [window], [""], [], both_strands=True)
    assert np.flatnonzero(np.isnan(unpack(packed, 16, 2)).all(axis=0)).tolist() == [0, 1, 14, 15]


def test_the_extrusion_model_follows_the_same_rules():
    codes = np.zeros(2**20, "u1")
    for bin_number, site in ((200, CONSENSUS), (280, reverse_complement(CONSENSUS))):
        codes[bin_number * 2048 + 1000 :][:19] = site
    genome = Genome({"c": codes})
    edits = rearranged(genome, "inversion", 190 * 2048, 320 * 2048), Edit(614_500, 0, "C" * 204_800)
    windows = [Window("c", 0, edit, "aligned") for edit in (None, *edits)]
    maps = Extrusion().predict(genome, windows, [""])
    reference, inverted, longer = (unpack(packed, 448, 2) for (packed,) in maps)
    assert np.nanargmax(inverted) == np.nanargmax(reference)  # the loop is where it was
    places = np.arange(448) + 100 * (np.arange(448) > 300 - 32)
    distances = np.abs(places[:, None] - places)
    np.testing.assert_array_equal(np.isnan(longer), np.isnan(reference) | (distances > 447))


@pytest.mark.parametrize(
    ("position", "deleted_length", "in_aligned", "in_shifted"),
    [
        (199, 1, False, False),
        (190, 20, False, True),
        (200, 1600, True, True),
        (1790, 20, False, True),
        (1800, 1, False, False),
    ],
)
def test_an_edit_off_its_map_is_refused(position, deleted_length, in_aligned, in_shifted):
    edits = pd.DataFrame([("a", "k", "c", 0, position, deleted_length, "")], columns=EDIT_COLUMNS)
    for whole, is_taken in ((True, in_aligned), (False, in_shifted)):
        if is_taken:
            assert len(check_edits(edits, GENOME, SMALL, "edits", whole=whole)) == 1
        else:
            with pytest.raises(InputError, match="off its map, which leaves out 200 bp"):
                check_edits(edits, GENOME, SMALL, "edits", whole=whole)


def test_tiles_in_a_chromosomes_cropped_ends_get_a_reason():
    for region, on_map in (("c:50-450", [0, 0, 1, 1]), ("c:3600-4000", [1, 1, 0, 0])):
        tiles = tile_region(GENOME, region, SMALL, "deletion", 100, 100, seed=0)
        assert (tiles["reason"] == "").tolist() == on_map


def test_a_backgrounds_edits_lie_on_their_maps():
    geometry = Geometry(window_bp=2000, bin_bp=100, crop_bins=7)
    classes = [f"{kind} 512-1023 bp" for kind in ("deletion", "duplication", "inversion")]
    eligibility = Eligibility(GENOME, ["c"], None)
    edits = draw_background(eligibility, classes, 10, 2000, 0, geometry.crop_bp)
    assert len(check_edits(edits, GENOME, geometry, "the background", whole=True)) == 30
