"""The extrusion model."""

import numpy as np

from contactbench.maps import unpack
from contactbench.models import extrusion
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome, reverse_complement
from contactbench.perturbations.sites import CONSENSUS


def test_the_extrusion_recurrence_is_the_sum_over_loading_places():
    forward, reverse = np.random.default_rng(0).random((2, 12)) / 3
    contacts = extrusion._contacts(forward, reverse)
    for distance in range(1, 12):
        observed = []
        for i in range(12 - distance):
            j = i + distance
            stalls = [forward[i + 1 : k + 1].sum() + reverse[k:j].sum() for k in range(i, j + 1)]
            linger = (1 + extrusion._LINGER * forward[i]) * (1 + extrusion._LINGER * reverse[j])
            reach = extrusion._EXTRUDED_CONTACT * np.exp(-distance / extrusion._PROCESSIVITY_BINS)
            observed.append(
                1 + reach * linger * np.exp(-extrusion._STALL * np.array(stalls)).mean()
            )
        np.testing.assert_allclose(
            contacts[distance, : 12 - distance], observed / np.mean(observed), 1e-6
        )


def test_only_convergent_sites_make_a_loop():
    def contacts(left, right):
        codes = np.zeros(2**20, "u1")
        for site, start in ((left, 200 * 2048 + 1000), (right, 280 * 2048 + 1000)):
            codes[start : start + 19] = site
        (maps,) = extrusion.Extrusion().predict(Genome({"c": codes}), [Window("c", 0)], [""])
        return unpack(maps[0], 448, 2)

    convergent = contacts(CONSENSUS, reverse_complement(CONSENSUS))
    divergent = contacts(reverse_complement(CONSENSUS), CONSENSUS)
    assert (
        np.abs(np.unravel_index(np.nanargmax(convergent), (448, 448)) - np.array([168, 248])).max()
        <= 1
    )
    assert convergent[168, 248] > 0.8 > 0.2 > divergent[168, 248]
    assert convergent[190, 220] > convergent[150, 180]  # inside the domain, and across its edge
