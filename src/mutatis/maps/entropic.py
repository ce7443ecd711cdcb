"""The map of an entropic plan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mutatis import transport
from mutatis.arrays import Floats
from mutatis.maps.base import PointMap
from mutatis.maps.clouds import Cloud

_BLUR = 0.1  # of the variance of an axis, for the default epsilon


def default_epsilon(source: Cloud, target: Cloud) -> float:
    """A tenth of the mean variance in one dimension, growing like distances' spread in more."""
    variance = np.trace(source.covariance() + target.covariance()) / 2
    blur = max(_BLUR, 1 / min(len(source.points), len(target.points)))  # few points lie far apart
    return float(blur * variance / np.sqrt(source.points.shape[1])) or 1.0


@dataclass(eq=False, repr=False)
class EntropicMap(PointMap):
    """Send each point to the mean of its partners in the entropic plan.

    It keeps the fitted points. The inverse is the map of the other direction, so a round trip is
    only close.

    Parameters
    ----------
    epsilon : float, optional
        In units of squared distance. By default it follows the spread of the points.
    debias : bool, default True
        A mean of partners shrinks toward the centre. This takes away the shrinking that the source
        has against itself, so that equal clouds give the identity.
    n_jobs, device, progress
        As in `transport.solve`.

    Examples
    --------
    >>> EntropicMap().fit([[0], [1], [2]], [[5], [6], [7]]).transform([[0.5], [9]]).round(2)
    array([[ 5.5],
           [14. ]])
    """

    epsilon: float | None = None
    debias: bool = True
    n_jobs: int | None = None
    device: str = "cpu"
    progress: bool = True

    def _fit(self, source: Cloud, target: Cloud) -> None:
        self.source_, self.target_ = source, target
        self.epsilon_ = default_epsilon(source, target) if self.epsilon is None else self.epsilon
        self._plans.clear()
        self._plan("source_", "target_")

    def _forward(self, points: Floats) -> Floats:
        return self._carry(points, "source_", "target_")

    def _backward(self, points: Floats) -> Floats:
        return self._carry(points, "target_", "source_")

    def _carry(self, points: Floats, own: str, other: str) -> Floats:
        moved = self._plan(own, other).barycentres(points)
        return moved + (points - self._plan(own, own).barycentres(points)) if self.debias else moved

    @cached_property
    def _plans(self) -> dict[tuple[str, str], transport.EntropicPlan]:
        return {}

    def _plan(self, own: str, other: str) -> transport.EntropicPlan:
        if (own, other) not in self._plans:
            (x, a), (y, b) = getattr(self, own), getattr(self, other)
            self._plans[own, other] = transport.sinkhorn(
                x,
                y,
                a,
                b,
                epsilon=self.epsilon_,
                n_jobs=self.n_jobs,
                device=self.device,
                progress=self.progress,
            )
        return self._plans[own, other]
