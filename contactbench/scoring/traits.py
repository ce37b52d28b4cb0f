"""What a built-in scorer may say of itself, beyond the options that `@scorer` gives everyone."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from contactbench.maps import Track
from contactbench.scoring.contract import Scorer
from contactbench.scoring.exports import Export
from contactbench.scoring.inputs import Inputs

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class Traits:
    """A decorator that goes between `@scorer` and the function. Every field is optional."""

    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Its parameters under each of the named score settings, such as "2023"."""
    shows: Literal["track", "track by distance", "boundaries", "loops"] = "track"
    """What its `on` or its `calls` returns. A scorer with `calls` must say."""
    arbitrary_sign: bool = False
    """Whether its track means the same when negated, as an eigenvector does."""
    per_bin: Callable[[Track], Track] | None = None
    """For a track that does not run along the map: a function that picks a value for each bin."""
    file_stem: str = ""
    """What `compare` calls the files of its track or calls. Default: the scorer's name."""
    figure_order: float = math.inf
    """Figures draw tracks, then calls, each from the lowest number to the highest."""
    citation: str = ""
    """For a published tool: how the report refers to it."""
    export: Export | None = None
    """For a published tool: the tracks and calls that `compare` writes when it is chosen."""
    needs_chromosome_because: str = ""
    """For a scorer of a chromosome: why it makes no sense on one pair."""
    obstacle: Callable[[Inputs], str] | None = None
    """For the same: says why it cannot score these chromosomes, if it cannot."""
    notice: Callable[..., str] | None = None
    """From the `Inputs` and its parameters: what a user should know before it starts."""

    def __call__(self, function: Function) -> Function:
        vars(function)["traits"] = self
        return function


def traits_of(scorer: Scorer) -> Traits:
    """The traits that a scorer declared, or else the usual ones."""
    return getattr(scorer.function, "traits", Traits())
