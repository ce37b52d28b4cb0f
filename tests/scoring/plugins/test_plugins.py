"""Finding scorers by spec, and noticing when their code changes."""

import sys

import pytest

from contactbench.errors import InputError
from contactbench.own_code.sources import source_digest
from contactbench.scoring.pair import score_pair
from contactbench.scoring.plugins.made_up import made_up_pair
from contactbench.scoring.plugins.specs import parse_spec

PAIR = made_up_pair(30)
TWO = """
from __future__ import annotations
from dataclasses import dataclass
from contactbench.scoring.methods.basic import mse
from contactbench.scoring.contract import scorer

@dataclass
class Options:
    size: int

@scorer
def one(reference, perturbed, scale=1, mode="a"):
    return scale * len(mode)

@scorer(name="second", similarity=True)
def two(reference, perturbed):
    return 0.25

def bare(reference, perturbed):
    return 7
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    files = {
        "two.py": TWO,
        "random.py": TWO,
        "empty.py": "",
        "broken.py": "x = 1\nimport no_such_module",
        "syntax.py": "def f(:",
        "lab/__init__.py": "",
        "lab/units.py": "UNIT = 3",
        "lab/unused.py": "",
        "lab/scores.py": "from . import units\ndef f(reference, perturbed): return units.UNIT",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name in [name for name in sys.modules if name.partition(".")[0] in ("lab", "two")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("specs", "expected"),
    [
        ("two.py", {"one": 1, "second": 0.75}),
        ("random.py", {"one": 1, "second": 0.75}),
        ("two.py:second", {"second": 0.75}),
        ("two.py:two", {"second": 0.75}),
        ("two:bare", {"bare": 7}),
        ("lab.scores:f", {"f": 3}),
        ("two.py:one[scale=2, mode=abc]", {"one[mode='abc',scale=2]": 6}),
        (["two.py:one", "one[scale=-0.5]"], {"one": 1, "one[scale=-0.5]": -0.5}),
    ],
)
def test_specs(specs, expected):
    assert score_pair(*PAIR, specs) == expected


@pytest.mark.parametrize(
    "text", ["two.py", "lab.scores:f", "two.py:one[mode='a/b:c',scale=2]", "mse"]
)
def test_a_spec_reads_back_as_it_is_written(text):
    assert parse_spec(str(parse_spec(text))) == parse_spec(text)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sim", "no scorer called 'sim'. Choose from mse, "),
        ("absent.py", "does not exist"),
        ("lab.absent:f", "no Python module called lab.absent"),
        ("empty.py", "has no scorer; put @"),
        ("two.py:three", "Choose from one, second"),
        ("two.py[scale=2]", "say whose parameters"),
        ("broken.py", r"line 2[\s\S]*No module named 'no_such_module'"),
        ("syntax.py", "SyntaxError"),
        ("tads[window=3]", "Choose from window_bins, threshold, radius_bins"),
        ("tads[3]", "cannot read the parameters"),
        ("tads[threshold=high]", "must be a number"),
        ("tads[threshold=None]", "must be a number"),
        ("insulation_corr[window_bins=0]", "must be a whole number"),
        ("triangle_mse[resize_bins=99999]", "from 1 to 4096"),
        ("ssim[window_bins=4]", "must be odd"),
        ("loops[peak_bins=5]", "less than window_bins"),
    ],
)
def test_a_bad_spec_says_what_to_do(spec, message):
    with pytest.raises(InputError, match=message):
        score_pair(*PAIR, spec)


def test_an_edit_to_an_imported_module_is_seen_at_once(folder):
    def state():
        digest = source_digest(folder / "lab/scores.py", "lab.scores")
        return digest, score_pair(*PAIR, "lab.scores:f")["f"]

    before = state()
    (folder / "lab/unused.py").write_text("x = 1")
    assert state() == before
    (folder / "lab/units.py").write_text("UNIT = 4")
    digest, value = state()
    assert digest != before[0] and value == 4
