"""Where the things that can be made again are kept."""

import os
from pathlib import Path

from contactbench.errors import InputError


def cache_folder() -> Path:
    """The folder for downloads, unpacked genomes and scans: $CONTACTBENCH_CACHE, if that is set."""
    import platformdirs

    chosen = os.environ.get("CONTACTBENCH_CACHE") or platformdirs.user_cache_dir("contactbench")
    folder = Path(chosen).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make the cache folder {folder} ({error.strerror}); set CONTACTBENCH_CACHE to "
            "a folder that you can write."
        ) from error
    return folder
