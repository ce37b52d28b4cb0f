"""Stretches of a genome: their chromosomes' names, their lengths, and windows along them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from contactbench.errors import InputError
from contactbench.maps import MAX_PAIRS


class Region(NamedTuple):
    """[start, end) of a chromosome, in bp from 0."""

    chrom: str
    start: int
    end: int
    strand: str = "+"

    def __str__(self) -> str:
        return f"{self.chrom}:{self.start}-{self.end}"


def chromosome_finder(known: Iterable[str]) -> Callable[[str], str | None]:
    """A function from a name to the known chromosome that it means, where `1` is `chr1`.

    Make it once for a genome: each look-up then takes constant time.
    """

    def bare(name: str) -> str:
        name = name.lower().removeprefix("chr")
        return "m" if name == "mt" else name

    exact = list(known)
    by_bare_name = {bare(name): name for name in reversed(exact)}
    spelled = set(exact)
    return lambda name: name if name in spelled else by_bare_name.get(bare(name))


def match_chromosomes(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """The known chromosome that each name means, where `1` is `chr1`; others are left out."""
    find = chromosome_finder(known)
    return {name: chrom for name in names if (chrom := find(name)) is not None}


def base_pairs(length: str | int, what: str) -> int:
    """A positive length written as 25000, 25kb or 2.5Mb."""
    text = str(length).strip().lower().removesuffix("bp").removesuffix("b")
    unit = {"k": 10**3, "m": 10**6}.get(text[-1:], 1)
    digits = text[:-1] if unit > 1 else text
    if digits.replace(".", "", unit > 1).isdecimal() and (size := round(float(digits) * unit)):
        return size
    raise InputError(f"{what} is {length!r}; write a positive length like 25000, 25kb or 2Mb.")


def whole_chromosomes(sizes: dict[str, int], chosen: Sequence[str] = ()) -> list[Region]:
    """A region for each chosen chromosome or, if none is chosen, for all of them."""
    spelled = match_chromosomes(chosen, sizes)
    if unknown := [name for name in chosen if name not in spelled]:
        raise InputError(
            f"there is no chromosome {unknown[0]!r}; choose from {', '.join(list(sizes)[:30])}."
        )
    return [Region(name, 0, sizes[name]) for name in dict.fromkeys(spelled.values() or sizes)]


def slide(spans: Sequence[Region], window: int | str, step: int | str) -> Iterator[Region]:
    """Every whole window of each span, from its start."""
    window_bp, step_bp = base_pairs(window, "the window"), base_pairs(step, "the step")
    starts = [range(span.start, span.end - window_bp + 1, step_bp) for span in spans]
    if not (count := sum(map(len, starts))):
        longest = max(spans, key=lambda span: span.end - span.start)
        raise InputError(
            f"a window of {window_bp:,} bp is past the end of every chromosome (the longest is "
            f"{longest}); use a smaller one."
        )
    if count > MAX_PAIRS:
        raise InputError(
            f"{count:,} windows is over the limit of {MAX_PAIRS:,}; use a longer step."
        )
    return (
        Region(span.chrom, start, start + window_bp)
        for span, some in zip(spans, starts, strict=True)
        for start in some
    )
