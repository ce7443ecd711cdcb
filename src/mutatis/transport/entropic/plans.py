"""The entropic plan: an n x m coupling kept as n + m potentials."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mutatis.arguments import whole_number
from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError
from mutatis.jobs import serial_blas
from mutatis.pairwise import gaussian
from mutatis.pairwise.duplicates import lots
from mutatis.pairwise.hardware import Hardware
from mutatis.progress import reporting
from mutatis.transport.checks import as_clouds, as_points, as_weights, positive, require_sweepable
from mutatis.transport.entropic.annealing import Annealer
from mutatis.transport.entropic.dual import Kernel, Potentials, Setting, precision
from mutatis.transport.entropic.measures import Measure

TOLERANCE = 1e-4
MAX_SWEEPS = 10_000
_MOST_DENSE = 100_000_000
_ROUNDING = 1e-12
_FARTHEST = 1e7  # in blurs; its square must leave a double some digits


@dataclass(frozen=True, eq=False)
class Marginal:
    """A measure as the solver gets it, and how to return to the caller's rows and place."""

    measure: Measure
    centre: Floats
    count: int

    @classmethod
    def of(cls, points: Floats, weights: Floats, balanced: bool) -> "Marginal":
        """A balanced plan is the same wherever each side sits, and simplest with both centred."""
        if not balanced:
            return cls(Measure.of(points, weights), np.zeros(points.shape[1]), len(points))
        masses = weights / weights.max()
        masses /= masses.sum()
        centre = masses @ points
        return cls(Measure.of(points - centre, masses), centre, len(points))

    def in_order(self, values: Floats) -> Floats:
        return self.measure.unsorted(values, self.count)


@dataclass(frozen=True, eq=False)
class EntropicPlan:
    """A converged entropic plan. Its methods take memory linear in n + m, except `dense`.

    Attributes
    ----------
    cost : float
        The transport cost plus epsilon times KL(plan | a x b), plus any marginal penalty.
    residual : float
        The share of the mass by which the marginals are off.
    sweeps : int
        How many times the solver went over the pairs, at any coarseness.
    """

    cost: float
    residual: float
    sweeps: int
    _x: Marginal = field(repr=False)
    _y: Marginal = field(repr=False)
    _solution: Potentials = field(repr=False)
    _setting: Setting = field(repr=False)

    @classmethod
    def between(
        cls, x: Marginal, y: Marginal, solver: Annealer, g: Floats | None = None
    ) -> "EntropicPlan":
        if x is not y:
            _require_contrast(x, y, solver.setting.epsilon)
        found = solver.solve(x.measure, y.measure, g)
        cost = float(found.value + ((x.centre - y.centre) ** 2).sum())
        return cls(cost, found.residual, solver.sweeps, x, y, found, solver.setting)

    @cached_property
    def potentials(self) -> tuple[Floats, Floats]:
        """f and g, such that the plan is a_i b_j exp((f_i + g_j - |x_i - y_j|^2) / epsilon)."""
        x, y, apart = self._x, self._y, self._x.centre - self._y.centre
        f = self._solution.f + 2 * x.measure.points @ apart + apart @ apart
        return x.in_order(f), y.in_order(self._solution.g - 2 * y.measure.points @ apart)

    @cached_property
    def gradient(self) -> Floats:
        """Of `cost` with respect to x, of shape (n, d)."""
        x, y, (f, g, *_), setting = self._x, self._y, self._solution, self._setting
        kernel = Kernel(
            x.measure.points, y.measure, setting, precision(x.measure, y.measure, g, setting)
        )
        kernel.guess(f)
        kernel.set_potential(g)
        moves = kernel.displacements() + (y.centre - x.centre)
        return x.in_order(-2 * setting.marginal(x.measure.masses, f)[:, None] * moves)

    def barycentres(self, points: ArrayLike) -> Floats:
        """The entropic map: the mean partner of each point, which need not be one of x."""
        asked, kernel = self._kernel(points)
        moved = asked.measure.points + kernel.displacements() + self._y.centre
        return asked.in_order(moved).reshape(np.shape(points))

    def draw(self, points: ArrayLike, count: int, random_state: int = 0) -> Ints:
        """For each point, `count` rows of y drawn by the plan. Equal points get equal draws."""
        asked, kernel = self._kernel(points)
        count = whole_number("`count`", count, 1)
        # Of the points as given: the last bits of a centre vary with the processor.
        chances = lots(as_points(points, "points"), random_state)[asked.measure.rows]
        drawn = gaussian.draw(kernel.rows, kernel.columns, self._setting.hardware, chances, count)
        return self._y.measure.rows[drawn][np.argsort(asked.measure.rows)]

    def dense(self) -> Floats:
        """The plan as an (n, m) array."""
        from scipy.spatial.distance import cdist

        x, y, (f, g, *_) = self._x.measure, self._y.measure, self._solution
        if self._x.count * self._y.count > _MOST_DENSE:
            raise InputError(
                f"The plan has over {_MOST_DENSE:,} entries. Use `barycentres` or `draw`."
            )
        exponents = (
            f[:, None] + g - cdist(x.points, y.points, "sqeuclidean")
        ) / self._setting.epsilon
        plan = np.exp(exponents + np.log(x.masses)[:, None] + np.log(y.masses))
        return self._x.in_order(self._y.in_order(plan.T).T)

    def start_for(self, y: Marginal) -> Floats:
        """This plan's g, extended to the points of a similar problem."""
        if y is self._y:
            return self._solution.g
        kernel = Kernel(y.measure.points, self._x.measure, self._setting, np.float64)
        return kernel.respond(self._solution.f)[0]

    def _kernel(self, points: ArrayLike) -> tuple[Marginal, Kernel]:
        points, centre = as_points(points, "points"), self._x.centre
        if points.shape[1] != len(centre):
            raise InputError(
                f"`points` has {points.shape[1]} columns. Give {len(centre)}, as in x."
            )
        reach = max(np.abs(side.measure.points).max() for side in (self._x, self._y))
        reach = 2 * reach + _FARTHEST * math.sqrt(self._setting.epsilon)
        if (far := np.abs(points - centre).max(axis=1) > reach).any():
            raise InputError(
                f"Point {far.argmax()} is so far from the plan's that rounding hides its partners. "
                "Correct it, or leave it out."
            )
        asked = Marginal(Measure.of(points - centre, np.ones(len(points))), centre, len(points))
        kernel = Kernel(asked.measure.points, self._y.measure, self._setting, np.float64)
        kernel.respond(self._solution.g)
        return asked, kernel


