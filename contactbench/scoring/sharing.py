"""Compute what several scorers need from a map once, when it is first wanted.

Scorers receive frozen arrays. Nothing can change one, so whatever a `@shared` function derives
from it can be kept, itself frozen, until the array is freed.
"""

import inspect
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from contactbench.map_scale import PLAIN_RATIOS, require_log_ratios, wrong_scale

is_scoring: ContextVar[bool] = ContextVar("is_scoring", default=False)
"""True while a scorer runs, since it may hand exp(map) or a crop to other scorers and tracks."""

Function = TypeVar("Function", bound=Callable[..., Any])

# Larger results are computed again, so that a pair of the largest maps fits a worker's memory.
_LARGEST_KEPT_BYTES = 32 << 20


class _Keeper:
    """Lends its memory to one frozen array, whose `base` it is, and keeps what is derived from it.

    NumPy lets nobody make such an array writable, and the base of any view of it is the array.
    """

    def __init__(self, values: NDArray[Any]) -> None:
        self.__array_interface__ = values.__array_interface__
        self.derived: dict[Hashable, Any] = {}
        # Not another frozen array: were this one derived from that, neither would ever be freed.
        owner: Any = values
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        self.owner: Any = owner.base.owner if isinstance(owner.base, _Keeper) else owner


@cache
def keep_freed_memory() -> None:
    """Stop glibc returning each map's memory to the system, which is a quarter of a pair's time.

    It does that until it has seen a block this large freed (mallopt(3), M_MMAP_THRESHOLD).
    """
    np.empty(31 << 20, np.uint8)


def freeze(values: NDArray[Any]) -> NDArray[Any]:
    """Take over an array that nobody else holds, and make it read-only."""
    values.flags.writeable = False
    return np.asarray(_Keeper(values))


def is_frozen(values: Any) -> bool:
    """Whether this very array came from `freeze`; a slice of one does not count."""
    return isinstance(values, np.ndarray) and isinstance(values.base, _Keeper)


def frozen(values: Any) -> NDArray[Any]:
    """The array itself if it is frozen, or else a frozen float64 copy."""
    return values if is_frozen(values) else freeze(np.array(values, np.float64, order="C"))


def forget(*arrays: NDArray[Any]) -> None:
    """Drop what has been derived from these frozen arrays."""
    for values in arrays:
        _keeper(values).derived.clear()


def _keeper(values: NDArray[Any]) -> _Keeper:
    return cast(_Keeper, values.base)


def derive(values: NDArray[Any], key: Hashable, compute: Callable[[], Any]) -> Any:
    """The result kept under `key` for a frozen array: a new array, or a named tuple of them."""
    known = _keeper(values).derived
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
            _refuse_contacts(values)
            return function(values, *arguments, **named)
        chosen = defaults | dict(zip(defaults, arguments, strict=False)) | named
        key = (function, *chosen.values())
        return derive(values, key, lambda: function(values, *arguments, **named))

    return cast(Function, sharing)


def _refuse_contacts(values: NDArray[Any]) -> None:
    """Stop if a user's one map is counts. Plain ratios cannot be told from a logged map plus 1."""
    is_map = values.ndim == 2 and values.size and values.shape[0] == values.shape[1]
    if is_map and not is_scoring.get() and wrong_scale(values) not in ("", PLAIN_RATIOS):
        require_log_ratios(values, "the map")
