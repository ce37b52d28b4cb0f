"""Settings from the command line, a config file and a preset."""

import pytest

import contactbench as cb
from contactbench.harness.running.settings import resolve


def test_the_command_line_beats_the_config_which_beats_the_preset(tmp_path):
    config = tmp_path / "my run.toml"
    config.write_text(
        'preset = "paper"\nper-kind = 5\nseed = 2\nweights = "w/best.h5"\nchroms = [1]\n'
    )
    settings = resolve({"config": config, "seed": 3, "frame": None})
    assert (settings.per_kind, settings.seed, settings.frame) == (5, 3, "shifted")
    assert (settings.weights, settings.chroms) == (str(tmp_path / "w/best.h5"), ("1",))


def test_hg38s_blacklist_is_not_applied_to_another_genome():
    assert resolve({"preset": "quick"}).blacklist == "hg38"
    settings = resolve({"preset": "quick", "genome": "mouse.fa"})
    assert (settings.blacklist, settings.chroms) == (None, ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("per_knd = 3", "no setting 'per_knd'.*try per_kind"),
        ('per_kind = "3"', "per_kind is '3'.*whole number"),
        ("per_kind = 90_000_000", "from 1 to"),
        ('frame = "left"', "one of shifted"),
        ("genome = hg38.fa", "not valid TOML.*line 1"),
    ],
)
def test_a_bad_config_names_its_fault(tmp_path, text, message):
    (config := tmp_path / "run.toml").write_text(text)
    with pytest.raises(cb.InputError, match=message):
        resolve({"config": config})


def test_another_model_sets_a_configs_weights_aside(tmp_path):
    (config := tmp_path / "run.toml").write_text('genome = "g.fa"\nweights = "w.h5"\n')
    assert resolve({"config": config, "model": "extrusion"}).weights is None
