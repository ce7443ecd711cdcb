"""Smooth the displacements of exact plans into a map."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
from sklearn.base import clone

from mutatis import transport, weighted
from mutatis.arrays import Floats
from mutatis.maps.base import PointMap
from mutatis.maps.clouds import Cloud
from mutatis.maps.discrepancy import sliced_energies
from mutatis.maps.fields import Dictionary, Field, Moments, greedy_path
from mutatis.maps.gaussian import ShiftMap

_FEWEST_POINTS = 150
_BLOCK = 1000
_MATCHINGS = 3
_FIXED_STRETCH = 4.0  # or partners would differ on fixed axes, to save moving the others
_CHECKPOINTS = [2, 4, 8, 16, 32, 64, 128, 256]
_SIGNIFICANCE = 0.01
_STRENGTHS = (1.0, 1.25, 1.5, 2.0, 2.5, 3.0)
_CHECKED_DIRECTIONS = 4
_INVERSE_STEPS = 60


class _Moves(NamedTuple):
    cloud: Cloud
    displacements: Floats


class DisplacementMap(PointMap):
    """A plain map, then a smooth fit to what exact transport would still move.

    In many dimensions a point's partner is mostly noise, and is pulled toward the mean. A partner
    within the point's own cloud, its twin, has the same pull, so the map is fitted to partner
    minus twin. It is kept only as far as one half of the data predicts the other.

    Parameters
    ----------
    start : PointMap, optional
        The plain map; a shift by default.
    n_fixed : int, default 0
        The last `n_fixed` axes do not move, but the displacement may depend on them.
    random_state : int, default 0

    Attributes
    ----------
    p_value_ : float
        Of a test that the clouds no longer differ after `start`. From 0.01 up, only `start` is
        applied.
    """

    def __init__(self, start: PointMap | None = None, n_fixed: int = 0, random_state: int = 0):
        self.start = start
        self.n_fixed = n_fixed
        self.random_state = random_state

    def _fit(self, source: Cloud, target: Cloud) -> None:
        self.moving_ = moving = source.points.shape[1] - self.n_fixed
        self.start_: PointMap = clone(self.start or ShiftMap())
        self.start_.fit_clouds(source.axes(moving), target.axes(moving))
        self.field_: Field | None = None
        self.p_value_ = 1.0
        if min(len(source.points), len(target.points)) < _FEWEST_POINTS:
            return
        rng = np.random.default_rng(self.random_state)
        hint = (target.mean() - source.mean())[:moving]
        source = source.split(1, 8 * _BLOCK, rng)[0]
        started = Cloud(self._forward(source.points), source.weights)
        target = target.split(1, 8 * _BLOCK, rng)[0]
        dictionary = Dictionary(np.vstack([started.points, target.points]), moving, hint, rng)
        self.p_value_ = _p_value(dictionary, started, target)
        if self.p_value_ < _SIGNIFICANCE:
            halves = [cloud.split(2, 4 * _BLOCK, rng) for cloud in (started, target)]
            moves = [_debiased_moves(a, b, moving, rng) for a, b in zip(*halves, strict=True)]
            field = _cross_fitted(dictionary, moves)
            self.field_ = field and _at_full_strength(field, started, target)

    @property
    def reads_fixed_axes(self) -> bool:
        """Whether the fixed axes have any say in where the others go."""
        return self.field_ is not None

    def _forward(self, points: Floats) -> Floats:
        moved = points.copy()
        moved[:, : self.moving_] = self.start_.transform(points[:, : self.moving_])
        if self.field_:
            moved[:, : self.moving_] += self.field_(moved)
        return moved

    def _backward(self, points: Floats) -> Floats:
        moved, moving = points.copy(), self.moving_
        if self.field_:
            for _ in range(_INVERSE_STEPS):
                moved[:, :moving] += (
                    points[:, :moving] - self.field_(moved) - moved[:, :moving]
                ) / 2
        moved[:, :moving] = self.start_.inverse_transform(moved[:, :moving])
        return moved


def _debiased_moves(own: Cloud, other: Cloud, moving: int, rng: np.random.Generator) -> _Moves:
    """Partner minus twin, averaged over random blocks of equal size, which are equally noisy."""
    stretch = np.where(np.arange(own.points.shape[1]) < moving, 1.0, _FIXED_STRETCH)
    near, other = (Cloud(cloud.points * stretch, cloud.weights) for cloud in (own, other))
    count = len(own.points)
    size = min(count // 2, len(other.points), _BLOCK)
    totals, visits = np.zeros((count, own.points.shape[1])), np.zeros(count)
    for _ in range(_MATCHINGS):
        blocks = rng.permutation(count)[: 2 * size].reshape(2, size)
        strangers = np.resize(rng.permutation(len(other.points)), (2, size))
        twins = _coupling(near.take(blocks[0]), near.take(blocks[1]))
        for block, twin_block, plan, rows in zip(
            blocks, blocks[::-1], (twins, twins.T), strangers, strict=True
        ):
            partners = _coupling(near.take(block), other.take(rows))
            totals[block] += _images(partners, other.points[rows])
            totals[block] -= _images(plan, own.points[twin_block])
            visits[block] += 1
    seen = np.flatnonzero(visits)
    return _Moves(own.take(seen), totals[seen, :moving] / visits[seen, None])


def _coupling(a: Cloud, b: Cloud) -> Floats:
    plan: Floats = transport.solve(a.points, b.points, a.weights, b.weights, n_jobs=1).matrix
    return plan


def _images(plan: Floats, points: Floats) -> Floats:
    return plan @ points / np.maximum(plan.sum(axis=1), 1e-300)[:, None]


def _cross_fitted(dictionary: Dictionary, halves: list[_Moves]) -> Field | None:
    """Fit for as many steps as each half's fit still predicts the other half."""
    moments = [
        Moments.of(dictionary.shapes(half.cloud.points), half.displacements, half.cloud.weights)
        for half in halves
    ]
    paths = [greedy_path(half, dictionary.directions, _CHECKPOINTS) for half in moments]
    gains = [moments[1].gain(a) + moments[0].gain(b) for a, b in zip(*paths, strict=True)]
    if max(gains) <= 0:
        return None
    pooled = Moments(*((a + b) / 2 for a, b in zip(*moments, strict=True)))
    steps = 2 * _CHECKPOINTS[int(np.argmax(gains))]  # twice the data supports a longer path
    return Field(dictionary, greedy_path(pooled, dictionary.directions, [steps])[0])


