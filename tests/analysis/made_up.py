"""Small score tables and runs, made from a seed."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from contactbench.analysis.scores import split_columns
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.batches import fill_store
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.store import NO_MAP, StoreLayout
from contactbench.maps import pack

KINDS = ["ctcf_insertion", "ctcf_deletion", "random_deletion"]
METHODS = ["mse", "spearman", "scc", "loops"]


def labels(n_pairs, kinds=KINDS, frames=("shifted",), n_bins=48):
    one_frame = pd.DataFrame(
        {
            "id": [f"pair_{k}" for k in range(n_pairs)],
            "kind": [kinds[k % len(kinds)] for k in range(n_pairs)],
            "chrom": "chr1",
            "cell_type": "",
            "map_start": 1_000_000 * np.arange(n_pairs),
            "bin_bp": 10_000,
            "n_bins": n_bins,
            "reason": "",
        }
    )
    return pd.concat([one_frame.assign(frame=frame) for frame in frames], ignore_index=True)


def table(n_pairs, methods=METHODS, seed=0, **options):
    """Correlated, skewed scores. `loops` has many ties and zeros."""
    rng, rows = np.random.default_rng(seed), labels(n_pairs, **options)
    effect = rng.normal(size=len(rows)) - (rows["kind"] == "random_deletion")
    for method in methods:
        rows[method] = np.exp(effect + rng.normal(size=len(rows)))
    if "loops" in methods:
        rows["loops"] = np.floor(rows["loops"].clip(upper=4)) / 4
    return rows


def scores(rows):
    methods = rows.columns.drop(labels(1).columns)
    return split_columns(rows, list(methods), [])


def map_pair(n_bins, seed):
    rng = np.random.default_rng(seed)
    reference, change = (gaussian_filter(rng.normal(size=(n_bins, n_bins)), 2) for _ in range(2))
    perturbed = reference + 10 ** rng.uniform(-3, 0) * change
    return [(2 * (each + each.T)).astype(np.float32) for each in (reference, perturbed)]


def run_with_maps(path, rows, make_pair=map_pair, **provenance):
    """A run folder, not yet scored. Row k's maps are `make_pair(n_bins, k)`."""
    run, has_maps = RunFolder(path), (rows["reason"] == "").to_numpy()
    provenance = {"source": "test", "model": "toy model", "genome": "toy genome"} | provenance
    map_ids = np.full((len(rows), 2), NO_MAP)
    map_ids[has_maps] = np.arange(2 * has_maps.sum()).reshape(-1, 2)

    def batch():
        for row in np.flatnonzero(has_maps):
            pair = make_pair(int(rows["n_bins"][row]), row)
            yield from zip(map_ids[row], map(pack, pair), strict=True)

    with run.lock():
        run.claim({}, provenance=provenance)
        fill_store(
            run.maps, StoreLayout(rows, map_ids, 0, provenance), lambda _: [batch], Workers(1), ""
        )
    return run
