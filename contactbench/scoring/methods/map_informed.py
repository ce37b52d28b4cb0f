"""The map-informed scores: each compares one track of the two maps."""

from contactbench.maps import Track
from contactbench.scoring.contract import scorer
from contactbench.scoring.kernels import tracks
from contactbench.scoring.kernels.comparison import mean_squared_difference, rank_correlation

FAMILY = "map-informed"


@scorer(on=tracks.eigenvector_track, similarity=True, family=FAMILY)
def eigenvector_corr(reference: Track, perturbed: Track) -> float:
    """1 - the absolute rank correlation of the first principal components."""
    return abs(rank_correlation(reference, perturbed))


@scorer(on=tracks.directionality_track, similarity=True, family=FAMILY)
def directionality_corr(reference: Track, perturbed: Track) -> float:
    """1 - the rank correlation of the directionality tracks of Gunsalus et al."""
    return rank_correlation(reference, perturbed)


@scorer(on=tracks.dixon_track, similarity=True, family=FAMILY)
def dixon_corr(reference: Track, perturbed: Track) -> float:
    """1 - the rank correlation of the directionality indices of Dixon et al."""
    return rank_correlation(reference, perturbed)


@scorer(on=tracks.insulation_track, similarity=True, family=FAMILY)
def insulation_corr(reference: Track, perturbed: Track) -> float:
    """1 - the rank correlation of the insulation tracks."""
    return rank_correlation(reference, perturbed)


@scorer(on=tracks.insulation_track, family=FAMILY)
def insulation_mse(reference: Track, perturbed: Track) -> float:
    """The mean squared difference of the insulation tracks."""
    return mean_squared_difference(reference, perturbed)


@scorer(on=tracks.decay_track, similarity=True, family=FAMILY)
def decay_corr(reference: Track, perturbed: Track) -> float:
    """1 - the rank correlation of the median contacts at each distance."""
    return rank_correlation(reference, perturbed)


@scorer(on=tracks.triangle_track, similarity=True, family=FAMILY)
def triangle_corr(reference: Track, perturbed: Track) -> float:
    """1 - the rank correlation of the mean contacts within every span of bins."""
    return rank_correlation(reference, perturbed)


@scorer(on=tracks.triangle_track, family=FAMILY)
def triangle_mse(reference: Track, perturbed: Track) -> float:
    """The mean squared difference of the mean contacts within every span of bins."""
    return mean_squared_difference(reference, perturbed)
