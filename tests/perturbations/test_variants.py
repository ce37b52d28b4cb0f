import gzip

import numpy as np
import pysam
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from contactbench import InputError
from contactbench.perturbations.backgrounds import background_classes, draw_background
from contactbench.perturbations.eligibility import Eligibility
from contactbench.perturbations.genome import Genome, decode, encode
from contactbench.perturbations.variant_files import Variant, read_variants
from contactbench.perturbations.variants import variant_edits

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


@pytest.mark.parametrize("form", ["vcf", "bare.vcf", "crlf.vcf", "vcf.gz", "vcf.bgz", "bcf", "csv"])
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
        path.write_bytes(gzip.compress(text.encode()) if "gz" in form else text.encode())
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
    with pytest.raises(InputError, match="cannot be read"):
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
