"""The extrusion model: a small mechanistic predictor that needs no download. It is not Akita.

Cohesin loads anywhere and reels in DNA on both sides. A forward CTCF site stalls the leg that
moves left and a reverse site the leg that moves right, in proportion to the site's strength.
Stalling holds contacts inside domains; a stalled leg lingers, which draws a stripe, and two draw
a loop between convergent sites.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from contactbench.compiled import compiled
from contactbench.maps import Geometry
from contactbench.models.contract import Prediction
from contactbench.models.frames import align, find_pixels
from contactbench.perturbations.edits import Window
from contactbench.perturbations.genome import Genome
from contactbench.perturbations.sites import MOTIF_BP, SITE_THRESHOLD, Matches, find_matches

Profile = NDArray[np.float64]

_FULL_STRENGTH_SCORE = 0.95
_STALL = 1.2  # a full-strength site lets exp(-1.2) of the legs through
_LINGER = 8.0  # the bins' worth of extra time that a leg spends at such a site
_SITE_SD_BINS = 2.0
_PROCESSIVITY_BINS = 150.0
_EXTRUDED_CONTACT = 6.0  # at short range, relative to contact by diffusion


class Extrusion:
    """The extrusion model. It has Akita's geometry, so that their runs can be compared."""

    name = "extrusion model"
    geometry = Geometry(window_bp=2**20, bin_bp=2048, crop_bins=32, first_diagonal=2)
    cell_types: tuple[str, ...] = ("",)
    reference_frame = "aligned"

    def predict(
        self, genome: Genome, windows: Sequence[Window], cell_types: Sequence[str]
    ) -> Iterator[Prediction]:
        """Each window's packed map, as [1, pixel]."""
        geometry = self.geometry
        for window in windows:
            span = window.shifted if window.frame == "shifted" else window.edited
            matches = find_matches(span(geometry.window_bp).codes(genome))
            alignment = align(window, genome, geometry)
            n_bins = geometry.window_bins + alignment.added
            contacts = _contacts(*site_profiles(matches, n_bins, geometry.bin_bp))
            pixels = find_pixels(alignment.sources, geometry.first_diagonal)
            values = contacts.take((pixels.columns - pixels.rows) * n_bins + pixels.rows)
            yield pixels.scatter(np.log(values)[None])


def site_profiles(matches: Matches, n_bins: int, bin_bp: int) -> tuple[Profile, Profile]:
    """The strength of forward and of reverse sites in each bin, spread smoothly about each site."""
    excess = (matches.motif_score - SITE_THRESHOLD) / (_FULL_STRENGTH_SCORE - SITE_THRESHOLD)
    strengths = np.clip(excess, 0, 1) ** 2
    centres = (matches.start + MOTIF_BP / 2) / bin_bp
    sds = ((np.arange(n_bins) + 0.5)[:, None] - centres) / _SITE_SD_BINS
    spread = strengths * np.exp(-np.minimum(sds**2, 200) / 2) / (_SITE_SD_BINS * np.sqrt(2 * np.pi))
    return spread[:, matches.is_forward].sum(axis=1), spread[:, ~matches.is_forward].sum(axis=1)


# With f and r the forward and reverse profiles, a cohesin loaded at k bridges i <= k <= j with
#
#     chance(k) = exp(-STALL (f[i+1] + .. + f[k] + r[k] + .. + r[j-1])),
#
# and contact(i, j) = 1 + EXTRUDED_CONTACT exp(-(j - i) / PROCESSIVITY) linger(i) linger(j) times
# the mean of chance(k). The sum over k for (i, j) follows from that for (i, j - 1).
@compiled(nogil=True)
def _contacts(forward: Profile, reverse: Profile) -> NDArray[np.float32]:
    """Observed over the window's expected contact, as [j - i, i]."""
    n = len(forward)
    pass_left, pass_right = np.exp(-_STALL * forward), np.exp(-_STALL * reverse)
    linger_left, linger_right = 1 + _LINGER * forward, 1 + _LINGER * reverse
    from_j, total = np.ones(n), np.ones(n)
    observed = np.empty(n)
    contacts = np.ones((n, n), np.float32)
    for distance in range(1, n):
        weight = _EXTRUDED_CONTACT * np.exp(-distance / _PROCESSIVITY_BINS) / (distance + 1)
        expected = 0.0
        for i in range(n - distance):
            j = i + distance
            from_j[i] *= pass_left[j]
            total[i] = total[i] * pass_right[j - 1] + from_j[i]
            observed[i] = 1 + weight * linger_left[i] * linger_right[j] * total[i]
            expected += observed[i] / (n - distance)
        for i in range(n - distance):
            contacts[distance, i] = observed[i] / expected
    return contacts
