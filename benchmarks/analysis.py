"""`analyze` and `show`, beside the same statistics and main figures in plain pandas and seaborn."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Row, command, timed
from contactbench.analysis.statistics.bootstrap import RESAMPLES
from contactbench.harness.analyze.command import analyze
from contactbench.harness.analyze.showcase import write_showcase
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.command import score
from contactbench.harness.storage.batches import fill_store
from contactbench.harness.storage.files import write_json, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.harness.storage.store import ROW_KEY, StoreLayout, open_pairs

_TIMED_RESAMPLES = 8


def enlarged_run(small: RunFolder, path: Path, n_edits: int, frames: list[str]) -> RunFolder:
    """A run of any size without its cost: a small run's maps, shared, and its scores, jittered."""
    rng, run = np.random.default_rng(n_edits), RunFolder(path)
    scores = score(small.path)
    rows = rng.integers(len(scores), size=n_edits * len(frames))
    edits = pd.DataFrame({"id": [f"pair_{k}" for k in range(n_edits)]})
    edits["chrom"] = [f"chr{k}" for k in rng.integers(1, 23, n_edits)]
    edits["map_start"] = rng.integers(130_000_000, size=n_edits)
    placed = pd.concat([edits.assign(frame=frame) for frame in frames], ignore_index=True)
    table = scores.iloc[rows].reset_index(drop=True).assign(**placed)
    with open_pairs(small.maps) as pairs:
        used, map_ids = np.unique(pairs.map_ids[rows], return_inverse=True)
        labels = list(pairs.table)
        layout = StoreLayout(table[labels], map_ids, pairs.first_diagonal, pairs.provenance)
        path.mkdir()
        fill_store(
            run.maps,
            layout,
            lambda ids: [lambda: ((k, pairs.packed(used[k])) for k in ids)],
            Workers(1),
            "maps",
        )
    jittered = table.columns.drop([*labels, "loops", "tads"])
    table[jittered] *= rng.lognormal(0, 0.3, (len(table), len(jittered)))
    write_table(run.scores, table)
    write_json(run.manifest, read_manifest(small))
    run.update()
    write_showcase(run)
    run.maps.unlink()
    return run


def _plain_statistics(values: pd.DataFrame) -> dict[str, pd.DataFrame]:
    top = ((values >= values.quantile(0.95)) & (values != 0)).astype(float)
    complete = values.loc[:, values.std() > 0].dropna()
    standard = (complete - complete.mean()) / complete.std(ddof=0)
    u, s, _ = np.linalg.svd(standard.fillna(0), full_matrices=False)
    return {
        "spearman": values.corr("spearman"),
        "pearson": values.corr(),
        "overlap": (top.T @ top).div(top.sum(), axis=0),
        "pca": pd.DataFrame(u * s),
    }


def plain_seconds(run: RunFolder, out: Path) -> float:
    """The obvious script. It draws four kinds of figure and no maps, and writes no report.

    Only a few of its resamples are run, and their time is scaled up to the number that we draw.
    """
    import matplotlib

    matplotlib.use("Agg")
    import matplotlib.pyplot as plt
    import seaborn as sns

    methods = [name for name, c in read_manifest(run)["columns"].items() if c["role"] == "score"]
    groups = []

    def save(name: str) -> None:
        for suffix in ("png", "pdf"):
            plt.savefig(out / f"{name}.{suffix}", dpi=150, bbox_inches="tight")
        plt.close("all")

    def tables_and_figures() -> None:
        for frame, pairs in pd.read_csv(run.scores, sep="\t").groupby("frame"):
            baseline = pairs.loc[pairs["kind"] == "random_deletion", methods].mean()
            normalised = pairs[ROW_KEY].join(pairs[methods] / baseline)
            normalised.to_csv(out / f"normalised.{frame}.tsv", sep="\t")
            for kind, rows in [("pooled", pairs), *pairs.groupby("kind")]:
                groups.append(rows)
                tables = _plain_statistics(rows[methods])
                for name, table in tables.items():
                    table.to_csv(out / f"{name}.{frame}.{kind}.tsv", sep="\t")
                for name in ("spearman", "overlap"):
                    sns.heatmap(tables[name], annot=kind == "pooled")
                    save(f"{name}.{frame}.{kind}")
                sns.scatterplot(tables["pca"], x=0, y=1, rasterized=True)
                save(f"pca.{frame}.{kind}")
            long = pairs.melt("kind", methods)
            unshared = {"sharex": False, "sharey": False}
            options = {"bins": 40, "common_bins": False, "element": "step", "height": 2}
            sns.displot(
                long,
                x="value",
                hue="kind",
                col="variable",
                col_wrap=4,
                facet_kws=unshared,
                **options,
            )
            save(f"distributions.{frame}")

    def resamples() -> None:
        rng = np.random.default_rng(0)
        for rows in groups:
            blocks = list(rows.groupby(["chrom", rows["map_start"] // 4_000_000]).indices.values())
            for _ in range(_TIMED_RESAMPLES):
                drawn = np.concatenate([blocks[k] for k in rng.choice(len(blocks), len(blocks))])
                _plain_statistics(rows[methods].iloc[drawn])

    out.mkdir()
    return timed(tables_and_figures).wall_s + timed(resamples).wall_s * RESAMPLES / _TIMED_RESAMPLES


def rows() -> Iterator[Row]:
    """The rows of the speed table for `show` and `analyze`."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        small = RunFolder(scratch / "small")
        options = ("--preset", "offline", "--per-kind", 30, "--seed", 41, "--no-evaluate")
        command("run", *options, "--out", small.path)
        seconds = timed(lambda: command("show", small.path, "ctcf_deletion_1")).wall_s
        yield Row("`show`, one pair in two frames (command)", seconds, "s")
        shutil.rmtree(small.figures)  # or those that `run` drew would be kept
        seconds = timed(lambda: analyze(small.path)).wall_s
        yield Row("`analyze`, 90 edits in two frames (Python)", seconds, "s")
        seconds = timed(lambda: analyze(small.path)).wall_s
        yield Row("`analyze`, the same again, with nothing changed (Python)", seconds, "s")

        plain = "pandas and seaborn: statistics, intervals and four of the figures"
        for n_edits, frames in ((3000, ["shifted", "aligned"]), (22_500, ["shifted"])):
            run = enlarged_run(small, scratch / f"run{n_edits}", n_edits, frames)
            work = f"`analyze`, {n_edits:,} edits in {' and '.join(frames)} (command)"
            seconds = timed(lambda run=run: command("analyze", run.path)).wall_s
            baseline = plain_seconds(run, scratch / f"plain{n_edits}")
            yield Row(work, seconds, "s", baseline, plain, "30 s")
        megabytes = run.report.stat().st_size / 1e6
        yield Row("report.html, 22,500 pairs", megabytes, "MB", target="15 MB")
