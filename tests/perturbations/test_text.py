import gzip

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench import InputError
from contactbench.harness.files import read_written_table, write_table
from contactbench.perturbations.edits import read_edits
from contactbench.perturbations.text import match_chromosomes, read_bed, read_table

EDITS = (
    "id\tkind\tchrom\twindow_start\tposition\tdeleted_length\tinserted\n"
    "007\tmine\t1\t1000\t2000\t19\t\n"
    "NA\tmine\t1\t1000\t2500\t0\tACGT\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        EDITS.replace("\n", "\r\n"),
        "\ufeff" + EDITS,
        EDITS.replace("\t", ","),
        EDITS.replace("\t", ";"),
        "# made by me\n\n" + EDITS + "\t\t\n\n",
        EDITS.replace("19\t\n", "19\n").replace("ACGT", "acgt"),
        EDITS.replace("19\t\n", "19.0\tNA\n").replace("1000", "1e+03"),
        EDITS.replace("2500", "2.5e+03"),
        EDITS.replace("id\tkind", '"ID"\t Kind '),
    ],
)
def test_edits_read_the_same_however_they_were_saved(tmp_path, saved):
    (path := tmp_path / "edits.tsv").write_bytes(saved.encode())
    assert read_edits(path).to_numpy().tolist() == [
        ["007", "mine", "1", 1000, 2000, 19, ""],
        ["NA", "mine", "1", 1000, 2500, 0, "ACGT"],
    ]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (EDITS.replace("2500", "2.500").encode(), "line 3: position '2.500'"),
        (EDITS.replace("2500", "2.5E+03").encode(), "line 3: position"),
        (EDITS.replace("position", "pos").encode(), "no column position"),
        (EDITS.replace("ACGT", "ACGT\textra").encode(), "line 3 has 8 cells"),
        (EDITS.encode("utf-16"), "save it as UTF-8"),
        (EDITS.encode("utf-16-le"), "NUL bytes"),
        (b"", "is empty"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, saved, message):
    (path := tmp_path / "edits.tsv").write_bytes(saved)
    with pytest.raises(InputError, match=message):
        read_edits(path)


def test_a_table_past_its_limit_is_refused(tmp_path):
    (path := tmp_path / "edits.tsv").write_text(EDITS)
    with pytest.raises(InputError, match="over 1 rows"):
        read_table(path, most_rows=1)


def test_bed_skips_track_lines_and_takes_spaces_or_gzip(tmp_path):
    text = "browser hide all\r\ntrack name=x\r\n# note\r\nchr1 5 9\r\nchr2\t1\t4\ta b\r\n"
    (path := tmp_path / "a.bed.gz").write_bytes(gzip.compress(text.encode()))
    assert read_bed(path).iloc[:, :4].to_numpy().tolist() == [
        ["chr1", 5, 9, ""],
        ["chr2", 1, 4, "a b"],
    ]


def test_chromosomes_match_with_or_without_their_prefix():
    matched = match_chromosomes(["1", "chrX", "MT", "2", "9"], ["chr1", "X", "chrM", "chr2", "2"])
    assert matched == {"1": "chr1", "chrX": "X", "MT": "chrM", "2": "2"}


@given(st.lists(st.text("=+-@'\"a1.,\t", min_size=1).filter(lambda s: s == s.strip()), min_size=1))
def test_written_text_cannot_run_as_a_formula_and_comes_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "guarded.tsv"
    write_table(path, pd.DataFrame({"id": names, "n": 1}))
    for cell in pd.read_csv(path, sep="\t", dtype=str)["id"]:
        assert cell[0] not in "=+-@" or len(cell) == 1 or set(cell[1:]) <= set("1.")
    assert read_written_table(path, ["id"])["id"].tolist() == names
    assert read_table(path)["id"].tolist() == names
