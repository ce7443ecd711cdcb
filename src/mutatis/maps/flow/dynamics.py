"""The discrete flow of control points and passengers, and its adjoint, in kernel lengths.

Positions hold the c controls first. Everything moves at v(x) = sum_j k(x, z_j) p_j. Along a
geodesic the momenta p follow Hamilton's equations; otherwise each step has momenta of its own.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mutatis.arrays import Floats
from mutatis.pairwise import gaussian
from mutatis.pairwise.gaussian.formulas import SLOPE
from mutatis.pairwise.hardware import Hardware


class State(NamedTuple):
    """Or its rate of change, or a gradient with respect to it."""

    positions: Floats
    momenta: Floats

    def plus(self, factor: float, other: "State") -> "State":
        return State(
            self.positions + factor * other.positions, self.momenta + factor * other.momenta
        )


class Path(NamedTuple):
    states: list[tuple[State, State]]  # at the start and the middle of each step
    speeds: list[Floats]  # of the controls, at each step's start
    end: Floats
    energy: float


@dataclass(frozen=True)
class Dynamics:
    """`momenta` has shape (1, c, d) for a geodesic, and (steps, c, d) otherwise."""

    steps: int
    geodesic: bool
    hardware: Hardware
    dtype: Any = np.float32
    cutoff: float = -24.0

    def run(self, positions: Floats, momenta: Floats) -> Path:
        duration, state = 1 / self.steps, State(positions, momenta[0])
        states, speeds = [], []
        for step in range(self.steps):
            if not self.geodesic:
                state = State(state.positions, momenta[step])
            rate = self._rate(state)
            middle = state.plus(duration / 2, rate)
            states.append((state, middle))
            speeds.append(rate.positions[: momenta.shape[1]].copy())
            state = state.plus(duration, self._rate(middle))
        energy = np.vdot(momenta, speeds[: len(momenta)]) / len(momenta)
        return Path(states, speeds, state.positions, float(energy))

    def gradient(self, path: Path, at_end: Floats, energy_weight: float) -> Floats:
        """In the momenta, of a loss whose gradient in the last positions is `at_end`."""
        duration, zero = 1 / self.steps, np.zeros_like(path.speeds[0])
        back, by_step = State(at_end, zero), []
        for step in reversed(range(self.steps)):
            start, middle = path.states[step]
            late = self._adjoint(middle, back)
            early = State(late.positions * (duration / 2), late.momenta * (duration / 2))
            # The energy is p . v at the controls, so it adds to the gradient in v and in p.
            share = energy_weight * (float(step == 0) if self.geodesic else duration)
            early.positions[: len(zero)] += share / duration * start.momenta
            back = back.plus(duration, late).plus(duration, self._adjoint(start, early))
            by_step.append(back.momenta + share * path.speeds[step])
            if not self.geodesic:
                back = State(back.positions, zero)
        return np.array(by_step[-1:] if self.geodesic else by_step[::-1])

    def _rate(self, state: State) -> State:
        positions, momenta = state
        carried = np.zeros_like(positions)
        carried[: len(momenta)] = momenta
        bumps = self._pack(positions[: len(momenta)], momenta)
        speeds, pulls = self._sums("field_and_pull", self._pack(positions, carried), bumps)
        return State(speeds, SLOPE * self.geodesic * pulls[: len(momenta)])

    def _adjoint(self, state: State, weights: State) -> State:
        """The gradient in the state of `weights` times its rate."""
        positions, momenta = state
        controls = positions[: len(momenta)]
        bumps, everyone = self._pack(controls, momenta), self._pack(positions, weights.positions)
        in_positions = -SLOPE * self._sums("field_and_pull", everyone, bumps)[1]
        in_momenta, pulls = self._sums("field_and_pull", bumps, everyone)
        in_positions[: len(momenta)] -= SLOPE * pulls
        if self.geodesic:
            pushed = self._pack(controls, momenta, weights.momenta)
            through_momenta, through_controls = self._sums("curvature", pushed, pushed)
            in_momenta = in_momenta + SLOPE * through_momenta
            in_positions[: len(momenta)] += SLOPE * through_controls
        return State(in_positions, in_momenta)

    def _pack(self, points: Floats, *vectors: Floats) -> gaussian.Packed:
        return gaussian.pack(points, *vectors, dtype=self.dtype)

    def _sums(self, formula: str, rows: gaussian.Packed, columns: gaussian.Packed) -> list[Floats]:
        return gaussian.sums(formula, rows, columns.as_columns(), self.hardware, self.cutoff)[1:]
