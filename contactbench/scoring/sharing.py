"""Compute what several scorers need from a map once, when it is first wanted.

Scorers receive frozen arrays. Nothing can change one, so whatever a `@shared` function derives
from it can be kept, itself frozen, until the array is freed.
"""

import inspect
import weakref
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from contactbench.scoring.given_maps import refuse_contacts

Function = TypeVar("Function", bound=Callable[..., Any])

# Larger results are computed again, so that a pair of the largest maps fits a worker's memory.
_LARGEST_KEPT_BYTES = 32 << 20

# glibc returns freed memory to the system, to fault it back in page by page, until it has seen a
# block this large freed (mallopt(3), M_MMAP_THRESHOLD). That would be a quarter of a pair's time.
np.empty(31 << 20, np.uint8)

_derived: dict[int, dict[Hashable, Any]] = {}


def freeze(values: NDArray[Any]) -> NDArray[Any]:
    """Take over an array that nobody else holds, and make it read-only."""
    values.flags.writeable = False
    frozen = values.view()  # unlike its owner, a view cannot be made writable again
    _derived[id(frozen)] = {}
    weakref.finalize(frozen, _derived.pop, id(frozen)).atexit = False
    return frozen


def is_frozen(values: Any) -> bool:
    return id(values) in _derived


def frozen(values: Any) -> NDArray[Any]:
    """The array itself if it is frozen, or else a frozen float64 copy."""
    return values if is_frozen(values) else freeze(np.array(values, np.float64, order="C"))


def forget(*arrays: NDArray[Any]) -> None:
    for values in arrays:
        _derived[id(values)].clear()


def derive(values: NDArray[Any], key: Hashable, compute: Callable[[], Any]) -> Any:
    """The result kept under `key` for a frozen array: a new array, or a named tuple of them."""
    known = _derived[id(values)]
    if key in known:
        return known[key]
    result = compute()
    parts = [freeze(part) for part in (result if isinstance(result, tuple) else [result])]
    result = type(result)(*parts) if isinstance(result, tuple) else parts[0]
    if sum(part.nbytes for part in parts) <= _LARGEST_KEPT_BYTES:
        known[key] = result
    return result


def shared(function: Function) -> Function:
    """Keep `function(array, ...)` for as long as the array lives, if it is frozen."""
    parameters = list(inspect.signature(function).parameters.values())[1:]
    defaults = {parameter.name: parameter.default for parameter in parameters}

    @wraps(function)
    def sharing(values: Any, *arguments: Any, **named: Any) -> Any:
        if not is_frozen(values):
            values = frozen(values)
            if values.ndim == 2 and values.shape[0] == values.shape[1] > 0:
                refuse_contacts(values)
            return function(values, *arguments, **named)
        chosen = defaults | dict(zip(defaults, arguments, strict=False)) | named
        key = (function, *chosen.values())
        return derive(values, key, lambda: function(values, *arguments, **named))

    return cast(Function, sharing)
