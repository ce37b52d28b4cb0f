"""Which row of `import --table` goes to which pair of maps."""

import h5py
import numpy as np
import pytest

import contactbench as cb

NUMBERS = [str(k) for k in range(12)]
MIXED_UP = sorted(NUMBERS)  # as HDF5 lists them: 0, 1, 10, 11, 2, ...


@pytest.fixture
def offsets(tmp_path):
    """Import pairs whose maps differ by 0, 1, 2, ...; returns that difference by id."""

    def offsets(ids, groups=None):
        noise = np.random.default_rng(0).normal(size=(20, 20))
        reference = noise + noise.T
        with h5py.File(tmp_path / "in.h5", "w") as file:
            for k, group in enumerate(groups or ()):
                file[f"{group}/reference"], file[f"{group}/perturbed"] = reference, reference + k
            if not groups:
                file["reference"] = reference
                file["perturbed"] = [reference + k for k in range(len(ids))]
        (table := tmp_path / "labels.tsv").write_text("\n".join(["id", *ids]))
        path = cb.import_maps(tmp_path / "in.h5", out=tmp_path / "run", table=ids and table)
        with cb.open_pairs(path) as pairs:
            return {
                name: round(float(np.mean(pairs[k][1] - pairs[k][0])))
                for k, name in enumerate(pairs.table["id"])
            }

    return offsets


@pytest.mark.parametrize("groups", [NUMBERS, [f"{k:03}" for k in range(12)]])
@pytest.mark.parametrize("ids", [NUMBERS, MIXED_UP, NUMBERS[::-1]])
def test_ids_that_are_the_groups_numbers_are_matched_by_number(offsets, ids, groups):
    assert offsets(ids, groups) == {str(k): k for k in range(12)}


@pytest.mark.parametrize("groups", [NUMBERS, [f"batch/{k}" for k in range(1, 13)], None])
def test_other_ids_follow_numeric_order(offsets, groups):
    ids = list("lkjihgfedcba")
    assert offsets(ids, groups) == {name: k for k, name in enumerate(ids)}


def test_numbered_groups_are_stored_in_numeric_order(offsets):
    assert list(offsets([], NUMBERS)) == NUMBERS


@pytest.mark.parametrize(
    ("ids", "groups", "message"),
    [
        (MIXED_UP, None, "0 to 11 but not in that order"),
        ([*NUMBERS[1:], "12"], NUMBERS, "line 2: id '1' suggests another pair"),
        ([f"snp{k}" for k in MIXED_UP], NUMBERS, "line 4: id 'snp10' suggests another pair"),
        (["x", "y"], ["wt/0", "ko/0"], "line 2: id 'x' is not the name"),
        (["a", "a"], ["a", "b"], "line 3: id 'a' is not the name"),
    ],
)
def test_a_table_that_could_mean_two_things_is_refused(offsets, tmp_path, ids, groups, message):
    with pytest.raises(cb.InputError, match=message):
        offsets(ids, groups)
    assert not (tmp_path / "run").exists()


def test_what_a_killed_import_unzipped_is_removed(offsets, tmp_path):
    (leftover := tmp_path / "run/.unfinished-abc/0").mkdir(parents=True)
    (leftover / "perturbed.npy").write_bytes(b"half")
    offsets(["x"])
    assert not list((tmp_path / "run").glob(".unfinished-*"))
