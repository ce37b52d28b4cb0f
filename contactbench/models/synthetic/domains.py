"""CHESS's synthetic contact maps: nested domains and loops on a power-law decay, then spoiled."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from contactbench.errors import InputError
from contactbench.maps import pack, unpack

Matrix = NDArray[np.float64]

BIN_BP = 10_000
MOST_BINS = 1000

_LOOP_RADII, _LOOP_GAINS = (0.05, 0.07, 0.1), (0.9, 1.4, 2.2)
_MOST_READS = 10**9 - 1  # NumPy's limit for drawing without replacement
_FEW_DRAWS = 12


class Layer(NamedTuple):
    """One level of nested domains: their sizes in bins (a truncated normal), and reads a pixel."""

    mean: float
    sd: float
    smallest: int
    largest: int
    height: float
    loop_base: float


LAYERS = (
    Layer(150, 100, 100, 300, 75, 75),
    Layer(20, 15, 10, 50, 100, 125),
    Layer(10, 5, 5, 20, 150, 175),
)


class Domain(NamedTuple):
    """Bins `start` to `end` - 1, with the size and added reads of any loop at its corner."""

    start: int
    end: int
    loop_radius_fraction: float | None = None
    loop_height: float | None = None


class DomainLayout(NamedTuple):
    """The domains of each of LAYERS, on a map of `n_bins`."""

    n_bins: int
    layers: list[list[Domain]]


def random_layout(n_bins: int, random: Generator) -> DomainLayout:
    """Tile a map with the first layer's domains, and each of those with the next layer's."""
    if not 10 <= n_bins <= MOST_BINS:
        raise InputError(f"a synthetic map has 10 to {MOST_BINS} bins, not {n_bins}.")

    def borders(layer: Layer, start: int, end: int) -> list[int]:
        """From `start` towards `end`, in either direction; the last domain is cut short."""
        offsets = [0]
        while offsets[-1] < abs(end - start):
            size = random.normal(layer.mean, layer.sd)
            if layer.smallest <= size <= layer.largest:
                offsets.append(min(offsets[-1] + int(size), abs(end - start)))
        return [start + offset * (1 if end > start else -1) for offset in offsets]

    def domains(layer: Layer, edges: list[int]) -> list[Domain]:
        return [
            Domain(start, end, _LOOP_RADII[radius], layer.loop_base * _LOOP_GAINS[gain])
            if loop_draw == 0  # one in three
            else Domain(start, end)
            for start, end, (loop_draw, radius, gain) in zip(
                edges, edges[1:], random.integers(3, size=(len(edges), 3)).tolist(), strict=False
            )
        ]

    middle = int(random.integers(n_bins // 10, n_bins * 9 // 10))
    edges = borders(LAYERS[0], middle, 0)[:0:-1] + borders(LAYERS[0], middle, n_bins)
    layers = [domains(LAYERS[0], edges)]
    for layer in LAYERS[1:]:
        inner = (borders(layer, outer.start, outer.end)[1:] for outer in layers[-1])
        layers.append(domains(layer, [0, *(edge for some in inner for edge in some)]))
    return DomainLayout(n_bins, layers)


def paint(layout: DomainLayout, n_bins: int | None = None) -> Matrix:
    """The layout's contacts on a map of any size. Domains are rescaled; the decay is not."""
    n_bins = n_bins or layout.n_bins
    bins, scale = np.arange(n_bins), n_bins / layout.n_bins
    contacts = ((0.0001 + 0.9999 * bins / 999) ** -0.85)[abs(bins - bins[:, None])]
    for layer, domains in zip(LAYERS, layout.layers, strict=True):
        for domain in domains:
            start, end = int(domain.start * scale), int(domain.end * scale)
            contacts[start:end, start:end] += layer.height
            if domain.loop_radius_fraction and domain.loop_height:
                radius = max(1, int(domain.loop_radius_fraction * (end - start)))
                if start >= radius:
                    loop = np.s_[start - radius : start + radius, end - radius : end + radius]
                    contacts[loop] += domain.loop_height
    return unpack(pack(contacts), n_bins)


def thin(contacts: Matrix, n_reads: float, random: Generator) -> Matrix:
    """Remove reads at random until `n_reads` are left, then raise every pixel to at least 1."""
    upper = pack(contacts)
    return unpack(np.maximum(_remove(upper, int(upper.sum() - n_reads), random), 1), len(contacts))


def add_noise(contacts: Matrix, share: float, random: Generator) -> Matrix:
    """Move a share of the reads to pixels chosen uniformly, with a fractional jitter."""
    upper = pack(contacts)
    n_moved = int(share * upper.sum())
    upper = _remove(upper, n_moved, random)
    added, jittered = random.multinomial(n_moved, np.full(len(upper), 1 / len(upper)), size=2)
    upper = upper + added + _uniform_sums(added, random) - _uniform_sums(jittered, random)
    return unpack(np.maximum(upper, 1), len(contacts))


def _remove(upper: Matrix, n_reads: int, random: Generator) -> Matrix:
    """Take `n_reads` reads at random from a packed map's counts."""
    if n_reads <= 0:
        return upper
    removable = upper.astype(np.int64)
    if removable.sum() > _MOST_READS:
        raise InputError(f"a window holds over {_MOST_READS:,} reads; use fewer or finer bins.")
    return upper - random.multivariate_hypergeometric(removable, min(n_reads, removable.sum()))


def _uniform_sums(n_draws: NDArray[np.int64], random: Generator) -> Matrix:
    """For each count, the sum of that many U(0, 1); past a dozen, the normal law stands in."""
    sums = n_draws / 2 + np.sqrt(n_draws / 12) * random.standard_normal(len(n_draws))
    few = np.flatnonzero(n_draws <= _FEW_DRAWS)
    owners = np.arange(len(few)).repeat(n_draws[few])
    sums[few] = np.bincount(owners, random.random(len(owners)), len(few))
    return sums


def balance(contacts: Matrix, tolerance: float = 1e-6) -> Matrix:
    """Scale a positive symmetric matrix so that its rows sum to 1, as Knight-Ruiz does."""
    weights = 1 / np.sqrt(contacts.sum(axis=1))
    while abs((sums := weights * (contacts @ weights)) - 1).max() > tolerance:
        weights /= np.sqrt(sums)
    return contacts * np.outer(weights, weights)


def divide_by_diagonal_means(contacts: Matrix) -> Matrix:
    """Observed/expected, where the expected value is the mean at that distance in this map."""
    bins = np.arange(len(contacts))
    distance = abs(bins - bins[:, None])
    means = np.bincount(distance.ravel(), contacts.ravel()) / np.bincount(distance.ravel())
    return contacts / means[distance]


def shrink(contacts: Matrix, n_bins: int) -> Matrix:
    """Sum a measured map's reads into `n_bins` bins.

    Some take one more of the old bins than others, which balancing evens out later.
    """
    firsts = np.arange(n_bins) * len(contacts) // n_bins
    return np.add.reduceat(np.add.reduceat(contacts, firsts, axis=0), firsts, axis=1)
