"""The one way in to a Hi-C file of any format."""

from os import PathLike, fspath
from pathlib import Path

import h5py

from contactbench.errors import InputError
from contactbench.models.hic.contacts import ContactFile
from contactbench.models.hic.cool import CoolFile
from contactbench.models.hic.unweighted import BalanceableFile
from contactbench.regions import base_pairs


def split_source(source: str | PathLike[str]) -> tuple[Path, str | None, list[str]]:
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
    source: str | PathLike[str],
    bins: str | PathLike[str] | None = None,
    *,
    resolution: int | None = None,
    normalization: str | None = None,
    chrom: str | None = None,
    balance: bool = True,
) -> ContactFile:
    """Open a .cool, .mcool or .hic file, a Juicer dump, or sparse text with the BED of its `bins`.

    `source` may end in `@25000`, `@25000@VC`, `@NONE` or `::resolutions/25000`, which take
    precedence over `resolution` and `normalization`. The format is told from the content.
    `chrom` is the chromosome of a dump whose name does not give it.

    A file of counts that has no weights is balanced, as its `describe()` then says. Without
    `balance`, text is taken as it is, and other such files give no weights.
    """
    path, group, suffixes = split_source(source)
    resolution = None if group else resolution
    for suffix in suffixes:
        if suffix[:1].isdigit():
            resolution = base_pairs(suffix, f"the resolution of {path}")
        else:
            normalization = suffix
    file = _open_format(path, group, Path(bins) if bins else None, chrom, resolution, normalization)
    if balance:
        file.balance_if_needed()
    return file


def _open_format(
    path: Path,
    group: str | None,
    bins: Path | None,
    chrom: str | None,
    resolution: int | None,
    normalization: str | None,
) -> BalanceableFile:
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
    from contactbench.models.hic.text import TextFile

    return TextFile(path, bins, chrom, resolution, normalization)
