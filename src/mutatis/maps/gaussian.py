"""Affine maps: the optimal ones between Gaussians that differ in more and more ways."""

import numpy as np

from mutatis.arrays import Floats
from mutatis.maps.base import PointMap
from mutatis.maps.clouds import Cloud

POINTS_PER_AXIS = 5  # with fewer, covariances are mostly noise
_RIDGE = 1e-9
_ALIKE = 1e3  # a ratio of variances
_ROUNDING = 1e-26  # a cloud with less of the other's variance is a single point


def matrix_power(symmetric: Floats, power: float) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    values = np.maximum(values, values[-1] * 1e-16 + np.finfo(float).tiny)
    return (vectors * values**power) @ vectors.T


def covariances(source: Cloud, target: Cloud) -> tuple[Floats, Floats]:
    """Both covariances, lifted alike, so a direction in which nobody varies is left alone."""
    a, b = source.covariance(), target.covariance()
    ridges = _ridges(a, b)
    return a + np.diag(ridges[0]), b + np.diag(ridges[1])


def _ridges(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Clouds of very different sizes are lifted in proportion, or the smaller would drown."""
    sizes = np.trace(a), np.trace(b)
    ratio = sizes[1] / sizes[0] if min(sizes) > _ROUNDING * max(sizes) else 1.0
    excess = ratio / np.clip(ratio, 1 / _ALIKE, _ALIKE)
    variances = np.diag(a + b / excess)
    ridge = _RIDGE * np.where(variances > 0, variances, variances.max() or 1.0)
    return ridge, ridge * excess


class GaussianMap(PointMap):
    """Match the means and covariances. This is the optimal map between two Gaussians.

    Attributes
    ----------
    matrix_ : ndarray of shape (d, d)
        A point x goes to ``(x - source_mean_) @ matrix_ + target_mean_``.

    Examples
    --------
    >>> GaussianMap().fit([[0], [2]], [[10], [16]]).transform([[1], [3]]).round(3)
    array([[13.],
           [19.]])
    """

    def _fit(self, source: Cloud, target: Cloud) -> None:
        self.source_mean_, self.target_mean_ = source.mean(), target.mean()
        self.matrix_ = self._matrix(*covariances(source, target))

    def _matrix(self, source: Floats, target: Floats) -> Floats:
        # Singular values of the product of roots keep twice the digits of the textbook formula.
        source_root, target_root = matrix_power(source, 0.5), matrix_power(target, 0.5)
        left, _, right = np.linalg.svd(source_root @ target_root)
        return np.linalg.solve(source_root, left @ right @ target_root)

    def _forward(self, points: Floats) -> Floats:
        return (points - self.source_mean_) @ self.matrix_ + self.target_mean_

    def _backward(self, points: Floats) -> Floats:
        return (points - self.target_mean_) @ np.linalg.inv(self.matrix_) + self.source_mean_


class ScaleMap(GaussianMap):
    """Match each axis's mean and spread."""

    def _matrix(self, source: Floats, target: Floats) -> Floats:
        varies = np.diag(source) > 2 * _ridges(source, target)[0]
        return np.diag(np.where(varies, np.sqrt(np.diag(target) / np.diag(source)), 1.0))


class ShiftMap(GaussianMap):
    """Add the difference of the means, as a linear additive causal model does."""

    def _fit(self, source: Cloud, target: Cloud) -> None:
        self.source_mean_, self.target_mean_ = source.mean(), target.mean()
        self.matrix_ = np.eye(len(self.source_mean_))


class IdentityMap(PointMap):
    """Change nothing: the right map between two samples of one distribution."""

    def _fit(self, source: Cloud, target: Cloud) -> None:
        pass

    def _forward(self, points: Floats) -> Floats:
        return points.copy()

    _backward = _forward
