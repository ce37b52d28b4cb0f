"""Results are joined to their own pairs alone, and no command replaces a user's file."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from contactbench.harness.storage import plots

FILTER = "chess filter -s g -1 --genome-scan"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, make_counts, write_cool):
    folder = tmp_path_factory.mktemp("inputs")
    changed = make_counts(seed=3)
    changed[70:90, 70:90] *= 4
    write_cool(folder / "a.cool", {"1": make_counts()})
    write_cool(folder / "b.cool", {"1": changed})
    (folder / "scan.bed").write_text("1 0 600000\n1 500000 1100000\n")
    (folder / "other.bed").write_text("1 0 600000\n1 0 400000\n")
    (folder / "longer.bed").write_text("1 0 600000\n1 500000 1100000\n1 0 400000\n")
    (folder / "m.txt").write_text("0 1 3\n")
    (folder / "sizes").write_text("1 1500000\n")
    return folder


@pytest.fixture(autouse=True)
def here(inputs, tmp_path, monkeypatch):
    """Work in a copy of the inputs, and draw figures blank."""
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    blank = type("Blank", (), {"png": b"", "pdf": b"", "preview": b"", "size_px": (0, 0)})
    monkeypatch.setattr(plots, "render", lambda *_: blank)


def drop_regions(name):
    """Leave a table as earlier releases wrote it."""
    table = pd.read_csv(name, sep="\t").drop(columns=["reference_region", "query_region"])
    table.to_csv(name, sep="\t", index=False)


def test_filter_refuses_another_scans_pairs_though_the_counts_match(run):
    assert run("chess sim a.cool b.cool scan.bed r.tsv")[0] == 0
    status, said = run(f"{FILTER} r.tsv other.bed out")
    assert status == 1
    assert "'1' is 1:500000-1100000:+ on line 3, but 1:0-400000:+ among the pairs" in said
    assert not Path("out_genome_scan").exists()

    Path("respelled.bed").write_text(Path("longer.bed").read_text().replace("1 ", "chr1 "))
    assert run(f"{FILTER} r.tsv respelled.bed out")[0] == 0
    assert "chr1\t500000\t1100000\t1\t" in Path("out_genome_scan").read_text()


def test_results_without_regions_must_account_for_every_pair(run):
    run("chess sim a.cool b.cool scan.bed r.tsv")
    drop_regions("r.tsv")
    assert run(f"{FILTER} r.tsv scan.bed out")[0] == 0
    assert "2 results of r.tsv do not fit the 3 pairs" in run(f"{FILTER} r.tsv longer.bed out")[1]


def test_crosscorrelate_refuses_another_scans_pairs(run):
    assert run("chess extract scan.bed a.cool b.cool out --pictures 0")[0] == 0
    cluster = "chess crosscorrelate out/gained_features.tsv {} out --clusters 1"
    assert "do not fit" in run(cluster.format("other.bed"))[1]
    drop_regions("out/gained_features.tsv")
    assert "has a feature outside the pair" in run(cluster.format("other.bed"))[1]
    assert run(cluster.format("scan.bed"))[0] == 0


@pytest.mark.parametrize(
    ("command", "kept", "message"),
    [
        ("pairs a.cool::/ 1Mb 1Mb a.cool", "a.cool", "is an input"),
        ("background a.cool::/@10000 1Mb 1Mb a.cool", "a.cool", "is an input"),
        ("pairs link 1Mb 1Mb sizes", "sizes", "is an input"),
        ("pairs sizes 1Mb 1Mb b.cool", "b.cool", "not an earlier output"),
        ("pairs sizes 1Mb 1Mb m.txt", "m.txt", "not an earlier output"),
        ("sim a.cool b.cool scan.bed longer.bed", "longer.bed", "not an earlier output"),
        ("-l a.cool sim b.cool b.cool scan.bed out", "a.cool", "not an earlier output"),
        ("-l link pairs sizes 1Mb 1Mb out", "sizes", "is an input"),
        ("-l sizes sim a.cool b.cool scan.bed out --query-regions=sizes", "sizes", "is an input"),
    ],
)
def test_inputs_and_data_are_not_taken_as_outputs(run, command, kept, message):
    Path("link").symlink_to("sizes")
    before = Path(kept).read_bytes()
    status, said = run(f"chess {command}")
    assert status == 1
    assert message in said
    assert Path(kept).read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [
        "sim a.cool b.cool scan.bed",
        "control a.cool b.cool a.cool scan.bed",
        "pairs sizes 1Mb 1Mb",
        "background sizes 1Mb 1Mb",
    ],
)
def test_an_output_replaces_its_own_kind_and_no_other_table(run, command):
    assert [run(f"chess {command} ours")[0] for _ in range(2)] == [0, 0]
    for text in ("sample\tbatch\nwt\t1\n", "1\t10\t20\tmy variant\n"):
        Path("mine").write_text(text)
        assert "not an earlier output" in run(f"chess {command} mine")[1]
        assert Path("mine").read_text() == text


def test_the_log_is_not_the_output(run):
    assert "both the log and an argument" in run("chess -l out pairs sizes 1Mb 1Mb ./out")[1]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("filter r.tsv scan.bed x -s g 0", "x_QRY"),
        ("control a.cool b.cool a.cool scan.bed x.tsv", "x_track.tsv"),
        ("permute a.cool b.cool scan.bed . --statistic ssim", "permutation_test.png"),
        ("extract scan.bed a.cool b.cool .", "lost_features.tsv"),
        ("extract scan.bed a.cool b.cool .", "pictures/pair_1_1.pdf"),
        ("crosscorrelate f/gained_features.tsv scan.bed .", "Elbow_index_gained.pdf"),
        (
            "crosscorrelate f/gained_features.tsv scan.bed . --clusters 1",
            "subregions_1_clusters_gained.tsv",
        ),
        ("synthetic x --bins 20", "x.bed"),
    ],
)
def test_a_users_file_under_one_of_our_names_is_kept_and_ours_is_replaced(run, command, name):
    run("chess sim a.cool b.cool scan.bed r.tsv")
    run("chess extract scan.bed a.cool b.cool f --pictures 0")
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    assert f"{name} from elsewhere" in run(f"chess {command}")[1]
    assert path.read_text() == "mine"
    path.unlink()
    assert [run(f"chess {command}")[0] for _ in range(2)] == [0, 0]
    assert path.exists()


def test_our_own_file_is_kept_while_it_is_an_input(run):
    run("chess sim a.cool b.cool scan.bed r.tsv")
    assert run(f"{FILTER} r.tsv scan.bed out")[0] == 0
    assert "is an input" in run(f"{FILTER} r.tsv out_genome_scan out")[1]


def test_only_our_own_old_pictures_are_deleted(run):
    run("chess extract scan.bed a.cool b.cool .")
    assert Path("pictures/pair_1_1.png").exists()
    Path("pictures/pair_1_annotated.png").write_text("mine")
    run("chess extract scan.bed a.cool b.cool . --pictures 0")
    assert [path.name for path in Path("pictures").iterdir()] == ["pair_1_annotated.png"]
