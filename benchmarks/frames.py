"""`python -m benchmarks.frames` measures the shift and the seam for docs/models.md."""

from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import contactbench as cb
from benchmarks.timing import DATA
from contactbench.harness.running.genomes import find_design, find_genome
from contactbench.harness.running.settings import resolve
from contactbench.perturbations.edits import EDIT_COLUMNS
from contactbench.perturbations.genome import decode

SAMPLE = DATA / "sample.toml"
PLACES = 50
BESIDE_BP = 100


def edits() -> pd.DataFrame:
    """Edits that hold no site, anywhere in a bin: at random places, and just after strong sites."""
    settings, rng = resolve({"config": SAMPLE}), np.random.default_rng(0)
    genome = find_genome(settings).open()
    design = find_design(settings, genome, 2**20)
    sites = design.distinct_sites()
    strong = design.site_deletions(sites[sites["motif_score"] >= 0.9])
    places = {
        "at random": design.windows(5 * PLACES, 0, rng),
        "beside a strong site": strong.assign(position=strong["position"] + 19 + BESIDE_BP),
    }
    rows = []
    for where, windows in places.items():
        clear = [
            (chrom, at)
            for chrom, at in windows[["chrom", "position"]].itertuples(index=False)
            if not ((sites["chrom"] == chrom) & sites["start"].between(at - 19, at + 3000)).any()
        ]
        for number, (chrom, at) in enumerate(clear[:PLACES]):
            start = at - 2**19 + int(rng.integers(2048))
            changes = {"the site deleted": (at - BESIDE_BP - 19, 19, "")} if "site" in where else {}
            for length in (19, 1000, 2048, 3000):
                shuffled = decode(rng.permutation(genome.codes(chrom, at, at + length)))
                changes[f"{length} bp shuffled"] = (at, length, shuffled)
                changes[f"{length} bp deleted"] = (at, length, "")
                changes[f"{length} bp inserted"] = (at, 0, shuffled)
            for what, change in changes.items():
                rows.append((f"{where} {what} {number}", f"{where}: {what}", chrom, start, *change))
    return pd.DataFrame(rows, columns=EDIT_COLUMNS)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        cb.predict(edits(), folder, config=SAMPLE, frame="both")
        mse = cb.score(folder, scorers="mse", only=True).groupby(["kind", "frame"], sort=False)[
            "mse"
        ]
    summary = mse.describe(percentiles=[0.5, 0.95])[["count", "50%", "95%"]]
    print(summary.unstack(sort=False).to_string(float_format="%.2g"))
