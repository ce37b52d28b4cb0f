"""What a scorer is: a function of two maps, or of two tracks, that returns one number."""

import inspect
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from types import ModuleType
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from contactbench.errors import InputError
from contactbench.maps import Map, as_map, mask_jointly
from contactbench.scoring.given_maps import is_scoring, require_logged_pair
from contactbench.scoring.sharing import derive, freeze, is_frozen


class Undefined(Exception):
    """Raised by a scorer that has no value for a pair. Its message is kept as the reason."""


@dataclass(frozen=True, eq=False)
class Scorer:
    """A scoring function and what the benchmark needs to know about it. Made by `@scorer`."""

    function: Callable[..., Any]
    name: str
    on: Callable[..., Any] | None = None
    similarity: bool = False
    statistic: bool = False
    family: str = "plug-in"
    label: str = ""
    sweep: Sequence[Mapping[str, Any]] = ()
    calls: Callable[..., Any] | None = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    chosen: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        vars(self).update(__name__=self.name, __doc__=self.function.__doc__)

    def __call__(self, reference: ArrayLike, perturbed: ArrayLike, **parameters: Any) -> Any:
        """The function's own value for two maps (or for two tracks, if it takes tracks)."""
        if parameters:
            return self.with_parameters(**parameters)(reference, perturbed)
        are_maps = self.on is None or np.ndim(reference) != 1
        pair: Any = given_pair(reference, perturbed) if are_maps else (reference, perturbed)
        earlier = is_scoring.set(True)
        try:
            if are_maps and self.on is not None:
                pair = map(self._track, pair)
            return self.function(*pair, **self._chosen_among(self._own_defaults))
        finally:
            is_scoring.reset(earlier)

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.function) or "").split("\n\n")[0].split())

    @property
    def is_built_in(self) -> bool:
        return _is_ours(self.function)

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter of the track and of the function, with the value in use."""
        return {**self._track_defaults, **self._own_defaults, **self.defaults, **self.chosen}

    def with_defaults(self, **parameters: Any) -> "Scorer":
        """This scorer with other parameters, under the same name."""
        return replace(self, defaults={**self.defaults, **parameters})

    def with_parameters(self, **parameters: Any) -> "Scorer":
        """This scorer with other parameters, under a name that says which."""
        for name, value in parameters.items():
            self._check_parameter(name, value)
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in parameters.items()}
        chosen = {**self.chosen, **plain}
        listed = ",".join(f"{name}={value!r}" for name, value in sorted(chosen.items()))
        stem = self.name.partition("[")[0]
        return replace(self, name=f"{stem}[{listed}]" if chosen else stem, chosen=chosen)

    def _check_parameter(self, name: str, value: Any) -> None:
        known = self.parameters
        if name not in known:
            choices = f"Choose from {', '.join(known)}" if known else "It takes none"
            raise InputError(f"{self.name} has no parameter {name!r}. {choices}.")
        default = {**self._track_defaults, **self._own_defaults}[name]
        fits = isinstance(value, numbers.Real) or (value is None and not self.is_built_in)
        if isinstance(default, numbers.Real) and not fits:
            raise InputError(f"{self.name}: {name} is {value!r}, but must be a number.")

    @cached_property
    def _own_defaults(self) -> dict[str, Any]:
        return _defaults(self.function, n_inputs=2)

    @cached_property
    def _track_defaults(self) -> dict[str, Any]:
        return _defaults(self.on, n_inputs=1) if self.on else {}

    def _chosen_among(self, names: Mapping[str, Any]) -> dict[str, Any]:
        given = {**self.defaults, **self.chosen}
        return {name: value for name, value in given.items() if name in names}

    def _track(self, contacts: Map) -> Any:
        on, chosen = self.on, self._chosen_among(self._track_defaults)
        assert on is not None
        if _is_ours(on):
            return on(contacts, **chosen)  # the built-in tracks share themselves
        key = (on, repr(chosen))
        return derive(contacts, key, lambda: np.array(on(contacts, **chosen), np.float64))


def _is_ours(function: Callable[..., Any]) -> bool:
    return str(getattr(function, "__module__", "")).startswith(f"{__package__}.")


def _defaults(function: Callable[..., Any], n_inputs: int) -> dict[str, Any]:
    parameters = list(inspect.signature(function).parameters.values())[n_inputs:]
    return {each.name: each.default for each in parameters if each.default is not each.empty}


@overload
def scorer(function: Callable[..., Any], /) -> Scorer: ...
@overload
def scorer(
    *,
    name: str | None = ...,
    on: Callable[..., Any] | None = ...,
    similarity: bool = ...,
    statistic: bool = ...,
    family: str = ...,
    label: str = ...,
    sweep: Sequence[Mapping[str, Any]] = ...,
    calls: Callable[..., Any] | None = ...,
) -> Callable[[Callable[..., Any]], Scorer]: ...
def scorer(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Mark `function(reference, perturbed, parameter=default, ...)` as a scorer.

    It receives two read-only float64 maps with the same pixels missing, and returns a number
    that is 0 for identical maps and grows with their difference, or raises `Undefined`.

    Parameters
    ----------
    name
        Its column in the score table; by default the function's name.
    on
        A function from a map to a track, such as `insulation_track`. The scorer then receives
        the two tracks, and the track's parameters become its own.
    similarity
        The function returns c, which is 1 for identical maps; the score is 1 - c.
    statistic
        The value is reported, but is no measure of disruption and stays out of the analyses.
    family
        The group that figures put it in.
    label
        What figures call its track or its features.
    sweep
        Other values of its parameters, for the figure that shows what they do.
    calls
        A function from the two maps and the parameters to the features that they share, gain and
        lose, such as `compare_loops`.
    """
    if function is None:
        return partial(scorer, **options)
    name = options.pop("name", None) or getattr(function, "__name__", "")
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(
            f"{name!r} cannot name a score: use letters, digits, '_', '.' and '-', "
            'as in @scorer(name="my_score").'
        )
    try:
        inspect.signature(function).bind("reference", "perturbed")
    except TypeError as error:
        raise InputError(
            f"{name} must take (reference, perturbed), with a default for every further "
            f"parameter: {error}."
        ) from None
    return Scorer(function, name, **options)


