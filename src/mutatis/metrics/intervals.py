"""Means and their differences, with intervals that hold at rates of 0 and 1 and under skew."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.findings import Interval

_EXACT_TAIL = 0.8  # of the error rate, on each side: at 95%, coverage is never under 92%
_FEW_AMOUNTS = 12
# A sample that missed the long tail also understates its skew. Set by simulating coverage.
_SKEW_ALLOWANCE = 3.5


class Mean(NamedTuple):
    value: float
    size: float  # effective
    variance: float  # of the mean; NaN for a single person
    is_rate: bool
    third_moment: float = 0.0  # of the mean

    @classmethod
    def of(cls, values: Floats, weights: Floats, *, is_rate: bool) -> "Mean":
        value, size = weighted.mean(values, weights), weighted.effective_size(weights)
        pulls = (values - value) * weights / weights.sum()
        spread = float((pulls**2).sum())
        variance = spread * size / (size - 1) if size > 1 + 1e-9 else np.nan
        if is_rate and spread > 0 and 0 < value < 1:
            # Kish's size is too kind when the rarer outcome has the heavier weights.
            size = min(size, value * (1 - value) / spread)
        third_moment = float((pulls**3).sum()) * size**2 / max((size - 1) * (size - 2), 1)
        if (third_moment > 0 or size < _FEW_AMOUNTS) and values.min() >= 0 and value:
            # Few amounts show their spread better than their skew: assume at least a gamma's.
            third_moment = max(third_moment, 2 * variance**2 / value)
        return cls(value, size, variance, is_rate, third_moment)

    def interval(self, level: float = 0.95) -> Interval:
        """Wilson's for a rate; Student's for an amount, stretched towards the long tail."""
        if not self.is_rate:
            return _around(self.value, self.variance, self.third_moment, self.size - 1, level)
        low, high = rate_limits(self.value, self.size, level)
        return float(low), float(high)


def rate_limits(rate: Any, size: Any, level: float = 0.95) -> tuple[Any, Any]:
    """Wilson's limits, widened where they cover too little. For numbers or arrays."""
    return _lower_limit(rate, size, level), 1 - _lower_limit(1 - rate, size, level)


def _lower_limit(rate: Any, size: Any, level: float) -> Any:
    rate = np.clip(rate, 0, 1)
    pull = special.ndtri((1 + level) / 2) ** 2 / size
    wilson = (rate + pull / 2 - np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)) / (1 + pull)
    # With few events Wilson's limit covers as little as 84%. Clopper and Pearson's backs it up.
    events = np.maximum(rate * size, 1e-9)
    exact = special.betaincinv(events, size - events + 1, _EXACT_TAIL * (1 - level))
    return np.clip(np.minimum(wilson, exact), 0, rate)


def combined_limits(
    own: Any, own_limits: tuple[Any, Any], other: Any, other_limits: tuple[Any, Any]
) -> tuple[Any, Any]:
    """For `other` minus `own`, from the limits of each (Newcombe's method)."""
    return (
        other - own - np.hypot(other - other_limits[0], own_limits[1] - own),
        other - own + np.hypot(other_limits[1] - other, own - own_limits[0]),
    )


def difference(own: Mean, other: Mean, level: float = 0.95) -> Interval:
    """For `other` minus `own`: Newcombe's for rates, Welch's for amounts."""
    if not own.is_rate:
        return stratified_difference([own], [other], np.ones(1), level)
    low, high = combined_limits(own.value, own.interval(level), other.value, other.interval(level))
    return float(low), float(high)


def stratified_gap(own: Sequence[Mean], other: Sequence[Mean], shares: Floats) -> float:
    """The differences within strata, averaged with these shares."""
    return float(shares @ [b.value - a.value for a, b in zip(own, other, strict=True)])


def stratified_difference(
    own: Sequence[Mean], other: Sequence[Mean], shares: Floats, level: float = 0.95
) -> Interval:
    """For `stratified_gap`: Price and Bonett's for rates, Welch's for amounts."""
    values, sizes, variances, _, third_moments = np.array([*own, *other], np.float64).T
    factors, gap = np.concatenate([-shares, shares]), stratified_gap(own, other, shares)
    if own[0].is_rate:
        # A stratum in which everyone got the same decision is not thereby certain.
        added = 2 * np.abs(factors) / np.abs(factors).sum()
        rates = (values * sizes + added) / (sizes + 2 * added)
        variance = factors**2 @ (rates * (1 - rates) / np.maximum(sizes + 2 * added - 1, 1))
        low, high = _around(factors @ rates, variance, 0.0, np.inf, level)
        return max(-1.0, min(low, gap)), min(1.0, max(high, gap))
    parts = factors**2 * variances
    # A small sample that is tight by chance would otherwise borrow a large one's freedom.
    freedom = min(_freedom(parts, sizes), _freedom(factors**2 / sizes, sizes))
    return _around(gap, parts.sum(), factors**3 @ third_moments, freedom, level)


def _freedom(variances: Floats, sizes: Floats) -> float:
    """Satterthwaite's degrees of freedom for a sum of variances."""
    spread = (variances**2 / np.maximum(sizes - 1, 1e-9)).sum()
    return float(variances.sum() ** 2 / spread) if spread else np.inf


def _around(
    value: float, variance: float, third_moment: float, freedom: float, level: float
) -> Interval:
    t = special.stdtrit(freedom, (1 + level) / 2)
    half = t * np.sqrt(variance)
    # The first term of the Edgeworth expansion of Student's statistic, used only to widen.
    lean = _SKEW_ALLOWANCE * third_moment / variance * (2 * t**2 + 1) / 6 if variance else 0.0
    return float(value - half + min(lean, 0.0)), float(value + half + max(lean, 0.0))
