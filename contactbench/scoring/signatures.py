"""Reading a scoring function's signature: what it asks for, and which parameters it has."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from contactbench.errors import InputError
from contactbench.scoring.facts import CONTACTS, WHY_MISSING

PAIR, CHROMOSOME, RUN = "", "chromosome", "run"
"""The values of `Scorer.whole`: how much a scorer must see at once."""

GENOME_TRACKS = "genome_tracks"
"""The one name that only a scorer of a chromosome may ask for."""


class Form(NamedTuple):
    """How one kind of scorer is called: its functions' leading arguments, and what it may ask."""

    on_takes: tuple[str, ...]
    takes_after_on: tuple[str, ...]
    takes_alone: tuple[str, ...]
    may_ask: tuple[str, ...]


_BOTH, _WINDOW = ("reference", "perturbed"), ("start_bin", "stop_bin")
FORMS = {
    PAIR: Form(("contacts",), _BOTH, _BOTH, tuple(WHY_MISSING)),
    CHROMOSOME: Form(
        _BOTH,
        ("found", *_WINDOW),
        (*_BOTH, *_WINDOW),
        ("bin_bp", "chrom", *CONTACTS, GENOME_TRACKS),
    ),
    RUN: Form(("run",), ("found", "row"), ("run", "row"), ()),
}


class Keywords(NamedTuple):
    """A function's arguments after its inputs: the names it asks for, and its parameters."""

    asks: tuple[str, ...]
    defaults: dict[str, Any]


def read_keywords(
    function: Callable[..., Any], title: str, inputs: Sequence[str], may_ask: Sequence[str]
) -> Keywords:
    """Read a function's signature, and refuse one that cannot be called as a scorer's is."""
    signature = inspect.signature(function)
    further = list(signature.parameters.values())[len(inputs) :]
    asks = tuple(each.name for each in further if each.name in (*WHY_MISSING, *may_ask))
    if refused := [name for name in asks if name not in may_ask]:
        choices = f"ask only for {', '.join(may_ask)}" if may_ask else "read run.table instead"
        raise InputError(f"{title} asks for {refused[0]}, which belongs to one pair; {choices}.")
    try:
        signature.bind(*inputs, **dict.fromkeys(asks))
    except TypeError as error:
        asking = f" but {', '.join(may_ask)}" if may_ask else ""
        raise InputError(
            f"{title} must take ({', '.join(inputs)}), with a default for every further "
            f"argument{asking}: {error}."
        ) from None
    settable = [each for each in further if each.default is not each.empty]
    return Keywords(asks, {each.name: each.default for each in settable if each.name not in asks})
