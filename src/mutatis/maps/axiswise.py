"""A map of its own for each axis, for clouds that differ along only a few."""

from collections.abc import Callable, Mapping
from typing import Self

import numpy as np

from mutatis.arrays import Floats
from mutatis.maps.base import PointMap
from mutatis.maps.clouds import Cloud
from mutatis.maps.discrepancy import Slices
from mutatis.maps.gaussian import IdentityMap, ScaleMap, ShiftMap
from mutatis.maps.quantile import QuantileMap

# With each map, the misfit that two normal samples exceed about once in 200 if that map is right.
_LADDER = ((IdentityMap, 4.7), (ShiftMap, 1.8), (ScaleMap, 1.2), (QuantileMap, np.inf))


class AxiswiseMap(PointMap):
    """On each axis, the first of nothing, shift, scale and quantiles that leaves no difference."""

    def _fit(self, source: Cloud, target: Cloud) -> None:
        self.choose(source, target, {})

    def choose(self, source: Cloud, target: Cloud, known: Mapping[type, PointMap]) -> Self:
        """Fit, reusing any `known` maps between the same clouds."""
        self.n_features_in_ = source.points.shape[1]
        slices = Slices(target, np.eye(self.n_features_in_))
        noise, pending = slices.noise(source), np.arange(self.n_features_in_)
        self.parts_: list[tuple[PointMap, list[int]]] = []
        for kind, bar in _LADDER:
            fitted = known.get(kind) or kind().fit_clouds(source, target)
            fits = np.ones(len(pending), bool)
            if np.isfinite(bar):
                moved = Cloud(fitted._forward(source.points), source.weights)
                fits = (slices.energies(moved) <= bar * noise)[pending]
            self.parts_.append((fitted, pending[fits].tolist()))
            if not len(pending := pending[~fits]):
                break
        return self

    def _forward(self, points: Floats) -> Floats:
        return self._assembled(points, lambda part: part._forward(points))

    def _backward(self, points: Floats) -> Floats:
        return self._assembled(points, lambda part: part._backward(points))

    def _assembled(self, points: Floats, image: Callable[[PointMap], Floats]) -> Floats:
        moved = np.empty_like(points)
        for part, axes in self.parts_:
            if axes:
                moved[:, axes] = image(part)[:, axes]
        return moved
