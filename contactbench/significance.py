"""p and z of a score against a null, such as a background or shuffled partners."""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]


class NullTally:
    """Where one observed score stands among null scores, which arrive in parts and are not kept.

    Scores within `tie` of each other count as equal, as two routes to one number differ by
    rounding. NaN is left out.
    """

    def __init__(self, observed: float, tie: float = 1e-12) -> None:
        self._observed, self._tie = observed, tie
        self.count = self.n_as_high = 0
        self._mean = self._squared_deviations = 0.0

    def add(self, scores: Vector) -> "NullTally":
        """Take in more of the null, and return this tally."""
        scores = scores[~np.isnan(scores)]
        if scores.size:
            mean, total = scores.mean(), self.count + scores.size
            between = (mean - self._mean) ** 2 * self.count * scores.size / total
            self._squared_deviations += ((scores - mean) ** 2).sum() + between
            self._mean += (mean - self._mean) * scores.size / total
            self.n_as_high += int(np.count_nonzero(scores >= self._observed - self._tie))
            self.count = total
        return self

    @property
    def z(self) -> float:
        """The observed score less the null's mean, in population sd; NaN if there is no spread."""
        spread = (self._squared_deviations / max(self.count, 1)) ** 0.5
        return float((self._observed - self._mean) / spread) if spread > self._tie else np.nan

    @property
    def p(self) -> float:
        """One-sided: how often the null is as high, counting the observed score as one draw."""
        return (1 + self.n_as_high) / (1 + self.count) if self.count else np.nan


def z_scores(values: Vector, ddof: int = 0, least_span: float = 0.0) -> Vector:
    """Each value against the mean and sd of those that are not NaN; all NaN if they do not vary.

    The sd is the population's, or with `ddof=1` the sample's. A span up to `least_span` is none.
    """
    scored = values[~np.isnan(values)]
    if scored.size < 2 or np.ptp(scored) <= least_span:
        return np.full(len(values), np.nan)
    return (values - scored.mean()) / scored.std(ddof=ddof)


def benjamini_hochberg(p_values: Vector, n_tests: int | None = None) -> Vector:
    """q-values over the p-values that are not NaN, which may be the smallest of `n_tests`."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    scaled = p_values[order] * (n_tests or len(order)) / np.arange(1, len(order) + 1)
    q_values = np.full(len(p_values), np.nan)
    q_values[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return q_values
