"""The colour of each method and of each kind of pair."""

import zlib
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

# Okabe and Ito's colours and two of Tol's, extended one at a time with the colour furthest from all
# before it under normal vision and simulated protanopia, deuteranopia and tritanopia.
_FAMILY_COLOURS = {
    "basic": ("#0072b2", "#56b4e9", "#9988ff", "#332288", "#6655cc", "#ccbbdd"),
    "map-informed": (
        *("#553311", "#882255", "#cc79a7", "#e69f00"),
        *("#d55e00", "#886633", "#eebbbb", "#ff4477"),
    ),
    "feature-informed": ("#aacc77", "#009e73"),
}
_FURTHER_COLOURS = (
    *("#000000", "#bb9944", "#553377", "#446644", "#aa4488", "#993300", "#88dd99", "#113322"),
    *("#cccc55", "#551144", "#cc1155", "#7788dd", "#999955", "#ff7799", "#bb77bb", "#444499"),
    *("#770033", "#aaccff", "#441166", "#006611"),
)
_KIND_COLOURS = {
    "ctcf_insertion": "#332288",
    "ctcf_deletion": "#56b4e9",
    "random_deletion": "#cc79a7",
    "random_insertion": "#999955",
}
_FURTHER_KIND_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#882255", "#aacc77", "#553311", "#9988ff"),
)


def method_colours(
    methods: Iterable[str], about: Mapping[str, Mapping[str, Any]]
) -> dict[str, str]:
    """A colour for each method. `about` is every column of the run, as scores.json describes it.

    Built-in scorers take their family's colours, in the run's order. Any other method's colour
    follows from its name; if an earlier one has that colour, it takes the first that is free.
    """
    methods = list(dict.fromkeys(methods))
    colours = _built_in_colours(about)
    for name in methods:
        own = _FURTHER_COLOURS[zlib.crc32(name.encode(errors="replace")) % len(_FURTHER_COLOURS)]
        if name not in colours and own not in colours.values():
            colours[name] = own
    of_families = [colour for family in _FAMILY_COLOURS.values() for colour in family]
    return _fill_in(methods, colours, [*_FURTHER_COLOURS, *of_families])


def kind_colours(kinds: Iterable[str]) -> dict[str, str]:
    """A colour for each kind: fixed for those of a screen, and given out in order to others."""
    return _fill_in(list(kinds), _KIND_COLOURS, [*_FURTHER_KIND_COLOURS, *_KIND_COLOURS.values()])


def _built_in_colours(about: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    colours: dict[str, str] = {}
    for family, of_family in _FAMILY_COLOURS.items():
        members = [
            name
            for name, entry in about.items()
            if entry.get("family") == family and entry.get("role") == "score"
            if not entry.get("source")  # what the user added has one
        ]
        colours |= dict(zip(members, of_family, strict=False))
    return colours


def _fill_in(names: list[str], fixed: Mapping[str, str], spare: list[str]) -> dict[str, str]:
    """Each name's fixed colour, or else the next spare one that none of the names has."""
    taken = {fixed[name] for name in names if name in fixed}
    free = cycle([colour for colour in spare if colour not in taken] or spare)
    return {name: fixed.get(name) or next(free) for name in names}
