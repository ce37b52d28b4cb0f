"""Variants and mutagenesis on real Akita, scores and report included."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import contactbench as cb
from benchmarks.plain_keras import seconds_a_map
from benchmarks.timing import DATA, Row, command, timed
from contactbench.perturbations.genome import decode, read_fasta

SAMPLE = DATA / "sample.toml"


def rows() -> Iterator[Row]:
    baseline_s = seconds_a_map(DATA / "akita/model_best.h5")
    text = decode(dict(read_fasta(DATA / "genome/hg38_sample.fa.gz"))["chr20"])
    with TemporaryDirectory() as name:
        scratch = Path(name)

        def row(work: str, call: partial, n_maps: int, target: str = "") -> Row:
            baseline = "plain Keras, maps only"
            return Row(work, timed(call).wall_s, "s", n_maps * baseline_s, baseline, target)

        def variants(vcf: Path, out: str, *more: str) -> partial:
            return partial(
                command, "variants", vcf, "--config", SAMPLE, "--out", scratch / out, *more
            )

        variants(_vcf(scratch, text, 1, 10**6), "warm", "--background", "0")()
        work = "1,000 SNVs in 1 Mb, command, with a new background"
        yield row(work, variants(_vcf(scratch, text, 1000, 10**6), "many"), 2000, "10x")
        few = partial(cb.score_variants, _vcf(scratch, text, 20, 10**6), scratch / "few")
        yield row("20 SNVs, Python, no report", partial(few, config=SAMPLE, report=False), 40)
        tiles = partial(cb.mutagenesis, "chr20:3700000-3740000", scratch / "tiles", config=SAMPLE)
        yield row("mutagenesis, 200 tiles, Python", tiles, 201)
        for count in (100_000, 1_000_000):
            took = timed(variants(_vcf(scratch, text, count, 6 * 10**6), "dry", "--dry-run"))
            target = "30 s" * (count == 1_000_000)
            yield Row(
                f"check and cost {count:,} VCF records, command", took.wall_s, "s", target=target
            )


def _vcf(scratch: Path, text: str, count: int, span_bp: int) -> Path:
    positions = 3_000_000 + np.sort(np.random.default_rng().choice(span_bp, count, replace=False))
    other = dict(zip("ACGTN", "GTACA", strict=True))
    path = scratch / f"{count}.vcf"
    path.write_text(
        "##fileformat=VCFv4.2\n##contig=<ID=chr20>\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        + "".join(f"chr20\t{p + 1}\t.\t{text[p]}\t{other[text[p]]}\t.\t.\t.\n" for p in positions)
    )
    return path
