"""Finished batches of scores, kept beside a store so that no work is done twice."""

import errno
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from contactbench.harness.storage.store import Pairs


class ScoreCache:
    """A cache of scores, by batch and by a key for the code that made them.

    Each `put` is all or nothing.
    """

    def __init__(self, database: sqlite3.Connection, maps_digest: str) -> None:
        self._database, self._maps = database, maps_digest

    def get(self, key: str) -> dict[int, Any]:
        """Each stored batch's result, by its number."""
        found = {}
        query = "SELECT batch, result FROM results WHERE maps = ? AND key = ?"
        for batch, result in self._database.execute(query, (self._maps, key)):
            with suppress(zlib.error, TypeError):  # its checksum failed, so it is computed again
                found[batch] = json.loads(zlib.decompress(result))
        return found

    def batches(self, key: str) -> set[int]:
        """The numbers of the stored batches."""
        query = "SELECT batch FROM results WHERE maps = ? AND key = ?"
        return {batch for (batch,) in self._database.execute(query, (self._maps, key))}

    def put(self, batch: int, results: dict[str, Any]) -> None:
        """Store one batch's results, given by key."""
        rows = [
            (self._maps, key, batch, zlib.compress(json.dumps(result).encode(), 1))
            for key, result in results.items()
        ]
        with self._database:
            self._database.executemany("REPLACE INTO results VALUES (?, ?, ?, ?)", rows)

    def discard(self, key: str) -> None:
        """Drop every batch of one key."""
        with self._database:
            self._database.execute("DELETE FROM results WHERE key = ?", (key,))


@contextmanager
def open_cache(pairs: Pairs) -> Iterator[ScoreCache]:
    """Open a store's cache of scores. One that is damaged, or of other maps, starts again empty.

    The caller holds the lock of the store's folder.
    """
    path = pairs.path.with_name(pairs.path.name.removesuffix(".partial")).with_suffix(
        ".scores.sqlite"
    )
    # A store that is still being filled is known by its layout, until its maps have a digest.
    maps = pairs.digest if pairs.finished else pairs.layout_digest
    try:
        if path.is_symlink() or (path.exists() and not _is_sound(path)):
            path.unlink()
        with _connect(path) as database:
            with database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS results (maps TEXT, key TEXT, batch INTEGER, "
                    "result BLOB, PRIMARY KEY (maps, key, batch))"
                )
                adopt = "UPDATE results SET maps = ? WHERE maps = ?"
                database.execute(adopt, (maps, pairs.layout_digest))
                database.execute("DELETE FROM results WHERE maps != ?", (maps,))
            yield ScoreCache(database, maps)
    except sqlite3.OperationalError as error:
        code = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
        raise OSError(
            code, f"cannot write {path} ({error}); check that its disk is writable and not full"
        ) from error


def _connect(path: Path) -> closing[sqlite3.Connection]:
    """Open the database without SQLite's own locks, which some network file systems refuse."""
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?nolock=1", uri=True))


def _is_sound(path: Path) -> bool:
    try:
        with _connect(path) as database:
            database.execute("SELECT maps, key, batch, result FROM results LIMIT 1")
            return bool(database.execute("PRAGMA integrity_check").fetchone()[0] == "ok")
    except (sqlite3.DatabaseError, UnicodeError):
        return False