def scorers_in(module: ModuleType) -> list[Scorer]:
    """The scorers that a module holds, in its order, without the built-in ones it borrowed."""
    found = dict.fromkeys(value for value in vars(module).values() if isinstance(value, Scorer))
    own = module.__name__.startswith(f"{__package__}.")
    return [each for each in found if own or each.chosen or not each.is_built_in]


def frozen_pair(reference: Any, perturbed: Any) -> tuple[Map, Map]:
    """Two arrays as scorers receive them: checked, float64, jointly masked and read-only."""
    if is_frozen(reference) and is_frozen(perturbed):
        return reference, perturbed
    reference = _checked(reference, "the reference map")
    perturbed = _checked(perturbed, "the perturbed map")
    if reference.shape != perturbed.shape:
        raise InputError(
            f"the reference map has {len(reference)} bins and the perturbed map {len(perturbed)}; "
            "a pair must cover the same bins."
        )
    reference, perturbed = mask_jointly(reference, perturbed)
    return freeze(reference), freeze(perturbed)


def given_pair(reference: Any, perturbed: Any) -> tuple[Map, Map]:
    """`frozen_pair` for a user's own arrays, which are refused if they were never logged."""
    pair = frozen_pair(reference, perturbed)
    if pair[0] is not reference:
        require_logged_pair(*pair)
    return pair


def _checked(values: Any, name: str) -> Map:
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    return np.ascontiguousarray(as_map(values, name))


def require_bins(name: str, value: Any, least: int = 1, most: float = np.inf) -> int:
    """A parameter that counts bins, or an error that says why it cannot."""
    if not isinstance(value, numbers.Real) or not least <= value <= most or value % 1 != 0:  # type: ignore[operator]
        limits = f"{least} or more" if most == np.inf else f"from {least} to {most}"
        raise InputError(f"{name} is {value!r}, but must be a whole number, {limits}.")
    return int(float(value))
