"""What every map does."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.maps.clouds import Cloud
from mutatis.maps.diagnostic import FitDiagnostic, compare
from mutatis.transport.checks import as_clouds, as_points, as_weights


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
        """`fit`, on points and positive weights that are checked already."""
        self._fit(source, target)
        self.n_features_in_ = source.points.shape[1]
        return self

    def transform(self, points: ArrayLike) -> Floats:
        """Carry points like those of `x` to where they would be in `y`."""
        return self._forward(self._checked(points)).reshape(np.shape(points))

    def inverse_transform(self, points: ArrayLike) -> Floats:
        """Carry points like those of `y` back."""
        return self._backward(self._checked(points)).reshape(np.shape(points))

    def diagnose(self, x: ArrayLike, y: ArrayLike) -> FitDiagnostic:
        """Whether the map carries `x` onto `y`. Give points that it was not fitted on."""
        moved, y = self._forward(self._checked(x)), self._checked(y)
        return compare(Cloud(moved, np.ones(len(moved))), Cloud(y, np.ones(len(y))))

    def _checked(self, points: ArrayLike) -> Floats:
        if not hasattr(self, "n_features_in_"):  # the check costs more than a small map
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
