"""The counts that a comparison keeps, and the whole chromosomes that it can go back for."""

import pickle

import numpy as np
import pytest

from contactbench.errors import InputError
from contactbench.harness.compare.chromosomes import chromosome_reader
from contactbench.harness.compare.command import compare
from contactbench.harness.storage.counts import open_counts
from contactbench.harness.storage.store import open_pairs
from contactbench.models.hic import balancing
from contactbench.models.hic.preparation import prepare

QUICK = {"report": False, "workers": 1}


@pytest.fixture
def files(tmp_path, make_counts, write_cool):
    """Three files of rising depth, in which bin 100 has reads but no weight."""
    weight = np.where(np.arange(300) == 100, np.nan, np.linspace(0.02, 0.04, 300))
    return [
        write_cool(tmp_path / f"{k}.cool", {"1": make_counts(300, 100 * k, seed=k)}, weight=weight)
        for k in (1, 2, 3)
    ]


def test_the_kept_counts_are_those_behind_each_map_and_need_no_source(files, tmp_path):
    windows = {"window": "600kb", "step": "550kb"}
    compare(*files[:2], tmp_path / "run", perturbed_replicates=files[2], **windows, **QUICK)
    stores = [tmp_path / "run/maps.h5", *tmp_path.glob("run/replicates/*/maps.h5")]
    wholes = [pickle.loads(pickle.dumps(chromosome_reader(store)))("chr1", 0) for store in stores]
    for file in files:
        file.unlink()

    for store, chromosomes in zip(stores, wholes, strict=True):
        with open_pairs(store) as pairs, open_counts(store) as kept:
            for start, map_ids in zip(pairs.table["map_start"], pairs.map_ids, strict=True):
                bins = slice(start // 10_000, start // 10_000 + 60)
                for map_id, chromosome in zip(map_ids, chromosomes, strict=True):
                    counts, balanced = kept.counts(map_id), kept.balanced(map_id)
                    remade = prepare(balanced, counts).astype(np.float32)
                    np.testing.assert_array_equal(remade, pairs.map(map_id))
                    whole = chromosome.counts[bins, bins].toarray()
                    np.testing.assert_array_equal(np.triu(counts), whole)
        far = [np.triu(chromosome.counts.toarray(), 60).sum() for chromosome in chromosomes]
        assert far[0] == pytest.approx(far[1], rel=0.05)
    with pytest.raises(InputError, match="gone or changed"):
        chromosome_reader(stores[0])("1", 0)


def test_counts_are_cropped_and_include_bins_without_weights(files, tmp_path, make_counts):
    options = {"window": "3Mb", "crop": 7, "thin": False, **QUICK}
    compare(*files[:2], tmp_path / "run", **options)
    with open_counts(tmp_path / "run/maps.h5") as kept:
        np.testing.assert_array_equal(kept.counts(1), make_counts(300, 200, seed=2)[7:-7, 7:-7])
        assert np.flatnonzero(np.isnan(kept.balanced(1)).all(axis=0)).tolist() == [93]

    path = tmp_path / "run/counts.npz"
    whole = path.read_bytes()
    path.write_bytes(whole[:-100])
    with pytest.raises(InputError, match="damaged"):
        open_counts(tmp_path / "run/maps.h5")
    path.unlink()
    assert open_counts(tmp_path / "run/maps.h5") is None
    compare(*files[:2], tmp_path / "run", **options)
    with open_counts(tmp_path / "run/maps.h5") as kept:
        np.testing.assert_array_equal(kept.counts(0), make_counts(300, 100, seed=1)[7:-7, 7:-7])


def test_scaled_counts_come_back_as_reads_and_balanced_values_as_none(
    tmp_path, make_counts, write_cool
):
    counts, uneven = make_counts(60), np.random.default_rng(0).uniform(0.02, 0.04, 60)
    values = {"scaled": counts * 0.37, "balanced": counts * np.outer(uneven, uneven)}
    files = [f"{write_cool(tmp_path / name, {'1': values[name]})}@NONE" for name in values]
    compare(*files, tmp_path / "run", window="600kb", thin=False, **QUICK)
    with open_counts(tmp_path / "run/maps.h5") as kept:
        np.testing.assert_array_equal(kept.counts(0), counts)
        assert kept.counts(1) is None
        np.testing.assert_array_equal(kept.balanced(1), values["balanced"])


def test_raw_files_are_balanced_once_and_score_as_their_coolers(data, tmp_path, run, monkeypatch):
    calls, balance = [], balancing.balance
    monkeypatch.setattr(balancing, "balance", lambda *given: calls.append(1) or balance(*given))
    dumps = [data / f"measured/originals/HIC00{k}.NONE.chr1.500000.txt.gz" for k in (1, 8)]
    coolers = [data / f"measured/rad21_{name}_rep1_500kb.cool" for name in ("untreated", "auxin")]
    command = "compare --window 50Mb --no-report --workers 1 --out"
    status, said = run(command, tmp_path / "raw", *dumps)
    assert status == 0 and said.count("balanced here") == 2 and len(calls) == 2
    assert run(command, tmp_path / "cool", *coolers)[0] == 0
    with open_pairs(tmp_path / "raw") as raw, open_pairs(tmp_path / "cool") as cool:
        np.testing.assert_allclose(list(raw), list(cool), atol=1e-6)