def _require_contrast(x: Marginal, y: Marginal, epsilon: float) -> None:
    """The cost is rounded to a share of epsilon, so the distances must not vanish beside it."""
    first, second = (side.centre + side.measure.mean for side in (x, y))
    typical = x.measure.variance + y.measure.variance + ((first - second) ** 2).sum()
    are_one_point = typical <= _ROUNDING**2 * (first @ first)
    if not are_one_point and typical < _ROUNDING * epsilon:
        raise InputError(
            f"Epsilon is {epsilon:g}, where squared distances are about {typical:.3g}, so rounding "
            "would drown the cost. Lower it, or scale the points up."
        )


def sinkhorn(
    x: ArrayLike,
    y: ArrayLike,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    *,
    epsilon: float,
    marginal_penalty: float | None = None,
    tolerance: float = TOLERANCE,
    max_sweeps: int = MAX_SWEEPS,
    start: EntropicPlan | None = None,
    n_jobs: int | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> EntropicPlan:
    """Minimise the cost |x - y|^2 plus `epsilon` times KL(plan | a x b), in linear memory.

    Parameters
    ----------
    x, y, x_weights, y_weights, n_jobs, device, progress
        As in `solve`.
    epsilon : float
        In units of squared distance. Partners are blurred over about its square root.
    marginal_penalty : float, optional
        Makes the problem unbalanced: a marginal may differ from its weights, at this price times
        their KL divergence. Given weights then keep their totals.
    tolerance : float, default 1e-4
        The share of the mass by which the marginals may be off. The cost's error is of the order
        of its square.
    max_sweeps : int, default 10,000
    start : EntropicPlan, optional
        The plan of a similar problem, whose points and epsilon may differ.

    Raises
    ------
    SolverError
        If the tolerance is not reached.

    Examples
    --------
    >>> sinkhorn([0, 1], [0, 1], epsilon=1.0).dense().round(2)
    array([[0.37, 0.13],
           [0.13, 0.37]])
    """
    same, (x, y) = x is y, as_clouds(x, y)
    require_sweepable(x, y)
    setting = checked_setting(epsilon, marginal_penalty, tolerance, Hardware.of(n_jobs, device))
    with reporting("Solving entropic transport", progress) as report, serial_blas():
        source = side(x, x_weights, "x_weights", setting)
        itself = same and x_weights is y_weights
        sides = source, source if itself else side(y, y_weights, "y_weights", setting)
        if not isinstance(start, EntropicPlan | None):
            raise InputError(f"`start` is a {type(start).__name__}. Give a plan of `sinkhorn`.")
        if start is not None and start._y.centre.shape != sides[1].centre.shape:
            raise InputError("`start` is a plan between points of another dimension.")
        g = None if start is None else start.start_for(sides[1])
        return EntropicPlan.between(*sides, Annealer(setting, max_sweeps, report), g)


def checked_setting(
    epsilon: float, marginal_penalty: float | None, tolerance: float, hardware: Hardware
) -> Setting:
    penalty = (
        math.inf if marginal_penalty is None else positive(marginal_penalty, "marginal_penalty")
    )
    return Setting(
        positive(epsilon, "epsilon"),
        penalty,
        positive(tolerance, "tolerance"),
        hardware,
    )


def side(points: Floats, weights: ArrayLike | None, name: str, setting: Setting) -> Marginal:
    masses = as_weights(weights, len(points), name) / (len(points) if weights is None else 1)
    return Marginal.of(points, masses, math.isinf(setting.penalty))
