"""The coordinates that the networks work in, where the starting map is the identity."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigvalsh

from mutatis.arrays import Floats
from mutatis.maps.auto import FEWEST_TO_CHOOSE
from mutatis.maps.clouds import Cloud
from mutatis.maps.gaussian import (
    POINTS_PER_AXIS,
    GaussianMap,
    ScaleMap,
    ShiftMap,
    covariances,
    matrix_power,
)

_FLAT = 1e-6  # of the two clouds' variance in one direction
_ROUNDING = 1e-14  # of the largest variance
_NARROWEST = 0.1  # of the largest spread


def affine_start(source: Cloud, target: Cloud) -> GaussianMap:
    """The Gaussian map, or a simpler one where the covariances cannot support it."""
    count, dimension = min(len(source.points), len(target.points)), source.points.shape[1]
    if count < FEWEST_TO_CHOOSE:
        return ShiftMap().fit_clouds(source, target)
    # Measured from one of its own values, a constant column has no variance, even by rounding.
    clouds = [Cloud(cloud.points - cloud.points[0], cloud.weights) for cloud in (source, target)]
    spreads = [np.sqrt(np.diag(cloud.covariance())) for cloud in clouds]
    sizes = [np.linalg.norm(spread) for spread in spreads]
    growth = sizes[1] / sizes[0] if all(sizes) else 1.0
    clouds[1] = Cloud(clouds[1].points / growth, target.weights)
    own, other = covariances(*clouds)
    # Where only the source is flat, the Gaussian map would fling new points far away.
    sound = count >= POINTS_PER_AXIS * dimension and eigvalsh(own, own + other)[0] > _FLAT
    start = (GaussianMap() if sound else ScaleMap()).fit_clouds(*clouds)
    start.source_mean_, start.target_mean_ = source.mean(), target.mean()
    start.matrix_ = growth * start.matrix_
    if not sound:
        varying = np.flatnonzero((spreads[0] > 0) & (spreads[1] > 0))
        start.matrix_[varying, varying] = spreads[1][varying] / spreads[0][varying]
    return start


class Chart(NamedTuple):
    """For points on the source's side. Targets come there by undoing the starting map."""

    centre: Floats
    into: Floats  # (d, k), without the directions in which nothing varies
    back: Floats  # (k, d)

    @classmethod
    def plain(cls, dimension: int) -> "Chart":
        return cls(np.zeros(dimension), np.eye(dimension), np.eye(dimension))

    @classmethod
    def balanced(cls, start: GaussianMap, source: Cloud, returned: Cloud) -> "Chart":
        """Split the start evenly between the clouds, and give them unit size.

        That scales every x . y alike, so the optimal map stays the same. Only very narrow
        directions are then widened, as no loss would notice them.
        """
        root = matrix_power((start.matrix_ + start.matrix_.T) / 2, 0.5)
        variances, axes = np.linalg.eigh(
            root @ (source.covariance() + returned.covariance()) @ root / 2
        )
        if variances[-1] <= 0:
            return cls.plain(len(root))
        kept = variances > _ROUNDING * variances[-1]
        spreads, axes = np.sqrt(variances[kept]), axes[:, kept]
        wanted = np.maximum(spreads, _NARROWEST * spreads.max())
        factors = wanted / spreads * np.sqrt(len(wanted)) / np.linalg.norm(wanted)
        return cls(source.mean(), root @ axes * factors, np.linalg.solve(root, axes / factors).T)

    def __call__(self, points: Floats) -> Floats:
        return (points - self.centre) @ self.into

    def undo(self, charted: Floats) -> Floats:
        return charted @ self.back + self.centre
