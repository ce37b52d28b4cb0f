import gzip

import numpy as np
import pysam
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from contactbench import InputError
from contactbench.perturbations.eligibility import Eligibility
from contactbench.perturbations.genome import Genome, decode, encode
from contactbench.perturbations.variants.backgrounds import background_classes, draw_background
from contactbench.perturbations.variants.files import Variant, read_variants
from contactbench.perturbations.variants.placing import OFF_CENTRE, variant_edits

TEXT = decode(np.random.default_rng(0).integers(4, size=9000, dtype="u1"))
GENOME = Genome(
    {"chr1": encode(TEXT), "chr2": encode("N" * 500 + TEXT[:99]), "chrM": encode("ACGT")}
)
WINDOW_BP = 300
HEADER = (
    "##fileformat=VCFv4.2\n##contig=<ID=1>\n"
    '##INFO=<ID=END,Number=1,Type=Integer,Description="">\n'
    '##INFO=<ID=SVLEN,Number=.,Type=Integer,Description="">\n'
    '##INFO=<ID=SEQ,Number=1,Type=String,Description="">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
)


def vcf(*records):
    return HEADER + "".join("1\t{}\t{}\t{}\t{}\t.\t.\t{}\n".format(*record) for record in records)


def edits_of(*variants):
    return variant_edits(variants, GENOME, WINDOW_BP)


def apply(edit):
    return TEXT[: edit.position] + edit.inserted + TEXT[edit.position + edit.deleted_length :]


@given(
    st.sampled_from(["plain", "<DEL>", "<DUP>", "<DUP:TANDEM>", "<INV>", "<INS>"]),
    st.integers(1, 8800) | st.integers(4080, 4100),
    st.integers(1, 4) | st.integers(1, 190),
    st.text("ACGT", min_size=1, max_size=6),
)
def test_each_type_of_variant_gives_the_obvious_sequence(tmp_path_factory, alt, pos, length, new):
    before, span, after = TEXT[:pos], TEXT[pos : pos + length], TEXT[pos + length :]
    record = (pos, "v", TEXT[pos - 1], alt, f"END={pos + length}")
    if alt == "plain":
        ref = TEXT[pos - 1 : pos - 1 + length]
        assume(ref != new)
        record, expected = (
            (pos, "v", ref, new, "."),
            TEXT[: pos - 1] + new + TEXT[pos - 1 + length :],
        )
    elif alt == "<INS>":
        record, expected = (*record[:4], f"SEQ={new}"), before + new + span + after
    else:
        inverted = span[::-1].translate(str.maketrans("ACGT", "TGCA"))
        expected = before + {"<DEL>": "", "<INV>": inverted}.get(alt, span + span) + after
    (path := tmp_path_factory.getbasetemp() / "one.vcf").write_text(vcf(record))
    (edit,) = edits_of(*read_variants(path)).itertuples()
    assert edit.reason == ""
    assert apply(edit) == expected
    assert 0 <= edit.window_start <= edit.position
    assert edit.position + edit.deleted_length <= edit.window_start + WINDOW_BP <= len(TEXT)


RECORDS = [
    (1000, "rs1", TEXT[999], f"{TEXT[999]}AA,{TEXT[999]}C", "."),
    (2000, ".", "N", "<DEL>,<DUP>", "END=2050;SVLEN=-50,20"),
]


@pytest.mark.parametrize(
    "form",
    [
        "vcf",
        "bare.vcf",
        "crlf.vcf",
        "utf16.vcf",
        "gz.vcf",
        "vcf.gz",
        "vcf.bgz",
        "txt",
        "bcf",
        "csv",
    ],
)
def test_every_format_gives_the_same_edits(tmp_path, form):
    text = vcf(*RECORDS)
    (plain := tmp_path / "plain.vcf").write_text(text)
    path = tmp_path / f"my variants.{form}"
    if form in ("vcf.bgz", "bcf"):
        with pysam.VariantFile(str(plain)) as source:
            mode = "wb" if form == "bcf" else "wz"
            with pysam.VariantFile(str(path), mode, header=source.header) as copy:
                for record in source:
                    copy.write(record)
    elif form == "csv":
        rows = ('chr1,{},{},{},"{}","{}"\n'.format(*record) for record in RECORDS)
        path.write_text("chrom,pos,id,ref,alt,info\n" + "".join(rows))
    else:
        text = "##fileformat=VCFv4.2\n" + text[text.index("#CHROM") :] if "bare" in form else text
        text = text.replace("\n", "\r\n") if "crlf" in form else text
        saved = (text + "\n").encode("utf-16" if "utf16" in form else "utf-8")
        path.write_bytes(gzip.compress(saved) if "gz" in form else saved)
    edits = edits_of(*read_variants(path))
    assert edits[["kind", "variant_id", "pos", "deleted_length"]].to_numpy().tolist() == [
        ["insertion", "rs1", 1000, 0],
        ["insertion", "rs1", 1000, 0],
        ["deletion", "", 2000, 50],
        ["duplication", "", 2000, 0],
    ]
    assert edits["inserted"].str.len().tolist() == [2, 1, 0, 20]
    assert edits["id"].is_unique


