"""How far some points are from a fixed target, and the gradient of that."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.jobs import serial_blas
from mutatis.pairwise import gaussian
from mutatis.pairwise.gaussian.formulas import SLOPE
from mutatis.pairwise.hardware import Hardware
from mutatis.progress import reporting
from mutatis.transport.checks import as_clouds, as_points, as_weights, positive, require_sweepable
from mutatis.transport.entropic.annealing import Annealer
from mutatis.transport.entropic.measures import Measure
from mutatis.transport.entropic.plans import (
    MAX_SWEEPS,
    TOLERANCE,
    EntropicPlan,
    Marginal,
    checked_setting,
    side,
)

_FARTHEST = 1e6


class Loss(ABC):
    """Call it on points x, and optionally their weights, for the value and its gradient in x."""

    def __init__(self, y: ArrayLike) -> None:
        self._points = as_points(y, "y")

    def __call__(self, x: ArrayLike, x_weights: ArrayLike | None = None) -> tuple[float, Floats]:
        value, gradient = self._checked(x, x_weights, True)
        return value, np.reshape(gradient, np.shape(x))

    def value(self, x: ArrayLike, x_weights: ArrayLike | None = None) -> float:
        """Without the gradient, which saves some sweeps."""
        return self._checked(x, x_weights, False)[0]

    def _checked(self, x: ArrayLike, weights: ArrayLike | None, slope: bool) -> tuple[float, Any]:
        x, y = as_clouds(x, self._points)
        require_sweepable(x, y)
        with serial_blas():
            return self._evaluate(x, weights, slope)

    @abstractmethod
    def _evaluate(self, x: Floats, weights: ArrayLike | None, slope: bool) -> tuple[float, Any]: ...


class EntropicCost(Loss):
    """The cost of `sinkhorn`, whose parameters it takes. Each call starts from the one before.

    It is biased: it is not 0 at x = y, and is least for a shrunken copy of y.
    """

    def __init__(
        self,
        y: ArrayLike,
        y_weights: ArrayLike | None = None,
        *,
        epsilon: float,
        marginal_penalty: float | None = None,
        tolerance: float = TOLERANCE,
        max_sweeps: int = MAX_SWEEPS,
        n_jobs: int | None = None,
        device: str = "cpu",
        progress: bool = True,
    ) -> None:
        super().__init__(y)
        hardware = Hardware.of(n_jobs, device)
        self._setting = checked_setting(epsilon, marginal_penalty, tolerance, hardware)
        self._y = side(self._points, y_weights, "y_weights", self._setting)
        self._max_sweeps, self._progress = max_sweeps, progress
        self._start: Floats | None = None

    def _evaluate(self, x: Floats, weights: ArrayLike | None, slope: bool) -> tuple[float, Any]:
        with reporting("Solving entropic transport", self._progress) as report:
            solver = Annealer(self._setting, self._max_sweeps, report)
            own = side(x, weights, "x_weights", self._setting)
            plan = EntropicPlan.between(own, self._y, solver, self._start)
            self._start = plan.start_for(self._y)
            return self._corrected(plan, own, solver, slope)

    def _corrected(
        self, plan: EntropicPlan, x: Marginal, solver: Annealer, slope: bool
    ) -> tuple[float, Any]:
        return plan.cost, plan.gradient if slope else None


class SinkhornDivergence(EntropicCost):
    """The entropic cost, less half that of each side with itself. It is 0 only at x = y.

    Examples
    --------
    >>> value, gradient = SinkhornDivergence([[0, 0]], epsilon=0.1)([[3, 4]])
    >>> round(value, 9), gradient.round(9)
    (25.0, array([[6., 8.]]))
    """

    _own_cost: float | None = None
    _inner_start: Floats = np.zeros(0)

    def _corrected(
        self, plan: EntropicPlan, x: Marginal, solver: Annealer, slope: bool
    ) -> tuple[float, Any]:
        if self._own_cost is None:
            self._own_cost = EntropicPlan.between(self._y, self._y, solver).cost
        start = self._inner_start[x.measure.rows] if len(self._inner_start) == x.count else None
        inner = EntropicPlan.between(x, x, solver, start)
        self._inner_start = x.in_order(inner.start_for(x))
        unequal = (x.measure.masses.sum() - self._y.measure.masses.sum()) ** 2
        value = plan.cost - (inner.cost + self._own_cost - self._setting.epsilon * unequal) / 2
        return max(float(value), 0.0), plan.gradient - inner.gradient if slope else None


class GaussianMMD(Loss):
    """The squared maximum mean discrepancy, for the kernel exp(-|x - y|^2 / (2 bandwidth^2))."""

    def __init__(
        self,
        y: ArrayLike,
        y_weights: ArrayLike | None = None,
        *,
        bandwidth: float,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        super().__init__(y)
        self._length = positive(bandwidth, "bandwidth") * math.sqrt(SLOPE)
        self._hardware = Hardware.of(n_jobs, device)
        self._centre = self._points.mean(axis=0)
        self._y = self._measure(self._points, as_weights(y_weights, len(self._points), "y_weights"))

    def _evaluate(self, x: Floats, weights: ArrayLike | None, slope: bool) -> tuple[float, Any]:
        own = self._measure(x, as_weights(weights, len(x), "x_weights"))
        (inner, inner_pull), (across, pull) = self._sums(own, own), self._sums(own, self._y)
        gradient = (2 * SLOPE / self._length) * own.masses[:, None] * (pull - inner_pull)
        return max(inner - 2 * across + self._own_sum, 0.0), own.unsorted(gradient, len(x))

    @cached_property
    def _own_sum(self) -> float:
        return self._sums(self._y, self._y)[0]

    def _measure(self, points: Floats, weights: Floats) -> Measure:
        return Measure.of((points - self._centre) / self._length, weights / weights.sum())

    def _sums(self, x: Measure, y: Measure) -> tuple[float, Floats]:
        if x.points.shape[1] > gaussian.LOW_DIMENSION and np.abs(x.points).max() > _FARTHEST:
            raise InputError(
                f"Some points lie over {_FARTHEST:.0e} bandwidths out, where rounding drowns the "
                "kernel. Raise `bandwidth`, or leave them out."
            )
        # The value is a small difference of large sums, so it needs doubles.
        rows = gaussian.pack(x.points, dtype=np.float64)
        columns = gaussian.pack(y.points, levels=np.log2(y.masses), dtype=np.float64).as_columns()
        totals, offsets = gaussian.sums("offset", rows, columns, self._hardware)
        return float(x.masses @ totals), offsets


def sinkhorn_divergence(
    x: ArrayLike,
    y: ArrayLike,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    *,
    epsilon: float,
    **options: Any,
) -> float:
    """The value of `SinkhornDivergence`, for the cost |x - y|^2. It takes that class's options.

    Examples
    --------
    >>> round(sinkhorn_divergence([0, 1, 2], [3, 4, 5], epsilon=0.5), 6)
    9.0
    """
    return SinkhornDivergence(y, y_weights, epsilon=epsilon, **options).value(x, x_weights)
