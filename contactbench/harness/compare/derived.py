"""The files of a comparison that follow from its scores: tracks, percentiles and replicates."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from contactbench import scoring
from contactbench.analysis.statistics.nulls import percentiles
from contactbench.harness.compare import tracks as compare_tracks
from contactbench.harness.running.console import say
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import code_version, digest, read_written_table, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.harness.storage.store import ROW_KEY

_REPLICATE_SCORES, _NULL = "replicates/scores.tsv", "replicates/null.tsv"
_PERCENTILES = "percentiles.tsv"
_FROM_REPLICATES = (_REPLICATE_SCORES, _NULL, _PERCENTILES)
_STORE_FILES = ("maps.h5", "maps.h5.partial", "maps.scores.sqlite")


def write_derived(
    run: RunFolder,
    scores: pd.DataFrame,
    score_other: Callable[[Path], pd.DataFrame],
    workers: Workers,
) -> None:
    """Bring tracks/, percentiles.tsv and replicates/ into line with scores.tsv and scores.json.

    `score_other(store)` is another store's table, with a column for each of the run's scorers.
    """
    manifest = read_manifest(run)
    columns = {n: about for n, about in manifest["columns"].items() if about["role"] != "label"}
    _write_score_tracks(run, scores, list(columns))
    computed = [name for name, about in columns.items() if about["family"] != "external"]
    _write_null(run, scores, computed, score_other)

    files = [run.tracks / name for name in compare_tracks.MAP_FILES]
    settings = manifest["score_settings"]
    made_from = digest([manifest["maps"], settings, code_version(scoring, compare_tracks)])
    if run.record().get("tracks_made_from") != made_from or not all(map(Path.exists, files)):
        ownership.reserve(run, files)
        run.update(tracks_made_from=None)  # a run that is killed here may leave a mixture
        compare_tracks.write_map_tracks(run.maps, scores, settings, run.tracks, workers)
        run.update(tracks_made_from=made_from)


def derived_files(run: RunFolder, names: Iterable[str], has_replicates: bool) -> list[Path]:
    """What `write_derived` writes for the scores with these names."""
    files = [run.tracks / name for name in compare_tracks.MAP_FILES]
    files += _score_track_files(run, list(names)).values()
    return files + [run.path / name for name in _FROM_REPLICATES if has_replicates]


def replicate_store(run: RunFolder, name: str) -> Path:
    return run.path / "replicates" / name / "maps.h5"


def reserve_replicate_store(run: RunFolder, name: str) -> None:
    ownership.reserve(run, map(replicate_store(run, name).with_name, _STORE_FILES))


def use_replicates(run: RunFolder, name: str | None) -> None:
    """Make this store the run's null, or none, and delete what came from any other."""
    if run.record().get("replicates", "") != name:
        ownership.discard(run, [run.path / file for file in _FROM_REPLICATES])
        run.update(replicates=name)
    folders = [store.parent for store in run.path.glob("replicates/*/maps.*")]
    stale = {folder for folder in folders if folder.name != name}
    ownership.discard(run, [folder / file for folder in stale for file in _STORE_FILES])
    for folder in (*stale, run.path / "replicates") if stale else ():
        with suppress(OSError):  # it still holds something
            folder.rmdir()


def _score_track_files(run: RunFolder, names: list[str]) -> dict[str, Path]:
    """A file for each score. No two are alike, even on a disk that ignores case."""
    stems = {n: re.sub(r"[^\w.=,-]+", "_", n, flags=re.ASCII).strip("_")[:100] for n in names}
    files, taken = {}, set()
    for name in sorted(names, key=lambda name: stems[name] != name):
        stem = stems[name]
        while not stem or stem.lower() in taken:
            stem = f"{stem}_{digest(name)[:8]}"
        taken.add(stem.lower())
        files[name] = run.tracks / f"score_{stem}.bedGraph"
    return files


def _write_score_tracks(run: RunFolder, scores: pd.DataFrame, names: list[str]) -> None:
    files = _score_track_files(run, names)
    earlier = [file for file in ownership.owned(run) if file.match("tracks/score_*.bedGraph")]
    ownership.discard(run, set(earlier) - set(files.values()))
    ownership.reserve(run, files.values(), read_manifest(run)["tables"])
    compare_tracks.write_score_tracks(scores, files)


def _write_null(
    run: RunFolder,
    scores: pd.DataFrame,
    names: list[str],
    score_other: Callable[[Path], pd.DataFrame],
) -> None:
    if "replicates" not in run.record():
        run.update(replicates=_unrecorded_replicates(run, names, score_other))
    if not (store_name := run.record()["replicates"]):
        return
    files = [run.path / name for name in _FROM_REPLICATES]
    store = replicate_store(run, Path(store_name).name)
    if not store.exists():
        ownership.discard(run, files)
        say(f"warning: {store} is gone, so there are no percentiles; repeat `compare` for them.")
        return
    ownership.reserve(run, files, read_manifest(run)["tables"])
    null, earlier = score_other(store), _earlier_null(run)
    if _same_rows(null, earlier):
        # Like scores.tsv, keep the values of a scorer that is no longer at hand.
        null = null.assign(**{n: earlier[n] for n in names if n in earlier and n not in null})
    names = [name for name in names if name in null]
    write_table(run.path / _REPLICATE_SCORES, null)
    summaries = {n: null[n].describe(percentiles=[0.05, 0.5, 0.95, 0.99]) for n in names}
    summary = pd.DataFrame(summaries, ["count", "mean", "std", "5%", "50%", "95%", "99%"]).T
    write_table(run.path / _NULL, summary.reset_index(names="score"))
    ranked = {n: percentiles(scores[n].to_numpy(float), null[n].to_numpy(float)) for n in names}
    places = scores[["id", "chrom", "window_start", "window_end", "reason"]]
    write_table(run.path / _PERCENTILES, pd.concat([places, pd.DataFrame(ranked)], axis=1))


def _earlier_null(run: RunFolder) -> pd.DataFrame:
    path = run.path / _REPLICATE_SCORES
    return read_written_table(path, ROW_KEY) if path.exists() else pd.DataFrame({"id": []})


def _same_rows(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    return bool(one["id"].tolist() == other["id"].tolist())


def _unrecorded_replicates(
    run: RunFolder, names: list[str], score_other: Callable[[Path], pd.DataFrame]
) -> str | None:
    """The store behind replicates/scores.tsv, in a folder of release 0.1.0, which named none."""
    stores = sorted(run.path.glob("replicates/*/maps.h5"))
    if len(stores) < 2:
        return stores[0].parent.name if stores else None
    earlier = _earlier_null(run)

    def likeness(store: Path) -> tuple[int, float]:
        """How many of the table's values the store gives; the newer store wins a tie."""
        null, n_equal = score_other(store), -1
        if _same_rows(null, earlier):
            shared = [name for name in names if name in null and name in earlier]
            now, then = (table[shared].to_numpy(float) for table in (null, earlier))
            n_equal = int(np.isclose(now, then, rtol=1e-9, atol=0).sum())
        return n_equal, store.stat().st_mtime

    return max(stores, key=likeness).parent.name
