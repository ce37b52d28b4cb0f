"""Maps predicted elsewhere, read a map at a time from .npy, .npz or HDF5 files."""

import math
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from contactbench.errors import InputError
from contactbench.hdf5 import open_hdf5
from contactbench.map_scale import require_log_ratios
from contactbench.maps import Map, as_map, unpack

_SIDES = ("reference", "perturbed")


class StoredMap(NamedTuple):
    """A map that is still on disk: all of `array`, or one entry of its first axis."""

    name: str
    array: Callable[[], Any]
    entry: int | None
    first_diagonal: int | None

    def read(self) -> Map:
        """Read the map as a square array, and check that it is ln(observed/expected)."""
        values = np.asarray(self.array()[() if self.entry is None else self.entry])
        name = self.name if self.entry is None else f"map {self.entry} of {self.name}"
        if values.ndim == 1 and self.first_diagonal is not None:
            side = math.isqrt(2 * len(values))
            if side * (side + 1) // 2 != len(values) or values.dtype.kind not in "fiu":
                raise InputError(f"{name} has {len(values):,} values, which is no upper triangle.")
            values = unpack(values.astype(float), side + self.first_diagonal, self.first_diagonal)
        contacts = as_map(values, name)
        require_log_ratios(contacts, name)
        return contacts


def split_location(location: str) -> tuple[Path, str]:
    """`maps.h5::group/name` as the file and the name inside it."""
    file, _, inside = location.partition("::")
    return Path(file), inside.strip("/")


def find_pairs(
    locations: list[str], first_diagonal: int | None, open_files: ExitStack, scratch: Path
) -> Iterator[tuple[str, StoredMap, StoredMap]]:
    """Yield (name, reference, perturbed) for each pair, without reading its maps.

    `locations` are two arrays, or one file that holds both sides. One reference may serve any
    number of perturbed maps. Files stay open in `open_files`, and are unzipped into `scratch`.
    """
    contents = [
        _arrays(location, open_files, scratch / str(k)) for k, location in enumerate(locations)
    ]
    groups: dict[str, list[tuple[str, Callable[[], Any]]]]
    if len(contents) == 2:
        for location, arrays in zip(locations, contents, strict=True):
            if len(arrays) != 1:
                raise InputError(
                    f"{location} has {len(arrays)} arrays ({', '.join(list(arrays)[:5])}); name "
                    "one, as FILE::NAME."
                )
        groups = {
            "": [
                (at, next(iter(arrays.values())))
                for at, arrays in zip(locations, contents, strict=True)
            ]
        }
    else:
        arrays = contents[0]
        stems = [
            name.removesuffix("perturbed") for name in arrays if re.search("(^|/)perturbed$", name)
        ]
        groups = {
            stem.strip("/"): [
                (f"{locations[0]}::{stem}{side}", arrays[stem + side]) for side in _SIDES
            ]
            for stem in stems
            if f"{stem}reference" in arrays
        }
        if not groups or len(groups) < len(stems):
            raise InputError(
                f"{locations[0]} does not have a `reference` array beside each `perturbed` one; "
                "give the two arrays apart, each as a file or as FILE::NAME."
            )
    for group in _in_numeric_order(list(groups)):
        sides = groups[group]
        references, changed = (_entries(name, array, first_diagonal) for name, array in sides)
        if len(references) not in (1, len(changed)):
            raise InputError(
                f"{sides[0][0]} has {len(references):,} maps and {sides[1][0]} has "
                f"{len(changed):,}; give as many references as perturbed maps, or one."
            )
        for k, perturbed in enumerate(changed):
            name = group if group and len(changed) == 1 else f"{group}/{k}".lstrip("/")
            reference = references[0] if len(references) == 1 else references[k]
            yield name, reference, perturbed


def _in_numeric_order(groups: list[str]) -> list[str]:
    """Sort numbered groups by number, since HDF5 lists 10 before 2. Others keep their order."""

    def key(group: str) -> list[tuple[int, str]]:
        return [(int(part), "") if part.isdecimal() else (-1, part) for part in group.split("/")]

    is_numbered = any(part.isdecimal() for group in groups for part in group.split("/"))
    return sorted(groups, key=key) if is_numbered else groups


def _arrays(location: str, open_files: ExitStack, scratch: Path) -> Mapping[str, Callable[[], Any]]:
    """A function that opens each array at a location, by the name that its file gives it."""
    path, inside = split_location(location)
    arrays: dict[str, Callable[[], Any]] = {}
    try:
        if path.suffix.lower() == ".npy":
            stack = np.load(path, mmap_mode="r")
            return {"": lambda: stack}
        if path.suffix.lower() == ".npz":
            archive = open_files.enter_context(zipfile.ZipFile(path))
            for member in archive.namelist():
                arrays[member.removesuffix(".npy")] = _extracted(archive, member, scratch)
        else:
            file = open_files.enter_context(open_hdf5(path))
            names: list[str] = []
            file.visit(names.append)
            arrays = {n: partial(file.get, n) for n in names if isinstance(file[n], h5py.Dataset)}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a whole .npy, .npz or HDF5 file ({error}).") from error
    if not inside:
        return arrays
    return {n: array for n, array in arrays.items() if n == inside or n.startswith(f"{inside}/")}


def _extracted(archive: zipfile.ZipFile, member: str, scratch: Path) -> Callable[[], Any]:
    """A function that unzips one array of an .npz and maps it, so it is never loaded whole."""
    extract = cache(lambda: archive.extract(member, scratch))

    def mapped() -> Any:
        try:
            return np.load(extract(), mmap_mode="r")
        except (ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"{member} in {archive.filename} cannot be read ({error}).") from error

    return mapped


def _entries(name: str, array: Callable[[], Any], first_diagonal: int | None) -> list[StoredMap]:
    """The maps that an array holds: itself, or each entry of its first axis."""
    shape = array().shape
    square = len(shape) in (2, 3) and shape[-1] == shape[-2]
    packed = len(shape) in (1, 2) and first_diagonal is not None
    if not (square or packed) or 0 in shape:
        raise InputError(
            f"{name} has shape {shape}; give (bins, bins) or (maps, bins, bins), or upper "
            "triangles as (values,) or (maps, values) with --first-diagonal (2 for Akita)."
        )
    entries = range(shape[0]) if len(shape) == (3 if square else 2) else [None]
    return [StoredMap(name, array, entry, first_diagonal) for entry in entries]
