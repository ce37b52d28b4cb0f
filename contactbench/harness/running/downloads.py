"""The files behind the presets: fetched once, verified and cached."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from contactbench.cache import cache_folder
from contactbench.errors import DownloadError, InputError
from contactbench.harness.running.console import say, without_password
from contactbench.harness.storage.files import atomic, checksum, read_json, write_json
from contactbench.regions import match_chromosomes

_UCSC = (
    "https://hgdownload.soe.ucsc.edu/goldenPath/hg38/chromosomes",
    "https://hgdownload2.soe.ucsc.edu/goldenPath/hg38/chromosomes",
)
_GITHUB = "https://raw.githubusercontent.com"
_WEIGHTS = (
    "https://storage.googleapis.com/basenji_hic/1m/models/9-14",
    f"{_GITHUB}/ketringjoni/SuPreMo/9799281ec9b4ea5ea03702931e57950903f75424/Akita_model",
)
_BLACKLIST = (f"{_GITHUB}/Boyle-Lab/Blacklist/61a04d2c5e49341d76735d485c61f0d1177d08a8/lists",)
_BLACKLIST_SHA256 = "c92e763af17271446194991e71917ac220593a5a3d40a06667be24178ef08cf2"
_MD5 = {
    "chr21.fa.gz": "184df2bd9b812b6e6b6da16c6021369e",
    "chr22.fa.gz": "41b47ce1cc21b558409c19b892e1c0d1",
}
_HG38_CHROMS = [f"chr{name}" for name in [*range(1, 23), "X", "Y"]]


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
    is_right = _has("sha256", _BLACKLIST_SHA256)
    return _fetch("hg38-blacklist.v2.bed.gz", _BLACKLIST, is_right, "--blacklist", mirror)


def akita_weights(gives_answer: Callable[[Path], bool], mirror: str | None) -> Path:
    receipt = cache_folder() / "downloads" / "model_best.h5.verified"

    def is_right(path: Path) -> bool:
        """Running the model takes seconds, so the file that passed is remembered."""
        if receipt.exists() and read_json(receipt) == checksum(path):
            return True
        if passed := gives_answer(path):
            write_json(receipt, checksum(path))
        return passed

    return _fetch("model_best.h5", _WEIGHTS, is_right, "--weights", mirror)


def _has(algorithm: str, expected: str) -> Callable[[Path], bool]:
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
