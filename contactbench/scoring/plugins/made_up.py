"""Made-up maps with domains and loops, for trying a scorer without a model."""

import numpy as np

from contactbench.maps import Map


def made_up_pair(n_bins: int = 448, seed: int = 0, first_diagonal: int = 2) -> tuple[Map, Map]:
    """A float32 map, and the same with one boundary lost and a little of its texture redrawn."""
    random = np.random.default_rng(seed)
    bins = np.arange(n_bins)
    distance = np.abs(bins[:, None] - bins)
    borders = np.sort(random.uniform(0.05, 0.95, 2 + n_bins // 60)) * n_bins

    def texture() -> Map:
        phases, lengths = random.uniform(0, 2 * np.pi, 12), random.uniform(1.5, 40, 12)
        waves = np.sin(bins[:, None] / lengths + phases)
        values = np.einsum("ik,jk,k->ij", waves, waves, random.normal(0, 0.04, 12))
        return values + values.T

    def draw(borders: Map, background: Map) -> Map:
        domain = np.searchsorted(borders, bins)
        anchors = np.exp(-((bins[:, None] - borders) ** 2) / 8).sum(axis=1)
        steps = np.abs(domain[:, None] - domain)
        values = (
            0.8 * 0.4**steps - 0.3 + 0.7 * np.outer(anchors, anchors) * (steps < 3) + background
        )
        return np.where(distance < first_diagonal, np.nan, values).astype(np.float32)

    background = texture()
    remaining = np.delete(borders, len(borders) // 2)
    return draw(borders, background), draw(remaining, background + 0.3 * texture())
