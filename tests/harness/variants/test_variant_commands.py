"""`variants` and `mutagenesis`, through the store and the scores."""

import shutil

import numpy as np
import pandas as pd
import pytest

import contactbench as cb
from contactbench.harness.cli import main
from contactbench.harness.score.command import score_store
from contactbench.harness.variants import background
from contactbench.perturbations.genome import Genome, read_fasta

RUN_WIDE = ["chess_z", "chess_z_bg", "chess_p_bg"]


@pytest.fixture(scope="module")
def rows(small):
    text = Genome(dict(read_fasta(small["genome"]))).text("chr1", 0, 900_000)
    core = text.index("AGGGGGC", 300_000) + 3
    return [
        f"1\t{core + 1}\tin_motif\tG\tT\t",
        f"1\t{core + 500}\tlong\tN\t<DEL>\t{core + 20_500}",
        f"1\t30077\tnear_start\t{text[30076]}\t{text[30076]}CC\t",
        f"1\t900\t=breakend\t{text[899]}\tA[2:5[\t",
    ]


def variants(folder, rows, **options):
    folder.mkdir()
    (folder / "in.tsv").write_text("CHROM\tPOS\tID\tREF\tALT\tEND\n" + "\n".join(rows))
    options = {"background": 20, "report": False} | options
    return cb.score_variants(folder / "in.tsv", folder / "run", **options).set_index("id")


def test_variants_keep_their_rows_and_score_the_same_alone(tmp_path, small, rows, monkeypatch):
    together = variants(tmp_path / "all", rows, **small)
    assert together["kind"].tolist() == ["snv", "deletion", "insertion", "unusable"]
    assert together.loc["=breakend", "reason"] == "it is a breakend"
    assert together.loc["near_start", ["pos", "window_start"]].tolist() == [30077, 0]
    assert together.index[together["caveat"] != ""].tolist() == ["near_start"]
    assert together.loc["in_motif", "mse_percentile"] == 100
    null = score_store(tmp_path / "all/run/background.h5")
    long = null.loc[null["kind"] == "deletion 16384-32767 bp", "mse"]
    assert (
        together.loc["long", "mse_percentile"] == 100 * (long < together.loc["long", "mse"]).mean()
    )

    monkeypatch.setattr(background, "predict_edits", None)  # the background is cached by now
    alone = variants(tmp_path / "one", rows[1:2], **small)
    pd.testing.assert_series_equal(
        alone.loc["long"].drop(RUN_WIDE), together.loc["long"].drop(RUN_WIDE), check_exact=True
    )

    (plug_in := tmp_path / "peak.py").write_text(
        "import contactbench as cb, numpy as np\n"
        "@cb.scorer\ndef peak(a, b): return float(np.nanmax(abs(a - b)))\n"
    )
    moved = shutil.move(tmp_path / "one/run", tmp_path / "moved")
    assert cb.score(moved, scorers=plug_in, workers=1)["peak_percentile"].notna().all()


def test_a_snv_lies_in_bin_224_and_cell_types_share_one_pass(tmp_path):
    calls = []

    def letters(one_hot):
        calls.append(1)
        counts = one_hot[0].reshape(512, 2048, 4).sum(axis=1)[32:-32, :2]
        return ((counts[:, None] + counts[None]) / 1000 - 1.2)[None]

    letters.geometry, letters.cell_types = cb.Geometry(2**20, 2048, 32, 2), ["A", "C"]
    (genome := tmp_path / "g.fa").write_text(">1\n" + "ACGT" * 300_000)
    options = {"genome": genome, "model": letters, "cell_type": "all", "workers": 1}
    scores = variants(tmp_path / "v", ["1\t600001\tv\tA\tC\t"], background=0, **options)
    assert scores["cell_type"].tolist() == ["A", "C"]
    assert len(calls) == 1 + 3 + 2  # the model's check, the cost's trial, and one pair
    with cb.open_pairs(tmp_path / "v/run") as pairs:
        for reference, perturbed in pairs:
            assert np.nanmean(abs(perturbed - reference), axis=0).argmax() == 224


def test_a_dry_run_states_the_cost_and_predicts_nothing(tmp_path, small, rows, capsys):
    variants(tmp_path / "v", rows, dry_run=True, background=0, **small)
    assert "That is 6 maps: 0.00 GB of disk, and about 0:00:" in capsys.readouterr().err
    assert [file.name for file in (tmp_path / "v/run").glob("[!.]*")] == ["unusable_variants.tsv"]
    with pytest.raises(cb.InputError, match="most often because it is a breakend"):
        variants(tmp_path / "none", rows[3:], **small)


def test_variants_read_by_an_earlier_release_are_not_resumed(tmp_path, small, rows):
    variants(tmp_path / "v", rows[:1], background=0, **small)
    table = tmp_path / "v/run/perturbations.tsv"
    pd.read_csv(table, sep="\t").drop(columns="caveat").to_csv(table, sep="\t", index=False)
    with pytest.raises(cb.InputError, match="earlier release"):
        cb.score_variants(tmp_path / "v/in.tsv", table.parent, background=0, **small)


def test_unknown_chromosomes_are_shown_beside_the_genomes(tmp_path, small):
    with pytest.raises(cb.InputError, match="the file has scaffold_9; the genome has chr1, chr2"):
        variants(tmp_path / "v", ["scaffold_9\t5\tv\tA\tC\t"], **small)


def test_the_list_of_unusable_variants_replaces_no_file_of_the_users(tmp_path, small, rows):
    (mine := tmp_path / "unusable_variants.tsv").write_text("mine")
    (file := tmp_path / "in.tsv").write_text("CHROM\tPOS\tID\tREF\tALT\tEND\n" + "\n".join(rows))
    with pytest.raises(cb.InputError, match=r"unusable_variants\.tsv"):
        cb.score_variants(file, tmp_path, dry_run=True, background=0, **small)
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("command", ["variants", "mutagenesis"])
def test_no_report_stops_after_the_scores(tmp_path, small, rows, command):
    (file := tmp_path / "in.tsv").write_text("CHROM\tPOS\tID\tREF\tALT\tEND\n" + rows[0])
    given = [str(file), "--background=0"] if command == "variants" else ["1:400000-400200"]
    options = [f"--{name}={value}" for name, value in small.items()]
    main([command, *given, "--out", str(tmp_path / "run"), "--no-report", *options])
    assert (tmp_path / "run/scores.tsv").exists()
    assert not (tmp_path / "run/report.html").exists()


@pytest.mark.slow
def test_mutagenesis_finds_the_motif(tmp_path, small, rows):
    core = int(rows[0].split()[1])
    options = [f"--{name}={value}" for name, value in small.items()]
    region = f"1:{core - 250:,}-{core + 250:,}"
    main(["mutagenesis", region, "--out", str(tmp_path), "--edit=shuffle", "--tile=100", *options])
    track = pd.read_csv(
        tmp_path / "tracks/mse.bedGraph", sep="\t", names=["chrom", "start", "end", "mse"]
    )
    assert track["start"].tolist() == list(range(core - 250, core + 250, 100))
    assert (track["mse"] > 0).tolist() == [False, False, True, False, False]
    assert (tmp_path / "figures/mutagenesis.png").exists()
    with cb.open_pairs(tmp_path) as pairs:
        assert len(set(pairs.map_ids[:, 0])) == 1
