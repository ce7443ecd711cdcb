"""Boosted trees, grown by LightGBM on our gradients."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from mutatis.arguments import whole_number
from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.extras import require
from mutatis.learning.losses import Loss, SquaredLoss
from mutatis.learning.pairs import PairSet
from mutatis.learning.penalties import Penalty, Squared
from mutatis.learning.settings import require_amount

_TREES = 100
_LEARNING_RATE = 0.1
_FASTEST_RATE = 0.5
_DEFAULTS = {"verbosity": -1, "deterministic": True, "force_col_wise": True}


@dataclass(frozen=True)
class TreeScorer:
    start: Floats
    unit: float
    ensembles: tuple[str, ...]  # LightGBM's model text; none if there was nothing to split on

    def __call__(self, points: Floats) -> Floats:
        scores = np.zeros((len(points), len(self.start)))
        for text in self.ensembles if len(points) else ():
            scores += _parsed(text).predict(points, raw_score=True).reshape(scores.shape)
        return self.start + self.unit * scores


@lru_cache(maxsize=8)
def _parsed(text: str) -> Any:
    return require("lightgbm").Booster(model_str=text)


class TreeLearner:
    """All penalised fits share one binned data set.

    Each starts from the constant. Starting from the unpenalised trees keeps their noise, which
    gave up to twice the flips on known truth.
    """

    def __init__(self, pairs: PairSet, loss: Loss, params: Mapping[str, Any]) -> None:
        self.pairs, self.loss, self.given, self.lightgbm = pairs, loss, params, require("lightgbm")
        # LightGBM's gradients are single floats, and its thresholds on them are absolute.
        unit = (float(np.std(loss.targets)) or 1.0) if isinstance(loss, SquaredLoss) else 1.0
        self.constant = TreeScorer(loss.best_constant(pairs.shares), unit, ())
        self.start = self.constant(pairs.points)
        self.params = {**_DEFAULTS, **params, "objective": "none", "num_class": self.start.shape[1]}
        self.rounds = whole_number("n_estimators", self.params.pop("n_estimators", _TREES), 1)
        self.incidence = abs(pairs.differences).T.tocsr()

    def fit(self, penalty: Penalty) -> tuple[TreeScorer, Floats]:
        """The scorer, and its scores for all the points."""
        if not penalty.weight and len(self.pairs.person):  # invented rows would only blur the bins
            scorer, scores = TreeLearner(self.pairs.unpaired(), self.loss, self.given).fit(penalty)
            return scorer, np.vstack([scores, scorer(self.pairs.points[len(scores) :])])
        try:
            if not any(map(self._data.feature_num_bin, range(self._data.num_feature()))):
                return self.constant, self.start
            booster = self._boost(penalty)
        except self.lightgbm.basic.LightGBMError as error:
            raise InputError(f"LightGBM refused to train: {error} Check learner_params.") from None
        # LightGBM has the training scores already, and gives them out only to a metric.
        scores = booster.eval_train(lambda added, _: ("", self._scores(added), True))[-1][2]
        trees = _without_ranges(booster.model_to_string())
        return replace(self.constant, ensembles=(trees,)), scores

    def __getstate__(self) -> dict[str, Any]:
        """The binned data is LightGBM's own memory, so another process bins it again."""
        return {name: value for name, value in vars(self).items() if name != "_data"}

    @cached_property
    def _data(self) -> Any:
        return self.lightgbm.Dataset(self.pairs.points, params=self.params).construct()

    def _boost(self, penalty: Penalty) -> Any:
        def objective(added: Floats, _: Any) -> tuple[Floats, Floats]:
            gradient, hessian = self._derivatives(self._scores(added), penalty)
            return gradient.reshape(added.shape) / self.constant.unit, hessian.reshape(added.shape)

        params = {**self.params, "learning_rate": self._learning_rate(penalty)}
        booster = self.lightgbm.Booster(params, self._data)
        for _ in range(self.rounds):
            booster.update(fobj=objective)
        return booster

    def _learning_rate(self, penalty: Penalty) -> float:
        """The diagonal overstates the penalty's curvature, as partners mostly move together."""
        rate = self.params.get("learning_rate", _LEARNING_RATE)
        require_amount("learning_rate", rate)
        free, held = (
            self._derivatives(self.start, each)[1].sum() for each in (Squared(0.0), penalty)
        )
        return max(rate, min(rate * np.sqrt((held / free - 1) / 2), _FASTEST_RATE))

    def _scores(self, added: Floats) -> Floats:
        return self.start + self.constant.unit * added.reshape(self.start.shape)

    def _derivatives(self, scores: Floats, penalty: Penalty) -> tuple[Floats, Floats]:
        """The gradient and the Hessian's diagonal, without which the trees would diverge."""
        pairs, count = self.pairs, len(self.pairs.shares)
        gradient, hessian = np.zeros_like(scores), np.zeros_like(scores)
        slopes, bends = self.loss.derivatives(scores[:count])
        gradient[:count] = pairs.shares[:, None] * slopes
        hessian[:count] = pairs.shares[:, None] * np.diagonal(bends, axis1=1, axis2=2)
        if penalty.weight:
            gaps = pairs.differences @ scores
            squares = (gaps**2).sum(axis=1)
            pulls = 2 * pairs.weights * penalty.derivatives(squares)[0]
            gradient += pairs.differences.T @ (pulls[:, None] * gaps)
            hessian += (self.incidence @ (2 * pairs.weights * penalty.stiffness(squares)))[:, None]
        return count * gradient, count * hessian


def _without_ranges(text: str) -> str:
    """LightGBM records each input's least and greatest value, which are somebody's own."""
    return re.sub(
        r"(?m)^feature_infos=.*$", lambda line: re.sub(r"\[[^]]*\]", "none", line[0]), text
    )
