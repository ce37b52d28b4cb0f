"""The files behind the presets: fetched once, verified and cached."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from contactbench.cache import cache_folder
from contactbench.errors import DownloadError, InputError
from contactbench.harness.running.console import say, without_password
from contactbench.harness.storage.files import atomic
from contactbench.models.akita.network import WeightFile
from contactbench.regions import match_chromosomes

_UCSC = (
    "https://hgdownload.soe.ucsc.edu/goldenPath/hg38/chromosomes",
    "https://hgdownload2.soe.ucsc.edu/goldenPath/hg38/chromosomes",
)
_GITHUB = "https://raw.githubusercontent.com"
_BLACKLIST = (f"{_GITHUB}/Boyle-Lab/Blacklist/61a04d2c5e49341d76735d485c61f0d1177d08a8/lists",)
_BLACKLIST_SHA256 = "c92e763af17271446194991e71917ac220593a5a3d40a06667be24178ef08cf2"
_MD5 = {
    "chr21.fa.gz": "184df2bd9b812b6e6b6da16c6021369e",
    "chr22.fa.gz": "41b47ce1cc21b558409c19b892e1c0d1",
}
_HG38_CHROMS = [f"chr{name}" for name in [*range(1, 23), "X", "Y"]]

# Owens et al. 2022 (GSE184490) and Rao et al. 2017 (GSE104334)
_RUNX1 = (
    f"{_GITHUB}/d0minicO/Owens_et_al_Tiled-C/906d3dee789e18afac9c98d8221d5663091c46ee"
    "/Individual_raw_matrices",
)
_RAD21 = (
    f"{_GITHUB}/mdozmorov/HiCcompareWorkshop/95383a4ffb29eb4729be71864e7fc21f25271e91/inst/extdata",
)
_RUNX1_BINS_SHA256 = "782ab29dfa0314da5a71675b13c1823fc9015125eb218861e72655c7bc886963"

MEASURED_SETS: dict[str, list[tuple[str, str, str, str]]] = {
    "runx1": [
        (
            "Un_WT_C8-1_XP0_ID28",
            "esc_wt",
            "1",
            "8159f7eaab2c921237b2e543ba5f750fd097df89a5c55605cf147fd4acb2b07e",
        ),
        (
            "Un_P2-CTCF-KO_D10-1_XP0_ID32",
            "esc_p2ko",
            "1",
            "1e8e7bce88d5ea0e032cda312f0af1b352d73f8ed5a738556558c4d2cca3f596",
        ),
        (
            "Un_P2-CTCF-KO_E9-1_XP0_ID33",
            "esc_p2ko",
            "2",
            "e811210711a3ead00299aa7393acb13d5f93ea5efa1d8a497e3fd10257527fda",
        ),
        (
            "Flk1_P2-CTCF-KO_D2-1_XP1_ID9",
            "mesoderm_p2ko",
            "1",
            "3b960cb2b018a5036406ff55016c1ba9c283c75b18416a6bea58774a6c20b202",
        ),
    ],
    "rad21": [
        (
            "HIC001",
            "untreated",
            "1",
            "cc3210454a9044c37d716c1e7235f072294395a5ba07a6dd829e5ed9e60fc088",
        ),
        (
            "HIC002",
            "untreated",
            "2",
            "2203795233f1dd92c3e5e1b647d549ab138bb083e329d6eea1eadb1e05a0e90f",
        ),
        (
            "HIC004",
            "untreated",
            "3",
            "a950b390aa7eeb7ca00d06d93377eb1c64312635f35346f7abf867c91ed10c33",
        ),
        (
            "HIC008",
            "auxin",
            "1",
            "9a93443ebacb51c1b538e5197a657f188888b5a3d7f4ca414d2e4166d3da049e",
        ),
        (
            "HIC009",
            "auxin",
            "2",
            "76824d3f64da50ed924d9cec7b9ade4044762e97c5ea985bebb9a83f4fc8d69d",
        ),
        (
            "HIC012",
            "auxin",
            "3",
            "21d2d16b654af2bad52611f133faf436acce90d6ad87e822e00726d5e0934bca",
        ),
    ],
}
"""Each library's name, condition, replicate and SHA-256."""


