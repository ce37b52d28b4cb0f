import gzip
import tracemalloc

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench import InputError
from contactbench.harness.storage.files import read_written_table, write_table
from contactbench.perturbations.edits import read_edits
from contactbench.regions import match_chromosomes
from contactbench.text.bed import read_bed
from contactbench.text.cells import numbers
from contactbench.text.lines import read_lines
from contactbench.text.tables import read_table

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
        "Table 1: edits by id, final\n\n" + EDITS,
        ("My edits\t\t\t\t\t\t\nExported\t2024\n" + EDITS).replace("\t", ";"),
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
        (b"PK\x03\x04\x14\x00", r"Excel workbook \(.xlsx\)"),
        (gzip.compress(EDITS.encode(), mtime=0)[:-9], "cannot read"),
        (EDITS.replace("mine", '"').encode(), "line 2 has a stray quotation mark"),
        (EDITS.replace("mine", '"').replace("\t", ",").encode(), "line 2 has a stray quot"),
        (EDITS.replace("NA\tmine", '"\t"').encode(), "line 3 has a stray quotation mark"),
        ("".join(sorted(EDITS.splitlines(keepends=True))).encode(), "above all its rows"),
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


@given(
    st.text("aü\t,éÃß€\u2019µ°1 ", min_size=1, max_size=12),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([0, 2**15 - 3, 2**16 - 3, 2**17]),
    st.booleans(),
)
def test_text_comes_back_from_every_encoding(tmp_path_factory, name, encoding, n_before, packed):
    lines = ["x" * n_before + "\n", f"{name}ü\n"]
    saved = "".join(lines).replace("\n", "\r\n").encode(encoding)
    path = tmp_path_factory.getbasetemp() / "encoded.txt"
    path.write_bytes(gzip.compress(saved) if packed else saved)
    assert list(read_lines(path)) == lines


@pytest.mark.parametrize("delimiter", "\t,; ")
@pytest.mark.parametrize("required", [[], ["id"]])
@pytest.mark.parametrize(
    "title", ["", "Scores by id\n", "Scores, final\nMade on 2 May 2024\n\n", "Scores|||\n"]
)
def test_titles_above_a_header_are_skipped(tmp_path, title, required, delimiter):
    text = title + "id|mse|ssim\na|0.5|1\nb|NA|2\n"
    (path := tmp_path / "t.txt").write_text(text.replace("|", delimiter))
    table = read_table(path, required)
    assert table.to_dict("list") == {"id": ["a", "b"], "mse": ["0.5", "NA"], "ssim": ["1", "2"]}
    assert table.index[0] == title.count("\n") + 2


def test_a_note_of_several_lines_stays_one_cell(tmp_path):
    (path := tmp_path / "t.csv").write_text('id,note\na,"one, two\nthree, four"\nb,\n')
    assert read_table(path)["note"].tolist() == ["one, two\nthree, four", ""]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;x\n0,031;1.200\n1,25;35\n", None),
        ("a\tx\n0,031\t1.200\n1,25\t35\n", None),
        ("a;x\n1;1.200\n2;35\n", None),
        ("a\tx\n0.5\t10,12\n0.25\t3,4\n", None),
        ("a\tx\n1\t1,200\n2\t35\n", None),
        ("a;x\n0.5;1.200\n2;35\n", [1.2, 35]),
        ("a,x\n1,1.200\n2,35\n", [1.2, 35]),
        ("a;x\n1;1,200\n2;0,5\n", [1.2, 0.5]),
    ],
)
def test_a_number_with_two_readings_is_refused(tmp_path, text, expected):
    (path := tmp_path / "t.csv").write_text(text)
    if expected:
        assert numbers(read_table(path), "x", path).tolist() == expected
    else:
        with pytest.raises(InputError, match="line 2: x"):
            numbers(read_table(path), "x", path)


@pytest.mark.parametrize("delimiter", "\t,; ")
@pytest.mark.parametrize(
    "top", ["chr1|x1|x2|chr2\n", "Table 1 regions\n\nchrom|start|end\n", "My regions|||\n|||\n"]
)
def test_titles_and_headers_above_a_bed_are_skipped(tmp_path, top, delimiter):
    (path := tmp_path / "a.bed").write_text((top + "21|5|9|a\n").replace("|", delimiter))
    assert read_bed(path).iloc[:, :4].to_numpy().tolist() == [["21", 5, 9, "a"]]


@pytest.mark.parametrize(
    "row", ["chr1\t5", "chr1\t5x\t9x", "a\t1,000\t2,000", "chr1:5-9", "a NA NA"]
)
def test_a_faulty_first_row_of_a_bed_is_not_taken_for_a_title(tmp_path, row):
    (path := tmp_path / "a.bed").write_text(f"{row}\nchr1\t5\t9\n")
    with pytest.raises(InputError, match="line 1"):
        read_bed(path)


@pytest.mark.parametrize("read", [read_bed, read_table])
def test_too_many_rows_are_refused_before_they_are_held(tmp_path, read):
    (path := tmp_path / "a.bed").write_text("chrom\tstart\tend\n" + "chr1\t5\t9\n" * 50_001)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="over 50,000 rows"):
            read(path, most_rows=50_000)
        assert tracemalloc.get_traced_memory()[1] < 4e6
    finally:
        tracemalloc.stop()
    assert len(read(path, most_rows=50_001)) == 50_001


def test_a_row_without_numbers_is_not_taken_for_the_header(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,kind,mse\na,deletion,\nb,deletion,0.5\n")
    assert read_table(path)["id"].tolist() == ["a", "b"]
