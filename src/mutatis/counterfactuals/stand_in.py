"""A fitted stand-in for whatever produced the recorded outcomes.

It is a linear model, with products of features, slopes for each group and boosted trees added one
by one, each only if held-out rows clearly gain.
"""

import copy
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.pairwise.batches import in_batches
from mutatis.tables.codes import LevelCode
from mutatis.tables.population import People, Population

FOLDS = 3
_MOST_FITTED = 60_000
_FEWEST_FOR_TREES = 200
_MOST_TERMS = 400
_MOST_PRODUCTS = 20
_MOST_TREE_LEVELS = 250
_CLEAR_GAIN = 2.5  # standard errors
_NEGLIGIBLE = 1e-4  # of a loss that starts at about 1
_SUREST = 30.0  # in log-odds


@dataclass(frozen=True)
class Recipe:
    penalty: float = 1.0
    products: tuple[tuple[int, int], ...] = ()
    group_slopes: bool = False
    trees: Literal["none", "blind", "aware"] = "none"  # whether they may read the group
    tree_count: int | None = None  # by default, stop when some rows set aside gain no more


class StandIn:
    """Predicts a score, or the log-odds of a 0/1 decision.

    Attributes
    ----------
    explained : held-out R²; for a decision, that of the Brier score.
    """

    def __init__(self, population: Population, targets: Floats, *, binary: bool) -> None:
        self.population, self.targets, self.binary = population, targets, binary
        self.weights = population.weights / population.weights.mean()
        # One extreme row would tilt a line through all the others. Trees still learn from it.
        self.trust = np.where(population.encoder.is_extreme(population.people.values), 1e-4, 1.0)
        self.strata = LevelCode.fit(
            population.people.stratum.astype(float), len(population.strata.keys)
        )
        rng = np.random.default_rng(population.random_state)
        # Dealt out in turn within each group, so that every fit sees every group.
        shuffled = rng.permutation(len(targets))
        self.fold = np.empty(len(targets), np.int64)
        dealt = shuffled[np.argsort(population.people.group[shuffled], kind="stable")]
        self.fold[dealt] = np.arange(len(targets)) % FOLDS
        training = [shuffled[self.fold[shuffled] != k][:_MOST_FITTED] for k in range(FOLDS)]
        first = self._choose(training[0], shuffled[self.fold[shuffled] == 0][:_MOST_FITTED])
        self.recipe = replace(first.recipe, tree_count=first.trees and first.trees.n_iter_)
        if binary:  # a probability fitted on a person's own decision would lean towards it
            self.fits = [first, *(_Fit(self, self.recipe, rows) for rows in training[1:])]
            judged = np.arange(len(targets))
        else:
            self.fits = [_Fit(self, self.recipe, shuffled[:_MOST_FITTED])]
            judged, self.fold = np.flatnonzero(self.fold == 0), np.zeros_like(self.fold)
        held_out = expit(self.own) if binary else first.of(population.people, judged)
        self.explained = _r_squared(held_out, targets[judged], (self.weights * self.trust)[judged])

    @cached_property
    def own(self) -> Floats:
        """The prediction for each member of the population."""
        return self(np.arange(len(self.fold)), self.population.people)

    def extended(self, population: Population, among_fitted: Ints | None) -> "StandIn":
        """For other people. Those who were fitted on keep the fit that never saw them."""
        other = copy.copy(self)
        vars(other).pop("own", None)
        other.population, other.fold = population, np.zeros(len(population.rows), np.int64)
        if among_fitted is not None:
            other.fold[among_fitted >= 0] = self.fold[among_fitted[among_fitted >= 0]]
        return other

    def __call__(self, members: Ints, people: People) -> Floats:
        """Score some members of the population, as `people` describes them."""
        scores = np.empty(len(members))
        for fold, positions in weighted.members(self.fold[members]).items():
            scores[positions] = self.fits[fold].of(people, positions)
        return scores

    def _choose(self, training: Ints, held_out: Ints) -> "_Fit":
        people, targets = self.population.people.take(held_out), self.targets[held_out]

        def losses(fit: _Fit) -> Floats:
            scores = fit(people)
            misses = (
                np.logaddexp(0, scores) - targets * scores
                if self.binary
                else (scores - targets) ** 2
            )
            return misses * (self.weights * self.trust)[held_out]

        best = _Fit(self, Recipe(), training)
        least = losses(best)

        def consider(margin: float, **change: Any) -> bool:
            nonlocal best, least
            fit = _Fit(self, replace(best.recipe, **change), training)
            gains = least - (missed := losses(fit))
            if better := gains.mean() > margin * gains.std() / len(gains) ** 0.5 + _NEGLIGIBLE:
                best, least = fit, missed
            return bool(better)

        if len(held_out) < 10:
            return best
        consider(0, penalty=0.01) or consider(0, penalty=30.0)
        for _ in range(2):
            found = best.promising_products(training)
            if not found or not consider(1, products=best.recipe.products + found):
                break
        groups = len(self.population.groups.keys)
        if groups * self.population.encoder.width <= _MOST_TERMS:
            consider(_CLEAR_GAIN, group_slopes=True)
        if len(training) >= _FEWEST_FOR_TREES and least.mean() > 10 * _NEGLIGIBLE:
            consider(0.5, trees="blind")
            if consider(_CLEAR_GAIN, trees="aware") and best.recipe.group_slopes:
                consider(0, group_slopes=False)
        return best


def _r_squared(predictions: Floats, targets: Floats, weights: Floats) -> float:
    if not np.ptp(targets):
        return 1.0
    total = weighted.mean((targets - weighted.mean(targets, weights)) ** 2, weights)
    return 1 - weighted.mean((targets - predictions) ** 2, weights) / total


