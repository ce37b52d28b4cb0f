"""The one way in to a Hi-C file of any format."""

from os import PathLike, fspath
from pathlib import Path

import h5py

from contactbench.errors import InputError
from contactbench.models.hic.contacts import ContactFile
from contactbench.models.hic.cool import CoolFile
from contactbench.regions import base_pairs

Source = str | PathLike[str]


def split_source(source: Source) -> tuple[Path, str | None, list[str]]:
    """FILE[::GROUP][@RESOLUTION][@NORMALISATION] as the file, the group and the words after @."""
    name, suffixes = fspath(source), list[str]()
    while True:
        file, _, group = (name, "", "") if Path(name).is_file() else name.partition("::")
        if Path(file).is_file():
            group, *more = group.split("@")
            return Path(file), group or None, [*more, *suffixes]
        name, at, suffix = name.rpartition("@")
        if not at:
            raise InputError(f"{fspath(source)} is not a file; check the path.")
        suffixes.insert(0, suffix)


def open_contacts(
    source: Source,
    bins: Source | None = None,
    *,
    resolution: int | None = None,
    normalization: str | None = None,
) -> ContactFile:
    """Open a .cool, .mcool or .hic file, or sparse text with the BED of its `bins`.

    `source` may end in `@25000`, `@25000@VC`, `@NONE` or `::resolutions/25000`, which take
    precedence over `resolution` and `normalization`. The format is told from the content.
    """
    path, group, suffixes = split_source(source)
    resolution = None if group else resolution
    for suffix in suffixes:
        if suffix[:1].isdigit():
            resolution = base_pairs(suffix, f"the resolution of {path}")
        else:
            normalization = suffix
    if h5py.is_hdf5(path):
        return CoolFile(path, group, resolution, normalization)
    with path.open("rb") as file:
        is_juicer = file.read(4) == b"HIC\0"
    if is_juicer:
        try:
            from contactbench.models.hic.juicer import JuicerFile
        except ImportError as error:
            raise InputError(
                f"{path} is a .hic file, and reading one needs hictkpy, which cannot be imported "
                f"here ({error}); install it (`pip install hictkpy`, or from Bioconda), or convert "
                "the file to a cooler with `hic2cool convert` or `hictk convert`."
            ) from error
        return JuicerFile(path, resolution, normalization)
    if path.suffix.lower() in (".cool", ".mcool", ".hic"):
        raise InputError(
            f"{path} is neither a cooler nor a Juicer file, despite its name; it may be empty or "
            "a saved error page, so fetch it again."
        )
    if bins is None:
        raise InputError(
            f"{path} is not a .cool, .mcool or .hic file; if it is sparse text, give the BED of "
            "its bins too (--reference-regions and --query-regions; --bins for `compare`)."
        )
    from contactbench.models.hic.sparse import SparseFile

    return SparseFile(path, Path(bins), normalization)
