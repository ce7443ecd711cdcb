"""Reach a small epsilon through larger ones, on coarser points, and vouch for the result."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mutatis.arguments import whole_number
from mutatis.arrays import Floats
from mutatis.errors import SolverError
from mutatis.progress import Report
from mutatis.transport.entropic.dual import Kernel, Potentials, Setting, precision, solutions
from mutatis.transport.entropic.measures import Measure

_COOLING = 4.0
_MERGED_WITHIN = 0.3  # of epsilon
# Residuals at which a stage hands over. Coarse stages are cheap, so they do more.
_COARSE_ENOUGH, _FINE_ENOUGH = 3e-3, 3e-2
_USELESS_START = 0.7
_MOST_STAGE_SWEEPS = 300
_DOUBLE_ROUNDING = 2.0**-52


@dataclass
class Annealer:
    setting: Setting
    max_sweeps: int
    report: Report
    sweeps: int = 0

    def __post_init__(self) -> None:
        whole_number("`max_sweeps`", self.max_sweeps, 1)

    def solve(self, x: Measure, y: Measure, g: Floats | None = None) -> Potentials:
        """Start from `g` if it is any good. `x is y` is solved as a symmetric problem."""
        self.sweeps = 0
        self._require_digits(x, y)
        if x is y:
            g = self._level_guess(x) if g is None else g
            return self._finish(x, y, g, g)
        if g is not None:
            first = self._run(x, y, g, None, self.setting, give_up=_USELESS_START)
            if first.residual < _USELESS_START:
                return self._finish(x, y, first.g, first.f, first)
        return self._finish(x, y, *self._annealed(x, y))

    def _level_guess(self, x: Measure) -> Floats:
        """Against itself, a measure's potential is about half its response to 0."""
        sample, zero = x.points[:: 1 + len(x) // 16], np.zeros(len(x))
        response, _ = Kernel(sample, x, self.setting, np.float64).respond(zero)
        return zero + np.median(response) / (1 + self.setting.damping)

    def _annealed(self, x: Measure, y: Measure) -> tuple[Floats, Floats | None]:
        """A good g for the last stage, and its f if that is known."""
        epsilon = self.setting.epsilon
        count = math.ceil(math.log(max(_hottest(x, y) / epsilon, 1.0), _COOLING))
        known, partner = x.merged(_MERGED_WITHIN * epsilon * _COOLING**count), None
        f: Floats | None = None
        setting = replace(self.setting, epsilon=epsilon * _COOLING**count)
        g: Floats = np.zeros(0)
        for stage in range(count, -1, -1):
            cooler = epsilon * _COOLING**stage
            rows, columns = (side.merged(_MERGED_WITHIN * cooler) for side in (x, y))
            fine = rows is x and columns is y
            if fine and not stage:
                break
            if columns is not partner:
                g = self._extended(columns, known, f, setting)
            enough = max(self.setting.tolerance, _FINE_ENOUGH if fine else _COARSE_ENOUGH)
            setting = replace(self.setting, epsilon=cooler, tolerance=enough)
            guess = f if rows is known else None
            f, g, *_ = self._run(rows, columns, g, guess, setting, most=_MOST_STAGE_SWEEPS)
            known, partner = rows, columns
        if partner is not y:
            g = self._extended(y, known, f, setting)
        return g, f if known is x else None

    def _extended(self, y: Measure, x: Measure, f: Floats | None, setting: Setting) -> Floats:
        self._count()
        f = np.zeros(len(x)) if f is None else f
        return Kernel(y.points, x, setting, precision(y, x, f, setting)).respond(f)[0]

    def _finish(
        self, x: Measure, y: Measure, g: Floats, f: Floats | None, best: Potentials | None = None
    ) -> Potentials:
        setting = self.setting
        best = best or self._run(x, y, g, f, setting)
        if not best.residual <= setting.tolerance:  # perhaps singles could not see the way on
            best = self._run(x, y, best.g, best.f, replace(setting, singles=False))
        if not best.residual <= setting.tolerance:
            raise SolverError(
                f"Sinkhorn did not converge: after {self.sweeps:,} sweeps the marginals are off by "
                f"{best.residual:.2g}, over the tolerance of {setting.tolerance:g}. "
                + _advice(x, y, setting)
            )
        return best

    def _run(
        self,
        x: Measure,
        y: Measure,
        g: Floats,
        f: Floats | None,
        setting: Setting,
        most: float = math.inf,
        give_up: float = math.inf,
    ) -> Potentials:
        last = min(self.max_sweeps, self.sweeps + most)
        for found in solutions(x, y, g, setting, f, self._count):
            self.report(f"epsilon {setting.epsilon:.3g}, marginals off by {found.residual:.1e}")
            if not setting.tolerance < found.residual < give_up or self.sweeps >= last:
                break
        return found

    def _count(self) -> None:
        self.sweeps += 1

    def _require_digits(self, x: Measure, y: Measure) -> None:
        typical = x.variance + y.variance + float(((x.mean - y.mean) ** 2).sum())
        if not _DOUBLE_ROUNDING * typical / self.setting.epsilon < 1e-2:
            raise SolverError(
                "Sinkhorn cannot converge: rounding alone is as large as epsilon. "
                + _advice(x, y, self.setting)
            )


def _hottest(x: Measure, y: Measure) -> float:
    """An epsilon at which every point sees the other side at once."""
    farthest = max(((a.points - b.mean) ** 2).sum(axis=1).max() for a, b in [(x, y), (y, x)])
    return max((x.variance + y.variance) / x.points.shape[1] / 2, farthest / 100)


def _advice(x: Measure, y: Measure, setting: Setting) -> str:
    return (
        f"Epsilon is {setting.epsilon:g}, where squared distances are about "
        f"{x.variance + y.variance:.3g}. Raise it or scale the points down; for no blur at all, "
        "use transport.solve."
    )