def _at_full_strength(field: Field, started: Cloud, target: Cloud) -> Field:
    """Noisy matching shows only part of a displacement. Scale it up while the fit improves."""
    moving, pushes = field.dictionary.moving, field(started.points)
    directions = np.linalg.eigh(pushes.T @ pushes)[1][:, -_CHECKED_DIRECTIONS:]

    def misfit(strength: float) -> float:
        moved = Cloud(started.points[:, :moving] + strength * pushes, started.weights)
        return float(sliced_energies(moved, target.axes(moving), directions).sum())

    return field._replace(coefficients=field.coefficients * min(_STRENGTHS, key=misfit))


def _p_value(dictionary: Dictionary, a: Cloud, b: Cloud) -> float:
    """Compare the clouds' means of every shape, and of every shape times every direction."""
    moving, centre = dictionary.moving, a.mean()
    means, variances = [], []
    for cloud in a, b:
        # One direction was chosen for its difference in means, so that difference cannot count.
        points = cloud.points.copy()
        points[:, :moving] += (centre - cloud.mean())[:moving]
        shapes, shares = dictionary.shapes(points).T, cloud.weights / cloud.weights.sum()
        along = (points - centre)[:, :moving] @ dictionary.directions
        factors = np.column_stack([np.ones(len(along)), along])
        means.append((shapes * shares) @ factors)
        variances.append(np.maximum((shapes**2 * shares) @ factors**2 - means[-1] ** 2, 0))
    sizes = [weighted.effective_size(cloud.weights) for cloud in (a, b)]
    # The smaller cloud may miss a rare shape altogether, so its variance has a floor.
    pooled = np.average(variances, axis=0, weights=sizes)
    errors = np.sqrt(sum(np.maximum(v, pooled) / n for v, n in zip(variances, sizes, strict=True)))
    largest = (np.abs(means[0] - means[1]) / (errors + 1e-9 * errors.max() + 1e-300)).max()
    return min(1.0, float(2 * ndtr(-largest) * errors.size))
