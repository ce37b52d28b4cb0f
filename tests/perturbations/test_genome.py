import gzip

import numpy as np
import pandas as pd
import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contactbench import InputError
from contactbench.perturbations import sites
from contactbench.perturbations.genome import (
    Genome,
    OtherStrand,
    UnpackedGenome,
    decode,
    encode,
    read_fasta,
    reverse_complement,
    unpack,
)

FASTA = ">chr1 first\nNNACGT\nTTRA\n>chr2\nGGC\n"


@pytest.mark.parametrize(
    "saved",
    [
        FASTA.encode(),
        FASTA.replace("\n", "\r\n").encode(),
        FASTA.replace("ACGT\n", "acgt \n\n").encode(),
        b"\xef\xbb\xbf" + FASTA.rstrip().encode(),
        gzip.compress(FASTA.encode(), mtime=0),
        "bgzip",
    ],
)
def test_every_form_of_fasta_gives_the_same_genome(tmp_path, saved):
    (folder := tmp_path / "my genomes").mkdir()
    path = folder / "genome.fa"
    with pysam.BGZFile(str(path), "wb") if saved == "bgzip" else path.open("wb") as file:
        file.write(FASTA.encode() if saved == "bgzip" else saved)
    unpack(read_fasta(path), tmp_path / "bases")
    genome = UnpackedGenome(tmp_path / "bases")
    assert genome.lengths == {"chr1": 10, "chr2": 3}
    assert genome.text("chr1", 0, 10) == "NNACGTTTNA"
    assert genome.text("chr2", -1, 5) == "NGGCNN"
    assert genome.gaps("chr1").tolist() == [[0, 2], [8, 9]]
    assert list(folder.iterdir()) == [path]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"chr1\t1\t2\n", "no FASTA sequence"),
        (b">a\nAC\n>a\nGT\n", "two sequences called 'a'"),
        (
            gzip.compress(b">a\n" + decode(np.arange(10**6, dtype="u1") % 4).encode(), mtime=0)[
                :-400
            ],
            "cut",
        ),
    ],
    ids=["bed", "twice", "cut"],
)
def test_what_is_not_a_whole_genome_is_refused(tmp_path, saved, message):
    (path := tmp_path / "genome.fa").write_bytes(saved)
    with pytest.raises(InputError, match=message):
        unpack(read_fasta(path), tmp_path / "bases")


def test_minor_contigs_are_left_out_unless_named():
    names = ["chr1", "chr6_28510119", "chr1_KI270706v1_random", "chrUn_x", "chr6_a_alt", "GL0001.1"]
    genome = Genome(dict.fromkeys(names, encode("A")))
    assert genome.choose() == ["chr1", "chr6_28510119"]
    assert genome.choose(["chrUn_x", "1"]) == ["chr1", "chrUn_x"]
    with pytest.raises(InputError, match="no chromosome '9'"):
        genome.choose(["9"])


def test_the_other_strand_reads_backwards_and_complemented():
    assert OtherStrand(Genome({"a": encode("AACGN")})).text("a", 0, 6) == "NCGTTN"


MOTIF = decode(sites.CONSENSUS)
PARTS = [MOTIF, decode(reverse_complement(sites.CONSENSUS)), MOTIF[:10], MOTIF[11:], *"ACGTN"]


@given(st.lists(st.sampled_from(PARTS), max_size=20).map("".join), st.sampled_from([0.5, 0.8]))
def test_the_scan_finds_what_scoring_every_word_finds(text, threshold):
    weights = sites.motif_weights()
    lowest, highest = weights.min(axis=0).sum(), weights.max(axis=0).sum()
    expected = []
    for start in range(len(text) - 18):
        word = encode(text[start : start + 19])
        for is_forward, read in ((True, word), (False, reverse_complement(word))):
            if "N" not in decode(word):
                score = (weights[read, range(19)].sum() - lowest) / (highest - lowest)
                expected += [(start, score, is_forward)] * int(score >= threshold)
    assert list(zip(*sites.find_matches(encode(text), threshold), strict=True)) == expected


def test_the_scan_gives_jaspars_track(data, sample_genome, monkeypatch):
    monkeypatch.setattr(sites, "_SCAN_BP", 3_711_070)  # a seam inside a site
    found = sites.scan_genome(sample_genome, list(sample_genome.lengths))
    expected = sites.read_sites(data / "genome/ctcf_sites.bed.gz", sample_genome)
    found["motif_score"] = np.floor(1000 * found["motif_score"]) / 1000
    order = ["chrom", "start", "strand"]
    pd.testing.assert_frame_equal(
        found.sort_values(order, ignore_index=True), expected.sort_values(order, ignore_index=True)
    )


@pytest.mark.parametrize(
    "rows",
    [
        "a|1|20|CTCF|854|+\na|30|49|CTCF|900|-",
        "a|1|20|CTCF|854|512|+\na|30|49|CTCF|900|640|-",
        "a|1|20|CTCF|854|1\na|30|49|CTCF|900|-1",
    ],
)
def test_sites_keep_their_strands_wherever_the_file_has_them(tmp_path, rows):
    (path := tmp_path / "sites.tsv").write_text(rows.replace("|", "\t"))
    found = sites.read_sites(path, Genome({"a": encode("A" * 50)}))
    assert found[["motif_score", "strand"]].to_numpy().tolist() == [[0.854, "+"], [0.9, "-"]]
