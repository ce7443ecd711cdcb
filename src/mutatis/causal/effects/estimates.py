"""What every method returns, and the interval that its rows' influences give."""

from typing import NamedTuple

import numpy as np
from scipy import special

from mutatis import weighted
from mutatis.arrays import Floats, Mask
from mutatis.causal.effects.study import Study
from mutatis.findings import Interval


class Settings(NamedTuple):
    estimand: str = "ate"
    level: float = 0.95
    neighbours: int = 1
    caliper: float | None = None
    bandwidth: float | None = None


class Estimate(NamedTuple):
    value: float
    influence: Floats  # each row's part of the error; their squares add up to the variance
    weights: Floats  # they add up to 1 in each group
    target: Mask  # the rows that the effect is an average over
    basis: str  # what the method relied on, in words
    propensity: Floats | None = None
    counterfactual: Floats | None = None  # each row's outcome in the other group
    interval: Interval | None = None  # if the method has a better one than its influences give
    slack: float = 0.0  # an allowance for bias, which widens the interval

    @property
    def standard_error(self) -> float:
        return float(np.linalg.norm(self.influence))


def normalised(weights: Floats, treated: Mask) -> Floats:
    return weights / np.where(treated, weights[treated].sum(), weights[~treated].sum())


def interval(study: Study, estimate: Estimate, level: float) -> Interval:
    """Student's, with the fewer degrees of freedom the fewer rows make up the variance."""
    if estimate.interval:
        return estimate.interval
    sizes = np.array([weighted.effective_size(estimate.weights[arm]) for arm in study.arms])
    parts = estimate.influence**2
    variance = parts.sum()
    freedom = min(sizes.sum() - 2, 2 * weighted.effective_size(parts) if variance else np.inf)
    if study.is_rate:  # a group in which no event was seen is not thereby certain
        variance += (2 / (sizes + 2) ** 2).sum()
    half = special.stdtrit(max(freedom, 1), (1 + level) / 2) * np.sqrt(variance)
    half = np.hypot(half, estimate.slack)
    low, high = estimate.value - half, estimate.value + half
    if study.is_rate:
        low, high = max(low, min(-1, estimate.value)), min(high, max(1, estimate.value))
    return float(low), float(high)
