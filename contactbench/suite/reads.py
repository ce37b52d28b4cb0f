"""Drawing and thinning the reads of a window, to totals that are exact.

A window's pixels are kept as one flat array: the main diagonal, the next one, then the rest of
the upper triangle. Each of those three parts gets a fixed number of reads, so that no total,
however it is taken, tells a change from its control.

Each pixel has one random number, so two draws from one seed have nearly the same noise wherever
their rates agree.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contactbench.compiled import compiled
from contactbench.maps import Map

Counts = NDArray[np.int32]
Values = NDArray[np.float64]
Totals = Sequence[int]
"""The reads on the main diagonal, on the next one, and on all the others."""

_SURPLUS_SDS = 2.5
_LARGEST_EXPONENT = 300.0  # beyond it, counting up from no reads is slow, and would soon underflow


class PixelOrder(NamedTuple):
    """The row, column and distance in bins of each flat pixel, and the three parts."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    distances: Values
    parts: tuple[slice, slice, slice]


@lru_cache(maxsize=16)
def pixel_order(n_bins: int) -> PixelOrder:
    """Where each flat pixel lies in a window of `n_bins` bins."""
    bins = np.arange(n_bins)
    far_rows, far_columns = np.triu_indices(n_bins, 2)
    rows = np.concatenate([bins, bins[:-1], far_rows])
    columns = np.concatenate([bins, bins[1:], far_columns])
    parts = slice(0, n_bins), slice(n_bins, 2 * n_bins - 1), slice(2 * n_bins - 1, None)
    return PixelOrder(rows, columns, (columns - rows).astype(np.float64), parts)


def flat(square: NDArray[np.number]) -> Values:
    """Take the upper triangle of a (bins, bins) array as flat pixels, in float64."""
    order = pixel_order(len(square))
    return square[order.rows, order.columns].astype(np.float64)


def square(values: NDArray[np.number], n_bins: int) -> Map:
    """Turn flat pixels back into a symmetric float64 array of shape (n_bins, n_bins)."""
    order = pixel_order(n_bins)
    return _mirrored(values, order.rows, order.columns, n_bins)


def totals_of(counts: Counts, n_bins: int) -> list[int]:
    """Sum flat counts over the main diagonal, over the next one, and over all the others."""
    return [int(counts[part].sum()) for part in pixel_order(n_bins).parts]


@lru_cache(maxsize=16)
def plain_decay(n_bins: int) -> Values:
    """Each flat pixel's share of the reads, if contact is 1 / distance."""
    contacts = 1 / np.maximum(pixel_order(n_bins).distances, 1)
    return contacts / contacts.sum()


def plain_totals(reads: float, n_bins: int) -> list[int]:
    """How `reads` in a triangle divide among its three parts, if contact is 1 / distance."""
    decay = plain_decay(n_bins)
    main, second, _ = (round(reads * decay[part].sum()) for part in pixel_order(n_bins).parts)
    return [main, second, round(reads) - main - second]


def draw_reads(rates: Values, totals: Totals, n_bins: int, rng: np.random.Generator) -> Counts:
    """Draw flat counts in proportion to `rates`, with exactly `totals` reads in the three parts.

    That is a multinomial draw in each part.
    """
    counts, uniforms = np.zeros(len(rates), np.int32), rng.random(len(rates))
    for part, total in zip(pixel_order(n_bins).parts, totals, strict=True):
        all_rates = rates[part].sum()
        if total and all_rates:
            scale = _with_surplus(total) / all_rates
            _draw(rates[part], scale, total, uniforms[part], rng, counts[part])
    return counts


