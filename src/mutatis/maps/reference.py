"""Maps that pass through a common reference distribution, so that they compose."""

from typing import Literal, get_args

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.maps.base import PointMap
from mutatis.maps.clouds import Cloud
from mutatis.maps.gaussian import matrix_power
from mutatis.maps.quantile import knot_ranks

Reference = Literal["spherical", "gaussian"]


def reference_sample(reference: Reference, count: int, dimension: int, seed: int) -> Floats:
    """Standard Gaussian points, or points whose direction and radius in [0, 1] are uniform."""
    _check(reference)
    points = np.random.default_rng(seed).normal(size=(count, dimension))
    if reference == "gaussian":
        return points
    radii = (np.arange(count) + 0.5) / count
    return _with_radii(points, radii)


class ReferenceMap(PointMap):
    """Go to the reference by one invertible map, and from there by another.

    Each half depends on its own cloud alone, so A to B to C equals A to C. The Gaussian reference
    is reached by whitening. The spherical uniform one also replaces the radius by its rank.
    """

    def __init__(self, reference: Reference = "spherical") -> None:
        self.reference = reference

    def _fit(self, source: Cloud, target: Cloud) -> None:
        _check(self.reference)
        self.source_, self.target_ = (
            _Chart(cloud, self.reference == "spherical") for cloud in (source, target)
        )

    def _forward(self, points: Floats) -> Floats:
        return self.target_.leave(self.source_.enter(points))

    def _backward(self, points: Floats) -> Floats:
        return self.source_.leave(self.target_.enter(points))


class _Chart:
    def __init__(self, cloud: Cloud, ranked: bool) -> None:
        covariance = cloud.covariance()
        covariance += np.eye(len(covariance)) * 1e-9 * (np.trace(covariance) or 1.0)
        self.mean = cloud.mean()
        self.root, self.whitener = matrix_power(covariance, 0.5), matrix_power(covariance, -0.5)
        self.radii = self.ranks = np.array([0.0, 1.0])
        if ranked:
            radii = np.linalg.norm((cloud.points - self.mean) @ self.whitener, axis=1)
            ranks = np.append(knot_ranks(len(radii)), 1.0)
            knots = weighted.quantiles(radii, cloud.weights, ranks) + 1e-9 * ranks
            self.radii, self.ranks = np.append(0.0, knots), np.append(0.0, ranks)

    def enter(self, points: Floats) -> Floats:
        return _stretched((points - self.mean) @ self.whitener, self.radii, self.ranks)

    def leave(self, points: Floats) -> Floats:
        return _stretched(points, self.ranks, self.radii) @ self.root + self.mean


def _stretched(points: Floats, old: Floats, new: Floats) -> Floats:
    radii = np.linalg.norm(points, axis=1)
    beyond = np.maximum(radii - old[-1], 0) * new[-1] / old[-1]
    return _with_radii(points, np.interp(radii, old, new) + beyond)


def _with_radii(points: Floats, radii: Floats) -> Floats:
    lengths = np.maximum(np.linalg.norm(points, axis=1), np.finfo(float).tiny)
    return points / lengths[:, None] * radii[:, None]


def _check(reference: str) -> None:
    if reference not in get_args(Reference):
        raise InputError(f"reference is {reference!r}. Choose 'spherical' or 'gaussian'.")
