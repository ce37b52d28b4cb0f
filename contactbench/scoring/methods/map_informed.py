"""The map-informed scores: each compares one track of the two maps."""

from contactbench.maps import Track
from contactbench.scoring.contract import scorer
from contactbench.scoring.kernels import tracks
from contactbench.scoring.kernels.comparison import mean_squared_difference, rank_correlation
from contactbench.scoring.traits import Traits

FAMILY, ORDER = "map-informed", 20

_WINDOW_SWEEP = [{"window_bins": width} for width in (3, 5, 10, 20, 40, 80)]
_TRIANGLE_SETTINGS = {"2023": {"resize_bins": 224}}


@scorer(on=tracks.eigenvector_track, similarity=True, family=FAMILY, label="eigenvector")
@Traits(arbitrary_sign=True, file_stem="eigenvector", figure_order=4)
def eigenvector_corr(reference: Track, perturbed: Track) -> float:
    """1 - the absolute rank correlation of the first principal components."""
    return abs(rank_correlation(reference, perturbed))


@scorer(
    on=tracks.directionality_track,
    similarity=True,
    family=FAMILY,
    label="directionality",
    sweep=_WINDOW_SWEEP,
)
@Traits(
    settings={"2023": {"resize_bins": 524, "window_bins": 19, "end_bins": 50}},
    file_stem="directionality",
    figure_order=2,
)
def directionality_corr(reference: Track, perturbed: Track) -> float:
    """1 - the rank correlation of the directionality tracks of Gunsalus et al."""
    return rank_correlation(reference, perturbed)


@scorer(on=tracks.dixon_track, similarity=True, family=FAMILY, label="Dixon's directionality index")
@Traits(file_stem="dixon", figure_order=3)
def dixon_corr(reference: Track, perturbed: Track) -> float:
    """1 - the rank correlation of the directionality indices of Dixon et al."""
    return rank_correlation(reference, perturbed)


@scorer(
    on=tracks.insulation_track,
    similarity=True,
    family=FAMILY,
    label="insulation",
    sweep=_WINDOW_SWEEP,
)
@Traits(file_stem="insulation", figure_order=1)
def insulation_corr(reference: Track, perturbed: Track) -> float:
    """1 - the rank correlation of the insulation tracks."""
    return rank_correlation(reference, perturbed)


@scorer(on=tracks.insulation_track, family=FAMILY)
def insulation_mse(reference: Track, perturbed: Track) -> float:
    """The mean squared difference of the insulation tracks."""
    return mean_squared_difference(reference, perturbed)


@scorer(on=tracks.decay_track, similarity=True, family=FAMILY, label="contact decay")
@Traits(shows="track by distance", figure_order=6)
def decay_corr(reference: Track, perturbed: Track) -> float:
    """1 - the rank correlation of the median contacts at each distance."""
    return rank_correlation(reference, perturbed)


@scorer(
    on=tracks.triangle_track,
    similarity=True,
    family=FAMILY,
    label="triangles an eighth of the map wide",
)
@Traits(settings=_TRIANGLE_SETTINGS, per_bin=tracks.centred_triangles, figure_order=5)
def triangle_corr(reference: Track, perturbed: Track) -> float:
    """1 - the rank correlation of the mean contacts within every span of bins."""
    return rank_correlation(reference, perturbed)


@scorer(on=tracks.triangle_track, family=FAMILY)
@Traits(settings=_TRIANGLE_SETTINGS)
def triangle_mse(reference: Track, perturbed: Track) -> float:
    """The mean squared difference of the mean contacts within every span of bins."""
    return mean_squared_difference(reference, perturbed)
