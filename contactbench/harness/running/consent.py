"""The code that this user has named. A run folder can ask for that code again, and for no other.

A folder lists its plug-ins and its model, but it may be someone else's. So each time the user
names such code, on the command line or in a config file, an empty note is left in the cache.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from contactbench.cache import cache_folder
from contactbench.digests import digest
from contactbench.errors import InputError
from contactbench.scoring.plugins.specs import Spec


def allow(code: Spec | Path) -> None:
    """Note that the user has named this scorer, or this model's file."""
    with suppress(OSError, InputError):  # without a cache, it has to be named every time
        note = _note(code)
        note.parent.mkdir(exist_ok=True)
        note.touch()


def is_allowed(code: Spec | Path) -> bool:
    """Whether this is a built-in scorer, or code that the user has named before."""
    if isinstance(code, Spec) and code.file is None:
        return True
    try:
        return _note(code).lstat().st_uid == os.geteuid()  # a lab may share one cache
    except (OSError, InputError):
        return False


def _note(code: Spec | Path) -> Path:
    """The file whose presence records that the user has named this code.

    The parameters count too, since one could name a pickle to load.
    """
    spec = code if isinstance(code, Spec) else Spec(code)
    file = spec.file and spec.file.resolve()
    name = digest([str(replace(spec, file=file)), file, os.environ.get("HOME")])
    return cache_folder() / f"allowed-{os.geteuid()}" / name[:32]
