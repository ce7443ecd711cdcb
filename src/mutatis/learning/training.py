"""One table and one set of pairs, trained on at any number of strengths."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals import CounterfactualModel
from mutatis.errors import InputError
from mutatis.jobs import thread_count
from mutatis.learning import parity
from mutatis.learning.boosting import TreeLearner
from mutatis.learning.examples import GIVEN_GROUP, Examples
from mutatis.learning.inputs import Inputs
from mutatis.learning.linear import LinearLearner, LinearScorer, Waves
from mutatis.learning.losses import LogLoss, Loss, SquaredLoss
from mutatis.learning.pairs import PairSet, pair_up
from mutatis.learning.penalties import Hinge, Penalty, Squared
from mutatis.learning.predictor import Predictor, Scorer
from mutatis.learning.rates import class_rates, offsets_for
from mutatis.learning.settings import Settings, require_amount
from mutatis.tables.frames import Frame, as_list

_CONSTANT_SPREAD = 0.02  # of the unpenalised scores' spread
_CONSTANT_RATE = 0.999
_FOLDS = 3
_GUESSING_TREES = {"num_leaves": 8}
_HINGE_WIDTH = 0.005  # of the unpenalised scores' spread
# Of a plain shift, the hinge then leaves a fifth at strength 4, as the square does.
_HINGE_FACTOR = 0.4


class Training:
    def __init__(
        self,
        settings: Settings,
        examples: Examples,
        *,
        are_classes: bool,
        keep_rate: bool = False,
        max_gap: float | None = None,
    ) -> None:
        settings._check()
        self.settings, self.keep_rate, self.max_gap = settings, keep_rate, max_gap
        self.model = fitted_model(settings, examples.frame)
        self.population = population = self.model.population_
        self.inputs = Inputs.fit(population, self.model.scale, use_group=settings.use_group)
        self.classes, self.loss = _loss(examples.targets[population.rows], are_classes)
        if max_gap is not None:
            require_amount("max_gap", max_gap)
            if self.classes is None or len(self.classes) != 2:
                raise InputError("max_gap needs two classes. Merge some, or leave it unset.")
        self.pairs = pair_up(self.model, self.inputs, debiased=settings.pairs == "debiased")
        self.shares = self.pairs.shares
        self.learner = self._learner(self.pairs, self.loss, {})
        self._free_scorer: Scorer
        self._free_scorer, self.unpenalised_scores = self.learner.fit(Squared(0.0))

    def penalty(self, strength: float, raw_lambda: float | None = None) -> Penalty:
        weight = strength * self.lambda_unit if raw_lambda is None else raw_lambda
        if self.settings.penalty == "squared" or not weight:
            return Squared(weight)
        width = _HINGE_WIDTH * (self._spread(self.unpenalised_scores) or 1.0)
        return Hinge(weight, self.settings.tolerance, width)

    @cached_property
    def lambda_unit(self) -> float:
        """The lambda of strength 1, at which the loss and the penalty resist a gap equally."""
        groups = np.bincount(self.population.people.group, self.shares)
        balance = (1 - groups @ groups) / (2 * (len(groups) - 1))  # p0 p1, for two groups
        unit = balance * self._curvature() / 2
        if self.settings.penalty == "hinge":
            squares = ((self.pairs.differences @ self.unpenalised_scores) ** 2).sum(axis=1)
            unit *= _HINGE_FACTOR * np.sqrt(np.average(squares, weights=self.pairs.weights))
        return float(unit)

    def fair(self, strength: float, raw_lambda: float | None = None) -> Predictor:
        penalty = self.penalty(strength, raw_lambda)
        scorer, scores = self.learner.fit(penalty)
        predictor = self._predictor(scorer, scores, penalty.weight)
        if self.max_gap is None or predictor.is_constant:
            return predictor
        logits = scores[: len(self.shares), 0] + predictor.offsets[0]
        return replace(predictor, group_shifts=self._group_shifts(logits, self.max_gap))

    def unpenalised(self) -> Predictor:
        return self._predictor(self._free_scorer, self.unpenalised_scores, 0.0)

    def constant(self) -> Predictor:
        best = self.loss.best_constant(self.shares)
        scorer = LinearScorer(np.vstack([best, np.zeros((self.pairs.points.shape[1], len(best)))]))
        return Predictor(self.inputs, scorer, np.zeros(len(best)), self.classes, 0.0, True)

    def uncorrelated(self) -> Predictor:
        """Zafar's baseline. It constrains weights, so for trees it is the linear model."""
        waves = self.learner.waves if isinstance(self.learner, LinearLearner) else None
        groups = self.population.people.group
        learner = LinearLearner(self.pairs, self.loss, self.settings.ridge, waves, groups)
        return self._predictor(*learner.fit(Squared(0.0)), 0.0)

    def _curvature(self) -> float:
        """Of the unpenalised loss, along the directions in which the groups' scores differ."""
        scores, groups = self.unpenalised_scores[: len(self.shares)], self.population.people.group
        if isinstance(self.learner, TreeLearner):  # on their own rows, trees are far too sure
            scores = LinearLearner(self.pairs.unpaired(), self.loss, ridge=1.0).fit(Squared(0.0))[1]
        hessian = np.tensordot(self.shares, self.loss.derivatives(scores)[1], 1)
        means = np.array([weighted.means_by(groups, score, self.shares) for score in scores.T])
        between = np.cov(means, aweights=np.bincount(groups, self.shares), ddof=0)
        between = between + 1e-12 * np.eye(len(hessian))  # with no difference, all count alike
        return float(np.trace(hessian @ between) / np.trace(between))

    def _learner(
        self, pairs: PairSet, loss: Loss, tree_params: Mapping[str, Any]
    ) -> LinearLearner | TreeLearner:
        settings, seed = self.settings, self.model.random_state
        params = settings.learner_params or {}
        if settings.learner == "boosted":
            threads = 0 if self.model.n_jobs is None else thread_count(self.model.n_jobs)
            own = {"seed": seed, "num_threads": threads}
            return TreeLearner(pairs, loss, {**own, **params, **tree_params})
        people = pairs.points[: len(self.shares)]
        waves = Waves.draw(people, params, seed) if settings.learner == "kernel" else None
        return LinearLearner(pairs, loss, settings.ridge, waves)

    def _predictor(self, scorer: Scorer, scores: Floats, raw_lambda: float) -> Predictor:
        scores, free = scores[: len(self.shares)], self.unpenalised_scores[: len(self.shares)]
        offsets: Floats = np.zeros(scores.shape[1])
        is_constant = self._spread(scores) <= _CONSTANT_SPREAD * self._spread(free)
        # A threshold through what is left of a constant score would only magnify noise.
        if self.keep_rate and not is_constant:
            offsets = offsets_for(class_rates(free, self.shares), scores, self.shares)
        if self.classes is not None:
            is_constant |= bool(class_rates(scores + offsets, self.shares).max() > _CONSTANT_RATE)
        return Predictor(self.inputs, scorer, offsets, self.classes, raw_lambda, is_constant)

    def _group_shifts(self, logits: Floats, max_gap: float) -> parity.GroupShifts | None:
        labels, groups = self.loss.targets.astype(int), self.population.people.group
        decisions = parity.Decisions(logits, labels, groups, self.shares)
        if np.ptp(decisions.rates()) <= max_gap:
            return None
        guesser, chances = self._guessed_groups
        shifts = decisions.closing_shifts(chances, max_gap, keep_rate=self.keep_rate)
        return parity.GroupShifts(shifts, guesser)

    @cached_property
    def _guessed_groups(self) -> tuple[Scorer | None, Floats]:
        """A guesser, and each person's chances as guessed by one that never saw them."""
        groups, count = self.population.people.group, len(self.population.groups.keys)
        everyone = np.arange(len(groups))
        points = self.pairs.points[everyone]
        if self.settings.use_group:
            return None, parity.memberships(points, None, count)

        def guesser(people: Ints) -> Scorer:
            loss = LogLoss(groups[people], count)
            learner = self._learner(self.pairs.unpaired(people), loss, _GUESSING_TREES)
            return learner.fit(Squared(0.0))[0]

        chances = np.empty((len(groups), count))
        for fold in range(_FOLDS):
            # People are sorted by group, so every fold has its part of each. A lone one stays in.
            inside = everyone % _FOLDS == fold
            others = np.flatnonzero(~inside | (np.bincount(groups)[groups] == 1))
            chances[inside] = parity.memberships(points[inside], guesser(others), count)
        return guesser(everyone), chances

    def _spread(self, scores: Floats) -> float:
        deviations = scores[: len(self.shares)] - scores[0]
        deviations -= self.shares @ deviations
        return float(np.sqrt(self.shares @ (deviations**2).sum(axis=1)))


def fitted_model(settings: Settings, frame: Frame) -> CounterfactualModel:
    return unfitted_model(settings, frame).fit(frame.to_native())


def unfitted_model(settings: Settings, frame: Frame) -> CounterfactualModel:
    model = settings._counterfactual_model()
    if not as_list(model.group) and GIVEN_GROUP in frame.columns:
        model.set_params(group=GIVEN_GROUP)
    return model


def _loss(targets: Floats, are_classes: bool) -> tuple[Floats | None, Loss]:
    if not are_classes:
        return None, SquaredLoss(targets)
    classes, codes = np.unique(targets, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes.tolist()[0]!r}. Give two or more.")
    return classes, LogLoss(codes, len(classes))
