"""Means and differences of means, with intervals that hold at rates of 0 and 1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from mutatis import weighted
from mutatis.arrays import Floats

Interval = tuple[float, float]


class Mean(NamedTuple):
    value: float
    size: float  # effective
    variance: float  # of the mean; NaN for a single person
    is_rate: bool

    @classmethod
    def of(cls, values: Floats, weights: Floats, *, is_rate: bool) -> "Mean":
        value, size = weighted.mean(values, weights), weighted.effective_size(weights)
        spread = (((values - value) * weights / weights.sum()) ** 2).sum()
        return cls(value, size, spread * size / (size - 1) if size > 1 + 1e-9 else np.nan, is_rate)

    def interval(self, level: float = 0.95) -> Interval:
        """Wilson's for a rate, Student's for an amount."""
        if not self.is_rate:
            return _around(self.value, self.variance, self.size - 1, level)
        pull = stats.norm.ppf((1 + level) / 2) ** 2 / self.size
        centre = (self.value + pull / 2) / (1 + pull)
        half = np.sqrt(pull * self.value * (1 - self.value) + pull**2 / 4) / (1 + pull)
        return max(0.0, float(centre - half)), min(1.0, float(centre + half))


def difference(own: Mean, other: Mean, level: float = 0.95) -> Interval:
    """For `other` minus `own`: Newcombe's for rates, Welch's for amounts."""
    if not own.is_rate:
        return stratified_difference([own], [other], np.ones(1), level)
    (own_low, own_high), (other_low, other_high) = own.interval(level), other.interval(level)
    gap = other.value - own.value
    return (
        gap - float(np.hypot(other.value - other_low, own_high - own.value)),
        gap + float(np.hypot(other_high - other.value, own.value - own_low)),
    )


def stratified_difference(
    own: Sequence[Mean], other: Sequence[Mean], shares: Floats, level: float = 0.95
) -> Interval:
    """For the differences within strata, averaged with these shares."""
    gap = float(shares @ [b.value - a.value for a, b in zip(own, other, strict=True)])
    means = [*own, *other]
    # A stratum in which everyone got the same decision is not thereby certain.
    floors = [mean.is_rate / (len(shares) * (mean.size + 2) ** 2) for mean in means]
    parts = np.tile(shares, 2) ** 2 * np.maximum([mean.variance for mean in means], floors)
    freedoms = np.array([max(mean.size - 1, 1e-9) for mean in means])
    freedom = parts.sum() ** 2 / (parts**2 / freedoms).sum() if parts.any() else np.inf
    return _around(gap, parts.sum(), freedom, level)


def _around(value: float, variance: float, freedom: float, level: float) -> Interval:
    half = float(stats.t.ppf((1 + level) / 2, freedom) * np.sqrt(variance))
    return value - half, value + half
