"""The files of a comparison that follow from its scores and its replicates'."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from contactbench.analysis.statistics import replicates
from contactbench.harness.compare.tracks import track_files
from contactbench.harness.running.console import say
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import read_written_table, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.harness.storage.store import ROW_KEY

REPLICATE_SCORES, _NULL = "replicates/scores.tsv", "replicates/null.tsv"
_PERCENTILES = "percentiles.tsv"
_FROM_REPLICATES = (REPLICATE_SCORES, _NULL, _PERCENTILES)
_STORE_FILES = ("maps.h5", "maps.h5.partial", "maps.scores.sqlite", "counts.npz")


def derived_files(run: RunFolder, names: Iterable[str], has_replicates: bool) -> list[Path]:
    """The files that the score stage derives from a comparison's scores with these names."""
    files = track_files(run, names)
    if has_replicates:
        files += [run.path / name for name in _FROM_REPLICATES]
    return files


def replicate_store(run: RunFolder, name: str) -> Path:
    """The path of the store of replicate pairs that has this name."""
    return run.path / "replicates" / name / "maps.h5"


def reserve_replicate_store(run: RunFolder, name: str) -> None:
    """Claim that store's files, or stop if a user's own files are in their place."""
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


def write_null(
    run: RunFolder, table: pd.DataFrame, score_other: Callable[[Path], pd.DataFrame]
) -> None:
    """Score the replicates, if any, and write that null, its summary and the run's percentiles."""
    manifest = read_manifest(run)
    names = [
        name
        for name, about in manifest["columns"].items()
        if about["role"] != "label" and about["family"] != "external"
    ]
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
    ownership.reserve(run, files, manifest["tables"])
    null, earlier = score_other(store), _earlier_null(run)
    if replicates.have_same_windows(null, earlier):
        # Like scores.tsv, keep the values of a scorer that is no longer at hand.
        null = null.assign(**{n: earlier[n] for n in names if n in earlier and n not in null})
    names = [name for name in names if name in null]
    write_table(run.path / REPLICATE_SCORES, null)
    write_table(run.path / _NULL, replicates.null_summary(null, names))
    write_table(run.path / _PERCENTILES, replicates.percentile_table(table, null, names))


def _earlier_null(run: RunFolder) -> pd.DataFrame:
    """The replicates' scores as they were last written, or a table without rows."""
    path = run.path / REPLICATE_SCORES
    return read_written_table(path, ROW_KEY) if path.exists() else pd.DataFrame({"id": []})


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
        n_equal = replicates.count_equal_scores(score_other(store), earlier, names)
        return n_equal, store.stat().st_mtime

    return max(stores, key=likeness).parent.name
