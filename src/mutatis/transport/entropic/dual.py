"""The dual of one entropic problem, and the iterations that solve it.

With potentials f and g, the plan is a_i b_j exp((f_i + g_j - |x_i - y_j|^2) / epsilon).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mutatis.arrays import Floats
from mutatis.descent import Point, descend
from mutatis.pairwise import gaussian
from mutatis.pairwise.hardware import Hardware
from mutatis.transport.entropic.measures import Measure

_LN2 = math.log(2)
_REACH = 12.0  # of a step, in units of epsilon
_TINY, _HUGE_EXPONENT = 1e-100, 200.0
_NOTHING = 1e-9  # of the mass: an unbalanced plan may move less, and then is as good as empty
_FAINTEST = 1e-4  # a point that gets less of its due may have lost the rest to the cutoff
_SINGLE_ROUNDING = 2.0**-23
_FEWEST_PAIRS_FOR_SINGLES = 100_000
_FEWEST_TO_SAMPLE, _SAMPLE_EVERY = 1000, 32  # for a first guess at the rows' sums


@dataclass(frozen=True)
class Setting:
    epsilon: float
    penalty: float  # on the marginals; infinite where they are exact
    tolerance: float
    hardware: Hardware
    singles: bool = True  # whether single precision may be used

    @property
    def damping(self) -> float:
        return 1 / (1 + self.epsilon / self.penalty)

    @property
    def unit(self) -> float:
        """The cost that halves a kernel."""
        return self.epsilon * _LN2

    def worth(self, masses: Floats, potential: Floats) -> float:
        """A side's term in the dual."""
        if math.isinf(self.penalty):
            return float(masses @ potential)
        return float(-self.penalty * (masses @ np.expm1(self._decay(potential))))

    def marginal(self, masses: Floats, potential: Floats) -> Floats:
        """The mass that each point has in the optimal plan, if its potential is optimal."""
        return masses if math.isinf(self.penalty) else masses * np.exp(self._decay(potential))

    def _decay(self, potential: Floats) -> Floats:
        return np.minimum(-potential / self.penalty, _HUGE_EXPONENT)


class Potentials(NamedTuple):
    f: Floats
    g: Floats
    value: float
    residual: float


class Kernel:
    """Some points against a measure with a potential."""

    def __init__(self, points: Floats, other: Measure, setting: Setting, dtype: Any) -> None:
        self.setting, self.log_masses = setting, np.log2(other.masses)
        self.length, self.guessed = math.sqrt(setting.unit), False
        self.rows = gaussian.pack((points - other.mean) / self.length, dtype=dtype)
        self.columns = gaussian.pack(
            (other.points - other.mean) / self.length, dtype=dtype
        ).as_columns()

    def guess(self, f: Floats) -> None:
        self.rows.set_levels(f / self.setting.damping / self.setting.unit)
        self.guessed = True

    def set_potential(self, g: Floats) -> None:
        self.columns.set_levels(g / self.setting.unit + self.log_masses)

    def respond(self, g: Floats, masses: Floats | None = None) -> tuple[Floats, Floats]:
        """The points' best potential against `g` and, given their masses, the other marginal."""
        setting = self.setting
        self.set_potential(g)
        if not self.guessed and self.columns.size > _FEWEST_TO_SAMPLE:
            gaussian.normalise(self.rows, self.columns.sample(_SAMPLE_EVERY), setting.hardware)
        self.guessed = True
        logs, totals = gaussian.normalise(
            self.rows, self.columns, setting.hardware, masses, 1 - setting.damping
        )
        return logs * (-setting.damping * setting.unit), totals

    def displacements(self) -> Floats:
        """Once the guess is right: from each point to the mean of its partners."""
        totals, offsets = gaussian.sums("offset", self.rows, self.columns, self.setting.hardware)
        return offsets * (-self.length / totals[:, None])


def precision(x: Measure, y: Measure, g: Floats, setting: Setting) -> Any:
    """Singles are twice as quick, where their rounding is well under the tolerance."""
    size = np.average(np.abs(g), weights=y.masses) / setting.unit
    if x.points.shape[1] > gaussian.LOW_DIMENSION:
        size += (x.variance + y.variance + ((x.mean - y.mean) ** 2).sum()) / setting.unit
    blur = setting.epsilon / (x.variance + y.variance + 1e-300)
    enough = (
        setting.singles and _SINGLE_ROUNDING * (20 + size) < setting.tolerance and 1e-9 < blur < 1
    )
    return np.float32 if enough and len(x) * len(y) >= _FEWEST_PAIRS_FOR_SINGLES else np.float64


def solutions(
    x: Measure, y: Measure, g: Floats, setting: Setting, f: Floats | None, count: Callable[[], None]
) -> Iterator[Potentials]:
    """Ever better ones, from the potential `g`. An `f` near its response saves a little time.

    L-BFGS climbs the dual over g, with Sinkhorn's step as its preconditioner. Between two
    measures f is the best response to g; a measure against itself has f = g.
    """
    kernel = Kernel(x.points, y, setting, precision(x, y, g, setting))
    if f is not None:
        kernel.guess(f)
    epsilon, both = setting.epsilon, x.masses.sum() * y.masses.sum()
    sides, least = 2 if x is y else 1, _NOTHING * y.masses.sum()

    def evaluate(position: Floats) -> Point:
        count()
        g = position * epsilon
        wanted = np.maximum(setting.marginal(y.masses, g), _TINY)
        if x is y:
            f, surplus = g, (g - kernel.respond(g)[0]) / (setting.damping * epsilon)
            received = wanted * np.exp(np.minimum(surplus, _HUGE_EXPONENT))
        else:
            f, received = kernel.respond(g, x.masses)
        excess = received - wanted
        value = setting.worth(x.masses, f) + setting.worth(y.masses, g)
        value -= epsilon * (received.sum() - both)
        solution = Potentials(f, g, value, float(np.abs(excess).sum() / max(wanted.sum(), least)))
        ratios = np.clip(excess / wanted, _FAINTEST - 1, 1 / _TINY) + 1e-13
        steps = setting.damping / sides * np.log1p(ratios) / (ratios * wanted)
        return Point(position, -value / epsilon / sides, excess, steps.__mul__, solution)

    for point in descend(evaluate, evaluate(g / epsilon), reach=_REACH, convex=True):
        yield point.extra
