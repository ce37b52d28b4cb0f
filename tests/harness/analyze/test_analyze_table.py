"""`analyze` on a bare table of scores."""

import numpy as np
import pandas as pd
import pytest

from contactbench.errors import InputError
from contactbench.harness.analyze.command import analyze
from contactbench.harness.analyze.input import bare_scores
from contactbench.harness.cli import main
from contactbench.harness.storage.folder import RunFolder
from tests.analysis import made_up


@pytest.fixture
def table(tmp_path):
    made_up.table(12, methods=["a", "b", "c"]).to_csv(tmp_path / "my scores.csv", index=False)
    return tmp_path / "my scores.csv"


def test_the_published_table_has_25_methods(data, capsys):
    path = data / "tables" / "published_25_methods.tsv"
    scores, groups = bare_scores(path)
    assert scores.methods == list(pd.read_csv(path, sep="\t").columns[5:-1])
    assert (len(scores.methods), groups, scores.blocks.length_bp) == (25, ["experiment"], 10**7)
    assert "Not scores: chrom, start, end, window, experiment, window_id" in capsys.readouterr().err
    assert len(bare_scores(path, group_by=["experiment,window"])[0].kinds) == 6


def test_coordinates_are_never_scores_and_scores_are_not_lost_to_their_names(tmp_path):
    rng, n = np.random.default_rng(0), 20
    whole = ["CHR", "chromStart", "End", "pos_hg38", "start2", "window_size", "bin1_id", "SVLEN"]
    fractional = ["window_mse", "start_loss", "jaccard_index", "loop_size"]
    columns = {name: rng.integers(1, 23, n) for name in [*whole, "loops_lost"]}
    columns |= {name: rng.random(n) for name in [*fractional, "midpoint", "start_mb", "chess_z"]}
    columns |= {"x": rng.integers(10**6, 10**8, n), "n": np.arange(n), "notes": ""}
    pd.DataFrame(columns).to_csv(tmp_path / "t.tsv", sep="\t")
    scores = bare_scores(tmp_path / "t.tsv")[0]
    assert scores.methods == ["loops_lost", *fractional]
    assert list(scores.statistics) == ["chess_z"]
    assert list(scores.windows["start"]) == list(columns["chromStart"])


def test_a_spreadsheets_table_reads_like_a_clean_one(table, tmp_path):
    other = tmp_path / "saved.csv"
    options = {"sep": ";", "decimal": ",", "lineterminator": "\r\n", "encoding": "utf-8-sig"}
    made_up.table(12, methods=["a", "b", "c"]).to_csv(other, na_rep="NA", **options)
    clean, saved = bare_scores(table)[0], bare_scores(other)[0]
    pd.testing.assert_frame_equal(saved.values, clean.values)
    assert saved.strata[0].stratum == clean.strata[0].stratum


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,a\nx,0.1\ny,oops\nz,0.3\n", {}, "line 3: a 'oops' is not a number"),
        ("chrom,start,end\nchr1,1,2\n", {}, "looks like a score"),
        ("0.1,0.2\n0.3,0.4\n", {}, "needs a header"),
        ("id,a\nx,0.1\nTotal,0.1\n", {}, "line 3 is a 'Total' row"),
        ("id,a\n", {}, "needs a header"),
        ("id,a\nx,0.1\n", {"scores": ["b"]}, "--scores cannot be 'b'. Choose from id, a"),
        ("id,a\nx,0.1\n", {"group_by": ["b"]}, "--group-by cannot be 'b'"),
        (",".join(f"m{k}" for k in range(101)) + "\n" + "0.5," * 100 + "0.5\n", {}, "at most 100"),
    ],
)
def test_a_bad_table_is_refused_before_anything_is_written(tmp_path, text, options, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        analyze(tmp_path / "t.csv", out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_options_override_and_another_table_cannot_overwrite(table, tmp_path):
    out = tmp_path / "out"
    options = ["--scores", "a,b", "--group-by", "chrom", "--workers", "1"]
    main(["analyze", str(table), "--out", str(out), *options])
    concordance = pd.read_csv(out / "tables" / "concordance.tsv", sep="\t")
    assert set(concordance["method"]) == {"a", "b"}
    assert set(concordance["kind"]) == {"pooled", "chr1"}
    assert "my scores.csv" in (out / "report.html").read_text()
    with pytest.raises(InputError, match=r"was my scores\.csv and is now other\.csv"):
        analyze(table.rename(tmp_path / "other.csv"), out=out)


def test_results_that_are_not_ours_are_left_alone(table, tmp_path):
    with pytest.raises(InputError, match="--out"):
        analyze(table)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="will not be overwritten"):
        analyze(table, out=tmp_path)
    RunFolder(tmp_path / "run").claim({"seed": 0})
    with pytest.raises(InputError, match="another run's folder"):
        analyze(table, out=tmp_path / "run")
    assert (tmp_path / "report.html").read_text() == "mine"
