"""A map of its own for each axis, for clouds that differ along only a few."""

import numpy as np

from mutatis.arrays import Floats
from mutatis.maps.base import PointMap
from mutatis.maps.clouds import Cloud
from mutatis.maps.discrepancy import sampling_noise, sliced_energies
from mutatis.maps.gaussian import IdentityMap, ScaleMap, ShiftMap
from mutatis.maps.quantile import QuantileMap

# With each map, the misfit that two normal samples exceed about once in 200 if that map is right.
_LADDER = ((IdentityMap, 4.7), (ShiftMap, 1.8), (ScaleMap, 1.2), (QuantileMap, np.inf))


class AxiswiseMap(PointMap):
    """On each axis, the first of nothing, shift, scale and quantiles that leaves no difference."""

    def _fit(self, source: Cloud, target: Cloud) -> None:
        axes = np.eye(source.points.shape[1])
        noise, pending = sampling_noise(source, target, axes), np.arange(len(axes))
        self.parts_: list[tuple[PointMap, list[int]]] = []
        for kind, bar in _LADDER:
            fitted = kind().fit_clouds(source, target)
            fits = np.ones(len(pending), bool)
            if np.isfinite(bar):
                moved = Cloud(fitted.transform(source.points), source.weights)
                fits = sliced_energies(moved, target, axes[:, pending]) <= bar * noise[pending]
            self.parts_.append((fitted, pending[fits].tolist()))
            if not len(pending := pending[~fits]):
                break

    def _forward(self, points: Floats) -> Floats:
        return self._assembled([part.transform(points) for part, _ in self.parts_])

    def _backward(self, points: Floats) -> Floats:
        return self._assembled([part.inverse_transform(points) for part, _ in self.parts_])

    def _assembled(self, images: list[Floats]) -> Floats:
        moved = np.empty_like(images[0])
        for image, (_, axes) in zip(images, self.parts_, strict=True):
            moved[:, axes] = image[:, axes]
        return moved
