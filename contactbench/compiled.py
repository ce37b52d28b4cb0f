"""Compiling kernels with numba, wherever the package is installed."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from contactbench.cache import cache_folder
from contactbench.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """A decorator like `numba.njit(**options)`, which keeps the machine code on disk if it can.

    numba tries the package's folder and then the user's home. In a container both may be
    read-only: the code then goes to our cache or, failing that, is compiled on every run.
    """

    def decorate(function: Function) -> Function:
        kernel: Any = numba.njit(**options)(function)
        if kernel is not function:  # NUMBA_DISABLE_JIT leaves it as it is
            try:
                kernel.enable_caching()
            except RuntimeError:
                with suppress(RuntimeError, InputError):
                    _keep_in_our_cache(kernel)
        return cast(Function, kernel)

    return decorate


def _keep_in_our_cache(kernel: Any) -> None:
    config: Any = numba.config
    usual = config.CACHE_DIR
    config.CACHE_DIR = str(cache_folder() / "compiled")
    try:
        kernel.enable_caching()
    finally:
        config.CACHE_DIR = usual
