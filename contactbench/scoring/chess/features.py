"""The patches that a query has gained or lost, found by filtering ln(query/reference)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.filters import threshold_otsu

from contactbench.errors import InputError
from contactbench.scoring.chess.similarity import Matrix

Mask = NDArray[np.bool_]

CHANGES = ("gained", "lost")
_STRIPE_ELONGATION = 2.5
_WIDEST_FILTER = 101


@dataclass(frozen=True)
class Filters:
    """The options of `chess extract`; sizes are in bins."""

    windowsize: int = 3
    sigma_spatial: float = 3
    size_medianfilter: int = 9
    closing_square: int = 8

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            must_be_odd = name == "windowsize"
            if not 0 < value <= _WIDEST_FILTER or (must_be_odd and value % 2 == 0):
                rule = "odd, above 0" if must_be_odd else "above 0"
                raise InputError(
                    f"--{name.replace('_', '-')} is {value}; it must be {rule} "
                    f"and at most {_WIDEST_FILTER}."
                )


@dataclass(frozen=True)
class Feature:
    """A connected patch on or above the diagonal. `mask` marks its pixels within its box."""

    change: str
    rows: slice
    columns: slice
    mask: Mask

    def shape(self, n_bins: int) -> str:
        """Stripes are long and thin; domains reach the diagonal or are broad; loops are neither."""
        short, long = sorted(self.mask.shape)
        i, j = np.nonzero(self.mask)
        from_diagonal = (j - i).min() + self.columns.start - self.rows.start
        if long >= _STRIPE_ELONGATION * short:
            return "stripe-like"
        return "domain-like" if from_diagonal <= long / 2 or short > n_bins / 5 else "loop-like"


def log_ratio(reference: Matrix, query: Matrix) -> Matrix:
    """ln(query/reference), and 0 wherever either has no contact."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(np.log(query / reference), posinf=0, neginf=0)


def find_features(reference: Matrix, query: Matrix, filters: Filters) -> list[Feature]:
    """Features of two aligned windows of balanced contacts, each reported once."""
    ratio = log_ratio(reference, query)
    features = []
    for change, signed in zip(CHANGES, (ratio, -ratio), strict=True):
        image = np.where(signed > ratio.std() / 2, signed, 0)
        labels, _ = ndimage.label(_segment(image, filters), np.ones((3, 3)))
        areas, upper = np.bincount(labels.ravel()), np.triu(labels)
        for label, box in enumerate(ndimage.find_objects(upper), 1):
            if not box or areas[label] <= len(image) // 20:
                continue
            mask = upper[box] == label
            if signed[box][mask].mean() > 0:  # filters can leave a speck that went the other way
                features.append(Feature(change, box[0], box[1], mask))
    return features


def bilateral(image: Matrix, side: int, sigma_spatial: float) -> Matrix:
    """A mean of each pixel's neighbours that favours those near it in place and in value."""
    n_bins, top, reach = len(image), image.max(), side // 2
    if top == image.min():
        return image
    padded, sigma_value = np.pad(image, reach), image.mean()
    total, weights = np.zeros_like(image), np.zeros_like(image)
    for down, across in np.ndindex(side, side):
        neighbour = padded[down : down + n_bins, across : across + n_bins]
        level = np.minimum(np.floor(np.abs(neighbour - image) * n_bins / top), n_bins - 1)
        apart = ((down - reach) ** 2 + (across - reach) ** 2) / sigma_spatial**2
        weight = np.exp(-((level * top / n_bins / sigma_value) ** 2 + apart) / 2)
        total += weight * neighbour
        weights += weight
    return total / weights


def _segment(image: Matrix, filters: Filters) -> Mask:
    """Which pixels stand out once the image is smoothed, with small gaps between them closed."""
    smooth = bilateral(image, filters.windowsize, filters.sigma_spatial)
    smooth = ndimage.median_filter(smooth, filters.size_medianfilter, mode="reflect")
    if smooth.max() == smooth.min():
        return np.zeros(image.shape, bool)
    mask = smooth > threshold_otsu(smooth, nbins=len(image))
    side = filters.closing_square
    # Padding with nothing keeps a patch near the edge from being stretched out to it.
    return ndimage.grey_closing(np.pad(mask, side), size=side)[side:-side, side:-side]