@pytest.mark.parametrize("lost_bytes", [28, 500])
def test_a_cut_off_vcf_is_refused(tmp_path, lost_bytes):
    path = tmp_path / "cut.vcf.gz"
    with pysam.BGZFile(str(path), "wb") as file:
        file.write(vcf(*[(k + 1, ".", TEXT[k], "N", ".") for k in range(8000)]).encode())
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    with pytest.raises(InputError, match="it is cut short"):
        list(read_variants(path))


def test_a_bed_row_deletes_its_region(tmp_path):
    (path := tmp_path / "regions.bed").write_text("track name=x\n1\t0\t10\n1\t500\t520\tmine\n")
    first, second = edits_of(*read_variants(path)).itertuples()
    assert (apply(first), apply(second)) == (TEXT[10:], TEXT[:500] + TEXT[520:])
    assert (first.window_start, second.window_start, second.id) == (0, 510 - 150, "mine")


@pytest.mark.parametrize(
    ("variant", "reason"),
    [
        (Variant("v", "1", 5, TEXT[4], "A]2:9]"), "breakend"),
        (Variant("v", "1", 5, TEXT[4], ".A"), "breakend"),
        (Variant("v", "1", 5, TEXT[4], "*"), "* allele"),
        (Variant("v", "1", 5, TEXT[4], "."), "no alternate"),
        (Variant("v", "1", 5, TEXT[4], TEXT[4]), "same as its REF"),
        (Variant("v", "1", 5, "N", "<CNV>", 50), "symbolic"),
        (Variant("v", "1", 5, "N", "<INS>"), "no sequence"),
        (Variant("v", "1", 5, "N", "<DEL>"), "no END"),
        (Variant("v", "1", 5, "N", "<DEL>", 5), "END is not after"),
        (Variant("v", "1", 5, TEXT[4], "NA"), "no alternate"),
        (Variant("v", "1", 5, "NA", "C"), "no REF"),
        (Variant("v", "1", 5, TEXT[4], "N"), "unknown base"),
        (Variant("v", "1", 5, "N", "<CN3>", 50, svtype="DUP"), "symbolic"),
        (Variant("v", "1", 5, "N", "<INV>", 50, "AC"), "junctions"),
        (Variant("v", "1", 5, "N", "<DEL>", 400), "too long"),
        (Variant("v", "1", 5, TEXT[5:15], "A"), "REF disagrees"),
        (Variant("v", "1", 9001, "A", "C"), "past the end"),
        (Variant("v", "7", 5, "A", "C"), "not in the genome"),
        (Variant("v", "2", 501, TEXT[0], "AA"), "mostly N"),
        (Variant("v", "MT", 1, "A", "C"), "shorter than the window"),
    ],
)
def test_a_variant_that_cannot_be_scored_keeps_its_row_and_says_why(variant, reason):
    edits = edits_of(Variant("good", "1", 900, TEXT[899], "AA"), variant)
    assert edits["id"].tolist() == ["good", "v"]
    assert edits["reason"][0] == ""
    assert reason in edits["reason"][1]


def test_variants_of_another_assembly_stop_the_run():
    with pytest.raises(InputError, match="assembly looks wrong"):
        edits_of(*(Variant("", "1", k, TEXT[k + 7], "AA") for k in range(1, 200)))


def test_background_edits_belong_to_their_class_whatever_the_others():
    kinds = ["deletion", "insertion", "duplication", "inversion", "substitution", "indel"]
    classes = ["snv 1-1 bp", *(f"{kind} 4-7 bp" for kind in kinds)]
    eligibility = Eligibility(GENOME, ["chr1"])
    edits = draw_background(eligibility, classes, 20, WINDOW_BP, seed=0)
    own_kinds = edits.assign(kind=edits["kind"].str.split().str[0])
    assert background_classes(own_kinds).tolist() == edits["kind"].tolist()
    assert all(apply(edit) != TEXT for edit in edits[:20].itertuples())
    alone = draw_background(eligibility, classes[-1:], 20, WINDOW_BP, seed=0)
    assert alone.equals(edits[-20:].reset_index(drop=True))