def hg38(chroms: Sequence[str], mirror: str | None) -> list[Path]:
    """A FASTA file for each of these chromosomes, or for all."""
    matched = match_chromosomes(chroms, _HG38_CHROMS)
    if unknown := [chrom for chrom in chroms if chrom not in matched]:
        raise InputError(f"hg38 has no chromosome {unknown[0]!r}; choose from chr1-22, X and Y.")
    names = [f"{chrom}.fa.gz" for chrom in _HG38_CHROMS if not chroms or chrom in matched.values()]

    def md5_sums(listing: Path) -> dict[str, str]:
        words = listing.read_text(errors="replace").split()
        return dict(zip(words[1::2], words[::2], strict=False))

    def lists_all(listing: Path) -> bool:
        return md5_sums(listing).keys() | _MD5.keys() >= set(names)

    sums = _MD5
    if not sums.keys() >= set(names):
        sums = md5_sums(_fetch("md5sum.txt", _UCSC, lists_all, "--genome", mirror)) | sums
    return [_fetch(name, _UCSC, _has("md5", sums[name]), "--genome", mirror) for name in names]


def hg38_blacklist(mirror: str | None) -> Path:
    """ENCODE's list of regions of hg38 that mislead sequencing assays, as a BED file."""
    is_right = _has("sha256", _BLACKLIST_SHA256)
    return _fetch("hg38-blacklist.v2.bed.gz", _BLACKLIST, is_right, "--blacklist", mirror)


def weights(file: WeightFile, is_published: Callable[[Path], bool], mirror: str | None) -> Path:
    """A network's weight file, which must pass `is_published`."""
    return _fetch(file.name, file.addresses, is_published, "--weights", mirror)


def measured_set(name: str, mirror: str | None) -> list[dict[str, str]]:
    """A published experiment's raw counts, as rows of a table of samples."""

    def fetch(file: str, homes: Sequence[str], below: str, sha256: str) -> str:
        folders = [f"{home}/{below}" for home in homes]
        option = "--samples none --samples TABLE, go without it with --samples none"
        return str(_fetch(file, folders, _has("sha256", sha256), option, mirror))

    rows, bins = [], ""
    for library, condition, replicate, sha256 in MEASURED_SETS[name]:
        if name == "runx1":  # all four have the bins of the first
            stem, below = f"tiled_{library}_2000", f"{library}/raw/2000"
            bins = bins or fetch(f"{stem}_coordinates.bed", _RUNX1, below, _RUNX1_BINS_SHA256)
            file = fetch(f"{stem}.matrix", _RUNX1, below, sha256)
        else:
            file = fetch(f"{library}.NONE.chr1.500000.txt.gz", _RAD21, library, sha256)
        described = {"set": name, "condition": condition, "replicate": replicate}
        rows.append({"file": file, "bins": bins, **described})
    return rows


def _has(algorithm: str, expected: str) -> Callable[[Path], bool]:
    """A check that a file has this checksum."""

    def matches(path: Path) -> bool:
        with path.open("rb") as content:
            return hashlib.file_digest(content, algorithm).hexdigest() == expected

    return matches


def _fetch(
    name: str,
    folders: Sequence[str],
    is_right: Callable[[Path], bool],
    option: str,
    mirror: str | None,
) -> Path:
    """The cached file of this name, fetched from the mirror or the `folders` unless it is right.

    An error offers `option` as the way to give one's own file.
    """
    path = cache_folder() / "downloads" / name
    if not (path.exists() and is_right(path)):
        faults = []
        for folder in [mirror.rstrip("/")] if mirror else folders:
            if (fault := _download(f"{folder}/{name}", path, is_right)) is None:
                break
            faults.append(f"{without_password(folder)}/{name}: {fault}")
        else:
            raise DownloadError(
                f"could not fetch {name} ({'; '.join(faults)}). Put the file in {path.parent}, "
                f"give your own with {option}, or set CONTACTBENCH_MIRROR to a server with it."
            )
    return path


def _download(url: str, path: Path, is_right: Callable[[Path], bool]) -> str | None:
    """Put the verified file at `path`, or say what went wrong."""
    from contactbench.harness.running.transfer import transfer

    say(f"Fetching {without_password(url)}")
    try:
        with atomic(path) as scratch:
            transfer(url, scratch, path.name)
            if not is_right(scratch):
                raise DownloadError("what came is not the right file")
    except DownloadError as error:
        return str(error)
    return None
