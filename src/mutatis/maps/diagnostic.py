"""Whether a map fits, told from points that it never saw, in any dimension."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import binom

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.maps.clouds import Cloud
from mutatis.pairwise.neighbours import nearest

FEWEST_HELD_OUT = 10
_MOST_POINTS = 1000
_MOST_FOR_STRAYS = 5000
_RESAMPLES = 399
_LEVEL = 0.01
_STRAY_RATE = 0.02  # of the target's own points, by the definition of a stray


class FitDiagnostic(NamedTuple):
    """Held-out points, once moved, against held-out targets. It prints as a verdict.

    Attributes
    ----------
    distance : the energy distance between the two, in units of the target's spread.
    baseline : what that distance is, on average, between two samples of the target.
    p_value : the share of such pairs of samples that are at least as far apart.
    strays : the share of moved points farther from any target than 98% of targets are.
    too_many_strays : whether that share is clearly over twice the target's own 2%.
    """

    distance: float
    baseline: float
    p_value: float
    strays: float
    too_many_strays: bool

    @property
    def ratio(self) -> float:
        """About 1 for a perfect map."""
        if self.baseline > 0:
            return self.distance / self.baseline
        return np.inf if self.distance > 0 else 1.0

    @property
    def fits(self) -> bool:
        return self.p_value > _LEVEL and not self.too_many_strays

    def __str__(self) -> str:
        text = (
            f"The map {'fits' if self.fits else 'does not fit'}: held-out points land "
            f"{self.ratio:.1f} times as far from the target as a second sample of it would."
        )
        if self.too_many_strays:
            text += (
                f" {self.strays:.0%} of them land where the target has no points, as when the"
                " target is in separate pieces or has holes that a smooth map cannot make."
            )
        return text


def compare(
    moved: Cloud, target: Cloud, random_state: int = 0, fitted_on: float = np.inf
) -> FitDiagnostic:
    """`fitted_on` is n m / (n + m) for the training samples, whose own noise no map escapes."""
    if min(len(moved.points), len(target.points)) < FEWEST_HELD_OUT:
        raise InputError(f"A diagnostic needs at least {FEWEST_HELD_OUT} points on each side.")
    rng = np.random.default_rng(random_state)
    spreads = np.sqrt(np.diag(target.covariance()))
    spreads = np.where(spreads > 1e-12 * spreads.max(), spreads, spreads.max() or 1.0)
    moved, target = (
        Cloud((cloud.points - target.mean()) / spreads, cloud.weights) for cloud in (moved, target)
    )
    few, many = (
        [cloud.split(1, most, rng)[0] for cloud in (moved, target)]
        for most in (_MOST_POINTS, _MOST_FOR_STRAYS)
    )
    return FitDiagnostic(*_energy_test(few[0], few[1], fitted_on, rng), *_strays(*many))


def _energy_test(
    moved: Cloud, target: Cloud, fitted_on: float, rng: np.random.Generator
) -> tuple[float, float, float]:
    a, b = (cloud.weights / cloud.weights.sum() for cloud in (moved, target))
    within = cdist(target.points, target.points)
    across = a @ cdist(moved.points, target.points) @ b
    distance = 2 * across - a @ cdist(moved.points, moved.points) @ a - b @ within @ b

    # The difference of two samples is, to first order, Gaussian noise on the target's weights.
    noise: Floats = rng.normal(size=(_RESAMPLES, len(b))) * np.sqrt(b)
    noise -= noise.sum(axis=1, keepdims=True) * b
    variance = (a @ a + b @ b + 1 / fitted_on) / (1 - b @ b)
    chance = -variance * ((noise @ within) * noise).sum(axis=1)
    p_value = (1 + (chance >= distance - 1e-12).sum()) / (1 + _RESAMPLES)
    return max(float(distance), 0.0), float(variance * (b @ within @ b)), float(p_value)


def _strays(moved: Cloud, target: Cloud) -> tuple[float, bool]:
    spacing = nearest(target.points, target.points, 2)[1][:, 1]
    # A target of repeated points has no spacing, and rounding must not make strays of everyone.
    reach = max(np.quantile(spacing, 1 - _STRAY_RATE, method="higher"), 1e-3)
    stray = nearest(moved.points, target.points)[1][:, 0] > reach
    share = float(np.average(stray, weights=moved.weights))
    # The reach is itself an estimate, so both samples add to the noise.
    count = round(1 / (1 / weighted.effective_size(moved.weights) + 1 / len(spacing)))
    return share, bool(binom.sf(share * count - 1, count, 2 * _STRAY_RATE) < _LEVEL)
