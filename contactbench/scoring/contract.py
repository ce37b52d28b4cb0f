"""What a scorer is: a function that gives one number for a pair of maps."""

import inspect
import numbers
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from types import ModuleType
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from contactbench.errors import InputError
from contactbench.maps import Map
from contactbench.scoring.facts import CONTACTS, NO_FACTS, WHY_MISSING, PairFacts, given_facts
from contactbench.scoring.given_maps import Scoring, given_pair
from contactbench.scoring.lengths import RESIZE, checked_bp, lengths_among, nearest_bins
from contactbench.scoring.sharing import derive, is_scoring
from contactbench.scoring.signatures import CHROMOSOME, FORMS, PAIR, RUN, Keywords, read_keywords

NOT_AT_HAND = {
    CHROMOSOME: "it needs whole chromosomes, which only a comparison of Hi-C files has",
    RUN: "it needs a whole run, which only the score stage has",
}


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
    whole: str = PAIR
    of_pair: Callable[..., Any] | None = None
    needs: str = ""
    in_blocks: bool = False
    direction: str = "none"
    defaults: Mapping[str, Any] = field(default_factory=dict)
    chosen: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        vars(self).update(__name__=self.name, __doc__=self.function.__doc__)

    def __call__(self, reference: ArrayLike, perturbed: ArrayLike, **keywords: Any) -> Any:
        """The function's own value for two maps (or for two tracks, if it takes tracks).

        The keywords are its parameters, and whatever it asks for, as `score_pair` takes that.
        """
        if self.of_pair:
            return self.for_pairs(reference, perturbed, **keywords)
        if self.whole:
            raise Undefined(NOT_AT_HAND[self.whole])
        given = {name: keywords.pop(name) for name in WHY_MISSING if name in keywords}
        if keywords:
            return self.with_parameters(**keywords)(reference, perturbed, **given)
        if self.on is not None and np.ndim(reference) == 1:
            asked = {name: _required(name, given.get(name)) for name in self.own_asks}
            with Scoring():
                return self.function(reference, perturbed, **asked, **self.own_arguments)
        maps = given_pair(reference, perturbed)
        # A scorer that calls another may hold measured maps, so it must pass their counts on.
        facts = given_facts(given, len(maps[0]), predicted=not is_scoring.get())
        with Scoring():
            return self.evaluate(*maps, facts)

    def evaluate(self, reference: Map, perturbed: Map, facts: PairFacts = NO_FACTS) -> Any:
        """The function's own value for a frozen pair of maps."""
        if self.of_pair:
            return self.for_pairs.evaluate(reference, perturbed, facts)
        if self.whole:
            raise Undefined(NOT_AT_HAND[self.whole])
        if self.lengths_bp:
            in_bins = self.in_bins(facts.bin_bp, len(reference))
            try:
                return in_bins.evaluate(reference, perturbed, facts)
            except InputError as error:  # the same length may suit a pair with other bins
                raise Undefined(f"in bins of {facts.bin_bp:,} bp, {error}") from error
        maps = reference, perturbed
        asked = _supplied(self.own_asks, facts, maps)
        inputs = self.tracks(*maps, facts) if self.on else maps
        return self.function(*inputs, **asked, **self.own_arguments)

    def tracks(self, reference: Map, perturbed: Map, facts: PairFacts = NO_FACTS) -> list[Any]:
        """What `on` makes of each map of a frozen pair. It gets that map's own counts, if any."""
        on, maps, tracks = self.on, (reference, perturbed), []
        assert on is not None
        asked = _supplied(self.on_asks, facts, maps)
        place = {name: value for name, value in asked.items() if name not in CONTACTS}
        for side, contacts in enumerate(maps):
            own = {name: asked[name][side] for name in CONTACTS if name in asked}
            compute = partial(on, contacts, **place, **own, **self.on_arguments)
            if _is_ours(on):
                tracks.append(compute())  # the built-in tracks share themselves
            else:
                # One map may come with other counts next time, so such a track is kept with them.
                source = next(iter(own.values()), contacts)
                key = on, repr(place), repr(self.on_arguments)
                tracks.append(derive(source, key, partial(_as_track, compute)))
        return tracks

    @cached_property
    def for_pairs(self) -> "Scorer":
        """The scorer as it is used where there is no chromosome: `of_pair`, if it has one."""
        if self.of_pair is None:
            return self
        return replace(self, function=self.of_pair, on=None, whole=PAIR, of_pair=None)

    @cached_property
    def lengths(self) -> dict[str, str]:
        """A built-in scorer's lengths: the name of each in bp, and its name in bins."""
        return lengths_among(self._declared) if self.is_built_in else {}

    @cached_property
    def lengths_bp(self) -> dict[str, int]:
        """The lengths that have been set in bp."""
        return self._set_among(self.lengths)

    def in_bins(self, bin_bp: int | None, n_bins: int = 0) -> "Scorer":
        """This scorer for a map of `n_bins` bins, with any lengths in bp turned into bins."""
        if not self.lengths_bp:
            return self
        if bin_bp is None:
            raise Undefined(f"a length is in bp, and {WHY_MISSING['bin_bp']}")
        resized = self.parameters.get(RESIZE)
        size_bp = bin_bp * n_bins / resized if resized else bin_bp
        given = {**self.defaults, **self.chosen}
        for name, length_bp in self.lengths_bp.items():
            del given[name]
            given[self.lengths[name]] = nearest_bins(length_bp, size_bp)
        return replace(self, defaults={}, chosen=given)

    @property
    def description(self) -> str:
        """The first paragraph of the function's docstring, on one line."""
        return " ".join((inspect.getdoc(self.function) or "").split("\n\n")[0].split())

    @property
    def is_built_in(self) -> bool:
        """Whether the function is one of contactbench's own."""
        return _is_ours(self.function)

    @property
    def asks(self) -> frozenset[str]:
        """The names, such as `bin_bp` and `counts`, that the function or its `on` asks for."""
        return frozenset(self.own_asks + self.on_asks)

    @property
    def own_asks(self) -> tuple[str, ...]:
        """The names that the function itself asks for."""
        return self._own.asks

    @property
    def on_asks(self) -> tuple[str, ...]:
        """The names that `on` asks for."""
        return self._of_on.asks

    @cached_property
    def own_arguments(self) -> dict[str, Any]:
        """The function's parameters that have been set."""
        return self._set_among(self._own.defaults)

    @cached_property
    def on_arguments(self) -> dict[str, Any]:
        """The parameters of `on` that have been set."""
        return self._set_among(self._of_on.defaults)

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter of the track and of the function, with the value in use."""
        in_bp = {self.lengths[name] for name in self.lengths_bp}
        values = {**self._declared, **self.defaults, **self.chosen}
        return {name: value for name, value in values.items() if name not in in_bp}

    def with_defaults(self, **parameters: Any) -> "Scorer":
        """This scorer with other parameters, under the same name."""
        return replace(self, defaults={**self.defaults, **parameters})

    def with_parameters(self, **parameters: Any) -> "Scorer":
        """This scorer with other parameters, under a name that says which."""
        earlier = dict(self.chosen)
        for name_bp, name_bins in self.lengths.items():
            if name_bp in parameters and name_bins in parameters:
                raise InputError(f"{self.name}: give {name_bp} or {name_bins}, but not both.")
            if name_bp in parameters:
                parameters[name_bp] = checked_bp(f"{self.name}: {name_bp}", parameters[name_bp])
                earlier.pop(name_bins, None)
            elif name_bins in parameters:
                earlier.pop(name_bp, None)
        for name, value in parameters.items():
            self._check_parameter(name, value)
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in parameters.items()}
        chosen = {**earlier, **plain}
        listed = ",".join(f"{name}={value!r}" for name, value in sorted(chosen.items()))
        stem = self.name.partition("[")[0]
        return replace(self, name=f"{stem}[{listed}]" if chosen else stem, chosen=chosen)

    def _check_parameter(self, name: str, value: Any) -> None:
        known = {**self._declared, **dict.fromkeys(self.lengths)}
        if name in self.asks:
            raise InputError(
                f"{self.name}: {name} comes with each pair and cannot be set; leave it out, or "
                "give your parameter another name."
            )
        if name not in known:
            choices = f"Choose from {', '.join(known)}" if known else "It takes none"
            raise InputError(f"{self.name} has no parameter {name!r}. {choices}.")
        default = known[name]
        fits = isinstance(value, numbers.Real) or (value is None and not self.is_built_in)
        if isinstance(default, numbers.Real) and not fits:
            raise InputError(f"{self.name}: {name} is {value!r}, but must be a number.")

    @property
    def _declared(self) -> dict[str, Any]:
        """The parameters of `on` and of the function, with the defaults in their signatures."""
        return {**self._of_on.defaults, **self._own.defaults}

    @cached_property
    def _own(self) -> Keywords:
        form = FORMS[self.whole]
        inputs = form.takes_after_on if self.on else form.takes_alone
        return read_keywords(self.function, self.name, inputs, form.may_ask)

    @cached_property
    def _of_on(self) -> Keywords:
        if self.on is None:
            return Keywords((), {})
        form = FORMS[self.whole]
        return read_keywords(self.on, f"the `on` of {self.name}", form.on_takes, form.may_ask)

    def _set_among(self, names: Mapping[str, Any]) -> dict[str, Any]:
        given = {**self.defaults, **self.chosen}
        return {name: value for name, value in given.items() if name in names}


def _is_ours(function: Callable[..., Any]) -> bool:
    return str(getattr(function, "__module__", "")).startswith(f"{__package__}.")


def _as_track(compute: Callable[[], Any]) -> Any:
    return np.array(compute(), np.float64)


def _supplied(names: Iterable[str], facts: PairFacts, maps: tuple[Map, Map]) -> dict[str, Any]:
    return {name: _required(name, facts.find(name, maps)) for name in names} if names else {}


def _required(name: str, value: Any) -> Any:
    if value is None:
        raise Undefined(f"it asks for {name}, and {WHY_MISSING[name]}")
    return value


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
    whole: str = ...,
    of_pair: Callable[..., Any] | None = ...,
    needs: str = ...,
    in_blocks: bool = ...,
    direction: str = ...,
) -> Callable[[Callable[..., Any]], Scorer]: ...
def scorer(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Mark `function(reference, perturbed, parameter=default, ...)` as a scorer.

    It receives two read-only float64 maps with the same pixels missing, and returns a number
    that is 0 for identical maps and grows with their difference, or raises `Undefined`.
    Arguments called `bin_bp`, `chrom`, `map_start`, `edit_bins`, `in_register`, `counts` or
    `balanced` are supplied for each pair; any others are its parameters.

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
    whole
        "chromosome": `on(reference, perturbed)` sees two `Chromosome`s once, and the function is
        then called as `function(found, start_bin, stop_bin)` for each window, with its result.
        "run": `on(run)` sees the `Run` once, and `function(found, row)` gives each row's value.
    of_pair
        For a chromosome's scorer, a function of two maps with the same parameters, which gives
        the score where there is no chromosome.
    needs
        For a run's scorer, the name of the score that it reads as `run.scores`.
    in_blocks
        A run's scorer is called for a block of `run.rows` at a time, in parallel and resumably.
    direction
        Whether a statistic is "higher" or "lower" for a more disrupted pair, or "none".
    """
    if function is None:
        return partial(scorer, **options)
    name = options.pop("name", None) or getattr(function, "__name__", "")
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(
            f"{name!r} cannot name a score: use letters, digits, '_', '.' and '-', "
            'as in @scorer(name="my_score").'
        )
    made = Scorer(function, name, **options)
    if made.whole not in FORMS:
        raise InputError(f'{name}: whole is {made.whole!r}; it must be "chromosome" or "run".')
    if (made.needs or made.in_blocks) and made.whole != RUN:
        raise InputError(f'{name}: needs and in_blocks are for scorers with whole="run".')
    if made.of_pair and made.whole != CHROMOSOME:
        raise InputError(f'{name}: of_pair is for scorers with whole="chromosome".')
    _ = made.asks, made.for_pairs.asks  # reading the signatures refuses any that cannot be called
    return made


def scorers_in(module: ModuleType) -> list[Scorer]:
    """The scorers that a module holds, in its order, without the built-in ones it borrowed."""
    found = dict.fromkeys(value for value in vars(module).values() if isinstance(value, Scorer))
    own = module.__name__.startswith(f"{__package__}.")
    return [each for each in found if own or each.chosen or not each.is_built_in]