def thin_reads(
    counts: Counts, keep: Values | None, totals: Totals, n_bins: int, rng: np.random.Generator
) -> Counts:
    """Thin flat counts to `totals`, keeping each read with a chance in proportion to `keep`.

    `keep` has a value for each pixel; with None, all reads have the same chance.

    A part that has too few reads keeps all those with any chance.
    """
    keep = np.ones(len(counts)) if keep is None else keep
    kept, uniforms = counts * (keep > 0), rng.random(len(counts))
    for part, total in zip(pixel_order(n_bins).parts, totals, strict=True):
        if kept[part].sum() > total:
            scale = _with_surplus(total) / (counts[part] * keep[part]).sum()
            _thin(counts[part], keep[part] * scale, total, uniforms[part], rng, kept[part])
    return kept


def _with_surplus(total: int) -> float:
    """The reads to aim for: enough above `total` that a draw can nearly always be trimmed to it."""
    return total + _SURPLUS_SDS * total**0.5


@compiled()
def _mirrored(
    values: NDArray[np.number], rows: NDArray[np.intp], columns: NDArray[np.intp], n_bins: int
) -> Map:
    full = np.empty((n_bins, n_bins))
    for k in range(len(values)):
        full[rows[k], columns[k]] = full[columns[k], rows[k]] = values[k]
    return full


@compiled(error_model="numpy")
def _draw(
    rates: Values,
    scale: float,
    total: int,
    uniforms: Values,
    rng: np.random.Generator,
    counts: Counts,
) -> None:
    """Fill `counts` with Poisson draws of mean `scale * rates`, trimmed to `total` reads.

    Each pixel's count is its distribution's quantile at its number in `uniforms`.
    """
    while True:
        drawn = 0
        for k in range(len(rates)):
            mean, left, count = scale * rates[k], uniforms[k], 0
            if mean > _LARGEST_EXPONENT:
                count = rng.poisson(mean)
            elif left > 1 - mean:  # the chance of no read is more, which spares most pixels the exp
                chance = np.exp(-mean)
                while left > chance > 0:
                    left -= chance
                    count += 1
                    chance *= mean / count
            counts[k] = count
            drawn += count
        if drawn >= total:
            break
        uniforms = rng.random(len(rates))
    _trim(counts, drawn, total, rng)


@compiled(error_model="numpy")
def _thin(
    counts: Counts,
    chances: Values,
    total: int,
    uniforms: Values,
    rng: np.random.Generator,
    kept: Counts,
) -> None:
    """Fill `kept` with binomial draws from `counts`, trimmed to `total` reads.

    Each pixel keeps its distribution's quantile at its number in `uniforms`.
    """
    while True:
        drawn = 0
        for k in range(len(counts)):
            reads, each, left, count = counts[k], chances[k], uniforms[k], 0
            if each >= 1:
                count = reads
            elif left > 1 - reads * each:
                exponent = -reads * np.log1p(-each)
                if exponent > _LARGEST_EXPONENT:
                    count = rng.binomial(reads, each)
                else:
                    chance, odds = np.exp(-exponent), each / (1 - each)
                    while left > chance and count < reads:
                        left -= chance
                        chance *= odds * (reads - count) / (count + 1)
                        count += 1
            kept[k] = count
            drawn += count
        if drawn >= total:
            break
        # Chances that stop at 1 can leave every draw short, so they rise until one is not.
        chances, uniforms = chances * 1.05, rng.random(len(counts))
    _trim(kept, drawn, total, rng)


@compiled()
def _trim(counts: Counts, drawn: int, total: int, rng: np.random.Generator) -> None:
    """Drop reads, each as likely as any other, until `total` of the `drawn` are left."""
    is_dropped = np.zeros(drawn, np.bool_)
    dropped = np.empty(drawn - total, np.int64)
    for number in range(len(dropped)):  # Floyd's sampling without replacement
        read = int(rng.random() * (total + number + 1))
        dropped[number] = total + number if is_dropped[read] else read
        is_dropped[dropped[number]] = True
    dropped.sort()
    pixel, through_pixel = -1, 0
    for next_read in dropped:
        while through_pixel <= next_read:
            pixel += 1
            through_pixel += counts[pixel]
        counts[pixel] -= 1
