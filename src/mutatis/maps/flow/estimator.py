"""The estimator that users see."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from mutatis import weighted
from mutatis.arguments import whole_number
from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.jobs import serial_blas
from mutatis.maps.base import PointMap
from mutatis.maps.clouds import Cloud
from mutatis.maps.diagnostic import FEWEST_HELD_OUT, FitDiagnostic, compare
from mutatis.maps.flow.journey import FEW_AXES, Journey
from mutatis.maps.flow.legs import Leg, Stream
from mutatis.pairwise.cells import spatial_order
from mutatis.pairwise.hardware import Hardware
from mutatis.progress import Report, reporting
from mutatis.transport.checks import positive, require_squarable

LossName = Literal["sinkhorn", "entropic", "mmd"]
Method = Literal["shooting", "momenta"]
Start = Literal["gaussian", "shift", "identity"]

_MOST_POINTS, _MOST_POINTS_IN_HIGH_DIMENSION = 50_000, 2000
_MOST_AXES = 500
_MOST_STEPS = 1000
_USUAL, _WILD = 0.99, 5.0  # a quantile of the distances to the median, and a multiple of it
_FAILURES_TO_STOP = 2  # widths in a row that bring held-out points no nearer
_LENIENCE = 1.1  # held-out losses are noisy, and the final fit has more points than the trial


@dataclass(kw_only=True, eq=False, repr=False)
class FlowMap(PointMap):
    """A smooth, invertible map that carries points along velocity fields of Gaussian bumps.

    It minimises a loss between the moved source and the target, plus `regularization` times the
    kinetic energy. The flow is a straight leg, then streams whose kernels halve in width.

    Parameters
    ----------
    sigma : float, optional
        The narrowest kernel is exp(-r^2 / (2 sigma^2)). By default, held-out points choose it.
    loss : {"sinkhorn", "entropic", "mmd"}, default "sinkhorn"
        The Sinkhorn divergence; the biased entropic cost, which shrinks; or the Gaussian MMD.
    epsilon, bandwidth : float, optional
        Of the first two losses, and of the third. By default they follow the kernel's width.
    regularization : float, optional
        By default 1 / n, at which no bump is spent on a single point.
    method : {"shooting", "momenta"}, default "shooting"
        Fit the first momenta of a geodesic, or momenta for each step of time.
    steps : int, default 4
        Of the narrowest stream, at the least. A stream's steps double until none can fold space.
    start : {"gaussian", "shift", "identity"}, default "gaussian"
        The straight leg matches means and covariances, means, or nothing.
    multiscale : bool, default True
        Whether wider streams come before that of a given `sigma`.
    spacing : float, default 0.5
        Between control points, in kernel widths. With 0, every point is one.
    held_out : float, default 0.2
        The share of points kept from a trial fit, to choose `sigma` and to give `diagnostic_`.
        The map itself is then fitted on all of them. With 0 there is no trial.
    max_points : int, optional
        A larger side is sampled. By default 50,000, or 2,000 in over three dimensions.
    max_iter : int, default 100
    tolerance : float, default 0.02
        A stream stops when four iterations gain less than this share of its loss.
    warm_start : bool, default False
        Whether `fit` goes on from the last fit, with any other loss, method or points.
    random_state, n_jobs, device, progress

    Attributes
    ----------
    diagnostic_ : FitDiagnostic or None
        Of the trial fit, on the held-out points. Print it.
    widths_ : list of float
        Of the streams.
    n_iter_ : int

    Examples
    --------
    >>> x = np.random.default_rng(0).uniform(size=(300, 1))
    >>> flow = FlowMap().fit(x, x**2)
    >>> np.allclose(flow.transform([0.5, 0.9]), [0.25, 0.81], atol=0.02)
    True
    """

    sigma: float | None = None
    loss: LossName = "sinkhorn"
    epsilon: float | None = None
    bandwidth: float | None = None
    regularization: float | None = None
    method: Method = "shooting"
    steps: int = 4
    start: Start = "gaussian"
    multiscale: bool = True
    spacing: float = 0.5
    held_out: float = 0.2
    max_points: int | None = None
    max_iter: int = 100
    tolerance: float = 0.02
    warm_start: bool = False
    random_state: int = 0
    n_jobs: int | None = None
    device: str = "cpu"
    progress: bool = True

    def transform(self, points: ArrayLike, time: float = 1.0) -> Floats:
        """Where points like those of `x` are at `time`, from 0 to 1."""
        return self._forward(self._checked(points), time).reshape(np.shape(points))

    def inverse_transform(self, points: ArrayLike, time: float = 1.0) -> Floats:
        """Where the points that are here at `time` began."""
        return self._backward(self._checked(points), time).reshape(np.shape(points))

    def kinetic_energies(self) -> list[Floats]:
        """For each stream, its energy at each step. Along a geodesic it stays the same."""
        check_is_fitted(self, "legs_")
        return [leg.energies() for leg in self.legs_ if isinstance(leg, Stream)]

    @property
    def widths_(self) -> list[float]:
        return [leg.sigma for leg in self.legs_ if isinstance(leg, Stream)]

    def _fit(self, source: Cloud, target: Cloud) -> None:
        self._check(source, target)
        rng = np.random.default_rng(self.random_state)
        low = source.points.shape[1] <= FEW_AXES
        most = self.max_points or (_MOST_POINTS if low else _MOST_POINTS_IN_HIGH_DIMENSION)
        source, target = (_bulk(cloud, most, rng) for cloud in (source, target))
        with reporting("Registering", self.progress) as report, serial_blas():
            journey, diagnostic = Journey(self, source, target, report), None
            if self.warm_start and hasattr(self, "legs_"):
                self._resume(journey)
            else:
                sigma, diagnostic = self._trial(source, target, rng, report)
                journey.set_out()
                list(journey.streams(journey.widths(sigma)))
        self.legs_: list[Leg] = journey.legs
        self.diagnostic_, self.n_iter_ = diagnostic, journey.iterations
        # Time is shared so that points keep an even pace.
        travels = np.array(journey.travels) + 1e-3 * (sum(journey.travels) or 1.0)
        self.times_: Floats = np.append(0.0, np.cumsum(travels) / np.cumsum(travels)[-1:])

    def _trial(
        self, source: Cloud, target: Cloud, rng: np.random.Generator, report: Report
    ) -> tuple[float | None, FitDiagnostic | None]:
        """The narrowest width that does not harm held-out points, and how well they then land."""
        (x, held_x), (y, held_y) = (c.hold_out(self.held_out, rng) for c in (source, target))
        if min(len(c.points) for c in (x, y, held_x, held_y)) < FEWEST_HELD_OUT:
            return self.sigma, None
        journey = Journey(self, x, y, lambda detail: report(f"trial, {detail}"))
        journey.set_out()
        moved = Cloud(_along(journey.legs, held_x.points, journey.hardware), held_x.weights)
        best = kept = moved
        chosen, failures = None, 0
        for stream in journey.streams(journey.widths(self.sigma)):
            moved = Cloud(_along([stream], moved.points, journey.hardware), held_x.weights)
            choosing = chosen and not self.sigma
            now, before = (
                journey.divergence(c, held_y, stream.sigma) if choosing else 0.0
                for c in (moved, best)
            )
            best, failures = (moved, 0) if now <= before else (best, failures + 1)
            if now <= _LENIENCE * before:
                kept, chosen = moved, stream.sigma
            if failures == _FAILURES_TO_STOP:
                break
        fitted_on = 1 / sum(1 / weighted.effective_size(c.weights) for c in (x, y))
        return chosen, compare(kept, held_y, self.random_state, fitted_on)

    def _resume(self, journey: Journey) -> None:
        self._checked(journey.source.points)
        last = self.legs_[-1] if self.widths_ else None
        again = last if isinstance(last, Stream) and self.sigma in (None, last.sigma) else None
        for leg in self.legs_[:-1] if again else self.legs_:
            journey.follow(leg)
        for sigma in [again.sigma] if again else journey.widths(self.sigma)[-1:]:
            journey.add_stream(sigma, last=True, start=again)

    def _forward(self, points: Floats, time: float = 1.0) -> Floats:
        order, hardware = spatial_order(points)[0], Hardware.of(self.n_jobs, self.device)
        moved = points[order]
        for leg, share in self._shares(time):
            moved = leg.move(moved, share, hardware)
        return moved[np.argsort(order)]

    def _backward(self, points: Floats, time: float = 1.0) -> Floats:
        order, hardware = spatial_order(points)[0], Hardware.of(self.n_jobs, self.device)
        moved = points[order]
        for leg, share in reversed(self._shares(time)):
            moved = leg.move_back(moved, share, hardware)
        return moved[np.argsort(order)]

    def _shares(self, time: float) -> list[tuple[Leg, float]]:
        if not isinstance(time, Real) or not 0 <= time <= 1:
            raise InputError(f"`time` is {time!r}. Give a number from 0 to 1.")
        shares = np.minimum((time - self.times_[:-1]) / np.diff(self.times_), 1.0)
        return [(leg, share) for leg, share in zip(self.legs_, shares, strict=True) if share > 0]

    def _check(self, source: Cloud, target: Cloud) -> None:
        for name, choices in ("loss", LossName), ("method", Method), ("start", Start):
            if getattr(self, name) not in get_args(choices):
                raise InputError(
                    f"`{name}` is {getattr(self, name)!r}. "
                    f"Choose from {', '.join(get_args(choices))}."
                )
        for name in "sigma", "epsilon", "bandwidth":
            if getattr(self, name) is not None:
                positive(getattr(self, name), name)
        if self.regularization:
            positive(self.regularization, "regularization")
        for name in "spacing", "tolerance", "held_out":
            if getattr(self, name) != 0:
                positive(getattr(self, name), name)
        whole_number("`steps`", self.steps, 1, _MOST_STEPS)
        whole_number("`max_iter`", self.max_iter, 0)
        whole_number("`random_state`", self.random_state, 0)
        if self.max_points is not None:
            whole_number("`max_points`", self.max_points, 1)
        if self.held_out >= 1:
            raise InputError(f"`held_out` is {self.held_out!r}. Give a share under 1, such as 0.2.")
        unused = "epsilon" if self.loss == "mmd" else "bandwidth"
        if getattr(self, unused) is not None:
            raise InputError(
                f"The loss {self.loss!r} has no `{unused}`. Leave it out, or change `loss`."
            )
        if (axes := source.points.shape[1]) > _MOST_AXES:
            raise InputError(
                f"The points have {axes:,} columns, over the limit of {_MOST_AXES}. Use fewer."
            )
        require_squarable(source.points, target.points)


def _bulk(cloud: Cloud, most: int, rng: np.random.Generator) -> Cloud:
    """A sample, without the rare wild points that would set every scale and drag the rest."""
    if len(cloud.points) > most:
        cloud = cloud.split(1, most, rng)[0]
    radii = np.linalg.norm(cloud.points - np.median(cloud.points, axis=0), axis=1)
    usual = np.quantile(radii, _USUAL, weights=cloud.weights, method="inverted_cdf")
    return cloud.take(np.flatnonzero(radii <= _WILD * usual)) if usual else cloud


def _along(legs: list[Leg], points: Floats, hardware: Hardware) -> Floats:
    for leg in legs:
        points = leg.move(points, 1.0, hardware)
    return points
