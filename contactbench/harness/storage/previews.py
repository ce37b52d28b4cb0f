"""Figures' previews, kept between analyses so that an unchanged figure is not drawn again.

A kept preview is a file that holds a SHA-256 and then the report's WebP picture. The digest covers
the picture, the figure's three files and all that they were drawn from, so it stops matching when
any of them changes.
"""

import hashlib
import pickle
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import PIL.Image

import contactbench
from contactbench.analysis.report.sections import Plot
from contactbench.digests import code_version
from contactbench.errors import InputError
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import atomic
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.plots import Preview, plot_files

_FOLDER = ".previews"
_DIGEST_BYTES = 32


class _InputPickler(pickle.Pickler):
    """Takes a colour map as its colours, since using one changes its private state."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, mpl.colors.Colormap):
            return tuple, ([value(np.arange(value.N)), value.get_bad()],)
        return NotImplemented


class _Digester:
    """A file to pickle into, which keeps only the SHA-256 of what is written."""

    def __init__(self) -> None:
        self.sha256 = hashlib.sha256()
        self.write = self.sha256.update


def inputs_digest(plot: Plot, footer: str) -> bytes:
    """A digest of all that decides a figure's files: its data, our code and the libraries."""
    versions = [code_version(contactbench), *(each.__version__ for each in (mpl, np, pd, PIL))]
    digester = _Digester()
    _InputPickler(digester, protocol=4).dump((versions, plot.draw, plot.source, footer))
    return digester.sha256.digest()


def reserve_previews(folder: RunFolder, names: Iterable[str]) -> bool:
    """Reserve these figures' previews and drop others'. False if their place is someone else's."""
    place = folder.path / _FOLDER
    wanted = [place / name for name in names]
    if place.is_file() or place.is_symlink():
        return False
    try:
        ownership.reserve(folder, wanted)
    except InputError:
        return False
    ownership.discard(folder, [file for file in place.glob("*") if file not in wanted])
    return True


def keep_preview(folder: RunFolder, name: str, inputs: bytes, webp: bytes) -> None:
    """Keep the preview of a figure that has just been saved."""
    with atomic(folder.path / _FOLDER / name) as scratch:
        scratch.write_bytes(_whole_digest(folder, name, inputs, webp) + webp)


def kept_preview(folder: RunFolder, name: str, inputs: bytes) -> Preview | None:
    """A figure's preview if its files are as they were drawn from these inputs, or else None."""
    kept, files = folder.path / _FOLDER / name, plot_files(folder.figures / name)
    if not all(file.is_file() and not file.is_symlink() for file in (kept, *files)):
        return None
    content = kept.read_bytes()
    digest, webp = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    if digest != _whole_digest(folder, name, inputs, webp):
        return None
    with PIL.Image.open(folder.figures / f"{name}.png") as picture:
        return webp, picture.size


def _whole_digest(folder: RunFolder, name: str, inputs: bytes, webp: bytes) -> bytes:
    parts = [inputs, webp, *(file.read_bytes() for file in plot_files(folder.figures / name))]
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()
