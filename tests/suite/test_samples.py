import numpy as np
import pytest

from contactbench.errors import InputError
from contactbench.suite.libraries import SAMPLE_COLUMNS
from contactbench.suite.making import make_pairs
from contactbench.suite.table import rows_of
from contactbench.suite.verdict import judge
from contactbench.text.tables import read_table


def test_four_columns_give_an_experiment_at_several_depths(tiny):
    rows = tiny.pairs.query("family == 'experiments'")
    assert set(rows["task"]) == {"mine"}
    assert rows["depth"].nunique() == 3
    for row in rows_of(rows):
        reference, other = (name.split("/")[1] for name in row.details["libraries"])
        assert row.answer == (reference != other)
        assert len(set(row.details["libraries"])) == 2


def test_optional_columns(tiny, samples, open_samples):
    table = samples.assign(site=["", "", "1:1,500,000"], window="400kb", time=["0", "30min", "2h"])
    pairs = tiny.draw(open_samples(table)).pairs
    at_site = pairs.query("family == 'experiments'")
    assert set(at_site["task"]) == {"mine at 1:1500000"}
    assert set(at_site["split"]) == {"test"}
    assert set(at_site["n_bins"]) == {40}
    assert (1_500_000 - at_site["map_start"]).between(40_000, 360_000).all()
    development = pairs.query("source == 'mine' and split == 'development'")
    assert not development["map_start"].between(740_000, 1_860_000).any()
    assert set(pairs.query("task == 'time course: mine'")["answer"]) == {30, 120}
    tasks = judge(pairs, pairs.set_index("id")[["answer"]], ["answer"]).tasks.set_index("task")
    assert tasks.at["mine at 1:1500000", "skill"] == 1
    assert np.isnan(tasks.at["mine at 1:1500000", "low"])  # one site cannot be resampled


def test_a_set_that_is_held_out_is_only_tested_on(tiny, samples, open_samples):
    pairs = tiny.draw(open_samples(samples.assign(split="test"))).pairs.query("source == 'mine'")
    assert set(zip(pairs["family"], pairs["split"], strict=True)) == {("experiments", "test")}


def test_a_set_without_replicates_is_only_planted_in(tiny, samples, open_samples):
    pairs, notes = tiny.draw(open_samples(samples.iloc[1:]))
    families = set(pairs.query("source == 'mine'")["family"])
    assert families == {"planted", "nuisance", "place", "dose"}
    assert any("not among the experiments" in note for note in notes)


def test_windows_stay_inside_a_stored_band(tiny, samples, open_samples, write_library, tmp_path):
    table = samples.copy()
    table.loc[4, "file"] = str(write_library(tmp_path / "band.cool", n_diagonals=31))
    assert set(tiny.draw(open_samples(table)).pairs.query("source == 'mine'")["n_bins"]) == {31}


def test_values_that_are_not_reads_are_refused(
    tiny, samples, open_samples, write_library, tmp_path
):
    table, scale = samples.copy(), np.random.default_rng(0).uniform(0.5, 2, (330, 330))
    table.loc[4, "file"] = str(write_library(tmp_path / "balanced.cool", scale=scale))
    with pytest.raises(InputError, match=r"balanced\.cool holds values that are not read counts"):
        tiny.draw(open_samples(table))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("condition", "", "line 2: condition '' is empty"),
        ("replicate", "1", "line 3: replicate '1' is used twice"),
        ("set", "predicted", "name of the model's maps"),
        ("time", "soon", "is not a time"),
        ("site", "chr9:5", "is not a place"),
        ("window", "30kb", "is 3 bins"),
        ("split", "train", "write test or both"),
    ],
)
def test_a_bad_cell_is_named(samples, open_samples, column, value, message):
    with pytest.raises(InputError, match=message):
        open_samples(samples.assign(**{column: value}))


def test_a_file_cannot_be_its_own_replicate(samples, open_samples):
    with pytest.raises(InputError, match="listed twice"):
        open_samples(samples.assign(file=samples["file"].iloc[0]))


def test_a_library_that_has_gone_is_named(tiny):
    with pytest.raises(InputError, match="no longer among the samples"):
        list(make_pairs(tiny.pairs.query("family == 'experiments'"), tiny.materials(())))


def test_the_published_sets(tiny, data, open_samples):
    table = read_table(data / "measured/samples.tsv", SAMPLE_COLUMNS)
    libraries = open_samples(table.assign(file=[str(data / "measured" / f) for f in table["file"]]))
    pairs = tiny.draw(libraries).pairs.query("source != 'predicted'")
    real = pairs.query("family == 'experiments' or task == 'time course: recovery'")
    tasks = {"ctcf", "rad21", "recovery", "runx1", "runx1 at chr16_91566000:1133067"}
    assert set(real["task"]) == {*tasks, "time course: recovery"}
    assert set(pairs.query("split == 'development'")["source"]) == {"rad21", "runx1"}
    assert set(pairs.query("source == 'ctcf'")["n_bins"]) == {41}
    for pair in make_pairs(real, tiny.materials(libraries)):
        assert pair.counts[0].sum() == pair.counts[1].sum() > 0