def read(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    return read_variants(path)


BEFORE, SPAN, AFTER = TEXT[:1000], TEXT[1000:1040], TEXT[1040:]
DELETED, DUPLICATED = BEFORE + AFTER, BEFORE + SPAN + SPAN + AFTER
INSERTED = BEFORE + "GGTCA" + SPAN + AFTER


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ((1000, "N", "GGTCA", "SVTYPE=INS;SVLEN=5;END=1000"), INSERTED),
        ((1000, "N", "NGGTCA", "."), INSERTED),
        ((1000, "N", f"{BEFORE[-1]}GGTCA", "SVTYPE=INS;SVLEN=5"), INSERTED),
        ((1000, f"N{SPAN}", "N", "."), DELETED),
        ((1000, SPAN, "N", "SVTYPE=DEL;SVLEN=-40;END=1040"), DELETED),
        ((1001, SPAN, "N", "SVTYPE=DEL;SVLEN=-40"), DELETED),
        ((1000, BEFORE[-1] + SPAN, "N", "SVTYPE=DEL;SVLEN=-40"), DELETED),
        ((1000, "N", "<CN0>", "SVTYPE=DEL;END=1040"), DELETED),
        ((1000, "N", "<CN2>", "SVTYPE=CNV;END=1040"), DUPLICATED),
        ((1000, "N", "<DEL>", "END=1000;SVLEN=-40"), DELETED),
        ((1000, "N", "<DEL>", "END=1090;SVLEN=40"), DELETED),
        ((1000, "N", "<DEL>", f"END=1040;SVLEN=0;SEQ={SPAN}"), DELETED),
        ((1000, "N", "<DEL>", "END=1040;SVLEN=-40;SVINSSEQ=TT"), BEFORE + "TT" + AFTER),
        ((1000, "N", "<DEL>", "END=1040;SVLEN=-38;SVINSSEQ=TT"), BEFORE + "TT" + AFTER),
        ((1000, "N", "<DUP>", "END=1040;SVINSSEQ=TT"), BEFORE + SPAN + "TT" + SPAN + AFTER),
    ],
    ids=range(15),
)
def test_a_record_is_read_as_its_caller_means_it(tmp_path, record, expected):
    text = vcf((record[0], "v", *record[1:]))
    (edit,) = edits_of(*read(tmp_path, "a.vcf", text)).itertuples()
    assert (edit.reason, apply(edit)) == ("", expected)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "CHROM|POS|END|REF|ALT|SVTYPE\n1|1000|1040|-|-|DEL\n1|1000|1040|NA|NA|DUP"),
        ("a.tsv", "chrom|pos|svlen|sv_type\n1|1000|-40|deletion\n1|1000|40.0|duplication"),
        (
            "a.tsv",
            "CHROM|POS|REF|ALT|END|INFO\n1|1000|N|<DEL>|1.04e+03|.\n1|1e+03|N|<DUP>||END=1040",
        ),
        ("a.bed", "#chrom|start|end|name|svtype\n1|1000|1040|a|DEL\n1|1000|1040|b|DUP"),
        ("a.bed", "Calls\nchr|start|end|name|type\n1|1000|1040|dup|loss\n1|1000|1040|b|gain"),
        ("a.bed", "1|1000|1040|DEL\n1|1000|1040|<DUP:TANDEM>"),
        ("a.bed", "1|1000|1040|TRA2B\n1|1000|1040|dup_2"),
        ("a.bed", "1|1000|1040|MantaDEL:4:0\n1|1000|1040|Sniffles2.DUP.1A"),
        ("a.bed", "1|1000|1040|a|0|+|SVTYPE=DEL;AF=1\n1|1000|1040|b|0|+|SVTYPE=DUP;AF=1"),
    ],
)
def test_a_stated_type_is_the_edit_that_is_made(tmp_path, name, text):
    edits = edits_of(*read(tmp_path, name, text.replace("|", "\t")))
    assert edits["kind"].tolist() == ["deletion", "duplication"]
    assert list(map(apply, edits.itertuples())) == [DELETED, DUPLICATED]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.bed", "1|1000|1040|patient_3_inv", "may or may not mean"),
        ("a.bed", "#chrom|start|end|name|CN\n1|1000|1040|a|3", "copy numbers"),
        ("a.bed", "1|1000|1001|1|1040|1041|DEL", "BEDPE"),
        ("a.tsv", "CHROM|POS|REF|ALT|SVLEN\n1|1000|N|<DEL>|4,000", "line 2: SVLEN '4,000'"),
        ("a.tsv", "CHROM|POS|REF\n1|1000|N", "no column ALT"),
        ("a.vcf", HEADER + "1|1000|a|N|<DEL>|.", "line 7"),
    ],
)
def test_a_doubtful_file_of_variants_is_refused(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        list(read(tmp_path, name, text.replace("|", "\t")))


def test_a_ref_of_n_is_no_evidence_for_the_assembly():
    unstated = [Variant("", "1", k, "N", "<DEL>", k + 5) for k in range(100, 120)]
    with pytest.raises(InputError, match="1 of 1 variants that state a REF"):
        edits_of(Variant("", "1", 5, TEXT[5:15], "A"), *unstated)


def test_a_header_of_another_assembly_stops_the_run_unless_the_refs_agree(tmp_path):
    def with_length(length_bp, *records):
        text = vcf((900, "v", "N", "<DEL>", "END=950"), *records)
        notes = []
        variants = read(tmp_path, "a.vcf", text.replace("ID=1>", f"ID=1,length={length_bp}>"))
        assert set(variant_edits(variants, GENOME, WINDOW_BP, note=notes.append)["reason"]) == {""}
        return notes

    assert with_length(9000) == []
    with pytest.raises(InputError, match=r"249,250,621 bp \(as in hg19\).* 9,000 bp"):
        with_length(249_250_621)
    assert "hg38, cut short" in with_length(248_956_422)[0]
    agreeing = [(k, ".", TEXT[k - 1], TEXT[k - 1] + "A", ".") for k in range(500, 510)]
    assert "REFs agree" in with_length(249_250_621, *agreeing)[0]


def test_an_accession_names_a_chromosome_and_its_assembly():
    deletion = Variant("v", "NC_000001.11", 900, "N", "<DEL>", 950)
    assert edits_of(deletion)[["chrom", "reason"]].to_numpy().tolist() == [["chr1", ""]]
    with pytest.raises(InputError, match="as in hg19"):
        edits_of(deletion._replace(chrom="NC_000001.10"))
    by_accession = Genome({"NC_000001.11": encode(TEXT)})
    edits = variant_edits([deletion._replace(chrom="1")], by_accession, WINDOW_BP)
    assert edits["chrom"].tolist() == ["NC_000001.11"]


@given(st.sampled_from(["<DEL>", "<DUP>", "<INV>"]), st.integers(0, 440), st.integers(1, 50))
def test_a_scored_variant_is_on_its_map_and_flagged_if_off_centre(alt, start, length):
    genome, end = Genome({"1": encode(TEXT[:500])}), start + length
    edits = variant_edits([Variant("v", "1", start, "N", alt, end)], genome, WINDOW_BP, 30)
    (edit,) = edits.itertuples()
    assert (edit.reason == "") == (start >= 30 and end <= 470)
    is_far = abs((start + end) // 2 - edit.window_start - 150) > 24
    assert (edit.caveat == OFF_CENTRE) == (is_far and not edit.reason)


def test_a_variant_that_changes_only_n_is_not_scored():
    genome = Genome({"1": encode(TEXT[:500] + "N" * 50 + TEXT[:500])})
    spans = [("<DEL>", 500, 550), ("<DUP>", 510, 550), ("<INV>", 510, 520), ("<DEL>", 499, 550)]
    variants = [Variant("", "1", start, "N", alt, end) for alt, start, end in spans]
    reasons = variant_edits(variants, genome, WINDOW_BP)["reason"]
    assert reasons.tolist() == [*["it changes only N"] * 3, ""]


def test_the_genomes_names_are_gone_through_once_for_all_variants():
    class Counted(dict):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    genome = Genome({f"s{k}": encode("AC") for k in range(200)})
    genome.lengths = Counted(genome.lengths)
    variant_edits([Variant("", f"S{k}", 1, "A", "C") for k in range(200)], genome, WINDOW_BP)
    assert 1 <= genome.lengths.passes <= 3


def test_an_inversion_that_is_spelled_out_is_an_inversion():
    from contactbench.perturbations.genome import Genome, decode, reverse_complement
    from contactbench.perturbations.variants.alleles import AlleleReader
    from contactbench.perturbations.variants.files import Variant

    codes = np.random.default_rng(0).integers(4, size=300, dtype="u1")
    reader, old = AlleleReader(Genome({"1": codes}), 200), codes[100:200]
    kinds = [
        reader.edit(Variant("", "1", 101, decode(old), decode(new)), "1")[0]
        for new in (reverse_complement(old), old[::-1])
    ]
    assert kinds == ["inversion", "substitution"]