class _Fit:
    def __init__(self, owner: StandIn, recipe: Recipe, rows: Ints) -> None:
        self.owner, self.recipe = owner, recipe
        self.linear: Any = None
        self.trees: Any = None
        people, targets = owner.population.people.take(rows), owner.targets[rows]
        weights = owner.weights[rows]
        mean = weighted.mean(targets, weights)
        self.constant = float(logit(np.clip(mean, 1e-9, 1 - 1e-9))) if owner.binary else mean
        if not np.ptp(targets):
            return
        terms = self._terms(people)
        with warnings.catch_warnings():
            # A fit that stops early or is ill-conditioned is judged on held-out rows anyway.
            warnings.simplefilter("ignore")
            self.linear = self._linear_model().fit(
                np.hstack(terms), targets, sample_weight=weights * owner.trust[rows]
            )
        rarest = min(targets.sum(), len(targets) - targets.sum()) if owner.binary else len(targets)
        if recipe.trees != "none" and rarest >= 20:
            scores = self._linear_scores(terms)
            wanted = targets if owner.binary else targets - scores
            inputs = self._tree_inputs(people, scores)
            self.filled = ~np.isnan(inputs).all(axis=0)
            self.trees = self._tree_model().fit(
                inputs[:, self.filled], wanted, sample_weight=weights if np.ptp(weights) else None
            )

    def __call__(self, people: People) -> Floats:
        if self.linear is None:
            return np.full(len(people.group), self.constant)
        scores = self._linear_scores(self._terms(people))
        if self.trees is not None:
            inputs = self._tree_inputs(people, scores)[:, self.filled]
            if self.owner.binary:
                # Trees are flat where the linear model is sure; a trace of it keeps the order.
                scores = self.trees.decision_function(inputs) + 1e-3 * scores
            else:
                scores = scores + self.trees.predict(inputs)
        return _SUREST * np.tanh(scores / _SUREST) if self.owner.binary else scores

    def of(self, people: People, rows: Ints) -> Floats:
        return in_batches(lambda part: self(people.take(rows[part])), len(rows), _MOST_FITTED)

    def promising_products(self, rows: Ints) -> tuple[tuple[int, int], ...]:
        """Pairs of axes whose product goes with the residuals far beyond chance."""
        points, scores = (
            self.owner.population.points_of(rows),
            self(self.owner.population.people.take(rows)),
        )
        residuals = self.owner.targets[rows] - (expit(scores) if self.owner.binary else scores)
        residuals *= self.owner.trust[rows]
        centred = points - points.mean(axis=0)
        covariances = (centred.T * residuals) @ centred
        noise = np.sqrt((centred.T**2 * residuals**2) @ centred**2)
        strengths = np.triu(np.abs(covariances) / np.maximum(noise, 1e-12))
        order = np.argsort(-strengths, axis=None, kind="stable")[:_MOST_PRODUCTS]
        pairs = [divmod(int(k), len(strengths)) for k in order if strengths.flat[k] > 4]
        return tuple(pair for pair in pairs if pair not in self.recipe.products)

    def _terms(self, people: People) -> list[Floats]:
        """In blocks of columns, which only a fit needs joined."""
        population = self.owner.population
        points = population.encoder.encode(people.values)
        groups = np.eye(len(population.groups.keys))[people.group]
        strata = self.owner.strata.encode(people.stratum.astype(float))
        # Scaled up, so that the penalty hardly shrinks a group's or a stratum's own level.
        blocks = [points, 10 * groups[:, 1:], 3 * strata]
        blocks += [points[:, [a]] * points[:, [b]] for a, b in self.recipe.products]
        if self.recipe.group_slopes:
            blocks += [points * member[:, None] for member in groups.T[1:]]
        return blocks

    def _linear_scores(self, terms: list[Floats]) -> Floats:
        slopes, scores = np.ravel(self.linear.coef_), self.linear.intercept_
        for block in terms:
            scores, slopes = scores + block @ slopes[: block.shape[1]], slopes[block.shape[1] :]
        return np.asarray(scores)

    def _linear_model(self) -> Any:
        if self.owner.binary:
            return LogisticRegression(
                C=1 / self.recipe.penalty, solver="newton-cholesky", tol=1e-5, max_iter=30
            )
        return Ridge(self.recipe.penalty)

    def _tree_inputs(self, people: People, scores: Floats) -> Floats:
        group = people.group * (self.recipe.trees == "aware")
        return np.column_stack([people.values, people.stratum, group, scores])

    def _tree_model(self) -> Any:
        population = self.owner.population
        levels = [len(c.levels) * (c.kind == "category") for c in population.encoder.columns]
        levels += [len(population.strata.keys), len(population.groups.keys), 0]
        categorical = np.array([2 < count <= _MOST_TREE_LEVELS for count in levels])
        kind = (
            HistGradientBoostingClassifier if self.owner.binary else HistGradientBoostingRegressor
        )
        return kind(
            learning_rate=0.15 if self.owner.binary else 0.1,
            max_iter=self.recipe.tree_count or 300,
            max_leaf_nodes=12 if self.owner.binary else 48,
            max_features=0.5 if self.owner.binary else 0.3,
            min_samples_leaf=20 if self.owner.binary else 5,
            l2_regularization=1.0,
            early_stopping=self.recipe.tree_count is None,
            validation_fraction=0.15,
            n_iter_no_change=8,
            categorical_features=categorical[self.filled],
            random_state=population.random_state,
        )
