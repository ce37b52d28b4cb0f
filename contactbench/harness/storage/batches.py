"""Filling a maps.h5 in batches, so that a run can be killed at any moment and resumed.

A worker commits a batch as a file of its own. The coordinator copies it into NAME.partial, marks
its maps as written and deletes it, so the disk never holds much more than the finished store.
"""

import os
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.harness.running.console import progress
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.files import atomic, require_space
from contactbench.harness.storage.store import (
    StoreLayout,
    create_empty,
    open_pairs,
    unfinished_store,
)
from contactbench.hdf5 import open_hdf5
from contactbench.maps import Packed

Batch = Callable[[], Iterable[tuple[int, Packed]]]
"""A picklable job that yields (map id, packed map)."""

Watcher = Callable[[Path, NDArray[np.bool_]], None]
"""Is told, after each batch, of the unfinished store and which of its maps are written."""

_BYTES_PER_VALUE = 4
_BATCH_BYTES = 150_000_000  # about the most that a batch in flight takes
_NFS_DELAY_S = 70  # by default, NFS may hide another machine's new file for a minute (nfs(5))


def fill_store(
    path: Path,
    layout: StoreLayout,
    plan: Callable[[NDArray[np.intp]], Sequence[Batch]],
    workers: Workers,
    label: str,
    watcher: Watcher | None = None,
) -> None:
    """Make the store at `path`, or finish it. `plan` gives the batches for some map ids.

    The caller holds the folder's lock.
    """
    path = path.absolute()
    unfinished = unfinished_store(path)
    inbox = path.with_name(f"{path.name}.batches")
    if path.exists():
        open_pairs(path).close()
        _require_layout(path, layout)
        return
    sizes = np.diff(layout.offsets) * _BYTES_PER_VALUE
    if not unfinished.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _require_room(path, sizes, workers)
        create_empty(unfinished, layout)
    _require_layout(unfinished, layout)

    store = _Unfinished(unfinished, layout)
    stem = layout.digest[:16]
    inbox.mkdir(exist_ok=True)  # here, or NFS would remember its absence after a worker made it
    for left_over in sorted(inbox.glob(f"{stem}-*.batch")):
        store.absorb(left_over)
    to_make = np.flatnonzero(~store.written)
    _require_room(path, sizes[to_make], workers)
    with progress(label, len(sizes), len(sizes) - len(to_make)) as advance:
        batches = plan(to_make) if len(to_make) else []
        for _, committed in workers.map(partial(_commit, inbox / stem), batches):
            advance(store.absorb(committed))
            if watcher:
                watcher(unfinished, store.written)
    if not store.written.all():
        raise InputError(
            f"{(~store.written).sum()} maps did not arrive whole in {inbox}; check the disk, "
            "then run the same command again."
        )
    with suppress(OSError):
        for left_over in inbox.glob("*.batch"):  # killed workers' unfinished ones too
            left_over.unlink()
        inbox.rmdir()
    unfinished.replace(path)


def _require_room(path: Path, sizes: NDArray[np.int64], workers: Workers) -> None:
    total = int(sizes.sum())
    in_flight = min(total, (workers.size + 1) * _BATCH_BYTES)
    require_space(path.parent, total + in_flight, f"{len(sizes):,} maps")


def _require_layout(path: Path, layout: StoreLayout) -> None:
    try:
        with open_hdf5(path) as file:
            same = file.attrs.get("layout_sha256") == layout.digest
    except OSError as error:
        raise InputError(f"{path} is damaged; delete it to start its maps again.") from error
    if not same:
        raise InputError(
            f"{path} holds other pairs than this command would make; choose another folder."
        )


def _commit(stem: Path, batch: Batch) -> Path:
    """Write a batch as records of map id, CRC-32 and values, and return the file."""
    file = stem.with_name(f"{stem.name}-{os.urandom(8).hex()}.batch")
    with atomic(file) as scratch, scratch.open("wb") as records:
        for map_id, packed in batch():
            values = np.ascontiguousarray(packed, "<f4").data
            records.write(np.array([map_id, zlib.crc32(values)], "<i8").data)
            records.write(values)
    return file


def _open_committed(batch: Path) -> BinaryIO:
    """Open a batch that a worker has committed, waiting until this machine can see it."""
    deadline = time.monotonic() + _NFS_DELAY_S
    while True:
        with suppress(FileNotFoundError):
            return batch.open("rb")
        if time.monotonic() > deadline:
            raise InputError(
                f"a worker wrote {batch}, but it is not there on this machine; choose a folder "
                "that every worker shares, under the same path."
            )
        time.sleep(0.2)
        list(batch.parent.iterdir())  # opening a folder makes NFS ask its server again


class _Unfinished:
    """A store being filled. Bytes go straight to their reserved place, past the HDF5 library."""

    def __init__(self, path: Path, layout: StoreLayout) -> None:
        self._path = path
        self._offsets = layout.offsets * _BYTES_PER_VALUE
        with open_hdf5(path) as file:
            self.written = file["maps/written"][:].astype(bool)
            self._starts = {name: stored.id.get_offset() for name, stored in file["maps"].items()}

    def absorb(self, batch: Path) -> int:
        """Move a batch file's maps into the store; returns how many were new."""
        arrived = []
        with _open_committed(batch) as records, self._path.open("rb+") as store:
            while len(header := records.read(16)) == 16:
                map_id, crc = np.frombuffer(header, "<i8").tolist()
                if not 0 <= map_id < len(self.written):
                    break
                start, end = self._offsets[map_id : map_id + 2]
                values = records.read(end - start)
                if zlib.crc32(values) != crc:
                    break
                if not self.written[map_id]:
                    store.seek(self._starts["values"] + start)
                    store.write(values)
                    store.seek(self._starts["crc32"] + 4 * map_id)
                    store.write(crc.to_bytes(4, "little"))
                    arrived.append(map_id)
            # The values must be on disk before the marks that vouch for them.
            store.flush()
            os.fsync(store.fileno())
            for map_id in arrived:
                store.seek(self._starts["written"] + map_id)
                store.write(b"\1")
        self.written[arrived] = True
        batch.unlink()
        return len(arrived)
