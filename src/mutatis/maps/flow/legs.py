"""The legs of a fitted flow. Each moves any point for a share of its time, and back."""

import math
from dataclasses import dataclass

import numpy as np

from mutatis.arrays import Floats
from mutatis.errors import SolverError
from mutatis.pairwise import gaussian
from mutatis.pairwise.gaussian.formulas import SLOPE
from mutatis.pairwise.hardware import Hardware

_CUTOFF = -44.0
_RETURNED = 1e-10  # in kernel lengths
_PLAIN_RETURNS, _MOST_RETURNS = 25, 400
_PROBES, _PROBE_ROUNDS, _PROBE_LENGTH = 3000, 4, 1e-4


def kernel_length(sigma: float) -> float:
    """In this unit, exp(-r^2 / (2 sigma^2)) is 2 ** -r^2."""
    return sigma * math.sqrt(SLOPE)


@dataclass(frozen=True, eq=False)
class Straight:
    """An affine map with a positive definite matrix, so every map on the way to it is one too."""

    source_mean: Floats
    target_mean: Floats
    matrix: Floats

    def move(self, points: Floats, time: float, hardware: Hardware) -> Floats:
        matrix, centre = self._at(time)
        return (points - self.source_mean) @ matrix + centre

    def move_back(self, points: Floats, time: float, hardware: Hardware) -> Floats:
        matrix, centre = self._at(time)
        return (points - centre) @ np.linalg.inv(matrix) + self.source_mean

    def _at(self, time: float) -> tuple[Floats, Floats]:
        matrix = time * self.matrix + (1 - time) * np.eye(len(self.matrix))
        return matrix, time * self.target_mean + (1 - time) * self.source_mean


@dataclass(frozen=True, eq=False)
class Stream:
    """Steps of the midpoint rule through fields of Gaussian bumps.

    `controls` and `momenta` have shape (steps, 2, c, d): the bumps' centres and heights at the
    start and the middle of each step, in kernel lengths from `origin`.
    """

    sigma: float
    origin: Floats
    controls: Floats
    momenta: Floats

    def move(self, points: Floats, time: float, hardware: Hardware) -> Floats:
        scaled = self._scaled(points)
        moved = scaled
        for step, share in self._steps(time):
            moved = moved + self._advance(moved, step, share, hardware)
        return points + (moved - scaled) * kernel_length(self.sigma)

    def move_back(self, points: Floats, time: float, hardware: Hardware) -> Floats:
        """Undo each discrete step itself, so that the inverse is exact and not only close."""
        scaled = self._scaled(points)
        moved = scaled
        for step, share in reversed(self._steps(time)):
            moved = self._undo(moved, step, share, hardware)
        return points + (moved - scaled) * kernel_length(self.sigma)

    def energies(self) -> Floats:
        """The kinetic energy at the start of each step."""
        speeds = (
            self._field(self.controls[k, 0], k, 0, Hardware()) for k in range(len(self.controls))
        )
        scaled = [np.vdot(p, v) for p, v in zip(self.momenta[:, 0], speeds, strict=True)]
        return np.array(scaled) * kernel_length(self.sigma) ** 2

    def steepness(self, rng: np.random.Generator, hardware: Hardware) -> float:
        """How fast a step's displacement changes from place to place, by power iteration.

        Under 1, a step cannot fold space.
        """
        steepest = 0.0
        for step, controls in enumerate(self.controls[:, 0]):
            places = controls[np.linspace(0, len(controls), _PROBES, endpoint=False).astype(int)]
            places = places[:: max(1, _PROBES // (10 * len(controls)))]
            places = places + rng.normal(size=places.shape) / math.sqrt(2 * places.shape[1])
            base, probe = self._advance(places, step, 1.0, hardware), rng.normal(size=places.shape)
            for _ in range(_PROBE_ROUNDS):
                probe *= _PROBE_LENGTH / (np.linalg.norm(probe, axis=1, keepdims=True) + 1e-100)
                probe = self._advance(places + probe, step, 1.0, hardware) - base
            steepest = max(steepest, np.linalg.norm(probe, axis=1).max() / _PROBE_LENGTH)
        return steepest

    def _scaled(self, points: Floats) -> Floats:
        return (points - self.origin) / kernel_length(self.sigma)

    def _steps(self, time: float) -> list[tuple[int, float]]:
        done = time * len(self.controls)
        return [(step, min(1.0, done - step)) for step in range(math.ceil(done))]

    def _advance(self, points: Floats, step: int, share: float, hardware: Hardware) -> Floats:
        duration = 1 / len(self.controls)
        first = self._field(points, step, 0, hardware)
        middle = self._field(points + duration / 2 * first, step, 1, hardware)
        return share * duration * (first + share * (middle - first))

    def _undo(self, ends: Floats, step: int, share: float, hardware: Hardware) -> Floats:
        starts, open_rows = ends.copy(), np.arange(len(ends))
        for turn in range(_MOST_RETURNS):
            here = starts[open_rows]
            miss = self._advance(here, step, share, hardware) - (ends[open_rows] - here)
            starts[open_rows] -= miss if turn < _PLAIN_RETURNS else miss / 2
            open_rows = open_rows[np.abs(miss).max(axis=1) > _RETURNED]
            if not len(open_rows):
                return starts
        raise SolverError(
            f"The flow is too steep to undo at {len(open_rows):,} points. Refit with more `steps`."
        )

    def _field(self, points: Floats, step: int, half: int, hardware: Hardware) -> Floats:
        bumps = gaussian.pack(self.controls[step, half], self.momenta[step, half], dtype=np.float64)
        rows = gaussian.pack(points, dtype=np.float64)
        return gaussian.sums("field", rows, bumps.as_columns(), hardware, _CUTOFF)[1]


Leg = Straight | Stream
