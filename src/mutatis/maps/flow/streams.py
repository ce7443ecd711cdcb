"""Fit one stream: the momenta of one kernel width, for one loss."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from mutatis.arrays import Floats
from mutatis.descent import Point, descend
from mutatis.maps.clouds import Cloud
from mutatis.maps.flow.controls import preconditioner, smooth
from mutatis.maps.flow.dynamics import Dynamics
from mutatis.maps.flow.legs import Stream, kernel_length
from mutatis.progress import Report
from mutatis.transport.entropic.losses import Loss

_STEEPEST = 0.5
_MOST_STEPS = 64
_PATIENCE = 4
_ASTRAY = 10.0


@dataclass
class StreamFit:
    source: Cloud  # in spatial order
    loss: Loss
    farthest: float  # no target is farther than this from the source's mean
    regularization: float
    dynamics: Dynamics
    max_iter: int
    tolerance: float
    rng: np.random.Generator
    report: Report
    iterations: int = 0

    def improve(self, stream: Stream) -> Stream:
        """A better stream with the same controls, in as many steps as keep it invertible."""
        self.sigma, self.origin, self.controls = stream.sigma, stream.origin, stream.controls[0, 0]
        self.length = kernel_length(self.sigma)
        points = (self.source.points - self.origin) / self.length
        self.positions = np.vstack([self.controls, points])
        self.precondition = preconditioner(
            self.controls,
            Cloud(points, self.source.weights),
            self.regularization,
            self.dynamics.hardware,
        )
        self.dynamics = replace(self.dynamics, steps=max(self.dynamics.steps, len(stream.controls)))
        momenta = self._descend(self._momenta_of(stream))
        while (stream := self._stream(momenta)).steepness(
            self.rng, self.dynamics.hardware
        ) > _STEEPEST:
            if self.dynamics.steps < _MOST_STEPS:
                self.dynamics = replace(self.dynamics, steps=2 * self.dynamics.steps)
                momenta = self._descend(self._momenta_of(stream))
            else:
                momenta = 0.8 * momenta
        return stream

    def _momenta_of(self, stream: Stream) -> Floats:
        if self.dynamics.geodesic:
            return stream.momenta[:1, 0]
        steps = self.dynamics.steps
        return stream.momenta[np.arange(steps) * len(stream.momenta) // steps, 1]

    def _descend(self, momenta: Floats) -> Floats:
        shape, count, area = momenta.shape, len(self.controls), self.length**2

        bounds = _ASTRAY * (1 + np.abs(self.positions).max() + self.farthest / self.length)

        def precondition(gradient: Floats) -> Floats:
            return (len(momenta) * self.precondition(gradient.reshape(shape))).ravel()

        def evaluate(position: Floats) -> Point:
            path = self.dynamics.run(self.positions, position.reshape(shape))
            if not np.abs(path.end).max() < bounds:  # too long a step makes the dynamics explode
                return Point(position, np.inf, np.zeros_like(position), precondition)
            value, slope = self.loss(
                path.end[count:] * self.length + self.origin, self.source.weights
            )
            at_end = np.vstack([np.zeros_like(self.controls), slope / self.length])
            gradient = self.dynamics.gradient(path, at_end, self.regularization).ravel()
            return Point(
                position, value / area + self.regularization * path.energy, gradient, precondition
            )

        def travel(step: Floats) -> float:
            speeds = smooth(self.controls, step.reshape(shape).mean(axis=0), self.dynamics.hardware)
            return float(np.linalg.norm(speeds, axis=1).max())

        most = max(self.max_iter - self.iterations, min(self.max_iter, _PATIENCE))
        first, recent = evaluate(momenta.ravel()), deque[float](maxlen=_PATIENCE + 1)
        for done, point in enumerate(descend(evaluate, first, reach=1.0, length=travel)):
            self.report(f"width {self.sigma:.3g}, iteration {done}, loss {point.value * area:.3g}")
            recent.append(point.value)
            stake = min(abs(point.value), first.value - point.value)
            stalled = done >= _PATIENCE and recent[0] - point.value <= self.tolerance * stake
            if stalled or done >= most:
                break
        self.iterations += done
        return point.position.reshape(shape)

    def _stream(self, momenta: Floats) -> Stream:
        states = np.array(self.dynamics.run(self.controls, momenta).states)
        return Stream(self.sigma, self.origin, states[:, :, 0].copy(), states[:, :, 1].copy())
