"""What every map does."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError
from mutatis.transport.checks import as_clouds, as_points, as_weights


class Cloud(NamedTuple):
    points: Floats
    weights: Floats

    def take(self, rows: Ints) -> "Cloud":
        return Cloud(self.points[rows], self.weights[rows])

    def axes(self, count: int) -> "Cloud":
        return Cloud(self.points[:, :count], self.weights)

    def mean(self) -> Floats:
        return np.average(self.points, axis=0, weights=self.weights)

    def covariance(self) -> Floats:
        centred = self.points - self.mean()
        return (centred.T * self.weights) @ centred / self.weights.sum()

    def split(self, parts: int, most: int, rng: np.random.Generator) -> list["Cloud"]:
        """Disjoint random parts of at most `most` points each."""
        order = rng.permutation(len(self.points))[: parts * most]
        return [self.take(order[part::parts]) for part in range(parts)]


class PointMap(BaseEstimator, ABC):  # type: ignore[misc]
    """A function that carries one cloud of points onto another."""

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike,
        x_weights: ArrayLike | None = None,
        y_weights: ArrayLike | None = None,
    ) -> Self:
        """Learn the map from `x`, of shape (n, d), to `y`, of shape (m, d)."""
        x, y = as_clouds(x, y)
        source = Cloud(x, as_weights(x_weights, len(x), "x_weights"))
        target = Cloud(y, as_weights(y_weights, len(y), "y_weights"))
        return self.fit_clouds(*(c.take(np.flatnonzero(c.weights)) for c in (source, target)))

    def fit_clouds(self, source: Cloud, target: Cloud) -> Self:
        self._fit(source, target)
        self.n_features_in_ = source.points.shape[1]
        return self

    def transform(self, points: ArrayLike) -> Floats:
        """Carry points like those of `x` to where they would be in `y`."""
        return self._forward(self._checked(points)).reshape(np.shape(points))

    def inverse_transform(self, points: ArrayLike) -> Floats:
        """Carry points like those of `y` back."""
        return self._backward(self._checked(points)).reshape(np.shape(points))

    def _checked(self, points: ArrayLike) -> Floats:
        check_is_fitted(self, "n_features_in_")
        points = as_points(points, "points")
        if points.shape[1] != self.n_features_in_:
            raise InputError(
                f"`points` has {points.shape[1]} columns, and the map was fitted on "
                f"{self.n_features_in_}. Give a single point as [[...]]."
            )
        return points

    @abstractmethod
    def _fit(self, source: Cloud, target: Cloud) -> None: ...

    @abstractmethod
    def _forward(self, points: Floats) -> Floats: ...

    @abstractmethod
    def _backward(self, points: Floats) -> Floats: ...
