"""Each fault that `check` looks for is found, and the built-in scorers have none."""

import itertools

import numpy as np
import pytest

from contactbench.harness.cli import main
from contactbench.scoring.catalogue import built_in_scorers
from contactbench.scoring.contract import scorer
from contactbench.scoring.plugins.checks import FAILED, NOTE, check_scorer

COUNTER = itertools.count()


def distance(x, y):
    return np.nansum(np.abs(x - y))


def findings(function, verdict):
    report = check_scorer(scorer(name="tried")(function))
    return {each.check: each.detail for each in report.findings if each.verdict == verdict}


@pytest.mark.parametrize(
    ("function", "check", "advice"),
    [
        (lambda x, y: "far", "returns a number", "not str"),
        (lambda x, y: np.mean(x - y), "returns a number", "nanmean"),
        (lambda x, y: np.nan_to_num(x, copy=False).sum(), "returns a number", ".copy()"),
        (lambda x, y: 1 / (1 + distance(x, y)), "0 for identical maps", "declare similarity=True"),
        (lambda x, y: 5 + distance(x, y), "0 for identical maps", "it gives 5"),
        (lambda x, y: distance(x, y) * next(COUNTER), "repeatable", "seed"),
        (lambda x, y: distance(x, y) * x[~np.isnan(x)][:1].max() ** 2, "missing pixels", "all: "),
        (lambda x, y: float(distance(x, y)) / float(np.nanstd(x) != 0), "constant maps", "Zero"),
        (lambda x, y: distance(x[20], y[20]), "small maps", "8 bins: IndexError"),
    ],
)
def test_a_fault_is_found(function, check, advice):
    assert advice in findings(function, FAILED)[check]


def test_asymmetry_and_deafness_are_noted_but_allowed():
    assert list(findings(lambda x, y: np.nansum(np.maximum(y - x, 0)), NOTE)) == ["symmetric"]
    assert list(findings(lambda x, y: 0, NOTE)) == ["grows with a change"]
    assert not findings(lambda x, y: 0, FAILED)


@pytest.mark.parametrize("name", built_in_scorers())
def test_built_in_scorers_pass(name):
    report = check_scorer(built_in_scorers()[name])
    assert report.passed, str(report)


@pytest.mark.slow
def test_the_command_fails_on_a_scorer_that_crashes(tmp_path, capsys):
    (tmp_path / "fatal.py").write_text("import os\ndef fatal(x, y): os._exit(1)")
    with pytest.raises(SystemExit) as exit:
        main(["check", f"{tmp_path}/fatal.py:fatal", "mse"])
    shown = capsys.readouterr().out
    assert exit.value.code == 1
    assert "fatal: failed" in shown and "crashed its process" in shown and "mse: passed" in shown
