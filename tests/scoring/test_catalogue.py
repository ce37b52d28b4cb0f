import importlib
import sys

import numpy as np
import pandas as pd
import pytest

import contactbench as cb
from contactbench.scoring import catalogue, methods
from contactbench.scoring.details import drawn_scorers
from contactbench.scoring.traits import traits_of

NEW_MODULE = '''
import numpy as np

from contactbench.scoring.contract import scorer
from contactbench.scoring.traits import Traits


def coverage_track(contacts, scale=1, *, bin_bp):
    return scale / bin_bp * np.nansum(contacts, axis=0)


@scorer(on=coverage_track, family="map-informed", label="coverage of bins", sweep=[{"scale": 5}])
@Traits(settings={"tripled": {"scale": 3}})
def coverage(reference, perturbed, power=2):
    """The mean difference of the coverage tracks."""
    return float(np.mean(abs(reference - perturbed) ** power))
'''


@pytest.fixture
def new_module(tmp_path):
    (tmp_path / "methods").mkdir()
    (tmp_path / "methods/coverage.py").write_text(NEW_MODULE)
    methods.__path__.append(str(tmp_path / "methods"))
    importlib.reload(catalogue)
    yield
    methods.__path__.pop()
    del sys.modules[f"{methods.__name__}.coverage"]
    importlib.reload(catalogue)


def test_the_columns_keep_their_order():
    assert list(catalogue.built_in_scorers())[:17] == [
        *("mse", "spearman", "pearson", "ssim", "scc"),
        *("eigenvector_corr", "directionality_corr", "dixon_corr", "insulation_corr"),
        *("insulation_mse", "decay_corr", "triangle_corr", "triangle_mse"),
        *("loops", "tads", "chess_ssim", "chess_sn"),
    ]


def test_a_scorer_shows_calls_only_if_it_has_a_caller():
    for scorer in drawn_scorers(None):
        assert (traits_of(scorer).shows in ("boundaries", "loops")) == bool(scorer.calls)


def test_one_new_module_reaches_the_table_the_figure_and_the_tracks(
    new_module, tmp_path, make_counts, write_cool, monkeypatch
):
    from contactbench.analysis.figures.page import Page

    files = [write_cool(tmp_path / f"{k}.cool", {"1": make_counts(seed=k)}) for k in range(2)]
    out = tmp_path / "out"
    cb.compare(*files, out, window="500kb", score_settings="tripled", report=False, workers=1)
    with cb.open_pairs(out) as pairs:
        maps = np.array(pairs[0], float)
        bin_bp = pairs.table["bin_bp"][0]
    expected = 3 / bin_bp * np.where(np.isnan(maps).any(axis=0), 0, maps).sum(axis=1)

    scores = pd.read_csv(out / "scores.tsv", sep="\t")
    assert scores["coverage"][0] == pytest.approx(
        np.mean(np.diff(expected, axis=0) ** 2), rel=1e-6, abs=0
    )

    exported = pd.read_csv(out / "tracks/coverage_perturbed.bedGraph", sep="\t", header=None)
    np.testing.assert_allclose(exported[3][: expected.shape[1]], expected[1], rtol=1e-4)

    written, write = [], Page.text

    def record(page, x, y, text, *more, **options):
        written.append(text)
        return write(page, x, y, text, *more, **options)

    monkeypatch.setattr(Page, "text", record)
    (out / "maps.h5").unlink()  # so the figure can only come from showcase.h5
    source = pd.read_csv(cb.show(out, scores["id"][0]).with_suffix(".tsv"), sep="\t")
    drawn = source.query("method == 'coverage' and map == 'reference'")["value"]
    np.testing.assert_allclose(drawn, expected[0])
    assert "coverage of bins" in written
