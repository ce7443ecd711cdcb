"""Whether a map fits, told from points that it never saw, in any dimension."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import binom

from mutatis import weighted
from mutatis.arrays import Floats, Mask
from mutatis.errors import InputError
from mutatis.maps.clouds import Cloud
from mutatis.pairwise.neighbours import nearest

FEWEST_HELD_OUT = 10
_MOST_POINTS = 1000
_MOST_FOR_STRAYS = 5000
_MOST_FOR_GAPS = 10_000
_RESAMPLES = 399
_LEVEL = 0.01
_STRAY_RATE = 0.02  # of the target's own points, by the definition of a stray
_ROUNDING = 1e-3  # of the target's spread
_SHORE = 20  # points on each side; by chance, a gap is wider than both shores once in 2^40


class FitDiagnostic(NamedTuple):
    """Held-out points, once moved, against held-out targets. It prints as a verdict.

    Attributes
    ----------
    distance : the energy distance between the two, in units of the target's spread.
    baseline : what that distance is, on average, between two samples of the target.
    p_value : the share of such pairs of samples that are at least as far apart.
    strays : the share of moved points farther from any target than 98% of targets are; or,
        if larger, the share in gaps between pieces of the target.
    too_many_strays : whether that share is clearly over twice the target's own 2%, or more points
        than chance allows are in such gaps or far from every target.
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
                f" {self.strays:.1%} of them land where the target has no points, as when the"
                " target is in separate pieces or has holes that a smooth map cannot make."
            )
        return text


def compare(
    moved: Cloud,
    target: Cloud,
    random_state: int = 0,
    fitted_on: float = np.inf,
    seen: tuple[Cloud, Cloud] | None = None,
) -> FitDiagnostic:
    """`fitted_on` is n m / (n + m) for the training samples, whose own noise no map escapes.

    `seen` are larger samples of moved points and targets, training points included. They only
    serve to find the thin trail that a continuous map leaves between pieces of the target.
    """
    if min(len(moved.points), len(target.points)) < FEWEST_HELD_OUT:
        raise InputError(f"A diagnostic needs at least {FEWEST_HELD_OUT} points on each side.")
    rng = np.random.default_rng(random_state)
    centre, spreads = target.mean(), np.sqrt(np.diag(target.covariance()))
    # A constant column keeps a spread from rounding, which must not be blown up.
    varies = spreads > 1e-12 * np.maximum(np.abs(centre), spreads.max())
    spreads = np.where(varies, spreads, spreads[varies].max(initial=0) or 1.0)

    def standardised(clouds: tuple[Cloud, Cloud], most: int) -> list[Cloud]:
        parts = (cloud.split(1, most, rng)[0] for cloud in clouds)
        return [Cloud((part.points - centre) / spreads, part.weights) for part in parts]

    few, many = (standardised((moved, target), most) for most in (_MOST_POINTS, _MOST_FOR_STRAYS))
    energy = _energy_test(few[0], few[1], fitted_on, rng)
    share, too_many = _strays(*many)
    moved, target = standardised(seen or (moved, target), _MOST_FOR_GAPS)
    in_gaps, has_trail = _beyond_chance(_in_gaps(moved.points, target), moved, target)
    return FitDiagnostic(*energy, max(share, in_gaps), too_many or has_trail)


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
    distances = nearest(moved.points, target.points)[1][:, 0]
    # A target of repeated points has no spacing, and rounding must not make strays of everyone.
    reach = max(float(np.quantile(spacing, 1 - _STRAY_RATE, method="higher")), _ROUNDING)
    share = float(np.average(distances > reach, weights=moved.weights))
    # The reach is itself an estimate, so both samples add to the noise.
    count = round(1 / (1 / weighted.effective_size(moved.weights) + 1 / len(spacing)))
    common = binom.sf(share * count - 1, count, 2 * _STRAY_RATE) < _LEVEL
    _, some_are_far = _beyond_chance(distances > max(2 * spacing.max(), _ROUNDING), moved, target)
    return share, bool(common or some_are_far)


def _beyond_chance(lost: Mask, moved: Cloud, target: Cloud) -> tuple[float, bool]:
    """The share of moved points in a region without targets, and whether it is too large."""
    share = float(np.average(lost, weights=moved.weights))
    own, other = weighted.effective_size(moved.weights), len(target.points)
    # If both samples had one source, each of these points could as well have been a target.
    return share, bool((own / (own + other)) ** (own * share) < _LEVEL)


def _in_gaps(points: Floats, target: Cloud) -> Mask:
    """Whether each point is midway across an empty slab, along an axis or a principal direction.

    In many dimensions all points are far apart, and distances alone would not show such a slab.
    """
    principal = np.linalg.eigh(target.covariance())[1]
    inside = np.zeros(len(points), bool)
    for direction in np.vstack([np.eye(len(principal)), principal.T]):
        line, along = np.sort(target.points @ direction), points @ direction
        edges = np.arange(_SHORE, len(line) - _SHORE - 1)
        widths = line[edges + 1] - line[edges]
        shores = line[edges + 1 + _SHORE] - line[edges - _SHORE] - widths
        wide = widths > np.maximum(shores, _ROUNDING)
        for low, width in zip(line[edges[wide]], widths[wide], strict=True):
            inside |= np.abs(along - low - width / 2) < width / 4
    return inside
