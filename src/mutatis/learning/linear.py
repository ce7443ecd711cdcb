"""Scores that are linear in the inputs, or in those and random Fourier features of them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import RBFSampler

from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError
from mutatis.learning.design import Design
from mutatis.learning.losses import Loss, SquaredLoss
from mutatis.learning.pairs import PairSet
from mutatis.learning.penalties import Penalty, Squared
from mutatis.learning.settings import require_choice
from mutatis.pairwise.batches import in_batches

_MOST_STEPS = 200
_MOST_HALVINGS = 40
_TOLERANCE = 1e-10  # of the constant model's loss; one more step then squares the error


@dataclass(frozen=True)
class Waves:
    """Random Fourier features of a Gaussian kernel."""

    frequencies: Floats
    phases: Floats

    @classmethod
    def draw(cls, points: Floats, params: Mapping[str, Any], random_state: int) -> "Waves":
        for name in params:
            require_choice("A key of learner_params", name, ("n_components", "gamma"))
        defaults = {"n_components": 200, "gamma": 1 / (points.var(axis=0).sum() or 1.0)}
        try:
            sampler = RBFSampler(**{**defaults, **params}, random_state=random_state).fit(points)
        except ValueError as error:
            raise InputError(f"learner_params cannot be used. {error}") from None
        return cls(sampler.random_weights_, sampler.random_offset_)

    def __call__(self, points: Floats) -> Floats:
        return np.cos(points @ self.frequencies + self.phases) * np.sqrt(2 / len(self.phases))


@dataclass(frozen=True)
class LinearScorer:
    weights: Floats  # a row for the intercept, then each input, then each wave; a column a score
    waves: Waves | None = None

    def __call__(self, points: Floats) -> Floats:
        return in_batches(lambda part: _terms(points[part], self.waves) @ self.weights, len(points))


def _terms(points: Floats, waves: Waves | None) -> Floats:
    return np.hstack([np.ones((len(points), 1)), points, *([waves(points)] if waves else [])])


class LinearLearner:
    """Newton's method. Each fit starts from the one before, which changes only its speed."""

    def __init__(
        self,
        pairs: PairSet,
        loss: Loss,
        ridge: float,
        waves: Waves | None = None,
        uncorrelated_with: Ints | None = None,
    ) -> None:
        self.pairs, self.loss, self.waves = pairs, loss, waves
        self.design = Design(pairs, partial(_terms, waves=waves), uncorrelated_with)
        self.basis, count = self.design.basis, len(pairs.shares)
        ridge *= (2 if isinstance(loss, SquaredLoss) else 1) / count
        self.ridge = ridge * self.basis[1:].T @ self.basis[1:]
        constant = loss.best_constant(pairs.shares)
        self.weights = np.zeros((self.basis.shape[1], len(constant)))
        self.weights[0] = constant
        self.scale = pairs.shares @ loss.values(self.design.scores(self.weights)[:count])

    def fit(self, penalty: Penalty) -> tuple[LinearScorer, Floats]:
        """The scorer, and its scores for all the points."""
        objective = self._objective(self.weights, penalty)
        for _ in range(_MOST_STEPS):
            gradient, hessian = self._derivatives(penalty)
            step = _solve(hessian, gradient.T.ravel()).reshape(gradient.T.shape).T
            if (promised := float((gradient * step).sum())) <= _TOLERANCE * self.scale:
                self.weights = self.weights - step * (promised < objective)
                break
            for size in 0.5 ** np.arange(_MOST_HALVINGS):
                reached = self._objective(self.weights - size * step, penalty)
                if reached < objective - size * promised / 10:
                    self.weights, objective = self.weights - size * step, reached
                    break
            else:
                break  # rounding hides any further gain
        else:
            message = f"The fit did not converge in {_MOST_STEPS} steps. Raise `ridge`."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return LinearScorer(self.basis @ self.weights, self.waves), self.design.scores(self.weights)

    def _objective(self, weights: Floats, penalty: Penalty) -> float:
        scores, pairs = self.design.scores(weights), self.pairs
        squares = ((pairs.differences @ scores) ** 2).sum(axis=1)
        return float(
            pairs.shares @ self.loss.values(scores[: len(pairs.shares)])
            + pairs.weights @ penalty.value(squares)
            + (weights * (self.ridge @ weights)).sum() / 2
        )

    def _derivatives(self, penalty: Penalty) -> tuple[Floats, Floats]:
        scores, pairs = self.design.scores(self.weights), self.pairs
        slopes, bends = self.loss.derivatives(scores[: len(pairs.shares)])
        gaps = pairs.differences @ scores
        first, second = penalty.derivatives((gaps**2).sum(axis=1))
        pulls = pairs.differences.T @ ((2 * pairs.weights * first)[:, None] * gaps)
        pulls[: len(slopes)] += pairs.shares[:, None] * slopes
        gradient = self.design.pulled(pulls) + self.ridge @ self.weights
        width, count = self.weights.shape
        hessian = np.zeros((count, width, count, width))
        for j, k in combinations_with_replacement(range(count), 2):
            block = self.design.moments(pairs.shares * bends[:, j, k])
            if isinstance(penalty, Squared):
                block += 2 * (j == k) * penalty.weight * self._pair_moments
            else:
                block += self._moments(2 * (j == k) * first + 4 * second * gaps[:, j] * gaps[:, k])
            hessian[j, :, k] = hessian[k, :, j] = block + (j == k) * self.ridge
        return gradient, hessian.reshape(count * width, -1)

    @cached_property
    def _pair_moments(self) -> Floats:
        return self._moments(np.ones(len(self.pairs.weights)))

    def _moments(self, factors: Floats) -> Floats:
        return self.design.pair_moments(self.pairs.weights * factors)


def _solve(hessian: Floats, gradient: Floats) -> Floats:
    try:
        return linalg.cho_solve(linalg.cho_factor(hessian), gradient)
    except linalg.LinAlgError:  # with no ridge, the data may leave some weights free
        return linalg.lstsq(hessian, gradient)[0]
