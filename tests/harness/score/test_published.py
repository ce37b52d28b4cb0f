"""The published tools as ordinary scorers: by name and all together, from files to the report."""

import json
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest

import contactbench as cb
from contactbench.errors import InputError
from contactbench.perturbations.genes import read_transcription_starts
from contactbench.scoring.catalogue import built_in_scorers, published_scorers
from contactbench.scoring.inputs import Inputs
from contactbench.scoring.kernels import dense_limit
from contactbench.scoring.methods.published import dchic, hic1dmetrics, hiccompare
from contactbench.scoring.plugins.made_up import made_up_pair
from contactbench.scoring.traits import traits_of
from tests.scoring.methods.published.inputs import SAMPLES, measured

H1D = ["h1d_isc", "h1d_cic", "h1d_ssc", "h1d_dlr", "h1d_cd"]
OF_ANY_PAIR = {"hicrep": 1e-6, "arrowhead": 1e-9} | dict.fromkeys(H1D, 2e-6)
OF_ANY_PAIR |= dict.fromkeys(["genomedisco", "spector", "ent3c"], 1e-8)
OF_CHROMOSOMES = {"tadcompare": 0, "hiccompare": 0, "selfish": 0}
OF_CHROMOSOMES |= dict.fromkeys(["dchic_mse", "dchic_corr"], 1e-4)
QUICK = {"report": False, "workers": 1}


def write_genome(path, chrom, gc_counts, bin_bp, length_bp):
    """A FASTA with this many G in each bin."""
    bins = "".join("G" * count + "A" * (bin_bp - count) for count in gc_counts)
    path.write_text(f">{chrom}\n{bins[:length_bp]}\n")
    return path


def write_genes(path, chrom, n_starts, bin_bp):
    starts = np.repeat(np.arange(len(n_starts)) * bin_bp, n_starts)
    path.write_text("".join(f"{chrom}\t{start}\t{start + 1}\n" for start in starts))
    return path


def read(path):
    return pd.read_csv(path, sep="\t", header=None, comment="#")


@pytest.fixture
def files(tmp_path, make_counts, write_cool):
    counts = [make_counts(layout=k, seed=k) for k in range(2)]
    return [write_cool(tmp_path / f"{k}.cool", {"1": counts[k]}) for k in range(2)]


@pytest.fixture
def annotation(tmp_path):
    random = np.random.default_rng(0)
    gc = random.integers(3000, 6000, 150)
    return {
        "genome": write_genome(tmp_path / "genome.fa", "chr1", gc, 10_000, 1_500_000),
        "genes": write_genes(tmp_path / "genes.bed", "chr1", random.integers(0, 4, 150), 10_000),
    }


@pytest.mark.parametrize("sample", [pytest.param("gm12878", marks=pytest.mark.slow), "fly"])
def test_compare_gives_the_originals_scores(data, tmp_path, sample):
    import cooler

    chrom, *paths = SAMPLES[sample]
    paths = [f"{data}/{path}" for path in paths]
    file = cooler.Cooler(paths[0])
    bin_bp, length_bp = int(file.binsize), int(file.chromsizes[chrom])
    reads, n_pixels = measured(data, sample).genome_tracks  # the originals' stand-ins
    gc = np.rint(reads / reads.max() * bin_bp).astype(int)
    genome = write_genome(tmp_path / "genome.fa", chrom, gc, bin_bp, length_bp)
    genes = write_genes(tmp_path / "genes.bed", chrom, n_pixels, bin_bp)
    expected = pd.read_csv(data / "more_scores/regions.tsv", sep="\t")
    expected = expected.query("sample == @sample and bins == 100")
    expected[["chrom", "start", "end"]].to_csv(
        tmp_path / "w.bed", sep="\t", header=False, index=False
    )
    ours = cb.compare(
        *paths,
        tmp_path / "out",
        windows=tmp_path / "w.bed",
        thin=False,
        scorers="published",
        genome=genome,
        genes=genes,
        **QUICK,
    )
    assert len(ours) == len(expected) > 10
    for name, tolerance in (OF_ANY_PAIR | OF_CHROMOSOMES).items():
        np.testing.assert_allclose(ours[name], expected[name], rtol=0, atol=tolerance, err_msg=name)


