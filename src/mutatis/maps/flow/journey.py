"""Fit a whole flow: a straight leg, then streams from wide to narrow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.maps.clouds import Cloud
from mutatis.maps.flow.controls import spread_out
from mutatis.maps.flow.dynamics import Dynamics
from mutatis.maps.flow.legs import Leg, Straight, Stream, kernel_length
from mutatis.maps.flow.streams import StreamFit
from mutatis.maps.gaussian import POINTS_PER_AXIS, GaussianMap
from mutatis.pairwise.hardware import Hardware
from mutatis.pairwise.neighbours import nearest
from mutatis.progress import Report
from mutatis.transport import EntropicCost, GaussianMMD, SinkhornDivergence
from mutatis.transport.entropic.losses import Loss
from mutatis.transport.entropic.measures import Measure

if TYPE_CHECKING:
    from mutatis.maps.flow.estimator import FlowMap

FEW_AXES = 3
_BLUR = 0.25  # of a stream's width: the finest detail that its loss needs to see
_MOST_WIDTHS = 6
_WIDEST_RATIO = 1e4
_WIDE_STEPS = 4
_MOST_STRETCH = 1e3
_MOST_CONTROLS, _MOST_CONTROLS_IN_HIGH_DIMENSION = 20_000, 300
_HANDOVER = 0.1  # a wide stream stops at this tolerance, as the next one mends what it leaves


@dataclass
class Journey:
    """The legs fitted so far, and where they have taken the source."""

    settings: "FlowMap"
    source: Cloud
    target: Cloud
    report: Report

    def __post_init__(self) -> None:
        self.legs: list[Leg] = []
        self.travels: list[float] = []
        self.iterations = 0
        self.hardware = Hardware.of(self.settings.n_jobs, self.settings.device)
        self.rng = np.random.default_rng(self.settings.random_state)
        self.goal = Measure.of(*self.target)

    def follow(self, leg: Leg) -> None:
        moved = leg.move(self.source.points, 1.0, self.hardware)
        lengths = np.linalg.norm(moved - self.source.points, axis=1)
        self.legs.append(leg)
        self.travels.append(float(np.average(lengths, weights=self.source.weights)))
        self.source = Cloud(moved, self.source.weights)

    def set_out(self) -> None:
        source, target, start = self.source, self.target, self.settings.start
        if start != "identity":
            matrix = (
                _stretch(source, target) if start == "gaussian" else np.eye(source.points.shape[1])
            )
            self.follow(Straight(source.mean(), target.mean(), matrix))

    def widths(self, narrowest: float | None) -> list[float]:
        """Halving from the size of the clouds, to `narrowest` or to the spacing of the points."""
        apart = ((self.source.mean() - self.target.mean()) ** 2).sum()
        widest = math.sqrt(apart + max(self.goal.variance, np.trace(self.source.covariance())))
        if narrowest is not None:
            if widest and not 1 / _WIDEST_RATIO < narrowest / widest < _WIDEST_RATIO:
                raise InputError(
                    f"`sigma` is {narrowest:g}, where the clouds are about {widest:.3g} across. "
                    "Give it in the points' own unit, or leave it out."
                )
            count = (
                max(0, round(math.log2(max(widest / narrowest, 1.0))))
                if self.settings.multiscale
                else 0
            )
            return [narrowest * 2.0**k for k in range(count, -1, -1)]
        if not widest:
            return []
        sample = self.goal.points[:: 1 + len(self.goal) // 500]
        spacing = np.median(nearest(sample, self.goal.points, 2, self.hardware)[1][:, -1])
        halves = (widest / 2**k for k in range(1, _MOST_WIDTHS))
        return [widest, *(width for width in halves if width > 1.5 * spacing)]

    def streams(self, widths: list[float]) -> Iterator[Stream]:
        for sigma in widths:
            yield self.add_stream(sigma, last=sigma == widths[-1])

    def add_stream(self, sigma: float, last: bool, start: Stream | None = None) -> Stream:
        settings = self.settings
        source, goal = Measure.of(*self.source), self.goal
        asked = settings.bandwidth if settings.loss == "mmd" else settings.epsilon
        if not (last and asked):
            source, goal = (side.merged(0.1 * (_BLUR * sigma) ** 2) for side in (source, goal))
        loss, unit = self._loss(goal, sigma, asked, last)
        regularization = settings.regularization
        steps = settings.steps if last else min(settings.steps, _WIDE_STEPS)
        fit = StreamFit(
            Cloud(source.points, source.masses),
            loss,
            float(np.linalg.norm(goal.points - source.mean, axis=1).max()),
            unit / len(self.source.points) if regularization is None else regularization,
            Dynamics(steps, settings.method == "shooting", self.hardware),
            settings.max_iter,
            settings.tolerance if last else max(settings.tolerance, _HANDOVER),
            self.rng,
            self.report,
        )
        stream = fit.improve(start or self._at_rest(source, sigma))
        self.iterations += fit.iterations
        self.follow(stream)
        return stream

    def divergence(self, source: Cloud, target: Cloud, sigma: float) -> float:
        """Between other points, at the detail that streams of this width can mend."""
        loss = SinkhornDivergence(
            *target, epsilon=(_BLUR * sigma) ** 2, tolerance=1e-3, **self.hardware.options
        )
        return loss.value(*source)

    def _loss(
        self, goal: Measure, sigma: float, asked: float | None, last: bool
    ) -> tuple[Loss, float]:
        """And what it gains, roughly, when all the mass comes nearer by a unit of length."""
        floor = 0.0 if last and asked else _BLUR * sigma
        if self.settings.loss == "mmd":
            bandwidth = max(asked or 0.0, 2 * floor)
            loss = GaussianMMD(
                goal.points, goal.masses, bandwidth=bandwidth, **self.hardware.options
            )
            return loss, 1 / max(goal.variance, bandwidth**2)
        epsilon = max(asked or 0.0, floor**2)
        kind = SinkhornDivergence if self.settings.loss == "sinkhorn" else EntropicCost
        # Under a large epsilon the loss is tiny, and the solver is quick to be exact.
        tolerance = float(np.clip(3e-5 * goal.variance / epsilon, 1e-7, 1e-2))
        return kind(
            goal.points, goal.masses, epsilon=epsilon, tolerance=tolerance, **self.hardware.options
        ), 1.0

    def _at_rest(self, source: Measure, sigma: float) -> Stream:
        low = source.points.shape[1] <= FEW_AXES
        most = _MOST_CONTROLS if low else _MOST_CONTROLS_IN_HIGH_DIMENSION
        controls = spread_out(source.points, self.settings.spacing * sigma, most)
        scaled = np.broadcast_to(
            (controls - source.mean) / kernel_length(sigma), (1, 2, *controls.shape)
        )
        return Stream(sigma, source.mean, scaled, np.zeros_like(scaled))


def _stretch(source: Cloud, target: Cloud) -> Floats:
    """The Gaussian map's matrix, kept invertible even if a cloud is flat."""
    dimension = source.points.shape[1]
    sizes = [np.trace(cloud.covariance()) for cloud in (source, target)]
    ratio = math.sqrt(sizes[1] / sizes[0]) if min(sizes) > 0 else 1.0
    if min(len(source.points), len(target.points)) < POINTS_PER_AXIS * dimension or not min(sizes):
        return ratio * np.eye(dimension)
    matrix = GaussianMap().fit_clouds(source, target).matrix_
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    return (vectors * np.clip(values, ratio / _MOST_STRETCH, ratio * _MOST_STRETCH)) @ vectors.T
