"""Smooth the displacements of exact plans into a map."""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from mutatis import transport
from mutatis.arrays import Floats
from mutatis.maps.base import Cloud, PointMap
from mutatis.maps.fields import Dictionary, Field, Moments, greedy_path
from mutatis.maps.gaussian import ShiftMap

_FEWEST_POINTS = 150
_BLOCK = 1000
_MATCHINGS = 3
_CHECKPOINTS = [2, 4, 8, 16, 32, 64, 128, 256]
_ENOUGH_EVIDENCE = 4.0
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
    evidence_ : float
        The held-out agreement, in standard errors. Under 4, only `start` is applied.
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
        self.evidence_ = 0.0
        if min(len(source.points), len(target.points)) < _FEWEST_POINTS:
            return
        rng = np.random.default_rng(self.random_state)
        hint = (target.mean() - source.mean())[:moving]
        source = source.split(1, 8 * _BLOCK, rng)[0]
        started = Cloud(self._forward(source.points), source.weights)
        dictionary = Dictionary(started.points, moving, hint, rng)
        halves = zip(
            started.split(2, 4 * _BLOCK, rng), target.split(2, 4 * _BLOCK, rng), strict=True
        )
        moves = [_debiased_moves(own, other, moving, rng) for own, other in halves]
        self.evidence_, coefficients = _cross_fitted(dictionary, moves)
        if self.evidence_ >= _ENOUGH_EVIDENCE:
            self.field_ = Field(dictionary, coefficients)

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
    count = len(own.points)
    size = min(count // 2, len(other.points), _BLOCK)
    totals, visits = np.zeros((count, own.points.shape[1])), np.zeros(count)
    for _ in range(_MATCHINGS):
        blocks = rng.permutation(count)[: 2 * size].reshape(2, size)
        strangers = np.resize(rng.permutation(len(other.points)), (2, size))
        twins = _coupling(own.take(blocks[0]), own.take(blocks[1]))
        for block, twin_block, plan, rows in zip(
            blocks, blocks[::-1], (twins, twins.T), strangers, strict=True
        ):
            partners = _coupling(own.take(block), other.take(rows))
            totals[block] += _images(partners, other.points[rows])
            totals[block] -= _images(plan, own.points[twin_block])
            visits[block] += 1
    seen = np.flatnonzero(visits)
    return _Moves(own.take(seen), totals[seen, :moving] / visits[seen, None])


def _coupling(a: Cloud, b: Cloud) -> Floats:
    plan: Floats = transport.solve(a.points, b.points, a.weights, b.weights, n_jobs=1).matrix
    return plan


def _images(plan: Floats, points: Floats) -> Floats:
    return np.asarray(plan @ points / np.maximum(plan.sum(axis=1), 1e-300)[:, None])


def _cross_fitted(dictionary: Dictionary, halves: list[_Moves]) -> tuple[float, Floats]:
    """Fit for as many steps as each half's fit still predicts the other half."""
    shapes = [dictionary.shapes(half.cloud.points) for half in halves]
    moments = [
        Moments.of(basis, half.displacements, half.cloud.weights)
        for basis, half in zip(shapes, halves, strict=True)
    ]
    paths = [greedy_path(half, dictionary.directions, _CHECKPOINTS) for half in moments]
    gains = [moments[1].gain(a) + moments[0].gain(b) for a, b in zip(*paths, strict=True)]
    best = int(np.argmax(gains))
    agreement = np.concatenate(
        [(shapes[k] @ paths[1 - k][best] * halves[k].displacements).sum(axis=1) for k in (0, 1)]
    )
    evidence = agreement.mean() * len(agreement) ** 0.5 / (agreement.std() or np.inf)
    pooled = Moments(*((a + b) / 2 for a, b in zip(*moments, strict=True)))
    # Twice the data supports a longer path.
    (coefficients,) = greedy_path(pooled, dictionary.directions, [2 * _CHECKPOINTS[best]])
    return (float(evidence) if gains[best] > 0 else 0.0), coefficients