def test_score_pair_gives_the_originals_scores(data):
    expected = pd.read_csv(data / "more_scores/pairs.tsv", sep="\t")
    with h5py.File(data / "maps/example_pairs.h5") as file:
        for row in expected.itertuples():
            maps, edit = (
                (file[row.pair][side][:] for side in ("reference", "perturbed")),
                row.variant_bin,
            )
            reference, perturbed = maps
            ours = cb.score_pair(reference, perturbed, "published", edit_bins=(edit, edit + 1))
            for name, tolerance in OF_ANY_PAIR.items():
                assert ours[name] == pytest.approx(
                    getattr(row, name), abs=tolerance, nan_ok=True
                ), name
            assert [ours["scd"], ours["ssd"]] == pytest.approx([row.scd, abs(row.ssd)], rel=1e-3)
            share_present = np.mean(~np.isnan(reference + perturbed)[edit])
            assert np.nan_to_num(ours["variant_row"]) * share_present == pytest.approx(
                row.alphagenome, abs=1e-9
            )
            assert set(ours.left_out) == set(OF_CHROMOSOMES)


def test_the_default_scores_import_none_of_the_tools():
    code = (
        "import sys, numpy, contactbench; a = numpy.eye(30) - 0.5; "
        "contactbench.score_pair(a, -a, ['mse', 'tads[threshold=0.3]']); "
        "sys.exit(any('methods.published' in name for name in sys.modules))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not published_scorers().keys() & built_in_scorers().keys()


def test_published_is_remembered_exported_and_dropped(
    files, annotation, tmp_path, make_counts, capsys
):
    out = tmp_path / "out"
    table = cb.compare(*files, out, window="500kb", thin=False, scorers="published", **QUICK)
    assert published_scorers().keys() - set(table) == {"variant_row", "dchic_mse", "dchic_corr"}
    said = capsys.readouterr().err
    assert "variant_row: left out" in said
    assert "--genome and --genes" in said

    counts = [make_counts(layout=k, seed=k) for k in range(2)]
    calls, exported = hiccompare.compare_chromosomes(*counts), read(out / "tracks/hiccompare.bedpe")
    assert set(zip(exported[1] // 10_000, exported[4] // 10_000, strict=True)) == set(
        zip(calls.rows, calls.columns, strict=True)
    )
    change = hic1dmetrics.insulation_change(*(each[:50, :50] for each in counts))
    np.testing.assert_allclose(
        read(out / "tracks/h1d_isc.bedGraph")[3][:40], -change[5:45], rtol=1e-3
    )

    first = cb.score(out, workers=1, **annotation)["dchic_mse"]
    before = read(out / "tracks/dchic_reference.bedGraph")
    assert first.notna().all()
    key = json.loads((out / "scores.json").read_text())["columns"]["dchic_mse"]["key"]
    text = annotation["genome"].read_text()
    annotation["genome"].write_text(text.translate(str.maketrans("GA", "AG")))
    cb.score(out, workers=1)
    assert json.loads((out / "scores.json").read_text())["columns"]["dchic_mse"]["key"] != key
    assert not before.equals(read(out / "tracks/dchic_reference.bedGraph"))
    annotation["genome"].unlink()
    assert cb.score(out, workers=1)["dchic_mse"].notna().all()

    assert "hicrep" not in cb.score(out, drop="published", workers=1)
    assert not [*out.glob("tracks/*dchic*"), *out.glob("tracks/*h1d*")]


def test_another_assembly_is_refused_before_any_work(files, annotation, tmp_path):
    out, options = tmp_path / "out", {"window": "500kb", "scorers": "dchic_mse", **QUICK}
    with pytest.raises(InputError, match="--genome and --genes"):
        cb.compare(*files, out, **options)
    with pytest.raises(InputError, match="another assembly"):
        cb.compare(*files, out, **options, **annotation | {"genome": "hg38"})
    annotation["genes"].write_text("chr1\t1600000\t1600100\n")
    with pytest.raises(InputError, match=r"genes\.bed is of another assembly"):
        cb.compare(*files, out, **options, **annotation)
    write_genome(annotation["genome"], "chr1", [5000] * 170, 10_000, 1_700_000)
    with pytest.raises(InputError, match=r"genome\.fa is another assembly"):
        cb.compare(*files, out, **options, **annotation)
    assert not (out / "maps.h5").exists()


def test_a_chromosome_too_long_to_be_dense_is_refused_at_once(files, tmp_path, monkeypatch):
    assert "resolution of 50000 bp" in dense_limit.too_large("dcHiC", 25_000, 10_000)
    monkeypatch.setattr(dense_limit, "_MEMORY_BYTES", dense_limit._PROGRAM_BYTES + 32 * 70**2)
    with pytest.raises(InputError, match="resolution of 25000 bp"):
        cb.compare(*files, tmp_path / "out", window="500kb", scorers="dchic_corr", **QUICK)
    assert not (tmp_path / "out/maps.h5").exists()
    some_fit = Inputs(chromosome_bins={"1": 150, "2": 60}, bin_bp=10_000)
    assert "cannot score 1:" in traits_of(dchic.dchic_mse).notice(some_fit)


def test_a_slow_ent3c_is_announced():
    scorer = published_scorers()["ent3c"]
    notice = traits_of(scorer).notice
    assert "min of CPU" in notice(Inputs(pairs_by_size={4000: 100}), **scorer.parameters)
    assert not notice(Inputs(pairs_by_size={100: 1000}), **scorer.parameters)


def test_a_plug_in_may_have_a_published_name(files, tmp_path):
    plug_in, out = tmp_path / "mine.py", tmp_path / "out"
    plug_in.write_text(
        "import contactbench as cb\n@cb.scorer\ndef hicrep(a, b, k=7):\n    return k\n"
    )
    cb.compare(*files, out, window="500kb", scorers=plug_in, **QUICK)
    table = cb.score(out, scorers="hicrep[k=3]", workers=1)
    assert table[["hicrep", "hicrep[k=3]"]].to_numpy().tolist() == [[7, 3]] * 3
    with pytest.raises(InputError, match="clashes"):
        cb.score(out, scorers="published", workers=1)


def test_every_published_scorer_passes_the_check():
    assert [report.name for report in cb.check("published") if report.passed] == [
        *published_scorers()
    ]


def test_variant_row_needs_the_aligned_frame():
    reference, perturbed = made_up_pair(40)
    with pytest.raises(cb.Undefined, match="aligned frame"):
        published_scorers()["variant_row"](
            reference, perturbed, edit_bins=(5, 6), in_register=False
        )


def test_every_length_can_be_given_in_bp():
    maps = made_up_pair(120)
    for name, scorer in (built_in_scorers() | published_scorers()).items():
        for name_bp, name_bins in scorer.lengths.items():
            specs = [f"{name}[{name_bp}=14.5kb]", f"{name}[{name_bins}=3]"]
            in_bp, in_bins = cb.score_pair(*maps, specs, bin_bp=5000, strict=True).values()
            assert in_bp == in_bins or (name == "tadcompare" and np.isnan(in_bp)), specs
    assert "bin size" in str(cb.score_pair(*maps, "dixon_corr[window_bp=250kb]").reasons)
    for bad in (
        "dixon_corr[window_bp=-5]",
        "tads[window_bp=5kb,window_bins=3]",
        "tadcompare[block_bins=1]",
    ):
        with pytest.raises(InputError):
            cb.score_pair(*maps, bad)


def test_an_empty_score_names_a_length_that_works(files, tmp_path, capsys):
    out = tmp_path / "out"
    table = cb.compare(*files, out, window="200kb", scorers="h1d_dlr", **QUICK)
    lines = [line for line in capsys.readouterr().err.splitlines() if "gives a value" in line]
    assert {"dixon_corr", "insulation_corr", "h1d_dlr"} <= {line.split()[0] for line in lines}
    specs = [line.split("'")[-2] for line in lines]
    added = cb.score(
        out, scorers=[*specs, "tadcompare[block_bp=100kb]", "tadcompare[block_bins=10]"], workers=1
    ).drop(columns=table.columns)
    assert added.shape[1] == len(specs) + 2
    assert added.notna().any().all()
    assert added["tadcompare[block_bp=100000]"].equals(added["tadcompare[block_bins=10]"])


def test_transcription_starts_of_a_bed_and_of_a_gtf(tmp_path):
    texts = {
        "a.bed": "1\t10\t50\ta\t0\t+\n1\t20\t90\tb\t0\t-\n",
        "all.gtf": '#!x\n1\ts\tgene\t1\t99\t.\t+\t.\tgene_id "g";\n'
        '1\ts\ttranscript\t11\t50\t.\t+\t.\ttranscript_id "a";\n'
        '1\ts\texon\t31\t50\t.\t+\t.\ttranscript_id "a";\n'
        '1\ts\ttranscript\t21\t90\t.\t-\t.\ttranscript_id "b";\n',
        "exons.gtf": '1\ts\texon\t11\t20\t.\t+\t.\ttranscript_id "a";\n'
        '1\ts\texon\t31\t50\t.\t+\t.\ttranscript_id "a";\n'
        '1\ts\texon\t21\t30\t.\t-\t.\ttranscript_id "b";\n'
        '1\ts\texon\t81\t90\t.\t-\t.\ttranscript_id "b";\n',
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
        assert read_transcription_starts(tmp_path / name)["1"].tolist() == [10, 89], name


@pytest.mark.slow
def test_the_report_cites_the_tools(files, annotation, tmp_path):
    cb.compare(
        *files,
        tmp_path / "out",
        window="500kb",
        step="50kb",
        scorers="published",
        workers=1,
        **annotation,
    )
    page = (tmp_path / "out/report.html").read_text()
    assert all(tool in page for tool in ("dejunlin/hicrep", "ay-lab/dcHiC", "calico/basenji"))
