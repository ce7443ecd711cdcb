"""Sparse vector fields: sums of a few simple shapes, each pushing along one direction."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from mutatis.arrays import Floats

_KNOT_RANKS = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95)
_MOST_DIRECTIONS = 64
_BUMPS = 60
_BUMP_DIMENSION = 6  # beyond it, a bump holds too few points to be of use
_STEP = 0.3
_CHUNK = 8192


class Dictionary:
    """Hinges along some directions, round bumps, and the fixed axes as they are."""

    def __init__(self, points: Floats, moving: int, hint: Floats, rng: np.random.Generator) -> None:
        """`hint` is a direction in which the clouds are known to differ."""
        self.moving = moving
        cloud = points[:, :moving]
        axes = np.eye(moving)[:, np.argsort(-np.abs(hint), kind="stable")[:_MOST_DIRECTIONS]]
        principal = np.linalg.eigh(np.atleast_2d(np.cov(cloud.T)))[1][:, -2:]
        hint = hint[:, None] / (np.linalg.norm(hint) or 1.0)
        self.directions = np.hstack([axes, principal, hint])
        self.knots = np.quantile(cloud @ self.directions, _KNOT_RANKS, axis=0)
        self.centres = cloud[rng.permutation(len(cloud))[: _BUMPS * (moving <= _BUMP_DIMENSION)]]
        self.widths = np.resize([0.15, 0.6], len(self.centres)) * (cloud.var(axis=0).sum() or 1.0)

    def shapes(self, points: Floats) -> Floats:
        cloud = points[:, : self.moving]
        along = (cloud @ self.directions)[:, None, :]
        rises = np.maximum(along - self.knots[3:], 0).reshape(len(points), -1)
        falls = np.maximum(self.knots[:4] - along, 0).reshape(len(points), -1)
        bumps = np.exp(-cdist(cloud, self.centres, "sqeuclidean") / self.widths)
        fixed = points[:, self.moving :]
        return np.hstack([np.ones((len(points), 1)), along[:, 0], rises, falls, bumps, fixed])


class Field(NamedTuple):
    dictionary: Dictionary
    coefficients: Floats  # (shapes, moving axes)

    def __call__(self, points: Floats) -> Floats:
        chunks = np.array_split(points, 1 + len(points) // _CHUNK)
        return np.vstack([self.dictionary.shapes(chunk) @ self.coefficients for chunk in chunks])


class Moments(NamedTuple):
    """All that least squares needs to know of some displacements."""

    gram: Floats  # (shapes, shapes)
    cross: Floats  # (shapes, moving axes)

    @classmethod
    def of(cls, shapes: Floats, displacements: Floats, weights: Floats) -> "Moments":
        weighted_shapes = shapes.T * (weights / weights.sum())
        return cls(weighted_shapes @ shapes, weighted_shapes @ displacements)

    def gain(self, coefficients: Floats) -> float:
        """The fall in mean squared error from predicting with these coefficients."""
        used = np.flatnonzero(coefficients.any(axis=1))
        part = coefficients[used]
        return float(((2 * self.cross[used] - self.gram[np.ix_(used, used)] @ part) * part).sum())


def greedy_path(moments: Moments, directions: Floats, checkpoints: list[int]) -> list[Floats]:
    """Least-squares boosting, one shape and one direction a step. Shape 0 is the constant."""
    means = moments.gram[0]
    covariance = moments.gram - np.outer(means, means)
    variances = np.diag(covariance)
    spreads = np.sqrt(np.where(variances > 1e-9 * np.diag(moments.gram), variances, np.inf))
    unexplained = (moments.cross - np.outer(means, moments.cross[0])) @ directions
    overlaps = directions.T @ directions
    coefficients, path = np.zeros_like(moments.cross), []
    for step in range(1, max(checkpoints) + 1):
        strengths = np.abs(unexplained) / spreads[:, None]
        shape, direction = np.unravel_index(strengths.argmax(), strengths.shape)
        amount = _STEP * unexplained[shape, direction] / spreads[shape] ** 2
        coefficients[shape] += amount * directions[:, direction]
        coefficients[0] -= amount * means[shape] * directions[:, direction]
        unexplained -= amount * np.outer(covariance[:, shape], overlaps[direction])
        if step in checkpoints:
            path.append(coefficients.copy())
    return path
