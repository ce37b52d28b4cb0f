"""Controlled changes to a packed map. Each leaves its missing pixels missing, and adds none."""

from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from contactbench.maps import Geometry, Packed, pack, unpack

STEPS = 100

# The paper's coarsest bins, 50,972 bp, are an eighteenth of Akita's map. Other maps get that share.
_COARSEST_SIDE = 18


def distortion_steps(geometry: Geometry) -> pd.DataFrame:
    """A table of every distortion (`change`) at each `level`, from none to the paper's largest."""
    coarsest_bp = geometry.bin_bp * max(geometry.n_bins / _COARSEST_SIDE, 2)
    ends = {
        "noise": (0, 0.2),
        "resolution": (geometry.bin_bp, coarsest_bp),
        "contrast": (1, 2),
        "intensity": (0, 0.2),
        "size": (1, 1.1),
        "substructure": (0, 1),
    }
    levels = np.concatenate([np.linspace(*each, STEPS) for each in ends.values()])
    return pd.DataFrame({"change": np.repeat(list(ends), STEPS), "level": levels})


def distort(
    packed: Packed,
    change: str,
    level: float,
    geometry: Geometry,
    rng: np.random.Generator,
    subdivided: Packed | None = None,
) -> Packed:
    """Apply one distortion to a packed map.

    `level` is the sd of the noise, the coarse bins' size in bp for resolution, a factor for
    contrast and size, a constant for intensity, and for substructure the share of the way to the
    map `subdivided`.
    """
    match change:
        case "noise":
            return packed + level * rng.standard_normal(len(packed), np.float32)
        case "resolution":
            return coarsen(packed, level / geometry.bin_bp, geometry)
        case "contrast":
            return packed * level
        case "intensity":
            return packed + level
        case "size":
            return enlarge(packed, level, geometry)
        case "substructure" if subdivided is not None:
            return packed + level * np.nan_to_num(subdivided - packed)
    raise ValueError(f"cannot apply the distortion {change!r}")


def coarsen(packed: Packed, width_bins: float, geometry: Geometry) -> Packed:
    """Each pixel becomes the mean of its coarse pixel, which need not be a whole number wide."""
    blocks, missing = _coarse_pixels(width_bins, geometry), np.isnan(packed)
    sums = np.bincount(blocks, np.where(missing, 0, packed))
    means = sums / np.maximum(np.bincount(blocks, ~missing), 1)
    return np.where(missing, packed, means.astype(packed.dtype)[blocks])


@lru_cache(maxsize=2)
def _coarse_pixels(width_bins: float, geometry: Geometry) -> NDArray[np.intp]:
    coarse = ((np.arange(geometry.n_bins) + 0.5) / width_bins).astype(np.intp)
    numbers = coarse[:, None] * (coarse[-1] + 1) + coarse
    return pack(numbers, geometry.first_diagonal)


def enlarge(packed: Packed, factor: float, geometry: Geometry) -> Packed:
    """Zoom in about the centre, bilinearly over the pixels that are present."""
    n = geometry.n_bins
    places = (np.arange(n) - (n - 1) / 2) / factor + (n - 1) / 2
    before = places.astype(np.intp)
    after, share = np.minimum(before + 1, n - 1), (places - before).astype(packed.dtype)[:, None]

    def zoomed(values: NDArray) -> Packed:
        for _ in range(2):
            values = (values[before] * (1 - share) + values[after] * share).T.copy()
        return pack(values, geometry.first_diagonal)

    contacts = unpack(packed, n, geometry.first_diagonal)
    present = ~np.isnan(contacts)
    sums, weights = zoomed(np.where(present, contacts, 0)), zoomed(present)
    return np.divide(sums, weights, out=packed.copy(), where=(weights > 0) & ~np.isnan(packed))
